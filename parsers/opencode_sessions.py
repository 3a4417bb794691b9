"""OpenCode's stored conversations: a session in its database, named `DATABASE#SESSION`, or `opencode export`'s file."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from parsers import patches, unfamiliar
from parsers.events import Event
from parsers.jsonl import loads
from parsers.opencode import typed
from parsers.tools import Call, Scene
from parsers.values import absolute, at, first, items, mapping, moment, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

USER_SHELL = "The following tool was executed by the user"
LINEAGE = """
    WITH RECURSIVE line(id, parent) AS (
        SELECT id, parent_id FROM session WHERE id = ?
        UNION SELECT session.id, parent_id FROM session JOIN line ON session.id = line.parent)
    SELECT coalesce(parent, id) FROM line"""


class Session(NamedTuple):
    id: str
    root: str  # the session in which a person typed; another one if this is a subagent's
    folder: str
    created: float
    turn_at: Callable[[int], str]  # the root's turn at a time in milliseconds; empty if that is not known


class Message(NamedTuple):
    id: str
    created: int  # milliseconds
    info: Json
    parts: Iterable[Any]


def _open(database: str) -> closing[Connection]:
    return closing(sqlite3.connect(f"file:{quote(database)}?mode=ro", uri=True, timeout=1))


def in_database(database: str, since: float = 0) -> dict[str, str]:
    """Each session's name as a transcript, and its folder. A turn may go on for hours after the row's last update."""
    query = "SELECT id, directory FROM session WHERE time_updated >= ? ORDER BY parent_id IS NOT NULL, time_created"
    try:
        with _open(database) as db:
            return {f"{database}#{id}": string(folder) for id, folder in db.execute(query, [(since - 86400) * 1000])}
    except sqlite3.Error:
        return {}


def last_change(transcript: str) -> float:
    """When the messages of a session in a database last changed; 0 if that cannot be read."""
    database, _, session = transcript.rpartition("#")
    query = "SELECT max(time_updated) FROM part WHERE session_id = ?"
    try:
        with _open(database) as db:
            return float(db.execute(query, [session]).fetchone()[0] or 0) / 1000
    except sqlite3.Error:
        return 0


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    if os.path.isfile(transcript):
        yield from _exported(transcript, cursor)
        return
    database, _, session = transcript.rpartition("#")
    try:
        with _open(database) as db:
            yield from _stored(db, session, transcript, cursor)
    except sqlite3.Error as error:
        raise OSError(f"cannot read {database or transcript}: {error}") from error


def _loaded(data: Any) -> Json:
    try:
        return loads(string(data))
    except ValueError:
        return {}


def _parts(db: Connection, message: str) -> Iterator[Json]:
    return (_loaded(row[0]) for row in db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message]))


def _turn_at(db: Connection, session: str, time: int) -> str:
    """The person's last message by then."""
    query = "SELECT id, data FROM message WHERE session_id = ? AND time_created <= ? ORDER BY time_created DESC"
    asked = (id for id, data in db.execute(query, [session, time]) if _loaded(data).get("role") == "user")
    return next((id for id in asked if typed(list(_parts(db, id)))), "")


def _stored(db: Connection, name: str, transcript: str, cursor: Json) -> Iterator[Event]:
    found = db.execute("SELECT directory, time_created FROM session WHERE id = ?", [name]).fetchone()
    if not found:
        return
    root = db.execute(LINEAGE, [name]).fetchall()[-1][0]
    session = Session(name, root, string(found[0]), moment(found[1]), lambda time: _turn_at(db, root, time))
    yield from _events(session, _messages(db, name, cursor.get("after", (0, ""))), transcript, cursor)


def _messages(db: Connection, session: str, after: tuple[int, str]) -> Iterator[Message]:
    query = "SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY 1, 2"
    for created, id in db.execute(query, [session, *after]).fetchall():
        info = _loaded(db.execute("SELECT max(data) FROM message WHERE id = ?", [id]).fetchone()[0])
        yield Message(id, created, info, _parts(db, id))


def _exported(path: str, cursor: Json) -> Iterator[Event]:
    """An export is rewritten as a whole, so it is read from its start."""
    for document in _documents(path):
        info = mapping(document, "info")
        name = string(info, "id") or os.path.basename(path)
        created = moment(at(info, "time", "created"))
        session = Session(name, string(info, "parentID") or name, string(info, "directory"), created, lambda _: "")
        messages = [
            Message(string(each, "info", "id"), 0, mapping(each, "info"), items(each, "parts"))
            for each in items(document, "messages")
        ]
        yield from _events(session, messages, path, cursor)


