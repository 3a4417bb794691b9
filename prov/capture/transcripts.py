"""Tops up what hooks recorded with what only transcripts hold: the agent's words, and prompts that hooks missed."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import parsers
from parsers import formats
from parsers.events import Event
from prov.capture.conversation import Conversation
from prov.capture.live import withheld
from prov.errors import ProvError
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import state, user_markers
from prov.store.markers import Markers

_BATCH = 200  # events per transaction, so that hooks never wait long
_BATCH_SIZE = 2 << 20  # characters
_ACTIVE = 2 * 86400
_OLDEST = 14 * 86400  # committed calls expire then, and must not be staged again


class Unreadable(ProvError):
    """A transcript's format is at fault, so it cannot be read until it changes."""


def read(
    repo: Repo,
    db: sqlite3.Connection,
    adapter: str,
    path: str,
    each: Callable[[Event, str], None] | None = None,
    about: dict[str, Any] | None = None,
) -> bool:
    """Record a transcript from where it was last read, and return whether it has ever had an event.

    `each` sees every event with its turn, in the transaction. `about` is what a store says of its copy.
    """
    row = db.execute("SELECT cursor, session FROM transcripts WHERE path = ?", (path,)).fetchone() or ("{}", "")
    saved = json.loads(row[0])
    session = row[1]
    last = saved.get("session", "")
    has_events = saved.get("events", bool(last))
    cursor = saved.get("cursor", {}) if has_events else {}  # a file that gave nothing may have been saved anew since
    if (
        not has_events
        and os.path.isfile(path)
        and (cause := formats.fault(path) or ("" if adapter else formats.UNKNOWN))
    ):
        raise Unreadable(cause)
    if about:
        cursor["about"] = about
    conversation = Conversation(repo, db, saved.get("turn", ""))
    agent = parsers.agent(adapter)
    events = agent.read(path, cursor)
    homes: dict[tuple[str, str], float] = {}
    while batch := _batch(events):
        conversation.prepare(batch, live=False)
        for event in batch:
            if (event.session, event.cwd) not in homes:
                homes[event.session, event.cwd] = _obey_home(repo, db, event)
        with staging.begin(db):
            for event in batch:
                session, event.agent = event.session, event.agent or agent.NAME
                conversation.forked(event, last)  # a fork's transcript starts with its parent's rows
                last = session
                has_events = has_events or event.kind not in ("wake", "spawn")
                turn = conversation.add(event, live=False, unwatched=event.time < homes[session, event.cwd])
                if each:
                    each(event, turn)
    # Saved last: a kill before this only means that the same events are recorded again, which changes nothing.
    position = json.dumps({"cursor": cursor, "turn": conversation.running, "session": last, "events": has_events})
    if position != row[0]:
        query = "REPLACE INTO transcripts (path, adapter, session, cursor) VALUES (?, ?, ?, ?)"
        db.execute(query, (path, adapter, session, position))
    return bool(has_events)


def _stage_session(db: sqlite3.Connection, markers: Markers, session: str) -> None:
    own = Markers(marker for marker in markers.all.values() if marker.session == session)
    if own.all:
        with staging.begin(db):
            own.stage(db)


def _obey_home(repo: Repo, db: sqlite3.Connection, event: Event) -> float:
    """Take over the user's markers and those of the repository that the agent ran in; return since when it records.

    Prompts reach only that repository's hooks, while edits may go to any.
    """
    _stage_session(db, user_markers.read(), event.session)
    home = Repo.holding(os.path.realpath(event.cwd)) if event.cwd and "\0" not in event.cwd else repo
    if home and home.common != repo.common and os.path.exists(staging.path(home)):
        with closing(staging.connect(home)) as other:
            _stage_session(db, Markers.staged(other), event.session)
    return (home and state.since(home)) or float("inf")


def _batch(events: Iterator[Event]) -> list[Event]:
    batch, size = [], 0
    for event in events:
        batch.append(event)
        size += len(event.text) + sum(len(edit.before or "") + len(edit.after or "") for edit in event.call.edits)
        if len(batch) == _BATCH or size > _BATCH_SIZE:
            break
    return batch


