"""Merges fetched notes into the local ones. Markers come first, so that no removed word is taken in.

Its file in `<git-common-dir>/prov/` is `pulled`: the notes that `git fetch` brought, as they were last merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import (
    conversations,
    erasure_log,
    indexing,
    note_writer,
    notes,
    redacted_elsewhere,
    remote_refs,
    staged_turns,
    state,
)
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_merge import merge
from prov.store.remote_refs import Copies
from prov.sync import received, remotes

_DEPTHS = range(5)  # of fan-out; git adds a level each time that the notes grow 256-fold


def merge_pulled(index: Index, pulled: list[str]) -> list[str]:
    """Merge what `git fetch` brought, unless prov has fetched the same or later since. Returns warnings.

    `pulled` is the result of `indexing.pulled`.
    """
    repo = index.repo
    warnings = []
    with locked(repo):
        merged = state.read(repo, "pulled").splitlines()
        for ref, tip in (line.split() for line in pulled if line not in merged):
            copy = remote_refs.holding(ref).notes
            known = refs.tip(repo, copy)
            is_gone = refs.unchecked_tip(repo, ref) != tip  # erased, or moved on, while this waited for the lock
            if not is_gone and not (known and history.is_ancestor(repo, tip, known)):
                warnings += merge_remote(index, copy, tip)
        if index.writable:
            state.write(repo, "pulled", "\n".join(pulled))
            if state.read(repo, "replaced"):
                _abandon_replaced(repo)
    return warnings


def _abandon_replaced(repo: Repo) -> None:
    """Leave no copy with a history that a remote has replaced, and make its erasure due."""
    erasure_log.add(repo, remote_refs.tips(repo).values())
    remote_refs.keep_pulled_conversations(repo)
    refs.update(repo, dict.fromkeys(remotes.stale_copies(repo)))


def merge_remote(index: Index, copy: str, tip: str, everything: bool = False) -> list[str]:
    """Merge a remote's notes as of `tip`: those that changed since its `copy`, or `everything` that differs."""
    repo = index.repo
    with locked(repo):
        tips = refs.tips(repo, copy, notes.SHARED)
        known = tips.get(copy)
        local = tips.get(notes.SHARED)
        since = local if everything or not local else known
        warnings = merge_changes(index, tip, since, source=remote_refs.holding(copy))
        if index.writable:
            if known and not history.is_ancestor(repo, known, tip):
                # The history was replaced, as after a leak. The old one must go from this machine too.
                state.append(repo, "replaced", known + "\n")
            refs.update(repo, {copy: tip})
        return warnings


def merge_changes(index: Index, tip: str, since: str | None, source: Copies | None = None) -> list[str]:
    """Merge the notes by which one commit of a notes ref differs from another. The caller holds the lock.

    `source` are the copies of the remote that they come from, if any.
    """
    repo = index.repo
    indexing.refresh(index)
    blobs = {oid: entry.blob for oid, entry in notes.differing(repo, since, tip).items()}
    holder = notes.markers_object(repo)
    blobs.pop(holder, None)
    skipped: dict[str, str] = {}
    try:
        published = Markers.decode(markers_note(repo, tip))
    except BadNote as error:
        published = Markers()
        skipped[holder] = str(error)
    markers = index.markers() | published
    if not index.writable:
        return _merge_in_memory(index, blobs, markers)

    if source:
        received.record(repo, source, [oid for oid in blobs if not notes.entries(index, oid)])
    _apply_markers(index, markers, tip)
    arrivals = _Arrivals(index, markers, unpublished=Markers(markers.since(published)))
    to_merge = arrivals.needing_merge(blobs)
    while batch := dict(islice(to_merge, notes.BATCH)):
        note_writer.save(index, batch)
    if arrivals.adopted:
        parents = list(refs.tips(repo, notes.SHARED).values())
        refs.commit_files(repo, notes.SHARED, parents, arrivals.adopted, notes.MESSAGE)
    return indexing.refresh(index, skipped=skipped | arrivals.skipped)


def places(tip: str, oid: str) -> list[str]:
    """The names that an object's note may have in one commit of a notes ref."""
    return [f"{tip}:{notes.fanned_out(oid, depth)}" for depth in _DEPTHS]


