"""Recovers from a damaged database. The index is made anew from the notes; `prov.db` can only be put aside."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing

from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import index, schema, state
from prov.store.lock import locked

# SQLite checks its own structure, but not what a long value holds.
_Columns = Mapping[str, Callable[[bytes], object]]
_STAGED: _Columns = {"texts.data": zlib.decompress} | dict.fromkeys(
    ("changes.traced", "calls.snapshot", "told.rest"), json.loads
)
_INDEXED: _Columns = dict.fromkeys(("files.data", "turns.data", "calls.data", "cache.data"), json.loads)
_UNREADABLE = (zlib.error, ValueError, TypeError)


def recover(repo: Repo, error: BaseException) -> bool:
    """Whether `error` came from damage, which is now out of the way."""
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED:
        return True  # another process has found it first
    if not (staging.damaged(error) or isinstance(error, _UNREADABLE)) or not state.writable(repo):
        return False
    with locked(repo):
        if staged := _damaged(staging.path(repo), _STAGED, schema.version()):
            staging.set_aside(repo)
        indexed = _damaged(state.path(repo, "index.db"), _INDEXED, index.VERSION)
        indexed = indexed or (staging.damaged(error) and not staged)
        for name in ("index.db", "index.db-journal") if indexed else ():
            state.remove(repo, name)
    return staged or indexed


def _damaged(file: str, columns: _Columns, version: int) -> bool:
    """Values are checked only in a database of this `version`, since another may keep them in another form."""
    if not os.path.exists(file):
        return False
    try:
        with closing(staging.open_file(file)) as db:
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return True
            if schema.version_of(db) != version:
                return False
            for column, load in columns.items():
                table = column.split(".")[0]
                for (data,) in db.execute(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {column} NOTNULL"):
                    load(data)
    except (sqlite3.DatabaseError, *_UNREADABLE) as error:
        return staging.damaged(error) or isinstance(error, _UNREADABLE)
    return False
