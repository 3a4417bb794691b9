"""Finishes a `git notes merge` that stopped at notes which both sides changed."""

from __future__ import annotations

import os

from prov.errors import ProvError
from prov.git import refs
from prov.store import notes
from prov.store.index import Index
from prov.store.lock import locked
from prov.sync import incoming


def finish(index: Index) -> tuple[list[str], list[str]] | None:
    """The objects whose notes were in conflict, and warnings; None if no merge is under way."""
    repo = index.repo
    if not (partial := repo.resolve("NOTES_MERGE_PARTIAL")):
        return None
    if (ref := repo.git("symbolic-ref", "-q", "NOTES_MERGE_REF", ok=(0, 1))) != notes.SHARED:
        raise ProvError(f"the merge under way is not of {notes.SHARED}; finish it with `git notes merge --commit`")
    conflicts = sorted(filter(notes.annotated, os.listdir(os.path.join(repo.git_dir, "NOTES_MERGE_WORKTREE"))))
    theirs = repo.commit(partial + "^2")
    # Git's own result is not used: it ignores markers, and the notes written since the merge began.
    with locked(repo):
        warnings = incoming.take(index, theirs, None)
        refs.commit_files(repo, ref, [repo.commit(ref), theirs], {}, notes.MESSAGE)
        repo.git("notes", "merge", "--abort")
        return conflicts, warnings + notes.refresh(index)
