"""Puts together what a note says of a call: its prompt, the context that the prompt needs, and the reasoning."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile

from prov.capture.ids import turn_id
from prov.privacy import context
from prov.privacy.context import EARLIER_TURNS, Exchange
from prov.privacy.topic import ChangedCode
from prov.store import db as staging
from prov.store import issues
from prov.store.index import Index
from prov.store.note import Call, Turn
from prov.store.note_merge import fuller_call, fuller_turn

_REASONING_LIMIT = 2000
_CHANGES_READ = 20  # of a turn, to learn what its change is about


def _tail(text: str, limit: int) -> str:
    return text if len(text) <= limit else "…" + text[-limit:]


class TurnLookup:
    """Looks calls up in the staging database and in the notes, and keeps whichever says more."""

    def __init__(self, db: sqlite3.Connection, index: Index, evidence: str = "recorded") -> None:
        self.db, self.index, self.evidence = db, index, evidence
        self.heard: set[str] = set()  # calls that the transcript has caught up with
        self._contexts: dict[str, str] = {}

    def of(self, names: Iterable[str]) -> tuple[dict[str, Turn], dict[str, Call]]:
        turns: dict[str, Turn] = {}
        calls: dict[str, Call] = {}
        for name in names:
            if name not in calls and (found := self.find(name)):
                turn, calls[name] = found
                turns[turn.id] = fuller_turn(turn, turns.get(turn.id, turn))
        return turns, calls

    def find(self, name: str) -> tuple[Turn, Call] | None:
        staged = self._staged(name)
        call = self.index.call(name)
        turn = call and self.index.turn(call.turn)
        if not (call and turn):
            return staged
        if not staged or turn.revision or (staged[1].evidence != call.evidence == "recorded"):
            return turn, call
        return (fuller_turn(turn, staged[0]), fuller_call(call, staged[1])) if turn.id == staged[0].id else staged

    def _staged(self, name: str) -> tuple[Turn, Call] | None:
        query = """SELECT name, calls.session, calls.turn, subagent, tool, calls.model, calls.branch, calls.started,
            agent FROM calls LEFT JOIN sessions ON sessions.id = calls.session WHERE calls.id = ?"""
        if not (row := self.db.execute(query, (name,)).fetchone()):
            return None
        own_name, session, turn, subagent, tool, model, branch, time, agent = row
        query = """SELECT turn, subagent, model, time, rowid FROM messages
            WHERE call IN (?1, ?2) AND call != '' AND session = ?3 ORDER BY call != ?1, abs(time - ?4) LIMIT 1"""
        moment = (time, float("inf"))
        if told := self.db.execute(query, (name, own_name, session, time)).fetchone():
            self.heard.add(name)
            turn = told[0] if self._prompt(told[0]) and (told[1] or not self._named(session, turn)) else turn or told[0]
            subagent, model, moment = told[1], told[2] or model, told[3:]
        turn = turn or "?" + name
        query = "SELECT kind, text FROM messages WHERE turn = ? AND subagent = ? AND (time, rowid) < (?, ?)"
        before = self.db.execute(query + " ORDER BY time DESC, rowid DESC LIMIT 200", (turn, subagent, *moment))
        spoken = takewhile(lambda m: m[0] in ("say", "think"), dropwhile(lambda m: m[0] == "tool", before.fetchall()))
        reasoning = _tail("\n\n".join(text for _, text in reversed(list(spoken))), _REASONING_LIMIT)
        call = Call(name, turn, round(time, 3), model, tool, reasoning, self.evidence)
        return self._turn(Turn(turn, agent or "", session, round(time, 3), branch=branch)), call

    def _named(self, session: str, turn: str) -> bool:
        """Whether the agent's hook itself gave this turn, and it is no other name for an earlier one."""
        aliases = self.db.execute("SELECT name FROM bindings WHERE session = ? AND turn != ?", (session, turn))
        return turn[:1] not in ("", "~") and all(turn_id(session, name) != turn for (name,) in aliases.fetchall())

    def _prompt(self, turn: str) -> tuple[float, str | None, str] | None:
        row = self.db.execute("SELECT time, prompt, detail FROM turns WHERE id = ?", (turn,)).fetchone()
        return (row[0], row[1], row[2]) if row else None

    def _turn(self, turn: Turn) -> Turn:
        time, prompt, detail = self._prompt(turn.id) or (turn.time, None, "")
        query = "SELECT text FROM messages WHERE turn = ? AND kind = 'steer' ORDER BY time LIMIT 20"
        also = tuple(text for (text,) in self.db.execute(query, (turn.id,)))
        turn = turn._replace(time=time, prompt=prompt, also=also, issue=issues.of_branch(self.index.repo, turn.branch))
        query = "SELECT max(revision) FROM markers WHERE turn = ?"
        turn = turn._replace(revision=self.db.execute(query, (turn.id,)).fetchone()[0] or 0)
        return turn._replace(context=self._context(turn, detail)) if prompt else turn

    def _context(self, turn: Turn, expansion: str) -> str:
        if turn.id not in self._contexts:
            change = ChangedCode(self._paths(turn), lambda: self._changed_lines(turn))
            prompt = turn.prompt or ""
            self._contexts[turn.id] = context.compose(prompt, expansion, self._earlier(turn), change, bool(turn.also))
        return self._contexts[turn.id]

    def _earlier(self, turn: Turn) -> Iterator[Exchange]:
        """The turns before one, latest first, as far back as their words were recorded."""
        query = "SELECT id, prompt FROM turns WHERE session = ? AND time < ? ORDER BY time DESC LIMIT ?"
        last_message = (
            "SELECT text FROM messages WHERE turn = ? AND kind = 'say' AND subagent = '' ORDER BY time DESC LIMIT 1"
        )
        for name, prompt in self.db.execute(query, (turn.session, turn.time, EARLIER_TURNS)).fetchall():
            if prompt is None:
                return
            reply = self.db.execute(last_message, (name,)).fetchone()
            yield Exchange(prompt, reply[0] if reply else "", self._paths(turn._replace(id=name)))

    def _changes(self, turn: Turn) -> list[tuple[bytes, str, str]]:
        """The path of each change that a turn made, and the ids of the texts before and after it."""
        query = """SELECT path, before, after FROM calls JOIN changes ON call = calls.id
            WHERE session = ?1 AND earned IS NOT '' AND (
                turn = ?2 OR name IN (SELECT call FROM messages WHERE turn = ?2 AND call != '')
            ) ORDER BY changes.id"""
        return self.db.execute(query, (turn.session, turn.id)).fetchall()

    def _paths(self, turn: Turn) -> frozenset[str]:
        return frozenset(os.fsdecode(path) for path, _, _ in self._changes(turn))

    def _changed_lines(self, turn: Turn) -> str:
        lines: set[bytes] = set()
        for _, before, after in self._changes(turn)[:_CHANGES_READ]:
            old = staging.get_text(self.db, before) or b""
            new = staging.get_text(self.db, after) or b""
            lines |= set(old.split(b"\n")) ^ set(new.split(b"\n"))
        return b"\n".join(sorted(lines)).decode(errors="replace")
