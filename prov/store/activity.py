"""Reads from `prov.db` what the conversations on this machine have been doing, whether or not it is committed."""

from __future__ import annotations

import os
import sqlite3
from typing import NamedTuple


class Session(NamedTuple):
    id: str
    agent: str
    model: str
    worktree: str
    branch: str
    started: float
    seen: float
    ended: str | None  # why
    running_turn: str | None


class Prompt(NamedTuple):
    turn: str
    time: float
    text: str | None


class StagedMessage(NamedTuple):
    text: str
    time: float


class ChangedFile(NamedTuple):
    path: str
    turn: str
    session: str


_SESSIONS = "SELECT id, agent, model, worktree, branch, started, seen, ended, turn FROM sessions"


def sessions(db: sqlite3.Connection) -> list[Session]:
    """The most recently active first."""
    return [Session(*row) for row in db.execute(f"{_SESSIONS} ORDER BY seen DESC")]


def sessions_on(db: sqlite3.Connection, branch: str, worktree: str, most: int) -> list[Session]:
    """The latest that are on a branch or have made a call on it. With no branch, those on this worktree's HEAD."""
    query = f"""{_SESSIONS}
        WHERE (branch = ?1 AND (?1 != '' OR worktree = ?2))
        OR (?1 != '' AND id IN (SELECT session FROM calls WHERE branch = ?1))
        ORDER BY seen DESC LIMIT ?3"""
    return [Session(*row) for row in db.execute(query, (branch, worktree, most))]


def prompts(db: sqlite3.Connection, session: str) -> list[Prompt]:
    """One for each turn, oldest first."""
    query = "SELECT id, time, prompt FROM turns WHERE session = ? ORDER BY time"
    return [Prompt(*row) for row in db.execute(query, (session,))]


def branch_of_turns(db: sqlite3.Connection, session: str) -> dict[str, str]:
    """For each turn with calls, the branch of its last call that changed a file, or else of its last call."""
    query = "SELECT turn, branch FROM calls WHERE session = ? ORDER BY id IN (SELECT call FROM changes), started"
    return dict(db.execute(query, (session,)))


def messages(db: sqlite3.Connection, turn: str, kind: str) -> list[StagedMessage]:
    """A turn's messages of one kind, such as `say`, without its subagents'. Oldest first."""
    query = "SELECT text, time FROM messages WHERE turn = ? AND subagent = '' AND kind = ? ORDER BY time"
    return [StagedMessage(*row) for row in db.execute(query, (turn, kind))]


def files_of_session(db: sqlite3.Connection, session: str) -> list[str]:
    """Those in which its calls are credited with a change, the most recently changed first."""
    query = """SELECT path FROM calls JOIN changes ON call = calls.id WHERE session = ? AND earned IS NOT ''
        GROUP BY path ORDER BY max(changes.id) DESC"""
    return [os.fsdecode(path) for (path,) in db.execute(query, (session,))]


def changed_files(db: sqlite3.Connection, worktree: str) -> list[ChangedFile]:
    """Those in a worktree in which calls are credited with a change, once for each turn."""
    query = """SELECT DISTINCT path, turn, session FROM calls JOIN changes ON call = calls.id
        WHERE worktree = ? AND earned IS NOT ''"""
    return [ChangedFile(os.fsdecode(path), turn, session) for path, turn, session in db.execute(query, (worktree,))]


def files_of_turn(db: sqlite3.Connection, session: str, turn: str) -> set[str]:
    query = """SELECT DISTINCT path FROM calls JOIN changes ON call = calls.id
        WHERE session = ? AND turn = ? AND earned IS NOT ''"""
    return {os.fsdecode(path) for (path,) in db.execute(query, (session, turn))}
