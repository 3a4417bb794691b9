"""The conversations held in any worktree of the repository, and what each has touched."""

from __future__ import annotations

import sqlite3
import time
from collections import Counter
from itertools import islice

import parsers
from prov.git import branches, history
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.store import activity, index_queries
from prov.store import db as staging
from prov.store.activity import Session
from prov.store.note import Call, Turn
from prov.work import claim
from prov.work.answers import SessionJson, SessionState

SILENT = 2 * 3600  # seconds; an agent that is killed never says that it has ended
_PROMPT_LENGTH = 300


def sessions(engine: Engine, live: bool = False, path: str = "", limit: int = 20) -> list[SessionJson]:
    """The most recently active first. `path` keeps those that touched a file, or one in a folder."""
    listing = _Listing(engine)
    candidates = listing.live if live else listing.all
    matching = (session for session in candidates if listing.has_touched(session, path))
    found = [listing.describe(session) for session in islice(matching, limit)]
    _add_commits(engine, found)
    return found


class _Listing:
    """The conversations as they are at one moment."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._db = staging.connect(engine.repo)
        self._now = time.time()
        self._files: dict[str, list[str]] = {}  # by session
        self._roots = {tree.worktree: tree.root for tree in reversed(engine.repo.worktrees())}
        self.all = activity.sessions(self._db)
        self.live = [session for session in self.all if self._is_live(session)]
        self._live_sessions_in = Counter(file for session in self.live for file in self._files_of(session))

    def has_touched(self, session: Session, path: str) -> bool:
        return path in ("", ".") or any(f"{file}/".startswith(f"{path}/") for file in self._files_of(session))

    def describe(self, session: Session) -> SessionJson:
        """Its commits are left for `_add_commits`, which asks git about all at once."""
        files = self._files_of(session)
        overlap = [file for file in files if self._live_sessions_in[file] > 1]
        return {
            "session": session.id,
            "agent": session.agent,
            "model": session.model or None,
            "state": self._state(session),
            "ended": session.ended,
            "current": session.id in parsers.current_sessions(),
            "worktree": self._roots.get(session.worktree),
            "branch": session.branch or None,
            "issue": claim.issue_of(self._engine.repo, session.branch) or None,
            "started": timestamp(session.started),
            "last_activity": timestamp(session.seen),
            "prompt": _first_prompt(self._engine, self._db, session.id),
            "files": files,
            "overlap": overlap if self._is_live(session) else [],
            "last_commit": None,
            "last_pushed": None,
        }

    def _is_live(self, session: Session) -> bool:
        return not session.ended and self._now - session.seen < SILENT

    def _state(self, session: Session) -> SessionState:
        if session.ended:
            return "ended"
        if not self._is_live(session):
            return "silent"
        return "working" if session.running_turn else "idle"

    def _files_of(self, session: Session) -> list[str]:
        if session.id not in self._files:
            self._files[session.id] = activity.files_of_session(self._db, session.id)
        return self._files[session.id]


def _first_prompt(engine: Engine, db: sqlite3.Connection, session: str) -> str | None:
    """The first that may be passed on, to say what the conversation is about."""
    for prompt in activity.prompts(db, session):
        if prompt.text is None:
            continue
        stored = Turn(prompt.turn, "", session, prompt.time, prompt.text)
        turn, _ = engine.shareable().words(stored, Call("", prompt.turn, prompt.time))
        if turn.prompt:
            return turn.prompt[:_PROMPT_LENGTH]
    return None


def _add_commits(engine: Engine, found: list[SessionJson]) -> None:
    repo = engine.repo
    commits_of = index_queries.commits_of_sessions(engine.index, [each["session"] for each in found])
    on_branches = history.reachable(repo, set().union(*commits_of.values()))
    pushed: set[str] = set()
    if on_branches and branches.any_remote(repo):
        pushed = on_branches - history.outside(repo, on_branches, "--remotes")
    for each in found:
        commits = commits_of[each["session"]]
        each["last_commit"] = _first_among(commits, on_branches)
        each["last_pushed"] = _first_among(commits, pushed)


def _first_among(commits: list[str], wanted: set[str]) -> str | None:
    return next((commit for commit in commits if commit in wanted), None)
