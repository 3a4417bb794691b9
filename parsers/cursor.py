"""Cursor, as its documentation describes it: hooks, and the transcripts under `~/.cursor/projects`.

A transcript has no ids, times or results, so hooks do not point to it: they report the agent's words themselves.
"""

from __future__ import annotations

import os

from parsers.events import derived_id
from parsers.tools import Scene, quoted
from parsers.values import at, files, first, items, placed_rows, prose, required, string, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json

NAME = "cursor"
RESUME = "cursor-agent --resume {session}"


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    scene = Scene(
        string(payload, "conversation_id") or required(payload, "session_id"),
        cwd=string(payload, "cwd") or next(map(string, items(payload, "workspace_roots")), ""),
        turn=string(payload, "generation_id"),
        model=string(payload, "model_id") or string(payload, "model"),
    )
    id = "-".join(string(payload, "tool_use_id").split())  # it can hold a newline
    call = scene.call(string(payload, "tool_name"), payload.get("tool_input"), id)
    match required(payload, "hook_event_name"):
        case "sessionStart":
            return [scene.event("start", turn="")]
        case "beforeSubmitPrompt":
            return scene.words("prompt", string(payload, "prompt"))
        case "preToolUse":
            return scene.before(call)
        case "postToolUse" | "postToolUseFailure" as name:
            took = payload.get("duration")
            seconds = took / 1000 if isinstance(took, int | float) else None
            return scene.after(call, name == "postToolUse", seconds=seconds)
        case "afterAgentThought":
            return scene.words("think", string(payload, "text"))
        case "afterAgentResponse":
            return scene.words("say", string(payload, "text"))
        case "stop":
            return [scene.event("stop")]
        case "sessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    """Cursor blocks an action when a hook that may refuse it gives no valid answer."""
    match payload.get("hook_event_name"):
        case "preToolUse" | "subagentStart":
            return '{"permission": "allow"}'
        case "beforeSubmitPrompt":
            return '{"continue": true}'
        case "sessionStart" if context:
            return f'{{"additional_context": {quoted(context)}}}'
    return ""


def _folder(name: str, parent: str = "/") -> str:
    """The folder that a project's name stands for. The name has a dash for all but letters and digits."""
    import re

    try:
        entries = sorted(os.listdir(parent))
    except OSError:
        return ""
    for entry in entries:
        head, path = re.sub("[^A-Za-z0-9]", "-", entry), os.path.join(parent, entry)
        if name == head or (name.startswith(head + "-") and (path := _folder(name[len(head) + 1 :], path))):
            return path
    return ""


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    for project in files(os.path.expanduser("~/.cursor/projects"), "*"):
        if within(_folder(os.path.basename(project)), roots):
            for pattern in ("*.jsonl", "*/*.jsonl"):
                yield from files(project, f"agent-transcripts/{pattern}", since)


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    session, status = os.path.basename(transcript).removesuffix(".jsonl"), os.stat(transcript)
    cwd = _folder(os.path.basename(transcript.rpartition("/agent-transcripts/")[0]))
    for place, row in placed_rows(transcript, cursor):
        # The file's own time is all there is. The place keeps events in order.
        cursor.setdefault("time", getattr(status, "st_birthtime", status.st_mtime))
        time = cursor["time"] + place / 1e6
        scene = Scene(session, cwd=cwd, time=time, transcript=transcript, turn=cursor.get("turn", ""))
        content = at(row, "message", "content")
        if row.get("role") == "user":
            if text := prose(content).partition("<user_query>")[2].rpartition("</user_query>")[0].strip():
                cursor["turn"] = derived_id(session, str(place))
                yield scene.event("prompt", text=text, turn=cursor["turn"])
        elif row.get("role") == "assistant":
            yield from scene.words("say", prose(content).replace("[REDACTED]", ""))  # where its reasoning was
            for block in items(content):
                if at(block, "type") == "tool_use":
                    call = scene.call(first(block, "name") or "", block.get("input"))
                    yield scene.begin(call)
                    if call.edits or call.command:
                        yield scene.end(call)
