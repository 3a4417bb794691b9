"""The tool calls in `prov.db`. A call is open until it has `ended`. Callers begin the transactions."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Sequence

    from parsers.events import Event

_COMMAND_KEPT = 2000  # characters of a command once its call has ended, and it is no longer compared with files
_NEAREST = 20  # calls that are tried, by time, as the match for a transcript's


class CallRow:
    def __init__(
        self,
        id: str,
        name: str,
        session: str,
        turn: str,
        subagent: str,
        tool: str,
        worktree: str,
        request: str | None,
        started: float,
        ended: float | None,
    ) -> None:
        self.id = id
        self.name = name  # the agent's own id, which may repeat
        self.session = session
        self.turn = turn
        self.subagent = subagent
        self.tool = tool
        self.worktree = worktree
        self.request = request  # a digest of its arguments, if a hook saw it begin
        self.started = started
        self.ended = ended


class OverlappingCall:
    def __init__(self, command: str, targets: list[str]) -> None:
        self.command = command
        self.targets = targets  # the files that a tool's arguments name


class CallTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, call: str, event: Event, turn: str, worktree: str, branch: str = "") -> None:
        """Store a call as open, unless one has its id."""
        query = """INSERT OR IGNORE INTO calls
            (id, name, session, turn, subagent, tool, model, worktree, branch, started)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        origin = (event.session, turn, event.subagent, event.call.tool, event.model)
        self._db.execute(query, (call, event.call.id, *origin, worktree, branch, event.time))

    def set_request(self, call: str, command: str, request: str, targets: Iterable[str]) -> None:
        query = "UPDATE calls SET command = ?, request = ?, targets = ? WHERE id = ?"
        self._db.execute(query, (command, request, os.fsencode("\0".join(targets)), call))

    def set_time(self, call: str, time: float) -> None:
        """Have a call start and end at this time."""
        self._db.execute("UPDATE calls SET started = ?1, ended = ?1 WHERE id = ?2", (time, call))

    def backdate(self, call: str, time: float) -> None:
        """Have a call start at this time at the latest."""
        self._db.execute("UPDATE calls SET started = min(started, ?) WHERE id = ?", (time, call))

    def end(self, call: str, time: float) -> None:
        self._db.execute("UPDATE calls SET ended = ?, snapshot = NULL WHERE id = ?", (time, call))

    def abandon(self, call: str) -> None:
        """End a call at its start, so that it overlaps no other."""
        self._db.execute("UPDATE calls SET ended = started, snapshot = NULL WHERE id = ?", (call,))

    def shorten_command(self, call: str) -> None:
        self._db.execute("UPDATE calls SET command = substr(command, 1, ?) WHERE id = ?", (_COMMAND_KEPT, call))

    def has(self, call: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM calls WHERE id = ?", (call,)).fetchone())

    def is_open(self, call: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM calls WHERE id = ? AND ended IS NULL", (call,)).fetchone())

    def has_open(self, session: str, turn: str, worktree: str) -> bool:
        query = "SELECT 1 FROM calls WHERE ended IS NULL AND session = ? AND turn = ? AND worktree = ?"
        return bool(self._db.execute(query, (session, turn, worktree)).fetchone())

    def has_texts(self, call: str) -> bool:
        """Whether `prov.db` has texts for a call: those of its changes, or of a snapshot from an earlier prov."""
        query = "SELECT 1 FROM changes WHERE call = ?1 UNION ALL SELECT 1 FROM calls WHERE id = ?1 AND snapshot NOTNULL"
        return bool(self._db.execute(query, (call,)).fetchone())

    def get(self, call: str) -> CallRow:
        [row] = self._select("id = ?", call)
        return row

    def command(self, call: str) -> str:
        (command,) = self._db.execute("SELECT ifnull(command, '') FROM calls WHERE id = ?", (call,)).fetchone()
        return str(command)

    def migrated_snapshot(self, call: str) -> str | None:
        """As JSON, the snapshot of a call that was open when `prov.db` still held them."""
        row = self._db.execute("SELECT snapshot FROM calls WHERE id = ? AND snapshot NOTNULL", (call,)).fetchone()
        return row[0] if row else None

    def count_repeats(self, call: str, event: Event) -> int:
        """How many calls have this id, or the event's name in its session."""
        query = "SELECT count(*) FROM calls WHERE id = ? OR (session = ? AND name = ?)"
        return int(self._db.execute(query, (call, event.session, event.call.id)).fetchone()[0])

    def open(self) -> list[CallRow]:
        return self._select("ended IS NULL")

    def open_in(self, session: str) -> list[CallRow]:
        return self._select("ended IS NULL AND session = ?", session)

    def with_name(self, event: Event, worktree: str) -> list[CallRow]:
        """The calls that have the event's name in its session, latest first. Agents reuse names."""
        condition = "session = ? AND name = ? AND worktree = ? ORDER BY rowid DESC"
        return self._select(condition, event.session, event.call.id, worktree)

    def overlapping(self, call: CallRow, worktree: str, *, until: float, open_since: float) -> list[OverlappingCall]:
        """The other calls that ran between this one's start and `until`. An open one counts if it began lately."""
        query = """SELECT ifnull(command, ''), ifnull(targets, '') FROM calls WHERE id != ? AND worktree = ?
            AND started <= ? AND (ended > ? OR (ended IS NULL AND started > ?))"""
        rows = self._db.execute(query, (call.id, worktree, until, call.started, open_since))
        return [OverlappingCall(command, os.fsdecode(targets).split("\0")) for command, targets in rows]

    def nearest_with_name(self, event: Event, time: float) -> list[CallRow]:
        """Those that have the event's name in its session, or as their id."""
        return self._nearest(time, "(session = ? AND name = ?) OR id = ?", event.session, event.call.id, event.call.id)

    def nearest_in_session(self, session: str, time: float) -> list[CallRow]:
        return self._nearest(time, "session = ?", session)

    def nearest_with_name_or_paths(self, event: Event, paths: Sequence[str], time: float) -> list[CallRow]:
        """Those of the event's session that have its name, or changed one of these files."""
        changed = f"SELECT 1 FROM changes WHERE call = calls.id AND path IN ({','.join('?' * len(paths))})"
        condition = f"session = ? AND (name = ? OR EXISTS ({changed}))"
        return self._nearest(time, condition, event.session, event.call.id, *map(os.fsencode, paths))

    def _nearest(self, time: float, condition: str, *values: object) -> list[CallRow]:
        """The nearest to that time first, without those that have a `capture.ids.transcript_call_id`."""
        from_hook = "id NOT GLOB '*@t????????????????'"
        return self._select(f"({condition}) AND {from_hook} ORDER BY abs(started - ?) LIMIT {_NEAREST}", *values, time)

    def _select(self, condition: str, *values: object) -> list[CallRow]:
        columns = "id, name, session, turn, subagent, tool, worktree, request, started, ended"
        return [CallRow(*row) for row in self._db.execute(f"SELECT {columns} FROM calls WHERE {condition}", values)]
