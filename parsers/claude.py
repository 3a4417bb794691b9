"""Claude Code's hooks, and the parts of its vocabulary that hooks and transcripts share.

Hooks import this module on each tool call, so it does without `re`, and the transcript reader loads on demand.
"""

from __future__ import annotations

import os

from parsers.events import Event, from_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Json, Kind

NAME = "claude-code"
RESUME = "claude --resume {session}"

EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
IMAGE = "[image]"
NOTIFICATIONS = (
    "<task-notification>",
    "<agent-notification>",
    "<bash-notification>",
    "<teammate-message",
    '{"task_id"',
)
_INJECTED = ("system-reminder", "system_instruction", "ide_opened_file", "ide_selection", "ide_diagnostics")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    name, session = string(payload, "hook_event_name"), string(payload, "session_id")
    if not name or not session:
        raise ValueError("the payload has no hook_event_name or no session_id")
    subagent, transcript = string(payload, "agent_id"), string(payload, "transcript_path")
    if subagent and transcript:
        transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{subagent}.jsonl"

    def event(kind: Kind, **fields: Any) -> list[Event]:
        # A background subagent's calls carry the newest prompt's id; only its launch names its own turn.
        turn = "" if subagent and kind != "spawn" else string(payload, "prompt_id")
        fields |= {"cwd": string(payload, "cwd"), "model": string(payload, "model")}
        return [from_fields(kind, session, turn=turn, subagent=subagent, transcript=transcript, **fields)]

    match name:
        case "SessionStart":
            return event("start")
        case "UserPromptSubmit":
            text = typed(string(payload, "prompt"))
            if text.startswith(NOTIFICATIONS):
                return event("wake", call=element(text, "tool-use-id"), task=finished_task(text))
            return event("prompt", text=text or IMAGE)
        case "SubagentStart":
            return event("spawn") if subagent else []
        case "PreToolUse" | "PostToolUse" | "PostToolUseFailure":
            fields = _call(name, payload, transcript)
            events = [] if fields is None else event("begin" if name == "PreToolUse" else "end", **fields)
            if payload.get("is_interrupt") is True and not subagent:  # no Stop follows
                events += event("stop")
            return events
        case "Stop" | "StopFailure" | "Interrupt":
            return event("stop", text=string(payload, "last_assistant_message") if name == "Stop" else "")
        case "SessionEnd":
            return event("close", text=string(payload, "reason"))
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    if not payload and "CURSOR_VERSION" in os.environ:  # Cursor has sent something that could not be read
        return "{}"
    return context if payload.get("hook_event_name") == "SessionStart" else ""


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    from parsers import claude_files

    return claude_files.find(roots, since)


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    from parsers import claude_transcript

    return claude_transcript.Reader(transcript, cursor).events()


def string(holder: Json, key: str) -> str:
    value = holder.get(key)
    return value if isinstance(value, str) else ""


def mapping(holder: Json, key: str) -> Json:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def mappings(holder: Json, key: str) -> list[Json]:
    value = holder.get(key)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def finished_task(notification: str) -> str:
    """The id of the subagent or background command that a notification is about."""
    if notification.startswith('{"task_id"'):
        return notification.partition(":")[2].partition('"')[2].partition('"')[0]
    return element(notification, "task-id") or element(notification, "agent-id") or element(notification, "shell-id")


def typed(text: str) -> str:
    """A message without what the harness put into it. Pasted text stays, without its wrapper."""
    if "<" in text:
        for tag in _INJECTED:
            text = _without(text, f"<{tag}>", f"</{tag}>")
        text = _without(_without(text, '<pasted_content id="', ">"), "</pasted_content", ">")
    return text.strip()


def _without(text: str, opening: str, closing: str) -> str:
    first, *rest = text.split(opening)
    return first + "".join(part.partition(closing)[2] if closing in part else opening + part for part in rest)


def _call(name: str, payload: Json, transcript: str) -> Json | None:
    """The fields of a tool event, if the call can change files."""
    tool = string(payload, "tool_name")
    if not tool:
        raise ValueError("the payload names no tool")
    if tool == "Bash":
        fields: Json | None = _command(payload)
    elif tool in EDIT_TOOLS:
        fields = _edit(tool, payload, transcript) if name == "PostToolUse" else None
    else:
        fields = _other(name, tool, payload)
    if fields is None:
        return None
    duration = payload.get("duration_ms")
    seconds = duration / 1000 if isinstance(duration, int | float) and 0 <= duration < 1e12 else None
    return fields | {"tool": tool, "call": string(payload, "tool_use_id"), "seconds": seconds}


def _command(payload: Json) -> Json:
    arguments = mapping(payload, "tool_input")
    response = mapping(payload, "tool_response")
    background = bool(arguments.get("run_in_background") or response.get("backgroundTaskId"))
    task = string(response, "backgroundTaskId")
    return {"command": string(arguments, "command"), "background": background, "task": task}


def _edit(tool: str, payload: Json, transcript: str) -> Json | None:
    from parsers import claude_edits

    arguments = mapping(payload, "tool_input")
    response = mapping(payload, "tool_response")
    edit = claude_edits.of_tool(tool, arguments, response, string(payload, "cwd"))
    if not edit:
        return None
    if not response.get("userModified"):
        return {"edits": [edit]}
    from parsers import claude_rows

    # The hook's arguments may be the ones that the person approved; the transcript has the model's own.
    proposed = claude_rows.arguments_of(transcript, string(payload, "tool_use_id"))
    return {"edits": [edit], "text": claude_edits.proposal(proposed or arguments)}


def _other(name: str, tool: str, payload: Json) -> Json | None:
    from parsers import unwatched
    from parsers.tools import Scene

    scene = Scene("", cwd=string(payload, "cwd"))
    call = scene.hooked_call(unwatched.CLAUDE, tool, payload.get("tool_input"))
    events = scene.before(call) if name == "PreToolUse" else scene.after(call, ok=name == "PostToolUse")
    if not events:
        return None
    return {field: getattr(events[0].call, field) for field in ("command", "edits", "unfamiliar", "background")} | {
        "text": events[0].text
    }
