"""Decides which of a note's words may leave the machine."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable

from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import Note, Turn

_EACH = "(SELECT value FROM json_each(?))"


class Shareable:
    """Keeps a prompt's context back while it may quote a turn that only unpushed commits have."""

    def __init__(self, index: Index, markers: Markers, waiting: Collection[str]) -> None:
        self.index = index
        self.markers = markers
        sessions = {session for header in index.headers(waiting).values() for session in index.sessions(header.id)}
        rows = _noted(index, sessions)
        self.pushed = {turn for _, turn, _, oid in rows if oid not in waiting}
        self.turns: dict[str, dict[str, float]] = {}
        for session, turn, time, _ in sorted(rows, key=lambda row: row[2]):
            self.turns.setdefault(session, {})[turn] = time

    def _quotes(self, turn: Turn) -> bool:
        earlier = [name for name, time in self.turns.get(turn.session, {}).items() if time < turn.time]
        hidden = filter(None, (self.index.turn(name) for name in earlier[-6:] if name not in self.pushed))
        return any(each.id == earlier[-1] or (each.prompt and each.prompt[:200] in turn.context) for each in hidden)

    def note(self, note: Note) -> Note:
        cut = {
            name: turn._replace(context="") for name, turn in note.turns.items() if turn.context and self._quotes(turn)
        }
        return note._replace(turns=note.turns | cut)


def _noted(index: Index, sessions: Iterable[str]) -> list[tuple[str, str, float, str]]:
    """(session, turn, its time, commit) wherever a note names a turn of these sessions."""
    query = f"""SELECT DISTINCT session, turns.id, time, oid FROM turns
        JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note WHERE session IN {_EACH}"""
    return index.db.execute(query, (json.dumps(list(sessions)),)).fetchall()
