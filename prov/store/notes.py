"""The notes refs: reading them into the index, and the one path by which notes are written."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import state
from prov.store.index import AWAITED, Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note, decode, encode, merge

if TYPE_CHECKING:
    from prov.store.imported import Importer

SHARED = "refs/notes/prompts"
PRIVATE = "refs/notes/prompts-private"
REFS = (SHARED, PRIVATE)
GIT_AI = "refs/notes/ai"  # only ever read
_INDEXED = (*REFS, GIT_AI)
REMOTE = "refs/prov/remote/prompts"  # the remote's notes, as they were last merged
PULLED = "refs/prov/pulled/prompts"  # where a plain `git fetch` puts them
_BATCH = 2000


def fanned_out(oid: str) -> str:
    return f"{oid[:2]}/{oid[2:]}"


def annotated(path: str) -> str | None:
    """The object that a file of a notes ref is about, at any depth of fan-out."""
    oid = path.replace("/", "")
    return oid if len(oid) in (40, 64) and not oid.strip("0123456789abcdef") else None


def read(ref: str, data: bytes | None) -> Note:
    """One blob of a notes ref. Raises BadNote."""
    if data is None:
        raise BadNote(f"it is missing, or larger than {SIZE_LIMIT >> 20} MB")
    return decode(data)


def _tips(repo: Repo) -> dict[str, str]:
    """The notes refs, and all else that changes what git says of history."""
    tips = refs.tips(repo, *_INDEXED, PULLED, "refs/replace")
    grafts = [tips.pop(ref) for ref in list(tips) if ref.startswith("refs/replace/")] + sorted(history.shallow(repo))
    return tips | {"grafts": " ".join(grafts)}


def _arrivals(repo: Repo) -> str:
    """What changes when commits arrive."""
    traces = (f"{repo.git_dir}/FETCH_HEAD", f"{repo.common}/FETCH_HEAD", f"{repo.common}/objects/pack")
    return repr(max((os.path.getmtime(path) for path in traces if os.path.exists(path)), default=0))


def refresh(index: Index, rebuild: bool = False, skipped: dict[str, str] | None = None) -> list[str]:
    """Bring the index up to the refs, in time proportional to what changed. Returns warnings about skipped notes."""
    repo, skipped = index.repo, skipped or {}
    fetched = (awaiting := index.meta("awaiting")) and awaiting != _arrivals(repo)
    if not rebuild and not fetched and _tips(repo) == json.loads(index.meta("tips", "{}")):
        return warn(repo, skipped)
    with locked(repo), index.writing():
        tips, seen = _tips(repo), json.loads(index.meta("tips", "{}"))
        old = [seen[ref] for ref in _INDEXED if ref in seen]
        if rebuild or len(history.commits(repo, old)) < len(set(old)):
            index.clear()
            seen = {}
        if tips["grafts"] != seen.get("grafts"):
            index.db.execute("DELETE FROM cache")
        changed = _update_entries(index, seen, tips)
        if (holder := refs.empty_tree(repo)) in changed:
            changed.remove(holder)
            if _update_markers(index, holder, skipped) and seen:  # redacted words must leave the whole index
                markers = index.markers()
                index.clear()
                index.set_meta("markers", markers.encode())
                changed = _update_entries(index, {}, tips) - {holder}
        markers = index.markers()
        arrivals = _arrivals(repo)
        changed |= history.commits(repo, [header.commit for header in index.headers_at(AWAITED) if fetched]).keys()
        for commit, note in load(index, sorted(changed), skipped, indexing=True):
            index.put(commit, note and markers.local(note))
        waits = index.db.execute("SELECT 1 FROM notes WHERE authored = ?", (AWAITED,)).fetchone()
        index.set_meta("awaiting", waits and arrivals)
        index.set_meta("tips", json.dumps(tips))
    return warn(repo, skipped)


def warn(repo: Repo, skipped: Mapping[str, str]) -> list[str]:
    """One warning for all the notes that could not be read."""
    if not skipped:
        return []
    commit, why = next(iter(skipped.items()))
    more = f", and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
    state.log_error(repo, warning := f"skipped the note of {commit[:12]} ({why}){more}")
    return [warning]


def _update_entries(index: Index, seen: Mapping[str, str], tips: Mapping[str, str]) -> set[str]:
    changed = set()
    for ref in _INDEXED:
        if seen.get(ref) == tips.get(ref):
            continue
        for path, blob in refs.changed_files(index.repo, seen.get(ref), tips.get(ref)):
            if oid := annotated(path):
                changed.add(oid)
                if blob:
                    index.db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (oid, ref, path, blob))
                else:
                    index.db.execute("DELETE FROM entries WHERE oid = ? AND ref = ? AND path = ?", (oid, ref, path))
    return changed


def _update_markers(index: Index, holder: str, skipped: dict[str, str]) -> bool:
    """Returns whether a turn was newly redacted."""
    before = markers = index.markers()
    for data in index.repo.objects([blob for _, blob in entries(index, holder).values()], 8 * SIZE_LIMIT):
        try:
            markers |= Markers.decode(data or b"")
        except BadNote as error:
            skipped[holder] = str(error)
    index.set_meta("markers", markers.encode())
    return any(m.kind == "redacted" and before.all.get(name) != m for name, m in markers.all.items())


def entries(index: Index, oid: str, among: Container[str] = REFS) -> dict[str, tuple[str, str]]:
    """For each ref that has a note on `oid`, its path and blob."""
    rows = index.db.execute("SELECT ref, path, blob FROM entries WHERE oid = ?", (oid,))
    return {ref: (path, blob) for ref, path, blob in rows if ref in among}


def noted(index: Index) -> list[str]:
    """Every commit that has a note."""
    return [oid for (oid,) in index.db.execute("SELECT oid FROM notes")]


def load(
    index: Index, commits: Iterable[str], skipped: dict[str, str] | None = None, indexing: bool = False
) -> Iterator[tuple[str, Note | None]]:
    """Each commit's note, prov's refs merged. Unreadable ones are left out, with the reason in `skipped`.

    git-ai's notes are taken in only for `indexing`, so that they are never copied into prov's refs.
    """
    remaining, among = iter(commits), _INDEXED if indexing else REFS
    while batch := {commit: entries(index, commit, among) for commit in islice(remaining, _BATCH)}:
        importer = cache(partial(_importer, index.repo, list(batch)))
        blobs = index.repo.objects([blob for found in batch.values() for _, blob in found.values()], SIZE_LIMIT)
        for commit, found in batch.items():
            versions, imported = [], False
            for ref in found:
                try:
                    if (data := next(blobs)) and (ref == GIT_AI or _version_1(data)):
                        versions.append(importer().read(commit, data, git_ai=ref == GIT_AI))
                        imported = True
                    else:
                        versions.append(read(ref, data))
                except BadNote as error:
                    if skipped is not None:
                        skipped[commit] = str(error)
            note = reduce(merge, versions) if versions else None
            awaited = indexing and imported and note and not note.authored
            yield commit, note._replace(authored=AWAITED) if note and awaited else note


def _version_1(data: bytes) -> bool:
    """Whether a note is mattfogel/prov's, which shares the ref."""
    return not data.startswith(b'{"version":2,') and bool(re.search(rb'[{,]\s*"version"\s*:\s*1\s*[,}]', data))


