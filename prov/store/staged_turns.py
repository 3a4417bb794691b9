"""What `settle` reads of conversations in the staging database: calls, their turns, and the words around them."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prov.store import db as staging

_MOST_MESSAGES = 200  # before a call, that are searched for its reasoning
_MOST_STEERS = 20  # of a turn, that its note keeps
_MOST_SPOKEN = 1000  # messages of a turn, that are searched for reasons
_DAY = 86400


class StagedCall(NamedTuple):
    name: str  # the agent's own id for it, which may repeat
    session: str
    turn: str
    subagent: str
    tool: str
    model: str
    branch: str
    started: float
    agent: str | None


class CallMessage(NamedTuple):
    """Where a transcript has a call."""

    turn: str
    subagent: str
    model: str
    time: float
    rowid: int


class StagedTurn(NamedTuple):
    session: str
    time: float
    prompt: str | None
    expansion: str  # what the prompt stands for, if it is a slash command


class ChangeTexts(NamedTuple):
    path: str
    before: str  # the id of a text
    after: str


class HookedSession(NamedTuple):
    """A conversation that hooks have reported."""

    id: str
    seen: float
    has_ended: bool


# Calls


def call(db: sqlite3.Connection, call_id: str) -> StagedCall | None:
    query = """SELECT name, calls.session, calls.turn, subagent, tool, calls.model, calls.branch, calls.started, agent
        FROM calls LEFT JOIN sessions ON sessions.id = calls.session WHERE calls.id = ?"""
    row = db.execute(query, (call_id,)).fetchone()
    return StagedCall(*row) if row else None


def nearest_call(db: sqlite3.Connection, session: str, name: str, time: float, seconds: float) -> str:
    """The id of a session's call that the agent gave this name, within so many seconds of a time; or empty."""
    query = """SELECT id FROM calls WHERE session = ?1 AND name = ?2 AND abs(started - ?3) < ?4
        ORDER BY abs(started - ?3) LIMIT 1"""
    row = db.execute(query, (session, name, time, seconds)).fetchone()
    return row[0] if row else ""


def call_message(db: sqlite3.Connection, call_id: str, call: StagedCall) -> CallMessage | None:
    """The message that has the call's id; or else, of those that have its name, the nearest in time."""
    query = """SELECT turn, subagent, model, time, rowid FROM messages
        WHERE call IN (?1, ?2) AND call != '' AND session = ?3 ORDER BY call != ?1, abs(time - ?4) LIMIT 1"""
    row = db.execute(query, (call_id, call.name, call.session, call.started)).fetchone()
    return CallMessage(*row) if row else None


def mark_transcribed(db: sqlite3.Connection, calls: Iterable[str]) -> None:
    """Remember that the notes have what the transcript says of these calls."""
    with staging.begin(db):
        db.executemany("UPDATE calls SET heard = 1 WHERE id = ?", [(call_id,) for call_id in calls])


def awaiting_transcript(db: sqlite3.Connection, since: float) -> list[str]:
    """The calls that have ended since a time, are not marked as transcribed, and whose session has a transcript."""
    query = "SELECT id FROM calls WHERE NOT heard AND ended > ? AND session IN (SELECT session FROM transcripts)"
    return [call_id for (call_id,) in db.execute(query, (since,))]


def newly_transcribed(db: sqlite3.Connection) -> list[str]:
    """The calls, of the last day of work, that a transcript now has and that are not yet marked as transcribed."""
    query = """SELECT id FROM calls WHERE NOT heard AND ended > (SELECT max(ended) FROM calls) - ? AND EXISTS (
        SELECT 1 FROM messages WHERE call = calls.name AND call != '' AND session = calls.session)"""
    return [call_id for (call_id,) in db.execute(query, (_DAY,))]


# Turns


def turn(db: sqlite3.Connection, turn_id: str) -> StagedTurn | None:
    row = db.execute("SELECT session, time, prompt, detail FROM turns WHERE id = ?", (turn_id,)).fetchone()
    return StagedTurn(*row) if row else None


def unquoted(db: sqlite3.Connection) -> dict[str, int]:
    """By turn, how many messages have come since its notes were brought up to date, if any have."""
    return dict(db.execute("SELECT id, unquoted FROM turns WHERE unquoted > 0"))


def mark_quoted(db: sqlite3.Connection, counts: Mapping[str, int]) -> None:
    """The notes have caught up with a result of `unquoted`. A hook may have added a message since."""
    with staging.begin(db):
        db.executemany("UPDATE turns SET unquoted = unquoted - ?2 WHERE id = ?1", counts.items())


def revision(db: sqlite3.Connection, turn_id: str) -> int:
    """How often a turn has been redacted."""
    (latest,) = db.execute("SELECT max(revision) FROM markers WHERE turn = ?", (turn_id,)).fetchone()
    return latest or 0


def has_unplaced_redaction(db: sqlite3.Connection, session: str) -> bool:
    """Whether a turn of the session was redacted under an id that is not known here. It may then be any of them."""
    query = "SELECT 1 FROM markers WHERE session = ? AND kind = 'redacted' AND turn NOT IN (SELECT id FROM turns)"
    return bool(db.execute(query, (session,)).fetchone())


