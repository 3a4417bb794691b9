"""Keeps the index up with the notes, in time proportional to what has changed."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import notes, remote_refs, upgrade
from prov.store.index import Index
from prov.store.index_rows import AWAITED
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import BadNote
from prov.store.notes import GIT_AI, MARKERS_SIZE_LIMIT, PRIVATE, SHARED


def tips(index: Index) -> dict[str, str]:
    """Where the notes stand, and all else that changes what git says of history."""
    found = {}
    grafts = []
    patterns = (SHARED, GIT_AI, remote_refs.PULLED, *upgrade.OLD_REFS, "refs/replace")
    for ref, tip in refs.tips(index.repo, *patterns).items():
        if ref.startswith("refs/replace/"):
            grafts.append(tip)
        else:
            found[ref] = tip
    grafts += sorted(history.shallow(index.repo))
    return found | {PRIVATE: index.private.stamp("note"), "grafts": " ".join(grafts)}


def indexed_tips(index: Index) -> dict[str, str]:
    """What `tips` gave when the index was last refreshed."""
    return dict(json.loads(index.meta("tips", "{}")))


def pulled(index: Index) -> list[str]:
    """`REF TIP` for each remote whose notes a plain `git fetch` had brought when the index was last refreshed."""
    return [f"{ref} {tip}" for ref, tip in indexed_tips(index).items() if remote_refs.is_pulled_notes(ref)]


def refresh(index: Index, rebuild: bool = False, skipped: dict[str, str] | None = None) -> list[str]:
    """Bring the index up to the refs. Returns warnings about skipped notes."""
    repo = index.repo
    skipped = skipped or {}
    awaiting = index.meta("awaiting")
    may_have_arrived = bool(awaiting) and awaiting != arrivals(repo)
    if rebuild or may_have_arrived or not _is_current(index):
        with locked(repo), index.writing():
            now = _tips_after_upgrade(index)
            changed = _follow_tips(index, now, skipped, rebuild=rebuild)
            last_arrival = arrivals(repo)
            if may_have_arrived:
                awaited = [header.commit for header in index.headers_at(AWAITED)]
                changed |= history.commits(repo, awaited).keys()
            _index_notes(index, sorted(changed), skipped)
            index.set_meta("awaiting", last_arrival if index.has_notes_at(AWAITED) else None)
            index.set_meta("tips", json.dumps(now))
    return notes.warn(repo, skipped)


def arrivals(repo: Repo) -> str:
    """What changes when commits arrive."""
    traces = (f"{repo.git_dir}/FETCH_HEAD", f"{repo.common}/FETCH_HEAD", f"{repo.common}/objects/pack")
    times = [os.path.getmtime(path) for path in traces if os.path.exists(path)]
    return repr(max(times, default=0))


def _is_current(index: Index) -> bool:
    now = tips(index)
    return now == indexed_tips(index) and now.keys().isdisjoint(upgrade.OLD_REFS)


def _tips_after_upgrade(index: Index) -> dict[str, str]:
    now = tips(index)
    if now.keys().isdisjoint(upgrade.OLD_REFS):
        return now
    upgrade.move_out(index.private, now)
    return tips(index)


def _follow_tips(index: Index, now: Mapping[str, str], skipped: dict[str, str], rebuild: bool) -> set[str]:
    """Update the index's entries and markers. Returns the commits whose notes must be indexed again."""
    seen = indexed_tips(index)
    old_tips = {seen[ref] for ref in (SHARED, GIT_AI) if ref in seen}
    if rebuild or len(history.commits(index.repo, old_tips)) < len(old_tips):  # a lost tip cannot be compared with
        index.clear()
        seen = {}
    if now["grafts"] != seen.get("grafts"):
        index.clear_cache()
    changed = _update_entries(index, seen, now)

    holder = notes.markers_object(index.repo)
    if holder in changed:
        has_new_redaction = _update_markers(index, holder, skipped)
        if has_new_redaction and seen:  # redacted words must leave the whole index
            markers = index.markers()
            index.clear()
            index.set_meta("markers", markers.encode())
            changed = _update_entries(index, {}, now)
    return changed - {holder}


def _update_entries(index: Index, seen: Mapping[str, str], now: Mapping[str, str]) -> set[str]:
    """Returns the objects whose notes differ between two results of `tips`."""
    changed = set()
    for ref in notes.INDEXED:
        for path, blob in _changed_files(index, ref, seen.get(ref), now.get(ref)):
            oid = notes.annotated(path)
            if not oid:
                continue
            changed.add(oid)
            if blob:
                index.db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (oid, ref, path, blob))
            else:
                index.db.execute("DELETE FROM entries WHERE oid = ? AND ref = ? AND path = ?", (oid, ref, path))
    return changed


def _changed_files(index: Index, ref: str, old: str | None, new: str | None) -> Iterable[tuple[str, str | None]]:
    """Each note that the index has not seen as it is now, with its blob or digest, or None if it is gone."""
    if old == new:
        return []
    if ref != PRIVATE:
        return refs.changed_files(index.repo, old, new)
    seen = dict(index.db.execute("SELECT path, blob FROM entries WHERE ref = ?", (PRIVATE,)))
    now = index.private.digests("note")
    return [(name, now.get(name)) for name in seen.keys() | now.keys() if seen.get(name) != now.get(name)]


def _update_markers(index: Index, holder: str, skipped: dict[str, str]) -> bool:
    """Add the stored markers to the index's. Returns whether a turn was newly redacted."""
    before = index.markers()
    markers = before
    blobs = [entry.blob for entry in notes.entries(index, holder, [SHARED]).values()]
    for data in (*index.repo.objects(blobs, MARKERS_SIZE_LIMIT), *index.private.versions("note", holder)):
        try:
            markers |= Markers.decode(data or b"")
        except BadNote as error:
            skipped[holder] = str(error)
    index.set_meta("markers", markers.encode())
    return any(marker.kind == "redacted" for marker in markers.since(before))


def _index_notes(index: Index, commits: list[str], skipped: dict[str, str]) -> None:
    markers = index.markers()
    for commit, (note, copied) in notes.load_stored(index, commits, skipped, indexing=True):
        index.put(commit, note and markers.local(note))
        index.flag(commit, "copied", on=bool(copied))
        index.flag(commit, "unknown fields", on=bool(note and note.unknown_parts()))
