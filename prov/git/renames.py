"""Where a file has gone."""

from __future__ import annotations

from prov.git import partial_clone
from prov.git.repo import Repo

_RENAMES = ("-r", "-z", "-M", "--name-status", "--diff-filter=R")


def deleting_commit(repo: Repo, path: str, since: str, tip: str) -> str:
    """The first commit after `since` that took a path away, by deleting or renaming the file. Empty if none did."""
    options = ("--ignore-missing", "--full-history", "--no-merges", "--no-renames", "--no-follow", "--diff-filter=D")
    found = repo.git("log", "--no-show-signature", "-s", "--format=%H", *options, tip, f"^{since}", "--", path).split()
    return found[-1] if found else ""


def of_commit(repo: Repo, commit: str) -> dict[str, str]:
    """The new name of each file that a commit renamed."""
    return _renames(repo, "diff-tree", *_RENAMES, "--no-commit-id", commit)


def uncommitted(repo: Repo, head: str) -> dict[str, str]:
    """Likewise, for what `git mv` has done since."""
    return _renames(repo, "diff-index", *_RENAMES, "--cached", head)


def _renames(repo: Repo, *command: str) -> dict[str, str]:
    with partial_clone.skip_if_missing():
        fields = repo.git(*command, "--").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=False))
    return {}
