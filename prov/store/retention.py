"""Deleting old data from the staging database. `settle.expiry` decides what is old."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from prov.store import db as staging
from prov.store import doubts


class ChangeRow(NamedTuple):
    """A row of `changes`."""

    id: int
    call: str
    path: bytes
    started: float
    size: int  # of the text that it left, as stored


class DiskUse(NamedTuple):
    """In bytes."""

    used: int
    free: int


def disk_use(db: sqlite3.Connection) -> DiskUse:
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    (free_pages,) = db.execute("PRAGMA freelist_count").fetchone()
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    return DiskUse(used=(pages - free_pages) * page_size, free=free_pages * page_size)


def vacuum(db: sqlite3.Connection) -> None:
    """Give back the free pages, and with them whatever they held. It takes time only for what is kept."""
    db.execute("VACUUM")


def edits(db: sqlite3.Connection) -> list[ChangeRow]:
    """Newest first."""
    query = """SELECT changes.id, call, path, started, coalesce((SELECT length(data) FROM texts WHERE id = after), 0)
        FROM changes JOIN calls ON calls.id = call ORDER BY changes.id DESC"""
    return [ChangeRow(*row) for row in db.execute(query)]


def delete(db: sqlite3.Connection, old: Iterable[ChangeRow], cutoff: float, unfinished_paths: set[bytes]) -> None:
    """Delete edits, and then whatever is from before `cutoff` and no other edit needs."""
    with staging.begin(db):
        db.executemany("DELETE FROM changes WHERE id = ?", [(edit.id,) for edit in old])
        db.execute("DELETE FROM calls WHERE started < ? AND id NOT IN (SELECT call FROM changes)", (cutoff,))
        db.execute("DELETE FROM sessions WHERE seen < ? AND id NOT IN (SELECT session FROM calls)", (cutoff,))
        for table in ("turns", "messages", "bindings", "transcripts", "responses", "rates"):
            db.execute(f"DELETE FROM {table} WHERE session NOT IN (SELECT id FROM sessions)")
        doubts.expire(db, unfinished_paths, cutoff)
        db.execute("DELETE FROM told WHERE call NOT IN (SELECT id FROM calls)")
        db.execute("DELETE FROM snapshot_texts WHERE call NOT IN (SELECT id FROM calls WHERE ended IS NULL)")
    staging.drop_unused_texts(db)
