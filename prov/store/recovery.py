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
from prov.store import index, schema, search, state
from prov.store.lock import locked

# SQLite checks its own structure, but not what a long value holds.
_Columns = Mapping[str, Callable[[bytes], object]]
_STAGED: _Columns = {
    "texts.data": zlib.decompress,
    "changes.traced": json.loads,
    "calls.snapshot": json.loads,
    "told.rest": json.loads,
}
_INDEXED: _Columns = dict.fromkeys(("files.data", "turns.data", "calls.data", "cache.data"), json.loads)
_SEARCHED: _Columns = {"documents.data": zlib.decompress}
_UNREADABLE = (zlib.error, ValueError, TypeError)


def recover(repo: Repo, error: BaseException) -> bool:
    """Whether `error` came from damage, which is now out of the way."""
    if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_READONLY_DBMOVED:
        return True  # another process has found it first
    if not _suggests_damage(error) or not state.writable(repo):
        return False
    with locked(repo):
        staging_damaged = _damaged(staging.path(repo), _STAGED, schema.version())
        if staging_damaged:
            staging.set_aside(repo)
        index_damaged = _damaged(state.path(repo, "index.db"), _INDEXED, index.VERSION)
        if staging.damaged(error) and not staging_damaged:
            index_damaged = True  # SQLite has seen damage that its own check misses
        if index_damaged:
            state.remove_database(repo, "index.db")
        searches = (state.path(repo, name) for name in (state.OWN_SEARCH, state.SHARED_SEARCH))
        search_damaged = any(_damaged(file, _SEARCHED, search.VERSION) for file in searches)
        if index_damaged or search_damaged:
            state.drop_search(repo)
    return staging_damaged or index_damaged or search_damaged


def _suggests_damage(error: BaseException) -> bool:
    return staging.damaged(error) or isinstance(error, _UNREADABLE)


def _damaged(file: str, columns: _Columns, version: int) -> bool:
    """Values are checked only in a database of this `version`, since another may keep them in another form."""
    if not os.path.exists(file):
        return False
    try:
        with closing(staging.open_file(file)) as db:
            if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return True
            if schema.version_of(db) == version:
                _load_values(db, columns)
    except (sqlite3.DatabaseError, *_UNREADABLE) as error:
        return _suggests_damage(error)
    return False


def _load_values(db: sqlite3.Connection, columns: _Columns) -> None:
    """Raises one of `_UNREADABLE` at the first value that cannot be loaded."""
    for column, load in columns.items():
        table = column.split(".")[0]
        for (data,) in db.execute(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {column} NOTNULL"):
            load(data)
