"""The tool calls in Codex's rollouts. One may show twice: as a request and its output, and as a finished item."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from parsers import patches
from parsers.events import Edit, Event
from parsers.jsonl import loads
from parsers.log_files import row_at
from parsers.pending import Pending
from parsers.tools import ParsedCall, Scene
from parsers.values import absolute, at, first, mapping, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

OUTPUTS = ("function_call_output", "custom_tool_call_output")
_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
_APPLIED = "Success. Updated the following files"
_SUBAGENT = re.compile(r'"(?:agent_id|agent_path|task_name)"\s*:\s*"([^"\s]+)"')
_CHANGE_OF_FOLDER = re.compile(r"""(?:^|[\n;&])\s*cd\s+("[^"]*"|'[^']*'|[^\s;&]+)""")


def subagent_in(text: str) -> str:
    """The subagent that a launch's output, or a notification, names; empty if it names none."""
    found = _SUBAGENT.search(text)
    return found[1] if found else ""


def finished(scene: Scene, item: Json, cursor: Json) -> Iterator[Event]:
    """The events of an item that Codex shows to the user, if it is a call. The second names are older releases'."""
    call_id = first(item, "call_id", "id") or ""
    match item.get("type"):
        case "FileChange" | "patch_apply_end":
            call = scene.call("apply_patch", {}, call_id)
            _take_changes(call, mapping(item, "changes"))
            ok = item.get("success") is True or item.get("status") == "completed"
            yield from _finish(scene, call, cursor, ok=ok)
        case "CommandExecution" | "exec_command_end" if item.get("source") != "user_shell":
            call = scene.call("Bash", {"command": item.get("command"), "workdir": _folder(item)}, call_id)
            _take_shell_patch(call, string(item, "aggregated_output"))
            yield from _finish(scene, call, cursor, ok=not item.get("exit_code"))
        case "McpToolCall":
            tool = f"{string(item, 'server')}.{string(item, 'tool')}"
            call = scene.call(tool, item.get("arguments"), string(item, "id"))
            call.guess_edits()
            ok = item.get("status") != "failed" and not item.get("error")
            yield from _finish(scene, call, cursor, ok=ok)


def _folder(item: Json) -> str:
    folder = string(item, "cwd")
    return unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder


def _finish(scene: Scene, call: ParsedCall, cursor: Json, *, ok: bool) -> Iterator[Event]:
    unfinished = [request for request in Pending(cursor).named(call.id) if not request.get("finished")]
    began = 0
    if unfinished:
        unfinished[0]["finished"] = True
        began = unfinished[0].get("time", 0)
    else:
        yield scene.begin(call)  # a call made from the model's JavaScript has no request of its own
    if call.edits or not call.unfamiliar:
        yield scene.end(call, ok=ok, began=began)


def _take_changes(call: ParsedCall, changes: Json) -> None:
    """Give a call the edits of the patch that it applied, and as its text the lines that it added."""
    edits = []
    for name, change in changes.items():
        path = absolute(name, call.cwd)
        content = string(change, "content")
        match at(change, "type"):
            case "add":
                edits.append(Edit(path, after=content))
                call.text += content
            case "delete":
                edits.append(Edit(path, before=content, after=""))
            case "update":
                diff = string(change, "unified_diff")
                moved_to = absolute(string(change, "move_path"), call.cwd)
                edits += patches.update(path, moved_to, patches.hunks(diff))
                call.text += patches.added(f"{patches.BEGIN}\n{diff}")
    call.edits = [edit for edit in edits if edit.path]


def exchanged(scene: Scene, item: Json, place: int, cursor: Json) -> Iterator[Event]:
    """A row of the exchange with the model. In older rollouts, a request and its output are all that an edit leaves."""
    call_id = string(item, "call_id")
    if item.get("type") in _REQUESTS:
        Pending(cursor).add(call_id, place, time=scene.time)
        yield scene.begin(_requested(scene, item))
    elif item.get("type") in OUTPUTS:
        request = Pending(cursor).take(call_id)
        if request and not request.get("finished"):
            output = prose(at(item, "output", "content") or item.get("output"))
            yield from _answered(scene, request, output)


def _answered(scene: Scene, request: Json, output: str) -> Iterator[Event]:
    call = _requested(scene, mapping(row_at(scene.transcript, request["place"]), "payload"))
    _take_shell_patch(call, output)
    if call.writes():
        yield scene.end(call, ok=_APPLIED in output, began=request["time"])
        return
    launched = subagent_in(output) if call.tool.endswith("spawn_agent") else ""
    if launched:
        yield scene.event("detach", task=launched)
        return
    call.guess_edits()
    if call.edits:
        yield scene.end(call, began=request["time"])


def _requested(scene: Scene, item: Json) -> ParsedCall:
    try:
        args = loads(string(item, "arguments"))
    except ValueError:
        args = at(item, "input") or at(item, "action")
    return scene.call(string(item, "name") or "local_shell", args, string(item, "call_id"))


def _take_shell_patch(call: ParsedCall, output: str) -> None:
    """Give a shell command the edits of the patch that it applied, if any."""
    before_patch, has_patch, _ = call.command.partition(patches.BEGIN)
    if not has_patch or _APPLIED not in output:
        return
    folder = call.cwd
    for step in _CHANGE_OF_FOLDER.findall(before_patch):
        folder = absolute(step.strip("\"'"), folder)
    call.edits = patches.edits(call.command, folder)
