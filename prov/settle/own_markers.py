"""Applies the markers that the user has made in other repositories, to the conversations that wrote here too."""

from __future__ import annotations

import sqlite3

from prov.store import conversations, note_writer, redacted_elsewhere, staged_turns, state, user_markers
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.sync import background


def apply(index: Index) -> None:
    repo = index.repo
    with locked(repo):
        size = user_markers.size()
        db = staging.connect(repo)
        unapplied = Markers(user_markers.read().since(index.markers()))
        new = recorded_here(index, db, unapplied)
        if new.all:
            redacted_elsewhere.drop_contexts(index, new)
            with staging.begin(db):
                new.stage(db)
            note_writer.save(index, {}, Markers.staged(db))
            conversations.apply_markers(index, new.sessions())
            background.start_push(repo)
        state.write(repo, "obeyed", str(size))


def recorded_here(index: Index, db: sqlite3.Connection, markers: Markers) -> Markers:
    """Those of the markers that are about this user's own conversations."""
    staged = staged_turns.sessions(db)
    stored = {turn.session for turn in conversations.own(index, markers.sessions() - staged)}
    return Markers(marker for marker in markers if marker.session in staged or marker.session in stored)
