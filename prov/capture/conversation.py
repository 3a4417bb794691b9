"""Records who said what, from hooks and from transcripts alike. Every word passes through `keep`."""

from __future__ import annotations

from parsers.events import digest
from prov.privacy.mark import privacy

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable

    from parsers.events import Event
    from prov.git.repo import Repo

PROMPT_LIMIT, MESSAGE_LIMIT, LINE_LIMIT = 20_000, 8_000, 200
_SAME_MOMENT = 5  # seconds between a hook and the transcript's row for the same prompt


def turn_id(session: str, name: str) -> str:
    """Stable across hooks, transcripts and machines. A long name is unique by itself, and survives a fork."""
    return digest((name if len(name) >= 20 else f"{session}\0{name}").encode(errors="replace"))


def _words(event: Event, live: bool) -> list[tuple[str, int]]:
    """The texts that are kept of an event, each with its limit."""
    if event.kind == "prompt":
        return [(event.text, PROMPT_LIMIT), (event.detail, MESSAGE_LIMIT)]
    if event.kind in ("steer", "say", "think", "stop") and event.text.strip():
        return [(event.text.strip(), PROMPT_LIMIT if event.kind == "steer" else MESSAGE_LIMIT)]
    if event.kind == "begin" and not live:
        return [(f"{event.tool} {event.command or event.detail}"[:2000], LINE_LIMIT)]
    return []


