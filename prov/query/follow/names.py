"""Finds the turn or the conversation that an id, or the start of one, names.

What the engine may not show is not there: a private turn is no match, and makes no other ambiguous.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from prov.encoding import well_formed
from prov.errors import ProvError
from prov.git import history
from prov.query import wording
from prov.query.engine import Engine
from prov.query.follow.conversation import Conversation
from prov.store import conversation_queries, conversations
from prov.store import db as staging
from prov.store.conversations import ConversationTurn
from prov.store.index import Index

_SHORTEST = 4  # characters of a prefix, as in git
_MOST_LISTED = 4  # of the things that an ambiguous prefix names
_TITLE_LENGTH = 30  # in that list
_MARKS = ("", "~", "?")  # with which a turn's id may start, and which `wording.short_turn` leaves out
_DIGEST = r"[0-9a-fA-F]{4,64}"


class _Id(NamedTuple):
    session: str
    turn: str = ""  # empty for the conversation as a whole


class Match(NamedTuple):
    conversation: Conversation
    turn: str  # as in `_Id`

    @property
    def kind(self) -> str:
        return "turn" if self.turn else "conversation"

    @property
    def name(self) -> str:
        """Its whole id, fit for a shell."""
        return self.turn.lstrip("".join(_MARKS)) or self.conversation.session


def find(engine: Engine, name: str) -> Match:
    """For a name that git does not take for one commit. Raises ProvError unless it names exactly one thing."""
    name = well_formed(name)
    matches = _search(engine, name)
    commits = history.commits_starting(engine.repo, name) if re.fullmatch(_DIGEST, name) else []
    if len(matches) == 1 and not commits:
        return matches[0]
    if not matches and not commits:
        lists = "`git log` lists commits, and `prov sessions` conversations"
        raise ProvError(f"no commit named {name!r}, and no turn or conversation here starts so; {lists}")
    listed = [_described(match.kind, match.name, _title(match)) for match in matches]
    listed += [_described("commit", commit.id[:12], commit.subject) for commit in commits]
    others = ", and more" if len(listed) > _MOST_LISTED else ""
    raise ProvError(f"{name} is ambiguous; give more of one of these: {', '.join(listed[:_MOST_LISTED])}{others}")


def rival(engine: Engine, name: str) -> Match | None:
    """For a name that git does take for a commit: a turn with lines, or a conversation, that starts the same."""
    if len(name) >= wording.SHORT_TURN or not re.fullmatch(_DIGEST, name):
        return None
    return next(iter(_matches(engine, name, _indexed(engine, name))), None)


def _search(engine: Engine, name: str) -> list[Match]:
    """Turns without lines have no index. Their sources are read, the quickest first, until the answer is sure."""
    ids = _indexed(engine, name)
    matches = _matches(engine, name, ids)
    if not re.fullmatch(_DIGEST, name.removeprefix("~")):
        return matches
    index = engine.index
    starts = tuple(mark + name for mark in _MARKS)
    for source in (_quoted(index, name), _stored(conversations.own(index)), _stored(conversations.fetched(index))):
        if matches and len(name) >= wording.SHORT_TURN:
            break
        if new := {each for each in source if each.turn.startswith(starts)} - ids:
            ids |= new
            matches = _matches(engine, name, ids)
    return matches


def _matches(engine: Engine, name: str, ids: Iterable[_Id]) -> list[Match]:
    """A whole id wins over those that start with it."""
    conversation_of = cache(partial(Conversation, engine))
    in_order = sorted(ids)
    exact = [each for each in in_order if (each.turn or each.session) == name]
    if not exact and len(name) < _SHORTEST:
        return []
    found = (Match(conversation_of(session), turn) for session, turn in exact or in_order)
    distinct: dict[str, Match] = {}
    for match in filter(_is_shown, found):
        # A fork repeats the turns of the conversation that it came from. Keep the copy that has the lines.
        if match.name not in distinct or (match.turn and match.conversation.turns[match.turn].uses):
            distinct[match.name] = match
        if len(distinct) > _MOST_LISTED:
            break
    return list(distinct.values())


def _is_shown(match: Match) -> bool:
    turns = match.conversation.turns
    return match.turn in turns if match.turn else bool(turns)


def _indexed(engine: Engine, prefix: str) -> set[_Id]:
    """The conversations, and the turns that are staged or have lines in a note."""
    if not prefix:
        return set()
    db = staging.connect(engine.repo)
    sessions = conversation_queries.noted_sessions(engine.index, prefix)
    sessions |= conversation_queries.staged_sessions(db, prefix).keys()
    turns: dict[str, str] = {}
    for mark in _MARKS:
        turns |= conversation_queries.staged_turns(db, mark + prefix)
        turns |= conversation_queries.noted_turns(engine.index, mark + prefix)
    return {*map(_Id, sessions), *(_Id(session, turn) for turn, session in turns.items())}


def _quoted(index: Index, text: str) -> Iterator[_Id]:
    """The turns quoted by calls that have a text in them."""
    for call in filter(None, map(index.call, conversation_queries.calls_mentioning(index, text))):
        if turn := index.turn(call.turn):
            yield from (_Id(turn.session, quote.turn) for quote in call.quotes)


def _stored(turns: Iterable[ConversationTurn]) -> Iterator[_Id]:
    return (_Id(turn.session, turn.id) for turn in turns)


def _title(match: Match) -> str:
    return match.conversation.turns[match.turn].title if match.turn else match.conversation.title


def _described(kind: str, name: str, title: str) -> str:
    return f"{kind} {name} ({wording.clip(title, _TITLE_LENGTH)})" if title else f"{kind} {name}"
