"""Watches a worktree while an agent's turn lasts, so that nothing written meanwhile is taken for a person's.

A watch starts with the outlines of the dirty files, and at the turn's end whatever is new becomes a doubt. It needs to
know nothing of the agent's tools. A turn that reports no end is taken to have ended at its last event, and a file's
modification time says on which side of that it changed.
"""

from __future__ import annotations

import os
import time

from parsers import jsonl
from prov.capture import unexplained
from prov.git import working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.match.outline import Outline
from prov.store import db as staging
from prov.store import doubts, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable
    from typing import Any

    from prov.git.working_tree import Signature

ABANDONED = 3600  # seconds without a sign of life, after which a call or a turn is over
_MOST_FILES = 200  # dirty files that are outlined at a turn's start, the latest first; a person has no more under way
_MOST_BYTES = 8 << 20
_MOST_STASHES = 5
_LARGEST = 1 << 20  # bytes of one file
_CLOCK_TICK = 0.02  # seconds by which a file's time can lag the clock
_COLUMNS = "id, session, turn, worktree, root, started, seen, looked, head, traces, stashes"


class Watch:
    """One turn in one worktree."""

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.id: int = row[0]
        self.session: str = row[1]
        self.turn: str = row[2]
        self.worktree: str = row[3]
        self.root = os.fsdecode(row[4])
        self.started: float = row[5]
        self.seen: float = row[6]  # the time of its last event
        self.looked: float = row[7]  # its changes are on record up to then
        self.head: str = row[8]
        self.traces: str = row[9]  # see `_traces`
        self.stashes: list[str] = row[10].split()  # the latest ones when it began


class Watches:
    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo = repo
        self.db = db

    def touch(self, session: str, turn: str, now: float) -> bool:
        """The turn is still at work. Returns whether it is being watched."""
        query = "UPDATE watches SET seen = max(seen, ?) WHERE session = ? AND turn = ? AND worktree = ?"
        return self.db.execute(query, (now, session, turn, self.repo.worktree)).rowcount > 0

    def was_watching(self, session: str, turn: str, now: float) -> bool:
        """Whether an earlier event has started the turn's watch, which then finds what the turn has changed since."""
        query = "SELECT 1 FROM watches WHERE session = ? AND turn = ? AND worktree = ? AND started < ?"
        return bool(self.db.execute(query, (session, turn, self.repo.worktree, now)).fetchone())

    def start(self, session: str, turn: str, now: float) -> None:
        traces = _traces(self.repo)
        stashes = " ".join(_stashes(self.repo))
        try:
            head, paths = working_tree.dirty(self.repo)
        except GitError:
            head, paths = "", []  # all uncommitted work is then doubted at the turn's end
        files = _outlined(self.repo, paths)
        with staging.begin(self.db):
            query = """INSERT OR IGNORE INTO watches
                (session, turn, worktree, root, started, seen, looked, head, traces, stashes)
                VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?5, ?6, ?7, ?8)"""
            values = (session, turn, self.repo.worktree, os.fsencode(self.repo.root), now, head, traces, stashes)
            added = self.db.execute(query, values)
            if added.rowcount:  # or else a second copy of the hook has done it
                query = "INSERT INTO watched_files (watch, path, signature, outline) VALUES (?, ?, ?, ?)"
                self.db.executemany(query, [(added.lastrowid, *file) for file in files])

    def end(self, session: str, until_now: bool) -> None:
        """End a session's watches: now if it has just stopped, or else at the last event of each."""
        for watch in self._all("WHERE session = ?", session):
            self._look(watch, until_now)
            self._drop(watch)

    def look_at_all(self) -> None:
        """Put on record what has changed so far in the turns that have not ended."""
        for watch in self._all():
            self._look(watch, until_now=False)
            if abs(time.time() - watch.seen) > ABANDONED:
                self._drop(watch)

    def signature_at_start(self, call: str, path: str) -> Signature | None:
        """That of a file when the call's turn began; None if it was clean."""
        query = """SELECT signature FROM calls JOIN watches USING (session, turn, worktree)
            JOIN watched_files ON watch = watches.id WHERE calls.id = ? AND path = ?"""
        row = self.db.execute(query, (call, os.fsencode(path))).fetchone()
        if not row:
            return None
        changed, size, inode = map(int, row[0].split())
        return working_tree.Signature((changed, size, inode))

    def _all(self, where: str = "", *values: str) -> list[Watch]:
        return [Watch(row) for row in self.db.execute(f"SELECT {_COLUMNS} FROM watches {where}", values)]

    def _drop(self, watch: Watch) -> None:
        with staging.begin(self.db):
            self.db.execute("DELETE FROM watched_files WHERE watch = ?", (watch.id,))
            self.db.execute("DELETE FROM watches WHERE id = ?", (watch.id,))

    def _look(self, watch: Watch, until_now: bool) -> None:
        query = "SELECT 1 FROM calls WHERE ended IS NULL AND session = ? AND turn = ? AND worktree = ?"
        has_open_call = self.db.execute(query, (watch.session, watch.turn, watch.worktree)).fetchone()
        until = None if until_now or has_open_call else watch.seen
        repo = self.repo if watch.worktree == self.repo.worktree else Repo.holding(watch.root)
        if until == watch.looked or not repo or (repo.common, repo.worktree) != (self.repo.common, watch.worktree):
            return  # nothing is new, or the worktree is gone
        try:
            self._doubt_changes(repo, watch, until)
        except GitError as error:
            state.gap(self.repo, f"what a turn changed was not recorded: {error}")
        self.db.execute("UPDATE watches SET looked = ? WHERE id = ?", (watch.seen, watch.id))

    def _doubt_changes(self, repo: Repo, watch: Watch, until: float | None) -> None:
        """Doubt the new lines of the files that changed by `until`, or with None at any time."""
        query = "SELECT path, signature, outline FROM watched_files WHERE watch = ?"
        signatures: dict[str, str] = {}
        outlines: dict[str, bytes] = {}
        for name, signature, packed in self.db.execute(query, (watch.id,)):
            signatures[os.fsdecode(name)] = signature
            if packed is not None:
                outlines[os.fsdecode(name)] = packed
        if not self._all("WHERE session = ? AND turn = ?", watch.session, watch.turn):
            return  # another process has ended it, and has taken its outlines away

        def in_time(path: str) -> bool:
            return until is None or working_tree.modified(repo, path) <= until

        head, dirty = working_tree.dirty(repo)
        changed = [
            path
            for path in dict.fromkeys([*dirty, *signatures])
            if signatures.get(path) != _signature(repo, path) and in_time(path)
        ]
        has_committed = head != watch.head or _traces(repo) != watch.traces
        committed = [each for each in _committed(repo, watch) if in_time(each[1])] if has_committed else []
        wanted = {*changed, *(path for _, path, _, _ in committed)}
        known = {path: Outline.unpack(outlines[path]) for path in wanted & outlines.keys()}

        uncommitted = unexplained.beyond_head(repo, watch.head, known)
        stashed = unexplained.in_stashes(repo, watch.stashes, wanted)
        in_commits = unexplained.in_blobs(repo, [each[1:] for each in committed], known)
        found = unexplained.doubts_of(unexplained.in_tree(repo, changed, head, known), uncommitted, stashed)
        found += unexplained.doubts_of(in_commits, uncommitted, stashed)
        doubts.add(self.db, found, time.time())
        if committed and state.writable(repo):  # their notes may have been made without these doubts
            commits = dict.fromkeys(commit for commit, *_ in committed)
            state.append(repo, "journal", "".join(f"recheck {commit}\n" for commit in commits))


