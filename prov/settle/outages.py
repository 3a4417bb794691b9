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
from collections.abc import Collection, Iterable
from typing import NamedTuple

from prov.capture import unexplained
from prov.git import history, working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.settle.journal import Work
from prov.store import doubts, gaps, state
from prov.store.index import Index

_FILE = "outages"
_REMEMBERED = 86400  # seconds for which a conversation without hooks is told of, and may go on
_OLDEST = 14 * 86400  # prov.db forgets a conversation then
_MOST_FILES = 1000  # of commits, that are compared; any others are doubted whole
_CLOCK_TICK = 0.02  # by which a file's time may lag behind the clock
_COARSE_TICK = 2  # where a file system counts in whole seconds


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


class Unreported(NamedTuple):
    """A transcript that changed with no hook reporting it."""

    agent: str
    root: str  # empty if the worktree is not known
    time: float

    @property
    def problem(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.time))
        advice = "run `prov install`, then restart it and trust this folder"
        return f"{self.agent} ran here at {when} and no hook reported it; {advice}"


class Look(NamedTuple):
    """What prov found when it last looked."""

    time: float
    missing: list[Missing]
    unreported: dict[str, Unreported]  # by transcript


def last_look(repo: Repo) -> Look:
    started = os.path.getmtime(state.path(repo, "since"))
    try:
        when, missing, unreported = json.loads(state.read(repo, _FILE))
        found = {path: Unreported(*each) for path, each in unreported.items()}
        last = Look(float(when), [Missing(*each) for each in missing], found)
    except (ValueError, TypeError, AttributeError):
        return Look(started, [], {})
    return last if last.time <= time.time() else last._replace(time=0)  # the clock has been set back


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
    tick = _CLOCK_TICK if nanoseconds % 10**9 else _COARSE_TICK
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

    # Hooks that were missing at the last look came back at some unknown time since.
    lasting = [each for each in last.missing if not each.restored]
    starts = {each.root: last.time for each in (*lasting, *wiring.missing)}
    for path, each in fresh.items():
        # A command may have run on, and written, since the transcript's last change.
        start = last.unreported[path].time if path in last.unreported else last.time
        for root in [each.root] if each.root else [worktree.root for worktree in worktrees]:
            starts[root] = min(start, starts.get(root, start))
    for worktree in worktrees:
        if worktree.root in starts:
            _doubt_work(index, db, worktree, starts[worktree.root], is_alone=len(worktrees) == 1)

    for hooks in wiring.missing:
        if hooks.restored:
            state.log_error(repo, hooks.problem)
    recent = {path: each for path, each in last.unreported.items() if now - each.time < _REMEMBERED}
    found = Look(now, wiring.missing, recent | fresh)
    _save(repo, found)
    return found


def may_list_transcripts(repo: Repo) -> bool:
    """Finding a transcript's folder means opening it, which is not done once the user has said no."""
    return repo.flag("prov.transcripts", default=True)


def unreported(worktrees: list[Repo], db: sqlite3.Connection, wiring: Wiring, last: Look) -> dict[str, Unreported]:
    """The transcripts that have changed since the last look with no hook reporting."""
    if not may_list_transcripts(worktrees[0]):
        return {}
    from prov.settle import unreported_work  # it loads the agents' adapters

    since = max(last.time - _CLOCK_TICK, time.time() - _OLDEST)
    found = unreported_work.find(worktrees, db, wiring, since)
    return {path: each for path, each in found.items() if each != last.unreported.get(path)}


def latest(found: dict[str, Unreported]) -> list[Unreported]:
    """The last day's latest of each agent."""
    recent = [each for each in found.values() if time.time() - each.time < _REMEMBERED]
    by_agent = {each.agent: each for each in sorted(recent, key=lambda each: each.time)}
    return list(by_agent.values())


def _doubt_work(index: Index, db: sqlite3.Connection, worktree: Repo, since: float, is_alone: bool) -> None:
    """Doubt the new lines in a worktree's files, then in stashes and commits, where they may have gone meanwhile."""
    try:
        head, dirty = working_tree.dirty(worktree, seconds=None)
        changed = [path for path in dirty if _has_changed(worktree, path, since)]
        found = unexplained.doubts_of(unexplained.in_tree(worktree, changed, head, {}))
        found += unexplained.doubts_of(unexplained.in_blobs(worktree, _stashed(worktree, since), {}))
        commits = _unnoted(index)
        if commits and not is_alone:
            commits = _made_in(worktree, commits)
        changes = history.file_changes(worktree, commits) if commits else []
        blobs = [(change.path, change.old_blob, change.new_blob) for change in changes]
        found += unexplained.doubts_of(unexplained.in_blobs(worktree, blobs[:_MOST_FILES], {}))
        found += [(path, None) for path, _, _ in blobs[_MOST_FILES:]]
    except GitError as error:
        state.gap(index.repo, f"what was written without hooks could not be read: {error}")
        return
    doubts.add(db, found, time.time())


def _stashed(repo: Repo, since: float) -> list[tuple[str, str, str]]:
    if not history.ids(repo, ["refs/stash"], "--no-walk", f"--max-age={int(since)}"):
        return []
    return [(path, old, new) for path, blobs in history.stashed(repo).items() for old, new in blobs]


def _unnoted(index: Index) -> list[str]:
    commits = [commit.id for commit in Work(index).commits]
    noted = index.headers(commits)
    return [oid for oid in commits if oid not in noted]


def _made_in(worktree: Repo, commits: Collection[str]) -> list[str]:
    """Those of the commits that a worktree's reflog shows it to have made; all of them if it keeps none."""
    entries = worktree.git("log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--", ok=(0, 128))
    if not entries:
        return list(commits)
    made = set()
    for entry in entries.split("\n"):
        oid, _, action = entry.partition(" ")
        is_visit = action.startswith(("checkout:", "reset:")) or action.endswith("Fast-forward") or "(start)" in action
        if action and not is_visit:
            made.add(oid)
    return [oid for oid in commits if oid in made]
