"""Tells a commit's own note from one that git copied to it.

With `notes.rewriteRef`, git copies a note to the rewritten commit, and joins several at a squash. Such a copy still
describes the old commit, so its line numbers are wrong for the new one.
"""

from __future__ import annotations

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store.note import Note


def partition(repo: Repo, oid: str, versions: list[Note]) -> tuple[list[Note], list[Note]]:
    """The versions that describe this commit, and those that describe another.

    Without the commit nothing can be checked: a lone note is then taken to be its own, and joined ones are not.
    """
    commit = history.commits(repo, [oid]).get(oid)
    if not commit:
        return (versions, []) if len(versions) == 1 else ([], versions)
    parent = commit.parents[0] if commit.parents else None  # a shallow clone's first commit has lost its parent
    blobs = dict(refs.changed_files(repo, parent, oid))

    def describes(note: Note) -> bool:
        if note.authored != commit.authored:
            return False
        if parent and not parent.startswith(note.parent):
            return False
        return all((blobs.get(path) or "").startswith(file.blob) for path, file in note.files.items())

    own = [note for note in versions if describes(note)]
    copied = [note for note in versions if note not in own]
    return own, copied
