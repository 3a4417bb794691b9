"""Gemini CLI's hook payloads as events. They name no call, turn or model."""

from __future__ import annotations

import os

from parsers.events import Edit
from parsers.jsonl import dumps
from parsers.tools import FILE_TOOLS, ParsedCall, Scene, session_context
from parsers.values import absolute, at, required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from parsers.events import Event, Json

# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    read_file read_many_files glob grep_search search_file_content list_directory google_web_search web_fetch
    get_internal_docs list_mcp_resources read_mcp_resource list_background_processes read_background_output
    ask_user activate_skill enter_plan_mode exit_plan_mode update_topic write_todos
    invoke_agent delegate_to_agent complete_task generalist codebase_investigator cli_help
    """.split()
)
# Messages in the person's role that the CLI wrote, and what it appends to those that a person wrote.
_INJECTED = ("<session_context>", "<state_snapshot>", "System: ", "I ran the following shell command:")
_APPENDED = ("--- Content from referenced files ---", "<hook_context>")


def events(payload: Json) -> list[Event]:
    session = required(payload, "session_id")
    scene = Scene(session, cwd=string(payload, "cwd"), transcript=string(payload, "transcript_path"))
    match required(payload, "hook_event_name"):
        case "SessionStart":
            scene.transcript = ""  # after a resume it names the wrong file
            return [scene.event("start")]
        case "BeforeAgent":
            return scene.words("prompt", typed(string(payload, "prompt")))
        case "BeforeTool":
            return scene.before(_call(scene, payload))
        case "AfterTool":
            return _after(scene, _call(scene, payload), payload.get("tool_response"))
        case "AfterAgent":
            return [scene.event("stop", text=string(payload, "prompt_response"))]
        case "SessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _call(scene: Scene, payload: Json) -> ParsedCall:
    call = scene.hooked_call(UNWATCHED_TOOLS, string(payload, "tool_name"), payload.get("tool_input"))
    take_proposal(call)
    return call


def _after(scene: Scene, call: ParsedCall, response: Any) -> list[Event]:
    ok = not at(response, "error")
    edit = None if call.unfamiliar else exact_edit(call, at(response, "returnDisplay"))
    if not edit:
        return scene.after(call, ok=ok)
    call.edits = [edit]
    return [scene.end(call, ok=ok)]


def reply(payload: Json, context: str) -> str:
    return session_context(payload.get("hook_event_name"), context)


def pending_command(payload: Json) -> tuple[str, str]:
    """The shell command that is about to run, if any, and its folder."""
    if payload.get("hook_event_name") != "BeforeTool" or payload.get("tool_name") != "run_shell_command":
        return "", ""
    arguments = payload.get("tool_input")
    folder = os.path.join(string(payload, "cwd"), string(arguments, "dir_path"))
    return string(arguments, "command"), folder


def refuse(reason: str) -> str:
    """The reply that stops a tool. An exit status would not do, since the hook's command always succeeds."""
    return f'{{"decision": "deny", "reason": {dumps(reason)}}}'


def typed(message: str) -> str:
    """What the person wrote; empty if the CLI wrote it all."""
    for mark in _APPENDED:
        message = message.partition(mark)[0].strip()
    return "" if message.startswith(_INJECTED) or message == "Please continue." else message


def take_proposal(call: ParsedCall) -> None:
    """The CLI puts a person's version of an edit in place of the agent's, and keeps that beside it."""
    is_file_edit = call.action in FILE_TOOLS and call.edits and not call.unfamiliar
    proposed = string(call.args, "ai_proposed_content")
    if is_file_edit and at(call.args, "modified_by_user") is True and proposed != call.text:
        call.amended = True
        call.text = proposed or "\n"  # an empty text would mean that nothing was changed


def exact_edit(call: ParsedCall, shown: Any) -> Edit | None:
    """A call's edit with the whole file before and after, if what its result shows has them."""
    path = absolute(string(shown, "filePath"), call.cwd) or "".join(edit.path for edit in call.edits)
    after = at(shown, "newContent")
    if not path or not isinstance(after, str):
        return None
    return Edit(path, string(shown, "originalContent"), after)
