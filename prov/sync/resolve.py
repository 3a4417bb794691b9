"""Finishes a `git notes merge` that stopped at notes which both sides changed."""

from __future__ import annotations

from prov.errors import ProvError
from prov.git import notes_merge, refs
from prov.store import indexing, notes
from prov.store.index import Index
from prov.store.lock import locked
from prov.sync import incoming


def finish(index: Index) -> tuple[list[str], list[str]] | None:
    """The objects whose notes were in conflict, and warnings; None if no merge is under way."""
    repo = index.repo
    partial = notes_merge.partial_result(repo)
    if not partial:
        return None
    if notes_merge.target_ref(repo) != notes.SHARED:
        raise ProvError(f"the merge under way is not of {notes.SHARED}; finish it with `git notes merge --commit`")
    conflicts = sorted(name for name in notes_merge.conflicted_files(repo) if notes.annotated(name))
    theirs = repo.commit(partial + "^2")
    # Git's own result is not used: it ignores markers, and the notes written since the merge began.
    with locked(repo):
        warnings = incoming.merge_changes(index, theirs, since=None)
        ours = repo.commit(notes.SHARED)
        refs.commit_files(repo, notes.SHARED, [ours, theirs], {}, notes.MESSAGE)
        notes_merge.abort(repo)
        return conflicts, warnings + indexing.refresh(index)
