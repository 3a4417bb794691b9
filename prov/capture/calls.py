"""Records tool calls, with each changed file's text before and after, and the lines that the call is credited with.

A *reported* call's end has its files' earlier texts. Any other call is *watched*: it gets a snapshot when it begins.
What only some calls need is imported where it is used, to spare the hooks of the rest.
"""

from __future__ import annotations

import os
import time

from parsers.events import digest
from prov.capture.ids import call_id
from prov.capture.watch import ABANDONED, Watches
from prov.git import working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import db as staging
from prov.store import state
from prov.store.calls import CallRow, CallTable
from prov.store.changes import ChangeTable, PackedChange
from prov.store.snapshots import Details, Snapshot, SnapshotStore, drop_abandoned

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Mapping

    from parsers.events import Edit, Event
    from prov.capture.outcome import Outcome

_NAMES_WITHIN = 5000  # characters of a command that are searched for the names of files to copy first
_SAME_MOMENT = 0.5  # seconds within which two copies of one hook run
_LATEST_HOOK = 60  # seconds after an edit within which its hook starts
_MOST_COMMITS = 100  # of one command, that are noted again


def _request(event: Event) -> str:
    """A digest of what a call asks for, which is the same at its start and at its end."""
    paths = [edit.path for edit in event.call.edits]
    return digest("\0".join([event.call.command, *paths]).encode(errors="replace"))


