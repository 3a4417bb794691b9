"""The conversations held in any worktree of the repository or known from notes, and what each has touched."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import islice

import parsers
from prov.git import branches, history
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.query.follow.openings import openings
from prov.store import activity, conversation_queries, index_queries
from prov.store import db as staging
from prov.store.activity import Session
from prov.store.conversation_queries import Use
from prov.store.note import Turn
from prov.work import claim
from prov.work.answers import SessionJson, SessionState

SILENT = 2 * 3600  # seconds; an agent that is killed never says that it has ended
_PROMPT_LENGTH = 300


def sessions(engine: Engine, live: bool = False, path: str = "", limit: int = 20) -> list[SessionJson]:
    """The most recently active first. `path` keeps those that touched a file, or one in a folder."""
    listing = _Listing(engine, "" if path == "." else path)
    if live:
        every = listing.staged(listing.live)
    else:
        every = merge(listing.staged(listing.all), listing.noted(), key=_last_activity, reverse=True)
    found = list(islice(every, limit))
    _add_openings(engine, found)
    _add_commits(engine, found)
    return found


def _last_activity(session: SessionJson) -> str:
    return session["last_activity"] or ""


class _Listing:
    """The conversations as they are at one moment. Their titles and commits are added later, for all at once."""

    def __init__(self, engine: Engine, path: str) -> None:
        self._engine = engine
        self._path = path
        self._db = staging.connect(engine.repo)
        self._now = time.time()
        self._files: dict[str, list[str]] = {}  # by session
        self._roots = {tree.worktree: tree.root for tree in reversed(engine.repo.worktrees())}
        self.all = activity.sessions(self._db)
        self.live = [session for session in self.all if self._is_live(session)]
        self._live_sessions_in = Counter(file for session in self.live for file in self._files_of(session))

    def staged(self, sessions: list[Session]) -> Iterator[SessionJson]:
        for session in sessions:
            files = _distinct([*self._files_of(session), *_files(self._noted_uses(session.id))])
            if self._is_wanted(files):
                yield self._describe_staged(session, files)

    def noted(self) -> Iterator[SessionJson]:
        """Those that are not staged: backfilled ones, teammates', and those whose staged record has expired."""
        staged = {session.id for session in self.all}
        for session in conversation_queries.latest_noted(self._engine.index, self._path):
            uses = [] if session in staged else self._noted_uses(session)
            if uses and self._is_wanted(_files(uses)):
                yield self._describe_noted(session, uses)

    def _is_wanted(self, files: list[str]) -> bool:
        return not self._path or any(f"{file}/".startswith(f"{self._path}/") for file in files)

    def _noted_uses(self, session: str) -> list[Use]:
        """Less those of private turns."""
        uses = conversation_queries.noted_uses(self._engine.index, session)
        hides = self._engine.shareable().hides
        return [use for use in uses if not hides(Turn(use.turn, "", session, 0))]

    def _describe_staged(self, session: Session, files: list[str]) -> SessionJson:
        overlap = [file for file in self._files_of(session) if self._live_sessions_in[file] > 1]
        return {
            "session": session.id,
            "title": None,
            "agent": session.agent,
            "model": session.model or None,
            "source": "local",
            "state": self._state(session),
            "ended": session.ended,
            "current": session.id in parsers.current_sessions(),
            "worktree": self._roots.get(session.worktree),
            "branch": session.branch or None,
            "issue": claim.issue_of(self._engine.repo, session.branch) or None,
            "started": timestamp(session.started),
            "last_activity": timestamp(session.seen),
            "prompt": None,
            "files": files,
            "overlap": overlap if self._is_live(session) else [],
            "last_commit": None,
            "last_pushed": None,
            "author": None,
        }

    def _describe_noted(self, session: str, uses: list[Use]) -> SessionJson:
        engine = self._engine
        latest = max(uses, key=lambda use: use.time)
        last_turn, last_call = engine.shareable().words(*engine.words(latest.call))
        return {
            "session": session,
            "title": None,
            "agent": last_turn.agent,
            "model": last_call.model or None,
            "source": last_call.evidence,
            "state": "silent",
            "ended": None,
            "current": session in parsers.current_sessions(),
            "worktree": None,
            "branch": last_turn.branch or None,
            "issue": last_turn.issue or None,
            "started": timestamp(min(use.time for use in uses)),
            "last_activity": timestamp(latest.time),
            "prompt": None,
            "files": _files(uses),
            "overlap": [],
            "last_commit": None,
            "last_pushed": None,
            "author": None,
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


def _files(uses: list[Use]) -> list[str]:
    """The most recently changed first."""
    return _distinct([use.path for use in reversed(uses)])


def _distinct(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(paths))


def _add_openings(engine: Engine, found: list[SessionJson]) -> None:
    began = openings(engine, [each["session"] for each in found], shareable=True)
    for each in found:
        if opening := began.get(each["session"]):
            each["title"] = opening.title or None
            each["prompt"] = opening.prompt[:_PROMPT_LENGTH]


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
    last_commits = history.commits(repo, filter(None, (each["last_commit"] for each in found)))
    for each in found:
        if each["last_commit"]:
            each["author"] = last_commits[each["last_commit"]].author


def _first_among(commits: list[str], wanted: set[str]) -> str | None:
    return next((commit for commit in commits if commit in wanted), None)
