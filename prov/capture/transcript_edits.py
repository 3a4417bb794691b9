"""Finds the edits that only a transcript reports. They are queued until `replay` turns them into changes."""

from __future__ import annotations

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from parsers.events import Edit, Event
from parsers.ids import looks_random
from prov.capture import shell_edits
from prov.capture.conversation import COMMAND_LIMIT
from prov.capture.hooked_calls import HookedCalls, TranscriptCall
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store.calls import CallTable
from prov.store.sessions import SessionTable
from prov.store.transcript_edits import EditQueue
from prov.store.turns import MarkerTable, MessageTable


class WorktreePath(NamedTuple):
    """A worktree, and a path in it."""

    worktree: Repo
    path: str


class PlacedEdit(NamedTuple):
    worktree: Repo
    path: str
    edit: Edit


Locate = Callable[[str, str], WorktreePath | None]  # from a path, and the folder of the call that wrote it


def in_worktree(repo: Repo, path: str) -> WorktreePath | None:
    """Where an absolute path lies in this repository's worktrees, if it does."""
    real = os.path.realpath(path)
    worktree = Repo.holding(real)
    if not worktree or worktree.common != repo.common:
        return None
    relative = working_tree.file_at(worktree, real)
    return WorktreePath(worktree, relative) if relative else None


class CallReader(ABC):
    """Is given the events of transcripts by `transcripts.read`, and hands each call that is new to `missed`.

    Calls that began before `since` are passed over.
    """

    def __init__(self, db: sqlite3.Connection, locate: Locate, since: float = 0) -> None:
        self.db = db
        self.known = HookedCalls(db, pairs=db)
        self._locate = locate
        self._since = since
        self._last_begin: Event | None = None

    def __call__(self, event: Event, turn: str) -> None:
        if event.kind == "begin":
            self._last_begin = event
        elif event.kind == "end":
            self._read_call(event, turn)

    @abstractmethod
    def missed(self, call: TranscriptCall, edits: list[PlacedEdit]) -> str:
        """Deal with a call that is not on record, and return the id that it has now, if any."""

    def _read_call(self, event: Event, turn: str) -> None:
        began = self._began(event)
        if began < self._since:
            return
        edits = self._placed_edits(event)
        if MarkerTable(self.db).is_off(turn):
            return
        if not edits and (looks_random(event.call.id) or not event.call.command):
            return  # there is nothing to stage, and no id to correct
        call = TranscriptCall(event, turn, began, {each.path: each.edit for each in edits})
        call_id = self.known.find(call)
        if edits and not call_id:
            call_id = self.missed(call, edits)
        if call_id and call_id != event.call.id:
            # The call's own place in the conversation gives its turn, reasoning and model.
            MessageTable(self.db).link_call(call_id, event, turn, began)

    def _began(self, end: Event) -> float:
        if end.call.began:
            return end.call.began
        begin = self._last_begin
        if begin and begin.call.id == end.call.id and begin.time:
            return begin.time
        return end.time

    def _placed_edits(self, event: Event) -> list[PlacedEdit]:
        """The call's edits of this repository's files."""
        edits = event.call.edits
        if not edits and event.call.command:
            command = event.call.command[:COMMAND_LIMIT]
            edits = shell_edits.edits_of(command, event.cwd)
            if not event.call.failed:
                edits += shell_edits.removals_of(command, event.cwd, but=edits)
        placed = []
        for edit in edits:
            if place := self._locate(edit.path, event.cwd):
                placed.append(PlacedEdit(place.worktree, place.path, edit))
        return placed


class MissedEdits(CallReader):
    """Gathers, by each worktree's root, the files whose edits no hook recorded."""

    def __init__(self, db: sqlite3.Connection, locate: Locate, since: float) -> None:
        super().__init__(db, locate, since)
        self.files: dict[str, tuple[Repo, set[str]]] = {}

    def missed(self, call: TranscriptCall, edits: list[PlacedEdit]) -> str:
        if call.event.call.command or call.event.call.unfamiliar:
            return ""  # its edits are only guessed
        for each in edits:
            _, paths = self.files.setdefault(each.worktree.root, (each.worktree, set()))
            paths.add(each.path)
        return ""


class EditStager(CallReader):
    """Stages the edits that no hook recorded."""

    def __call__(self, event: Event, turn: str) -> None:
        if event.kind in ("prompt", "end"):
            SessionTable(self.db).save_unhooked(event)
        super().__call__(event, turn)

    def missed(self, call: TranscriptCall, edits: list[PlacedEdit]) -> str:
        event = call.event
        calls = CallTable(self.db)
        keeps_own_id = looks_random(event.call.id) and not calls.has(event.call.id)
        call_id = event.call.id if keeps_own_id else call.id()
        calls.add(call_id, event, call.turn, edits[0].worktree.worktree)
        if keeps_own_id:
            self.known.pair(call_id, event.session, call)
        # A command may write a file and commit it, so only its start is surely before the commit.
        calls.set_time(call_id, call.began if event.call.command or event.call.unfamiliar else event.time)
        for each in edits:
            self._queue(call_id, event, each.path, each.edit)
        return call_id

    def _queue(self, call_id: str, event: Event, path: str, edit: Edit) -> None:
        before = _encoded(edit.before)
        after = _encoded(edit.after)
        for text in (before, after):
            if text and not (working_tree.fits(text) and working_tree.is_text(text)):
                return
        call_text = _call_text(event, edit)
        EditQueue(self.db).add(call_id, path, before=before, after=after, parts=edit.parts, call_text=call_text)


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode(errors="replace")


def _call_text(event: Event, edit: Edit) -> str:
    """The text that must explain a line for the call to be credited with it; empty if the edit is all the call's."""
    if event.call.command:
        return f"{event.call.command[:COMMAND_LIMIT]}\n{event.text}"
    if event.call.unfamiliar:
        return event.text
    if edit.before is not None and edit.after is not None:
        return event.text  # it has one only if a person changed what the agent proposed
    return ""
