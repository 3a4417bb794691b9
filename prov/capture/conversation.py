"""Records who said what, from hooks and from transcripts alike. Every word passes through `keep`."""

from __future__ import annotations

import os

from parsers.events import DERIVED, Response, digest
from parsers.ids import looks_random
from prov import encoding
from prov.capture.ids import turn_id
from prov.capture.pasted import without_binary_data
from prov.capture.turns import TurnTracker
from prov.git.repo import Repo
from prov.privacy.mark import privacy
from prov.store import state
from prov.store.turns import MarkerTable, MessageTable, TurnTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable

    from parsers.events import Event

# Characters that are kept.
COMMAND_LIMIT = 200_000  # of a command, while it may be compared with files
PROMPT_LIMIT = 20_000  # and of any other message, which may be a plan
ASIDE_LIMIT = 8_000  # of the agent's thinking, and of a slash command's text
LINE_LIMIT = 200  # of the line that stands for a call in a conversation

_CALL_READ = 2000  # characters of a call that are redacted to make that line
_REDACTION_MARGIN = 20_000  # characters past a limit that are redacted too, so that the cut cannot halve a secret


def _words(event: Event, *, live: bool) -> list[tuple[str, int]]:
    """The texts that are kept of an event, each with its limit."""
    if event.kind == "prompt":
        return [(event.text, PROMPT_LIMIT), (event.detail, ASIDE_LIMIT)]
    if event.kind in ("steer", "task", "say", "think", "stop") and event.text.strip():
        return [(event.text.strip(), ASIDE_LIMIT if event.kind == "think" else PROMPT_LIMIT)]
    if event.kind == "begin" and not live:
        line = f"{event.call.tool} {event.call.command or event.detail}"
        return [(line[:_CALL_READ], LINE_LIMIT)]
    return []


def _home(folder: str) -> Repo | None:
    """The repository around a folder, if it may have patterns of its own."""
    repo = Repo.holding(os.path.realpath(folder)) if folder else None
    if repo and (state.since(repo) is not None or os.path.exists(os.path.join(repo.root, ".provignore"))):
        return repo
    return None


def _one_line(text: str) -> str:
    return " ".join(text.split())


