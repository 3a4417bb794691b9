"""GitHub Copilot CLI: its hooks, and `~/.copilot/session-state`. A payload names neither its event nor its call."""

from __future__ import annotations

import os

from parsers import patches, torn, unfamiliar, unwatched
from parsers.events import derived_id
from parsers.jsonl import Torn, loads
from parsers.pending import Pending
from parsers.tools import Call, Scene, after_unseen_start, quoted
from parsers.values import (
    at,
    files,
    home,
    last_value,
    logs,
    mapping,
    may_be_within,
    moment,
    placed_rows,
    required,
    row_at,
    string,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Event, Json

NAME = "copilot-cli"
RESUME = "copilot --resume={session}"

INJECTED = ("<system_notification>", "<skill-context", "<system_reminder>")

# Through Claude Code's hook files, it sends these names in place of its own.
_CLAUDES_EVENTS = {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop", "": "subagentStart"}
_CLAUDES_TOOLS = {"Write": "create", "Edit": "edit", "Bash": "bash"}
_CLAUDES_FIELDS = {
    "session_id": "sessionId",
    "agent_id": "agentId",
    "parent_agent_id": "parentAgentId",
    "transcript_path": "transcriptPath",
    "tool_name": "toolName",
    "tool_input": "toolArgs",
}


def _sessions() -> str:
    return os.path.join(home("COPILOT_HOME", "~/.copilot"), "session-state")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    is_borrowed = not args
    if is_borrowed:
        payload, args = _from_claudes_form(payload)
    session, subagent = required(payload, "sessionId"), string(payload, "agentId")
    transcript = string(payload, "transcriptPath")
    if subagent:
        parent = string(payload, "parentAgentId") or session
        session = os.path.basename(os.path.dirname(transcript)) or _holding(parent)
    transcript = transcript or os.path.join(_sessions(), session, "events.jsonl")
    scene = Scene(session, cwd=string(payload, "cwd"), transcript=transcript, subagent=subagent)
    match args[0]:
        case "preToolUse":
            return scene.before(_hooked_call(scene, payload))
        case "postToolUse" if is_borrowed:
            return _after_borrowed(scene, _hooked_call(scene, payload))
        case "postToolUse":
            ok = at(payload, "toolResult", "resultType") in ("success", None)
            return scene.after(_hooked_call(scene, payload), ok)
        case "postToolUseFailure":
            return scene.after(_hooked_call(scene, payload), ok=False)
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


def _from_claudes_form(payload: Json) -> tuple[Json, list[str]]:
    """The payload and the arguments that Copilot's own hook would have had."""
    name = string(payload, "hook_event_name")
    if not name and "agent_id" not in payload:
        raise ValueError("Copilot's hooks need the event's name: prov hook copilot EVENT")
    own = {_CLAUDES_FIELDS.get(field, field): value for field, value in payload.items()}
    tool = string(own, "toolName")
    is_patch = patches.BEGIN in (string(own, "toolArgs") or string(own, "toolArgs", "input"))
    own["toolName"] = "apply_patch" if is_patch else _CLAUDES_TOOLS.get(tool, tool)
    return own, [_CLAUDES_EVENTS.get(name) or name[0].lower() + name[1:]]


def _hooked_call(scene: Scene, payload: Json) -> Call:
    table = unwatched.COPILOT | unwatched.CLAUDE
    return scene.hooked_call(table, string(payload, "toolName"), _arguments(payload.get("toolArgs")))


def _after_borrowed(scene: Scene, call: Call) -> list[Event]:
    if call.unfamiliar or call.command:
        return scene.after(call)
    if call.tool == "create":  # it refuses a file that exists
        for edit in call.edits:
            edit.before = ""
    return after_unseen_start(scene, call)


def _holding(parent: str) -> str:
    """The main session of a subagent's parent. If that is a subagent too, it is one of the sessions in use."""
    if os.path.isdir(os.path.join(_sessions(), parent)):
        return parent
    folders = {os.path.dirname(lock) for lock in files(_sessions(), "*/inuse.*.lock")}
    if len(folders) > 1:
        folders = {each for each in folders if last_value(os.path.join(each, "events.jsonl"), "agentId", parent)}
    return os.path.basename(folders.pop()) if len(folders) == 1 else parent


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return f'{{"additionalContext": {quoted(context)}}}' if context and _is_start(payload, args) else ""


def _is_start(payload: Json, args: Sequence[str]) -> bool:
    return "sessionStart" in args or payload.get("hook_event_name") == "SessionStart"


def _typed(message: str) -> str:
    return "" if message.lstrip().startswith(INJECTED) else message


def _arguments(args: Any) -> Any:
    try:
        return loads(args) if string(args).startswith("{") else args  # older releases send JSON in a string
    except ValueError:
        return args


def _call(scene: Scene, tool: str, args: Any) -> Call:
    return scene.call(tool, _arguments(args))


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    for path in logs(_sessions(), "*/events", since):
        if may_be_within(path, roots):
            yield path


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        if isinstance(row, Torn) and not cursor.get("session"):
            cursor["session"] = torn.field(row, "sessionId") or os.path.basename(os.path.dirname(transcript))
            cursor["cwd"] = torn.field(row, "cwd")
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
        if cursor.get("unprompted") and not subagent and kind != "user.message":
            scene.shared["turn"] = cursor["unprompted"]
        id = string(data, "toolCallId")
        match kind:
            case _ if isinstance(row, Torn):
                yield from _torn(scene, row, cursor)
            case "subagent.started" if subagent:
                yield scene.event("spawn")
            case "user.message" if not subagent and data.get("source") in (None, "user"):
                yield from _addressed(scene, data, cursor)
            case "system.notification" if not subagent:
                yield from _notified(scene, mapping(data, "kind"), cursor)
            case "assistant.message":
                yield from scene.words("think", string(data, "reasoningText"))
                yield from scene.words("say", string(data, "content"))
                if not data.get("toolRequests") and not subagent and not data.get("parentToolCallId"):
                    cursor["idle"] = True
                    yield scene.event("stop", text=string(data, "content"))
                elif not subagent:
                    cursor.pop("idle", None)
            case "tool.execution_start":
                if cursor.pop("unanswered", None):
                    Pending(cursor).abandon(subagent)
                Pending(cursor).add(id, place, subagent=subagent, time=scene.shared["time"])
                yield scene.begin(_call(scene, string(data, "toolName"), data.get("arguments")))
            case "tool.execution_complete" if request := Pending(cursor).take(id, subagent):
                yield from _completed(scene, request, data)


def _torn(scene: Scene, row: Torn, cursor: Json) -> Iterator[Event]:
    """If the lost row may have been a prompt, what follows belongs to no earlier one."""
    kind = torn.field(row, "type")
    if kind in ("", "user.message") and torn.field(row, "delivery") != "steering":
        cursor["unprompted"] = torn.turn_name(scene.session, cursor)
        yield scene.event("wake", turn=cursor["unprompted"], text=torn.words(row))
    elif kind == "tool.execution_complete":
        cursor["unanswered"] = True  # unless the row is written again


def _notified(scene: Scene, about: Json, cursor: Json) -> Iterator[Event]:
    """A background task's end sets an idle agent to work again, for the prompt that launched the task."""
    task = string(about, "agentId") or string(about, "shellId")
    if task and cursor.pop("idle", None):
        cursor["unprompted"] = derived_id(scene.session, str(cursor["offset"]))
        yield scene.event("wake", turn=cursor["unprompted"], task=task)


def _launched_task(result: str) -> str:
    """The id by which a call's result says that it goes on in the background."""
    import re

    found = re.search(
        r"(?:in (?:detached )?background with (?:agent_id|shellId)|<command with shellId): ([\w-]+)", result
    )
    return found[1] if found else ""


def _addressed(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    text = _typed(string(message, "content")).strip()
    if not text or message.get("isAutopilotContinuation"):
        return
    if message.get("delivery") == "steering":
        yield scene.event("steer", text=text)
        return
    cursor.pop("unprompted", None)
    cursor.pop("idle", None)
    Pending(cursor).abandon()
    yield scene.event("prompt", text=text)


def _completed(scene: Scene, request: Json, result: Json) -> Iterator[Event]:
    start = mapping(row_at(scene.shared["transcript"], request["place"]), "data")
    call = _call(scene, string(start, "toolName"), start.get("arguments"))
    _take_diffs(call, string(result, "result", "detailedContent"))
    if (call.command or call.tool == "task") and (task := _launched_task(string(result, "result", "content"))):
        yield scene.event("detach", task=task)
    by_guess = not call.edits and not call.command
    if by_guess:
        call.edits, call.text = unfamiliar.written(call.args, call.cwd)
    if call.edits or call.command:
        yield scene.end(call, result.get("success") is True, began=request["time"], unfamiliar=by_guess)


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
