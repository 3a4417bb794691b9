"""Where a reading of one of Claude Code's transcripts stands.

A row often needs an earlier one: a result its call, a delivery its queued message. The cursor is saved and must hold no
words, so it keeps the offsets of those rows, and they are read again when needed. Beside `offset`, it holds:

    session, cwd  the last that a row named
    origin        the session of rows that a fork copied
    turn          the running turn; `prompted` is the same if a person's prompt started it
    stated        the `promptId` of the row that started it
    open, busy    whether the model has answered in it, and whether its last word was a call
    said          the offset of what the agent last said
    command       the offset of a slash command whose nature the next row shows
    pending       the calls that await their results
    tasks, agents the turn of each call that launched a subagent, and of each subagent
    queue         the offsets of queued messages; `delivered` has those that were reported as they left it
    dequeued      whether the next prompt comes from the queue
    response      the id and counts that were last reported; `answered` is their time
    costs         each model's sums in the last `cost-state` row
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from parsers import log_files
from parsers.agents.claude.rows import LOOK_AHEAD, subagent_of, unwrapped
from parsers.events import Context, Event
from parsers.jsonl import rows
from parsers.values import moment, string

if TYPE_CHECKING:
    from parsers.events import Json, Kind


class ReadingPosition:
    def __init__(self, path: str, cursor: Json) -> None:
        self.path = path
        self.cursor = cursor
        self.place = 0  # where the current row starts
        self._kept_place = -1
        self._kept_row: Json = {}

    def keep(self, row: Json) -> None:
        """Keep the current row at hand. The model's last row is the one most often needed again."""
        self._kept_place = self.place
        self._kept_row = row

    def earlier(self, place: int) -> Json:
        """The row that starts at an offset."""
        if place == self._kept_place:
            return self._kept_row
        return unwrapped(next(rows(self.path, {"offset": place}), {}))

    def ahead(self, place: int) -> Iterator[Json]:
        """The next few rows from an offset on."""
        return islice(rows(self.path, {"offset": place}), LOOK_AHEAD)

    def remember(self, table: str, key: str, value: object) -> None:
        """Put a value in one of the cursor's tables, as its newest entry."""
        self.cursor.get(table, {}).pop(key, None)
        log_files.remember(self.cursor, table, key, value)

    def is_busy(self) -> bool:
        """Whether the agent is in the middle of a turn, waiting for a call."""
        return bool(self.cursor.get("open") and self.cursor.get("busy"))

    def context(self, row: Json) -> Context:
        """The context of a row's events. A row that names no session or folder has those of the one before."""
        cursor = self.cursor
        cursor["session"] = string(row, "sessionId") or cursor.get("session", "")
        cursor["cwd"] = string(row, "cwd") or cursor.get("cwd", "")
        subagent = subagent_of(row)
        return Context(
            cursor.get("origin") or cursor["session"] or os.path.basename(self.path).removesuffix(".jsonl"),
            turn=cursor.get("agents", {}).get(subagent, "") if subagent else cursor.get("turn", ""),
            subagent=subagent,
            model=string(row, "message", "model"),
            cwd=cursor["cwd"],
            transcript=self.path,
            time=moment(row.get("timestamp")),
        )

    def event(self, kind: Kind, row: Json, text: str = "") -> Event:
        return Event(kind, self.context(row), text=text)
