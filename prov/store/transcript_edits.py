"""The edits that only a transcript reports. They wait in the table `told` until `capture.replay` makes them changes."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from prov.store import db as staging


class Replacement(NamedTuple):
    """One part of an edit."""

    line: int  # where the old text starts; 0 if that is unknown
    old: bytes
    new: bytes


class QueueEntry(NamedTuple):
    id: int
    path: str
    time: float


class QueuedEdit(NamedTuple):
    id: int
    call: str
    path: str
    time: float
    before_id: str | None  # None for a text that the transcript lacks
    after_id: str | None
    replacements: list[Replacement]
    call_text: str  # if not empty, the call is credited only with the lines that this explains


class EditQueue:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(
        self,
        call: str,
        path: str,
        *,
        before: bytes | None,
        after: bytes | None,
        parts: Iterable[tuple[int, str, str]],
        call_text: str,
    ) -> None:
        """Queue an edit. `parts` are as in `parsers.events.Edit`."""
        parts_with_lf = [(line, _with_lf(old), _with_lf(new)) for line, old, new in parts]
        rest = json.dumps({"parts": parts_with_lf, "said": call_text})
        query = "INSERT INTO told (call, path, before, after, rest) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(query, (call, os.fsencode(path), self._put_text(before), self._put_text(after), rest))

    def _put_text(self, text: bytes | None) -> str | None:
        return None if text is None else staging.put_text(self._db, text)

    def text(self, text_id: str | None) -> bytes | None:
        return staging.get_text(self._db, text_id) if text_id else None

    def entries(self) -> list[QueueEntry]:
        """In the order in which the edits were made."""
        query = "SELECT told.rowid, path, started FROM told JOIN calls ON calls.id = call ORDER BY started, told.rowid"
        return [QueueEntry(row, os.fsdecode(path), time) for row, path, time in self._db.execute(query)]

    def earliest_time(self) -> float | None:
        query = "SELECT min(started) FROM told JOIN calls ON calls.id = call"
        earliest: float | None = self._db.execute(query).fetchone()[0]
        return earliest

    def load(self, entry: QueueEntry) -> QueuedEdit:
        query = "SELECT call, before, after, rest FROM told WHERE rowid = ?"
        call, before, after, encoded = self._db.execute(query, (entry.id,)).fetchone()
        rest = json.loads(encoded)
        replacements = [
            Replacement(line, old.encode(errors="replace"), new.encode(errors="replace"))
            for line, old, new in rest["parts"]
        ]
        return QueuedEdit(entry.id, call, entry.path, entry.time, before, after, replacements, rest["said"])

    def save_as_change(self, edit: QueuedEdit) -> None:
        """Store an edit that has both of its texts as a change, without reading them."""
        query = "REPLACE INTO changes (call, path, before, after) VALUES (?, ?, ?, ?)"
        self._db.execute(query, (edit.call, os.fsencode(edit.path), edit.before_id, edit.after_id))

    def delete(self, edit: QueuedEdit) -> None:
        self._db.execute("DELETE FROM told WHERE rowid = ?", (edit.id,))


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")