class Conversation:
    """Writes events into `db`, inside the caller's transaction. `running` is the turn that is under way."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, running: str = "") -> None:
        self.repo, self.db, self.running = repo, db, running
        self._redact: Callable[[str], str] | None = None
        self._prepared: dict[tuple[str, int], str] = {}

    def prepare(self, events: Iterable[Event], live: bool) -> None:
        """Redact these events' words before the transaction that adds them, since that is slow and may run git."""
        self._prepared = {}
        for event in events:
            for text, limit in _words(event, live):
                self._prepared[text, limit] = self.keep(text, limit)

    def keep(self, text: str, limit: int) -> str:
        """Words as they may be stored. The cut comes after the redaction, so it cannot halve a secret."""
        if not text:
            return ""
        if (text, limit) in self._prepared:
            return self._prepared[text, limit]
        if self._redact is None:
            from prov.privacy.redact import Redactor

            self._redact = Redactor(self.repo, storing=True)
        kept = self._redact(text[: limit + 20_000].encode(errors="replace").decode())
        return kept if len(kept) <= limit and len(text) <= limit + 20_000 else kept[:limit] + "…"

    def mark(self, turn: str, kind: str, event: Event) -> None:
        row = self.db.execute("SELECT time FROM turns WHERE id = ?", (turn,)).fetchone()
        values = (turn, kind, event.session, row[0] if row else round(event.time, 3))
        query = "INSERT OR IGNORE INTO markers (turn, kind, session, time, revision) VALUES (?, ?, ?, ?, 0)"
        self.db.execute(query, values)

    def marked(self, turn: str) -> str:
        """The kind of marker that keeps this turn's words out, if any."""
        query = "SELECT kind FROM markers WHERE turn = ? AND kind IN ('off', 'quiet', 'redacted') ORDER BY kind"
        row = self.db.execute(query, (turn,)).fetchone()
        return str(row[0]) if row else ""

    def bound(self, event: Event, name: str) -> str:
        query = "SELECT turn FROM bindings WHERE session = ? AND name = ?"
        row = self.db.execute(query, (event.session, name)).fetchone() if name else None
        return str(row[0]) if row else ""

    def _bind(self, event: Event, name: str, turn: str) -> None:
        if name and turn:
            query = "INSERT OR IGNORE INTO bindings (session, name, turn) VALUES (?, ?, ?)"
            self.db.execute(query, (event.session, name, turn))

    def turn_of(self, event: Event) -> str:
        own = event.turn and turn_id(event.session, event.turn)
        # A named turn comes first, because a later prompt can give a subagent more work.
        turn = self.bound(event, event.turn) or own or self.bound(event, event.subagent) or self.running
        if not turn and event.kind == "spawn":  # a subagent's own transcript may not say what its parent was doing
            query = "SELECT id FROM turns WHERE session = ? AND time <= ? ORDER BY time DESC"
            turn = (self.db.execute(query, (event.session, event.time)).fetchone() or [""])[0]
        return turn

    def forked(self, event: Event, parent: str) -> None:
        """The event's session goes on from `parent`, so it inherits what is private there."""
        if parent and parent != event.session:
            self._bind(event, "^" + parent, "^")

    def _maybe_withheld(self, session: str, turn: str) -> bool:
        query = """SELECT 1 FROM markers WHERE session = ? AND kind IN ('off', 'quiet')
            AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ? AND prompt NOTNULL)"""
        return bool(self.db.execute(query, (session, turn)).fetchone())

    def add(self, event: Event, live: bool, withheld: str = "", unwatched: bool = False) -> str:
        """Record an event's words, and return its turn. `withheld` is the marker that the environment asks for.

        An `unwatched` event took place where no hook could have left a marker.
        """
        turn = self._open(event, live) if event.kind == "prompt" else self.turn_of(event)
        if event.kind == "prompt" and not live:
            query = "SELECT session FROM turns WHERE id = ?1 UNION SELECT session FROM markers WHERE turn = ?1"
            for (first,) in self.db.execute(query, (turn,)).fetchall():
                self.forked(event, first)
        if event.kind == "spawn":
            self._bind(event, event.subagent, turn)
        elif event.kind == "wake":
            query = "SELECT turn FROM calls WHERE session = ?1 AND name = ?2 UNION ALL SELECT turn FROM messages"
            row = self.db.execute(query + " WHERE call = ?2 AND call != ''", (event.session, event.call)).fetchone()
            if row and not self.db.execute("SELECT 1 FROM turns WHERE id = ?", (turn,)).fetchone():
                self._bind(event, event.turn, turn := row[0])
            self.running = turn
        if withheld and event.kind not in ("start", "close", "stop"):
            turn = turn or "~" + turn_id(event.session, repr(event.time))
            self.mark(turn, withheld, event)
        if event.kind in ("prompt", "steer") and turn and (kind := privacy(event.text, event.detail)):
            self.mark(turn, kind, event)
        if not turn:
            return ""
        silent = bool(withheld or self.marked(turn) or (unwatched and self._maybe_withheld(event.session, turn)))
        if event.kind == "prompt":
            self._prompt(event, turn, silent)
            return turn
        if silent:
            return turn
        for text, limit in _words(event, live):
            kept = self.keep(text, limit)
            if event.kind == "begin":
                self._message(event, turn, "tool", " ".join(kept.replace(self.repo.root + "/", "").split()))
            else:
                self._message(event, turn, "say" if event.kind == "stop" else event.kind, kept)
        return turn

    def _open(self, event: Event, live: bool) -> str:
        """The turn that a prompt starts. Where hooks give no id, the transcript's prompt is paired with the hook's."""
        name = event.turn or f"@{event.time!r}"
        own = turn_id(event.session, name) if event.turn else "~" + turn_id(event.session, name)
        turn = self.bound(event, name)
        if not turn and not (live and event.turn):
            query = """SELECT id FROM (
                SELECT id, time, prompt FROM turns WHERE session = ?1 UNION ALL
                SELECT turn, time, NULL FROM markers WHERE session = ?1
            ) WHERE id LIKE '~%'
            AND id NOT IN (SELECT turn FROM bindings WHERE session = ?1 AND name = '=' || id) AND """
            alike = "(prompt ISNULL OR instr(prompt, ?2) OR instr(?2, prompt))"  # an agent may quote or wrap a prompt
            near = f"(prompt = ?2 OR ({alike} AND abs(time - ?3) < {_SAME_MOMENT}))"
            query += "prompt = ?2 AND ?3 - time < 0.5" if live else near
            values = (event.session, self.keep(event.text, PROMPT_LIMIT), event.time)
            row = self.db.execute(
                query + " ORDER BY prompt IS NOT ?2 AND prompt NOTNULL, abs(time - ?3)", values
            ).fetchone()
            turn = row[0] if row else own
            if not live:
                self._bind(event, name, turn)
                self._bind(event, "=" + turn, turn)  # it is paired, and no other prompt may take it
        self.running = turn or own
        return self.running

    def _prompt(self, event: Event, turn: str, silent: bool) -> None:
        text = None if silent else self.keep(event.text, PROMPT_LIMIT)
        detail = "" if silent else self.keep(event.detail, MESSAGE_LIMIT)
        row = self.db.execute("SELECT prompt FROM turns WHERE id = ?", (turn,)).fetchone()
        if not row:
            values = (turn, event.session, round(event.time, 3), text, detail)
            self.db.execute("INSERT INTO turns (id, session, time, prompt, detail) VALUES (?, ?, ?, ?, ?)", values)
        elif detail:
            self.db.execute("UPDATE turns SET detail = ? WHERE id = ?", (detail, turn))
        elif text and row[0] and " ".join(text.split()) not in " ".join(row[0].split()):
            self._message(event, turn, "steer", text.strip())

    def _message(self, event: Event, turn: str, kind: str, text: str) -> None:
        call = event.call if kind == "tool" else ""
        moment = repr(event.time) if call.startswith("~") else ""
        name = digest("\0".join((turn, event.subagent, kind, call or text, moment)).encode(errors="replace"))
        values = (name, event.session, turn, event.subagent, event.time, kind, text, call, event.model)
        query = """INSERT OR IGNORE INTO messages (id, session, turn, subagent, time, kind, text, call, model)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        self.db.execute(query, values)