def _importer(repo: Repo, commits: list[str]) -> Importer:
    from prov.store.imported import Importer

    return Importer(repo, commits)


def save(
    index: Index, notes: Mapping[str, Note | None], markers: Markers | None = None, replace: bool = False
) -> list[str]:
    """Merge notes and markers into the refs, redacted and split by privacy. Returns the commits whose notes changed.

    With `replace`, a note overwrites the one that is there, and None deletes it. New markers apply to older notes too.
    """
    from prov.privacy.redact import Redactor

    repo = index.repo
    with locked(repo):
        refresh(index)
        before = index.markers()
        markers = before | (markers or Markers())
        files: dict[str, dict[str, bytes | None]] = {SHARED: {}, PRIVATE: {}}
        changed = []

        def write(ref: str, oid: str, data: bytes | None) -> None:
            path, blob = entries(index, oid).get(ref, ("", ""))
            if blob != (refs.blob_id(data, len(oid)) if data else ""):
                files[ref] |= ({path: None} if path else {}) | ({fanned_out(oid): data} if data else {})
                changed.append(oid)

        redactor = Redactor(repo)
        redact = str if redactor.problem() else cache(redactor)  # a bad pattern must not erase words already kept
        skipped: dict[str, str] = {}
        for commit, old in load(index, [*notes, *(marked(index, before, markers) - notes.keys())], skipped):
            note = notes.get(commit, old)
            if commit in skipped and not replace:
                continue  # perhaps a newer prov wrote it
            if note and old and note is not old and not replace:
                note = merge(note, old)
            note = note and markers.local(note).reworded(redact)
            if note and old and not replace and _only_imported(note, old) and markers.shared(note) == note:
                continue  # another tool's note stays in its own format
            whole, shared = (_fitted(repo, note), _fitted(repo, markers.shared(note))) if note else (None, None)
            write(SHARED, commit, shared)
            write(PRIVATE, commit, None if whole == shared else whole)
        result = list(dict.fromkeys(changed))
        if markers.all:
            write(SHARED, refs.empty_tree(repo), markers.encode())
        tips = json.loads(index.meta("tips"))
        for ref in (PRIVATE, SHARED):  # in this order, a kill in between loses no private word
            if files[ref]:
                refs.commit_files(repo, ref, [tips[ref]] if ref in tips else [], files[ref], "Update prov's notes")
        refresh(index)
    return result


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
    return {oid for (oid,) in index.db.execute(query, names)}


def _fitted(repo: Repo, note: Note) -> bytes:
    """The note within the size limit, since one blob that a host refuses would block every later push."""
    if len(data := encode(note)) <= SIZE_LIMIT:
        return data
    state.log_error(repo, f"a note passed {SIZE_LIMIT >> 20} MB, so its fingerprints were left out and its words cut")
    note = note._replace(files={path: file._replace(prints=()) for path, file in note.files.items()})
    note = note.reworded(lambda text: text[:500])
    while len(data := encode(note)) > SIZE_LIMIT:
        note = note._replace(files=dict(islice(note.files.items(), len(note.files) // 2)), complete=False)
    return data
