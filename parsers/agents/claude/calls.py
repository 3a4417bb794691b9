"""The tool calls in Claude Code's transcripts: a request in one of the model's rows, and its result in a later one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from parsers import unfamiliar
from parsers.agents.claude import edits, usage
from parsers.agents.claude.position import ReadingPosition
from parsers.agents.claude.rows import blocks_of, implied_use, launched_task, results_of, subagent_of, summary
from parsers.agents.claude.vocabulary import EDIT_TOOLS, typed
from parsers.events import Event, ToolCall
from parsers.ids import looks_random
from parsers.pending import Pending
from parsers.values import mapping, moment, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

_SUBAGENT_TOOLS = ("Task", "Agent")
_LAUNCHERS = ("Bash", *_SUBAGENT_TOOLS)
_PLAN_TOOL = "ExitPlanMode"
_REJECTED = "The user doesn't want to"
_NEVER_RAN = (_REJECTED, "<tool_use_error>", "Permission ", "Claude requested permissions", "PreToolUse:")


def begin(position: ReadingPosition, row: Json, block: Json, index: int) -> Iterator[Event]:
    """The events of a `tool_use` block, which is at `index` in its row."""
    tool = string(block, "name")
    call = string(block, "id")
    arguments = mapping(block, "input")
    if tool == _PLAN_TOOL and string(arguments, "plan"):  # the person reads it, and answers it
        yield position.event("say", row, arguments["plan"])
    command = string(arguments, "command") if tool == "Bash" else ""
    event = Event("begin", position.context(row), call=ToolCall(call, tool, command=command), detail=summary(arguments))
    Pending(position.cursor).add(call, position.place, index=index, turn=event.turn, subagent=event.subagent)
    if tool in _SUBAGENT_TOOLS:
        position.remember("tasks", call, event.turn)
    yield event


def results(position: ReadingPosition, row: Json) -> Iterator[Event]:
    """The events of the `tool_result` blocks in a row."""
    blocks = results_of(row)
    result = mapping(row, "toolUseResult") if len(blocks) == 1 else {}  # with several, it is not known whose it is
    for block in blocks:
        yield from _end(position, row, block, result)
        reason = "" if subagent_of(row) else _reason_for_rejection(block)
        if reason:
            yield position.event("steer", row, reason)


def _reason_for_rejection(block: Json) -> str:
    """What the person said on turning a call down."""
    answer = prose(block.get("content")) if block.get("is_error") else ""
    if not answer.startswith(_REJECTED):
        return ""
    said = answer.partition("the user said:\n")[2]
    return typed(said.partition("\n\nNote: The user's next message")[0])


def _use(position: ReadingPosition, request: Json) -> Json:
    """The block that made a pending call."""
    blocks = blocks_of(position.earlier(request["place"]))
    return blocks[request["index"]] if request["index"] < len(blocks) else {}


def _take_request(position: ReadingPosition, row: Json, call: str, result: Json) -> Json | None:
    """The request that a result answers: the oldest with its id and, if the id may repeat, with its file."""
    pending = Pending(position.cursor)
    name = os.path.basename(string(result, "filePath"))
    must_match_file = bool(name) and not looks_random(call)
    for request in pending.named(call, subagent_of(row)):
        if not must_match_file or string(_use(position, request), "input", "file_path").endswith(name):
            pending.remove(request)
            return request
    return None


def _end(position: ReadingPosition, row: Json, block: Json, result: Json) -> Iterator[Event]:
    call = string(block, "tool_use_id")
    request = _take_request(position, row, call, result)
    use = _use(position, request) if request else implied_use(result)
    tool = string(use, "name")
    event = _bare_end(position, row, ToolCall(call, tool), request)

    task = launched_task(block, result) if tool in _LAUNCHERS else ""
    if task:
        context = position.context(row)
        context.turn = event.turn
        yield Event("detach", context, task=task)
        if tool in _SUBAGENT_TOOLS:
            yield usage.of_launch(context, task)

    arguments = mapping(use, "input")
    approved_plan = string(result, "plan") if tool == _PLAN_TOOL else ""
    if approved_plan and not string(arguments, "plan"):  # some releases leave it out of the request
        yield position.event("say", row, approved_plan)
    if tool == "Bash":
        event.call.failed = bool(block.get("is_error"))
        if _has_run(row, block):
            yield _shell_end(event, arguments, result)
    elif block.get("is_error"):
        return
    elif tool in EDIT_TOOLS:
        yield from _edit_end(event, arguments, block, result)
    else:
        yield from _unfamiliar_end(event, arguments)


def _bare_end(position: ReadingPosition, row: Json, call: ToolCall, request: Json | None) -> Event:
    """An `end` that does not yet say what the call did. Its turn, model and folder are those of its request."""
    context = position.context(row)
    if request:
        asked = position.earlier(request["place"])
        context.turn = request["turn"]
        context.model = string(asked, "message", "model")
        context.cwd = string(asked, "cwd") or context.cwd
        call.began = moment(asked.get("timestamp"))
    return Event("end", context, call=call)


def _has_run(row: Json, block: Json) -> bool:
    """Whether a shell command ran at all. One that failed, or was stopped, may still have written files."""
    if not block.get("is_error") or row.get("toolCallEnded") == "stopped_during_run":
        return True
    return not (row.get("toolDenialKind") or prose(block.get("content")).startswith(_NEVER_RAN))


def _shell_end(event: Event, arguments: Json, result: Json) -> Event:
    event.call.command = string(arguments, "command")
    event.call.edits = edits.of_shell(result, event.cwd)
    event.call.background = bool(arguments.get("run_in_background") or result.get("backgroundTaskId"))
    return event


def _edit_end(event: Event, arguments: Json, block: Json, result: Json) -> Iterator[Event]:
    if not result and prose(block.get("content")).startswith("File created"):  # all that a subagent's rows tell
        result = {"type": "create"}
    edit = edits.of_tool(event.call.tool, arguments, result, event.cwd)
    if not edit:
        return
    event.call.edits = [edit]
    if result.get("userModified"):
        event.text = edits.proposal(arguments)
    yield event


def _unfamiliar_end(event: Event, arguments: Json) -> Iterator[Event]:
    event.call.edits, event.text = unfamiliar.written(arguments, event.cwd)
    event.call.unfamiliar = True
    if event.call.edits:
        yield event
