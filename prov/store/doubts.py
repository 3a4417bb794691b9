"""The changes to a working tree for which prov cannot vouch for a person. They are kept as outlines.

A doubt says nothing against a recorded call. It only keeps a line that no call explains from being `human`; see
`attribution.arrivals`.
"""

from __future__ import annotations

import os
import time

from parsers.events import digest
from prov.match.outline import Outline
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable, Iterator

_LARGEST = 40_000  # lines; past that a file is a log or generated, and is doubted whole
_MOST_LINES = 400_000  # that all the doubts of one file add
_MOST_OUTLINED = 40  # doubts of one file; older ones keep only the lines that they added


class Doubt:
    """A change to a file. Without the outline `after` it, the whole file is doubted."""

    def __init__(self, path: str, before: Outline | None = None, after: Outline | None = None) -> None:
        self.path = path
        self.before = before or Outline.of(b"")
        self.after = after


class StoredDoubt:
    def __init__(self, id: int, path: str, started: float, added: Outline) -> None:
        self.id = id
        self.path = path
        self.started = started
        self.added = added  # the lines that were wholly new to the file


def add(db: sqlite3.Connection, doubts: Iterable[Doubt], started: float = 0) -> None:
    """Store doubts, oldest first. `started` is when the files were as they are before them; 0 if that is not known.

    One that adds no line still shows how the file's other lines have moved.
    """
    changed = [doubt for doubt in doubts if not doubt.after or doubt.after.keys != doubt.before.keys]
    if not changed:
        return
    with staging.begin(db):
        for doubt in changed:
            _add(db, doubt, started)


def _add(db: sqlite3.Connection, doubt: Doubt, started: float) -> None:
    path = os.fsencode(doubt.path)
    (size,) = db.execute("SELECT total(length(added)) FROM doubts WHERE path = ?", (path,)).fetchone()
    is_full = size > _MOST_LINES * Outline.BYTES_PER_LINE
    if is_full:
        db.execute("DELETE FROM doubts WHERE path = ?", (path,))
    if is_full or not doubt.after or len(doubt.after.keys) > _LARGEST:
        db.execute("REPLACE INTO doubts (path, digest, time) VALUES (?, '', ?)", (path, time.time()))
        return

    added = doubt.after.without(doubt.before).pack()
    before = doubt.before.pack()
    after = doubt.after.pack()
    name = digest(f"{started!r}".encode() + before + after)
    query = """INSERT OR IGNORE INTO doubts (path, digest, time, started, added, before, after)
        VALUES (?, ?, ?, ?, ?, ?, ?)"""
    db.execute(query, (path, name, time.time(), started, added, before, after))
    query = """UPDATE doubts SET before = NULL, after = NULL WHERE id IN (
        SELECT id FROM doubts WHERE path = ? AND length(after) NOTNULL ORDER BY id DESC LIMIT -1 OFFSET ?)"""
    db.execute(query, (path, _MOST_OUTLINED))


def has(db: sqlite3.Connection, path: str) -> bool:
    return db.execute("SELECT 1 FROM doubts WHERE path = ?", (os.fsencode(path),)).fetchone() is not None


def whole_files(db: sqlite3.Connection) -> set[str]:
    """The files of which every line is doubted."""
    return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM doubts WHERE digest = ''")}


def stored(db: sqlite3.Connection) -> Iterator[StoredDoubt]:
    """Each doubt that is not about a whole file, latest first."""
    query = "SELECT id, path, started, added FROM doubts WHERE digest != '' ORDER BY id DESC"
    for id, path, started, added in db.execute(query):
        yield StoredDoubt(id, os.fsdecode(path), started, Outline.unpack(added))


def outlines(db: sqlite3.Connection, doubt: StoredDoubt) -> tuple[Outline, Outline]:
    """The file before and after. Once those are dropped, it is as if the doubt's lines were all of a new file."""
    row = db.execute("SELECT before, after FROM doubts WHERE id = ? AND after NOTNULL", (doubt.id,)).fetchone()
    if row is None:
        return Outline.of(b""), doubt.added
    return Outline.unpack(row[0]), Outline.unpack(row[1])


def clear_whole_files(db: sqlite3.Connection, unfinished: Collection[str], before: float) -> None:
    """A file is no longer doubted whole once its work has been committed and noted, or dropped."""
    finished = [(os.fsencode(path), before) for path in whole_files(db) if path not in unfinished]
    with staging.begin(db):
        db.executemany("DELETE FROM doubts WHERE path = ? AND digest = '' AND time < ?", finished)


def expire(db: sqlite3.Connection, unfinished: Collection[bytes], before: float) -> None:
    """Drop the old doubts of files that have no uncommitted work. The caller has begun a transaction."""
    paths = {path for (path,) in db.execute("SELECT path FROM doubts WHERE time < ?", (before,))}
    rows = [(path, before) for path in paths if path not in unfinished]
    db.executemany("DELETE FROM doubts WHERE path = ? AND time < ?", rows)
