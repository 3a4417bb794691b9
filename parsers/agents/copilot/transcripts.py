"""Copilot CLI's stored conversations, under `~/.copilot/session-state`.

Beside `offset`, a cursor holds:

    session, cwd, model  the last that a row named
    idle                 whether the agent has ended its turn
    unprompted           the running turn, if no prompt started it
    pending              the calls that await their results
    unanswered           whether a result has been lost since the last call began
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from parsers import formats, patches, torn
from parsers.agents.copilot.hooks import arguments, sessions_folder, typed
from parsers.events import Edit, Event, Response, derived_id
from parsers.ids import looks_random
from parsers.jsonl import Torn
from parsers.log_files import logs, placed_rows, row_at
from parsers.pending import Pending
from parsers.tools import ParsedCall, Scene
from parsers.values import mapping, moment, number, string

if TYPE_CHECKING:
    from parsers.events import Json

_LAUNCHED = re.compile(r"(?:in (?:detached )?background with (?:agent_id|shellId)|<command with shellId): ([\w-]+)")


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    for path in logs(sessions_folder(), "*/events", since):
        if formats.may_be_within(path, roots):
            yield path


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        _track_session(row, transcript, cursor)
        if not cursor.get("session"):
            continue
        _track_settings(row, cursor)
        scene = _scene(row, transcript, cursor)
        if isinstance(row, Torn):
            yield from _torn(scene, row, cursor)
        else:
            yield from _row(scene, row, place, cursor)


def _track_session(row: Json, transcript: str, cursor: Json) -> None:
    if isinstance(row, Torn) and not cursor.get("session"):
        cursor["session"] = torn.field(row, "sessionId") or os.path.basename(os.path.dirname(transcript))
        cursor["cwd"] = torn.field(row, "cwd")
    elif row.get("type") == "session.start":
        cursor["session"] = string(row, "data", "sessionId")


def _track_settings(row: Json, cursor: Json) -> None:
    if string(row, "type").startswith("session.") and not string(row, "agentId"):
        data = mapping(row, "data")
        cursor["cwd"] = string(data, "context", "cwd") or string(data, "cwd") or cursor.get("cwd", "")
        cursor["model"] = string(data, "selectedModel") or string(data, "newModel") or cursor.get("model", "")


def _scene(row: Json, transcript: str, cursor: Json) -> Scene:
    subagent = string(row, "agentId")
    has_own_turn = subagent or row.get("type") == "user.message"
    return Scene(
        cursor["session"],
        turn="" if has_own_turn else cursor.get("unprompted", ""),
        subagent=subagent,
        model=string(row, "data", "model") or cursor.get("model", ""),
        cwd=cursor.get("cwd", ""),
        transcript=transcript,
        time=moment(row.get("timestamp")),
    )


def _row(scene: Scene, row: Json, place: int, cursor: Json) -> Iterator[Event]:
    data = mapping(row, "data")
    match row.get("type"):
        case "subagent.started" if scene.subagent:
            yield scene.event("spawn")
        case "user.message" if scene.subagent:
            yield from scene.words("task", typed(string(data, "content")))
        case "user.message" if data.get("source") in (None, "user"):
            yield from _user_message(scene, data, cursor)
        case "system.notification" if not scene.subagent:
            yield from _notified(scene, mapping(data, "kind"), cursor)
        case "assistant.message":
            yield from _answer(scene, data, cursor)
        case "tool.execution_start":
            yield from _begin(scene, data, place, cursor)
        case "tool.execution_complete":
            yield from _end(scene, data, cursor)
        case "session.usage_record":
            yield _usage(scene, mapping(data, "usage"))


def _usage(scene: Scene, usage: Json) -> Event:
    """Its input includes the cache, and its output the reasoning. Its `cost` has no known unit."""
    scene.model = string(usage, "model") or scene.model
    name = string(usage, "accounting", "usageId")
    if not looks_random(name):
        name = derived_id(name, str(number(usage, "accounting", "sequence")), repr(scene.time))
    cached = number(usage, "cacheReadTokens")
    fresh = number(usage, "inputTokens") - cached
    return scene.usage(Response(name, input=fresh, cached=cached, output=number(usage, "outputTokens")))


def _torn(scene: Scene, row: Torn, cursor: Json) -> Iterator[Event]:
    """If the lost row may have been a prompt, what follows belongs to no earlier one."""
    kind = torn.field(row, "type")
    if kind in ("", "user.message") and torn.field(row, "delivery") != "steering":
        cursor["unprompted"] = torn.turn_name(scene.session, cursor)
        yield scene.in_turn(cursor["unprompted"]).event("wake", text=torn.words(row))
    elif kind == "tool.execution_complete":
        cursor["unanswered"] = True  # unless the row is written again


def _notified(scene: Scene, about: Json, cursor: Json) -> Iterator[Event]:
    """A background task's end sets an idle agent to work again, for the prompt that launched the task."""
    task = string(about, "agentId") or string(about, "shellId")
    if task and cursor.pop("idle", None):
        cursor["unprompted"] = derived_id(scene.session, str(cursor["offset"]))
        yield scene.in_turn(cursor["unprompted"]).event("wake", task=task)


