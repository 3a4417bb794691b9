"""Records who said what, from hooks and from transcripts alike. Every word passes through `keep`."""

from __future__ import annotations

import os

from parsers.events import digest
from parsers.ids import looks_random
from prov.capture.ids import turn_id
from prov.capture.pasted import without_binary_data
from prov.capture.turns import Turns, is_placed_only
from prov.git.repo import Repo
from prov.privacy.mark import privacy
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable

    from parsers.events import Event

PROMPT_LIMIT, MESSAGE_LIMIT, LINE_LIMIT = 20_000, 8_000, 200


def _words(event: Event, live: bool) -> list[tuple[str, int]]:
    """The texts that are kept of an event, each with its limit."""
    if event.kind == "prompt":
        return [(event.text, PROMPT_LIMIT), (event.detail, MESSAGE_LIMIT)]
    if event.kind in ("steer", "say", "think", "stop") and event.text.strip():
        return [(event.text.strip(), PROMPT_LIMIT if event.kind == "steer" else MESSAGE_LIMIT)]
    if event.kind == "begin" and not live:
        return [(f"{event.call.tool} {event.call.command or event.detail}"[:2000], LINE_LIMIT)]
    return []


def _home(folder: str) -> Repo | None:
    """The repository around a folder, if it may have patterns of its own."""
    repo = Repo.holding(os.path.realpath(folder)) if folder else None
    if repo and (state.since(repo) is not None or os.path.exists(os.path.join(repo.root, ".provignore"))):
        return repo
    return None


class Conversation(Turns):
    """Writes events into `db`, inside the caller's transaction. `running` is the turn that is under way."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, running: str = "") -> None:
        super().__init__(db, running)
        self.repo = repo
        self._homes: dict[str, Repo | None] = {}  # by the folder that an agent runs in; see `_home`
        self._redactors: dict[str, Callable[[str], str]] = {}  # by git directory
        self._prepared: dict[tuple[str, int], str] = {}

    def prepare(self, events: Iterable[Event], live: bool) -> None:
        """Redact these events' words before the transaction that adds them, since that is slow and may run git."""
        self._prepared = {}
        for event in events:
            if event.cwd not in self._homes:
                self._homes[event.cwd] = _home(event.cwd)
            for text, limit in _words(event, live):
                self._prepared[text, limit] = self.keep(text, limit)

    def keep(self, text: str, limit: int) -> str:
        """Words as they may be stored. The cut comes after the redaction, so it cannot halve a secret."""
        if not text:
            return ""
        if (text, limit) in self._prepared:
            return self._prepared[text, limit]
        if limit <= PROMPT_LIMIT:  # a command is kept to be compared with files, data and all
            text = without_binary_data(text)
        kept = self._redact(text[: limit + 20_000].encode(errors="replace").decode())
        return kept if len(kept) <= limit and len(text) <= limit + 20_000 else kept[:limit] + "…"

    def _redact(self, text: str) -> str:
        """By the patterns of this repository, and of any other that the words were typed in."""
        from prov.privacy.redact import Redactor

        repos = {repo.common: repo for repo in (*self._homes.values(), self.repo) if repo}
        for name, repo in repos.items():
            if name not in self._redactors:
                self._redactors[name] = Redactor(repo, storing=True)
            text = self._redactors[name](text)
        return text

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

    def _maybe_withheld(self, session: str, turn: str) -> bool:
        query = """SELECT 1 FROM markers WHERE session = ? AND kind IN ('off', 'quiet')
            AND NOT EXISTS (SELECT 1 FROM turns WHERE id = ? AND prompt NOTNULL)"""
        return bool(self.db.execute(query, (session, turn)).fetchone())

    def add(self, event: Event, live: bool, withheld: str = "", unwatched: bool = False) -> str:
        """Record an event's words, and return its turn. `withheld` is the marker that the environment asks for.

        An `unwatched` event took place where no hook could have left a marker.
        """
        turn = self.follow(event, live, self.keep(event.text, PROMPT_LIMIT) if event.kind == "prompt" else "")
        unwatched = unwatched or is_placed_only(event)  # a hook's marker would have another id
        if withheld and event.kind not in ("start", "close", "stop"):
            turn = turn or "~" + turn_id(event.session, repr(event.time))
            self.mark(turn, withheld, event)
        if event.kind in ("prompt", "steer", "wake") and turn and (kind := privacy(event.text, event.detail)):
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
        call = event.call.id if kind == "tool" else ""
        moment = repr(event.time) if call and not looks_random(call) else ""
        name = digest("\0".join((turn, event.subagent, kind, call + text, moment)).encode(errors="replace"))
        values = (name, event.session, turn, event.subagent, event.time, kind, text, call, event.model)
        query = """INSERT OR IGNORE INTO messages (id, session, turn, subagent, time, kind, text, call, model)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        self.db.execute(query, values)
