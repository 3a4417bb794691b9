"""Takes one event from a hook to each repository that it concerns."""

from __future__ import annotations

import os

from prov.capture import unexplained
from prov.capture.calls import Calls
from prov.capture.conversation import Conversation
from prov.capture.ids import turn_id
from prov.capture.snapshots import Snapshots
from prov.capture.watch import Watches
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import state, user_markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable

    from parsers.events import Edit, Event

_WAIT = 6  # seconds, for another process's transaction, which may be a migration
_COMMAND_LIMIT = 200_000
_AT_WORK = ("prompt", "wake", "spawn", "begin", "end")  # the events that show a turn to be under way


def withheld() -> str:
    """The marker that the environment asks for."""
    off = ("0", "false", "no", "off")
    switches = {"PROV_RECORD": "off", "PROV_RECORD_PROMPTS": "quiet"}
    return next((kind for name, kind in switches.items() if os.environ.get(name, "").lower() in off), "")


def concerned(event: Event) -> dict[str, tuple[Repo, dict[str, Edit]]]:
    """By root, each repository and the event's edits in it. A plainly read-only command concerns none."""
    places: list[tuple[str, Edit | None]] = [(edit.path, edit) for edit in event.call.edits] or [(event.cwd, None)]
    if event.call.unfamiliar:
        places.append((event.cwd, None))
    elif event.call.command:
        from prov.capture.shell import Command

        if (command := Command(event.call.command)).read_only():
            return {}
        event.call.edits, places = (), [(path, None) for path in (event.cwd, *command.paths())]
    found: dict[str, tuple[Repo, dict[str, Edit]]] = {}
    for path, edit in places:
        real = os.path.realpath(os.path.join(event.cwd, path))
        if repo := Repo.holding(real):
            edits = found.setdefault(repo.root, (repo, {}))[1]
            if edit and ".git" not in (inside := real[len(repo.root) + 1 :]).split("/") and inside:
                edits[inside] = edit
    return found


def record(
    adapter: str, event: Event, records: Callable[[Repo], bool], failed: Callable[[Repo, Exception], None]
) -> list[Repo]:
    """Record the event wherever `records` allows, and return the repositories in which it changed files."""
    places = {}
    for root, (repo, edits) in concerned(event).items():
        if records(repo):
            places[root] = repo, edits
        elif event.kind in ("begin", "end") and state.foreign(repo):
            state.gap(repo)
    if not places and event.kind == "prompt" and (kind := withheld()):  # a later backfill must know of it
        turn = turn_id(event.session, event.turn or repr(event.time))
        user_markers.add([(turn, kind, event.session, round(event.time, 3), 0)])
    queue, edited = list(places.values()), []
    for repo, edits in queue:
        try:
            with state.Attempt(repo):
                try:
                    calls = Calls(repo, staging.connect(repo, _WAIT))
                    for root in calls.others(event):  # a command may change folder
                        if root not in places and (other := Repo.holding(root)):
                            queue.append(places.setdefault(root, (other, {})))
                    if _record_in(calls, adapter, event, edits, list(places)):
                        edited.append(repo)
                except Exception as error:
                    failed(repo, error)
        except OSError as error:
            failed(repo, error)  # nothing can be written here
    return edited


def _home(repo: Repo, event: Event) -> Repo | None:
    """The worktree that hears of the session's prompts and stops, if that is another one than `repo`."""
    home = Repo.holding(os.path.realpath(event.cwd))
    if home and home.root != repo.root and state.since(home) is not None and state.writable(home):
        return home
    return None


def _running_at_home(repo: Repo, event: Event) -> bool:
    home = _home(repo, event)
    query = "SELECT 1 FROM sessions WHERE id = ? AND turn != ''"
    return bool(home and staging.connect(home, _WAIT).execute(query, (event.session,)).fetchone())


def _watch(repo: Repo, db: sqlite3.Connection, event: Event, turn: str) -> None:
    """Keep the event's turn watched. Any program that it runs may write in a submodule, so those are watched too."""
    if event.kind not in _AT_WORK:
        return
    watches = [Watches(repo, db)]
    if event.kind != "end":
        watches += [Watches(inner, staging.connect(inner, _WAIT)) for inner in _recorded_submodules(repo)]
    for each in watches:
        if not each.touch(event.session, turn, event.time):
            each.start(event.session, turn, event.time)


def _recorded_submodules(repo: Repo) -> list[Repo]:
    found = []
    for path in working_tree.submodules(repo):
        inner = Repo.holding(root := os.path.join(repo.root, path))
        if inner and inner.root == root and state.since(inner) is not None and state.writable(inner):
            found += [inner, *_recorded_submodules(inner)]
    return found


def _record_in(calls: Calls, adapter: str, event: Event, edits: dict[str, Edit], roots: list[str]) -> bool:
    repo, db, marker = calls.repo, calls.db, withheld()
    skipped = working_tree.ignored(repo, list(edits))
    if event.kind == "end":
        unexplained.doubt_ignored(db, skipped)
    edits = {path: edit for path, edit in edits.items() if path not in skipped}
    if event.call.edits and not edits and not event.call.unfamiliar:
        return False
    branch = working_tree.branch(repo)
    conversation = Conversation(repo, db)
    conversation.prepare([event], live=True)
    with staging.begin(db):
        row = db.execute("SELECT turn, model FROM sessions WHERE id = ?", (event.session,)).fetchone() or ("", "")
        conversation.running = row[0]
        turn = conversation.add(event, live=True, withheld=marker)
        event.model = event.model or row[1]
        if marker != "off":
            query = """INSERT INTO sessions (id, agent, worktree, branch, model, started, seen, ended, turn)
                VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE
                SET worktree = ?3, branch = ?4, model = ?5, seen = ?6, ended = ?7, turn = ?8"""
            ended = (event.text or "closed")[:40] if event.kind == "close" else None
            running = "" if event.kind in ("stop", "close") and not event.subagent else conversation.running
            model = row[1] if event.subagent else event.model
            db.execute(query, (event.session, event.agent, repo.worktree, branch, model, event.time, ended, running))
            if event.transcript:
                values = (event.transcript, adapter, event.session)
                query = "INSERT OR IGNORE INTO transcripts (path, adapter, session, cursor) VALUES (?, ?, ?, '{}')"
                db.execute(query, values)
    if marker:
        state.write(repo, "due", "")
    if marker == "off":
        if event.kind in ("begin", "end"):
            state.gap(repo)
        return False
    ends_turn = event.kind in ("stop", "close") or (event.kind == "prompt" and turn != row[0])
    if ends_turn and not event.subagent:
        calls.end_turn(event.session, event.kind)
        for inner in _recorded_submodules(repo):
            Calls(inner, staging.connect(inner, _WAIT)).end_turn(event.session, event.kind)
    _watch(repo, db, event, turn)
    if event.kind == "begin" and (edits or event.call.command or event.call.unfamiliar):
        words = event.text if event.call.unfamiliar else event.call.command
        said = "" if marker else conversation.keep(words, _COMMAND_LIMIT)
        calls.begin(event, turn, list(edits), said, roots)
        if home := _home(repo, event):
            Snapshots(home, staging.connect(home, _WAIT), event.session).visit([repo.root])
    elif event.kind == "end":
        calls.end(event, turn, edits)
        if not (conversation.running or _running_at_home(repo, event)):  # no end of a turn will follow
            calls.release(event.session)
    over = event.kind in ("stop", "close")
    if calls.committed or over:
        state.write(repo, "due", "")
        state.settle_later(repo)
    return event.kind == "end"
