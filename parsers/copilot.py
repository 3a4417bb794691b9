"""GitHub Copilot CLI: its hooks, and `~/.copilot/session-state`. A payload names neither its event nor its call."""

from __future__ import annotations

import os

from parsers import patches
from parsers.jsonl import loads
from parsers.tools import Call, Scene, quoted
from parsers.values import (
    at,
    cwd_of,
    files,
    home,
    last_value,
    mapping,
    moment,
    placed_rows,
    remember,
    required,
    row_at,
    string,
    within,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Event, Json

NAME = "copilot-cli"
RESUME = "copilot --resume={session}"

INJECTED = ("<system_notification>", "<skill-context", "<system_reminder>")


def _sessions() -> str:
    return os.path.join(home("COPILOT_HOME", "~/.copilot"), "session-state")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    if not args:
        raise ValueError("Copilot's hooks need the event's name: prov hook copilot EVENT")
    session, subagent = required(payload, "sessionId"), string(payload, "agentId")
    transcript = string(payload, "transcriptPath")
    if subagent:
        parent = string(payload, "parentAgentId") or session
        session = os.path.basename(os.path.dirname(transcript)) or _holding(parent)
    transcript = transcript or os.path.join(_sessions(), session, "events.jsonl")
    scene = Scene(session, cwd=string(payload, "cwd"), transcript=transcript, subagent=subagent)
    call = _call(scene, string(payload, "toolName"), payload.get("toolArgs"))
    match args[0]:
        case "preToolUse":
            return scene.before(call)
        case "postToolUse":
            return scene.after(call, at(payload, "toolResult", "resultType") in ("success", None))
        case "postToolUseFailure":
            return scene.after(call, ok=False)
        case "subagentStart" | "userPromptSubmitted" if subagent:  # a subagent's prompt is a model's text
            return [scene.event("spawn")]
        case _ if subagent:
            return []
        case "sessionStart":
            return [scene.event("start")]
        case "userPromptSubmitted":
            return scene.words("prompt", _typed(string(payload, "prompt")))
        case "agentStop":
            return [scene.event("stop")]
        case "sessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _holding(parent: str) -> str:
    """The main session of a subagent's parent. If that is a subagent too, it is one of the sessions in use."""
    if os.path.isdir(os.path.join(_sessions(), parent)):
        return parent
    folders = {os.path.dirname(lock) for lock in files(_sessions(), "*/inuse.*.lock")}
    if len(folders) > 1:
        folders = {each for each in folders if last_value(os.path.join(each, "events.jsonl"), "agentId", parent)}
    return os.path.basename(folders.pop()) if len(folders) == 1 else parent


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return f'{{"additionalContext": {quoted(context)}}}' if context and "sessionStart" in args else ""


def _typed(message: str) -> str:
    return "" if message.lstrip().startswith(INJECTED) else message


def _call(scene: Scene, tool: str, args: Any) -> Call:
    try:
        args = loads(args) if string(args).startswith("{") else args  # older releases send JSON in a string
    except ValueError:
        pass
    return scene.call(tool, args)


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    for path in files(_sessions(), "*/events.jsonl", since):
        if within(cwd_of(path), roots):
            yield path


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        kind, data, subagent = string(row, "type"), mapping(row, "data"), string(row, "agentId")
        if kind == "session.start":
            cursor["session"] = string(data, "sessionId")
        if not cursor.get("session"):
            continue
        if kind.startswith("session.") and not subagent:
            cursor["cwd"] = string(data, "context", "cwd") or string(data, "cwd") or cursor.get("cwd", "")
            cursor["model"] = string(data, "selectedModel") or string(data, "newModel") or cursor.get("model", "")
        scene = Scene(
            cursor["session"],
            cwd=cursor.get("cwd", ""),
            time=moment(row.get("timestamp")),
            transcript=transcript,
            subagent=subagent,
            model=string(data, "model") or cursor.get("model", ""),
        )
        id = string(data, "toolCallId")
        match kind:
            case "subagent.started" if subagent:
                yield scene.event("spawn")
            case "user.message" if not subagent and data.get("source") in (None, "user"):
                steering = data.get("delivery") == "steering"
                if not data.get("isAutopilotContinuation"):
                    yield from scene.words("steer" if steering else "prompt", _typed(string(data, "content")))
            case "assistant.message":
                yield from scene.words("think", string(data, "reasoningText"))
                yield from scene.words("say", string(data, "content"))
                if not data.get("toolRequests") and not subagent and not data.get("parentToolCallId"):
                    yield scene.event("stop", text=string(data, "content"))
            case "tool.execution_start":
                remember(cursor, "open", id, place)
                yield scene.begin(_call(scene, string(data, "toolName"), data.get("arguments")))
            case "tool.execution_complete" if id in cursor.get("open", {}):
                start = mapping(row_at(transcript, cursor["open"].pop(id)), "data")
                call = _call(scene, string(start, "toolName"), start.get("arguments"))
                _take_diffs(call, string(data, "result", "detailedContent"))
                if call.edits or call.command:
                    yield scene.end(call, data.get("success") is True)


def _take_diffs(call: Call, shown: str) -> None:
    """Put what was written in place of what was asked for, which the tool may have indented differently."""
    for edit in call.edits:
        diff = shown.partition(f"\n+++ b{edit.path}\n")[2].partition("\ndiff --git ")[0]
        if call.tool == "create":  # it refuses a file that exists
            edit.before = ""
        elif edit.after is None and (parts := patches.hunks(diff)):
            start, old, new = parts.pop()
            if old.endswith("\n\n") and new.endswith("\n\n"):  # the diff counts a final newline as one more line
                old, new = old[:-1], new[:-1]
            edit.parts = [*parts, (start, old, new)]
