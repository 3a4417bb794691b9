"""Gathers the facts that `credit` weighs: how a call ran, and what else was going on in the worktree meanwhile."""

from __future__ import annotations

import os
import time

from prov.capture import credit
from prov.capture.credit import CallRun, ChangedFile
from prov.capture.outcome import CLOCK_TICK, Outcome
from prov.capture.programs import Effects
from prov.capture.shell import Command
from prov.git import working_tree
from prov.store.calls import CallTable, OverlappingCall
from prov.store.changes import ChangeTable
from prov.store.sessions import SessionTable
from prov.store.watches import WatchTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

_HOOK_DELAY = 0.5  # seconds between a command's end and its hook's start, as a rule at most
_STILL_RUNNING = 600  # seconds for which a call with no end is taken to overlap later ones
_SCRIPT_LIMIT = 1 << 20  # bytes
_MOST_SCRIPTS = 20


class Circumstances:
    def __init__(self, db: sqlite3.Connection, outcome: Outcome) -> None:
        self._db = db
        self._outcome = outcome
        self._repo = outcome.repo
        self._call = outcome.call
        self._changes = ChangeTable(db)

    def credited_lines(self) -> dict[str, list[int] | None]:
        """For each changed file, the lines that the call is credited with; None for all that differ."""
        outcome = self._outcome
        overlapping = self._overlapping()
        run = self._run(overlapped=bool(overlapping))
        scripts = self._scripts() if run.writes_anywhere else []
        filtered = self._filtered()
        credited: dict[str, list[int] | None] = {}
        for path, file in outcome.files.items():
            file.is_filtered = path in filtered
            self._describe(file, overlapping)
            if outcome.is_shell and not (run.writes_anywhere or file.is_target or outcome.by_git):
                credited[path] = []  # a check's words, such as a test's name, may be in anyone's line
            else:
                text = "\n".join([outcome.text, *scripts, *self._copied_texts(path)])
                credited[path] = credit.credited_lines(file, run, text)
        return credited

    def _describe(self, file: ChangedFile, overlapping: list[OverlappingCall]) -> None:
        """Fill in what ties a file to this call, or to others."""
        outcome = self._outcome
        absolute = outcome.absolute(file.path)
        is_removed = not os.path.lexists(absolute) and outcome.effects.removes(absolute)
        file.is_target = is_removed or self._is_target(file.path)
        file.is_only_rewritten = outcome.effects.only_rewrites(absolute)
        file.is_named = outcome.command.names(absolute) or outcome.command.substitutes()
        file.was_changing = self._was_changing(file)
        if overlapping:
            file.is_contested = any(
                file.path in other.targets or _may_write(other.command, absolute) for other in overlapping
            )
            file.others_lines = self._others_lines(file.path)

    def _run(self, *, overlapped: bool) -> CallRun:
        outcome = self._outcome
        ready = max(outcome.details.ready, self._call.started)  # when the hook let the call go ahead
        seconds = outcome.event.call.seconds if outcome.event else None
        if seconds is None:
            seconds = outcome.ended - ready
            began = self._call.started
        else:  # the agent has timed it, so any wait for permission shows
            began = max(self._call.started, outcome.ended - seconds - _HOOK_DELAY)
        return CallRun(
            seconds=seconds,
            began=began - CLOCK_TICK,
            waited=began > ready,
            overlapped=overlapped,
            reported=outcome.event is not None and not outcome.by_git,
            writes_anywhere=self._writes_anywhere(),
        )

    def _writes_anywhere(self) -> bool:
        """A tool that says which files it writes is taken at its word, as `cp` is."""
        outcome = self._outcome
        if outcome.is_shell:
            return outcome.effects.writes_elsewhere
        return outcome.details.scan and not outcome.details.targets

    def _now(self) -> float:
        """A call that started later than this was recorded before the clock was set back."""
        return max(self._outcome.ended, time.time())

    def _overlapping(self) -> list[OverlappingCall]:
        """The other calls that have run in this worktree since this one was announced."""
        open_since = self._outcome.ended - _STILL_RUNNING
        calls = CallTable(self._db)
        return calls.overlapping(self._call, self._repo.worktree, until=self._now(), open_since=open_since)

    def _is_target(self, path: str) -> bool:
        outcome = self._outcome
        if not outcome.details.scan:
            return True
        absolute = outcome.absolute(path)
        # Codex ends a patch sent through the shell as an edit.
        if outcome.is_shell and outcome.event and outcome.event.call.edits:
            return any(os.path.realpath(edit.path) == absolute for edit in outcome.event.call.edits)
        return path in (outcome.details.targets or ()) or outcome.effects.writes(absolute)

    def _was_changing(self, file: ChangedFile) -> bool:
        """Whether the file changed between the turn's start and this call's, and no recorded call left it so."""
        copied = self._outcome.snapshot.files
        if file.path not in copied:
            return False
        at_turn_start = WatchTable(self._db).signature_at_start(self._call.id, file.path)
        if at_turn_start and copied.unchanged(file.path, at_turn_start):
            return False
        return not self._changes.any_left(file.path, file.before)

    def _others_lines(self, path: str) -> list[bytes]:
        """The lines that overlapping calls are credited with in a file."""
        lines: list[bytes] = []
        for change in self._changes.overlapping(self._call, self._repo.worktree, path, until=self._now()):
            new = change.after().split(b"\n")
            if change.credited is None:
                lines += credit.added_lines(change.before().split(b"\n"), new)
            else:
                lines += [new[number - 1] for number in change.credited if number <= len(new)]
        return lines

    def _filtered(self) -> set[str]:
        """The files whose earlier text came from git, which keeps them in another form."""
        copied = self._outcome.snapshot.files
        from_git = [path for path, file in self._outcome.files.items() if file.before and path not in copied]
        return working_tree.filtered(self._repo, from_git)

    def _copied_texts(self, path: str) -> list[str]:
        """The texts of the files that the command copies to this one."""
        absolute = self._outcome.absolute(path)
        return [_read(source) for source in self._outcome.effects.sources_of(absolute) if source != absolute]

    def _scripts(self) -> list[str]:
        """The texts of the files that the command runs or reads, and that this session wrote."""
        outcome = self._outcome
        changed = set(map(outcome.absolute, outcome.files))
        inputs = [path for path in outcome.effects.inputs if path not in changed and os.path.isfile(path)]
        return [_read(path) for path in inputs[:_MOST_SCRIPTS] if self._session_wrote(path)]

    def _session_wrote(self, absolute: str) -> bool:
        """Edits outside the worktree are not recorded, so such a file counts if it is newer than the session."""
        if absolute.startswith(self._repo.root + "/"):
            path = self._repo.relative(absolute)
            if not working_tree.ignored(self._repo, [path]):
                return self._changes.any_by_session(path, self._call.session)
        return SessionTable(self._db).had_started(self._call.session, os.path.getmtime(absolute))


def _may_write(text: str, path: str) -> bool:
    """Whether another call's command names a file, and is more than a check or a reader."""
    command = Command(text)
    return command.names(path) and Effects(command, os.path.dirname(path)).writes_anything()


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(_SCRIPT_LIMIT)
    except OSError:
        return ""