def _user_message(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    text = typed(string(message, "content")).strip()
    if not text or message.get("isAutopilotContinuation"):
        return
    if message.get("delivery") == "steering":
        yield scene.event("steer", text=text)
        return
    cursor.pop("unprompted", None)
    cursor.pop("idle", None)
    Pending(cursor).abandon()
    yield scene.event("prompt", text=text)


def _answer(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    yield from scene.words("think", string(message, "reasoningText"))
    yield from scene.words("say", string(message, "content"))
    if scene.subagent:
        return
    if message.get("toolRequests") or message.get("parentToolCallId"):
        cursor.pop("idle", None)
    else:
        cursor["idle"] = True
        yield scene.event("stop", text=string(message, "content"))


def _call(scene: Scene, start: Json) -> ParsedCall:
    return scene.call(string(start, "toolName"), arguments(start.get("arguments")))


def _begin(scene: Scene, start: Json, place: int, cursor: Json) -> Iterator[Event]:
    pending = Pending(cursor)
    if cursor.pop("unanswered", None):
        pending.abandon(scene.subagent)
    pending.add(string(start, "toolCallId"), place, subagent=scene.subagent, time=scene.time)
    call = _call(scene, start)
    yield from scene.words("say", call.message())
    yield scene.begin(call)


def _end(scene: Scene, result: Json, cursor: Json) -> Iterator[Event]:
    request = Pending(cursor).take(string(result, "toolCallId"), scene.subagent)
    if not request:
        return
    call = _call(scene, mapping(row_at(scene.transcript, request["place"]), "data"))
    if call.tool == "create":  # it refuses a file that exists
        call.mark_created()
    else:
        for edit in call.edits:
            _take_diff(edit, string(result, "result", "detailedContent"))
    may_detach = call.command or call.tool == "task"
    launched = _LAUNCHED.search(string(result, "result", "content")) if may_detach else None
    if launched:
        yield scene.event("detach", task=launched[1])
    call.guess_edits()
    if call.writes():
        yield scene.end(call, ok=result.get("success") is True, began=request["time"])


def _take_diff(edit: Edit, shown: str) -> None:
    """Put what was written in place of what was asked for, which the tool may have indented differently."""
    if edit.after is not None:
        return
    diff = shown.partition(f"\n+++ b{edit.path}\n")[2].partition("\ndiff --git ")[0]
    parts = patches.hunks(diff)
    if not parts:
        return
    start, old, new = parts[-1]
    if old.endswith("\n\n") and new.endswith("\n\n"):  # the diff counts a final newline as one more line
        parts[-1] = (start, old[:-1], new[:-1])
    edit.parts = parts
