"""Notes, in their ref and in the private store: reading them into the index, and the one path that writes them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import copies, erasure_log, state, upgrade
from prov.store.index import AWAITED, Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note, decode_all, encode, merge

if TYPE_CHECKING:
    from prov.store.imported import Importer

SHARED = "refs/notes/prompts"
PRIVATE = "private"  # stands for the private store, wherever a ref is named
OWN = (SHARED, PRIVATE)
GIT_AI = "refs/notes/ai"  # only ever read
_INDEXED = (*OWN, GIT_AI)
REMOTE = "refs/prov/remote/prompts"  # the remote's notes, as they were last merged
PULLED = "refs/prov/pulled/prompts"  # where a plain `git fetch` puts them
MESSAGE = "Update prov's notes"
_BATCH = 2000


class Stored(NamedTuple):
    """What is kept under a commit's id: its note, and any that git has copied there from other commits."""

    note: Note | None
    copies: list[Note]


def fanned_out(oid: str, depth: int = 1) -> str:
    """The path of an object's note, below `depth` folders of two digits."""
    folders = [oid[at : at + 2] for at in range(0, 2 * depth, 2)]
    return "/".join([*folders, oid[2 * depth :]])


def annotated(path: str) -> str | None:
    """The object that a file of a notes ref is about, at any depth of fan-out."""
    oid = path.replace("/", "")
    return oid if len(oid) in (40, 64) and not oid.strip("0123456789abcdef") else None


def read(repo: Repo, oid: str, data: bytes | None) -> Note:
    """A commit's note in someone else's notes ref. Raises BadNote."""
    versions = _decoded(data)
    if len(versions) > 1:
        versions, _ = copies.partition(repo, oid, versions)
    return reduce(merge, versions) if versions else Note({}, {}, {})


def _decoded(data: bytes | None) -> list[Note]:
    if data is None:
        raise BadNote(f"it is missing, or larger than {SIZE_LIMIT >> 20} MB")
    return decode_all(data)


def tips(index: Index) -> dict[str, str]:
    """Where the notes stand, and all else that changes what git says of history."""
    found = refs.tips(index.repo, SHARED, GIT_AI, PULLED, *upgrade.OLD_REFS, "refs/replace")
    grafts = [found.pop(ref) for ref in list(found) if ref.startswith("refs/replace/")]
    grafts += sorted(history.shallow(index.repo))
    return found | {PRIVATE: index.private.stamp("note"), "grafts": " ".join(grafts)}


def _arrivals(repo: Repo) -> str:
    """What changes when commits arrive."""
    traces = (f"{repo.git_dir}/FETCH_HEAD", f"{repo.common}/FETCH_HEAD", f"{repo.common}/objects/pack")
    return repr(max((os.path.getmtime(path) for path in traces if os.path.exists(path)), default=0))


def refresh(index: Index, rebuild: bool = False, skipped: dict[str, str] | None = None) -> list[str]:
    """Bring the index up to the refs, in time proportional to what changed. Returns warnings about skipped notes."""
    repo, skipped = index.repo, skipped or {}
    fetched = (awaiting := index.meta("awaiting")) and awaiting != _arrivals(repo)
    if not rebuild and not fetched and _is_current(index):
        return warn(repo, skipped)
    with locked(repo), index.writing():
        now = tips(index)
        if now.keys() & upgrade.OLD_REFS.keys():
            upgrade.move_out(index.private, now)
            now = tips(index)
        seen = json.loads(index.meta("tips", "{}"))
        old = [seen[ref] for ref in (SHARED, GIT_AI) if ref in seen]
        if rebuild or len(history.commits(repo, old)) < len(set(old)):
            index.clear()
            seen = {}
        if now["grafts"] != seen.get("grafts"):
            index.db.execute("DELETE FROM cache")
        changed = _update_entries(index, seen, now)
        if (holder := refs.empty_tree(repo)) in changed:
            changed.remove(holder)
            if _update_markers(index, holder, skipped) and seen:  # redacted words must leave the whole index
                markers = index.markers()
                index.clear()
                index.set_meta("markers", markers.encode())
                changed = _update_entries(index, {}, now) - {holder}
        markers = index.markers()
        arrivals = _arrivals(repo)
        changed |= history.commits(repo, [header.commit for header in index.headers_at(AWAITED) if fetched]).keys()
        for commit, (note, copied) in load_stored(index, sorted(changed), skipped, indexing=True):
            index.put(commit, note and markers.local(note))
            index.flag(commit, "copied", bool(copied))
            index.flag(commit, "unknown fields", bool(note and note.unknown_parts()))
        waits = index.db.execute("SELECT 1 FROM notes WHERE authored = ?", (AWAITED,)).fetchone()
        index.set_meta("awaiting", waits and arrivals)
        index.set_meta("tips", json.dumps(now))
    return warn(repo, skipped)


