"""What search reads from the other stores, and the stamps by which it tells that a conversation has changed there."""

from __future__ import annotations

import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prov.store.index import Index
from prov.store.index_rows import EACH, each, unpack_call, unpack_file, unpack_turn
from prov.store.note import Call, File, Turn


class Use(NamedTuple):
    """A commit's note credits a turn with lines of a file, written or deleted."""

    commit: str
    note: int
    path: str
    calls: tuple[str, ...]
    removed: tuple[int, ...]  # the lines that each of those deleted


class StagedChange(NamedTuple):
    call: str
    turn: str
    path: str
    before: str  # the id of a text
    after: str
    earned: str | None  # the numbers of the only lines that the call earns


# The index of the notes


def noted_stamps(index: Index) -> dict[str, str]:
    """By session."""
    return {session: str(stamp) for session, stamp in index.db.execute("SELECT session, stamp FROM sessions")}


def noted_commits(index: Index) -> list[tuple[str, str]]:
    """Each session, with each commit whose note names it."""
    query = "SELECT DISTINCT session, oid FROM turns JOIN uses ON turn = turns.id JOIN notes ON notes.id = note"
    return index.db.execute(query).fetchall()


def oldest_first(index: Index, sessions: Collection[str]) -> list[str]:
    """Those that no note names come last."""
    query = f"SELECT session FROM turns WHERE session IN {EACH} GROUP BY session ORDER BY max(time)"
    noted = [session for (session,) in index.db.execute(query, (each(sessions),))]
    return list(dict.fromkeys([*noted, *sessions]))


def latest_commits(index: Index, most: int) -> set[str]:
    return {oid for (oid,) in index.db.execute("SELECT oid FROM notes ORDER BY authored DESC LIMIT ?", (most,))}


def noted_calls(index: Index, sessions: Collection[str]) -> Iterator[tuple[Turn, list[Call]]]:
    """The turns of some sessions, each with its calls in order."""
    query = f"""SELECT turns.data, calls.data FROM turns JOIN uses ON turn = turns.id JOIN calls ON calls.id = call
        WHERE session IN {EACH} GROUP BY turns.id, calls.id"""
    calls = defaultdict(list)
    for turn, call in index.db.execute(query, (each(sessions),)):
        calls[turn].append(unpack_call(call))
    for turn, own in calls.items():
        yield unpack_turn(turn), sorted(own, key=lambda call: call.time)


def uses(index: Index, turns: Collection[str]) -> dict[str, list[Use]]:
    """By turn, newest commit first."""
    query = f"""SELECT turn, oid, note, path, group_concat(call, char(10)), group_concat(removed)
        FROM uses JOIN notes ON notes.id = note WHERE turn IN {EACH}
        GROUP BY turn, note, path ORDER BY authored DESC, note DESC"""
    found: dict[str, list[Use]] = {turn: [] for turn in turns}
    for turn, commit, note, path, calls, removed in index.db.execute(query, (each(turns),)):
        counts = tuple(map(int, removed.split(",")))
        found[turn].append(Use(commit, note, os.fsdecode(path), tuple(calls.split("\n")), counts))
    return found


def file_of(index: Index, use: Use) -> File:
    query = "SELECT prints, data FROM files WHERE note = ? AND path = ?"
    prints, data = index.db.execute(query, (use.note, os.fsencode(use.path))).fetchone()
    return unpack_file(prints, data)


# The staging database


def staged_stamps(db: sqlite3.Connection) -> dict[str, str]:
    """By session."""
    words = """SELECT session, count(*), total(time), total(length(prompt)),
        total((SELECT count(*) FROM messages WHERE turn = turns.id)) FROM turns GROUP BY session"""
    edits = """SELECT session, count(*), total(changes.id) FROM changes JOIN calls ON calls.id = call
        GROUP BY session"""
    stamps: dict[str, str] = defaultdict(str)
    for session, *counts in [*db.execute(words), *db.execute(edits)]:
        stamps[session] += str(counts)
    return stamps


def staged_changes(db: sqlite3.Connection, sessions: Collection[str]) -> list[StagedChange]:
    """Those that calls are credited with, in order."""
    query = f"""SELECT call, coalesce((SELECT turn FROM messages WHERE call = calls.id AND call != ''), turn),
        path, before, after, earned FROM changes JOIN calls ON calls.id = call
        WHERE session IN {EACH} AND earned IS NOT '' ORDER BY changes.id"""
    rows = db.execute(query, (each(sessions),))
    return [StagedChange(call, turn, os.fsdecode(path), *rest) for call, turn, path, *rest in rows]


def staged_agent(db: sqlite3.Connection, session: str) -> str:
    row = db.execute("SELECT agent FROM sessions WHERE id = ?", (session,)).fetchone()
    return (row[0] or "") if row else ""