def _documents(path: str) -> Iterator[Any]:
    """Entire cuts a long export into several. Older releases of OpenCode print a line of text before theirs."""
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read()
    start = text.find("{")
    while start >= 0:
        document, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        yield document
        start = text.find("{", end)


def _events(session: Session, messages: Iterable[Message], transcript: str, cursor: Json) -> Iterator[Event]:
    """Rows change while a message streams, so the cursor moves only past an answer that is complete."""
    subagent = session.id if session.root != session.id else ""
    turn = cursor.get("turn", "")
    by_user = False
    for id, created, message, parts in messages:
        time = moment(at(message, "time", "created")) or moment(created)
        scene = Scene(
            session.root,
            cwd=string(message, "path", "cwd") or session.folder,
            time=time,
            transcript=transcript,
            turn=turn,
            subagent=subagent,
            model=string(message, "modelID") or string(message, "model", "modelID"),
        )
        done = bool(at(message, "time", "completed"))
        if time < session.created:
            pass  # a fork's copy of its parent's message
        elif message.get("role") == "user":
            said = list(parts)
            by_user = prose(said) == USER_SHELL
            if (text := typed(said)) and subagent:
                turn = session.turn_at(created)
                yield scene.event("spawn", turn=turn)
            elif text:
                turn = id
                yield scene.event("prompt", text=text, turn=turn)
        elif not by_user and message.get("summary") is not True:
            for part in parts:
                yield from _part(scene, mapping(part), done)
            if message.get("finish") == "stop" and not subagent:
                yield scene.event("stop", time=moment(at(message, "time", "completed")) or time)
        if done:
            cursor.update(after=[created, id], turn=turn)


def _part(scene: Scene, part: Json, done: bool) -> Iterator[Event]:
    state = mapping(part, "state")
    span = mapping(state or part, "time")
    scene.shared["time"] = moment(span.get("start")) or scene.shared["time"]
    match part.get("type"):
        case "text" | "reasoning" as kind if done or span.get("end"):
            yield from scene.words("say" if kind == "text" else "think", string(part, "text"))
        case "tool" if state.get("status") != "pending":
            call = scene.call(string(part, "tool"), state.get("input"), string(part, "callID"))
            yield scene.begin(call)
            if state.get("status") not in ("completed", "error"):
                return
            _take_result(call, mapping(state, "metadata"))
            by_guess = not call.edits and not call.command
            if by_guess:
                call.edits, call.text = unfamiliar.written(call.args, call.cwd)
            if call.edits or call.command:
                time = moment(span.get("end")) or scene.shared["time"]
                yield scene.end(call, state["status"] == "completed", time=time, unfamiliar=by_guess)


def _take_result(call: Call, result: Json) -> None:
    """Add what the result knows: whole texts in older releases, else a diff."""
    shown = {
        absolute(first(file, "movePath", "filePath") or "", call.cwd): file for file in items(result, "files")
    } or {edit.path: mapping(result, "filediff") or {"patch": result.get("diff")} for edit in call.edits}
    for edit in call.edits:
        file = shown.get(edit.path)
        if result.get("exists") is False:
            edit.before = ""
        elif first(file, "after") is not None and not at(file, "movePath"):
            edit.before, edit.after = first(file, "before"), first(file, "after")
        elif edit.after is None and (parts := patches.hunks(string(file, "patch"))):
            edit.parts = _indented(parts, "\n".join(f"{old}\n{new}" for _, old, new in edit.parts))


def _indented(parts: list[patches.Part], asked: str) -> list[patches.Part]:
    """OpenCode strips the common indentation from its diffs. The call's arguments usually show what it was."""
    shown = {line.strip(): line for _, old, new in parts for line in (old + new).split("\n") if line.strip()}
    margins = [
        line.removesuffix(bare)
        for line in asked.split("\n")
        if (bare := shown.get(line.strip())) and line.endswith(bare)
    ]
    margin = max(set(margins), key=lambda each: (margins.count(each), each), default="")

    def indent(text: str) -> str:
        return "\n".join(margin + line if line.strip() else line for line in text.split("\n"))

    return [(start, indent(old), indent(new)) for start, old, new in parts]
