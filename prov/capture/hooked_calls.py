"""Finds a transcript's call among those that hooks recorded. Its id alone does not, since any id may repeat."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from parsers.events import Edit, Event, digest
from parsers.ids import looks_random
from prov.capture.ids import transcript_call_id
from prov.store import db as staging

_NEAREST = 20  # calls that are looked at, by time
_LATE, _EARLY = 0.05, 1  # seconds by which a hook may follow a call's result, or precede its request


class StoredCall(NamedTuple):
    """A transcript's `end` event, with its turn, when it `began`, and its edits by their paths in the repository."""

    event: Event
    turn: str
    began: float
    edits: dict[str, Edit]

    def content(self) -> str:
        edits = [(edit.path, edit.after, list(edit.parts)) for edit in self.event.call.edits]
        return digest(ascii((self.event.call.tool, self.event.call.command, self.event.text, edits)).encode())

    def id(self) -> str:
        """One that only this call and a fork's copy of it have."""
        return transcript_call_id(self.event.call.id, self.event.time, self.content())

    def signs(self) -> set[str]:
        """Copies of a call have all of these; if its id looks random, at least one, since they are redacted apart."""
        if not looks_random(self.event.call.id):
            return {self.id()}
        return {self.content(), digest(ascii((self.event.time, sorted(self.edits))).encode())}


class Row(NamedTuple):
    id: str
    name: str
    session: str
    turn: str
    started: float
    ended: float | None


class HookedCalls:
    """The calls in `db`. Each is paired with one stored call at most, and the pairs are kept in `pairs`' bindings."""

    def __init__(self, db: sqlite3.Connection, pairs: sqlite3.Connection) -> None:
        self.db = db
        self.pairs = pairs

    def find(self, call: StoredCall) -> str:
        """The id under which the call has been recorded or staged; empty if it has not."""
        if self.has(call.id()):
            return call.id()
        if call.event.call.has_derived_id:
            return self._by_work(call)
        unpaired = []
        for row in self._namesakes(call):
            signs = self._signs(row)
            if not signs.isdisjoint(call.signs()):
                return row.id
            if not signs:
                unpaired.append(row)
        found = self._likeliest(call, unpaired)
        if found:
            self.pair(found.id, found.session, call)
        return found.id if found else ""

    def has(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM calls WHERE id = ?", (name,)).fetchone())

    def pair(self, name: str, session: str, call: StoredCall) -> None:
        query = "REPLACE INTO bindings (session, name, turn) VALUES (?, ?, ?)"
        self.pairs.execute(query, (session, "#" + name, "\n".join(sorted(call.signs()))))

    def _signs(self, row: Row) -> set[str]:
        query = "SELECT turn FROM bindings WHERE session = ? AND name = ?"
        found = self.pairs.execute(query, (row.session, "#" + row.id)).fetchone()
        return set(found[0].split("\n")) if found else set()

    def _rows(self, condition: str, call: StoredCall, *values: object) -> list[Row]:
        """The nearest in time first, without those that have a `transcript_call_id`."""
        query = f"""SELECT id, name, session, turn, started, ended FROM calls
            WHERE ({condition}) AND id NOT GLOB '*@t????????????????' ORDER BY abs(started - ?) LIMIT {_NEAREST}"""
        return [Row(*row) for row in self.db.execute(query, (*values, call.began))]

    def _namesakes(self, call: StoredCall) -> list[Row]:
        event = call.event
        return self._rows("(session = ? AND name = ?) OR id = ?", call, event.session, event.call.id, event.call.id)

    def _likeliest(self, call: StoredCall, rows: list[Row]) -> Row | None:
        if len(rows) == 1 and rows[0].id == call.event.call.id and self._may_have_edited(rows[0], call):
            return rows[0]
        found = next((row for row in rows if self._wrote(row, call)), None)
        return found or next((row for row in rows if self._may_have_edited(row, call) and _coincides(row, call)), None)

    def _by_work(self, call: StoredCall) -> str:
        """For a call with no id. Hooks may see other arguments than the transcript has, or give an id of their own."""
        event = call.event
        if event.call.command:
            rows = self._rows("session = ?", call, event.session)
        else:
            paths = [os.fsencode(path) for path in call.edits]
            changed = f"SELECT 1 FROM changes WHERE call = calls.id AND path IN ({','.join('?' * len(paths))})"
            rows = self._rows(
                f"session = ? AND (name = ? OR EXISTS ({changed}))", call, event.session, event.call.id, *paths
            )
        for row in rows:
            times_differ = not row.name.startswith("~")  # as in Cursor, whose transcripts have next to none
            if times_differ or row.turn == call.turn or _coincides(row, call) or self._wrote(row, call):
                return row.id
        return ""

    def _changes(self, row: Row) -> Iterator[tuple[str, str, str]]:
        for path, before, after in self.db.execute("SELECT path, before, after FROM changes WHERE call = ?", (row.id,)):
            yield os.fsdecode(path), before, after

    def _may_have_edited(self, row: Row, call: StoredCall) -> bool:
        paths = {path for path, _, _ in self._changes(row)}
        return bool(call.event.call.command) or not paths or not paths.isdisjoint(call.edits)

    def _wrote(self, row: Row, call: StoredCall) -> bool:
        """Whether a recorded call added most of the lines that the stored one did, or only lines of its command."""
        for path, *names in list(self._changes(row)):
            if path not in call.edits:
                continue
            before, after = (
                _lines((staging.get_text(self.db, name) or b"").decode(errors="replace")) for name in names
            )
            added = after - before
            told = _new_lines(call.edits[path]) or _lines(call.event.call.command or call.event.text)
            if 2 * len(added & told) > len(added):
                return True
        return False


def _coincides(row: Row, call: StoredCall) -> bool:
    """Whether a hook ran in time to have seen the call: while it ran, or before it ended and in its turn."""
    if row.started > call.event.time + _LATE:
        return bool(call.event.call.command) and row.turn == call.turn
    return row.turn == call.turn or row.ended is None or row.ended >= call.began - _EARLY


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _new_lines(edit: Edit) -> set[str]:
    old = [edit.before or "", *(text for _, text, _ in edit.parts)]
    new = [edit.after or "", *(text for _, _, text in edit.parts)]
    return _lines("\n".join(new)) - _lines("\n".join(old))
