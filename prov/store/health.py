"""Looks at the staging database without changing it. `db.connect` would repair, or upgrade, what it found."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import schema


class LastEvent(NamedTuple):
    time: float
    agent: str


def open_read_only(repo: Repo) -> sqlite3.Connection:
    """The database, or an empty one in memory if there is none."""
    file = Path(staging.path(repo))
    if file.exists():
        return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)
    empty = sqlite3.connect(":memory:", isolation_level=None)
    schema.upgrade(empty)
    return empty


def check(repo: Repo) -> LastEvent | None:
    """The last event that was recorded, if any. Raises `sqlite3.Error` if the database cannot be used."""
    if not os.path.exists(staging.path(repo)):
        return None
    with closing(open_read_only(repo)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        (health,) = db.execute("PRAGMA quick_check").fetchone()
        if version > schema.version():
            raise sqlite3.DatabaseError("a newer prov wrote it")
        if health != "ok":
            raise sqlite3.DatabaseError("it is damaged")
        if not version:
            return None
        row = db.execute("SELECT seen, agent FROM sessions ORDER BY seen DESC LIMIT 1").fetchone()
    return LastEvent(*row) if row and row[0] else None


def has_hooked_session(db: sqlite3.Connection, agent: str, since: float) -> bool:
    """Whether an agent's hooks have reported anything since a time."""
    query = "SELECT 1 FROM sessions WHERE agent = ? AND seen >= ? AND ended IS NOT 'unhooked'"
    return db.execute(query, (agent, since)).fetchone() is not None
