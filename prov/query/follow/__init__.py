"""Follows a prompt forwards: the answers of `prov show TURN` and `prov show SESSION`.

names         from an id, or the start of one, to a turn or a conversation
conversation  the turns and their words, from wherever those are kept
openings      how conversations began
written       what they wrote and deleted
alive         which lines of the working tree are theirs
outcome       those two, as JSON
listing       all conversations, for a list
words         how screens and pages put the answers
"""

from __future__ import annotations

from collections import Counter

from prov.query import usage
from prov.query.answers import ReasonJson, timestamp
from prov.query.describe import reason_json
from prov.query.engine import Engine
from prov.query.follow.answers import (
    MessageJson,
    OutcomeJson,
    SessionAnswerJson,
    TurnAnswerJson,
    TurnHeadingJson,
    TurnJson,
)
from prov.query.follow.conversation import Conversation, KnownTurn
from prov.query.follow.outcome import Outcomes
from prov.query.reason_words import overall
from prov.query.resume import resume_command

_MOST_CALLS = 20  # the largest of a turn, whose reasons are weighed


def turn_answer(engine: Engine, conversation: Conversation, turn: str, here: str = "") -> TurnAnswerJson:
    """`here` is the reader's folder, if known."""
    known = conversation.turns[turn]
    together = conversation.turns if conversation.session else {turn: known}  # some tools' notes name no session
    in_order = [None, *together.values(), None]
    position = list(together).index(turn) + 1
    return {
        "kind": "turn",
        "session": conversation.session,
        "agent": conversation.agent or None,
        **_turn(engine, known, Outcomes(engine, known.uses).of(known.uses)),
        "previous": _heading(in_order[position - 1]),
        "next": _heading(in_order[position + 1]),
        "resume": resume_command(engine, conversation.agent, conversation.session, here),
    }


def session_answer(engine: Engine, conversation: Conversation, here: str = "") -> SessionAnswerJson:
    turns = conversation.turns.values()
    uses = [use for known in turns for use in known.uses]
    outcomes = Outcomes(engine, uses)
    return {
        "kind": "session",
        "session": conversation.session,
        "agent": conversation.agent or None,
        "title": conversation.title or None,
        "partial": any(known.is_partial for known in turns),
        "turns": [_turn(engine, known, outcomes.of(known.uses)) for known in turns],
        **outcomes.of(uses),
        **conversation.usage(),
        "resume": resume_command(engine, conversation.agent, conversation.session, here),
    }


def turn_words(engine: Engine, known: KnownTurn) -> TurnJson:
    """A turn with nothing of what came of it, which depends on the working tree."""
    return _turn(engine, known, Outcomes(engine, []).of([]))


def _messages(known: KnownTurn) -> list[MessageJson]:
    if not known.said:
        return []
    timed = zip(known.said.messages, known.said.times, strict=True)
    return [
        {"kind": kind, "text": text, "subagent": subagent or None, "timestamp": timestamp(time)}
        for (kind, text, subagent), time in timed
    ]


def _turn(engine: Engine, known: KnownTurn, outcome: OutcomeJson) -> TurnJson:
    turn = known.turn
    calls = [engine.call(call) for call in known.calls]
    messages = _messages(known)
    replies = [message["text"] for message in messages if message["kind"] == "say" and not message["subagent"]]
    return {
        "turn": turn.id,
        "title": known.title or None,
        "timestamp": timestamp(turn.time),
        "models": list(dict.fromkeys(call.model for call in calls if call.model)),
        "branch": turn.branch or None,
        "evidence": calls[0].evidence if calls else None,
        "prompt": turn.prompt,
        "also": list(turn.also),
        "context": turn.context or None,
        "reasons": _reasons(engine, known),
        "reply": replies[-1] if replies else None,
        "messages": messages,
        "removed": turn.removed or None,
        "private": engine.markers().private(turn),
        "partial": known.is_partial,
        **outcome,
        **usage.total(engine, [turn]),
    }


def _reasons(engine: Engine, known: KnownTurn) -> list[ReasonJson]:
    if known.quotes:
        return [reason_json(quote) for quote in known.quotes]
    sizes: Counter[str] = Counter()
    for use in known.uses:
        sizes[use.call] = max(sizes[use.call], use.lines + use.removed, 1)  # an uncommitted change is not counted
    return overall((engine.reasons(call), size) for call, size in sizes.most_common(_MOST_CALLS))


def _heading(known: KnownTurn | None) -> TurnHeadingJson | None:
    if known is None:
        return None
    return {"turn": known.turn.id, "title": known.title or None, "timestamp": timestamp(known.turn.time)}
