"""Rewrites as JSON what the first version of `prov.db` kept with `marshal`, whose format may change between Pythons."""

from __future__ import annotations

import json
import marshal
import sqlite3
from collections.abc import Callable
from typing import Any

_Convert = Callable[[Any], object]


def rewrite(db: sqlite3.Connection) -> None:
    """A value that cannot be read costs only itself."""
    _rewrite(db, "changes", "traced", _traced, lost=None)  # the change is traced again
    _rewrite(db, "told", "rest", _transcript_edit, lost='{"parts": [], "said": ""}')
    _rewrite(db, "calls", "snapshot", _snapshot, lost=None)  # the call leaves a gap when it ends
    for call, snapshot in db.execute("SELECT id, snapshot FROM calls WHERE snapshot NOTNULL").fetchall():
        texts = {entry[3] for entry in json.loads(snapshot)["files"].values()}
        db.executemany("INSERT INTO snapshot_texts (call, text) VALUES (?, ?)", [(call, text) for text in texts])


def _rewrite(db: sqlite3.Connection, table: str, column: str, convert: _Convert, lost: str | None) -> None:
    """Convert each value of a column. `lost` takes the place of one that cannot be read."""
    for (row,) in db.execute(f"SELECT rowid FROM {table} WHERE {column} NOTNULL").fetchall():
        [data] = db.execute(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE rowid = ?", (row,)).fetchone()
        value: str | None
        try:
            value = json.dumps(convert(marshal.loads(data)), separators=(",", ":"))
        except Exception:  # stray bytes can be read as a value of any shape
            value = lost
        db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (value, row))


def _traced(value: Any) -> object:
    before, after = ([(start, size, origin) for start, size, origin in runs] for runs in value)
    return before, after


def _transcript_edit(value: Any) -> object:
    parts, said = value
    return {"parts": [(line, old.decode(), new.decode()) for line, old, new in parts], "said": said}


def _snapshot(value: Any) -> object:
    details = {name: value[name] for name in ("scan", "head", "traces", "others", "text", "ready")}
    files = {path: (*signature, text) for path, (signature, text) in value["files"].items()}
    return {"details": details, "files": files}
