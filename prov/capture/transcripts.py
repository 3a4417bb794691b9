"""Tops up what hooks recorded with what only transcripts hold: the agent's words, and prompts that hooks missed."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable
from itertools import islice

import parsers
from parsers.events import Event
from prov.capture.conversation import Conversation
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import state

_BATCH = 200  # events per transaction, so that hooks never wait long
_ACTIVE = 2 * 86400


def read(
    repo: Repo, db: sqlite3.Connection, adapter: str, path: str, each: Callable[[Event, str], None] | None = None
) -> None:
    """Record a transcript from where it was last read. `each` sees every event with its turn, in the transaction."""
    row = db.execute("SELECT cursor, session FROM transcripts WHERE path = ?", (path,)).fetchone() or ("{}", "")
    saved, session = json.loads(row[0]), row[1]
    cursor, conversation = saved.get("cursor", {}), Conversation(repo, db, saved.get("turn", ""))
    agent = parsers.agent(adapter)
    events = agent.read(path, cursor)
    while batch := list(islice(events, _BATCH)):
        with staging.begin(db):
            for event in batch:
                session, event.agent = event.session, event.agent or agent.NAME
                turn = conversation.add(event, live=False)
                if each:
                    each(event, turn)
    # Saved last: a kill before this only means that the same events are recorded again, which changes nothing.
    if (position := json.dumps({"cursor": cursor, "turn": conversation.running})) != row[0]:
        db.execute("REPLACE INTO transcripts VALUES (?, ?, ?, ?)", (path, adapter, session, position))


def top_up(repo: Repo, db: sqlite3.Connection) -> None:
    """Read on in the transcripts of recent sessions that have changed files here."""
    query = """SELECT path, adapter FROM transcripts WHERE session IN (
        SELECT id FROM sessions WHERE seen > (SELECT max(seen) FROM sessions) - ? AND EXISTS (
            SELECT 1 FROM calls JOIN changes ON call = calls.id WHERE session = sessions.id)
    ) ORDER BY length(path)"""  # a subagent's file lies below its parent's
    for path, adapter in db.execute(query, (_ACTIVE,)).fetchall():
        try:
            read(repo, db, adapter, path)
        except (FileNotFoundError, NotADirectoryError):
            pass  # not written yet, or the agent keeps none
        except sqlite3.Error:
            raise
        except Exception as error:
            state.log_error(repo, f"could not read the transcript {path} at {time.ctime()}: {type(error).__name__}")