def _signature(repo: Repo, path: str) -> str:
    return " ".join(map(str, working_tree.signature(repo, path)))


def _traces(repo: Repo) -> str:
    """What changes when git commits or stashes in a worktree, even if HEAD comes back to where it was."""
    logs = (os.path.join(repo.git_dir, "logs", "HEAD"), os.path.join(repo.git_dir, "reftable", "tables.list"))
    return jsonl.dumps([*working_tree.git_traces(repo), *(working_tree.signature(repo, path) for path in logs)])


def _stashes(repo: Repo) -> list[str]:
    """Read from the reflog, to spare each prompt a git process. A repository with reftable has no such file."""
    try:
        with open(os.path.join(repo.common, "logs", "refs", "stash"), "rb") as file:
            entries = file.readlines()[-_MOST_STASHES:]
    except FileNotFoundError:
        return []
    return [oid.decode(errors="replace") for entry in entries for oid in entry.split()[1:2] if oid.isalnum()]


def _outlined(repo: Repo, paths: Iterable[str]) -> list[tuple[bytes, str, bytes | None]]:
    """The path, signature and packed outline of each file. One without an outline is later compared with HEAD."""
    signatures = {path: working_tree.signature(repo, path) for path in paths}
    files = []
    room = _MOST_BYTES
    for number, path in enumerate(sorted(signatures, key=signatures.__getitem__, reverse=True)):
        size = signatures[path][1]
        data = working_tree.read(repo, path) if number < _MOST_FILES and size <= min(room, _LARGEST) else None
        room -= len(data or b"")
        packed = None if data is None else Outline.of(data).pack()
        files.append((os.fsencode(path), " ".join(map(str, signatures[path])), packed))
    return files


def _committed(repo: Repo, watch: Watch) -> list[tuple[str, str, str, str]]:
    """(commit, path, old blob, new blob) for each file of the commits and stashes made since the watch began."""
    from prov.git import history

    revisions = ["--branches", "--glob=refs/stas[h]", "HEAD"]
    if watch.head:
        revisions.append("^" + watch.head)
    touched = history.touched(repo, watch.started, ["--exclude=entire/*", *revisions])
    return [
        (commit, path, old, new)
        for commit, when, path, old, new in touched
        if not when <= _written(repo, commit) < watch.started - _CLOCK_TICK
    ]


def _written(repo: Repo, commit: str) -> float:
    """When git wrote a commit, which it dates only to the second; 0 once it is packed."""
    return working_tree.modified(repo, os.path.join(repo.common, "objects", commit[:2], commit[2:]))
