"""Applies the markers that the user has made in other repositories, to the conversations that wrote here too."""

from __future__ import annotations

import sqlite3

from prov.store import conversations, note_writer, state, user_markers
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.sync import background


def obey_user_markers(index: Index) -> None:
    repo = index.repo
    with locked(repo):
        size = user_markers.size()
        db = staging.connect(repo)
        new = recorded_here(index, db, Markers(user_markers.read().since(index.markers())))
        if new.all:
            with staging.begin(db):
                new.stage(db)
            note_writer.save(index, {}, Markers.staged(db))
            conversations.apply_markers(index, {marker.session for marker in new.all.values()})
            background.later(repo, "push")
        state.write(repo, "obeyed", str(size))


def recorded_here(index: Index, db: sqlite3.Connection, markers: Markers) -> Markers:
    """Those of the markers that are about this user's own conversations."""
    staged = {session for (session,) in db.execute("SELECT id FROM sessions")}
    sessions = {marker.session for marker in markers.all.values()}
    own = (sessions & staged) | {turn.session for turn in conversations.own(index, sessions - staged)}
    return Markers(marker for marker in markers.all.values() if marker.session in own)
