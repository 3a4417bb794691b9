"""OpenCode: what prov's plugin (`prov/install/opencode.js`) sends, and the sessions in OpenCode's SQLite database.

A transcript is named `DATABASE#SESSION`.
"""

from __future__ import annotations

import os

from parsers import patches
from parsers.jsonl import loads
from parsers.tools import Call, Scene
from parsers.values import absolute, at, files, first, home, items, mapping, moment, prose, required, string, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from contextlib import closing
    from sqlite3 import Connection
    from typing import Any

    from parsers.events import Event, Json

NAME = "opencode"
RESUME = "opencode --session {session}"

USER_SHELL = "The following tool was executed by the user"
LINEAGE = """
    WITH RECURSIVE line(id, parent) AS (
        SELECT id, parent_id FROM session WHERE id = ?
        UNION SELECT session.id, parent_id FROM session JOIN line ON session.id = line.parent)
    SELECT coalesce(parent, id) FROM line"""


def _data() -> str:
    return os.path.join(home("XDG_DATA_HOME", "~/.local/share"), "opencode")


def _database() -> str:
    return os.path.join(_data(), os.environ.get("OPENCODE_DB") or "opencode.db")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    session, subagent = required(payload, "session"), string(payload, "subagent")
    shared = {name: string(payload, name) for name in ("cwd", "turn", "model")}
    scene = Scene(session, subagent=subagent, transcript=f"{_database()}#{subagent or session}", **shared)
    call = scene.call(string(payload, "tool"), payload.get("args"), string(payload, "call"))
    match required(payload, "event"):
        case "before":
            return scene.before(call)
        case "after" | "failed" as name:
            return scene.after(call, name == "after")
        case "message":
            return [scene.event("spawn")] if subagent else scene.words("prompt", _typed(items(payload, "parts")))
        case "created" if not subagent:
            return [scene.event("start")]
        case "idle" if not subagent:
            return [scene.event("stop")]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return context


def _typed(parts: list[Any]) -> str:
    """What the person wrote. Attached files and OpenCode's own messages are `synthetic` parts."""
    own = [part for part in parts if not at(part, "synthetic")]
    text = prose([part if at(part, "type") == "text" else string(part, "prompt") for part in own])
    inner = text[1:-1]
    if " " in text and text[0] == text[-1] == '"' and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')  # `opencode run` quotes an argument that has a space
    return text


def _open(database: str) -> closing[Connection]:
    import sqlite3
    from contextlib import closing
    from urllib.parse import quote

    return closing(sqlite3.connect(f"file:{quote(database)}?mode=ro", uri=True, timeout=1))


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    for database in sorted({_database(), *files(_data(), "opencode*.db")}):  # each release channel has its own
        yield from (name for name, folder in sessions_in(database, since).items() if within(folder, roots))


def sessions_in(database: str, since: float = 0) -> dict[str, str]:
    """Each session's name as a transcript, and its folder. A turn may go on for hours after the row's last update."""
    import sqlite3

    query = "SELECT id, directory FROM session WHERE time_updated >= ? ORDER BY parent_id IS NOT NULL, time_created"
    try:
        with _open(database) as db:
            return {f"{database}#{id}": string(folder) for id, folder in db.execute(query, [(since - 86400) * 1000])}
    except sqlite3.Error:
        return {}


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    import sqlite3

    database, _, session = transcript.rpartition("#")
    try:
        with _open(database) as db:
            yield from _session(db, session, transcript, cursor)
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
    return next((id for id in asked if _typed(list(_parts(db, id)))), "")


def _session(db: Connection, session: str, transcript: str, cursor: Json) -> Iterator[Event]:
    """Rows change while a message streams, so the cursor moves only past an answer that is complete."""
    found = db.execute("SELECT directory, time_created FROM session WHERE id = ?", [session]).fetchone()
    if not found:
        return
    root = db.execute(LINEAGE, [session]).fetchall()[-1][0]
    subagent, turn, by_user = session if root != session else "", cursor.get("turn", ""), False
    query = "SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY 1, 2"
    for created, id in db.execute(query, [session, *cursor.get("after", (0, ""))]).fetchall():
        message = _loaded(db.execute("SELECT max(data) FROM message WHERE id = ?", [id]).fetchone()[0])
        parts = _parts(db, id)
        time = moment(at(message, "time", "created")) or moment(created)
        scene = Scene(
            root,
            cwd=string(message, "path", "cwd") or string(found[0]),
            time=time,
            transcript=transcript,
            turn=turn,
            subagent=subagent,
            model=string(message, "modelID") or string(message, "model", "modelID"),
        )
        done = bool(at(message, "time", "completed"))
        if time < moment(found[1]):
            pass  # a fork's copy of its parent's message
        elif message.get("role") == "user":
            said = list(parts)
            by_user = prose(said) == USER_SHELL
            if (text := _typed(said)) and subagent:
                turn = _turn_at(db, root, created)
                yield scene.event("spawn", turn=turn)
            elif text:
                turn = id
                yield scene.event("prompt", text=text, turn=turn)
        elif not by_user and message.get("summary") is not True:
            for part in parts:
                yield from _part(scene, part, done)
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
            if (call.edits or call.command) and state.get("status") in ("completed", "error"):
                _take_result(call, mapping(state, "metadata"))
                time = moment(span.get("end")) or scene.shared["time"]
                yield scene.end(call, state["status"] == "completed", time=time)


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
