"""Asks the index of the notes how turns, conversations, commits and files belong together."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from prov.store.index import Index
from prov.store.index_rows import EACH, each, unpack_file
from prov.store.note import File


class TurnUse(NamedTuple):
    """A commit's note names a turn."""

    session: str
    turn: str
    time: float  # the turn's
    commit: str


class CallUse(NamedTuple):
    """A note names this call for this file."""

    call: str
    path: str


def turns_of_commits(index: Index, commits: list[str]) -> set[str]:
    query = f"SELECT turn FROM uses JOIN notes ON notes.id = note WHERE oid IN {EACH}"
    return {turn for (turn,) in index.db.execute(query, (each(commits),))}


def calls_of_commits(index: Index, commits: list[str]) -> dict[str, set[str]]:
    """The calls that each commit's note names, where it names any."""
    found: dict[str, set[str]] = {}
    query = f"SELECT DISTINCT oid, call FROM notes JOIN uses ON notes.id = note WHERE oid IN {EACH}"
    for commit, call in index.db.execute(query, (each(commits),)):
        found.setdefault(commit, set()).add(call)
    return found


def turns_mentioning(index: Index, text: str) -> set[str]:
    """Those with this text in any field. It is a quick first sieve, which unpacks no turn."""
    return {turn for (turn,) in index.db.execute("SELECT id FROM turns WHERE instr(data, ?)", (text.encode(),))}


def uses_of_turn(index: Index, turn: str) -> list[CallUse]:
    rows = index.db.execute("SELECT DISTINCT call, path FROM uses WHERE turn = ?", (turn,))
    return [CallUse(call, os.fsdecode(path)) for call, path in rows]


def commits_of_sessions(index: Index, sessions: Collection[str]) -> dict[str, list[str]]:
    """For each conversation, the commits whose notes name it, newest first."""
    commits: dict[str, list[str]] = {session: [] for session in sessions}
    query = f"""SELECT DISTINCT session, oid, authored, notes.id
        FROM turns JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note
        WHERE session IN ({",".join("?" * len(commits))}) ORDER BY authored DESC, notes.id DESC"""
    for session, commit, *_ in index.db.execute(query, list(commits)):
        commits[session].append(commit)
    return commits


def uses_of_sessions(index: Index, sessions: Iterable[str]) -> list[TurnUse]:
    """Wherever a note names a turn of these sessions, oldest turn first."""
    query = f"""SELECT DISTINCT session, turns.id, time, oid
        FROM turns JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note
        WHERE session IN {EACH} ORDER BY time"""
    return [TurnUse(*row) for row in index.db.execute(query, (each(sessions),))]


def commits_of_turns(index: Index, turns: Iterable[str]) -> set[str]:
    """The commits whose notes name any of these turns."""
    query = f"SELECT oid FROM uses JOIN notes ON notes.id = note WHERE turn IN {EACH}"
    return {commit for (commit,) in index.db.execute(query, (each(turns),))}


def commits_writing(index: Index, calls: Iterable[str]) -> dict[str, set[str]]:
    """The commits whose notes name each call for lines that it wrote, and not only for those that it deleted."""
    found: dict[str, set[str]] = {}
    query = f"SELECT call, oid FROM uses JOIN notes ON notes.id = note WHERE call IN {EACH} AND removed = 0"
    for call, commit in index.db.execute(query, (each(calls),)):
        found.setdefault(call, set()).add(commit)
    return found


def commits_removing(index: Index, call: str) -> set[str]:
    """The commits whose notes say that a call deleted lines."""
    query = "SELECT oid FROM uses JOIN notes ON notes.id = note WHERE call = ? AND removed > 0"
    return {commit for (commit,) in index.db.execute(query, (call,))}


def commits_with_removals(index: Index, commits: Iterable[str]) -> set[str]:
    query = f"SELECT DISTINCT oid FROM notes JOIN uses ON notes.id = note WHERE oid IN {EACH} AND removed > 0"
    return {commit for (commit,) in index.db.execute(query, (each(commits),))}


def oldest_removal(index: Index) -> float:
    """When the first commit with a recorded removal was made. No older commit can hold one."""
    query = """SELECT authored FROM notes WHERE EXISTS (SELECT 1 FROM uses WHERE note = notes.id AND removed > 0)
        ORDER BY authored LIMIT 1"""
    row = index.db.execute(query).fetchone()
    return float(row[0] if row else "inf")


def removals_from(index: Index, path: str, until: int, most: int) -> list[tuple[int, File]]:
    """The latest notes up to a time that have removals from a file, each by its number, and with that file."""
    query = """SELECT note, prints, data FROM files WHERE path = ? AND authored <= ?
        AND EXISTS (SELECT 1 FROM uses WHERE uses.note = files.note AND uses.path = files.path AND removed > 0)
        ORDER BY authored DESC, note DESC LIMIT ?"""
    rows = index.db.execute(query, (os.fsencode(path), until, most))
    return [(note, unpack_file(prints, data)) for note, prints, data in rows]


def paths_of_turn(index: Index, turn: str) -> list[str]:
    """The files in which notes name a turn."""
    rows = index.db.execute("SELECT DISTINCT path FROM uses WHERE turn = ?", (turn,))
    return [os.fsdecode(path) for (path,) in rows]


def latest_times(index: Index, turns: Iterable[str]) -> dict[str, float]:
    """By session, the time of the latest of these turns that a note names."""
    query = f"SELECT session, max(time) FROM turns WHERE id IN {EACH} GROUP BY session"
    return dict(index.db.execute(query, (each(turns),)))


def has_agent_lines(index: Index, path: str) -> bool:
    """Whether an agent ever wrote in this file or folder."""
    query = "SELECT 1 FROM files WHERE (path = ?1 OR path > ?2 AND path < ?3) AND lines > 0"
    name = os.fsencode(path)
    return bool(index.db.execute(query, (name, name + b"/", name + b"0")).fetchone())  # "0" is the byte after "/"
