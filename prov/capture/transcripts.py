"""Tops up what hooks recorded with what only transcripts hold: the agent's words, and prompts that hooks missed."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import parsers
from parsers import formats
from parsers.events import Event
from prov.capture.conversation import Conversation
from prov.capture.live import withheld
from prov.capture.replay import replay
from prov.capture.transcript_edits import EditStager, MissedEdits, in_worktree
from prov.errors import ProvError
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import state, user_markers
from prov.store.markers import Markers
from prov.store.sessions import TranscriptTable
from prov.store.transcript_edits import EditQueue

if TYPE_CHECKING:
    from parsers.events import Json

OnEvent = Callable[[Event, str], None]  # is given an event and its turn

_BATCH = 200  # events per transaction, so that hooks never wait long
_BATCH_SIZE = 2 << 20  # characters
_ACTIVE = 2 * 86400  # seconds for which a session's transcript is read after its last event
_OLDEST = 14 * 86400  # committed calls expire then, and must not be staged again
_SCAN_OVERLAP = 2  # seconds by which a file's time can lag the last scan's


class Unreadable(ProvError):
    """A transcript's format is at fault, so it cannot be read until it changes."""


class _Position:
    """How far a transcript has been read."""

    def __init__(self, encoded: str) -> None:
        saved = json.loads(encoded)
        self.turn: str = saved.get("turn", "")  # the one that is running
        self.session: str = saved.get("session", "")  # that of the last event
        self.has_events = bool(saved.get("events", self.session))
        # The adapter's own. A file that gave nothing may have been saved anew since, and is read from its start.
        self.cursor: Json = saved.get("cursor", {}) if self.has_events else {}

    def encode(self) -> str:
        fields = {"cursor": self.cursor, "turn": self.turn, "session": self.session, "events": self.has_events}
        return json.dumps(fields)


def read(
    repo: Repo, db: sqlite3.Connection, adapter: str, path: str, each: OnEvent | None = None, about: Json | None = None
) -> bool:
    """Record a transcript from where it was last read, and return whether it has ever had an event.

    `each` sees every event with its turn, in the transaction. `about` is what a store says of its copy.
    """
    table = TranscriptTable(db)
    saved, session = table.position_and_session(path)
    position = _Position(saved)
    if not position.has_events:
        _check_format(adapter, path)
    if about:
        position.cursor["about"] = about
    agent = parsers.agent(adapter)
    recorder = _Recorder(repo, db, agent.NAME, position, each)
    for batch in _batches(agent.read(path, position.cursor)):
        recorder.record(batch)
        session = position.session
    # Saved last: a kill before this only means that the same events are recorded again, which changes nothing.
    if position.encode() != saved:
        table.save(path, adapter, session, position.encode())
    return position.has_events


def _check_format(adapter: str, path: str) -> None:
    if not os.path.isfile(path):
        return
    if fault := formats.fault(path):
        raise Unreadable(fault)
    if not adapter:
        raise Unreadable(formats.UNKNOWN)


def _batches(events: Iterator[Event]) -> Iterator[list[Event]]:
    batch = []
    size = 0
    for event in events:
        batch.append(event)
        size += len(event.text)
        for edit in event.call.edits:
            size += len(edit.before or "") + len(edit.after or "")
        if len(batch) == _BATCH or size > _BATCH_SIZE:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


class _Recorder:
    """Records one transcript's events, and moves its `position` along."""

    def __init__(
        self, repo: Repo, db: sqlite3.Connection, agent: str, position: _Position, each: OnEvent | None
    ) -> None:
        self._repo = repo
        self._db = db
        self._agent = agent
        self._position = position
        self._each = each
        self._conversation = Conversation(repo, db, position.turn)
        self._hooked_since: dict[tuple[str, str], float] = {}  # by session and folder

    def record(self, batch: list[Event]) -> None:
        self._conversation.prepare(batch, live=False)
        for event in batch:
            if (event.session, event.cwd) not in self._hooked_since:
                self._meet_session(event)
        with staging.begin(self._db):
            for event in batch:
                self._record_event(event)

    def _record_event(self, event: Event) -> None:
        position = self._position
        turns = self._conversation.turns
        event.agent = event.agent or self._agent
        turns.forked(event, position.session)  # a fork's transcript starts with its parent's rows
        unwatched = event.time < self._hooked_since[event.session, event.cwd]
        turn = self._conversation.add(event, live=False, unwatched=unwatched)
        position.session = event.session
        position.turn = turns.running
        if event.kind not in ("wake", "spawn", "usage", "bill"):
            position.has_events = True
        if self._each:
            self._each(event, turn)

    def _meet_session(self, event: Event) -> None:
        """Take over the user's markers and those of the repository that the agent ran in, and note when that began.

        Prompts reach only that repository's hooks, while edits may go to any.
        """
        self._stage_markers(user_markers.read(), event.session)
        home: Repo | None = self._repo
        if event.cwd and "\0" not in event.cwd:
            home = Repo.holding(os.path.realpath(event.cwd))
        if home and home.common != self._repo.common and os.path.exists(staging.path(home)):
            with closing(staging.connect(home)) as other:
                self._stage_markers(Markers.staged(other), event.session)
        since = state.since(home) if home else None
        self._hooked_since[event.session, event.cwd] = since or float("inf")

    def _stage_markers(self, markers: Markers, session: str) -> None:
        own = Markers(marker for marker in markers.all.values() if marker.session == session)
        if own.all:
            with staging.begin(self._db):
                own.stage(self._db)


