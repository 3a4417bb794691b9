"""Copilot CLI's hook payloads as events. A payload names neither its event, which is an argument, nor its call.

With no argument, the payload has come through Claude Code's hook files, and is in that agent's form.
"""

from __future__ import annotations

import os

from parsers import patches
from parsers.jsonl import dumps, loads
from parsers.log_files import files, holds, home, last_value
from parsers.tools import ParsedCall, Scene, text_of
from parsers.values import at, required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from parsers.events import Edit, Event, Json

# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    view glob grep rg web_fetch web_search fetch_copilot_cli_documentation sql session_store_sql
    ask_user skill report_intent update_todo task_complete list_bash read_bash stop_bash
    task list_agents read_agent write_agent
    """.split()
)
TOOL_EVENTS = ("preToolUse", "postToolUse", "postToolUseFailure")
USER_FILE = "hooks/prov.json"
PROJECT_FILE = ".github/hooks/prov.json"
_INJECTED = ("<system_notification>", "<skill-context", "<system_reminder>")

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


def _own_folder() -> str:
    return home("COPILOT_HOME", "~/.copilot")


def sessions_folder() -> str:
    return os.path.join(_own_folder(), "session-state")


def events(payload: Json, args: Sequence[str]) -> list[Event]:
    if args:
        return _events(args[0], payload)
    name = _own_event_name(payload)
    payload = _in_own_form(payload)
    if name == "postToolUse":
        scene = _scene(payload)
        return _after_unseen_start(scene, _call(scene, payload))
    return _events(name, payload)


def _events(name: str, payload: Json) -> list[Event]:
    scene = _scene(payload)
    if name in TOOL_EVENTS:
        return _tool_events(name, scene, payload)
    if scene.subagent:
        is_launch = name in ("subagentStart", "userPromptSubmitted")  # a subagent's prompt is a model's text
        return [scene.event("spawn")] if is_launch else []
    match name:
        case "sessionStart":
            return [scene.event("start")]
        case "userPromptSubmitted":
            return scene.words("prompt", typed(string(payload, "prompt")))
        case "agentStop":
            return [scene.event("stop")]
        case "sessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _tool_events(name: str, scene: Scene, payload: Json) -> list[Event]:
    call = _call(scene, payload)
    if name == "preToolUse":
        return scene.before(call)
    ok = name == "postToolUse" and at(payload, "toolResult", "resultType") in ("success", None)
    return scene.after(call, ok=ok)


def _scene(payload: Json) -> Scene:
    session = required(payload, "sessionId")
    subagent = string(payload, "agentId")
    transcript = string(payload, "transcriptPath")
    if subagent:
        parent = string(payload, "parentAgentId") or session
        session = os.path.basename(os.path.dirname(transcript)) or _main_session(parent)
    transcript = transcript or os.path.join(sessions_folder(), session, "events.jsonl")
    return Scene(session, subagent=subagent, cwd=string(payload, "cwd"), transcript=transcript)


def _main_session(parent: str) -> str:
    """The main session of a subagent's parent. If that is a subagent too, it is one of the sessions in use."""
    if os.path.isdir(os.path.join(sessions_folder(), parent)):
        return parent
    folders = {os.path.dirname(lock) for lock in files(sessions_folder(), "*/inuse.*.lock")}
    if len(folders) > 1:
        folders = {each for each in folders if last_value(os.path.join(each, "events.jsonl"), "agentId", parent)}
    return os.path.basename(folders.pop()) if len(folders) == 1 else parent


def _call(scene: Scene, payload: Json) -> ParsedCall:
    tool = string(payload, "toolName")
    args = arguments(payload.get("toolArgs"))
    call = scene.hooked_call(UNWATCHED_TOOLS, tool, args)
    if not call.unfamiliar:
        return call
    from parsers.agents.claude import vocabulary  # the tool may go by Claude Code's name for it

    return scene.hooked_call(vocabulary.UNWATCHED_TOOLS, tool, args)


def arguments(args: Any) -> Any:
    """A call's arguments, which older releases send as JSON in a string."""
    try:
        return loads(args) if string(args).startswith("{") else args
    except ValueError:
        return args


def typed(message: str) -> str:
    """A message in the person's role; empty if Copilot wrote it."""
    return "" if message.lstrip().startswith(_INJECTED) else message


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    is_start = "sessionStart" in args or payload.get("hook_event_name") == "SessionStart"
    return f'{{"additionalContext": {dumps(context)}}}' if context and is_start else ""


# Payloads that come through Claude Code's hook files


def are_installed(payload: Json) -> bool:
    """Whether prov's hooks are in Copilot's own files, for the folder that a payload names."""
    project_file = os.path.join(_repository_root(string(payload, "cwd")), PROJECT_FILE)
    user_file = os.path.join(_own_folder(), USER_FILE)
    return any(holds(file, b" hook copilot ") for file in (project_file, user_file))


def _repository_root(folder: str) -> str:
    while not os.path.exists(os.path.join(folder, ".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _own_event_name(payload: Json) -> str:
    name = string(payload, "hook_event_name")
    if not name and "agent_id" not in payload:
        raise ValueError("Copilot's hooks need the event's name: prov hook copilot EVENT")
    return _CLAUDES_EVENTS.get(name) or name[0].lower() + name[1:]


def _in_own_form(payload: Json) -> Json:
    """The payload that Copilot's own hook would have had."""
    own = {_CLAUDES_FIELDS.get(field, field): value for field, value in payload.items()}
    tool = string(own, "toolName")
    is_patch = patches.BEGIN in (string(own, "toolArgs") or string(own, "toolArgs", "input"))
    own["toolName"] = "apply_patch" if is_patch else _CLAUDES_TOOLS.get(tool, tool)
    return own


def _after_unseen_start(scene: Scene, call: ParsedCall) -> list[Event]:
    """The end of a call. Claude Code's hooks skip the start of an edit, so the earlier text must be worked out."""
    if call.unfamiliar or call.command:
        return scene.after(call)
    if call.tool == "create":  # it refuses a file that exists
        call.mark_created()
    for edit in call.edits:
        _undo_replacement(edit)
    if call.edits and all(edit.before is not None for edit in call.edits):
        return [scene.end(call)]
    return scene.after(call)


def _undo_replacement(edit: Edit) -> None:
    """Give an edit its whole texts, if it made one replacement and the new text is in just one place."""
    if len(edit.parts) != 1:
        return
    _, old, new = edit.parts[0]
    now = text_of(edit.path)
    if now is not None and new and now.count(new) == 1:
        edit.before = now.replace(new, old)
        edit.after = now