def names_of_other_turns(db: sqlite3.Connection, session: str, turn_id: str) -> list[str]:
    """The names that are bound to any turn of a session but this one."""
    rows = db.execute("SELECT name FROM bindings WHERE session = ? AND turn != ?", (session, turn_id))
    return [name for (name,) in rows]


def earlier_prompts(db: sqlite3.Connection, session: str, time: float, most: int) -> dict[str, str | None]:
    """By turn, latest first."""
    query = "SELECT id, prompt FROM turns WHERE session = ? AND time < ? ORDER BY time DESC LIMIT ?"
    return dict(db.execute(query, (session, time, most)))


def turns_before(db: sqlite3.Connection, session: str, turn_id: str, most: int) -> list[str]:
    """Latest first. Those of the same time are in the order in which they were read."""
    query = """SELECT id FROM turns WHERE session = ? AND (time, rowid) < (SELECT time, rowid FROM turns WHERE id = ?)
        ORDER BY time DESC, rowid DESC LIMIT ?"""
    return [name for (name,) in db.execute(query, (session, turn_id, most))]


def messages_before(
    db: sqlite3.Connection, turn_id: str, subagent: str, time: float, rowid: float
) -> list[tuple[str, str]]:
    """The kind and text of a turn's messages before one, latest first. `rowid` orders those of the same time."""
    query = """SELECT kind, text FROM messages WHERE turn = ? AND subagent = ? AND (time, rowid) < (?, ?)
        ORDER BY time DESC, rowid DESC LIMIT ?"""
    return db.execute(query, (turn_id, subagent, time, rowid, _MOST_MESSAGES)).fetchall()


def steers(db: sqlite3.Connection, turn_id: str) -> tuple[str, ...]:
    """What the person added while a turn ran."""
    query = "SELECT text FROM messages WHERE turn = ? AND kind = 'steer' ORDER BY time LIMIT ?"
    return tuple(text for (text,) in db.execute(query, (turn_id, _MOST_STEERS)))


def spoken(db: sqlite3.Connection, turn_id: str) -> list[tuple[str, str, float]]:
    """The kind, text and time of a turn's messages, less its tool calls. Of very many, the latest."""
    query = """SELECT kind, text, time FROM messages WHERE turn = ? AND kind != 'tool'
        ORDER BY time DESC, rowid DESC LIMIT ?"""
    return db.execute(query, (turn_id, _MOST_SPOKEN)).fetchall()[::-1]


def changes_of_call(db: sqlite3.Connection, call_id: str) -> list[ChangeTexts]:
    rows = db.execute("SELECT path, before, after FROM changes WHERE call = ? AND earned IS NOT ''", (call_id,))
    return [ChangeTexts(os.fsdecode(path), before, after) for path, before, after in rows]


def last_reply(db: sqlite3.Connection, turn_id: str) -> str:
    query = "SELECT text FROM messages WHERE turn = ? AND kind = 'say' AND subagent = '' ORDER BY time DESC LIMIT 1"
    row = db.execute(query, (turn_id,)).fetchone()
    return row[0] if row else ""


def changes(db: sqlite3.Connection, session: str, turn_id: str) -> list[ChangeTexts]:
    """Those that a turn's calls are credited with, in order."""
    query = """SELECT path, before, after FROM calls JOIN changes ON call = calls.id
        WHERE session = ?1 AND earned IS NOT '' AND (
            turn = ?2 OR name IN (SELECT call FROM messages WHERE turn = ?2 AND call != '')
        ) ORDER BY changes.id"""
    rows = db.execute(query, (session, turn_id))
    return [ChangeTexts(os.fsdecode(path), before, after) for path, before, after in rows]


# Sessions and their agents


def sessions(db: sqlite3.Connection) -> set[str]:
    return {session for (session,) in db.execute("SELECT id FROM sessions")}


def sessions_with_turns(db: sqlite3.Connection) -> set[str]:
    return {session for (session,) in db.execute("SELECT DISTINCT session FROM turns")}


def hooked_sessions(db: sqlite3.Connection) -> dict[str, HookedSession]:
    query = "SELECT id, seen, ended NOTNULL FROM sessions WHERE ended IS NOT 'unhooked'"
    return {session.id: session for session in map(HookedSession._make, db.execute(query))}


def transcript_sessions(db: sqlite3.Connection) -> dict[str, str]:
    """The session of each known transcript, by its path."""
    return dict(db.execute("SELECT path, session FROM transcripts"))


def agents_that_changed(db: sqlite3.Connection, paths: Iterable[str], start: float, end: float) -> set[str]:
    """The agents with a call that began between two times and changed any of these files."""
    wanted = {os.fsencode(path) for path in paths}
    query = """SELECT DISTINCT agent, path FROM changes JOIN calls ON calls.id = call
        JOIN sessions ON sessions.id = session WHERE calls.started BETWEEN ? AND ?"""
    return {agent for agent, path in db.execute(query, (start, end)) if path in wanted}


def agents_committing(db: sqlite3.Connection, second: int) -> set[str]:
    """The agents that were running a command with the word "commit" in it at some time in this second."""
    query = """SELECT agent FROM calls JOIN sessions ON sessions.id = session
        WHERE calls.started < ?1 + 1 AND coalesce(calls.ended, ?1) >= ?1 AND instr(command, 'commit')"""
    return {agent for (agent,) in db.execute(query, (second,))}
