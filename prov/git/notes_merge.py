"""A `git notes merge` that has stopped at conflicts."""

from __future__ import annotations

import os

from prov.git.repo import Repo


def partial_result(repo: Repo) -> str | None:
    """The commit that holds what git could merge; None if no merge is under way. Its second parent is "theirs"."""
    return repo.resolve("NOTES_MERGE_PARTIAL")


def target_ref(repo: Repo) -> str:
    """The notes ref that is being merged into."""
    return repo.git("symbolic-ref", "-q", "NOTES_MERGE_REF", ok=(0, 1))


def conflicted_files(repo: Repo) -> list[str]:
    """Git names each after the object that its note is about."""
    return os.listdir(os.path.join(repo.git_dir, "NOTES_MERGE_WORKTREE"))


def abort(repo: Repo) -> None:
    repo.git("notes", "merge", "--abort")
