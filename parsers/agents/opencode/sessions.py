"""The two forms in which OpenCode stores a session: in its database, as `DATABASE#SESSION`, and as an exported file."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from parsers.agents.opencode.hooks import typed
from parsers.jsonl import loads
from parsers.values import at, items, mapping, moment, string

if TYPE_CHECKING:
    from parsers.events import Json

_LONGEST_TURN = 86400  # seconds; a turn may go on for hours after its session's row was last updated
_LINEAGE = """
    WITH RECURSIVE line(id, parent) AS (
        SELECT id, parent_id FROM session WHERE id = ?
        UNION SELECT session.id, parent_id FROM session JOIN line ON session.id = line.parent)
    SELECT coalesce(parent, id) FROM line"""


class MessageRow(NamedTuple):
    id: str
    created: int  # milliseconds
    info: Json
    parts: Iterable[Any]


class SessionRow(NamedTuple):
    id: str
    root: str  # the session in which a person typed; another one if this is a subagent's
    folder: str
    created: float
    messages: Iterable[MessageRow]
    turn_at: Callable[[int], str]  # the root's turn at a time in milliseconds; empty if that is not known


def connect(database: str) -> closing[Connection]:
    return closing(sqlite3.connect(f"file:{quote(database)}?mode=ro", uri=True, timeout=1))


def in_database(database: str, since: float = 0) -> dict[str, str]:
    """Each session's name as a transcript, and its folder; parents first."""
    query = "SELECT id, directory FROM session WHERE time_updated >= ? ORDER BY parent_id IS NOT NULL, time_created"
    earliest = (since - _LONGEST_TURN) * 1000
    try:
        with connect(database) as db:
            return {f"{database}#{session}": string(folder) for session, folder in db.execute(query, [earliest])}
    except sqlite3.Error:
        return {}


def folder_of(database: str, session: str) -> str:
    """The folder in which a session works; empty if the database does not have it."""
    try:
        with connect(database) as db:
            row = db.execute("SELECT directory FROM session WHERE id = ?", [session]).fetchone()
    except sqlite3.Error:
        return ""
    return string(row[0]) if row else ""


def last_change(transcript: str) -> float:
    """When the messages of a session in a database last changed; 0 if that cannot be read."""
    database, _, session = transcript.rpartition("#")
    query = "SELECT max(time_updated) FROM part WHERE session_id = ?"
    try:
        with connect(database) as db:
            (milliseconds,) = db.execute(query, [session]).fetchone()
    except sqlite3.Error:
        return 0
    return float(milliseconds or 0) / 1000


def stored(db: Connection, name: str, after: tuple[int, str]) -> SessionRow | None:
    """A session in the database, with its messages after the one with this time and id."""
    found = db.execute("SELECT directory, time_created FROM session WHERE id = ?", [name]).fetchone()
    if not found:
        return None
    folder, created = found
    (root,) = db.execute(_LINEAGE, [name]).fetchall()[-1]
    return SessionRow(
        id=name,
        root=root,
        folder=string(folder),
        created=moment(created),
        messages=_messages(db, name, after),
        turn_at=lambda time: _turn_at(db, root, time),
    )


def _loaded(data: Any) -> Json:
    try:
        return loads(string(data))
    except ValueError:
        return {}


def _messages(db: Connection, session: str, after: tuple[int, str]) -> Iterator[MessageRow]:
    query = "SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY 1, 2"
    for created, message in db.execute(query, [session, *after]).fetchall():
        (data,) = db.execute("SELECT max(data) FROM message WHERE id = ?", [message]).fetchone()  # it may be gone
        yield MessageRow(message, created, _loaded(data), _parts(db, message))


def _parts(db: Connection, message: str) -> Iterator[Json]:
    found = db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message])
    return (_loaded(data) for (data,) in found)


def _turn_at(db: Connection, session: str, time: int) -> str:
    """The person's last message by then."""
    query = "SELECT id, data FROM message WHERE session_id = ? AND time_created <= ? ORDER BY time_created DESC"
    for message, data in db.execute(query, [session, time]):
        if _loaded(data).get("role") == "user" and typed(list(_parts(db, message))):
            return str(message)
    return ""


def exported(path: str) -> Iterator[SessionRow]:
    """What `opencode export` wrote. It is rewritten as a whole, so it is read from its start."""
    for document in _documents(path):
        info = mapping(document, "info")
        name = string(info, "id") or os.path.basename(path)
        messages = [
            MessageRow(string(each, "info", "id"), 0, mapping(each, "info"), items(each, "parts"))
            for each in items(document, "messages")
        ]
        yield SessionRow(
            id=name,
            root=string(info, "parentID") or name,
            folder=string(info, "directory"),
            created=moment(at(info, "time", "created")),
            messages=messages,
            turn_at=lambda _: "",
        )


def _documents(path: str) -> Iterator[Any]:
    """Entire cuts a long export into several. Older releases of OpenCode print a line of text before theirs."""
    with open(path, encoding="utf-8", errors="replace") as file:
        text = file.read()
    start = text.find("{")
    while start >= 0:
        document, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        yield document
        start = text.find("{", end)
