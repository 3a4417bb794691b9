"""What search knows of a turn: all the words and code of it that the asker may read.

A turn that changed nothing goes with the next that did, since that is what its talk led to.
"""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from prov.privacy import context_parts
from prov.query.engine import Engine
from prov.query.search.changes import CommittedCode, staged_edit
from prov.reasons.titles import title
from prov.store import conversations, search_sources
from prov.store.conversations import ConversationTurn
from prov.store.note import Call, Turn
from prov.store.search import Document, Kind, Text
from prov.store.search_sources import StagedChange

_MOST_READ = 5000  # of the latest noted commits, whose diffs are read
_LONGEST = 500_000  # characters of one kind in a document
_PERSONS = ("prompt", "steer")


class _Draft:
    """A document that is being put together. It takes no text twice."""

    def __init__(self, turn: Turn, evidence: str) -> None:
        self.document = Document(turn, evidence, texts=[], paths=[], staged=[])
        self._texts: dict[Kind, str] = defaultdict(str)

    def add(self, kind: Kind, text: str, path: str = "") -> None:
        known = self._texts[kind]
        text = text[: max(_LONGEST - len(known), 0)].strip()
        if text not in known:
            self._texts[kind] += text + "\n"
            self.document.texts.append(Text(kind, text, path))

    def add_turn(self) -> None:
        turn = self.document.turn
        self.add(Kind.TITLE, title(turn))
        for text in (turn.prompt or "", *turn.also):
            self.add(Kind.PERSON, text)

    def add_talk(self, turn: ConversationTurn) -> None:
        self.add(Kind.PERSON, turn.prompt or "")
        for kind, text, _ in turn.messages:
            if kind != "tool":
                self.add(_kind_of(kind), text)

    def add_call(self, call: Call) -> None:
        self.add(Kind.AGENT, call.reasoning)
        for quote in call.quotes:
            self.add(_kind_of(quote.kind), quote.text)
            self.add(Kind.REASON, quote.text)

    def add_context(self) -> None:
        by_agent = (context_parts.Heading.PROPOSAL, context_parts.Heading.UNCHECKED_REPLY)
        for part in context_parts.parse(self.document.turn.context):
            self.add(Kind.AGENT if part.heading in by_agent else Kind.PERSON, part.body)

    def add_code(self, path: str, code: str) -> None:
        if path not in self.document.paths:
            self.document.paths.append(path)
            self.add(Kind.PATH, path)
        self.add(Kind.CODE, f"{path}\n{code}", path)


def _kind_of(message_kind: str) -> Kind:
    return Kind.PERSON if message_kind in _PERSONS else Kind.AGENT


class Reader:
    def __init__(self, engine: Engine, staging: sqlite3.Connection) -> None:
        self._engine = engine
        self._index = engine.index
        self._staging = staging

    def read(self, sessions: Collection[str]) -> tuple[list[Document], set[tuple[str, str]]]:
        """The documents of some conversations; and each session with each of its commits that is not here yet."""
        drafts: dict[str, _Draft] = {}
        calls: dict[str, list[Call]] = defaultdict(list)
        for turn, call in self._allowed(self._noted_words(sessions)):
            if turn.id not in drafts:
                drafts[turn.id] = _Draft(turn, call.evidence)
            calls[turn.id].append(call)
        noted = list(drafts.values())
        self._add_staged(drafts, sessions)
        for draft in drafts.values():
            draft.add_turn()
        self._add_talk(drafts, sessions)
        for name, draft in drafts.items():
            draft.add_context()
            for call in calls[name]:
                draft.add_call(call)
        missing = self._add_committed(noted)
        return [draft.document for draft in drafts.values()], missing

    def _noted_words(self, sessions: Collection[str]) -> Iterator[tuple[Turn, Call]]:
        for turn, calls in search_sources.noted_calls(self._index, sessions):
            for call in calls:
                yield turn, call

    def _allowed(self, words: Iterable[tuple[Turn, Call]]) -> Iterator[tuple[Turn, Call]]:
        if not self._engine.shared:
            yield from words
            return
        shareable = self._engine.shareable()
        for turn, call in words:
            if not shareable.hides(turn):
                yield shareable.words(turn, call)

    def _add_staged(self, drafts: dict[str, _Draft], sessions: Collection[str]) -> None:
        """Add the edits that no note has."""
        by_turn: dict[str, list[StagedChange]] = defaultdict(list)
        for change in search_sources.staged_changes(self._staging, sessions):
            if not self._index.call(change.call):
                by_turn[change.turn].append(change)
        for name, changes in by_turn.items():
            draft = drafts.get(name) or self._staged_draft(drafts, changes[0].call)
            if draft is None:
                continue
            for change in changes:
                edit, code = staged_edit(self._engine, self._staging, change)
                draft.document.staged.append(edit)
                draft.add_code(change.path, code)

    def _staged_draft(self, drafts: dict[str, _Draft], call_id: str) -> _Draft | None:
        """That of a call's turn, unless the asker may not know of it."""
        from prov.settle.turn_lookup import TurnLookup

        found = TurnLookup(self._staging, self._index).find(call_id)
        for turn, call in self._allowed([found] if found else []):
            return drafts.setdefault(turn.id, _Draft(turn, call.evidence))
        return None

    def _add_talk(self, drafts: dict[str, _Draft], sessions: Collection[str]) -> None:
        """A shared engine gets other turns' talk only as notes quote it, lest it turn up unrelated chat."""
        turns = conversations.read_several(self._index, sessions, self._engine.shared)
        if self._engine.shared:
            turns = self._engine.shareable().conversation([turn for turn in turns if turn.id in drafts])
        following: dict[str, _Draft] = {}  # by session
        for turn in reversed(turns):
            if turn.id in drafts:
                following[turn.session] = drafts[turn.id]
            draft = following.get(turn.session)
            if draft is None:
                agent = search_sources.staged_agent(self._staging, turn.session)
                draft = drafts[turn.id] = _Draft(Turn(turn.id, agent, turn.session, turn.time, turn.prompt), "recorded")
                draft.add_turn()
            draft.add_talk(turn)

    def _add_committed(self, drafts: list[_Draft]) -> set[tuple[str, str]]:
        missing = set()
        uses = search_sources.uses(self._index, [draft.document.turn.id for draft in drafts])
        committed = CommittedCode(self._engine, [use for own in uses.values() for use in own], self._recent)
        for draft in drafts:
            turn = draft.document.turn
            for use in uses[turn.id]:
                draft.add_code(use.path, committed.code(use))
                if use.commit in committed.messages:
                    draft.add(Kind.COMMIT, committed.messages[use.commit])
                else:
                    missing.add((turn.session, use.commit))
        return missing

    @cached_property
    def _recent(self) -> set[str]:
        """None in a partial clone, where git would download each file that it compares."""
        if self._engine.repo.is_partial():
            return set()
        return search_sources.latest_commits(self._index, _MOST_READ)
