"""Keeps what was written while an agent's hooks were away from being taken for a person's.

Nothing announces such an outage, so prov looks for one before it vouches for a line that is newer than its last look.
It has two signs: the agent's settings would not run the hooks, or a transcript has changed with no hook reporting.
Whatever has come into that worktree since the last look then becomes a doubt.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterable
from typing import NamedTuple

from prov.capture import unexplained
from prov.git import history, reflog, working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.settle import unreported_work
from prov.settle.journal import Work
from prov.settle.unreported_work import Unreported
from prov.store import doubts, gaps, state
from prov.store.index import Index

_FILE = "outages"
_REMEMBERED = 86400  # seconds for which a conversation without hooks is reported, and may go on
_OLDEST = 14 * 86400  # prov.db forgets a conversation then


class Missing(NamedTuple):
    """An agent's hooks that would not run in one worktree."""

    agent: str
    root: str
    problem: str  # with what to do about it
    restored: bool = False


class Wiring(NamedTuple):
    """What `install.wiring` finds in the agents' settings."""

    missing: list[Missing]
    wired: dict[str, float]  # the agents that should report, and when the settings of each last changed


class Look(NamedTuple):
    """What prov found when it last looked."""

    time: float
    missing: list[Missing]
    unreported: dict[str, Unreported]  # by transcript


def last_look(repo: Repo) -> Look:
    """Before the first, the start of recording stands in for it."""
    started = os.path.getmtime(state.path(repo, "since"))
    try:
        when, missing, by_transcript = json.loads(state.read(repo, _FILE))
        last = Look(
            time=float(when),
            missing=[Missing(*fields) for fields in missing],
            unreported={path: Unreported(*fields) for path, fields in by_transcript.items()},
        )
    except (ValueError, TypeError, AttributeError):
        return Look(started, [], {})
    if last.time > time.time():  # the clock has been set back
        return last._replace(time=0)
    return last


def _save(repo: Repo, found: Look) -> None:
    if state.writable(repo):
        state.write(repo, _FILE, json.dumps(found))


def forget(repo: Repo) -> None:
    state.remove(repo, _FILE)


def hooks_restored(repo: Repo) -> None:
    """The hooks have been put right just after a look, so what is written from now on is not in doubt."""
    _save(repo, last_look(repo)._replace(missing=[]))


def is_due(repo: Repo, paths: Iterable[str]) -> bool:
    """Whether any of these files has changed since the last look."""
    if state.since(repo) is None:
        return False
    looked = last_look(repo).time
    return any(_has_changed(repo, path, looked) for path in paths)


def _has_changed(repo: Repo, path: str, since: float) -> bool:
    nanoseconds = working_tree.signature(repo, path)[0]
    tick = working_tree.CLOCK_TICK if nanoseconds % 10**9 else working_tree.COARSE_TICK
    return nanoseconds / 1e9 + tick >= since


def look(index: Index, db: sqlite3.Connection, restore: bool = True) -> Look:
    """Doubt the work of any outage since the last look. The caller holds the lock."""
    repo = index.repo
    if state.since(repo) is None or not gaps.hook_inspectors:
        return Look(0, [], {})
    last = last_look(repo)
    now = time.time()
    worktrees = repo.worktrees()
    wiring = gaps.hook_inspectors[0](worktrees, db, restore and state.writable(repo))
    fresh = unreported(worktrees, db, wiring, last)

    starts = _outage_starts(worktrees, last, wiring.missing, fresh)
    for worktree in worktrees:
        if worktree.root in starts:
            _doubt_work(index, db, worktree, starts[worktree.root], is_alone=len(worktrees) == 1)

    for hooks in wiring.missing:
        if hooks.restored:
            state.log_error(repo, hooks.problem)
    found = Look(now, wiring.missing, _recent(last.unreported, now) | fresh)
    _save(repo, found)
    return found


def _outage_starts(
    worktrees: list[Repo], last: Look, missing: list[Missing], fresh: dict[str, Unreported]
) -> dict[str, float]:
    """By a worktree's root, since when work there may have gone unrecorded."""
    # Hooks that were missing at the last look came back at some unknown time since.
    were_missing = [hooks for hooks in last.missing if not hooks.restored]
    starts = {hooks.root: last.time for hooks in (*were_missing, *missing)}
    all_roots = [worktree.root for worktree in worktrees]
    for path, transcript in fresh.items():
        # A command may have run on, and written, since the transcript's last change.
        start = last.unreported[path].time if path in last.unreported else last.time
        roots = [transcript.root] if transcript.root else all_roots
        for root in roots:
            starts[root] = min(start, starts.get(root, start))
    return starts


def _recent(found: dict[str, Unreported], now: float) -> dict[str, Unreported]:
    return {path: transcript for path, transcript in found.items() if now - transcript.time < _REMEMBERED}


def may_list_transcripts(repo: Repo) -> bool:
    """Finding a transcript's folder means opening it, which is not done once the user has said no."""
    return repo.flag("prov.transcripts", default=True)


def unreported(worktrees: list[Repo], db: sqlite3.Connection, wiring: Wiring, last: Look) -> dict[str, Unreported]:
    """The transcripts that have changed since the last look with no hook reporting."""
    if not may_list_transcripts(worktrees[0]):
        return {}
    since = max(last.time - working_tree.CLOCK_TICK, time.time() - _OLDEST)
    found = unreported_work.find(worktrees, db, wiring.wired, since)
    return {path: transcript for path, transcript in found.items() if transcript != last.unreported.get(path)}


def latest(found: dict[str, Unreported]) -> list[Unreported]:
    """The last day's latest of each agent."""
    oldest_first = sorted(_recent(found, time.time()).values(), key=lambda transcript: transcript.time)
    by_agent = {transcript.agent: transcript for transcript in oldest_first}
    return list(by_agent.values())


def _doubt_work(index: Index, db: sqlite3.Connection, worktree: Repo, since: float, is_alone: bool) -> None:
    """Doubt the new lines in a worktree's files, then in stashes and commits, where they may have gone meanwhile."""
    try:
        head, dirty = working_tree.dirty(worktree, seconds=None)
        changed = [path for path in dirty if _has_changed(worktree, path, since)]
        found = list(unexplained.in_tree(worktree, changed, head, {}))
        found += unexplained.in_blobs(worktree, _stashed(worktree, since), {})
        unexplained.doubt_commits(worktree, db, _unnoted_commits(index, worktree, is_alone=is_alone))
    except GitError as error:
        state.gap(index.repo, f"what was written without hooks could not be read: {error}")
        return
    doubts.add(db, found)


def _stashed(repo: Repo, since: float) -> list[unexplained.BlobChange]:
    """The path and the blobs before and after of each stashed file, if anything has been stashed since a time."""
    if not history.ids(repo, ["refs/stash"], "--no-walk", f"--max-age={int(since)}"):
        return []
    return unexplained.stashed_changes(repo)


def _unnoted_commits(index: Index, worktree: Repo, is_alone: bool) -> list[str]:
    """Those that wait for a note. With several worktrees, those that this one may have made."""
    waiting = [commit.id for commit in Work(index).commits]
    noted = index.headers(waiting)
    commits = [oid for oid in waiting if oid not in noted]
    if commits and not is_alone:
        made_here = reflog.made_in(worktree)
        if made_here is not None:
            commits = [oid for oid in commits if oid in made_here]
    return commits
