"""Takes one event from a hook to each repository that it concerns."""

from __future__ import annotations

import os

from prov.capture.calls import Calls
from prov.capture.conversation import COMMAND_LIMIT, Conversation
from prov.capture.ids import turn_id
from prov.capture.watch import Watches
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import call_starts, state, user_markers
from prov.store import db as staging
from prov.store.sessions import SessionTable, TranscriptTable
from prov.store.snapshots import SnapshotStore

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable

    from parsers.events import Edit, Event

_WAIT = 6  # seconds, for another process's transaction, which may be a migration
_REASON_LIMIT = 40  # characters of why a session ended
_MARKER_BY_SWITCH = {"PROV_RECORD": "off", "PROV_RECORD_PROMPTS": "quiet"}
_CALL_EVENTS = ("begin", "end")
_AT_WORK = ("prompt", "wake", "spawn", "begin", "end")  # the events that show a turn to be under way
_OVER = ("stop", "close")


def withheld() -> str:
    """The marker that the environment asks for; empty if none."""
    for switch, marker in _MARKER_BY_SWITCH.items():
        if os.environ.get(switch, "").lower() in ("0", "false", "no", "off"):
            return marker
    return ""


class _Target:
    """A worktree that an event concerns, and the event's edits in it by path."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.edits: dict[str, Edit] = {}


def record(
    adapter: str, event: Event, records: Callable[[Repo], bool], failed: Callable[[Repo, Exception], None]
) -> list[Repo]:
    """Record the event wherever `records` allows, and return the repositories in which it changed files.

    An error goes to `failed`, and costs only its own repository.
    """
    targets = _recorded_targets(event, records)
    if not targets and event.kind == "prompt":
        _remember_if_withheld(event)
    edited = []
    queue = list(targets.values())
    while queue:
        target = queue.pop(0)
        repo = target.repo
        try:
            with state.Attempt(repo):
                try:
                    calls = Calls(repo, staging.connect(repo, _WAIT))
                    queue += _add_targets(targets, calls.roots_at_start(event))  # a command may change folder
                    if _Recorder(calls, adapter, event).record(target.edits, list(targets)):
                        edited.append(repo)
                except Exception as error:
                    failed(repo, error)
        except OSError as error:
            failed(repo, error)  # nothing can be written here
    return edited


def _recorded_targets(event: Event, records: Callable[[Repo], bool]) -> dict[str, _Target]:
    recorded = {}
    for root, target in _targets(event).items():
        if records(target.repo):
            recorded[root] = target
        elif event.kind in _CALL_EVENTS and state.foreign(target.repo):
            state.gap(target.repo)
    return recorded


def _targets(event: Event) -> dict[str, _Target]:
    """By root, the worktrees that an event concerns. A plainly read-only command concerns none."""
    call = event.call
    folders = [event.cwd] if call.unfamiliar or not call.edits else []
    if call.command and not call.unfamiliar:
        from prov.capture.shell import Command  # the hook for an edit is spared the import

        command = Command(call.command)
        if command.read_only():
            return {}
        call.edits = ()  # the whole tree is watched instead
        folders = [event.cwd, *command.paths()]

    targets: dict[str, _Target] = {}
    for edit in call.edits:
        real = os.path.realpath(os.path.join(event.cwd, edit.path))
        if repo := Repo.holding(real):
            target = targets.setdefault(repo.root, _Target(repo))
            if path := working_tree.file_at(repo, real):
                target.edits[path] = edit
    for folder in folders:
        if repo := Repo.holding(os.path.realpath(os.path.join(event.cwd, folder))):
            targets.setdefault(repo.root, _Target(repo))
    return targets


def _add_targets(targets: dict[str, _Target], roots: list[str]) -> list[_Target]:
    """Add the worktrees at these roots, and return those that are new."""
    added = []
    for root in roots:
        repo = None if root in targets else Repo.holding(root)
        if repo:
            targets[root] = _Target(repo)
            added.append(targets[root])
    return added


def _remember_if_withheld(prompt: Event) -> None:
    """No repository records the prompt, but a later backfill must know to leave its words out."""
    if marker := withheld():
        turn = turn_id(prompt.session, prompt.turn or repr(prompt.time))
        user_markers.add([(turn, marker, prompt.session, round(prompt.time, 3), 0)])


def _is_recording(repo: Repo) -> bool:
    return state.since(repo) is not None and state.writable(repo)


def _connect(repo: Repo) -> sqlite3.Connection:
    return staging.connect(repo, _WAIT)


def _recorded_submodules(repo: Repo) -> list[Repo]:
    """At any depth."""
    found = []
    for path in working_tree.submodules(repo):
        root = os.path.join(repo.root, path)
        submodule = Repo.holding(root)
        if submodule and submodule.root == root and _is_recording(submodule):
            found += [submodule, *_recorded_submodules(submodule)]
    return found


class _Recorder:
    """Records one event in one worktree."""

    def __init__(self, calls: Calls, adapter: str, event: Event) -> None:
        self._calls = calls
        self._repo = calls.repo
        self._db = calls.db
        self._adapter = adapter
        self._event = event
        self._marker = withheld()
        self._conversation = Conversation(calls.repo, calls.db)
        self._previous_turn = ""  # the one that was running before the event
        self._turn = ""  # the event's own

    def record(self, edits: dict[str, Edit], roots: list[str]) -> bool:
        """Returns whether files may have changed. `roots` are those of all the worktrees that the event concerns."""
        event = self._event
        edits = self._without_ignored(edits)
        if event.call.edits and not edits and not event.call.unfamiliar:
            return False
        self._record_words()
        if self._marker:
            state.write(self._repo, "due", "")
        if self._marker == "off":
            if event.kind in _CALL_EVENTS:
                state.gap(self._repo)
            return False
        self._end_turn_if_over()
        self._watch()
        if event.kind in _CALL_EVENTS:
            call_starts.add(self._repo, event.time)
        if event.kind == "begin":
            self._begin_call(edits, roots)
        elif event.kind == "end":
            self._end_call(edits)
        if self._calls.committed or event.kind in _OVER:
            state.write(self._repo, "due", "")
            state.settle_later(self._repo)
        return event.kind == "end"

    def _without_ignored(self, edits: dict[str, Edit]) -> dict[str, Edit]:
        ignored = working_tree.ignored(self._repo, list(edits))
        if ignored and self._event.kind == "end":
            from prov.capture import unexplained  # most hooks are spared the import

            unexplained.doubt_ignored(self._db, ignored)
        return {path: edit for path, edit in edits.items() if path not in ignored}

    def _record_words(self) -> None:
        """Add the event to its conversation, which settles its turn, and bring its session up to date."""
        event = self._event
        branch = working_tree.branch(self._repo)
        self._conversation.prepare([event], live=True)
        with staging.begin(self._db):
            self._previous_turn, session_model = SessionTable(self._db).turn_and_model(event.session)
            self._conversation.turns.running = self._previous_turn
            self._turn = self._conversation.add(event, live=True, withheld=self._marker)
            event.model = event.model or session_model
            if self._marker != "off":
                self._save_session(branch, session_model if event.subagent else event.model)

    def _save_session(self, branch: str, model: str) -> None:
        event = self._event
        ended = (event.text or "closed")[:_REASON_LIMIT] if event.kind == "close" else None
        is_over = event.kind in _OVER and not event.subagent
        running = "" if is_over else self._conversation.turns.running
        sessions = SessionTable(self._db)
        sessions.save(event, worktree=self._repo.worktree, branch=branch, model=model, ended=ended, turn=running)
        if event.transcript:
            TranscriptTable(self._db).add(event.transcript, self._adapter, event.session)

    def _end_turn_if_over(self) -> None:
        event = self._event
        opens_turn = event.kind == "prompt" and self._turn != self._previous_turn
        if event.subagent or not (opens_turn or event.kind in _OVER):
            return
        self._calls.end_turn(event.session, event.kind)
        for submodule in _recorded_submodules(self._repo):
            Calls(submodule, _connect(submodule)).end_turn(event.session, event.kind)

    def _watch(self) -> None:
        """Keep the turn watched. Any program that it runs may write in a submodule, so those are watched too."""
        event = self._event
        if event.kind not in _AT_WORK:
            return
        worktrees = [Watches(self._repo, self._db)]
        if event.kind != "end":
            worktrees += [Watches(submodule, _connect(submodule)) for submodule in _recorded_submodules(self._repo)]
        for watches in worktrees:
            watches.keep_watching(event.session, self._turn, event.time)

    def _begin_call(self, edits: dict[str, Edit], roots: list[str]) -> None:
        event = self._event
        if not (edits or event.call.command or event.call.unfamiliar):
            return
        text = event.text if event.call.unfamiliar else event.call.command
        command = "" if self._marker else self._conversation.keep(text, COMMAND_LIMIT)
        self._calls.begin(event, self._turn, list(edits), command, roots)
        if home := self._home():
            SnapshotStore(home, _connect(home), event.session).visit(self._repo.root)

    def _end_call(self, edits: dict[str, Edit]) -> None:
        self._calls.end(self._event, self._turn, edits)
        if not self._is_turn_running():  # no end of a turn will follow
            self._calls.release(self._event.session)

    def _is_turn_running(self) -> bool:
        if self._conversation.turns.running:
            return True
        home = self._home()
        if not home:
            return False
        running, _ = SessionTable(_connect(home)).turn_and_model(self._event.session)
        return bool(running)

    def _home(self) -> Repo | None:
        """The worktree whose hooks get the session's prompts and stops, if that is another one than this."""
        home = Repo.holding(os.path.realpath(self._event.cwd))
        if home and home.root != self._repo.root and _is_recording(home):
            return home
        return None
