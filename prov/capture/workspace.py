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

    from parsers.events import Json

_WORDS_KEPT = 86400  # seconds, for a turn that never ends
_CONVERSATIONS = 200
_HELD = 20  # a turn's prompt, and its latest messages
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
        with open(_file(event, homes, has_plain_folder), "a+b", opener=state.private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            saved = file.read()
            workspace = Workspace(_decoded(saved), [home.root for home in homes], has_plain_folder)
            events = workspace.take(event)
            data = jsonl.dumps(workspace.conversations).encode()
            if data != saved:
                file.truncate(0)
                file.write(data)
            return events
    except OSError:
        return [event]  # an edit without its prompt is better than none


def _file(event: Event, homes: list[Repo], has_plain_folder: bool) -> str:
    name = digest(os.fsencode("\0".join(sorted(event.roots))))
    if not has_plain_folder:
        state.make_folder(homes[0], "workspaces")
        return state.path(homes[0], f"workspaces/{name}")
    folder = os.path.join(state.user_folder(), "workspaces")
    os.makedirs(folder, 0o700, exist_ok=True)
    return os.path.join(folder, name)


def _decoded(data: bytes) -> Json:
    try:
        return jsonl.loads(data)
    except ValueError:  # new, or cut short by a kill
        return {}


class Workspace:
    """What is known of a workspace's latest conversations, by id.

    A subagent's has its `parent` and `turn`. A person's has its `turn` and whether that is `running`; its `launches`;
    the events `held` for, and the private turns' `marks` owed to, a repository that it has yet to reach; and those
    that it has `reached`.
    """

    def __init__(self, conversations: Json, homes: list[str], has_plain_folder: bool) -> None:
        self.conversations = conversations
        self.homes = homes
        self.has_plain_folder = has_plain_folder

    def take(self, event: Event) -> list[Event]:
        self._forget_old(event.time)
        if event.kind in ("start", "prompt"):
            self.conversations.get(event.session, {}).pop("parent", None)
        elif event.session not in self.conversations:
            self.conversations[event.session] = self._launcher(event)
        own = self.conversations.setdefault(event.session, {})
        if "parent" in own:
            if event.kind in ("stop", "close") and not event.subagent:
                return []
            event.subagent = event.subagent or event.session
            event.session = own["parent"]
            event.turn = own["turn"]
        conversation = self.conversations.pop(event.session, {})
        self.conversations[event.session] = conversation  # the latest last
        if event.kind == "spawn" or (event.kind == "stop" and event.subagent):
            self._track_launch(conversation, event)
            return []
        if event.kind in ("begin", "end"):
            conversation.setdefault("turn", event.turn)
            return [*self._catch_up(conversation, event), event]
        self._track_turn(conversation, event)
        folders = [*self.homes, *conversation.get("reached", [])]
        return [_moved(event, folder) for folder in dict.fromkeys(folders)]

    def _forget_old(self, now: float) -> None:
        for name in list(self.conversations)[:-_CONVERSATIONS]:
            del self.conversations[name]
        for conversation in self.conversations.values():
            held = conversation.get("held")
            if held and (now - held[0]["time"] > _WORDS_KEPT or not _is_at_work(conversation, now)):
                del conversation["held"]

    def _launcher(self, event: Event) -> Json:
        """The parent and turn of a conversation that shows itself without a start or a prompt, if they can be told."""
        awaiting = set()
        for name, conversation in self.conversations.items():
            for turn in _launching_turns(conversation, event.time):
                launched = sum(launch["turn"] == turn for launch in conversation["launches"].values())
                shown = sum(each == {"parent": name, "turn": turn} for each in self.conversations.values())
                if shown < launched:
                    awaiting.add((name, turn))
        if len(awaiting) != 1:
            return {}
        [(parent, turn)] = awaiting
        return {"parent": parent, "turn": turn}

    def _track_launch(self, conversation: Json, event: Event) -> None:
        """Two hooks report one launch, and either may be missing."""
        launches = conversation.setdefault("launches", {})
        turn = event.turn or conversation.get("turn", "")
        if event.kind == "spawn":
            launches.setdefault(f"{event.subagent} {turn}", {"turn": turn, "time": event.time})
            for name in list(launches)[:-_CONVERSATIONS]:
                del launches[name]
            return
        for name, launch in launches.items():
            if name.startswith(event.subagent + " "):
                launch["over"] = True
        self._forget_old(event.time)

    def _track_turn(self, conversation: Json, event: Event) -> None:
        if event.kind == "prompt":
            conversation.update(turn=event.turn, running=True, held=[])
            if mark := _MARKS.get(privacy(event.text)):
                conversation.setdefault("marks", []).append(_packed(event, mark))
        elif event.kind in ("stop", "close"):
            conversation["running"] = False
            if event.kind == "close":
                conversation.pop("launches", None)
            self._forget_old(event.time)
        if self.has_plain_folder and "held" in conversation and event.kind in ("prompt", "think", "say"):
            held = conversation["held"]
            held.append(_packed(event, "" if withheld() else _safe(event.text)))
            del held[1:-_HELD]

    def _catch_up(self, conversation: Json, event: Event) -> list[Event]:
        """What a repository has missed of the conversation, when a call first reaches it."""
        reached = conversation.setdefault("reached", [])
        missed = []
        for path in [edit.path for edit in event.call.edits] or [event.cwd]:
            repo = Repo.holding(os.path.realpath(path))
            if not repo or repo.root in self.homes or repo.root in reached:
                continue
            reached.append(repo.root)
            held = conversation.get("held", [])
            marks = [mark for mark in conversation.get("marks", []) if not held or mark["time"] != held[0]["time"]]
            for fields in marks + held:
                context = Context(event.session, agent=event.agent, cwd=repo.root)
                context.turn = fields["turn"]
                context.subagent = fields["subagent"]
                context.time = fields["time"]
                missed.append(Event(fields["kind"], context, text=fields["text"]))
        return missed


def _launching_turns(conversation: Json, now: float) -> set[str]:
    """The turns whose subagents may be at work."""
    turns = set()
    for launch in conversation.get("launches", {}).values():
        in_running_turn = conversation.get("running") and launch["turn"] == conversation.get("turn")
        if not launch.get("over") and now - launch["time"] < (_WORDS_KEPT if in_running_turn else _FIRST_SIGN):
            turns.add(launch["turn"])
    return turns


def _is_at_work(conversation: Json, now: float) -> bool:
    return bool(conversation.get("running")) or conversation.get("turn") in _launching_turns(conversation, now)


def _safe(text: str) -> str:
    """No repository's own patterns apply yet. They do when the words are recorded there."""
    from prov.privacy.redact import without_credentials

    kept = without_credentials(without_binary_data(text)[: 2 * PROMPT_LIMIT])
    asked = privacy(text)
    return kept if privacy(kept) == asked or not asked else f"{kept}\n{_MARKS[asked]}"


def _packed(event: Event, text: str) -> Json:
    return {"kind": event.kind, "turn": event.turn, "subagent": event.subagent, "time": event.time, "text": text}


def _moved(event: Event, folder: str) -> Event:
    """The event itself for the repository that it took place in, and a copy for any other."""
    if (repo := Repo.holding(os.path.realpath(event.cwd))) and repo.root == folder:
        return event
    return event.moved_to(folder)
