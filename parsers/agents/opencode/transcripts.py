"""OpenCode's stored conversations as events. A cursor holds the running `turn`, and the message to go on `after`."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from parsers import patches
from parsers.agents.opencode import sessions
from parsers.agents.opencode.hooks import current_database, data_folder, typed
from parsers.agents.opencode.sessions import MessageRow, SessionRow
from parsers.events import Edit, Event, Response
from parsers.log_files import files, within
from parsers.tools import ParsedCall, Scene
from parsers.values import absolute, amount, at, first, items, mapping, moment, number, prose, string

if TYPE_CHECKING:
    from parsers.events import Json, Part

_USER_SHELL = "The following tool was executed by the user"


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    databases = {current_database(), *files(data_folder(), "opencode*.db")}  # each release channel has its own
    for database in sorted(databases):
        for transcript, folder in sessions.in_database(database, since).items():
            if within(folder, roots):
                yield transcript


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    if os.path.isfile(transcript):
        for exported in sessions.exported(transcript):
            yield from _events(exported, transcript, cursor)
        return
    database, _, name = transcript.rpartition("#")
    try:
        with sessions.connect(database) as db:
            session = sessions.stored(db, name, cursor.get("after", (0, "")))
            if session:
                yield from _events(session, transcript, cursor)
    except sqlite3.Error as error:
        raise OSError(f"cannot read {database or transcript}: {error}") from error


def _events(session: SessionRow, transcript: str, cursor: Json) -> Iterator[Event]:
    """Rows change while a message streams, so the cursor moves only past an answer that is complete."""
    turn = cursor.get("turn", "")
    is_users_command = False  # the answers that follow are then the output of a shell command that the person ran
    for message in session.messages:
        scene = _scene(session, message, transcript, turn)
        if scene.time < session.created:
            pass  # a fork's copy of its parent's message
        elif message.info.get("role") == "user":
            parts = list(message.parts)
            is_users_command = prose(parts) == _USER_SHELL
            text = typed(parts)
            if text:
                turn = session.turn_at(message.created) if scene.subagent else message.id
                yield from _turn_start(scene.in_turn(turn), text)
        elif message.info.get("summary") is True:  # of the conversation so far, which it replaces
            yield from _usage(scene, message, [])
        elif not is_users_command:
            yield from _answer(scene, message)
        if _is_complete(message):
            cursor["after"] = [message.created, message.id]
            cursor["turn"] = turn


def _scene(session: SessionRow, message: MessageRow, transcript: str, turn: str) -> Scene:
    info = message.info
    return Scene(
        session.root,
        turn=turn,
        subagent=session.id if session.root != session.id else "",
        model=string(info, "modelID") or string(info, "model", "modelID"),
        cwd=string(info, "path", "cwd") or session.folder,
        transcript=transcript,
        time=moment(at(info, "time", "created")) or moment(message.created),
    )


def _is_complete(message: MessageRow) -> bool:
    return bool(at(message.info, "time", "completed"))


def _turn_start(scene: Scene, text: str) -> list[Event]:
    if scene.subagent:
        return [scene.event("spawn"), scene.event("task", text=text)]
    return [scene.event("prompt", text=text)]


def _answer(scene: Scene, message: MessageRow) -> Iterator[Event]:
    part_scene = scene  # a part with no time of its own has that of the one before
    steps = []
    for part in map(mapping, message.parts):
        state = mapping(part, "state")
        span = mapping(state or part, "time")
        part_scene = part_scene.at_time(moment(span.get("start")))
        if part.get("type") == "tool":
            yield from _tool_part(part_scene, part, moment(span.get("end")))
        elif part.get("type") == "step-finish":
            steps.append(part)
        elif _is_complete(message) or span.get("end"):
            yield from _text_part(part_scene, part)
    yield from _usage(scene, message, steps)
    if message.info.get("finish") == "stop" and not scene.subagent:
        yield scene.at_time(moment(at(message.info, "time", "completed"))).event("stop")


def _usage(scene: Scene, message: MessageRow, steps: list[Json]) -> Iterator[Event]:
    """A message has the counts of its last step, which is usually its only one. No two kinds of token overlap."""
    counts = steps if len(steps) > 1 else [message.info]

    def tokens(*keys: str) -> int:
        return sum(number(each, "tokens", *keys) for each in counts)

    response = Response(
        message.id,
        input=tokens("input") + tokens("cache", "write"),
        cached=tokens("cache", "read"),
        output=tokens("output") + tokens("reasoning"),
        cost=sum(amount(each, "cost") for each in counts),  # 0 for a model whose price it does not know
    )
    if response.input or response.output:
        yield scene.usage(response)


def _text_part(scene: Scene, part: Json) -> list[Event]:
    match part.get("type"):
        case "text":
            return scene.words("say", string(part, "text"))
        case "reasoning":
            return scene.words("think", string(part, "text"))
    return []


def _tool_part(scene: Scene, part: Json, ended: float) -> Iterator[Event]:
    state = mapping(part, "state")
    status = state.get("status")
    if status == "pending":
        return
    call = scene.call(string(part, "tool"), state.get("input"), string(part, "callID"))
    yield from scene.words("say", call.message())
    yield scene.begin(call)
    if status not in ("completed", "error"):
        return
    _take_result(call, mapping(state, "metadata"))
    call.guess_edits()
    if call.writes():
        yield scene.end(call, ok=status == "completed", ended=ended)


def _take_result(call: ParsedCall, result: Json) -> None:
    """Add to a call's edits what its result knows."""
    if result.get("exists") is False:
        call.mark_created()
        return
    by_path = {absolute(first(file, "movePath", "filePath") or "", call.cwd): file for file in items(result, "files")}
    only_file = mapping(result, "filediff") or {"patch": result.get("diff")}
    for edit in call.edits:
        _take_file(edit, mapping(by_path.get(edit.path)) if by_path else only_file)


def _take_file(edit: Edit, file: Json) -> None:
    """A result has a file's whole texts in older releases, and else a diff."""
    after = first(file, "after")
    if after is not None and not file.get("movePath"):
        edit.before = first(file, "before")
        edit.after = after
    elif edit.after is None:
        parts = patches.hunks(string(file, "patch"))
        if parts:
            margin = _margin(parts, edit.parts)
            edit.parts = [(start, _indented(old, margin), _indented(new, margin)) for start, old, new in parts]


def _margin(shown: Sequence[Part], asked: Sequence[Part]) -> str:
    """OpenCode strips the common indentation from its diffs. The call's arguments usually show what it was."""
    shown_lines = [line for _, old, new in shown for line in (old + new).split("\n")]
    by_content = {line.strip(): line for line in shown_lines if line.strip()}
    margins = []
    for _, old, new in asked:
        for line in f"{old}\n{new}".split("\n"):
            stripped = by_content.get(line.strip())
            if stripped and line.endswith(stripped):
                margins.append(line.removesuffix(stripped))
    return max(set(margins), key=lambda margin: (margins.count(margin), margin), default="")


def _indented(text: str, margin: str) -> str:
    return "\n".join(margin + line if line.strip() else line for line in text.split("\n"))
