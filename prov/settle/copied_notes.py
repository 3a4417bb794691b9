"""Replaces the notes that git copied or joined at a rewrite with notes of the commits that now have them."""

from __future__ import annotations

from collections.abc import Iterable

from prov.git import history, refs
from prov.settle.note_maker import NoteMaker
from prov.settle.run import catch_up
from prov.store import indexing, note_writer, notes
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.note import Note
from prov.store.note_json import encode
from prov.store.note_merge import merge, with_unknown_of


def replace(index: Index) -> None:
    with locked(index.repo):
        indexing.refresh(index)
        stored = dict(notes.load_stored(index, index.flagged("copied")))
        if not stored:
            return  # whoever held the lock has done it
        sources: dict[str, dict[str, Note]] = {}  # for each commit, its copies, by the commits that they came from
        for oid, found in stored.items():
            sources[oid] = {_source(index, copy, len(oid)): copy for copy in found.copies}
        _keep_originals(index, sources.values())

        replacements = {oid: found.note for oid, found in stored.items()}
        maker = NoteMaker(*catch_up(index))
        commits = history.commits(index.repo, stored)
        for change in maker.changes(list(commits.values()), sources):
            oid = change.commit.id
            note = maker.note(change, complete=False, until=0)
            for copy in sources[oid].values():
                note = with_unknown_of(note, copy)
            own = replacements[oid]
            replacements[oid] = merge(own, note) if own else note
        note_writer.save(index, replacements, replace=True)


def _keep_originals(index: Index, groups: Iterable[dict[str, Note]]) -> None:
    """A copy whose own commit has no note any more is kept first, so that a kill loses no word."""
    lost = {}
    for copies in groups:
        for source, copy in copies.items():
            if not notes.entries(index, source):
                lost[source] = copy
    note_writer.save(index, lost)


def _source(index: Index, copy: Note, id_length: int) -> str:
    """The commit that a copied note came from. If none has that note now, an id that is made up from the note."""
    data = encode(copy)
    holders = notes.holders(index, refs.blob_id(data, id_length))
    for oid, stored in notes.load_stored(index, holders):
        if not stored.copies:
            return oid
    return refs.blob_id(b"copied note\n" + data, id_length)
