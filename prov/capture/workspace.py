"""Completes the events of an editor whose hooks name only a workspace, as Cursor's do.

A prompt does not say which repository it is about, so it goes to each root that is one. Below a root that is a plain
folder, a repository shows only when a call reaches it; until the turn ends, its words wait in the workspace's file.

A subagent's events come under a conversation id of their own, with no prompt and no parent. They belong to the turn
that has subagents running, if there is just one such turn.
"""

from __future__ import annotations

import fcntl
import os

from parsers import jsonl
from parsers.events import Context, Event, digest
from prov.capture.conversation import PROMPT_LIMIT
from prov.capture.live import withheld
from prov.capture.pasted import without_binary_data
from prov.git.repo import Repo
from prov.privacy.mark import privacy
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NotRequired, TypedDict

    from parsers.events import Kind

    class SavedEvent(TypedDict):
        kind: Kind
        turn: str
        subagent: str
        time: float
        text: str

    class Launch(TypedDict):
        """Of a subagent."""

        turn: str
        time: float
        over: NotRequired[bool]

    class SessionState(TypedDict, total=False):
        """What the workspace's file holds of one conversation. A subagent's has only `parent` and `turn`."""

        parent: str
        turn: str
        running: bool  # whether that turn is
        launches: dict[str, Launch]  # by "SUBAGENT TURN"
        held: list[SavedEvent]  # the turn's words, for a repository that it has yet to reach
        marks: list[SavedEvent]  # the private turns, without their words, likewise
        reached: list[str]  # the roots of the repositories that it has reached


_WORDS_KEPT = 86400  # seconds, for a turn that never ends
_MOST_SESSIONS = 200
_MOST_LAUNCHES = 200  # of one session
_MOST_MESSAGES = 20  # that are held beside a turn's prompt; the latest
_FIRST_SIGN = 600  # seconds after its turn has ended within which a subagent must have shown itself
_MARKS = {"private": "# prov:private", "session": "# prov:private session"}


