"""Removes a text from what is not in git: the staging database, and the agents' own transcripts."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import parsers
from parsers.events import Event
from prov.capture import transcripts
from prov.git.repo import Repo
from prov.store import db as database
from prov.store import schema, state
from prov.store.index import Index
from prov.store.markers import Marker

Change = Callable[[str, str], str]  # from a turn's id and one of its texts, the text that may stay
_WORDS = (
    ("turns", "id", "prompt"),
    ("turns", "id", "detail"),
    ("messages", "turn", "text"),
    ("calls", "turn", "command"),
    ("calls", "turn", "branch"),
    ("sessions", "turn", "branch"),
)
_STRUCTURE = ("id", "type", "role", "timestamp", "signature")  # an agent could not resume without these


def in_staging(db: sqlite3.Connection, change: Change) -> dict[str, str]:
    """The session of each turn that holds the text."""
    return {
        turn: session
        for table, key, column in _WORDS[:-1]
        for turn, session, text in db.execute(f"SELECT {key}, session, {column} FROM {table} WHERE {column} != ''")
        if turn and change(turn, text) != text
    }


def in_transcripts(repo: Repo, db: sqlite3.Connection, change: Change) -> tuple[dict[str, str], list[str]]:
    """The turns by which an import could bring the text in, and the transcripts that hold it."""
    known: dict[str, str] = dict(db.execute("SELECT path, adapter FROM transcripts ORDER BY length(path)"))
    others = {}
    if repo.flag("prov.transcripts", True):
        roots = transcripts.roots(repo)
        others = {path: name for name in parsers.AGENTS for path in parsers.agent(name).transcripts(roots)}
    scratch = database.open_file("")
    schema.upgrade(scratch)
    holding: dict[str, None] = {}

    def look(event: Event, turn: str) -> None:
        if any(change(turn, text) != text for text in (event.text, event.detail, event.call.command) if text):
            holding[path] = None

    for path, adapter in (known | others).items():
        with suppress(OSError):
            with suppress(transcripts.Unreadable):  # its lines may hold the text all the same
                if path in known:
                    transcripts.read(repo, db, adapter, path)
                transcripts.read(repo, scratch, adapter, path, look)
            with open(path, encoding="utf-8", errors="replace", newline="\n") as file:  # tools' outputs are there too
                if path not in holding and any(in_json(line, change) is not None for line in file):
                    holding[path] = None
    found = in_staging(scratch, change)
    marked = {turn for (turn,) in db.execute("SELECT turn FROM markers WHERE kind IN ('off', 'quiet', 'redacted')")}
    return {turn: session for turn, session in found.items() if turn not in marked}, list(holding)


def staging(db: sqlite3.Connection, change: Change, markers: Iterable[Marker], sources: bool) -> None:
    with database.begin(db):
        for table, key, column in _WORDS:
            for row, turn, text in db.execute(f"SELECT id, {key}, {column} FROM {table}").fetchall():
                if text and (new := change(turn, text)) != text:
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (new, row))
                    if table == "messages":  # its id is a hash of the text
                        db.execute("UPDATE messages SET id = hex(randomblob(8)) WHERE id = ?", (row,))
        db.executemany("REPLACE INTO markers (turn, kind, session, time, revision) VALUES (?, ?, ?, ?, ?)", markers)
        for (name,) in db.execute("SELECT id FROM texts").fetchall() if sources else ():
            text = (database.get_text(db, name) or b"").decode(errors="surrogateescape")
            if change("", text) != text:  # line by line, since origins are kept by line number
                data = "\n".join(change("", line) for line in text.split("\n")).encode(errors="surrogateescape")
                db.execute("UPDATE texts SET data = ? WHERE id = ?", (zlib.compress(data, 1), name))


def files(index: Index, db: sqlite3.Connection) -> None:
    """Leave nothing in the databases' free pages, or in a copy that was put aside."""
    for each in (db, index.db):
        each.execute("VACUUM")
    state.drop_backfill(index.repo)
    with suppress(FileNotFoundError):
        os.unlink(database.path(index.repo) + ".damaged")


def in_json(text: str, change: Change) -> str | None:
    """The document with its strings changed; None if none is. Text that is not JSON counts as one string."""

    def changed(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: changed(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [changed(each) for each in value]
        return change("", value) if isinstance(value, str) and not key.lower().endswith(_STRUCTURE) else value

    try:
        old = json.loads(text)
        new = changed(old)
    except (ValueError, RecursionError):
        return None if (new := change("", text)) == text else str(new)
    return None if new == old else json.dumps(new, separators=(",", ":")) + "\n" * text.endswith("\n")


def transcript(repo: Repo, path: str, change: Change) -> bool:
    """Rewrite an agent's transcript without the text. False if it is not a file of JSON lines."""
    if not os.path.isfile(path):
        return False
    real = os.path.realpath(path)
    draft = f"{real}.{os.getpid()}.tmp"
    with open(real, "rb") as old, open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
        for line in old:
            text = in_json(line.decode(errors="surrogateescape"), change)
            new.write(line if text is None else text.encode(errors="surrogateescape"))
    shutil.copymode(real, draft)
    os.replace(draft, real)
    database.connect(repo).execute("UPDATE transcripts SET cursor = '{}' WHERE path = ?", (path,))  # offsets moved
    return True
