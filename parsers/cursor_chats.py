"""Cursor's stored conversations, under `~/.cursor/projects/PROJECT/agent-transcripts`.

A chat is `ID.jsonl` or `ID/ID.jsonl`, and a subagent's is `PARENT/subagents/ID.jsonl`. Rows have no ids or results, and
only prompts have a time, to the minute. For a copy, `cursor["about"]` may give the `session`, `subagent` and `time`.
"""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from parsers import formats, torn, unfamiliar
from parsers.cursor import LAUNCHERS
from parsers.events import Event, derived_id
from parsers.jsonl import Torn
from parsers.tools import Scene
from parsers.values import at, files, first, items, logs, placed_rows, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

_STEP = 0.001  # seconds from one row to the next, which keeps them in order
_MINUTE = 60
_STAMP = re.compile(
    r"<timestamp>\w+, (?P<month>[A-Z][a-z]{2})\w* (?P<day>\d+), (?P<year>\d{4}),?(?: at)? (?P<clock>\d+:\d\d)(?::\d\d)?"
    r"\s?(?P<half>[AP]M)? \((?:UTC|GMT)(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\)</timestamp>"
)
_PATH = re.compile(r'"(?:path|working_directory|target_directory)":\s*"(/[^"\\]*)"')


class Launch(NamedTuple):
    """A call that gave a subagent its task."""

    task: str
    turn: str
    time: float


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    """The chats of workspaces in these folders, and those of other workspaces that name a file in them."""
    places = {form(root) for root in roots for form in (os.path.abspath, os.path.realpath)}
    for project in files(os.path.expanduser("~/.cursor/projects"), "*"):
        chats = [path for depth in ("*", "*/*") for path in logs(project, f"agent-transcripts/{depth}", since)]
        chats += logs(project, "agent-transcripts/*/subagents/*", since)
        if chats and not any(_is_within(_slug(os.path.basename(project)), place) for place in places):
            chats = [path for path in chats if _mentions(path, places)]
        parents = [parent for path in chats if (parent := _parent_chat(path))]
        yield from dict.fromkeys(parents + chats)


def _slug(path: str) -> str:
    """A folder as a project's name. Some releases give a dash to each other character, and some to each run of them."""
    return re.sub("[^A-Za-z0-9]+", "-", path).strip("-")


def _is_within(project: str, root: str) -> bool:
    return project == _slug(root) or bool(_folder_named(project, root))


def _folder_named(project: str, folder: str = "/", depth: int = 32) -> str:
    """A folder that a project's name stands for, in or below `folder`; empty if there is none."""
    name = _slug(folder)
    if name == project:
        return folder
    if not depth or (name and not project.startswith(name + "-")):
        return ""
    try:
        entries = sorted(os.listdir(folder))
    except OSError:
        return ""
    paths = (os.path.join(folder, entry) for entry in entries)
    return next(filter(None, (_folder_named(project, path, depth - 1) for path in paths)), "")


def _mentions(path: str, places: set[str]) -> bool:
    names = {json.dumps(place + "/", ensure_ascii=escaped)[:-1] for place in places for escaped in (False, True)}
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return any(text.find(name.encode(errors="replace")) >= 0 for name in names)
    except (OSError, ValueError):  # just moved, or empty
        return False


def _parent_chat(path: str) -> str:
    """The chat that launched this one; empty if it is no subagent's, or the parent is gone."""
    folder, _, name = os.path.dirname(path).rpartition("/")
    candidates = (f"{folder}/{os.path.basename(folder)}.jsonl", f"{folder}.jsonl")
    return next(filter(os.path.isfile, candidates), "") if name == "subagents" else ""


def _workspace(path: str) -> str:
    """The folder that the agent worked in. The project's name is ambiguous, so the chat's own paths come first."""
    store, found, _ = path.rpartition("/agent-transcripts/")
    if not found:
        return ""
    project = _slug(os.path.basename(store))
    for folder in dict.fromkeys(_PATH.findall(formats.head_of(path).decode(errors="replace"))):
        while len(_slug(folder)) > len(project):
            folder = os.path.dirname(folder)
        if _slug(folder) == project:
            return str(folder)
    return _folder_named(project)


