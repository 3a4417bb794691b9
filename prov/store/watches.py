"""The watches in `prov.db`: what a worktree was like when a turn began. `capture.watch` says what they are for."""

from __future__ import annotations

import os

from prov.git.working_tree import Signature
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Mapping, Sequence
    from typing import Any

    from prov.git.repo import Repo


class Watch:
    """One turn in one worktree."""

    COLUMNS = "id, session, turn, worktree, root, started, seen, looked, head, traces, stashes"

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
        self.traces: str = row[9]  # it changes when git commits or stashes
        self.stashes: list[str] = row[10].split()  # the latest ones when it began


class WatchedFile:
    """A file that was dirty when a turn began."""

    def __init__(self, signature: Signature, outline: bytes | None) -> None:
        self.signature = signature
        self.outline = outline  # packed; None if there was no room for it


class WatchTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(
        self,
        repo: Repo,
        session: str,
        turn: str,
        *,
        now: float,
        head: str,
        traces: str,
        stashes: Sequence[str],
        files: Mapping[str, WatchedFile],
    ) -> None:
        """Start a watch, unless a second copy of the hook has done so."""
        add_watch = """INSERT OR IGNORE INTO watches
            (session, turn, worktree, root, started, seen, looked, head, traces, stashes)
            VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?5, ?6, ?7, ?8)"""
        add_file = "INSERT INTO watched_files (watch, path, signature, outline) VALUES (?, ?, ?, ?)"
        values = (session, turn, repo.worktree, os.fsencode(repo.root), now, head, traces, " ".join(stashes))
        rows = [(os.fsencode(path), _encode(file.signature), file.outline) for path, file in files.items()]
        with staging.begin(self._db):
            added = self._db.execute(add_watch, values)
            if added.rowcount:
                self._db.executemany(add_file, [(added.lastrowid, *row) for row in rows])

    def touch(self, session: str, turn: str, worktree: str, now: float) -> bool:
        """Note the time of a turn's latest event. Returns whether the turn has a watch."""
        query = "UPDATE watches SET seen = max(seen, ?) WHERE session = ? AND turn = ? AND worktree = ?"
        return self._db.execute(query, (now, session, turn, worktree)).rowcount > 0

    def mark_looked(self, watch: Watch) -> None:
        """Its changes are on record up to its last event."""
        self._db.execute("UPDATE watches SET looked = ? WHERE id = ?", (watch.seen, watch.id))

    def delete(self, watch: Watch) -> None:
        with staging.begin(self._db):
            self._db.execute("DELETE FROM watched_files WHERE watch = ?", (watch.id,))
            self._db.execute("DELETE FROM watches WHERE id = ?", (watch.id,))

    def started_before(self, session: str, turn: str, worktree: str, time: float) -> bool:
        query = "SELECT 1 FROM watches WHERE session = ? AND turn = ? AND worktree = ? AND started < ?"
        return bool(self._db.execute(query, (session, turn, worktree, time)).fetchone())

    def all(self) -> list[Watch]:
        return self._select("")

    def of_session(self, session: str) -> list[Watch]:
        return self._select("WHERE session = ?", session)

    def of_turn(self, session: str, turn: str) -> list[Watch]:
        return self._select("WHERE session = ? AND turn = ?", session, turn)

    def files(self, watch: Watch) -> dict[str, WatchedFile]:
        rows = self._db.execute("SELECT path, signature, outline FROM watched_files WHERE watch = ?", (watch.id,))
        return {os.fsdecode(path): WatchedFile(_decode(signature), outline) for path, signature, outline in rows}

    def signature_at_start(self, call: str, path: str) -> Signature | None:
        """That of a file when the call's turn began; None if it was clean."""
        query = """SELECT signature FROM calls JOIN watches USING (session, turn, worktree)
            JOIN watched_files ON watch = watches.id WHERE calls.id = ? AND path = ?"""
        row = self._db.execute(query, (call, os.fsencode(path))).fetchone()
        return _decode(row[0]) if row else None

    def _select(self, where: str, *values: str) -> list[Watch]:
        return [Watch(row) for row in self._db.execute(f"SELECT {Watch.COLUMNS} FROM watches {where}", values)]


def _encode(signature: Signature) -> str:
    return " ".join(map(str, signature))


def _decode(text: str) -> Signature:
    return Signature(map(int, text.split()))
