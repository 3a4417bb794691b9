"""`backfill.db`, where a backfill keeps its work, so that a killed run goes on where it was.

It has the tables of `prov.db` and two more. It holds words, so it is removed at the end.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import schema, state
from prov.store.markers import Markers


class BackfillStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        db.execute("CREATE TABLE IF NOT EXISTS recorded (call TEXT PRIMARY KEY)")

    @classmethod
    def temporary(cls, markers: Markers) -> BackfillStore:
        """One that leaves no file behind."""
        return cls(_create("", markers))

    @classmethod
    def for_job(cls, repo: Repo, job: str, markers: Markers) -> BackfillStore:
        """That of an unfinished run of the same job, unless words have been removed since; or else a new one."""
        path = state.path(repo, "backfill.db")
        if state.read(repo, "backfill.job") == job and (db := _reopen(path, markers)):
            return cls(db)
        state.drop_backfill(repo)
        db = _create(path, markers)
        state.write(repo, "backfill.job", job)
        return cls(db)

    def mark_recorded(self, call: str) -> None:
        """`prov.db` has this call too, from a hook."""
        self.db.execute("INSERT OR IGNORE INTO recorded (call) VALUES (?)", (call,))

    def is_recorded(self, call: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM recorded WHERE call = ?", (call,)).fetchone())

    def mark_finished(self, names: Iterable[str]) -> None:
        """These commits have been matched, or the transcripts with these stamps have been read."""
        self.db.executemany("INSERT OR IGNORE INTO finished (name) VALUES (?)", [(name,) for name in names])

    def is_finished(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM finished WHERE name = ?", (name,)).fetchone())

    def finished(self) -> set[str]:
        return {name for (name,) in self.db.execute("SELECT name FROM finished")}


def _reopen(path: str, markers: Markers) -> sqlite3.Connection | None:
    """None if the database is damaged, a newer prov's, or lacks one of the markers."""
    try:
        db = staging.open_file(path)
        is_intact = db.execute("PRAGMA quick_check").fetchone() == ("ok",)
        if is_intact and schema.version_of(db) <= schema.version():
            schema.upgrade(db)  # an earlier prov may have begun it
            if markers.all.items() <= Markers.staged(db).all.items():
                return db
        db.close()
    except sqlite3.DatabaseError:
        pass
    return None


def _create(path: str, markers: Markers) -> sqlite3.Connection:
    db = staging.open_file(path)
    db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = OFF")  # all of it goes in the end
    schema.upgrade(db)
    with staging.begin(db):
        db.execute("CREATE TABLE finished (name TEXT PRIMARY KEY)")
        markers.stage(db)
    return db