def _is_current(index: Index) -> bool:
    now = tips(index)
    return now == json.loads(index.meta("tips", "{}")) and not now.keys() & upgrade.OLD_REFS.keys()


def warn(repo: Repo, skipped: Mapping[str, str]) -> list[str]:
    """One warning for all the notes that could not be read."""
    if not skipped:
        return []
    commit, why = next(iter(skipped.items()))
    more = f", and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
    state.log_error(repo, warning := f"skipped the note of {commit[:12]} ({why}){more}")
    return [warning]


def _update_entries(index: Index, seen: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    changed = set()
    for ref in _INDEXED:
        if seen.get(ref) == now.get(ref):
            continue
        files = (
            _changed_private(index) if ref == PRIVATE else refs.changed_files(index.repo, seen.get(ref), now.get(ref))
        )
        for path, blob in files:
            if oid := annotated(path):
                changed.add(oid)
                if blob:
                    index.db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (oid, ref, path, blob))
                else:
                    index.db.execute("DELETE FROM entries WHERE oid = ? AND ref = ? AND path = ?", (oid, ref, path))
    return changed


def _changed_private(index: Index) -> list[tuple[str, str | None]]:
    """Each private note that the index has not seen as it is now, with its digest, or None if it is gone."""
    seen = dict(index.db.execute("SELECT path, blob FROM entries WHERE ref = ?", (PRIVATE,)))
    now = index.private.digests("note")
    return [(name, now.get(name)) for name in seen.keys() | now.keys() if seen.get(name) != now.get(name)]


def _update_markers(index: Index, holder: str, skipped: dict[str, str]) -> bool:
    """Returns whether a turn was newly redacted."""
    before = markers = index.markers()
    blobs = [blob for _, blob in entries(index, holder, [SHARED]).values()]
    for data in (*index.repo.objects(blobs, 8 * SIZE_LIMIT), *index.private.versions("note", holder)):
        try:
            markers |= Markers.decode(data or b"")
        except BadNote as error:
            skipped[holder] = str(error)
    index.set_meta("markers", markers.encode())
    return any(m.kind == "redacted" and before.all.get(name) != m for name, m in markers.all.items())


def entries(index: Index, oid: str, among: Container[str] = OWN) -> dict[str, tuple[str, str]]:
    """For each ref that has a note on `oid`, its path and blob."""
    rows = index.db.execute("SELECT ref, path, blob FROM entries WHERE oid = ?", (oid,))
    return {ref: (path, blob) for ref, path, blob in rows if ref in among}


def holders(index: Index, blob: str) -> list[str]:
    """The commits whose shareable note is this very blob."""
    return [oid for (oid,) in index.db.execute("SELECT oid FROM entries WHERE blob = ? AND ref = ?", (blob, SHARED))]


def noted(index: Index) -> list[str]:
    """Every commit that has a note."""
    return [oid for (oid,) in index.db.execute("SELECT oid FROM notes")]


