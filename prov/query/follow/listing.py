"""All conversations, for a list that has the order of `prov sessions` and the titles and counts of `prov show`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prov.query.engine import Engine
from prov.query.follow.conversation import Conversation
from prov.query.follow.openings import openings
from prov.store import activity, conversation_queries
from prov.store import db as staging


class Listed(NamedTuple):
    session: str
    agent: str
    title: str
    time: float  # of its last turn
    turns: int
    partial: bool  # only notes are here, so it may have more turns
    private: bool  # some turn is


def latest_first(engine: Engine) -> list[str]:
    """The conversations in which something was said or changed, by when they were last active."""
    db = staging.connect(engine.repo)
    last_active = conversation_queries.last_noted_times(engine.index)
    with_turns = {*last_active, *conversation_queries.staged_turns(db, "").values()}
    last_active |= {session.id: session.seen for session in activity.sessions(db) if session.id in with_turns}
    sessions = sorted(last_active, key=lambda session: -last_active[session])
    if not engine.shared:
        return sessions
    marked = {marker.session for marker in engine.markers().all.values()}
    return [session for session in sessions if session not in marked or Conversation(engine, session).turns]


def beginning_with(engine: Engine, sessions: Sequence[str], words: Iterable[str]) -> list[str]:
    """Those that have every word in their title, their first prompt or their id."""
    began = openings(engine, sessions)
    wanted = [word.casefold() for word in words]
    found = []
    for session in sessions:
        opening = began.get(session)
        texts = opening or [Conversation(engine, session).title]
        text = "\n".join([session, *texts]).casefold()
        if all(word in text for word in wanted):
            found.append(session)
    return found


def listed(engine: Engine, sessions: Sequence[str]) -> Iterator[Listed]:
    began = openings(engine, sessions)
    for session in sessions:
        conversation = Conversation(engine, session)
        turns = list(conversation.turns.values())
        if turns:
            yield Listed(
                session=session,
                agent=conversation.agent,
                title=began[session].title if session in began else conversation.title,
                time=turns[-1].turn.time,
                turns=len(turns),
                partial=any(known.is_partial for known in turns),
                private=any(engine.is_private(known.turn.id, session) for known in turns),
            )
