"""Finds conversations and turns: by the start of an id, or in order of time. Each is in the notes, or still staged."""

from __future__ import annotations

import os
import sqlite3
from typing import NamedTuple

from prov.store.index import Index

_STARTS = "BETWEEN ?1 AND ?1 || char(1114111)"  # unlike LIKE, it has no wildcards, and can use an index


class Use(NamedTuple):
    """What one commit's note, or with no commit the staging database, has of one call and one file."""

    turn: str
    call: str
    path: str
    commit: str = ""
    lines: int = 0
    removed: int = 0
    time: float = 0  # the turn's, in a note


# In the notes


def noted_turns(index: Index, prefix: str) -> dict[str, str]:
    """The session of each turn whose id starts so."""
    return dict(index.db.execute(f"SELECT id, session FROM turns WHERE id {_STARTS}", (prefix,)))


def noted_sessions(index: Index, prefix: str) -> set[str]:
    rows = index.db.execute(f"SELECT DISTINCT session FROM turns WHERE session {_STARTS}", (prefix,))
    return {session for (session,) in rows}


def calls_mentioning(index: Index, text: str) -> list[str]:
    """Those with this text in any field. It is a quick first sieve for the turn of a quote, which unpacks no call."""
    return [call for (call,) in index.db.execute("SELECT id FROM calls WHERE instr(data, ?)", (text,))]


def latest_noted(index: Index, path: str = "") -> list[str]:
    """Sessions, by their last turn, the latest first. With a `path`, only those that changed that file or folder."""
    touched = "AND id IN (SELECT turn FROM uses WHERE path = ?1 OR path > ?2 AND path < ?3)" if path else ""
    query = f"""SELECT session FROM turns
        WHERE session IN (SELECT session FROM turns WHERE session != '' {touched})
        GROUP BY session ORDER BY max(time) DESC"""
    name = os.fsencode(path)
    bounds = (name, name + b"/", name + b"0") if path else ()  # "0" is the byte after "/"
    return [session for (session,) in index.db.execute(query, bounds)]


def last_noted_times(index: Index) -> dict[str, float]:
    """By session, the time of its last turn."""
    return dict(index.db.execute("SELECT session, max(time) FROM turns WHERE session != '' GROUP BY session"))


def noted_uses(index: Index, session: str) -> list[Use]:
    """Oldest commit first."""
    query = """SELECT turn, call, path, oid, lines, removed, time
        FROM turns JOIN uses ON turn = turns.id JOIN notes ON notes.id = note
        WHERE session = ? ORDER BY authored, notes.id, time"""
    rows = index.db.execute(query, (session,))
    return [Use(turn, call, os.fsdecode(path), *rest) for turn, call, path, *rest in rows]


# In the staging database


def staged_turns(db: sqlite3.Connection, prefix: str) -> dict[str, str]:
    """As `noted_turns`. A turn whose words are not recorded is known only by its calls."""
    query = (
        f"SELECT id, session FROM turns WHERE id {_STARTS} UNION SELECT turn, session FROM calls WHERE turn {_STARTS}"
    )
    return dict(db.execute(query, (prefix,)))


def staged_sessions(db: sqlite3.Connection, prefix: str) -> dict[str, str]:
    """The agent of each session whose id starts so."""
    return dict(db.execute(f"SELECT id, agent FROM sessions WHERE id {_STARTS}", (prefix,)))


def staged_uses(db: sqlite3.Connection, session: str) -> list[Use]:
    """The changes that a session's calls are credited with, in order. The turn is the one that the hook named."""
    query = """SELECT turn, calls.id, path FROM calls JOIN changes ON call = calls.id
        WHERE session = ? AND earned IS NOT '' ORDER BY changes.id"""
    return [Use(turn, call, os.fsdecode(path)) for turn, call, path in db.execute(query, (session,))]
