"""Claude Code's hooks, and the parts of its vocabulary that hooks and transcripts share.

Hooks import this module on each tool call, so it does without `re`, and the transcript reader loads on demand.
"""

from __future__ import annotations

import os

from parsers.events import Edit, Event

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
MCP_PATH_LIMIT = 20
_INJECTED = ("system-reminder", "system_instruction", "ide_opened_file", "ide_selection", "ide_diagnostics")
_PATH_WORDS = ("path", "file", "dest", "target", "output", "uri")
_CURSOR_REPLIES = {
    "pretooluse": '{"permission": "allow"}',
    "subagentstart": '{"permission": "allow"}',
    "userpromptsubmit": '{"continue": true}',
    "beforesubmitprompt": '{"continue": true}',
}


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    if _borrowed(payload):
        return []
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
        return [Event(kind, session, turn=turn, subagent=subagent, transcript=transcript, **fields)]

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
            if (fields := _call(name, payload, transcript)) is None:
                return []
            ids = {"tool": string(payload, "tool_name"), "call": string(payload, "tool_use_id")}
            return event("begin" if name == "PreToolUse" else "end", **ids, **fields)
        case "Stop" | "StopFailure" | "Interrupt":
            return event("stop", text=string(payload, "last_assistant_message") if name == "Stop" else "")
        case "SessionEnd":
            return event("close", text=string(payload, "reason"))
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    name = string(payload, "hook_event_name")
    if "cursor_version" in payload:  # Cursor may block the action if a permission hook prints nothing
        return _CURSOR_REPLIES.get(name.lower(), "")
    return context if name == "SessionStart" and not _borrowed(payload) else ""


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


def _borrowed(payload: Json) -> bool:
    """Cursor and Copilot also run the hooks in Claude Code's settings. Copilot alone stamps each payload."""
    return "cursor_version" in payload or ("timestamp" in payload and "prompt_id" not in payload)


def _call(name: str, payload: Json, transcript: str) -> Json | None:
    """The fields of a tool event, if the call can change files."""
    tool, cwd = string(payload, "tool_name"), string(payload, "cwd")
    arguments, response = mapping(payload, "tool_input"), mapping(payload, "tool_response")
    duration = payload.get("duration_ms")
    seconds = duration / 1000 if isinstance(duration, int | float) and 0 <= duration < 1e12 else None
    if tool == "Bash":
        background = bool(arguments.get("run_in_background") or response.get("backgroundTaskId"))
        task = string(response, "backgroundTaskId")
        return {"command": string(arguments, "command"), "seconds": seconds, "background": background, "task": task}
    if tool in EDIT_TOOLS and name == "PostToolUse":
        from parsers import claude_edits

        if not (edit := claude_edits.of_tool(tool, arguments, response, cwd)):
            return None
        text = ""
        if response.get("userModified"):
            from parsers import claude_rows

            # The hook's arguments may be the ones that the person approved; the transcript has the model's own.
            proposed = claude_rows.arguments_of(transcript, string(payload, "tool_use_id"))
            text = claude_edits.proposal(proposed or arguments)
        return {"edits": [edit], "text": text, "seconds": seconds}
    if tool.startswith("mcp__"):
        values = list(_strings(arguments))
        paths = list(dict.fromkeys(path for key, value in values if (path := _as_path(key, value, cwd))))
        if paths:
            edits = [Edit(path) for path in paths[:MCP_PATH_LIMIT]]
            return {"edits": edits, "text": "\n".join(value for _, value in values), "seconds": seconds}
    return None


def _strings(arguments: Json) -> Iterator[tuple[str, str]]:
    """Each string in the arguments, in order, with the name that it stands under."""
    stack = list(reversed(arguments.items()))
    while stack:
        key, value = stack.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((key, each) for each in reversed(value))


def _as_path(key: str, value: str, cwd: str) -> str:
    """The file that an argument names, going by the argument's name or by the look of its value."""
    value = value.removeprefix("file://")
    if not 0 < len(value) < 1024 or not value.isprintable() or "://" in value:
        return ""
    path = os.path.normpath(os.path.join(cwd, os.path.expanduser(value)))
    stem, extension = os.path.splitext(os.path.basename(value))
    has_extension = bool(stem) and extension[1:].isalnum() and not extension[1:].isdigit()
    if any(word in key.lower() for word in _PATH_WORDS):
        plausible = has_extension or "/" in value or key.lower().endswith(("path", "paths", "file", "filename"))
    else:
        plausible = has_extension and "/" in value and " " not in value
    return path if os.path.isfile(path) or (plausible and not os.path.isdir(path)) else ""
