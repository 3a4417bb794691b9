"""Which turn an event belongs to, though hooks and transcripts name turns differently, repeatedly or not at all.

`bindings` holds what is known, for each session:

| name        | turn                                                                   |
| NAME        | that of a subagent, or of a turn's other name                          |
| NAME @TIME  | the same, for a name that was used again: it holds from that time on   |
| NAME@TIME   | that of a transcript's prompt, so that reading it twice changes nothing |
| =TURN       | itself; a transcript's prompt has been paired with it                  |
| ^SESSION    | none; the session was forked from that one                             |
| #CALL       | none; see `hooked_calls`                                               |
"""

from __future__ import annotations

from parsers.events import digest
from parsers.ids import looks_random
from prov.capture.ids import first_release_turn_id, turn_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event

_SAME_MOMENT = 5  # seconds between a hook and the transcript's row for the same prompt
_MINUTE = 60  # to which Cursor rounds a prompt's time down


def is_placed_only(event: Event) -> bool:
    """Whether the turn is named only by its place in a transcript, so that hooks know it by another name."""
    return event.has_derived_turn


def _alike(stored: str | None, prompt: str) -> bool:
    """An agent may quote or wrap a prompt. One that was not stored may be any."""
    return stored is None or prompt in stored or stored in prompt


class Turns:
    """Works in `db`, inside the caller's transaction. `running` is the turn that is under way."""

    def __init__(self, db: sqlite3.Connection, running: str = "") -> None:
        self.db = db
        self.running = running

    def bound(self, event: Event, name: str) -> str:
        """The turn that a name stands for at the event's time, if it has been bound to one."""
        if not name:
            return ""
        query = "SELECT turn FROM bindings WHERE session = ? AND name BETWEEN ? AND ? ORDER BY name DESC LIMIT 1"
        row = self.db.execute(query, (event.session, f"{name} @", self._dated(event, name))).fetchone()
        return str(row[0]) if row else self._binding(event, name)

    def turn_of(self, event: Event) -> str:
        launched_in = self.bound(event, event.subagent)
        if launched_in and event.kind != "spawn" and not looks_random(event.turn):
            return launched_in  # the turn's name may have been used again since
        # A named turn comes first, because a later prompt can give a subagent more work.
        turn = self._named(event) or launched_in or self.running
        if not turn and event.kind == "spawn":  # a subagent's own transcript may not say what its parent was doing
            query = "SELECT id FROM turns WHERE session = ? AND time <= ? ORDER BY time DESC"
            turn = (self.db.execute(query, (event.session, event.time)).fetchone() or [""])[0]
        return turn

    def forked(self, event: Event, parent: str) -> None:
        """The event's session goes on from `parent`, so it inherits what is private there."""
        if parent and parent != event.session:
            self._bind(event, "^" + parent, "^")

    def follow(self, event: Event, live: bool, prompt: str) -> str:
        """Take note of what an event says about turns, and return its own. `prompt` is its text as it is stored."""
        if event.kind == "prompt":
            self.running = self._open_live(event, prompt) if live else self._open_stored(event, prompt)
            return self.running
        if event.kind == "wake":
            self.running = self._wake(event, live)
            return self.running
        turn = self.turn_of(event)
        if event.kind == "spawn":
            self._bind(event, event.subagent, turn)
            if not live:
                self._rebind(event, event.subagent, turn)
        self._rebind(event, event.task, turn)
        return turn

    def _open_live(self, event: Event, prompt: str) -> str:
        named = self._named(event)
        if named and (named == self.running or not self._is_taken(event, named, prompt, live=True)):
            return named
        query = """SELECT id FROM turns WHERE session = ?1 AND id LIKE '~%' AND prompt = ?2 AND ?3 - time < 0.5
            AND id NOT IN (SELECT turn FROM bindings WHERE session = ?1 AND name = '=' || id) ORDER BY time DESC"""
        second_hook = self.db.execute(query, (event.session, prompt, event.time)).fetchone()
        turn = second_hook[0] if second_hook else self._unnamed(event)
        self._rename(event, turn)
        return turn

    def _open_stored(self, event: Event, prompt: str) -> str:
        place = f"{event.turn}@{event.time!r}"
        if turn := self._binding(event, place):
            return turn
        named = self._named(event)
        if named and not self._is_taken(event, named, prompt, live=False):
            turn = named if self._stored(named) else self._hooks_turn(event, prompt) or named
            self._bind(event, event.turn, turn)
        else:
            turn = self._hooks_turn(event, prompt) or self._unnamed(event)
            self._rename(event, turn)
        if not self._stored(turn):
            self._inherit_markers(event, turn)
        self._bind(event, place, turn)
        self._bind(event, "=" + turn, turn)
        query = "SELECT session FROM turns WHERE id = ?1 UNION SELECT session FROM markers WHERE turn = ?1"
        for (first,) in self.db.execute(query, (turn,)).fetchall():
            self.forked(event, first)
        return turn

    def _is_taken(self, event: Event, turn: str, prompt: str, live: bool) -> bool:
        """Whether the turn that a prompt names is another prompt's, or might be a teammate's."""
        is_random = looks_random(event.turn)
        if not is_random and not looks_random(event.session):
            return True
        stored = self._stored(turn)
        if not stored:
            return False
        session, time, text = stored
        if _alike(text, prompt) and abs(time - event.time) < _SAME_MOMENT:
            return False
        if live:
            return not (is_random and _alike(text, prompt))
        if self._binding(event, "=" + turn):
            return True
        if is_random and (session == event.session or time == round(event.time, 3)):
            return False  # the hook's text is not always the transcript's, nor a fork's copy the original
        return not _alike(text, prompt)

    def _hooks_turn(self, event: Event, prompt: str) -> str:
        """The turn that a hook opened for a transcript's prompt, where the two have no id in common."""
        query = """SELECT id, time, prompt FROM (
            SELECT id, time, prompt FROM turns WHERE session = ?1 UNION ALL
            SELECT turn, time, NULL FROM markers WHERE session = ?1
        ) WHERE iif(?2, prompt NOTNULL, id LIKE '~%')
        AND id NOT IN (SELECT turn FROM bindings WHERE session = ?1 AND name = '=' || id)"""
        ranked = []
        for turn, time, text in self.db.execute(query, (event.session, is_placed_only(event))):
            distance = abs(time - event.time)
            if text == prompt or (distance < _SAME_MOMENT and _alike(text, prompt)):
                ranked.append((text not in (prompt, None), distance, turn))
        return min(ranked)[2] if ranked else ""

    def _inherit_markers(self, event: Event, turn: str) -> None:
        """Words that were taken back under another id of this turn stay so: the first release's, or a hook's."""
        query = """INSERT OR IGNORE INTO markers (turn, kind, session, time, revision)
            SELECT ?1, kind, session, ?2, revision FROM markers WHERE session = ?3 AND turn != ?1 AND """
        values = (turn, round(event.time, 3), event.session)
        if event.turn:
            former = "turn = ?4 AND (kind = 'redacted' OR turn NOT IN (SELECT id FROM turns))"
            self.db.execute(query + former, (*values, first_release_turn_id(event.session, event.turn)))
        if is_placed_only(event):
            same_minute = f"""time BETWEEN ?2 - {_SAME_MOMENT} AND ?2 + {_MINUTE}
                AND turn NOT IN (SELECT turn FROM bindings WHERE session = ?3 AND name = '=' || turn)"""
            self.db.execute(query + same_minute, values)

    def _wake(self, event: Event, live: bool) -> str:
        """The turn that launched a finished task; or else one without a prompt, never a later prompt's."""
        turn = self.turn_of(event)
        in_use = bool(self._stored(turn))
        under_way = live and turn == self.running
        if in_use and (under_way or looks_random(event.turn) or not (event.task or event.call.id)):
            return turn
        launch = self.bound(event, event.task) or self._caller(event)
        if in_use:
            turn = launch or self._unnamed(event)
            self._rebind(event, event.turn, turn)
            return turn
        self._bind(event, event.turn, launch)
        return launch or turn

    def _caller(self, event: Event) -> str:
        """The turn that made the event's call, if only one made a call with that id."""
        query = """SELECT turn FROM calls WHERE session = ?1 AND name = ?2 AND turn != ''
            UNION SELECT turn FROM messages WHERE call = ?2 AND call != '' AND (session = ?1 OR ?3)"""
        is_random = looks_random(event.call.id)
        turns = self.db.execute(query, (event.session, event.call.id, is_random)).fetchall()
        return str(turns[0][0]) if len(turns) == 1 or (turns and is_random) else ""

    def _named(self, event: Event) -> str:
        return event.turn and (self.bound(event, event.turn) or turn_id(event.session, event.turn))

    def _unnamed(self, event: Event) -> str:
        return "~" + digest(f"{event.session}\0@{event.time!r}".encode(errors="replace"))

    def _stored(self, turn: str) -> tuple[str, float, str | None] | None:
        row = self.db.execute("SELECT session, time, prompt FROM turns WHERE id = ?", (turn,)).fetchone()
        return (row[0], row[1], row[2]) if row else None

    def _binding(self, event: Event, name: str) -> str:
        query = "SELECT turn FROM bindings WHERE session = ? AND name = ?"
        row = self.db.execute(query, (event.session, name)).fetchone()
        return str(row[0]) if row else ""

    def _bind(self, event: Event, name: str, turn: str) -> None:
        if name and turn:
            query = "INSERT OR IGNORE INTO bindings (session, name, turn) VALUES (?, ?, ?)"
            self.db.execute(query, (event.session, name, turn))

    def _rebind(self, event: Event, name: str, turn: str) -> None:
        """Have a name stand for a turn from the event's time on."""
        if name and turn:
            query = "REPLACE INTO bindings (session, name, turn) VALUES (?, ?, ?)"
            self.db.execute(query, (event.session, self._dated(event, name), turn))

    def _rename(self, event: Event, turn: str) -> None:
        """Have the event's own name for its turn stand for another id: from now on, or always if it is the first."""
        self._rebind(event, event.turn, turn)
        if event.turn and not self._stored(turn_id(event.session, event.turn)):
            self._bind(event, event.turn, turn)

    @staticmethod
    def _dated(event: Event, name: str) -> str:
        return f"{name} @{event.time:016.3f}"
