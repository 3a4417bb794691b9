"""Gives `prov.reasons` the conversation and the change of a call in the staging database."""

from __future__ import annotations

import sqlite3
from functools import lru_cache

from prov.match.diff import between
from prov.reasons.change import Change
from prov.reasons.quotes import Message, Quoter, Talk
from prov.store import db as staging
from prov.store import staged_turns
from prov.store.note import Call, Quote, Turn

_TURNS_READ = 12  # of a conversation, up to the call's
_CHANGES_READ = 20  # of a call
_LARGEST = 1 << 20  # bytes of a file; a larger one is generated, and its words say nothing


class StagedQuotes:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._talk = lru_cache(maxsize=20 * _TURNS_READ)(self._read_talk)
        self._quoter = lru_cache(maxsize=16)(self._make_quoter)
        self._quotes: dict[tuple[str, str], tuple[Quote, ...]] = {}

    def of(self, turn: Turn, call: Call) -> tuple[Quote, ...]:
        if (turn.id, call.id) not in self._quotes:
            self._quotes[turn.id, call.id] = self._find(turn, call)
        return self._quotes[turn.id, call.id]

    def _find(self, turn: Turn, call: Call) -> tuple[Quote, ...]:
        if turn.prompt is None:
            return ()
        diffs = []
        for change in staged_turns.changes_of_call(self._db, call.id)[:_CHANGES_READ]:
            before = staging.get_text(self._db, change.before) or b""
            after = staging.get_text(self._db, change.after) or b""
            if max(len(before), len(after)) <= _LARGEST:
                diffs.append(between(change.path, before, after))
        return self._quoter(turn).quotes(call, Change.of(diffs))

    def _make_quoter(self, turn: Turn) -> Quoter:
        earlier = staged_turns.turns_before(self._db, turn.session, turn.id, _TURNS_READ - 1)
        if staged_turns.has_unplaced_redaction(self._db, turn.session):
            earlier = []
        return Quoter(turn, [self._talk(turn.session, name) for name in [*reversed(earlier), turn.id]])

    def _read_talk(self, session: str, name: str) -> Talk:
        turn = staged_turns.turn(self._db, name)
        if not turn or turn.prompt is None:
            return Talk(name, [])
        messages = [Message("prompt", turn.prompt, round(turn.time, 3))]
        messages += [Message(kind, text, round(time, 3)) for kind, text, time in staged_turns.spoken(self._db, name)]
        paths = frozenset(change.path for change in staged_turns.changes(self._db, session, name))
        return Talk(name, messages, paths, staged_turns.revision(self._db, name))
