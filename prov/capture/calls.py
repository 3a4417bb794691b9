"""Records tool calls, with each changed file's text before and after, and how much of the change the call earns."""

from __future__ import annotations

import os
import time

from prov.capture import snapshots, tree
from prov.capture.changes import Change
from prov.capture.ids import call_id
from prov.capture.snapshots import Details, Snapshot, Snapshots
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import db as staging
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Mapping
    from typing import Any

    from parsers.events import Edit, Event

_BRIEF = 5.0  # seconds; a longer command leaves a person time to save a file
_NAMING = 5000  # characters of a command that are searched for the names of files to copy first
_LARGE = b"\0large"  # stands for a text that is over the limit, and is not text itself
_OVER = f"over {tree.FILE_LIMIT >> 20} MB, or too many lines"
_ABANDONED = 3600  # seconds without a sign of life, after which a call or a turn is over
_HOOK_DELAY = 0.5  # seconds between a command's end and its hook's start, at most


def add_call(db: sqlite3.Connection, name: str, event: Event, turn: str, repo: Repo, branch: str = "") -> None:
    values = (name, event.call, event.session, turn, event.subagent, event.tool, event.model, repo.worktree, branch)
    query = """INSERT OR IGNORE INTO calls (id, name, session, turn, subagent, tool, model, worktree, branch, started)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.execute(query, (*values, event.time))


def _within_limits(before: bytes, after: bytes) -> bool:
    if len(before) + len(after) <= tree.CHANGE_LIMIT:
        return True
    return tree.fits(before) and tree.fits(after) and tree.changed_lines(before, after) <= tree.CHANGE_LIMIT


class Calls:
    """The calls of one worktree. Git runs and files are read outside transactions, so that no other hook waits."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo, self.db = repo, db
        self.committed = False  # whether a commit now needs a note

    def _snapshots(self, session: str) -> Snapshots:
        return Snapshots(self.repo, self.db, session)

    def _find(self, event: Event, turn: str = "") -> tuple[str, bool, bool]:
        """The id for this event's call, whether it is open, and whether it has ended."""
        query = "SELECT id, ended, worktree FROM calls WHERE session = ? AND name = ? ORDER BY rowid"
        rows = self.db.execute(query, (event.session, event.call)).fetchall()
        here = [row for row in rows if row[2] == self.repo.worktree]
        for name, ended, _ in here:
            if ended is None:
                return name, True, False
        if here and not (event.call.startswith("~") and (event.kind == "begin" or event.time - here[-1][1] > 0.5)):
            return here[-1][0], False, True  # a second copy of the hook
        repeat = int(event.time * 1000) + len(rows) if rows else 0
        return call_id(event.session, event.call, repeat, turn), False, False

    def _is_open(self, name: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM calls WHERE id = ? AND ended IS NULL", (name,)).fetchone())

    def begin(self, event: Event, turn: str, paths: list[str], command: str, others: list[str]) -> None:
        """Take a snapshot of `paths`, or of the whole tree for a shell command. `command` has been redacted."""
        name, is_open, ended = self._find(event, turn)
        if is_open or ended:
            return
        scan = not event.edits
        head, paths = tree.dirty(self.repo) if scan else ("", paths)
        branch = tree.branch(self.repo)
        with staging.begin(self.db):
            add_call(self.db, name, event, turn, self.repo, branch)
            self.db.execute("UPDATE calls SET command = ? WHERE id = ?", (command, name))
        text = event.text if event.tool and not event.tool.startswith("mcp") else command
        details = Details(scan=scan, head=head, traces=tree.git_traces(self.repo), others=others, text=text)
        start = event.command[:_NAMING]
        self._snapshots(event.session).take(name, details, paths, lambda path: path.rpartition("/")[2] in start)

    def others(self, event: Event) -> list[str]:
        """The repositories in which the call that this event ends began."""
        if event.kind != "end":
            return []
        name, is_open, _ = self._find(event)
        return self._snapshots(event.session).roots(name) if is_open else []

    def end(self, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        name, is_open, ended = self._find(event, turn)
        if ended:
            return
        if is_open and (not edits or any(edit.before is None for edit in edits.values())):
            failed = not (event.command or event.edits)
            if snapshot := self._snapshots(event.session).load(name):
                self.close(snapshot, None if failed or event.background else event, final=not event.background)
            else:
                self._give_up(name, "its snapshot is missing")
            return
        if not edits:
            if event.command:
                state.gap(self.repo, "a shell command was not recorded, since no hook saw it start")
            return
        branch = tree.branch(self.repo)
        changes = [self._reported(event, path, edit) for path, edit in edits.items()]
        with staging.begin(self.db):
            add_call(self.db, name, event, turn, self.repo, branch)
            leftovers = self._holds_texts(name)
            self.db.execute("UPDATE calls SET ended = ?, snapshot = NULL WHERE id = ?", (event.time, name))
            for change in filter(None, changes):
                change.save(self.db, name)
        if leftovers:
            staging.drop_unused_texts(self.db)
        self._overtaken(name, edits, event.time)

    def _reported(self, event: Event, path: str, edit: Edit) -> Change | None:
        """An edit whose earlier text the agent has given."""
        after = tree.read(self.repo, path) if edit.after is None else edit.after.encode(errors="replace")
        before = (edit.before or "").encode(errors="replace")
        if edit.before is None or after is None or not _within_limits(before, after):
            state.gap(self.repo, f"an edit of {path} was not recorded: no earlier text, or {_OVER}")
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
        written = min(tree.signature(self.repo, path)[0] for path in paths) / 1e9
        journal = state.path(self.repo, "journal")
        if now - 60 < written < now and os.path.exists(journal) and os.path.getmtime(journal) >= written:
            self.db.execute("UPDATE calls SET started = min(started, ?) WHERE id = ?", (written, name))
            self._note_again(written - 1)

    def _note_again(self, since: float) -> None:
        """Ask for new notes on the commits authored from then on, which were noted without the call just recorded."""
        state.append(self.repo, "journal", f"again {int(since)}\n")
        self.committed = True

    def end_turn(self, session: str, with_subagents: bool) -> None:
        """Close a turn's calls, and drop its snapshots, in each repository that it has worked in."""
        elsewhere = [Repo.holding(root) for root in self._snapshots(session).visited()]
        self.close_open(session, with_subagents)
        for repo in elsewhere:
            if repo and state.since(repo) is not None:
                calls = Calls(repo, staging.connect(repo))
                calls.close_open(session, with_subagents)
                calls.release(session)
        self.release(session)

    def release(self, session: str) -> None:
        self._snapshots(session).release()

    def close_open(self, session: str | None = None, with_subagents: bool = False) -> None:
        """Record what calls with no end have done so far; a denied, interrupted or background call has none.

        A session's own calls are closed for good, as are abandoned ones in any worktree. Without a session, the others
        are recorded too, and stay open.
        """
        query = "SELECT id, session, subagent, started, worktree FROM calls WHERE ended IS NULL"
        for name, owner, subagent, started, worktree in self.db.execute(query).fetchall():
            stale = abs(time.time() - started) > _ABANDONED
            own = owner == session and (with_subagents or not subagent)
            if stale or (worktree == self.repo.worktree and (own or session is None)):
                self._close_unended(name, owner, worktree, final=stale or own, stale=stale)
        if state.writable(self.repo):
            snapshots.drop_abandoned(self.repo, self.db, _ABANDONED)

    def _close_unended(self, name: str, session: str, worktree: str, final: bool, stale: bool) -> None:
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
            calls.close(snapshot, None, final, stale)
        except GitError as error:  # it must not stop every later read as well
            self._give_up(name, str(error))

    def _in_worktree(self, worktree: str, roots: list[str]) -> Calls | None:
        for repo in map(Repo.holding, roots):
            if repo and repo.common == self.repo.common and repo.worktree == worktree:
                return Calls(repo, self.db)
        return None

    def close(self, snapshot: Snapshot, event: Event | None, final: bool, stale: bool = False) -> None:
        """Compare the tree with a call's snapshot. Without an `event`, nothing is known of the call's run."""
        from prov.capture.shell import Command, held_lines

        name = snapshot.call
        details = snapshot.details
        query = "SELECT started, command FROM calls WHERE id = ?"
        started, stored = self.db.execute(query, (name,)).fetchone()
        command = Command(event.command if event else stored if details.scan else "")
        said = (event.command or event.text if event else details.text) or command.text
        head, paths = tree.dirty(self.repo) if details.scan else ("", [])
        if details.scan and head == details.head:
            # `git status` names HEAD before it compares. A commit in between would hide the change.
            head = self.repo.resolve("HEAD") or ""
        moved = head != details.head
        by_git = details.scan and (
            command.lets_git_write()
            or tree.git_traces(self.repo) != details.traces
            or (moved and not any(words[0] == "commit" for words in command.git_commands()))
        )
        if moved:
            self.committed = True
            paths += self._moved_paths(details.head, head, command if by_git else None)
        texts = self._changed(snapshot, paths)
        put_away = self._put_away(snapshot, command, started) if by_git and event else {}
        for path, each in put_away.items():
            if held_lines(*each[:2], said, True) and not (path in texts and held_lines(*texts[path][:2], said, True)):
                texts[path] = each

        now = event.time if event else time.time()
        began = now - event.seconds - _HOOK_DELAY if event and event.seconds is not None else started
        query = """SELECT 1 FROM calls WHERE id != ? AND worktree = ?
            AND (ended > ? OR (ended IS NULL AND started > ?)) LIMIT 1"""
        values = (name, self.repo.worktree, max(began, started), now - 600)
        overlapped = self.db.execute(query, values).fetchone()
        brief = now - began <= _BRIEF + _HOOK_DELAY * bool(event and event.seconds is not None)
        changes = []
        for path, (before, after, changed) in texts.items():
            named = not details.scan or command.names(os.path.join(self.repo.root, path))
            ran = event is not None and not by_git and not 0 < changed < began - 0.05
            alone = ran and brief and not overlapped
            earned = None
            if not alone or began > details.ready:  # a person may have saved this very file as well
                held = held_lines(before, after, said, named or command.substitutes())
                earned = None if ran and not held and (alone or named) else held
            if stale and not earned:
                continue
            if details.scan:
                changes.append(Change.of_command(path, before, after, earned, named))
            else:
                changes.append(Change(path, before, after, earned))
        ended = now if event else started
        self._save(name, changes, ended if final else None)
        if moved and final and not by_git:  # its commits may have been noted before this record existed
            made = self.repo.git(
                "rev-list", "--reverse", "-n100", head, *filter(None, [details.head and "^" + details.head])
            )
            state.append(self.repo, "journal", "".join(f"commit {oid}\n" for oid in made.split()))
        elif (moved or put_away) and final and head:
            self._note_again(started)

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

    def _put_away(self, snapshot: Snapshot, command: Any, since: float) -> dict[str, tuple[bytes, bytes, float]]:
        """Named files that the command stashed, or committed on a branch that it left. The tree shows neither."""
        from prov.git import refs

        if not any(words[0] in ("commit", "stash") for words in command.git_commands()):
            return {}
        log = self.repo.git("rev-list", "--timestamp", "--no-walk", "--branches", "--glob=refs/stas[h]").split()
        made = [oid for when, oid in zip(log[::2], log[1::2], strict=True) if int(when) >= int(since)]
        found = {}
        details = snapshot.details
        # `git stash -u` keeps untracked files in a third parent.
        untracked = [each for oid in made[:3] if (each := self.repo.resolve(oid + "^3"))]
        for oid in made[:3] + untracked if details.head else ():
            for path, blob in refs.changed_files(self.repo, details.head, oid):
                if blob and path not in found and command.names(os.path.join(self.repo.root, path)):
                    clean, after = self.repo.objects([f"{details.head}:{path}", blob], tree.FILE_LIMIT)
                    before = snapshot.text(path) if path in snapshot else clean or b""
                    if before is not None and after and _within_limits(before, after):
                        found[path] = before, after, 0.0
        return found

    def _moved_paths(self, old: str, new: str, only_named_by: Any) -> list[str]:
        from prov.git import refs

        paths = [path for path, _ in refs.changed_files(self.repo, old, new)]
        return [p for p in paths if not only_named_by or only_named_by.names(os.path.join(self.repo.root, p))]

    def _changed(self, snapshot: Snapshot, paths: list[str]) -> dict[str, tuple[bytes, bytes, float]]:
        """For each file that differs from the snapshot: its text before and after, and when it changed."""
        details = snapshot.details
        now = {path: tree.signature(self.repo, path) for path in (*paths, *snapshot)}
        changed = [path for path, each in now.items() if not snapshot.unchanged(path, each)]
        lost, changed = len(changed[tree.FILES_LIMIT :]), changed[: tree.FILES_LIMIT]
        clean = [f"{details.head}:{path}" for path in changed if path not in snapshot] if details.head else []
        blobs = self.repo.objects(clean, tree.FILE_LIMIT, large=_LARGE)
        found, budget, lines = {}, tree.READ_LIMIT, tree.CHANGE_LIMIT
        for path in changed:
            before = snapshot.text(path) if path in snapshot else next(blobs, None) or b""
            after = tree.read(self.repo, path) if budget > 0 else None
            if before is None or after is None or (before is _LARGE and after):
                lost += 1
            elif not tree.fits(before) or (size := tree.changed_lines(before, after)) > lines:
                lost += bool(after)
            elif before != after:
                found[path] = before, after, now[path][0] / 1e9
                budget, lines = budget - len(before) - len(after), lines - size
        if lost and self._is_open(snapshot.call):  # the copies of a call that has ended meanwhile may be gone
            state.gap(self.repo, f"{lost:,} files that a call changed were not recorded: too many, {_OVER}")
        return found
