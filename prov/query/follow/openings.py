"""How conversations began. That is what every list and screen calls them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prov.query.engine import Engine
from prov.reasons import titles
from prov.store import conversations, index_queries
from prov.store.note import Call, Turn

_BATCH = 50  # conversations that are held in memory at once


class Opening(NamedTuple):
    title: str
    prompt: str


def openings(engine: Engine, sessions: Sequence[str], *, shareable: bool = False) -> dict[str, Opening]:
    """By session, its first prompt that is not private, if it has one.

    With `shareable`, the words are those that may be passed on, even if the engine would show more.
    """
    found = {}
    for start in range(0, len(sessions), _BATCH):
        for session, turns in _turns(engine, sessions[start : start + _BATCH]).items():
            if opening := _opening(engine, turns, shareable=shareable or engine.shared):
                found[session] = opening
    return found


def _turns(engine: Engine, sessions: Sequence[str]) -> dict[str, list[Turn]]:
    """By session, oldest first. A note's version of a turn wins, since only that has its context."""
    by_id: dict[str, dict[str, Turn]] = defaultdict(dict)
    for said in conversations.read_several(engine.index, sessions, shared_only=True):
        by_id[said.session][said.id] = said.heading._replace(prompt=said.prompt)
    for session, name in {(use.session, use.turn) for use in index_queries.uses_of_sessions(engine.index, sessions)}:
        if noted := engine.index.turn(name):
            by_id[session][name] = noted
    return {session: sorted(own.values(), key=lambda turn: (turn.time, turn.id)) for session, own in by_id.items()}


def _opening(engine: Engine, turns: Iterable[Turn], *, shareable: bool) -> Opening | None:
    for turn in turns:
        if engine.is_private(turn.id, turn.session):
            continue
        if shareable:
            turn, _ = engine.shareable().words(turn, Call("", turn.id, turn.time))
        if turn.prompt:
            return Opening(titles.title(turn) if turn.context else titles.of_prompt(turn.prompt), turn.prompt)
    return None
