"""A conversation for a page: what was said, joined with the commits that each turn led to."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, TypedDict

from parsers.events import digest
from prov.encoding import encode, well_formed
from prov.git import history
from prov.git.history import Commit
from prov.query.engine import Engine
from prov.reasons import titles
from prov.store import index_queries
from prov.store.conversations import ConversationTurn, Message
from prov.store.note import Call, Turn


class ConversationRow(TypedDict):
    """A conversation in a list, by its first turn."""

    session: str
    agent: str
    time: float
    title: str
    prompt: str | None
    removed: str
    prompts: int  # how many it has


class MessageRun(NamedTuple):
    is_open: bool  # the person's words and the agent's last answer are; the steps between are folded
    messages: list[Message]


class PageTurn(TypedDict):
    id: str
    anchor: str
    time: float
    agent: str
    title: str
    prompt: str | None
    removed: str
    private: bool
    parts: list[MessageRun]
    commits: list[Commit]  # those that it led to, oldest first


def anchor(name: str) -> str:
    """A turn's or a session's id, made fit for an address or a file's name."""
    return digest(encode(name))[:12]


def latest(engine: Engine, skip: int, most: int) -> list[ConversationRow]:
    """The conversations behind commits, newest first."""
    rows: list[ConversationRow] = []
    for start in index_queries.conversations(engine.index, skip, most):
        turn = _noted_turn(engine, start.first_turn)
        if turn.removed == "private":
            continue
        rows.append(
            {
                "session": turn.session,
                "agent": turn.agent,
                "time": turn.time,
                "title": titles.title(turn),
                "prompt": turn.prompt,
                "removed": turn.removed,
                "prompts": start.turns,
            }
        )
    return rows


def _noted_turn(engine: Engine, turn_id: str) -> Turn:
    """A turn that the index has, as far as the engine may show it."""
    turn = engine.index.turn(turn_id)
    assert turn is not None
    if engine.shared:
        turn, _ = engine.shareable().words(turn, Call("", "", 0))
    return turn


def turns(engine: Engine, session: str) -> list[PageTurn]:
    """Oldest first."""
    session = well_formed(session)
    in_notes = [_noted_turn(engine, turn_id) for turn_id in index_queries.turns_of_session(engine.index, session)]
    agent = in_notes[0].agent if in_notes else ""
    shown = {turn.id: turn for turn in in_notes if turn.removed != "private"}
    commits = _commits(engine, shown)
    return [
        {
            "id": turn.id,
            "anchor": anchor(turn.id),
            "time": turn.time,
            "agent": agent,
            "title": titles.title(shown[turn.id]) if turn.id in shown else titles.of_prompt(turn.prompt or ""),
            "prompt": turn.prompt,
            "removed": shown[turn.id].removed if turn.id in shown else "",
            "private": engine.markers().private(turn.heading),
            "parts": _runs(turn.messages),
            "commits": commits.get(turn.id, []),
        }
        for turn in _said(engine, session, shown.values())
    ]


def _said(engine: Engine, session: str, in_notes: Iterable[Turn]) -> list[ConversationTurn]:
    """Where the conversation itself was not shared, the notes still have its prompts."""
    said = {turn.id: turn for turn in engine.conversation(session)}
    for turn in in_notes:
        added = tuple(Message("steer", text) for text in turn.also)
        said.setdefault(turn.id, ConversationTurn(turn.id, turn.time, turn.prompt, added, (), session))
    return sorted(said.values(), key=lambda turn: turn.time)


def _commits(engine: Engine, turn_ids: Iterable[str]) -> dict[str, list[Commit]]:
    """By turn, those of its commits that are still part of the project's history."""
    ids_of = {turn: index_queries.commits_of_turn(engine.index, turn) for turn in turn_ids}
    reachable = history.reachable(engine.repo, set().union(*ids_of.values()))
    commits = history.commits(engine.repo, reachable)
    if engine.shared:
        redacted = engine.shareable().redacted
        commits = {oid: commit._replace(subject=redacted(commit.subject)) for oid, commit in commits.items()}
    return {turn: [commits[oid] for oid in ids if oid in commits] for turn, ids in ids_of.items()}


def _runs(messages: tuple[Message, ...]) -> list[MessageRun]:
    answer = next((message for message in reversed(messages) if message.kind == "say"), None)
    runs = groupby(messages, lambda message: message is answer or message.kind == "steer")
    return [MessageRun(is_open, list(run)) for is_open, run in runs]
