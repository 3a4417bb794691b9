"""Merges fetched notes into the local ones. Markers come first, so that no removed word is taken in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice

from prov.git import refs
from prov.git.repo import Repo
from prov.store import conversations, note_writer, notes, state
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_merge import merge
from prov.sync import background

_BATCH = 2000
_DEPTHS = range(5)  # of fan-out; git adds a level each time that the notes grow 256-fold


def merge_pulled(index: Index, tip: str) -> list[str]:
    """Merge what `git fetch` brought, unless prov has fetched the same or later since. Returns warnings."""
    repo = index.repo
    with locked(repo):
        known = refs.tips(repo, notes.REMOTE).get(notes.REMOTE)
        warnings = [] if known and _descends(repo, known, tip) else absorb(index, tip)
        if index.writable:
            state.write(repo, "pulled", tip)
            if state.read(repo, "replaced"):
                background.start(repo, "fetch")
    return warnings


def _descends(repo: Repo, commit: str, ancestor: str) -> bool:
    return not repo.git("rev-list", "-1", ancestor, "^" + commit)


def absorb(index: Index, tip: str, everything: bool = False) -> list[str]:
    """Merge the remote's notes as of `tip`: those that changed since the last time, or `everything` that differs."""
    repo = index.repo
    with locked(repo):
        tips = refs.tips(repo, notes.REMOTE, notes.SHARED)
        known = tips.get(notes.REMOTE)
        warnings = take(index, tip, tips.get(notes.SHARED) if everything or notes.SHARED not in tips else known)
        if index.writable:
            if known and not _descends(repo, tip, known):
                state.append(
                    repo, "replaced", known + "\n"
                )  # after a leak: the old history must go from this machine too
            refs.update(repo, {notes.REMOTE: tip})
        return warnings


def take(index: Index, tip: str, since: str | None) -> list[str]:
    """Merge the notes by which one commit of a notes ref differs from another. The caller holds the lock."""
    repo = index.repo
    notes.refresh(index)
    blobs = {
        oid: blob for path, blob in refs.changed_files(repo, since, tip) if blob and (oid := notes.annotated(path))
    }
    skipped: dict[str, str] = {}
    published = Markers()
    holder = refs.empty_tree(repo)
    blobs.pop(holder, None)
    try:
        published = Markers.decode(markers_note(repo, tip))
    except BadNote as error:
        skipped[holder] = str(error)
    markers = index.markers() | published
    if not index.writable:
        return _in_memory(index, blobs, markers)
    _obey(index, markers)
    adopted: dict[str, str] = {}
    unpublished = Markers(markers.since(published))
    rest = _to_merge(index, blobs, markers, unpublished, adopted, skipped)
    while batch := dict(islice(rest, _BATCH)):
        note_writer.save(index, batch)
    if adopted:
        parents = list(refs.tips(repo, notes.SHARED).values())
        refs.commit_files(repo, notes.SHARED, parents, adopted, notes.MESSAGE)
    return notes.refresh(index, skipped=skipped)


def markers_note(repo: Repo, tip: str | None) -> bytes:
    """The note that holds the markers in one commit of a notes ref; one with no markers if there is none."""
    holder = refs.empty_tree(repo)
    paths = [f"{tip}:{notes.fanned_out(holder, depth)}" for depth in _DEPTHS] if tip else []
    found = [data for data in repo.objects(paths, 8 * SIZE_LIMIT, large=b"too large") if data]
    return b"".join(found) or Markers().encode()


def _to_merge(
    index: Index,
    blobs: Mapping[str, str],
    markers: Markers,
    unpublished: Markers,
    adopted: dict[str, str],
    skipped: dict[str, str],
) -> Iterator[tuple[str, Note]]:
    """The notes that need merging. Those that can be taken as they are go to `adopted`, by blob id.

    The `unpublished` markers are those that the notes' writers cannot have known.
    """
    new = [oid for oid, blob in blobs.items() if notes.entries(index, oid).get(notes.SHARED, ("", ""))[1] != blob]
    if not markers.all:
        adopted |= {notes.fanned_out(oid): blobs[oid] for oid in new if not notes.entries(index, oid)}
        new = [oid for oid in new if notes.fanned_out(oid) not in adopted]
    for oid, data in zip(new, index.repo.objects([blobs[oid] for oid in new], SIZE_LIMIT), strict=True):
        noted = notes.entries(index, oid)
        try:
            note = notes.read(index.repo, oid, data)
            allowed = markers.shared(unpublished.without_quotes(note))
            if allowed is not note or noted:
                yield oid, allowed
                continue
        except BadNote as error:
            if noted:
                skipped[oid] = str(error)
                continue
        adopted[notes.fanned_out(oid)] = blobs[oid]  # the index warns of an unreadable one; a later prov may read it


def _obey(index: Index, markers: Markers) -> None:
    """Apply new markers. What someone else keeps private is not kept here at all."""
    before = index.markers()
    if not (new := markers.since(before)):
        return
    db = staging.connect(index.repo)
    with staging.begin(db):
        markers.stage(db)
    own = {session for (session,) in db.execute("SELECT id FROM sessions UNION SELECT session FROM turns")}
    # `prov.db` expires, and never has backfilled sessions. A teammate's turn is in the store only once it is redacted.
    stored = conversations.own(index, {marker.session for marker in new})
    own |= {turn.session for turn in stored if not turn.revision}
    foreign = Markers(marker for marker in new if marker.session not in own)
    found = notes.load(index, note_writer.marked(index, before, markers))
    cut = {oid: kept for oid, note in found if note and (kept := foreign.shared(note)) != note}
    note_writer.save(index, cut, markers, replace=True)
    conversations.apply_markers(index, {marker.session for marker in new}, foreign)
    if cut:
        notes.refresh(index, rebuild=True)  # it keeps the fullest copy of a turn that it has seen


def _in_memory(index: Index, blobs: Mapping[str, str], markers: Markers) -> list[str]:
    """Where `.git` is read-only, the fetched notes go to the index's copy in memory alone."""
    skipped: dict[str, str] = {}
    with index.writing():
        found = zip(notes.load(index, blobs), index.repo.objects([*blobs.values()], SIZE_LIMIT), strict=True)
        for (oid, old), data in found:
            try:
                note = markers.shared(notes.read(index.repo, oid, data))
                index.put(oid, markers.local(merge(note, old)) if old else note)
            except BadNote as error:
                skipped[oid] = str(error)
    return notes.warn(index.repo, skipped)
