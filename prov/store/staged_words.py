"""Finds a text among the words in the staging database, and takes it out."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from prov.store import db as staging
from prov.store import markers
from prov.store.markers import Marker

# From a turn's id and one of its texts, the text that may stay. The id is empty for a text of no known turn.
Rewrite = Callable[[str, str], str]


class _Column(NamedTuple):
    """A column that holds a person's or an agent's words."""

    table: str
    name: str
    turn: str  # the column that says whose they are


_OF_TURNS = (
    _Column("turns", "prompt", turn="id"),
    _Column("turns", "detail", turn="id"),
    _Column("messages", "text", turn="turn"),
    _Column("calls", "command", turn="turn"),
    _Column("calls", "branch", turn="turn"),
)
_ALL = (*_OF_TURNS, _Column("sessions", "branch", turn="turn"))


def turns_holding(db: sqlite3.Connection, rewrite: Rewrite) -> dict[str, str]:
    """The session of each turn whose words `rewrite` alters."""
    found = {}
    for column in _OF_TURNS:
        query = f"SELECT {column.turn}, session, {column.name} FROM {column.table} WHERE {column.name} != ''"
        for turn, session, text in db.execute(query):
            if turn and rewrite(turn, text) != text:
                found[turn] = session
    return found


def removed_turns(db: sqlite3.Connection) -> set[str]:
    """The turns whose words a marker keeps from being imported."""
    return {turn for (turn,) in db.execute("SELECT turn FROM markers WHERE kind IN ('off', 'quiet', 'redacted')")}


def transcript_adapters(db: sqlite3.Connection) -> dict[str, str]:
    """The adapter of each known transcript, by its path. A conversation's comes before its subagents'."""
    return dict(db.execute("SELECT path, adapter FROM transcripts ORDER BY length(path)"))


def rewind_transcript(db: sqlite3.Connection, path: str) -> None:
    """Have a transcript read from its start next time."""
    db.execute("UPDATE transcripts SET cursor = '{}' WHERE path = ?", (path,))


def redact(db: sqlite3.Connection, rewrite: Rewrite, new_markers: Iterable[Marker], sources: bool) -> None:
    """In one transaction, rewrite all words and add the markers. With `sources`, the copies of files too."""
    with staging.begin(db):
        for column in _ALL:
            _redact_column(db, column, rewrite)
        markers.insert(db, new_markers)
        if sources:
            _redact_sources(db, rewrite)


def _redact_column(db: sqlite3.Connection, column: _Column, rewrite: Rewrite) -> None:
    for row_id, turn, text in db.execute(f"SELECT id, {column.turn}, {column.name} FROM {column.table}").fetchall():
        if not text:
            continue
        rewritten = rewrite(turn, text)
        if rewritten == text:
            continue
        db.execute(f"UPDATE {column.table} SET {column.name} = ? WHERE id = ?", (rewritten, row_id))
        if column.table == "messages":  # its id is a hash of the text
            db.execute("UPDATE messages SET id = hex(randomblob(8)) WHERE id = ?", (row_id,))


def _redact_sources(db: sqlite3.Connection, rewrite: Rewrite) -> None:
    for (text_id,) in db.execute("SELECT id FROM texts").fetchall():
        text = (staging.get_text(db, text_id) or b"").decode(errors="surrogateescape")
        if rewrite("", text) == text:
            continue
        lines = [rewrite("", line) for line in text.split("\n")]  # one by one, since origins are kept by line number
        data = "\n".join(lines).encode(errors="surrogateescape")
        db.execute("UPDATE texts SET data = ? WHERE id = ?", (zlib.compress(data, 1), text_id))
