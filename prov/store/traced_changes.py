"""The changes in `prov.db`, as attribution reads them, and the origins that it works out for their lines."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from prov.model import Origin
from prov.store import db as staging
from prov.store.note import pack, unpack

_SELECT = """SELECT changes.id, call, path, before, after, earned, worktree, branch, turn, started
    FROM changes JOIN calls ON calls.id = call"""


class StagedChange(NamedTuple):
    """What one call did to one file."""

    id: int
    call: str
    path: str
    before: str  # the id of a text
    after: str
    earned: str | None  # the numbers of the only lines that the call may be credited with; None for all
    worktree: str
    branch: str
    turn: str
    started: float


class Window(NamedTuple):
    """Which changes count. Those of this `worktree` come first, and then the newest."""

    worktree: str
    since: float  # when their calls started
    until: float
    below: float  # their ids


class TouchedKeys(NamedTuple):
    """The keys by which a change is found."""

    added: tuple[int, ...] = ()
    removed: tuple[int, ...] = ()


class Traced(NamedTuple):
    """The origins in a change's two texts, by line number."""

    before: dict[int, Origin]
    after: dict[int, Origin]
    touched: TouchedKeys


class AddedKeys(NamedTuple):
    change: int
    path: str
    keys: tuple[int, ...]


class TracedChanges:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def _select(self, where: str, *values: object, inferred: bool = False) -> list[StagedChange]:
        rows = self.db.execute(f"{_SELECT} WHERE inferred = ? AND {where}", (inferred, *values))
        return [StagedChange(number, call, os.fsdecode(path), *rest) for number, call, path, *rest in rows]

    def _within(self, window: Window, most: int, where: str, *values: object) -> list[StagedChange]:
        where += " AND changes.id < ? AND started BETWEEN ? AND ? ORDER BY worktree != ?, changes.id DESC LIMIT ?"
        return self._select(where, *values, window.below, window.since, window.until, window.worktree, most)

    def has(self, path: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM changes WHERE path = ?", (os.fsencode(path),)).fetchone())

    def by_id(self, number: int, window: Window) -> StagedChange | None:
        return next(iter(self._within(window, 1, "changes.id = ?", number)), None)

    def with_text(self, path: str, text: str, window: Window) -> StagedChange | None:
        """The first change of a file that has this text before or after it."""
        found = self._within(window, 1, "path = ? AND ? IN (before, after)", os.fsencode(path), text)
        return next(iter(found), None)

    def leaving_text(self, text: str, window: Window, among: int) -> StagedChange | None:
        """The first change of any file that has this text after it, from `among` those just below the window's end."""
        return next(iter(self._within(window, 1, "after = ? AND changes.id > ?", text, window.below - among)), None)

    def of_file(self, path: str, old_path: str, window: Window, most: int) -> list[StagedChange]:
        return self._within(window, most, "path IN (?, ?)", os.fsencode(path), os.fsencode(old_path))

    def inferred_deletions(self, path: str, old_path: str, window: Window) -> list[StagedChange]:
        """No other method gives these, and they are never traced."""
        where = "path IN (?, ?) AND started BETWEEN ? AND ?"
        return self._select(where, os.fsencode(path), os.fsencode(old_path), window.since, window.until, inferred=True)

    def excerpts_of_file(self, path: str, old_path: str, window: Window, most: int) -> list[StagedChange]:
        return self._within(window, most, "path IN (?, ?) AND excerpt", os.fsencode(path), os.fsencode(old_path))

    def of_other_files(self, path: str, old_path: str, window: Window, most: int, among: int) -> list[StagedChange]:
        """From `among` the latest so many changes."""
        (newest,) = self.db.execute("SELECT min(ifnull(max(id), 0), ?) FROM changes", (window.below,)).fetchone()
        where = "path NOT IN (?, ?) AND changes.id > ?"
        return self._within(window, most, where, os.fsencode(path), os.fsencode(old_path), newest - among)

    def untraced(self, most: int) -> list[StagedChange]:
        """Oldest first."""
        return self._select("traced IS NULL ORDER BY changes.id LIMIT ?", most)

    def last_traced(self) -> int:
        (number,) = self.db.execute("SELECT ifnull(max(id), 0) FROM changes WHERE traced != ''").fetchone()
        return int(number)

    def just_before(self, change: StagedChange, count: int) -> list[StagedChange]:
        """Newest first, as are those that follow."""
        return self._select("changes.id BETWEEN ? AND ? ORDER BY changes.id DESC", change.id - count, change.id - 1)

    def earlier_in_turn(self, change: StagedChange, count: int) -> list[StagedChange]:
        where = "changes.id BETWEEN ? AND ? AND turn = ? AND worktree = ? ORDER BY changes.id DESC"
        return self._select(where, change.id - count, change.id - 1, change.turn, change.worktree)

    def elsewhere_in_turn(self, change: StagedChange, count: int) -> list[StagedChange]:
        """Its turn's changes to other files within `count` changes of it, and the one by which its call renamed it."""
        where = "changes.id BETWEEN ? AND ? AND turn = ? AND worktree = ? AND path != ?"
        values = (change.id - count, change.id + count, change.turn, change.worktree, os.fsencode(change.path))
        renamed = self._select("call = ? AND after = ?", change.call, change.before)
        return list(dict.fromkeys(renamed + self._select(where, *values)))

    def git_commands_after(self, change: StagedChange, until: float) -> list[str]:
        """The later commands in its worktree that mention git."""
        query = (
            "SELECT command FROM calls WHERE started > ? AND started <= ? AND worktree = ? AND instr(command, 'git ')"
        )
        return [command for (command,) in self.db.execute(query, (change.started, until, change.worktree))]

    def earlier_of_file(self, change: StagedChange, most: int) -> list[StagedChange]:
        where = "path = ? AND changes.id < ? ORDER BY changes.id DESC LIMIT ?"
        return self._select(where, os.fsencode(change.path), change.id, most)

    def stored_size(self, change: StagedChange) -> int:
        """The bytes of its two texts, compressed."""
        query = "SELECT ifnull(sum(length(data)), 0) FROM texts WHERE id IN (?, ?)"
        (size,) = self.db.execute(query, (change.before, change.after)).fetchone()
        return int(size)

    def origins(self, number: int, after: bool) -> dict[int, Origin]:
        """Those of a change's text before or after it; none if it has not been traced."""
        row = self.db.execute("SELECT traced FROM changes WHERE id = ?", (number,)).fetchone()
        if not row or not row[0]:
            return {}
        runs_before, runs_after = json.loads(row[0])
        origins: dict[int, Origin] = {}
        for start, size, fields in runs_after if after else runs_before:
            origins |= dict.fromkeys(range(start, start + size), Origin.from_json(fields))
        return origins

    def touched(self, number: int) -> TouchedKeys:
        row = self.db.execute("SELECT born, gone FROM changes WHERE id = ?", (number,)).fetchone()
        return TouchedKeys(unpack(row[0] or b""), unpack(row[1] or b"")) if row else TouchedKeys()

    def latest_added(self, until: float, most: int) -> list[AddedKeys]:
        query = """SELECT changes.id, path, born FROM changes JOIN calls ON calls.id = call
            WHERE born NOTNULL AND started < ? ORDER BY changes.id DESC LIMIT ?"""
        rows = self.db.execute(query, (until, most))
        return [AddedKeys(number, os.fsdecode(path), unpack(keys)) for number, path, keys in rows]

    def added_to(self, paths: Collection[str], window: Window) -> set[int]:
        """The keys that any call in the window's time has added to these files."""
        query = """SELECT born FROM changes JOIN calls ON calls.id = call
            WHERE path = ? AND born NOTNULL AND started BETWEEN ? AND ?"""
        found: set[int] = set()
        for path in set(paths):
            for (keys,) in self.db.execute(query, (os.fsencode(path), window.since, window.until)):
                found.update(unpack(keys))
        return found

    def save(self, traced: Iterable[tuple[int, Traced]]) -> None:
        """By the change's id."""
        rows = []
        for number, (before, after, touched) in traced:
            origins = json.dumps([_runs(before), _runs(after)], separators=(",", ":"))
            rows.append((origins, pack(touched.added), pack(touched.removed), number))
        with staging.begin(self.db):
            self.db.executemany("UPDATE changes SET traced = ?, born = ?, gone = ? WHERE id = ?", rows)


def _runs(origins: Mapping[int, Origin]) -> list[list[Any]]:
    """[first line, count, origin] for each stretch of lines with one origin."""
    runs: list[list[Any]] = []
    for number, origin in sorted(origins.items()):
        if runs and runs[-1][2] == origin and runs[-1][0] + runs[-1][1] == number:
            runs[-1][1] += 1
        else:
            runs.append([number, 1, tuple(origin)])
    return runs