def markers_note(repo: Repo, tip: str | None) -> bytes:
    """The note that holds the markers in one commit of a notes ref; one with no markers if there is none."""
    names = places(tip, notes.markers_object(repo)) if tip else []
    found = [data for data in repo.objects(names, notes.MARKERS_SIZE_LIMIT, large=b"too large") if data]
    return b"".join(found) or Markers().encode()


class _Arrivals:
    """Sorts fetched notes into those that need merging, those that are taken as they are, and the unreadable.

    The `unpublished` markers are those that the notes' writers cannot have known.
    """

    def __init__(self, index: Index, markers: Markers, unpublished: Markers) -> None:
        self.adopted: dict[str, str] = {}  # blobs, by their paths in the local ref
        self.skipped: dict[str, str] = {}  # reasons, by commit
        self._index = index
        self._markers = markers
        self._unpublished = unpublished

    def needing_merge(self, blobs: Mapping[str, str]) -> Iterator[tuple[str, Note]]:
        """Of notes given as blobs by commit. `adopted` and `skipped` are whole once this is exhausted."""
        to_read = {}
        for oid, blob in blobs.items():
            local = notes.entries(self._index, oid)
            if notes.SHARED in local and local[notes.SHARED].blob == blob:
                continue
            if local or self._markers.all:
                to_read[oid] = blob
            else:
                self._adopt(oid, blob)
        contents = self._index.repo.objects(list(to_read.values()), SIZE_LIMIT)
        for (oid, blob), data in zip(to_read.items(), contents, strict=True):
            note = self._sort(oid, blob, data)
            if note:
                yield oid, note

    def _sort(self, oid: str, blob: str, data: bytes | None) -> Note | None:
        """The note, if it needs merging."""
        has_local = bool(notes.entries(self._index, oid))
        try:
            note = notes.read(self._index.repo, oid, data)
        except BadNote as error:
            if has_local:
                self.skipped[oid] = str(error)
            else:
                self._adopt(oid, blob)  # the index warns of an unreadable one; a later prov may read it
            return None
        allowed = self._markers.shared(self._unpublished.without_unknown_fields(note))
        if has_local or allowed is not note:
            return allowed
        self._adopt(oid, blob)
        return None

    def _adopt(self, oid: str, blob: str) -> None:
        self.adopted[notes.fanned_out(oid)] = blob


def _apply_markers(index: Index, markers: Markers, tip: str) -> None:
    """Apply those that are new, from the notes at `tip`. What someone else keeps private is not kept here at all."""
    before = index.markers()
    new = Markers(markers.since(before))
    if not new.all:
        return
    redacted_elsewhere.drop_contexts(index, new, seen=notes.differing(index.repo, None, tip))
    db = staging.connect(index.repo)
    with staging.begin(db):
        markers.stage(db)
    own_sessions = staged_turns.sessions(db) | staged_turns.sessions_with_turns(db)
    # `prov.db` expires, and never has backfilled sessions. A teammate's turn is in the store only once it is redacted.
    own_sessions |= {turn.session for turn in conversations.own(index, new.sessions()) if not turn.revision}
    foreign = Markers(marker for marker in new if marker.session not in own_sessions)

    cut = {}
    for oid, note in notes.load(index, note_writer.marked(index, before, markers)):
        kept = note and foreign.shared(note)
        if kept != note:
            cut[oid] = kept
    note_writer.save(index, cut, markers, replace=True)
    conversations.apply_markers(index, new.sessions(), foreign)
    if cut:
        indexing.refresh(index, rebuild=True)  # it keeps the fullest copy of a turn that it has seen


def _merge_in_memory(index: Index, blobs: Mapping[str, str], markers: Markers) -> list[str]:
    """Where `.git` is read-only, the fetched notes go to the index's copy in memory alone."""
    skipped: dict[str, str] = {}
    with index.writing():
        local_notes = notes.load(index, blobs)
        contents = index.repo.objects(list(blobs.values()), SIZE_LIMIT)
        for (oid, old), data in zip(local_notes, contents, strict=True):
            try:
                note = markers.shared(notes.read(index.repo, oid, data))
            except BadNote as error:
                skipped[oid] = str(error)
                continue
            if old:
                note = markers.local(merge(note, old))
            index.put(oid, note)
    return notes.warn(index.repo, skipped)
