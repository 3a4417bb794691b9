"""The conversations held in any worktree of the repository, and what each has touched."""

from __future__ import annotations

import os
import sqlite3
import time
from collections import Counter
from typing import Any

from prov.git import history
from prov.git.repo import Repo
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.store import db as staging
from prov.store.note import Call, Turn
from prov.work import claim

SILENT = 2 * 3600  # seconds; an agent that is killed never says that it has ended
_PROMPT_LENGTH = 300
_OWN = ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID")


def sessions(engine: Engine, live: bool = False, path: str = "", limit: int = 20) -> list[dict[str, Any]]:
    """The most recently active first. `path` keeps those that touched a file, or one in a folder."""
    repo, db, now = engine.repo, staging.connect(engine.repo), time.time()
    query = "SELECT id, agent, model, worktree, branch, started, seen, ended, turn FROM sessions ORDER BY seen DESC"
    rows = db.execute(query).fetchall()
    alive = {row[0]: _files(db, row[0]) for row in rows if not row[7] and now - row[6] < SILENT}
    touched = Counter(file for files in alive.values() for file in files)
    roots, found = _roots(repo), list[dict[str, Any]]()
    for name, agent, model, worktree, branch, started, seen, ended, running in rows:
        if len(found) == limit or (live and name not in alive):
            continue
        files = alive[name] if name in alive else _files(db, name)
        if path not in ("", ".") and not any(f"{file}/".startswith(f"{path}/") for file in files):
            continue
        found.append(
            {
                "session": name,
                "agent": agent,
                "model": model or None,
                "state": "ended" if ended else "silent" if name not in alive else "working" if running else "idle",
                "ended": ended,
                "current": name in map(os.environ.get, _OWN),
                "worktree": roots.get(worktree),
                "branch": branch or None,
                "issue": claim.issue_of(repo, branch) or None,
                "started": timestamp(started),
                "last_activity": timestamp(seen),
                "prompt": _prompt(engine, db, name),
                "files": files,
                "overlap": [file for file in files if touched[file] > 1] if name in alive else [],
            }
        )
    _add_commits(engine, found)
    return found


def _files(db: sqlite3.Connection, session: str) -> list[str]:
    """The most recently changed first."""
    query = """SELECT path FROM calls JOIN changes ON call = calls.id WHERE session = ? AND earned IS NOT ''
        GROUP BY path ORDER BY max(changes.id) DESC"""
    return [os.fsdecode(path) for (path,) in db.execute(query, (session,))]


def _prompt(engine: Engine, db: sqlite3.Connection, session: str) -> str | None:
    """The first that may be passed on, to say what the conversation is about."""
    query = "SELECT id, time, prompt FROM turns WHERE session = ? AND prompt NOTNULL ORDER BY time"
    for name, when, prompt in db.execute(query, (session,)).fetchall():
        turn, _ = engine.shareable().words(Turn(name, "", session, when, prompt), Call("", name, when))
        if turn.prompt:
            return turn.prompt[:_PROMPT_LENGTH]
    return None


def _roots(repo: Repo) -> dict[str, str]:
    """Each worktree's folder, by its name."""
    rows = repo.git("worktree", "list", "--porcelain", "-z").split("\0")
    trees = (Repo.holding(row[9:]) for row in rows if row.startswith("worktree "))
    return {tree.worktree: tree.root for tree in (*trees, repo) if tree and tree.common == repo.common}


def _add_commits(engine: Engine, found: list[dict[str, Any]]) -> None:
    """Of the commits that hold a conversation's lines: the newest on any branch, and the newest on a remote's."""
    repo, made = engine.repo, {each["session"]: list[str]() for each in found}
    query = f"""SELECT DISTINCT session, oid, authored, notes.id
        FROM turns JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note
        WHERE session IN ({",".join("?" * len(made))}) ORDER BY authored DESC, notes.id DESC"""
    for session, oid, *_ in engine.index.db.execute(query, list(made)):
        made[session].append(oid)
    kept, pushed = history.reachable(repo, {oid for ids in made.values() for oid in ids}), set()
    if kept and repo.git("for-each-ref", "--count=1", "refs/remotes"):
        pushed = kept - {commit.id for commit in history.log(repo, kept, "--not", "--remotes")}
    for each in found:
        for field, among in (("last_commit", kept), ("last_pushed", pushed)):
            each[field] = next((oid for oid in made[each["session"]] if oid in among), None)
