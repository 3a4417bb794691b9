"""Records tool calls, with each changed file's text before and after, and how much of the change the call earns."""

from __future__ import annotations

import os
import time

from parsers.events import digest
from prov.capture import snapshots, unexplained
from prov.capture.changes import Change
from prov.capture.ids import call_id
from prov.capture.snapshots import Details, Snapshot, Snapshots
from prov.capture.watch import ABANDONED, Watches
from prov.git import working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import db as staging
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Mapping

    from parsers.events import Edit, Event
    from prov.capture.credit import ChangedFile
    from prov.capture.outcome import Outcome

_NAMING = 5000  # characters of a command that are searched for the names of files to copy first
_SAME_MOMENT = 0.5  # seconds within which two copies of one hook run


def add_call(db: sqlite3.Connection, name: str, event: Event, turn: str, repo: Repo, branch: str = "") -> None:
    values = (
        name,
        event.call.id,
        event.session,
        turn,
        event.subagent,
        event.call.tool,
        event.model,
        repo.worktree,
        branch,
    )
    query = """INSERT OR IGNORE INTO calls (id, name, session, turn, subagent, tool, model, worktree, branch, started)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.execute(query, (*values, event.time))


def _request(event: Event) -> str:
    """A digest of what a call asks for, which is the same at its start and at its end."""
    paths = [edit.path for edit in event.call.edits]
    return digest("\0".join([event.call.command, *paths]).encode(errors="replace"))


def _change(file: ChangedFile, earned: list[int] | None, scanned: bool) -> Change:
    if scanned:
        return Change.of_command(file.path, file.before, file.after, earned, file.is_named or file.is_target)
    return Change(file.path, file.before, file.after, earned)


class Calls:
    """The calls of one worktree. Git runs and files are read outside transactions, so that no other hook waits."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo, self.db = repo, db
        self.committed = False  # whether a commit now needs a note

    def _snapshots(self, session: str) -> Snapshots:
        return Snapshots(self.repo, self.db, session)

    def _namesakes(self, event: Event) -> list[tuple[str, float | None, str, str]]:
        """The id, end, tool and request of each call here with the event's name, latest first. Names get reused."""
        query = """SELECT id, ended, tool, request FROM calls
            WHERE session = ? AND name = ? AND worktree = ? ORDER BY rowid DESC"""
        return self.db.execute(query, (event.session, event.call.id, self.repo.worktree)).fetchall()

    def _open_call(self, event: Event) -> str:
        """The id of the call that this event ends, if that has begun."""
        waiting = [(name, request) for name, ended, _, request in self._namesakes(event) if ended is None]
        asked = [name for name, request in waiting if request == _request(event)]
        return (asked or [name for name, _ in waiting] or [""])[0]

    def _new_id(self, event: Event, turn: str) -> str:
        name = call_id(event.session, event.call.id, turn=turn)
        query = "SELECT count(*) FROM calls WHERE id = ? OR (session = ? AND name = ?)"
        (repeats,) = self.db.execute(query, (name, event.session, event.call.id)).fetchone()
        return call_id(event.session, event.call.id, int(event.time * 1000) + repeats, turn) if repeats else name

    def _has_begun(self, event: Event) -> bool:
        """Whether a second copy of the hook has told of this start. Codex also begins a shell's patch as two tools."""
        waiting = [(tool, request) for _, ended, tool, request in self._namesakes(event) if ended is None]
        return any(tool != event.call.tool or request == _request(event) for tool, request in waiting)

    def _has_ended(self, event: Event, changes: list[Change]) -> bool:
        """Whether a second copy of the hook has told of these very edits."""
        for name, ended, _, _ in self._namesakes(event)[:1]:
            is_recent = ended is not None and abs(event.time - ended) <= _SAME_MOMENT
            if is_recent or not event.call.has_derived_id:  # such a name is made from the arguments
                return all(change.is_saved(self.db, name) for change in changes)
        return False

    def _is_open(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM calls WHERE id = ? AND ended IS NULL", (name,)).fetchone())

    def begin(self, event: Event, turn: str, paths: list[str], command: str, others: list[str]) -> None:
        """Take a snapshot of an edit tool's `paths`, or else of the whole tree. `command` has been redacted."""
        branch = working_tree.branch(self.repo)
        scan = event.call.unfamiliar or not event.call.edits
        head, watched = working_tree.dirty(self.repo) if scan else ("", paths)
        with staging.begin(self.db):
            if self._has_begun(event):
                return
            name = self._new_id(event, turn)
            add_call(self.db, name, event, turn, self.repo, branch)
            query = "UPDATE calls SET command = ?, request = ?, targets = ? WHERE id = ?"
            self.db.execute(query, (command, _request(event), os.fsencode("\0".join(paths)), name))
        details = Details(
            scan=scan,
            head=head,
            traces=working_tree.git_traces(self.repo),
            others=others,
            text=command if event.call.unfamiliar or not event.call.tool else event.text,
            cwd=event.cwd,
            targets=paths if event.call.unfamiliar else None,
        )
        naming = " ".join([event.call.command[:_NAMING], *paths])
        self._snapshots(event.session).take(name, details, watched, lambda path: path.rpartition("/")[2] in naming)

    def others(self, event: Event) -> list[str]:
        """The repositories in which the call that this event ends began."""
        name = self._open_call(event) if event.kind == "end" else ""
        return self._snapshots(event.session).roots(name) if name else []

    def end(self, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        name = self._open_call(event)
        has_texts = bool(edits) and all(edit.before is not None for edit in edits.values())
        if name and not has_texts:
            self._end_watched(name, event)
        elif has_texts:
            self._end_reported(name, event, turn, edits)
        elif (edits or event.call.command or event.call.unfamiliar) and not self._namesakes(event):
            state.log_error(self.repo, "a call was not recorded, since no hook saw it start")
            if not Watches(self.repo, self.db).was_watching(event.session, turn, event.time):
                state.gap(self.repo)

    def _end_watched(self, name: str, event: Event) -> None:
        snapshot = self._snapshots(event.session).load(name)
        if not snapshot:
            self._give_up(name, "its snapshot is missing")
            return
        has_run = bool(event.call.command or event.call.edits or event.call.unfamiliar) and not event.call.background
        self.close(snapshot, event if has_run else None, final=not event.call.background)

    def _end_reported(self, name: str, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        """Record edits whose earlier texts the agent has given. `name` is empty if no hook saw the call begin."""
        branch = working_tree.branch(self.repo)
        changes = [change for path, edit in edits.items() if (change := self._reported(event, path, edit))]
        with staging.begin(self.db):
            if not name and self._has_ended(event, changes):
                return
            name = name or self._new_id(event, turn)
            add_call(self.db, name, event, turn, self.repo, branch)
            leftovers = self._holds_texts(name)
            self.db.execute("UPDATE calls SET ended = ?, snapshot = NULL WHERE id = ?", (event.time, name))
            for change in changes:
                change.save(self.db, name)
        if leftovers:
            staging.drop_unused_texts(self.db)
        self._overtaken(name, edits, event.time)

    def _reported(self, event: Event, path: str, edit: Edit) -> Change | None:
        after = working_tree.read(self.repo, path) if edit.after is None else edit.after.encode(errors="replace")
        before = (edit.before or "").encode(errors="replace")
        if after is None or not working_tree.change_fits(before, after):
            state.gap(self.repo, f"an edit of {path} was not recorded: it is {working_tree.OVER_LIMITS}")
            return None
        if not event.text:
            return Change(path, before, after)
        from prov.capture.shell import held_lines

        # A person changed what the agent proposed.
        return Change(path, before, after, held_lines(before, after, event.text, named=True))

    def _holds_texts(self, name: str) -> bool:
        """Whether `prov.db` has texts for a call already, which its next record may leave unused."""
        query = "SELECT 1 FROM changes WHERE call = ?1 UNION ALL SELECT 1 FROM calls WHERE id = ?1 AND snapshot NOTNULL"
        return bool(self.db.execute(query, (name,)).fetchone())

    def _give_up(self, name: str, why: str) -> None:
        if self._is_open(name):  # or else another process has recorded it meanwhile
            state.gap(self.repo, f"a call was not recorded: {why}")
            self.db.execute("UPDATE calls SET ended = started, snapshot = NULL WHERE id = ?", (name,))
            staging.drop_unused_texts(self.db)

    def _overtaken(self, name: str, paths: Iterable[str], now: float) -> None:
        """Have a commit noted again if it was made between an edit and its hook."""
        written = min(working_tree.signature(self.repo, path)[0] for path in paths) / 1e9
        journal = state.path(self.repo, "journal")
        if now - 60 < written < now and os.path.exists(journal) and os.path.getmtime(journal) >= written:
            self.db.execute("UPDATE calls SET started = min(started, ?) WHERE id = ?", (written, name))
            self._note_again(written - 1)

    def _note_again(self, since: float) -> None:
        """Ask for new notes on the commits authored from then on, which were noted without the call just recorded."""
        state.append(self.repo, "journal", f"again {int(since)}\n")
        self.committed = True

    def end_turn(self, session: str, last_event: str) -> None:
        """End a turn's watches and calls, and drop its snapshots, in each repository that it has worked in.

        `last_event` is `stop`, or else the `prompt` or `close` by which it is known to be over.
        """
        elsewhere = [Repo.holding(root) for root in self._snapshots(session).visited()]
        recording = [repo for repo in elsewhere if repo and state.since(repo) is not None]
        for calls in (self, *(Calls(repo, staging.connect(repo)) for repo in recording)):
            Watches(calls.repo, calls.db).end(session, until_now=last_event == "stop")
            calls.close_open(session, with_subagents=last_event == "close")
            calls.release(session)

    def release(self, session: str) -> None:
        self._snapshots(session).release()

    def close_open(self, session: str | None = None, with_subagents: bool = False) -> None:
        """Record what calls with no end have done so far; a denied, interrupted or background call has none.

        A session's own calls are closed for good, as are abandoned ones in any worktree. Without a session, the others
        are recorded too, and stay open.
        """
        query = "SELECT id, session, subagent, started, worktree FROM calls WHERE ended IS NULL"
        for name, owner, subagent, started, worktree in self.db.execute(query).fetchall():
            stale = abs(time.time() - started) > ABANDONED
            own = owner == session and (with_subagents or not subagent)
            if stale or (worktree == self.repo.worktree and (own or session is None)):
                self._close_unended(name, owner, worktree, final=stale or own)
        if state.writable(self.repo):
            snapshots.drop_abandoned(self.repo, self.db, ABANDONED)

    def _close_unended(self, name: str, session: str, worktree: str, final: bool) -> None:
        snapshot = self._snapshots(session).load(name)
        if not snapshot:
            if final:
                self._give_up(name, "its snapshot is missing")
            return
        calls = self if worktree == self.repo.worktree else self._in_worktree(worktree, snapshot.details.others)
        if not calls:
            self._give_up(name, "its worktree has moved or gone")
            return
        try:
            calls.close(snapshot, None, final)
        except GitError as error:  # it must not stop every later read as well
            self._give_up(name, str(error))

    def _in_worktree(self, worktree: str, roots: list[str]) -> Calls | None:
        for repo in map(Repo.holding, roots):
            if repo and repo.common == self.repo.common and repo.worktree == worktree:
                return Calls(repo, self.db)
        return None

    def close(self, snapshot: Snapshot, event: Event | None, final: bool) -> None:
        """Record what a call has earned since its snapshot. Without an `event`, nothing is known of its run."""
        from prov.capture.outcome import Outcome

        outcome = Outcome(self.repo, self.db, snapshot, event)
        if outcome.lost and self._is_open(snapshot.call):  # the copies of a call that has just ended may be gone
            state.gap(self.repo, outcome.lost)
        earned = outcome.earned()
        files = outcome.files.values()
        changes = [_change(file, earned[file.path], snapshot.details.scan) for file in files if earned[file.path] != []]
        ended = outcome.ended if event else outcome.started
        self._save(snapshot.call, changes, ended if final else None)
        self.committed |= outcome.moved_head
        if event and not outcome.by_git:
            # The turn's watch finds these too, unless the turn never ends and a person saves the file again.
            unexplained.doubt(self.db, [(f.path, f.before, f.after) for f in files if earned[f.path] is not None])
        if outcome.unlisted and not outcome.by_git:
            unexplained.doubt_unlisted(self.repo, self.db, outcome.unlisted, outcome.head)
        if final:
            self._note_commits(outcome)

    def _note_commits(self, outcome: Outcome) -> None:
        """The commits that a call made may have been noted before its record existed."""
        if outcome.moved_head and not outcome.by_git:
            known = ["^" + outcome.details.head] if outcome.details.head else []
            made = self.repo.git("rev-list", "--reverse", "-n100", outcome.head, *known).split()
            state.append(self.repo, "journal", "".join(f"commit {oid}\n" for oid in made))
        elif outcome.head and (outcome.moved_head or outcome.put_away):
            self._note_again(outcome.started)

    def _save(self, name: str, changes: list[Change], ended: float | None) -> None:
        """Replace an open call's changes. It stays open unless it has `ended`."""
        with staging.begin(self.db):
            if not self._is_open(name):
                return
            leftovers = self._holds_texts(name)
            self.db.execute("DELETE FROM changes WHERE call = ?", (name,))
            for change in changes:
                change.save(self.db, name)
            if ended is not None:
                query = "UPDATE calls SET ended = ?, snapshot = NULL, command = substr(command, 1, 2000) WHERE id = ?"
                self.db.execute(query, (ended, name))
        if leftovers:
            staging.drop_unused_texts(self.db)
