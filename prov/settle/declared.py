"""Tells whether an agent that a commit names worked unseen, and so may have written any of its new lines."""

from __future__ import annotations

import sqlite3

from prov.attribution.changeset import Changeset
from prov.git import declared, history
from prov.store import staged_turns
from prov.store.note import Note


def names_unrecorded_agent(
    declarations: list[declared.Declaration], change: Changeset, note: Note, db: sqlite3.Connection
) -> bool:
    """Whether any agent that the commit declares has no recorded part in it."""
    if not declarations:
        return False
    recorded = _writers(change, note) | _editors(change, db) | _committers(change, db)
    return not all(declared.is_among(declaration.agent, recorded) for declaration in declarations)


def _writers(change: Changeset, note: Note) -> set[str]:
    """The agents that wrote some of the commit's new lines on record."""
    found = set()
    for path, file in note.files.items():
        origins = {number: mark.origin for number, mark in file.marks().items() if mark.origin.by_agent}
        for number in change.new_lines(path, origins):
            origin = origins[number]
            is_older = origin.edited and change.line_maps[path].predecessors.get(number)
            if not is_older and origin.call in note.calls:
                call = note.calls[origin.call]
                found.add(note.turns[call.turn].agent)
    return found


def _editors(change: Changeset, db: sqlite3.Connection) -> set[str]:
    """The agents that have changed its files since its parent, perhaps only to remove lines."""
    parents = history.commits(change.index.repo, change.commit.parents).values()
    start = max((parent.committed + 1 for parent in parents), default=0)  # git counts in whole seconds
    return staged_turns.agents_that_changed(db, change.diffs, start, change.commit.committed + 1)


def _committers(change: Changeset, db: sqlite3.Connection) -> set[str]:
    """The agents whose recorded command made it. They sign even a commit that holds only a person's work."""
    times = {change.commit.authored, change.commit.committed}  # a rebase keeps the first
    return {agent for time in times for agent in staged_turns.agents_committing(db, time)}
