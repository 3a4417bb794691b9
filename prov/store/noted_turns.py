"""Which commits' notes name which turns, as the index has it. Sharing and removal go by this."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from prov.store.index import Index
from prov.store.index_rows import EACH, each


class TurnUse(NamedTuple):
    """A commit's note names a turn."""

    session: str
    turn: str
    time: float  # the turn's
    commit: str


def of_sessions(index: Index, sessions: Iterable[str]) -> list[TurnUse]:
    """Wherever a note names a turn of these sessions, oldest turn first."""
    query = f"""SELECT DISTINCT session, turns.id, time, oid
        FROM turns JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note
        WHERE session IN {EACH} ORDER BY time"""
    return [TurnUse(*row) for row in index.db.execute(query, (each(sessions),))]


def commits(index: Index, turns: Iterable[str]) -> set[str]:
    """The commits whose notes name any of these turns."""
    query = f"SELECT oid FROM uses JOIN notes ON notes.id = note WHERE turn IN {EACH}"
    return {commit for (commit,) in index.db.execute(query, (each(turns),))}


def paths(index: Index, turn: str) -> list[str]:
    """The files in which notes name a turn."""
    rows = index.db.execute("SELECT DISTINCT path FROM uses WHERE turn = ?", (turn,))
    return [os.fsdecode(path) for (path,) in rows]


def latest_times(index: Index, turns: Iterable[str]) -> dict[str, float]:
    """By session, the time of the latest of these turns that a note names."""
    query = f"SELECT session, max(time) FROM turns WHERE id IN {EACH} GROUP BY session"
    return dict(index.db.execute(query, (each(turns),)))
