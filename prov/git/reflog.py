"""Where branches and HEAD have lately been."""

from __future__ import annotations

from prov.git import history
from prov.git.repo import Repo

_MOST_BRANCH_TIPS = 20
_MOST_WITHDRAWN = 200


def past_tips(repo: Repo, ref: str, most: int) -> list[str]:
    """Newest first. A ref that does not exist, or has no log, has none."""
    return repo.git("rev-list", "--walk-reflogs", f"-n{most}", "--ignore-missing", ref, "--", ok=(0, 128)).split()


def withdrawn(repo: Repo, branch: str) -> list[str]:
    """The commits that a branch lately had and has no more, as after a reset. An empty name stands for HEAD."""
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    tips = past_tips(repo, ref, _MOST_BRANCH_TIPS)
    return history.ids(repo, [*tips, "^" + ref, "^HEAD"], f"-n{_MOST_WITHDRAWN}") if tips else []
