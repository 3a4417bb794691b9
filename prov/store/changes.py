"""The changes in `prov.db`: one file's text before and after one call. Callers begin the transactions."""

from __future__ import annotations

import os

from prov.git.working_tree import is_text
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterator, Sequence

    from prov.store.calls import CallRow


class PackedChange:
    """A change that is ready to be saved. Its texts are hashed and compressed here, so that saving holds no hook up.

    `credited` are the numbers of the only lines of `after` that the call is credited with; None for all that differ.
    An `excerpt` has only a stretch of its file.
    """

    def __init__(
        self, path: str, before: bytes, after: bytes, credited: Sequence[int] | None = None, *, excerpt: bool = False
    ) -> None:
        self.path = path
        self.credited = credited
        self.excerpt = excerpt
        self.before_id = staging.text_id(before)
        self.after_id = staging.text_id(after)
        self.texts: dict[str, bytes] = {}  # by id; empty if there is no change of text, and so nothing to save
        if is_text(before) and is_text(after) and self.before_id != self.after_id:
            self.texts = {self.before_id: staging.pack_text(before), self.after_id: staging.pack_text(after)}


class SavedChange:
    """A stored change. Its texts are read on request, and one that is lost is empty."""

    def __init__(self, db: sqlite3.Connection, path: bytes, before: str, after: str, credited: str | None) -> None:
        self._db = db
        self._before_id = before
        self._after_id = after
        self.path = os.fsdecode(path)
        self.credited = None if credited is None else [int(number) for number in credited.split()]

    def before(self) -> bytes:
        return staging.get_text(self._db, self._before_id) or b""

    def after(self) -> bytes:
        return staging.get_text(self._db, self._after_id) or b""


class ChangeTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def save(self, call: str, change: PackedChange) -> None:
        if not change.texts:
            return
        self._db.executemany("INSERT OR IGNORE INTO texts (id, data) VALUES (?, ?)", change.texts.items())
        credited = None if change.credited is None else " ".join(map(str, change.credited))
        query = "REPLACE INTO changes (call, path, before, after, earned, excerpt) VALUES (?, ?, ?, ?, ?, ?)"
        values = (call, os.fsencode(change.path), change.before_id, change.after_id, credited, change.excerpt)
        self._db.execute(query, values)

    def save_inferred(self, call: str, change: PackedChange) -> None:
        """Save a deletion that is only inferred from a command. It says nothing of who wrote any line."""
        if change.texts:
            self.save(call, change)
            query = "UPDATE changes SET inferred = 1, traced = '' WHERE call = ? AND path = ?"
            self._db.execute(query, (call, os.fsencode(change.path)))

    def is_saved(self, call: str, change: PackedChange) -> bool:
        if not change.texts:
            return True
        query = "SELECT 1 FROM changes WHERE call = ? AND path = ? AND before = ? AND after = ?"
        values = (call, os.fsencode(change.path), change.before_id, change.after_id)
        return bool(self._db.execute(query, values).fetchone())

    def delete(self, call: str) -> None:
        self._db.execute("DELETE FROM changes WHERE call = ?", (call,))

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM changes").fetchone()[0])

    def of_call(self, call: str) -> list[SavedChange]:
        return self._select("changes WHERE call = ?", call)

    def of_turn(self, session: str, turn: str, worktree: str) -> list[SavedChange]:
        """Those with whole texts, oldest first."""
        source = """changes JOIN calls ON calls.id = call
            WHERE session = ? AND turn = ? AND worktree = ? AND NOT excerpt AND NOT inferred ORDER BY changes.id"""
        return self._select(source, session, turn, worktree)

    def overlapping(self, call: CallRow, worktree: str, path: str, *, until: float) -> list[SavedChange]:
        """The changes to a file by the other calls that ran between this one's start and `until`."""
        source = """changes JOIN calls ON calls.id = call
            WHERE path = ? AND call != ? AND worktree = ? AND started <= ? AND ended > ?"""
        return self._select(source, os.fsencode(path), call.id, worktree, until, call.started)

    def latest(self, path: str, until: float, count: int, since: float = 0) -> list[SavedChange]:
        """The last few changes to a file by calls that had started by then, latest first."""
        source = """changes JOIN calls ON calls.id = call WHERE path = ? AND started BETWEEN ? AND ? AND NOT inferred
            ORDER BY changes.id DESC LIMIT ?"""
        return self._select(source, os.fsencode(path), since, until, count)

    def any_left(self, path: str, text: bytes) -> bool:
        """Whether a change left the file with this text."""
        query = "SELECT 1 FROM changes WHERE path = ? AND after = ?"
        return bool(self._db.execute(query, (os.fsencode(path), staging.text_id(text))).fetchone())

    def any_by_session(self, path: str, session: str) -> bool:
        query = "SELECT 1 FROM changes JOIN calls ON calls.id = call WHERE path = ? AND session = ?"
        return bool(self._db.execute(query, (os.fsencode(path), session)).fetchone())

    def paths_and_times(self) -> Iterator[tuple[str, float]]:
        """The path of each change and when its call started, oldest first."""
        query = "SELECT path, started FROM changes JOIN calls ON calls.id = call ORDER BY started"
        for path, started in self._db.execute(query):
            yield os.fsdecode(path), started

    def untraced_paths(self) -> dict[str, list[str]]:
        """By worktree, the paths of the changes whose lines have not been traced yet."""
        query = "SELECT DISTINCT worktree, path FROM changes JOIN calls ON calls.id = call WHERE traced IS NULL"
        paths: dict[str, list[str]] = {}
        for worktree, path in self._db.execute(query):
            paths.setdefault(worktree, []).append(os.fsdecode(path))
        return paths

    def rename_untraced(self, worktree: str, old_path: str, new_path: str) -> None:
        query = """UPDATE OR IGNORE changes SET path = ? WHERE path = ? AND traced IS NULL
            AND call IN (SELECT id FROM calls WHERE worktree = ?)"""
        self._db.execute(query, (os.fsencode(new_path), os.fsencode(old_path), worktree))

    def _select(self, source: str, *values: object) -> list[SavedChange]:
        rows = self._db.execute(f"SELECT path, before, after, earned FROM {source}", values)
        return [SavedChange(self._db, *row) for row in rows]
