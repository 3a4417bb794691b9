"""The turns in `prov.db`: their prompts, messages and markers, and the names by which agents refer to them.

The id of a turn that the agent gave no usable name starts with `~`. Callers begin the transactions.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event

# The turn `id` of session ?1 has not been paired with a transcript's prompt; see `BindingTable`.
_UNPAIRED = "id NOT IN (SELECT turn FROM bindings WHERE session = ?1 AND name = '=' || id)"
_COPY_MARKERS = """INSERT OR IGNORE INTO markers (turn, kind, session, time, revision)
    SELECT ?1, kind, session, ?2, revision FROM markers WHERE session = ?3 AND turn != ?1"""


def _turn_time(event: Event) -> float:
    return round(event.time, 3)


class TurnRow:
    def __init__(self, id: str, session: str, time: float, prompt: str | None) -> None:
        self.id = id
        self.session = session
        self.time = time
        self.prompt = prompt  # None if its words are not kept


class TurnTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, turn: str) -> TurnRow | None:
        row = self._db.execute("SELECT id, session, time, prompt FROM turns WHERE id = ?", (turn,)).fetchone()
        return TurnRow(*row) if row else None

    def add(self, turn: str, event: Event, prompt: str | None, detail: str) -> None:
        query = "INSERT INTO turns (id, session, time, prompt, detail) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(query, (turn, event.session, _turn_time(event), prompt, detail))

    def set_detail(self, turn: str, detail: str) -> None:
        self._db.execute("UPDATE turns SET detail = ? WHERE id = ?", (detail, turn))

    def latest(self, session: str, time: float) -> str:
        """The session's last turn that had started by then; empty if there is none."""
        query = "SELECT id FROM turns WHERE session = ? AND time <= ? ORDER BY time DESC"
        row = self._db.execute(query, (session, time)).fetchone()
        return str(row[0]) if row else ""

    def latest_unnamed(self, event: Event, prompt: str, seconds: float) -> str:
        """The unpaired, unnamed turn that this prompt opened less than so many seconds before the event; or empty."""
        query = f"""SELECT id FROM turns WHERE session = ?1 AND id LIKE '~%' AND prompt = ?2 AND ?3 - time < ?4
            AND {_UNPAIRED} ORDER BY time DESC"""
        row = self._db.execute(query, (event.session, prompt, event.time, seconds)).fetchone()
        return str(row[0]) if row else ""

    def unpaired_with_prompt(self, session: str) -> list[TurnRow]:
        """The turns that have a prompt, and have not been paired with a transcript's."""
        return self._unpaired(session, "prompt NOTNULL")

    def unpaired_unnamed(self, session: str) -> list[TurnRow]:
        """The unnamed turns that have not been paired with a transcript's prompt, even those with only a marker."""
        return self._unpaired(session, "id LIKE '~%'")

    def _unpaired(self, session: str, condition: str) -> list[TurnRow]:
        query = f"""SELECT id, ?1, time, prompt FROM (
            SELECT id, time, prompt FROM turns WHERE session = ?1 UNION ALL
            SELECT turn, time, NULL FROM markers WHERE session = ?1
        ) WHERE {condition} AND {_UNPAIRED}"""
        return [TurnRow(*row) for row in self._db.execute(query, (session,))]

    def sessions_of(self, turn: str) -> list[str]:
        """The sessions under which a turn or its markers are stored."""
        query = "SELECT session FROM turns WHERE id = ?1 UNION SELECT session FROM markers WHERE turn = ?1"
        return [session for (session,) in self._db.execute(query, (turn,))]

    def with_call(self, session: str, call: str, *, in_any_session: bool) -> list[str]:
        """The turns that made a call to which the agent gave this id."""
        query = """SELECT turn FROM calls WHERE session = ?1 AND name = ?2 AND turn != ''
            UNION SELECT turn FROM messages WHERE call = ?2 AND call != '' AND (session = ?1 OR ?3)"""
        return [turn for (turn,) in self._db.execute(query, (session, call, in_any_session))]


class MessageTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, message: str, event: Event, *, turn: str, kind: str, text: str, call: str) -> None:
        """Store a message, unless one has its id."""
        query = """INSERT OR IGNORE INTO messages (id, session, turn, subagent, time, kind, text, call, model)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        values = (message, event.session, turn, event.subagent, event.time, kind, text, call, event.model)
        is_new = self._db.execute(query, values).rowcount > 0
        if is_new and kind != "tool":
            self._db.execute("UPDATE turns SET unquoted = unquoted + 1 WHERE id = ?", (turn,))

    def link_call(self, call: str, event: Event, turn: str, began: float) -> None:
        """Put prov's id for a call, in place of the agent's, on the message that announced it."""
        query = """UPDATE messages SET call = ?1 WHERE id = (
            SELECT id FROM messages WHERE turn = ?2 AND time <= ?3 AND +call = ?4 AND subagent = ?5
            ORDER BY time DESC, instr(text, ?6) != 1, rowid LIMIT 1
        ) AND NOT EXISTS (SELECT 1 FROM messages WHERE call = ?1 AND call != '')"""
        self._db.execute(query, (call, turn, began, event.call.id, event.subagent, event.call.tool))


class MarkerTable:
    """What capture needs of the staged markers. `store.markers` explains their kinds, but is too slow for a hook."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, turn: str, kind: str, event: Event) -> None:
        """Mark a turn. The marker takes the turn's time, or else the event's."""
        stored = TurnTable(self._db).get(turn)
        time = stored.time if stored else _turn_time(event)
        query = "INSERT OR IGNORE INTO markers (turn, kind, session, time, revision) VALUES (?, ?, ?, ?, 0)"
        self._db.execute(query, (turn, kind, event.session, time))

    def is_off(self, turn: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM markers WHERE turn = ? AND kind = 'off'", (turn,)).fetchone())

    def withholds_words(self, turn: str) -> bool:
        query = "SELECT 1 FROM markers WHERE turn = ? AND kind IN ('off', 'quiet', 'redacted')"
        return bool(self._db.execute(query, (turn,)).fetchone())

    def may_withhold_words(self, session: str, turn: str) -> bool:
        """Whether the session has run with words withheld, and this turn has no stored prompt to show otherwise."""
        query = """SELECT 1 FROM markers WHERE session = ? AND kind IN ('off', 'quiet')
            AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ? AND prompt NOTNULL)"""
        return bool(self._db.execute(query, (session, turn)).fetchone())

    def copy_from_former_id(self, turn: str, event: Event, former: str) -> None:
        """Give a prompt's turn the markers of its former id. If that is now another turn's, only the redactions."""
        query = f"{_COPY_MARKERS} AND turn = ?4 AND (kind = 'redacted' OR turn NOT IN (SELECT id FROM turns))"
        self._db.execute(query, (turn, _turn_time(event), event.session, former))

    def copy_from_nearby(self, turn: str, event: Event, *, before: float, after: float) -> None:
        """Give a prompt's turn the markers of the unpaired turns from so many seconds before and after it."""
        query = f"""{_COPY_MARKERS} AND time BETWEEN ?2 - ?4 AND ?2 + ?5
            AND turn NOT IN (SELECT turn FROM bindings WHERE session = ?3 AND name = '=' || turn)"""
        self._db.execute(query, (turn, _turn_time(event), event.session, before, after))


class BindingTable:
    """What is known of each session's names. The form of a row's `name` says what its `turn` column holds:

    | name        | turn                                                                    |
    | NAME        | that of a subagent, or of a turn's other name                           |
    | NAME @TIME  | the same, for a name that was used again: it holds from that time on    |
    | NAME@TIME   | that of a transcript's prompt, so that reading it twice changes nothing |
    | =TURN       | itself; a transcript's prompt has been paired with it                   |
    | ^SESSION    | none; the session was forked from that one                              |
    | #CALL       | the fingerprints of the transcript's call that is paired with this one  |
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def turn_for(self, event: Event, name: str) -> str:
        """The turn that a name stands for at the event's time; empty if it has been bound to none."""
        if not name:
            return ""
        query = "SELECT turn FROM bindings WHERE session = ? AND name BETWEEN ? AND ? ORDER BY name DESC LIMIT 1"
        row = self._db.execute(query, (event.session, f"{name} @", _dated(name, event.time))).fetchone()
        return str(row[0]) if row else self._get(event.session, name)

    def bind(self, event: Event, name: str, turn: str) -> None:
        """Have a name stand for a turn at all times, unless it stands for one already."""
        if name and turn:
            self._add(event.session, name, turn)

    def rebind(self, event: Event, name: str, turn: str) -> None:
        """Have a name stand for a turn from the event's time on."""
        if name and turn:
            self._replace(event.session, _dated(name, event.time), turn)

    def turn_of_prompt(self, prompt: Event) -> str:
        """The turn that a transcript's prompt has been paired with; empty if it is new."""
        return self._get(prompt.session, _prompt_name(prompt))

    def pair_prompt(self, prompt: Event, turn: str) -> None:
        self._add(prompt.session, _prompt_name(prompt), turn)
        self._add(prompt.session, "=" + turn, turn)

    def is_paired(self, session: str, turn: str) -> bool:
        return bool(self._get(session, "=" + turn))

    def add_fork(self, session: str, parent: str) -> None:
        self._add(session, "^" + parent, "^")

    def call_fingerprints(self, session: str, call: str) -> set[str]:
        """Those of the transcript's call that is paired with this one; none if it is unpaired."""
        stored = self._get(session, "#" + call)
        return set(stored.split("\n")) if stored else set()

    def pair_call(self, session: str, call: str, fingerprints: set[str]) -> None:
        self._replace(session, "#" + call, "\n".join(sorted(fingerprints)))

    def _get(self, session: str, name: str) -> str:
        row = self._db.execute("SELECT turn FROM bindings WHERE session = ? AND name = ?", (session, name)).fetchone()
        return str(row[0]) if row else ""

    def _add(self, session: str, name: str, turn: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO bindings (session, name, turn) VALUES (?, ?, ?)", (session, name, turn))

    def _replace(self, session: str, name: str, turn: str) -> None:
        self._db.execute("REPLACE INTO bindings (session, name, turn) VALUES (?, ?, ?)", (session, name, turn))


def _dated(name: str, time: float) -> str:
    """Padded with zeros, so that these names sort by time."""
    return f"{name} @{time:016.3f}"


def _prompt_name(prompt: Event) -> str:
    return f"{prompt.turn}@{prompt.time!r}"
