"""Finds a transcript's call among those that hooks recorded. Its id alone does not, since any id may repeat."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from parsers.events import Edit, Event, digest, is_derived
from parsers.ids import looks_random
from prov import encoding
from prov.capture.ids import transcript_call_id
from prov.store.calls import CallRow, CallTable
from prov.store.changes import ChangeTable
from prov.store.turns import BindingTable

_LATE = 0.05  # seconds by which a hook may follow a call's result
_EARLY = 1  # seconds by which it may precede the call's request


class TranscriptCall(NamedTuple):
    """A transcript's `end` event, with its turn, when it `began`, and its edits by their paths in the repository."""

    event: Event
    turn: str
    began: float
    edits: dict[str, Edit]

    def content(self) -> str:
        """A digest of what the call did."""
        call = self.event.call
        edits = [(edit.path, edit.after, list(edit.parts)) for edit in call.edits]
        return digest(ascii((call.tool, call.command, self.event.text, edits)).encode())

    def id(self) -> str:
        """One that only this call and a fork's copy of it have."""
        return transcript_call_id(self.event.call.id, self.event.time, self.content())

    def fingerprints(self) -> set[str]:
        """Copies of a call have all of these; if its id looks random, at least one, since they are redacted apart."""
        if not looks_random(self.event.call.id):
            return {self.id()}
        time_and_paths = digest(ascii((self.event.time, sorted(self.edits))).encode())
        return {self.content(), time_and_paths}


class HookedCalls:
    """The calls in `db`. Each is paired with one transcript's call at most, and the pairs are kept in `pairs`."""

    def __init__(self, db: sqlite3.Connection, pairs: sqlite3.Connection) -> None:
        self._calls = CallTable(db)
        self._changes = ChangeTable(db)
        self._pairs = BindingTable(pairs)

    def find(self, call: TranscriptCall) -> str:
        """The id under which the call has been recorded or staged; empty if it has not."""
        if self._calls.has(call.id()):
            return call.id()
        if call.event.call.has_derived_id:
            return self._find_by_work(call)
        return self._find_by_name(call)

    def pair(self, call_id: str, session: str, call: TranscriptCall) -> None:
        self._pairs.pair_call(session, call_id, call.fingerprints())

    def _find_by_name(self, call: TranscriptCall) -> str:
        unpaired = []
        for row in self._calls.nearest_with_name(call.event, call.began):
            fingerprints = self._pairs.call_fingerprints(row.session, row.id)
            if not fingerprints:
                unpaired.append(row)
            elif not fingerprints.isdisjoint(call.fingerprints()):
                return row.id
        found = self._likeliest(call, unpaired)
        if not found:
            return ""
        self.pair(found.id, found.session, call)
        return found.id

    def _likeliest(self, call: TranscriptCall, rows: list[CallRow]) -> CallRow | None:
        """Of the recorded calls that share a transcript's call's name, the one that is the same call."""
        if len(rows) == 1 and rows[0].id == call.event.call.id and self._may_have_edited(rows[0], call):
            return rows[0]
        for row in rows:
            if self._wrote_the_same(row, call):
                return row
        for row in rows:
            if self._may_have_edited(row, call) and _coincides(row, call):
                return row
        return None

    def _find_by_work(self, call: TranscriptCall) -> str:
        """For a call with no id. Hooks may see other arguments than the transcript has, or give an id of their own."""
        event = call.event
        if event.call.command:
            rows = self._calls.nearest_in_session(event.session, call.began)
        else:
            rows = self._calls.nearest_with_name_or_paths(event, list(call.edits), call.began)
        for row in rows:
            times_differ = not is_derived(row.name)  # as in Cursor, whose transcripts have next to none
            if times_differ or row.turn == call.turn or _coincides(row, call) or self._wrote_the_same(row, call):
                return row.id
        return ""

    def _may_have_edited(self, row: CallRow, call: TranscriptCall) -> bool:
        if call.event.call.command:
            return True
        paths = {change.path for change in self._changes.of_call(row.id)}
        return not paths or not paths.isdisjoint(call.edits)

    def _wrote_the_same(self, row: CallRow, call: TranscriptCall) -> bool:
        """Whether most lines that a recorded call added to a file are in the transcript's edit, or in its command."""
        for change in self._changes.of_call(row.id):
            if change.path not in call.edits:
                continue
            before = _lines(encoding.decode(change.before()))
            after = _lines(encoding.decode(change.after()))
            added = after - before
            reported = _new_lines(call.edits[change.path]) or _lines(call.event.call.command or call.event.text)
            if 2 * len(added & reported) > len(added):
                return True
        return False


def _coincides(row: CallRow, call: TranscriptCall) -> bool:
    """Whether a hook ran in time to have seen the call: while it ran, or before it ended and in its turn."""
    if row.started > call.event.time + _LATE:
        return bool(call.event.call.command) and row.turn == call.turn
    return row.turn == call.turn or row.ended is None or row.ended >= call.began - _EARLY


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _new_lines(edit: Edit) -> set[str]:
    old = _lines(edit.before or "")
    new = _lines(edit.after or "")
    for _, old_text, new_text in edit.parts:
        old |= _lines(old_text)
        new |= _lines(new_text)
    return new - old
