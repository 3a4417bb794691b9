"""A conversation for a page: what was said, joined with the commits that each turn led to."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from parsers.events import digest
from prov.git import history
from prov.query.engine import Engine
from prov.store.conversations import ConversationTurn, Message
from prov.store.note import Call, Turn


def anchor(name: str) -> str:
    """A turn's or a session's id, made fit for an address or a file's name."""
    return digest(name.encode(errors="replace"))[:12]


def latest(engine: Engine, skip: int, most: int) -> list[dict[str, Any]]:
    """The conversations behind commits, newest first, each with its first prompt."""
    query = """SELECT id, min(time) AS start, count(*) FROM turns WHERE session != ''
        GROUP BY session ORDER BY start DESC LIMIT ? OFFSET ?"""
    rows = engine.index.db.execute(query, (most, skip)).fetchall()
    firsts = [(_noted(engine, name), prompts) for name, _, prompts in rows]
    return [turn._asdict() | {"prompts": prompts} for turn, prompts in firsts if turn.removed != "private"]


def _noted(engine: Engine, name: str) -> Turn:
    turn = engine.index.turn(name)
    assert turn is not None
    return engine.shareable().words(turn, Call("", "", 0))[0] if engine.shared else turn


def turns(engine: Engine, session: str) -> list[dict[str, Any]]:
    """Oldest first. Where the conversation itself was not shared, the notes still have its prompts."""
    db, session = engine.index.db, session.encode(errors="replace").decode()
    noted = [_noted(engine, name) for (name,) in db.execute("SELECT id FROM turns WHERE session = ?", (session,))]
    known = {turn.id: turn for turn in noted if turn.removed != "private"}
    said = {turn.id: turn for turn in engine.conversation(session)}
    for turn in known.values():
        added = tuple(Message("steer", text) for text in turn.also)
        said.setdefault(turn.id, ConversationTurn(turn.id, turn.time, turn.prompt, added, (), session))
    query = "SELECT DISTINCT oid FROM uses JOIN notes ON notes.id = note WHERE turn = ? ORDER BY authored"
    commits = {name: [oid for (oid,) in db.execute(query, (name,))] for name in known}
    present = history.commits(engine.repo, history.reachable(engine.repo, set().union(*commits.values())))
    if engine.shared:
        redacted = engine.shareable().redacted
        present = {oid: commit._replace(subject=redacted(commit.subject)) for oid, commit in present.items()}
    return [
        {
            "id": turn.id,
            "anchor": anchor(turn.id),
            "time": turn.time,
            "agent": noted[0].agent if noted else "",
            "prompt": turn.prompt,
            "removed": known[turn.id].removed if turn.id in known else "",
            "private": engine.markers().private(turn.heading),
            "parts": _parts(turn.messages),
            "commits": [present[oid] for oid in commits.get(turn.id, ()) if oid in present],
        }
        for turn in sorted(said.values(), key=lambda turn: turn.time)
    ]


def _parts(messages: tuple[Message, ...]) -> list[tuple[bool, list[Message]]]:
    """Runs of messages, and whether each is open: the person's words and the agent's last answer are."""
    answer = next((message for message in reversed(messages) if message.kind == "say"), None)
    return [(shown, list(run)) for shown, run in groupby(messages, lambda m: m is answer or m.kind == "steer")]