def complete(event: Event, records: Callable[[Repo], bool]) -> list[Event]:
    """The events to record in place of one, each with the folder that it is for."""
    if not event.roots:
        return [event]
    repos = [Repo.holding(os.path.realpath(root)) for root in event.roots]
    homes = [repo for repo in repos if repo and records(repo)]
    has_plain_folder = None in repos
    if not homes and not has_plain_folder:
        return [event]
    try:
        folder = _make_folder(None if has_plain_folder else homes[0])
        name = digest(os.fsencode("\0".join(sorted(event.roots))))
        with open(os.path.join(folder, name), "a+b", opener=state.private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            saved = file.read()
            workspace = Workspace(_decode(saved), [home.root for home in homes], has_plain_folder=has_plain_folder)
            events = workspace.take(event)
            data = jsonl.dumps(workspace.sessions).encode()
            if data != saved:
                file.truncate(0)
                file.write(data)
            return events
    except OSError:
        return [event]  # an edit without its prompt is better than none


def _make_folder(home: Repo | None) -> str:
    """The folder for workspaces' files: in a repository, or else the user's."""
    if home:
        state.make_folder(home, "workspaces")
        return state.path(home, "workspaces")
    folder = os.path.join(state.user_folder(), "workspaces")
    os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def _decode(data: bytes) -> dict[str, SessionState]:
    try:
        return jsonl.loads(data)
    except ValueError:  # new, or cut short by a kill
        return {}


class Workspace:
    """`sessions` are a workspace's latest conversations by id, the latest last. `homes` are its recorded roots."""

    def __init__(self, sessions: dict[str, SessionState], homes: list[str], *, has_plain_folder: bool) -> None:
        self.sessions = sessions
        self._homes = homes
        self._has_plain_folder = has_plain_folder

    def take(self, event: Event) -> list[Event]:
        """Take note of an event, and return those to record in its place."""
        self._forget_old(event.time)
        own = self._state_of(event)
        if "parent" in own:
            if event.kind in ("stop", "close") and not event.subagent:
                return []
            event.subagent = event.subagent or event.session
            event.session = own["parent"]
            event.turn = own["turn"]
        session = self.sessions.pop(event.session, {})
        self.sessions[event.session] = session
        if event.kind == "spawn":
            _add_launch(session, event)
            return []
        if event.kind == "stop" and event.subagent:
            _end_launch(session, event)
            self._forget_old(event.time)
            return []
        if event.kind in ("begin", "end"):
            session.setdefault("turn", event.turn)
            return [*self._catch_up(session, event), event]
        self._track_turn(session, event)
        self._hold_words(session, event)
        folders = [*self._homes, *session.get("reached", [])]
        return [_moved(event, folder) for folder in dict.fromkeys(folders)]

    def _forget_old(self, now: float) -> None:
        _keep_latest(self.sessions, _MOST_SESSIONS)
        for session in self.sessions.values():
            held = session.get("held")
            if held and (now - held[0]["time"] > _WORDS_KEPT or not _is_at_work(session, now)):
                del session["held"]

    def _state_of(self, event: Event) -> SessionState:
        """That of the event's own conversation. Only a person's has a start or a prompt."""
        if event.kind in ("start", "prompt"):
            self.sessions.setdefault(event.session, {}).pop("parent", None)
        elif event.session not in self.sessions:
            self.sessions[event.session] = self._launcher(event.time)
        return self.sessions[event.session]

    def _launcher(self, now: float) -> SessionState:
        """The parent and turn of a conversation that shows itself without a start or a prompt, if they can be told."""
        awaiting: list[SessionState] = []
        for name, session in self.sessions.items():
            for turn in _launching_turns(session, now):
                subagent: SessionState = {"parent": name, "turn": turn}
                launched = sum(launch["turn"] == turn for launch in session["launches"].values())
                shown = list(self.sessions.values()).count(subagent)
                if shown < launched:
                    awaiting.append(subagent)
        return awaiting[0] if len(awaiting) == 1 else {}

    def _track_turn(self, session: SessionState, event: Event) -> None:
        if event.kind == "prompt":
            session["turn"] = event.turn
            session["running"] = True
            session["held"] = []
            if mark := _MARKS.get(privacy(event.text)):
                session.setdefault("marks", []).append(_save(event, mark))
        elif event.kind in ("stop", "close"):
            session["running"] = False
            if event.kind == "close":
                session.pop("launches", None)
            self._forget_old(event.time)

    def _hold_words(self, session: SessionState, event: Event) -> None:
        if self._has_plain_folder and "held" in session and event.kind in ("prompt", "think", "say", "task"):
            held = session["held"]
            held.append(_save(event, "" if withheld() else _redacted(event.text)))
            del held[1:-_MOST_MESSAGES]

    def _catch_up(self, session: SessionState, event: Event) -> list[Event]:
        """What a repository has missed of the conversation, when a call first reaches it."""
        reached = session.setdefault("reached", [])
        paths = [edit.path for edit in event.call.edits] or [event.cwd]
        missed = []
        for path in paths:
            repo = Repo.holding(os.path.realpath(path))
            if repo and repo.root not in self._homes and repo.root not in reached:
                reached.append(repo.root)
                missed += [_restore(saved, event, repo.root) for saved in _backlog(session)]
        return missed


def _keep_latest(entries: dict[str, Any], count: int) -> None:
    for name in list(entries)[:-count]:
        del entries[name]


def _add_launch(session: SessionState, event: Event) -> None:
    """Two hooks report one launch, and either may be missing."""
    launches = session.setdefault("launches", {})
    turn = event.turn or session.get("turn", "")
    launches.setdefault(f"{event.subagent} {turn}", {"turn": turn, "time": event.time})
    _keep_latest(launches, _MOST_LAUNCHES)


def _end_launch(session: SessionState, event: Event) -> None:
    for name, launch in session.setdefault("launches", {}).items():
        if name.startswith(event.subagent + " "):
            launch["over"] = True


def _launching_turns(session: SessionState, now: float) -> set[str]:
    """The turns whose subagents may be at work."""
    turns = set()
    for launch in session.get("launches", {}).values():
        in_running_turn = session.get("running") and launch["turn"] == session.get("turn")
        lifetime = _WORDS_KEPT if in_running_turn else _FIRST_SIGN
        if not launch.get("over") and now - launch["time"] < lifetime:
            turns.add(launch["turn"])
    return turns


def _is_at_work(session: SessionState, now: float) -> bool:
    return bool(session.get("running")) or session.get("turn") in _launching_turns(session, now)


def _backlog(session: SessionState) -> list[SavedEvent]:
    """The marks of earlier private turns, then the running turn's words, whose prompt has its own mark."""
    marks = session.get("marks", [])
    held = session.get("held", [])
    if not held:
        return marks
    return [mark for mark in marks if mark["time"] != held[0]["time"]] + held


def _redacted(text: str) -> str:
    """No repository's own patterns apply yet. They do when the words are recorded there."""
    from prov.privacy.redact import without_credentials  # the hook for an edit is spared the import

    kept = without_credentials(without_binary_data(text)[: 2 * PROMPT_LIMIT])
    asked = privacy(text)
    if asked and privacy(kept) != asked:  # the mark was in what has been cut
        return f"{kept}\n{_MARKS[asked]}"
    return kept


def _save(event: Event, text: str) -> SavedEvent:
    return {"kind": event.kind, "turn": event.turn, "subagent": event.subagent, "time": event.time, "text": text}


def _restore(saved: SavedEvent, current: Event, folder: str) -> Event:
    """An earlier event of the `current` one's session, as if it had taken place in this folder."""
    context = Context(current.session, agent=current.agent, cwd=folder)
    context.turn = saved["turn"]
    context.subagent = saved["subagent"]
    context.time = saved["time"]
    return Event(saved["kind"], context, text=saved["text"])


def _moved(event: Event, folder: str) -> Event:
    """The event itself for the repository that it took place in, and a copy for any other."""
    repo = Repo.holding(os.path.realpath(event.cwd))
    if repo and repo.root == folder:
        return event
    return event.moved_to(folder)
