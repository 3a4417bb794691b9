"""Cursor's hooks, as its documentation and its users' captures describe them. `cursor_chats` reads its transcripts.

A transcript has no ids or results, so hooks do not point to it: they report the agent's words themselves. They say
neither which repository a prompt is about nor whose subagent a conversation is; `prov.capture.workspace` finds out.
"""

from __future__ import annotations

import os

from parsers import unwatched
from parsers.tools import Call, Scene, quoted
from parsers.values import items, required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json

NAME = "cursor"
RESUME = "cursor-agent --resume {session}"

LAUNCHERS = unwatched.CURSOR_LAUNCHERS


def _event_name(payload: Json) -> str:
    """Cursor's own name for the event, even if a payload for Claude Code's hooks has that agent's."""
    name = string(payload, "hook_event_name")
    return "beforeSubmitPrompt" if name == "UserPromptSubmit" else name[:1].lower() + name[1:]


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    session = string(payload, "conversation_id") or required(payload, "session_id")
    roots = [root for root in map(string, items(payload, "workspace_roots")) if os.path.isabs(root)]
    turn = string(payload, "generation_id")
    scene = Scene(
        session,
        cwd=string(payload, "cwd") or next(iter(roots), ""),
        turn="" if turn == session else turn,  # a subagent's start and stop name no turn
        model=string(payload, "model_id") or string(payload, "model"),
        roots=roots,
    )
    match _event_name(payload):
        case "":
            raise ValueError("the payload has no hook_event_name")
        case "sessionStart":
            return [scene.event("start", turn="")]
        case "beforeSubmitPrompt":
            return scene.words("prompt", string(payload, "prompt"))
        case "preToolUse" | "postToolUse" | "postToolUseFailure" as name if string(payload, "tool_name") in LAUNCHERS:
            return [scene.event("spawn", subagent=_call(scene, payload).id)] if name == "preToolUse" else []
        case "subagentStart" | "subagentStop" as name:
            launch = _id(payload, "tool_call_id") or _id(payload, "subagent_id") or "subagent"
            return [scene.event("spawn" if name == "subagentStart" else "stop", subagent=launch)]
        case "preToolUse":
            return scene.before(_call(scene, payload))
        case "postToolUse" | "postToolUseFailure" as name:
            took = payload.get("duration")
            seconds = took / 1000 if isinstance(took, int | float) else None
            return scene.after(_call(scene, payload), name == "postToolUse", seconds=seconds)
        case "afterAgentThought":
            return scene.words("think", string(payload, "text"))
        case "afterAgentResponse":
            return scene.words("say", string(payload, "text"))
        case "stop":
            return [scene.event("stop")]
        case "sessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _call(scene: Scene, payload: Json) -> Call:
    tool = string(payload, "tool_name")
    return scene.hooked_call(unwatched.CURSOR, tool, payload.get("tool_input"), _id(payload, "tool_use_id"))


def _id(payload: Json, name: str) -> str:
    return "-".join(string(payload, name).split())  # it can hold a newline


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    """Cursor takes silence for a failure. An empty object gives no verdict, so its own approvals stand."""
    if context and _event_name(payload) == "sessionStart":
        return f'{{"additional_context": {quoted(context)}}}'
    return "{}"


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    from parsers import cursor_chats

    return cursor_chats.find(roots, since)


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    from parsers import cursor_chats

    return cursor_chats.read(transcript, cursor)
