"""The index's full-text search over turns, and where a turn's lines were noted."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from prov.store.index import Index

_MOST_RANKED = 5000  # a word that is in more turns than this says little, so only the newest of them are ranked
_NO_LIMIT = -1

# A match counts ten times as much in the prompt, and twice as much in its context, as in the agent's reasoning.
_MATCHES = """
    SELECT id, rowid FROM (
        SELECT turns.id AS id, turns.rowid AS rowid, bm25(turns_fts, 10, 2, 1) AS score, time
        FROM turns_fts JOIN turns ON turns.rowid = turns_fts.rowid
        WHERE turns_fts MATCH :match AND time >= :since AND substr(agent, 1, length(:agent)) = :agent {in_path}
        ORDER BY turns_fts.rowid DESC LIMIT :ranked
    ) ORDER BY score, time DESC LIMIT :limit"""
_IN_PATH = "AND EXISTS (SELECT 1 FROM uses WHERE turn = turns.id AND (path = :path OR path > :below AND path < :past))"
_EXCERPT = "SELECT snippet(turns_fts, -1, '', '', '…', 24) FROM turns_fts WHERE turns_fts MATCH ? AND rowid = ?"


class Match(NamedTuple):
    turn: str
    row: int  # in the full-text table


class Credits(NamedTuple):
    """Where notes credit a turn with lines."""

    commits: list[str]  # newest first
    files: list[str]  # sorted


def matches(
    index: Index, terms: Sequence[str], *, path: str, agent: str, since: float, limit: int | None
) -> list[Match]:
    """The turns that hold every term, best first. `path` is a file or a folder; `agent` is the start of a name."""
    name = os.fsencode(path)
    values = {
        "match": _expression(terms),
        "agent": agent.lower(),
        "since": since,
        "path": name,
        "below": name + b"/",
        "past": name + b"0",  # the byte after "/"
        "ranked": _MOST_RANKED,
        "limit": _NO_LIMIT if limit is None else limit,
    }
    query = _MATCHES.format(in_path="" if path in ("", ".") else _IN_PATH)
    return [Match(*row) for row in index.db.execute(query, values)]


def excerpt(index: Index, terms: Sequence[str], match: Match) -> str | None:
    """The words around the terms."""
    return _excerpt(index.db, terms, match.row)


def excerpt_of_texts(terms: Sequence[str], prompt: str, context: str, reasoning: str) -> str | None:
    """As `excerpt`, for texts that are not in the index; None unless they hold every term."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE turns_fts USING fts5(prompt, context, reasoning, tokenize = porter)")
        db.execute("INSERT INTO turns_fts VALUES (?, ?, ?)", (prompt, context, reasoning))
        return _excerpt(db, terms, row=1)


def _excerpt(db: sqlite3.Connection, terms: Sequence[str], row: int) -> str | None:
    found = db.execute(_EXCERPT, (_expression(terms), row)).fetchone()
    return str(found[0]) if found else None


def _expression(terms: Sequence[str]) -> str:
    """Each term in quotes, so that FTS5 reads none as its own syntax."""
    escaped = (term.replace('"', '""') for term in terms)
    return " ".join(f'"{term}"' for term in escaped)


def calls_of(index: Index, turn: str) -> list[str]:
    """The ids of a turn's calls that notes name."""
    rows = index.db.execute("SELECT DISTINCT call FROM uses WHERE turn = ?", (turn,))
    return [call for (call,) in rows]


def places_of(index: Index, turn: str) -> Credits:
    query = "SELECT oid, path FROM uses JOIN notes ON notes.id = note WHERE turn = ? ORDER BY authored DESC, note DESC"
    rows = index.db.execute(query, (turn,)).fetchall()
    commits = dict.fromkeys(commit for commit, _ in rows)
    files = {os.fsdecode(path) for _, path in rows}
    return Credits(list(commits), sorted(files))