class Calls:
    """The calls of one worktree. Git runs and files are read outside transactions, so that no other hook waits."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo = repo
        self.db = db
        self.committed = False  # whether a commit now needs a note
        self._calls = CallTable(db)
        self._changes = ChangeTable(db)

    def _snapshots(self, session: str) -> SnapshotStore:
        return SnapshotStore(self.repo, self.db, session)

    def _with_name(self, event: Event) -> list[CallRow]:
        return self._calls.with_name(event, self.repo.worktree)

    def _open_with_name(self, event: Event) -> list[CallRow]:
        return [call for call in self._with_name(event) if call.ended is None]

    def _call_ended_by(self, event: Event) -> str:
        """The id of the open call that this event ends; empty if no hook saw it begin."""
        candidates = self._open_with_name(event)
        for call in candidates:
            if call.request == _request(event):
                return call.id
        return candidates[0].id if candidates else ""

    def _new_id(self, event: Event, turn: str) -> str:
        first_choice = call_id(event.session, event.call.id, turn=turn)
        repeats = self._calls.count_repeats(first_choice, event)
        if not repeats:
            return first_choice
        return call_id(event.session, event.call.id, repeat=int(event.time * 1000) + repeats, turn=turn)

    def begin(self, event: Event, turn: str, paths: list[str], command: str, roots: list[str]) -> None:
        """Take a snapshot of an edit tool's `paths`, or else of the whole tree.

        `command` has been redacted. `roots` are those of all the worktrees that the call concerns.
        """
        from prov.capture.snapshots import copy_files

        branch = working_tree.branch(self.repo)
        scan = event.call.unfamiliar or not event.call.edits
        head, watched = working_tree.dirty(self.repo) if scan else ("", paths)
        with staging.begin(self.db):
            if self._has_begun(event):
                return
            call = self._new_id(event, turn)
            self._calls.add(call, event, turn, self.repo.worktree, branch)
            self._calls.set_request(call, command, _request(event), paths)
        details = Details(
            scan=scan,
            head=head,
            traces=working_tree.git_traces(self.repo),
            others=roots,
            text=command if event.call.unfamiliar or not event.call.tool else event.text,
            cwd=event.cwd,
            targets=paths if event.call.unfamiliar else None,
        )
        named = " ".join([event.call.command[:_NAMES_WITHIN], *paths])
        snapshots = self._snapshots(event.session)
        snapshots.add(call, details, lambda earlier: copy_files(self.repo, watched, earlier, named))

    def _has_begun(self, event: Event) -> bool:
        """Whether another copy of the hook has reported this start. Codex also begins a shell's patch as two tools."""
        open_calls = self._open_with_name(event)
        return any(call.tool != event.call.tool or call.request == _request(event) for call in open_calls)

    def roots_at_start(self, event: Event) -> list[str]:
        """The worktrees in which the call that this event ends began."""
        call = self._call_ended_by(event) if event.kind == "end" else ""
        return self._snapshots(event.session).roots(call) if call else []

    def end(self, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        """Record what a call has changed. `edits` are those that it reports in this worktree, by path."""
        call = self._call_ended_by(event)
        if edits and all(edit.before is not None for edit in edits.values()):
            self._end_reported(call, event, turn, edits)
        elif call:
            self._end_watched(call, event)
        elif (edits or event.call.command or event.call.unfamiliar) and not self._with_name(event):
            state.log_error(self.repo, "a call was not recorded, since no hook saw it start")
            if not Watches(self.repo, self.db).was_watching(event.session, turn, event.time):
                state.gap(self.repo)

    def _end_reported(self, call: str, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        """`call` is empty if no hook saw it begin."""
        branch = working_tree.branch(self.repo)
        changes = []
        for path, edit in edits.items():
            if change := self._reported_change(event, path, edit):
                changes.append(change)
        with staging.begin(self.db):
            if not call and self._has_ended(event, changes):
                return
            call = call or self._new_id(event, turn)
            self._calls.add(call, event, turn, self.repo.worktree, branch)
            had_texts = self._calls.has_texts(call)
            self._calls.end(call, event.time)
            for change in changes:
                self._changes.save(call, change)
        if had_texts:
            staging.drop_unused_texts(self.db)
        self._note_commits_before_hook(call, edits, event.time)

    def _reported_change(self, event: Event, path: str, edit: Edit) -> PackedChange | None:
        after = working_tree.read(self.repo, path) if edit.after is None else edit.after.encode(errors="replace")
        before = (edit.before or "").encode(errors="replace")
        if after is None or not working_tree.change_fits(before, after):
            state.gap(self.repo, f"an edit of {path} was not recorded: it is {working_tree.OVER_LIMITS}")
            return None
        if not event.text:
            return PackedChange(path, before, after)
        from prov.capture.credit import explained_lines

        # A person changed what the agent proposed.
        return PackedChange(path, before, after, explained_lines(before, after, event.text, named=True))

    def _has_ended(self, event: Event, changes: list[PackedChange]) -> bool:
        """Whether another copy of the hook has reported these very edits."""
        calls = self._with_name(event)
        if not calls:
            return False
        latest = calls[0]
        is_recent = latest.ended is not None and abs(event.time - latest.ended) <= _SAME_MOMENT
        if event.call.has_derived_id and not is_recent:
            return False  # such an id is made from the arguments, so a call that is repeated has it too
        return all(self._changes.is_saved(latest.id, change) for change in changes)

    def _note_commits_before_hook(self, call: str, paths: Iterable[str], now: float) -> None:
        """Have a commit noted again if it was made between an edit and its hook."""
        written = min(working_tree.signature(self.repo, path).changed_ns for path in paths) / 1e9
        if not now - _LATEST_HOOK < written < now:
            return
        journal = state.path(self.repo, "journal")
        if os.path.exists(journal) and os.path.getmtime(journal) >= written:
            self._calls.backdate(call, written)
            self._note_again(written - 1)

    def _note_again(self, since: float) -> None:
        """Ask for new notes on the commits authored from then on, which were noted without the call just recorded."""
        state.append(self.repo, "journal", f"again {int(since)}\n")
        self.committed = True

    def _end_watched(self, call: str, event: Event) -> None:
        snapshot = self._snapshots(event.session).load(call)
        if not snapshot:
            self._give_up(call, "its snapshot is missing")
        elif event.call.background:
            self._record(snapshot, None, final=False)
        else:
            has_run = event.call.command or event.call.edits or event.call.unfamiliar
            self._record(snapshot, event if has_run else None, final=True)

    def _give_up(self, call: str, why: str) -> None:
        if self._calls.is_open(call):  # or else another process has recorded it meanwhile
            state.gap(self.repo, f"a call was not recorded: {why}")
            self._calls.abandon(call)
            staging.drop_unused_texts(self.db)

    def end_turn(self, session: str, last_event: str) -> None:
        """End a turn's watches and calls, and drop its snapshots, in each repository that it has worked in.

        `last_event` is `stop`, or else the `prompt` or `close` by which it is known to be over.
        """
        worktrees = [self]
        for root in self._snapshots(session).visited():
            repo = Repo.holding(root)
            if repo and state.since(repo) is not None:
                worktrees.append(Calls(repo, staging.connect(repo)))
        for calls in worktrees:
            Watches(calls.repo, calls.db).end(session, until_now=last_event == "stop")
            calls.close_open(session, with_subagents=last_event == "close")
            calls.release(session)

    def release(self, session: str) -> None:
        """Drop the session's copies of files that no open call needs."""
        self._snapshots(session).release()

    def close_open(self, session: str | None = None, *, with_subagents: bool = False) -> None:
        """Record what calls with no end have done so far; a denied, interrupted or background call has none.

        A session's own calls are closed for good, as are abandoned ones in any worktree. Without a session, the others
        are recorded too, and stay open.
        """
        for call in self._calls.open():
            is_abandoned = abs(time.time() - call.started) > ABANDONED
            is_here = call.worktree == self.repo.worktree
            is_own = call.session == session and (with_subagents or not call.subagent)
            if is_abandoned or (is_here and is_own):
                self._record_unended(call, final=True)
            elif is_here and session is None:
                self._record_unended(call, final=False)
        if state.writable(self.repo):
            drop_abandoned(self.repo, self.db, ABANDONED)

    def _record_unended(self, call: CallRow, *, final: bool) -> None:
        snapshot = self._snapshots(call.session).load(call.id)
        if not snapshot:
            if final:
                self._give_up(call.id, "its snapshot is missing")
            return
        calls = self._in_worktree(call.worktree, snapshot.details.others)
        if not calls:
            self._give_up(call.id, "its worktree has moved or gone")
            return
        try:
            calls._record(snapshot, None, final=final)
        except GitError as error:  # it must not stop every later read as well
            self._give_up(call.id, str(error))

    def _in_worktree(self, worktree: str, roots: list[str]) -> Calls | None:
        """The calls of the worktree with this name: the present one, or one at any of these roots."""
        if worktree == self.repo.worktree:
            return self
        for repo in map(Repo.holding, roots):
            if repo and repo.common == self.repo.common and repo.worktree == worktree:
                return Calls(repo, self.db)
        return None

    def _record(self, snapshot: Snapshot, event: Event | None, *, final: bool) -> None:
        """Record what a watched call has done since its snapshot, and if that is `final`, end it.

        Without an `event`, nothing is known of its run.
        """
        from prov.capture.outcome import Outcome

        outcome = Outcome(self.repo, self.db, snapshot, event)
        if outcome.lost and self._calls.is_open(snapshot.call):  # the copies of a call that has just ended may be gone
            lost = f"{outcome.lost:,} files that a call changed were not recorded"
            state.gap(self.repo, f"{lost}: too many, {working_tree.OVER_LIMITS}")
        credited = self._credited_lines(outcome)
        ended = outcome.ended if event else outcome.call.started
        self._save(snapshot.call, _pack_changes(outcome, credited), ended if final else None)
        if outcome.moved_head:
            self.committed = True
        if not outcome.by_git:
            self._doubt_the_rest(outcome, credited)
        if final:
            self._note_commits(outcome)

    def _credited_lines(self, outcome: Outcome) -> dict[str, list[int] | None]:
        if not outcome.files:
            return {}
        from prov.capture.circumstances import Circumstances

        return Circumstances(self.db, outcome).credited_lines()

    def _doubt_the_rest(self, outcome: Outcome, credited: Mapping[str, list[int] | None]) -> None:
        uncredited = [file for file in outcome.files.values() if credited[file.path] is not None]
        if not uncredited and not outcome.unlisted:
            return
        from prov.capture import unexplained  # most calls leave nothing in doubt

        if outcome.event:
            # The turn's watch finds these too, unless the turn never ends and a person saves the file again.
            unexplained.doubt(self.db, uncredited, outcome.call.started)
        if outcome.unlisted:
            unexplained.doubt_unlisted(self.repo, self.db, outcome.unlisted, outcome.head)

    def _note_commits(self, outcome: Outcome) -> None:
        """The commits that a call made may have been noted before its record existed."""
        if outcome.moved_head and not outcome.by_git:
            made = working_tree.commits_between(self.repo, outcome.details.head, outcome.head, _MOST_COMMITS)
            state.append(self.repo, "journal", "".join(f"commit {commit}\n" for commit in made))
        elif outcome.head and (outcome.moved_head or outcome.put_away):
            self._note_again(outcome.call.started)

    def _save(self, call: str, changes: list[PackedChange], ended: float | None) -> None:
        """Replace an open call's changes. It stays open unless it has `ended`."""
        with staging.begin(self.db):
            if not self._calls.is_open(call):
                return
            had_texts = self._calls.has_texts(call)
            self._changes.delete(call)
            for change in changes:
                self._changes.save(call, change)
            if ended is not None:
                self._calls.end(call, ended)
                self._calls.shorten_command(call)
        if had_texts:
            staging.drop_unused_texts(self.db)


def _pack_changes(outcome: Outcome, credited: Mapping[str, list[int] | None]) -> list[PackedChange]:
    """The changes of which the call is credited with any line."""
    from prov.capture import excerpts

    changes = []
    for path, file in outcome.files.items():
        lines = credited[path]
        if lines == []:
            continue
        if outcome.details.scan:
            changes.append(excerpts.pack(path, file.before, file.after, lines, named=file.is_named or file.is_target))
        else:
            changes.append(PackedChange(path, file.before, file.after, lines))
    return changes
