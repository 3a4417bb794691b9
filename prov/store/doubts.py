"""The lines that came into a working tree when prov could not vouch for a person. They are kept without their text.

A doubt says nothing against a recorded call. It only keeps a line that no call explains from being `human`.
"""

from __future__ import annotations

import os

from parsers.events import digest
from prov.match import outline
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable, Iterator

    from prov.match.outline import Spot

    Doubt = tuple[str, list[Spot] | None]  # a path, and the lines of one change to it; None for the whole file

MOST_LINES = 40_000  # of one file; past that it is a log or generated, and is doubted whole


def add(db: sqlite3.Connection, doubts: Iterable[Doubt], now: float) -> None:
    """Store doubts. A file that has too many doubted lines is doubted whole."""
    rows: list[tuple[bytes, bytes | None]] = []
    for path, spots in doubts:
        if spots is None:
            rows.append((os.fsencode(path), None))
        elif spots:
            rows.append((os.fsencode(path), outline.pack_spots(spots)))
    if not rows:
        return
    query = "REPLACE INTO doubts (path, digest, time, spots) VALUES (?, ?, ?, ?)"
    with staging.begin(db):
        for name, packed in rows:
            if packed and _has_room(db, name, packed):
                db.execute(query, (name, digest(packed), now, packed))
            else:
                db.execute(query, (name, "", now, None))


def _has_room(db: sqlite3.Connection, path: bytes, packed: bytes) -> bool:
    """Whether a file can have these doubted lines too, and is not doubted whole already."""
    query = "SELECT total(length(spots)), total(spots IS NULL) FROM doubts WHERE path = ?"
    size, is_whole = db.execute(query, (path,)).fetchone()
    return not is_whole and size + len(packed) <= MOST_LINES * outline.SPOT_SIZE


def has(db: sqlite3.Connection, path: str) -> bool:
    return db.execute("SELECT 1 FROM doubts WHERE path = ?", (os.fsencode(path),)).fetchone() is not None


def whole_files(db: sqlite3.Connection) -> set[str]:
    """The files of which every line is doubted."""
    return {os.fsdecode(path) for (path,) in db.execute("SELECT path FROM doubts WHERE spots IS NULL")}


def lines(db: sqlite3.Connection) -> Iterator[tuple[str, float, list[Spot]]]:
    """The path, time and lines of each doubt that is not about a whole file."""
    for path, time, packed in db.execute("SELECT path, time, spots FROM doubts WHERE spots NOTNULL"):
        yield os.fsdecode(path), time, outline.unpack_spots(packed)


def clear_whole_files(db: sqlite3.Connection, unfinished: Collection[str], before: float) -> None:
    """A file is no longer doubted whole once its work has been committed and noted, or dropped."""
    finished = [(os.fsencode(path), before) for path in whole_files(db) if path not in unfinished]
    with staging.begin(db):
        db.executemany("DELETE FROM doubts WHERE path = ? AND spots IS NULL AND time < ?", finished)


def expire(db: sqlite3.Connection, unfinished: Collection[bytes], before: float) -> None:
    """Drop the old doubts of files that have no uncommitted work. The caller has begun a transaction."""
    paths = {path for (path,) in db.execute("SELECT path FROM doubts WHERE time < ?", (before,))}
    rows = [(path, before) for path in paths if path not in unfinished]
    db.executemany("DELETE FROM doubts WHERE path = ? AND time < ?", rows)
