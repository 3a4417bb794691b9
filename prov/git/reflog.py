"""Where branches and HEAD have lately been, and what took them there."""

from __future__ import annotations

from prov.git import history
from prov.git.repo import Repo

_MOST_BRANCH_TIPS = 20
_MOST_WITHDRAWN = 200
_MOST_ENTRIES = 500


def past_tips(repo: Repo, ref: str, most: int) -> list[str]:
    """Newest first. A ref that does not exist, or has no log, has none."""
    return [oid for oid, _ in _entries(repo, f"-n{most}", "--ignore-missing", ref)]


def withdrawn(repo: Repo, branch: str) -> list[str]:
    """The commits that a branch lately had and has no more, as after a reset. An empty name stands for HEAD."""
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    tips = past_tips(repo, ref, _MOST_BRANCH_TIPS)
    return history.ids(repo, [*tips, "^" + ref, "^HEAD"], f"-n{_MOST_WITHDRAWN}") if tips else []


def made_in(worktree: Repo) -> set[str] | None:
    """The commits that a worktree's reflog shows it to have made; None if it keeps no reflog."""
    entries = _entries(worktree, "HEAD")
    if not entries:
        return None
    made = set()
    for oid, action in entries:
        is_visit = action.startswith(("checkout:", "reset:")) or action.endswith("Fast-forward") or "(start)" in action
        if action and not is_visit:
            made.add(oid)
    return made


def fetched(repo: Repo) -> set[str]:
    """The commits that a fetch or a pull has lately put on a local branch, or in FETCH_HEAD, just as they came."""
    found = {"FETCH_HEAD"}
    for oid, action in _entries(repo, f"-n{_MOST_ENTRIES}", "--ignore-missing", "--branches", "HEAD"):
        is_pulled = action.startswith("pull") and (action.endswith(": Fast-forward") or " (start): " in action)
        if is_pulled or action.startswith("fetch"):
            found.add(oid)
    return found


def _entries(repo: Repo, *args: str) -> list[tuple[str, str]]:
    """Each commit that some refs have been moved to, and git's words for what moved them."""
    output = repo.git("log", "-g", "--no-show-signature", "--format=%H %gs", *args, "--", ok=(0, 128))
    entries = (row.partition(" ") for row in output.split("\n") if row)
    return [(oid, action) for oid, _, action in entries]