def roots(repo: Repo) -> list[str]:
    """The folders of all worktrees, and of deleted ones that git still lists."""
    entries = repo.git("worktree", "list", "--porcelain", "-z").split("\0")
    return list(dict.fromkeys([repo.root, *(entry[9:] for entry in entries if entry.startswith("worktree "))]))


def top_up(repo: Repo, db: sqlite3.Connection) -> float | None:
    """Read on in the transcripts of recent sessions that have changed files here.

    With the user's consent, also in those that no hook has named, and stage the edits that no hook has recorded.
    Returns the time of the earliest edit staged.
    """
    # A transcript does not say which turns ran with recording off.
    if repo.flag("prov.transcripts") and (since := state.since(repo)) and not withheld():
        from prov.capture.replay import replay
        from prov.capture.transcript_edits import Listener, in_worktree

        now, folders = time.time(), roots(repo)
        start = max(since - _ACTIVE, now - _OLDEST)
        changed = max(start, min(state.number(repo, "scanned") or 0, now) - 2)
        found = [(path, name) for name in parsers.AGENTS for path in parsers.agent(name).transcripts(folders, changed)]
        _read_on(repo, db, found, Listener(db, lambda path, _: in_worktree(repo, path), start))
        earliest: float | None = db.execute("SELECT min(started) FROM told JOIN calls ON calls.id = call").fetchone()[0]
        for _ in replay(repo, db):
            pass
        if state.writable(repo):
            state.write(repo, "scanned", str(int(now)))
        return earliest
    _witness(repo, db)
    return None


def _witness(repo: Repo, db: sqlite3.Connection) -> None:
    """Read on, and leave a gap for an edit that no hook recorded: a hook that could not start has left none."""
    from prov.capture.transcript_edits import Witness, in_worktree

    witness = Witness(db, lambda path, _: in_worktree(repo, path), max(state.since(repo) or 0, time.time() - _OLDEST))
    _read_on(repo, db, [], witness)
    for worktree, paths in witness.lost.values():
        if lost := sorted(paths - working_tree.ignored(worktree, list(paths))):
            state.gap(
                repo, f"no hook recorded an edit of {lost[0]}" + f" or of {len(lost) - 1:,} more" * bool(lost[1:])
            )


def _read_on(
    repo: Repo, db: sqlite3.Connection, found: list[tuple[str, str]], each: Callable[[Event, str], None] | None
) -> None:
    query = """SELECT path, adapter FROM transcripts WHERE session IN (
        SELECT id FROM sessions WHERE seen > (SELECT min(max(seen), ?) FROM sessions) - ? AND EXISTS (
            SELECT 1 FROM calls JOIN changes ON call = calls.id WHERE session = sessions.id)
    ) ORDER BY length(path)"""  # a subagent's file lies below its parent's
    named_by_hooks = dict(db.execute(query, (time.time(), _ACTIVE)).fetchall())
    for path, adapter in (dict(found) | named_by_hooks).items():
        try:
            if not read(repo, db, adapter, path, each) and os.path.isfile(path):
                _check_silent(path, had_calls=path in named_by_hooks)
        except (FileNotFoundError, NotADirectoryError):
            pass  # not written yet, or the agent keeps none
        except sqlite3.Error:
            raise
        except Exception as error:
            _name_unread(repo, path, error)


def _check_silent(path: str, had_calls: bool) -> None:
    """A transcript may have no event yet. It is at fault if it has whole rows and is foreign, or hooks saw it work."""
    if formats.is_foreign(path):
        raise Unreadable(formats.UNKNOWN)
    if had_calls and b"\n" in formats.head_of(path).strip():
        raise Unreadable(formats.NO_EVENTS)


def _name_unread(repo: Repo, path: str, error: Exception) -> None:
    """Tell `prov doctor`, once."""
    message = " ".join(f"could not read the transcript {path}: {state.describe(error)}".split())
    if not any(message.startswith(logged) for _, logged in state.errors(repo)):
        state.log_error(repo, message)
