"""Lays a turn's messages out for a page: what is in view, what is folded, and who spoke."""

from __future__ import annotations

from typing import Literal, NamedTuple

from parsers.events import digest
from prov.encoding import encode
from prov.query.follow.answers import MessageJson


class Block(NamedTuple):
    """The person's words and the agent's last answer are `open`. The others are folded."""

    kind: Literal["open", "steps", "subagent"]
    messages: list[MessageJson]


def anchor(name: str) -> str:
    """A turn's or a session's id, made fit for an address or a file's name."""
    return digest(encode(name))[:12]


def blocks(messages: list[MessageJson]) -> list[Block]:
    """All of a subagent's messages stand where it began, since several may have been at work at once."""
    replies = [message for message in messages if message["kind"] == "say" and not message["subagent"]]
    found: list[Block] = []
    of_subagents: dict[int, Block] = {}
    for message in messages:
        if subagent := message["subagent"]:
            if subagent not in of_subagents:
                of_subagents[subagent] = Block("subagent", [])
                found.append(of_subagents[subagent])
            of_subagents[subagent].messages.append(message)
        elif message["kind"] == "steer" or (replies and message is replies[-1]):
            found.append(Block("open", [message]))
        elif found and found[-1].kind == "steps":
            found[-1].messages.append(message)
        else:
            found.append(Block("steps", [message]))
    return found


def speaker(message: MessageJson) -> str:
    if message["kind"] == "steer":
        return "Person"
    if message["kind"] == "task":
        return f"Agent, to subagent {message['subagent']}" if message["subagent"] else "Agent, to a subagent"
    name = f"Subagent {message['subagent']}" if message["subagent"] else "Agent"
    return f"{name}, thinking" if message["kind"] == "think" else name