class Conversation:
    """Writes events into `db`, inside the caller's transaction. `running` is the turn that is under way."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, running: str = "") -> None:
        self.repo = repo
        self._db = db
        self.turns = TurnTracker(db, running)
        self._prompts = TurnTable(db)
        self._messages = MessageTable(db)
        self._markers = MarkerTable(db)
        self._homes: dict[str, Repo | None] = {}  # by the folder that an agent runs in; see `_home`
        self._redactors: dict[str, Callable[[str], str]] = {}  # by git directory
        self._prepared: dict[tuple[str, int], str] = {}  # what `keep` gives for a text and a limit

    def prepare(self, events: Iterable[Event], *, live: bool) -> None:
        """Redact these events' words before the transaction that adds them, since that is slow and may run git."""
        self._prepared = {}
        for event in events:
            if event.cwd not in self._homes:
                self._homes[event.cwd] = _home(event.cwd)
            for text, limit in _words(event, live=live):
                self._prepared[text, limit] = self.keep(text, limit)

    def keep(self, text: str, limit: int) -> str:
        """Words as they may be stored: redacted, and then cut to `limit` characters."""
        if not text:
            return ""
        if (text, limit) in self._prepared:
            return self._prepared[text, limit]
        if limit <= PROMPT_LIMIT:  # a command is kept to be compared with files, data and all
            text = without_binary_data(text)
        start = text[: limit + _REDACTION_MARGIN]
        redacted = self._redact(encoding.well_formed(start))
        if len(redacted) <= limit and len(start) == len(text):
            return redacted
        return redacted[:limit] + "…"

    def _redact(self, text: str) -> str:
        """By the patterns of this repository, and of any other that the words were typed in."""
        from prov.privacy.redact import Redactor  # a hook for an edit has no words, and is spared the import

        repos = {repo.common: repo for repo in (*self._homes.values(), self.repo) if repo}
        for git_dir, repo in repos.items():
            if git_dir not in self._redactors:
                self._redactors[git_dir] = Redactor(repo, storing=True)
            text = self._redactors[git_dir](text)
        return text

    def add(self, event: Event, *, live: bool, withheld: str = "", unwatched: bool = False) -> str:
        """Record an event's words, and return its turn. `withheld` is the marker that the environment asks for.

        An `unwatched` event took place where no hook could have left a marker.
        """
        prompt = self.keep(event.text, PROMPT_LIMIT) if event.kind == "prompt" else ""
        turn = self.turns.follow(event, prompt, live=live)
        if withheld and event.kind not in ("start", "close", "stop"):
            turn = turn or DERIVED + turn_id(event.session, repr(event.time))
            self._markers.add(turn, withheld, event)
        if not turn:
            return ""
        self._mark_if_private(event, turn)
        keeps_words = not withheld and self._may_keep_words(event, turn, unwatched=unwatched)
        if event.kind == "prompt":
            self._add_prompt(event, turn, prompt if keeps_words else None)
        elif keeps_words:
            self._add_words(event, turn, live=live)
        if (event.response or event.kind in ("spawn", "usage")) and not self._markers.is_off(turn):
            self._add_response(event, turn)
        return turn

    def _add_response(self, event: Event, turn: str) -> None:
        """A random id is the same in a fork's copy. Any other is unique only within its turn."""
        from prov.store.responses import ResponseTable  # most hooks are spared the import

        response = event.response or Response("subagent")
        if event.kind == "bill":
            ResponseTable(self._db).add_bill(event, response)
            return
        name = response.id
        if not looks_random(name):
            name = digest("\0".join((turn, event.subagent, name or repr(event.time))).encode())
        ResponseTable(self._db).add(name, event, turn, response)

    def _mark_if_private(self, event: Event, turn: str) -> None:
        if event.kind not in ("prompt", "steer", "wake"):
            return
        if marker := privacy(event.text, event.detail):
            self._markers.add(turn, marker, event)

    def _may_keep_words(self, event: Event, turn: str, *, unwatched: bool) -> bool:
        if self._markers.withholds_words(turn):
            return False
        # A turn that is named only by its place in a transcript would have another id in a hook's marker.
        may_lack_marker = unwatched or event.has_derived_turn
        return not (may_lack_marker and self._markers.may_withhold_words(event.session, turn))

    def _add_prompt(self, event: Event, turn: str, prompt: str | None) -> None:
        """`prompt` is None if the words are withheld. A second, different prompt joins the turn as a message."""
        detail = "" if prompt is None else self.keep(event.detail, ASIDE_LIMIT)
        stored = self._prompts.get(turn)
        if not stored:
            self._prompts.add(turn, event, prompt, detail)
        elif detail:
            self._prompts.set_detail(turn, detail)
        elif prompt and stored.prompt and _one_line(prompt) not in _one_line(stored.prompt):
            self._add_message(event, turn, "steer", prompt.strip())

    def _add_words(self, event: Event, turn: str, *, live: bool) -> None:
        for text, limit in _words(event, live=live):
            kept = self.keep(text, limit)
            if event.kind == "begin":
                self._add_message(event, turn, "tool", _one_line(kept.replace(self.repo.root + "/", "")))
            elif event.kind == "stop":
                self._add_message(event, turn, "say", kept)
            else:
                self._add_message(event, turn, event.kind, kept)

    def _add_message(self, event: Event, turn: str, kind: str, text: str) -> None:
        """A message's id comes from its content, so that a hook's copy and a transcript's are one."""
        call = event.call.id if kind == "tool" else ""
        moment = repr(event.time) if call and not looks_random(call) else ""  # such a call's id may repeat
        content = "\0".join((turn, event.subagent, kind, call + text, moment))
        message_id = digest(content.encode(errors="replace"))
        self._messages.add(message_id, event, turn=turn, kind=kind, text=text, call=call)