def _identity(path: str) -> Json:
    """What a chat's place tells of it. It began no later than its last change, or than its own folder's."""
    name = os.path.basename(path).removesuffix(".jsonl")
    folder = os.path.dirname(path)
    status = os.stat(path)
    times = [status.st_mtime, getattr(status, "st_birthtime", status.st_mtime)]
    if os.path.basename(folder) == name:
        times.append(os.path.getmtime(folder))
    if os.path.basename(folder) == "subagents":
        return {"session": os.path.basename(os.path.dirname(folder)), "subagent": name, "time": min(times)}
    return {"session": name, "subagent": "", "time": min(times)}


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
    return local.replace(tzinfo=UTC).timestamp() + (offset if found["sign"] == "-" else -offset)


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    about = _identity(transcript) | cursor.get("about", {})
    cwd = _workspace(transcript)
    for place, row in placed_rows(transcript, cursor):
        content = at(row, "message", "content")
        stamp = _stamp(prose(content)) if row.get("role") == "user" else 0
        if stamp and not cursor.get("stamped"):
            cursor.update(stamped=True, clock=stamp)  # the file's own time was only a stand-in
        else:
            cursor["clock"] = max(stamp, cursor.get("clock", about["time"]) + _STEP)
        shared = {"cwd": cwd, "transcript": transcript, "subagent": about["subagent"]}
        scene = Scene(about["session"], time=cursor["clock"], turn=cursor.get("turn", ""), **shared)
        if row.get("role") == "user":
            yield from _addressed(scene, prose(content), place, cursor)
        elif row.get("role") == "assistant":
            yield from _answer(scene, content)
        elif isinstance(row, Torn) and _may_be_prompt(row) and not about["subagent"]:
            cursor["turn"] = torn.turn_name(scene.session, cursor)
            cursor["clock"] = max(cursor["clock"], _stamp(row.text))
            yield scene.event("wake", turn=cursor["turn"], text=torn.words(row))


def _may_be_prompt(row: Torn) -> bool:
    role = torn.field(row, "role")
    return role == "user" or not (role or torn.field(row, "type"))


def _addressed(scene: Scene, message: str, place: int, cursor: Json) -> Iterator[Event]:
    text = message.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()
    if scene.shared["subagent"]:
        launch = _launch(scene.shared["transcript"], text or message, cursor["clock"] if cursor.get("stamped") else 0)
        if launch:
            cursor["turn"] = launch.turn
            cursor["clock"] = max(cursor["clock"], launch.time) if cursor.get("stamped") else launch.time
        cursor.setdefault("turn", derived_id(scene.shared["subagent"]))  # no prompt, rather than a guess
        yield scene.event("spawn", turn=cursor["turn"], time=cursor["clock"])
    elif "<user_query>" in message:
        cursor["turn"] = derived_id(scene.session, str(place))
        yield scene.event("prompt", text=text or "[image]", turn=cursor["turn"])


def _launch(transcript: str, task: str, time: float) -> Launch | None:
    """The parent's last call before `time` that gave this task; or else its only turn that gave any."""
    parent = _parent_chat(transcript)
    launches = _launches(parent, os.path.getsize(parent)) if parent else []
    earlier = [launch for launch in launches if not time or launch.time < time + _MINUTE]
    same_task = [launch for launch in earlier if launch.task and launch.task in task]
    if same_task:
        return max(same_task, key=lambda launch: (len(launch.task), launch.time))
    return earlier[0] if len({launch.turn for launch in earlier}) == 1 else None


@lru_cache(maxsize=16)
def _launches(parent: str, size: int) -> list[Launch]:
    calls = (event for event in read(parent, {}) if event.kind == "begin" and event.call.tool in LAUNCHERS)
    return [Launch(event.text, event.turn, event.time) for event in calls]


def _answer(scene: Scene, content: Any) -> Iterator[Event]:
    yield from scene.words("say", prose(content).replace("[REDACTED]", ""))  # where its reasoning was
    for block in items(content):
        if at(block, "type") != "tool_use":
            continue
        call = scene.call(first(block, "name") or "", block.get("input"))
        yield scene.begin(call, text=string(call.args, "prompt").strip() if call.tool in LAUNCHERS else "")
        by_guess = not call.edits and not call.command
        if by_guess:
            call.edits, call.text = unfamiliar.written(call.args, call.cwd)
        if call.edits:
            call.cwd = call.cwd or os.path.dirname(call.edits[0].path)  # a copy does not say where the agent worked
        if call.edits or call.command:
            yield scene.end(call, unfamiliar=by_guess)
