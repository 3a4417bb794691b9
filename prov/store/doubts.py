"""The lines that came into a working tree when prov could not vouch for a person. They are kept without their text.

A doubt says nothing against a recorded call. It only keeps a line that no call explains from being `human`.
It has the file's outlines before and after, so that `attribution.arrivals` can follow a line through it.
"""

from __future__ import annotations

import os

from parsers.events import digest
from prov.match.outline import Outline
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable, Iterator, Sequence

MOST_LINES = 40_000  # of a file, or of all its doubts; past that it is a log or generated, and is doubted whole
_MOST_OUTLINED = 40  # doubts of one file


class Doubt:
    """A change to a file, with the rows that it added. Without the outline `after` it, the whole file is doubted."""

    def __init__(self, path: str, before: Outline | None = None, after: Outline | None = None) -> None:
        self.path = path
        self.before = before or Outline.of(b"")
        self.after = after
        self.rows: Sequence[int] = ()
        self.rewrapped: Sequence[int] = ()  # rows that only split or join uncommitted lines


class StoredDoubt:
    def __init__(self, id: int, path: str, lines: Outline, rewrapped: Outline) -> None:
        self.id = id  # a later one has a higher
        self.path = path
        self.lines = lines  # those that it added
        self.rewrapped = rewrapped


def add(db: sqlite3.Connection, doubts: Iterable[Doubt], now: float) -> None:
    """Store doubts. One that adds no line still shows how the file's other lines have moved."""
    changed = [doubt for doubt in doubts if not doubt.after or doubt.after.keys != doubt.before.keys]
    if not changed:
        return
    with staging.begin(db):
        for doubt in changed:
            _add(db, doubt, now)


def _add(db: sqlite3.Connection, doubt: Doubt, now: float) -> None:
    path = os.fsencode(doubt.path)
    if not doubt.after or not _has_room(db, path, len(doubt.rows)):
        db.execute("REPLACE INTO doubts (path, digest, time) VALUES (?, '', ?)", (path, now))
        return
    lines = doubt.after.only(doubt.rows).pack()
    rewrapped = doubt.after.only(doubt.rewrapped).pack()
    before = doubt.before.pack()
    after = doubt.after.pack()
    query = "REPLACE INTO doubts (path, digest, time, lines, rewrapped, before, after) VALUES (?, ?, ?, ?, ?, ?, ?)"
    db.execute(query, (path, digest(before + after), now, lines, rewrapped, before, after))
    query = """UPDATE doubts SET before = NULL, after = NULL WHERE id IN (
        SELECT id FROM doubts WHERE path = ? AND length(after) NOTNULL ORDER BY id DESC LIMIT -1 OFFSET ?)"""
    db.execute(query, (path, _MOST_OUTLINED))


def _has_room(db: sqlite3.Connection, path: bytes, lines: int) -> bool:
    """Whether a file can have these doubted lines too, and is not doubted whole already."""
    query = "SELECT total(length(lines)), total(digest = '') FROM doubts WHERE path = ?"
    size, is_whole = db.execute(query, (path,)).fetchone()
    return not is_whole and size / Outline.BYTES_PER_LINE + lines <= MOST_LINES


def has(db: sqlite3.Connection, path: str) -> bool:
    return db.execute("SELECT 1 FROM doubts WHERE path = ?", (os.fsencode(path),)).fetchone() is not None


def whole_files(db: sqlite3.Connection) -> set[str]:
    """The files of which every line is doubted."""
    return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM doubts WHERE digest = ''")}


def stored(db: sqlite3.Connection) -> Iterator[StoredDoubt]:
    """Each doubt that is not about a whole file, latest first."""
    query = "SELECT id, path, lines, rewrapped FROM doubts WHERE digest != '' ORDER BY id DESC"
    for id, path, lines, rewrapped in db.execute(query):
        yield StoredDoubt(id, os.fsdecode(path), Outline.unpack(lines), Outline.unpack(rewrapped))


def outlines(db: sqlite3.Connection, doubt: StoredDoubt) -> tuple[Outline, Outline]:
    """The file before and after. Once those are dropped, it is as if the doubt's lines were all of a new file."""
    row = db.execute("SELECT before, after FROM doubts WHERE id = ? AND after NOTNULL", (doubt.id,)).fetchone()
    if row is None:
        return Outline.of(b""), doubt.lines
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