def load(
    index: Index, commits: Iterable[str], skipped: dict[str, str] | None = None, indexing: bool = False
) -> Iterator[tuple[str, Note | None]]:
    """Each commit's note, its private part included. Unreadable ones are left out, with the reason in `skipped`.

    git-ai's notes are taken in only for `indexing`, so that they are never copied into prov's refs.
    """
    for commit, stored in load_stored(index, commits, skipped, indexing):
        yield commit, stored.note


def load_stored(
    index: Index, commits: Iterable[str], skipped: dict[str, str] | None = None, indexing: bool = False
) -> Iterator[tuple[str, Stored]]:
    """As `load`, with the notes that git has copied from other commits kept apart."""
    remaining, among = iter(commits), _INDEXED if indexing else OWN
    while batch := {commit: entries(index, commit, among) for commit in islice(remaining, _BATCH)}:
        importer = cache(partial(_importer, index.repo, list(batch)))
        names = [blob for found in batch.values() for ref, (_, blob) in found.items() if ref != PRIVATE]
        blobs = index.repo.objects(names, SIZE_LIMIT)
        for commit, found in batch.items():
            own: list[Note] = []
            copied: list[Note] = []
            imported = False
            for ref, (_, blob) in found.items():
                data = b"\n".join(index.private.versions("note", commit)) if ref == PRIVATE else next(blobs)
                try:
                    if data and (ref == GIT_AI or _version_1(data)):
                        own.append(importer().read(commit, data, git_ai=ref == GIT_AI))
                        imported = True
                    else:
                        its_own, others = _sorted(index, commit, blob, _decoded(data))
                        own += its_own
                        copied += others
                except BadNote as error:
                    if skipped is not None:
                        skipped[commit] = str(error)
            note = reduce(merge, own) if own else None
            if note and indexing and imported and not note.authored:
                note = note._replace(authored=AWAITED)
            yield commit, Stored(note, copied)


def _sorted(index: Index, commit: str, blob: str, versions: list[Note]) -> tuple[list[Note], list[Note]]:
    """Own and copied notes. Checking takes git, so it is done only where notes are joined, or one is there twice."""
    is_repeated = index.db.execute("SELECT 1 FROM entries WHERE blob = ? AND oid != ?", (blob, commit)).fetchone()
    if len(versions) > 1 or is_repeated:
        return copies.partition(index.repo, commit, versions)
    return versions, []


def _version_1(data: bytes) -> bool:
    """Whether a note is mattfogel/prov's, which shares the ref."""
    return not data.startswith(b'{"version":2,') and bool(re.search(rb'[{,]\s*"version"\s*:\s*1\s*[,}]', data))


def _importer(repo: Repo, commits: list[str]) -> Importer:
    from prov.store.imported import Importer

    return Importer(repo, commits)


def save(
    index: Index, notes: Mapping[str, Note | None], markers: Markers | None = None, replace: bool = False
) -> list[str]:
    """Merge notes and markers into the store, redacted and split by privacy. Returns the commits whose notes changed.

    With `replace`, a note overwrites the one that is there, and None deletes it. New markers apply to older notes too.
    """
    from prov.privacy.redact import Redactor

    repo = index.repo
    with locked(repo):
        refresh(index)
        before = index.markers()
        markers = before | (markers or Markers())
        new_markers = Markers(markers.since(before))
        redactor = Redactor(repo)
        redact = str if redactor.problem() else cache(redactor)  # a bad pattern must not erase words already kept
        draft = _Draft(index)
        skipped: dict[str, str] = {}
        for commit, old in load(index, [*notes, *(marked(index, before, markers) - notes.keys())], skipped):
            note = notes.get(commit, old)
            if commit in skipped and not replace:
                continue  # perhaps a newer prov wrote it
            if old and new_markers.shared(new_markers.without_quotes(old)) is not old:
                erasure_log.add(repo)  # the ref's history holds words that have now been taken back
            if note and old and note is not old and not replace:
                note = merge(note, old)
            note = note and markers.local(new_markers.without_quotes(note)).reworded(redact)
            if note and old and not replace and _only_imported(note, old) and markers.shared(note) == note:
                continue  # another tool's note stays in its own format
            whole, shared = (_fitted(repo, note), _fitted(repo, markers.shared(note))) if note else (None, None)
            draft.put(commit, shared, None if whole == shared else whole)
        changed = list(draft.changed)
        draft.write(markers)
        refresh(index)
    return changed