def roots(repo: Repo) -> list[str]:
    """The folders of all worktrees, and of deleted ones that git still lists."""
    return list(dict.fromkeys([repo.root, *repo.worktree_roots()]))


def top_up(repo: Repo, db: sqlite3.Connection) -> float | None:
    """Read on in the transcripts of recent sessions that have changed files here.

    With the user's consent, also in those that no hook has named, and stage the edits that no hook has recorded.
    Returns the time of the earliest edit staged.
    """
    since = state.since(repo)
    # A transcript does not say which turns ran with recording off.
    if repo.flag("prov.transcripts") and since and not withheld():
        return _stage_missed_edits(repo, db, since)
    _report_missed_edits(repo, db, since or 0)
    return None


def _stage_missed_edits(repo: Repo, db: sqlite3.Connection, since: float) -> float | None:
    now = time.time()
    start = max(since - _ACTIVE, now - _OLDEST)
    last_scan = min(state.number(repo, "scanned") or 0, now)
    changed_since = max(start, last_scan - _SCAN_OVERLAP)
    folders = roots(repo)
    found = {}
    for adapter in parsers.AGENTS:
        for path in parsers.agent(adapter).transcripts(folders, changed_since):
            found[path] = adapter
    _read_on(repo, db, found, EditStager(db, lambda path, _: in_worktree(repo, path), start))
    earliest = EditQueue(db).earliest_time()
    for _ in replay(repo, db):
        pass
    if state.writable(repo):
        state.write(repo, "scanned", str(int(now)))
    return earliest


def _report_missed_edits(repo: Repo, db: sqlite3.Connection, since: float) -> None:
    """Read on, and leave a gap for an edit that no hook recorded: a hook that could not start has left none."""
    missed = MissedEdits(db, lambda path, _: in_worktree(repo, path), max(since, time.time() - _OLDEST))
    _read_on(repo, db, {}, missed)
    for worktree, paths in missed.files.values():
        lost = sorted(paths - working_tree.ignored(worktree, list(paths)))
        if len(lost) == 1:
            state.gap(repo, f"no hook recorded an edit of {lost[0]}")
        elif lost:
            state.gap(repo, f"no hook recorded an edit of {lost[0]} or of {len(lost) - 1:,} more")


def _read_on(repo: Repo, db: sqlite3.Connection, found: dict[str, str], each: OnEvent) -> None:
    """Read what is new in recent sessions' transcripts, and in those `found`, which has the adapter for each path."""
    named_by_hooks = TranscriptTable(db).of_recent_sessions(time.time(), _ACTIVE)
    for path, adapter in (found | named_by_hooks).items():
        try:
            if not read(repo, db, adapter, path, each) and os.path.isfile(path):
                _check_eventless(path, had_calls=path in named_by_hooks)
        except (FileNotFoundError, NotADirectoryError):
            pass  # not written yet, or the agent keeps none
        except sqlite3.Error:
            raise
        except Exception as error:
            _log_unread(repo, path, error)


def _check_eventless(path: str, *, had_calls: bool) -> None:
    """A transcript may have no event yet. It is at fault if it has whole rows and is foreign, or hooks saw it work."""
    if formats.is_foreign(path):
        raise Unreadable(formats.UNKNOWN)
    if had_calls and b"\n" in formats.head_of(path).strip():
        raise Unreadable(formats.NO_EVENTS)


def _log_unread(repo: Repo, path: str, error: Exception) -> None:
    """Tell `prov doctor`, once."""
    message = " ".join(f"could not read the transcript {path}: {state.describe(error)}".split())
    if not any(message.startswith(logged) for _, logged in state.errors(repo)):
        state.log_error(repo, message)
