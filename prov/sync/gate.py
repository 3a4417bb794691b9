"""The last check before words leave the machine: whatever holds a secret is held back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prov.errors import ProvError
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.store import unknown_fields
from prov.store.conversations import ConversationTurn
from prov.store.note import Note

_AUTHORS_CHOICE = ("email", "home")  # each author chooses whether to keep these


class Held(NamedTuple):
    """What was held back."""

    name: str  # a commit or a turn
    place: str  # the kind of text that has the secret
    kind: str  # of secret


class Gate:
    """Scans by today's rules, which may know more than those that the words were stored under."""

    def __init__(self, repo: Repo) -> None:
        self._redactor = Redactor(repo)
        problem = self._redactor.problem()
        if problem:
            raise ProvError(problem)

    def stops(self, name: str, texts: Iterable[tuple[str, str]], public: Iterable[tuple[str, str]]) -> Held | None:
        """The first secret in some (place, text) pairs. A text that is `public` already is passed over."""
        seen = {"", *(text for _, text in public)}
        for place, text in texts:
            if text in seen:
                continue
            seen.add(text)
            for kind, _, _ in self._redactor.secrets(text):
                if kind not in _AUTHORS_CHOICE:
                    return Held(name, place, kind)
        return None


def note_texts(note: Note | None) -> Iterator[tuple[str, str]]:
    """(place, text) for all in a note that could be someone's words."""
    if not note:
        return
    for turn in note.turns.values():
        for text in (turn.prompt or "", *turn.also):
            yield "prompt", text
        yield "context", turn.context
        yield "branch", turn.branch
        yield "issue", turn.issue
    for call in note.calls.values():
        yield "reasoning", call.reasoning
        for quote in call.quotes:
            yield "quote", quote.text
    for part in note.unknown_parts():
        for text in unknown_fields.texts(part):
            yield "other text", text


def turn_texts(turn: ConversationTurn | None) -> list[tuple[str, str]]:
    """(place, text) for all the words of a turn."""
    if not turn:
        return []
    return [("prompt", turn.prompt or ""), *((message.kind, message.text) for message in turn.messages)]