class _Draft:
    """The files that one `save` changes."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.shared: dict[str, bytes | None] = {}
        self.private: dict[str, bytes | None] = {}
        self.changed: dict[str, None] = {}  # the commits, in order

    def put(self, oid: str, shared: bytes | None, private: bytes | None) -> None:
        self._put_shared(oid, shared)
        has_private = PRIVATE in entries(self.index, oid)
        stored = self.index.private.versions("note", oid) if has_private else []
        if stored != ([private] if private else []):
            self.private[oid] = private
            self.changed[oid] = None

    def _put_shared(self, oid: str, data: bytes | None) -> None:
        path, blob = entries(self.index, oid).get(SHARED, ("", ""))
        if blob == (refs.blob_id(data, len(oid)) if data else ""):
            return
        if path:
            self.shared[path] = None  # it may be at another depth
        if data:
            self.shared[fanned_out(oid)] = data
        self.changed[oid] = None

    def write(self, markers: Markers) -> None:
        """In an order in which a kill loses no private word, and leaves no marker that the notes have yet to obey."""
        repo, private = self.index.repo, self.index.private
        holder = refs.empty_tree(repo) if markers.all else ""
        if holder:
            self._put_shared(holder, markers.encode())
        private.replace("note", self.private)
        if self.shared:
            tip = json.loads(self.index.meta("tips")).get(SHARED)
            refs.commit_files(repo, SHARED, [tip] if tip else [], self.shared, MESSAGE)
        # With their own copy of the markers, private words stay private whatever becomes of the ref.
        if holder and private.versions("note", holder) != [markers.encode()]:
            private.replace("note", {holder: markers.encode()})


def _only_imported(note: Note, old: Note) -> bool:
    """Whether `old` is a version 1 note, to which `note` adds no line and from which it takes no word."""
    foreign = bool(old.files) and not any(file.blob or file.renamed for file in old.files.values())
    return foreign and (note.files, note.turns, note.calls) == (old.files, old.turns, old.calls)


def marked(index: Index, before: Markers, markers: Markers) -> set[str]:
    """The commits that new markers may concern."""
    if not (new := markers.since(before)):
        return set()
    query = """SELECT oid FROM turns JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note
        WHERE session IN (SELECT value FROM json_each(?)) OR turns.id IN (SELECT value FROM json_each(?))"""
    names = json.dumps([marker.session for marker in new]), json.dumps([marker.turn for marker in new])
    found = {oid for (oid,) in index.db.execute(query, names)}
    # The index has only the turns that wrote lines. A later prov's note may hold others.
    for oid, note in load(index, index.flagged("unknown fields")):
        if note and Markers(new).without_quotes(note) is not note:
            found.add(oid)
    return found


def _fitted(repo: Repo, note: Note) -> bytes:
    """The note within the size limit, since one blob that a host refuses would block every later push."""
    if len(data := encode(note)) <= SIZE_LIMIT:
        return data
    state.log_error(repo, f"a note passed {SIZE_LIMIT >> 20} MB, so its fingerprints were left out and its words cut")
    note = note.without_unknown()
    note = note._replace(files={path: file._replace(prints=()) for path, file in note.files.items()})
    note = note.reworded(lambda text: text[:500])
    while len(data := encode(note)) > SIZE_LIMIT:
        note = note._replace(files=dict(islice(note.files.items(), len(note.files) // 2)), complete=False)
    return data
