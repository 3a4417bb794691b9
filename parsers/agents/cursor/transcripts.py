"""Cursor's stored conversations. Rows have no ids or results, and only prompts have a time, to the minute.

Beside `offset`, a cursor holds the running `turn`, the `clock` of the last row, and whether any row was `stamped` with
a time. For a copy of a chat, its `about` may give the `session`, `subagent` and `time`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from parsers import torn
from parsers.agents.cursor import files
from parsers.agents.cursor.hooks import LAUNCHERS
from parsers.events import IMAGE, Event, derived_id
from parsers.jsonl import Torn
from parsers.log_files import placed_rows
from parsers.tools import Scene
from parsers.values import at, mappings, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

_STEP = 0.001  # seconds from one row to the next, which keeps them in order
_MINUTE = 60
_STAMP = re.compile(
    r"<timestamp>\w+, (?P<month>[A-Z][a-z]{2})\w* (?P<day>\d+), (?P<year>\d{4}),?(?: at)? (?P<clock>\d+:\d\d)(?::\d\d)?"
    r"\s?(?P<half>[AP]M)? \((?:UTC|GMT)(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)</timestamp>"
)


class Launch(NamedTuple):
    """A call that gave a subagent its task."""

    task: str
    turn: str
    time: float


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    identity = _identity(transcript, cursor.get("about", {}))
    cwd = files.workspace(transcript)
    for place, row in placed_rows(transcript, cursor):
        content = at(row, "message", "content")
        role = row.get("role")
        stamp = _stamp(prose(content)) if role == "user" else 0
        _advance_clock(cursor, stamp, identity.time)
        scene = Scene(
            identity.session,
            turn=cursor.get("turn", ""),
            subagent=identity.subagent,
            cwd=cwd,
            transcript=transcript,
            time=cursor["clock"],
        )
        if role == "user" and scene.subagent:
            yield from _spawn(scene, prose(content), cursor)
        elif role == "user":
            yield from _prompt(scene, prose(content), place, cursor)
        elif role == "assistant":
            yield from _answer(scene, content)
        elif isinstance(row, Torn):
            yield from _torn(scene, row, cursor)


def _identity(transcript: str, about: Json) -> files.Identity:
    own = files.identity(transcript)
    return files.Identity(
        session=about.get("session", own.session),
        subagent=about.get("subagent", own.subagent),
        time=about.get("time", own.time),
    )


def _advance_clock(cursor: Json, stamp: float, file_time: float) -> None:
    if stamp and not cursor.get("stamped"):
        cursor["stamped"] = True
        cursor["clock"] = stamp  # the file's own time was only a stand-in
    else:
        cursor["clock"] = max(stamp, cursor.get("clock", file_time) + _STEP)


def _stamp(message: str) -> float:
    """The time above a prompt, such as `Saturday, May 23, 2026, 10:15 AM (UTC+2)`; 0 if there is none."""
    found = _STAMP.search(message.partition("<user_query>")[0])
    if not found:
        return 0
    text = " ".join(found.group("year", "month", "day", "clock")) + (found["half"] or "")
    try:
        local = datetime.strptime(text, "%Y %b %d %I:%M%p" if found["half"] else "%Y %b %d %H:%M")
    except ValueError:
        return 0
    offset = int(found["hours"] or 0) * 3600 + int(found["minutes"] or 0) * 60
    if found["sign"] == "-":
        offset = -offset
    return local.replace(tzinfo=UTC).timestamp() - offset


def _torn(scene: Scene, row: Torn, cursor: Json) -> Iterator[Event]:
    """If the lost row may have been a prompt, what follows belongs to no earlier one."""
    role = torn.field(row, "role")
    may_be_prompt = role == "user" or not (role or torn.field(row, "type"))
    if may_be_prompt and not scene.subagent:
        cursor["turn"] = torn.turn_name(scene.session, cursor)
        cursor["clock"] = max(cursor["clock"], _stamp(row.text))
        yield scene.in_turn(cursor["turn"]).event("wake", text=torn.words(row))


def _query(message: str) -> str:
    """What was typed, without what Cursor put around it."""
    return message.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()


def _prompt(scene: Scene, message: str, place: int, cursor: Json) -> Iterator[Event]:
    if "<user_query>" in message:
        cursor["turn"] = derived_id(scene.session, str(place))
        yield scene.in_turn(cursor["turn"]).event("prompt", text=_query(message) or IMAGE)


def _spawn(scene: Scene, message: str, cursor: Json) -> Iterator[Event]:
    """A subagent is given its task."""
    known_time = cursor["clock"] if cursor.get("stamped") else 0
    task = _query(message) or message
    launch = _launch(scene.transcript, task, known_time)
    if launch:
        cursor["turn"] = launch.turn
        cursor["clock"] = max(known_time, launch.time)
    scene.turn = cursor.setdefault("turn", derived_id(scene.subagent))  # no prompt, rather than a guess
    scene.time = cursor["clock"]
    yield scene.event("spawn")
    yield from scene.words("task", task)


def _launch(transcript: str, task: str, time: float) -> Launch | None:
    """The parent's last call before `time` that gave this task; or else its only turn that gave any."""
    parent = files.parent_chat(transcript)
    if not parent:
        return None
    launches = _launches(parent, os.path.getsize(parent))
    if time:
        launches = [launch for launch in launches if launch.time < time + _MINUTE]
    same_task = [launch for launch in launches if launch.task and launch.task in task]
    if same_task:
        return max(same_task, key=lambda launch: (len(launch.task), launch.time))
    turns = {launch.turn for launch in launches}
    return launches[0] if len(turns) == 1 else None


@lru_cache(maxsize=16)
def _launches(parent: str, size: int) -> list[Launch]:
    """`size` is only for the cache, so that a chat that has grown is read again."""
    begins = (event for event in read(parent, {}) if event.kind == "begin")
    return [Launch(event.text, event.turn, event.time) for event in begins if event.call.tool in LAUNCHERS]


def _answer(scene: Scene, content: Any) -> Iterator[Event]:
    yield from scene.words("say", prose(content).replace("[REDACTED]", ""))  # where its reasoning was
    for block in mappings(content):
        if block.get("type") == "tool_use":
            yield from _tool_use(scene, block)


def _tool_use(scene: Scene, block: Json) -> Iterator[Event]:
    call = scene.call(string(block, "name"), block.get("input"))
    yield from scene.words("say", call.message())
    begin = scene.begin(call)
    if call.tool in LAUNCHERS:
        begin.text = string(call.args, "prompt").strip()
    yield begin
    call.guess_edits()
    if call.edits and not call.cwd:  # a copy does not say where the agent worked
        call.cwd = os.path.dirname(call.edits[0].path)
    if call.writes():
        yield scene.end(call)
