"""Records tool calls, with each changed file's text before and after, and how much of the change the call earns."""

from __future__ import annotations

import marshal
import os
import time

from parsers.events import digest
from prov.capture import tree
from prov.git.run import GitError
from prov.store import db as staging
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from parsers.events import Edit, Event
    from prov.git.repo import Repo

_BRIEF = 5.0  # seconds; a longer command leaves a person time to save a file
_LARGE = b"\0large"  # stands for a text that is over the limit, and is not text itself
_OVER = f"over {tree.FILE_LIMIT >> 20} MB, or too many lines"
_HOOK_DELAY = 0.5  # seconds between a command's end and its hook's start, at most


def call_id(session: str, name: str, repeat: int = 0) -> str:
    """The agent's own id where that is unique by itself. What follows `@` makes the others so."""
    if len(name) >= 20 and not name.startswith("~") and not repeat:
        return name
    return f"{name}@{digest(session.encode(errors='replace'), 4)}" + (f".{repeat}" if repeat else "")


def add_call(db: sqlite3.Connection, name: str, event: Event, turn: str, repo: Repo, branch: str = "") -> None:
    values = (name, event.call, event.session, turn, event.subagent, event.tool, event.model, repo.worktree, branch)
    query = """INSERT OR IGNORE INTO calls (id, name, session, turn, subagent, tool, model, worktree, branch, started)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    db.execute(query, (*values, event.time))


def add_change(
    db: sqlite3.Connection, call: str, path: str, before: bytes, after: bytes, earned: Sequence[int] | None = None
) -> None:
    if tree.is_text(before) and tree.is_text(after) and staging.text_id(before) != staging.text_id(after):
        texts = staging.put_text(db, before), staging.put_text(db, after)
        lines = None if earned is None else " ".join(map(str, earned))
        query = "REPLACE INTO changes (call, path, before, after, earned) VALUES (?, ?, ?, ?, ?)"
        db.execute(query, (call, os.fsencode(path), *texts, lines))


def _within_limits(before: bytes, after: bytes) -> bool:
    if len(before) + len(after) <= tree.CHANGE_LIMIT:
        return True
    return tree.fits(before) and tree.fits(after) and tree.changed_lines(before, after) <= tree.CHANGE_LIMIT


class Calls:
    """The calls of one worktree. Git runs before a transaction starts, so that no other hook waits for it."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self.repo, self.db = repo, db
        self.committed = False  # whether a commit now needs a note

    def _find(self, event: Event) -> tuple[str, dict[str, Any] | None, bool]:
        """The id for this event's call, its snapshot if it is open, and whether it has ended."""
        query = "SELECT id, snapshot, ended, worktree FROM calls WHERE session = ? AND name = ? ORDER BY rowid"
        rows = self.db.execute(query, (event.session, event.call)).fetchall()
        here = [row for row in rows if row[3] == self.repo.worktree]
        for name, snapshot, *_ in here:
            if snapshot:
                return name, marshal.loads(snapshot), False
        if here and not (event.call.startswith("~") and (event.kind == "begin" or event.time - here[-1][2] > 0.5)):
            return here[-1][0], None, True  # a second copy of the hook
        return call_id(event.session, event.call, int(event.time * 1000) + len(rows) if rows else 0), None, False

    def begin(self, event: Event, turn: str, paths: list[str], command: str, others: list[str]) -> None:
        """Take a snapshot of `paths`, or of the whole tree for a shell command. `command` has been redacted."""
        name, snapshot, ended = self._find(event)
        if snapshot or ended:
            return
        scan = not event.edits
        head, paths = tree.dirty(self.repo) if scan else ("", paths)
        branch = tree.branch(self.repo)
        with staging.begin(self.db):
            row = self.db.execute("SELECT snapshot FROM snapshots WHERE worktree = ?", (self.repo.worktree,)).fetchone()
            known = marshal.loads(row[0]) if row else {}
            files = tree.snapshot(self.repo, self.db, paths, known)
            if scan and files != known:
                self.db.execute("REPLACE INTO snapshots VALUES (?, ?)", (self.repo.worktree, marshal.dumps(files)))
            add_call(self.db, name, event, turn, self.repo, branch)
            snapshot = {"head": head, "files": files, "scan": scan, "others": others, "ready": time.time()}
            snapshot["traces"] = tree.git_traces(self.repo)
            snapshot["text"] = event.text if event.tool and not event.tool.startswith("mcp") else command
            query = "UPDATE calls SET snapshot = ?, command = ? WHERE id = ?"
            self.db.execute(query, (marshal.dumps(snapshot), command, name))

    def others(self, event: Event) -> list[str]:
        """The other repositories in which this call began."""
        return list((self._find(event)[1] or {}).get("others", ()))

    def end(self, event: Event, turn: str, edits: Mapping[str, Edit]) -> None:
        name, snapshot, ended = self._find(event)
        if ended:
            return
        if snapshot and (not edits or any(edit.before is None for edit in edits.values())):
            failed = not (event.command or event.edits)
            self.close(name, snapshot, None if failed or event.background else event, final=not event.background)
            return
        if not edits:
            if event.command:
                state.gap(self.repo, "a shell command was not recorded, since no hook saw it start")
            return
        branch = tree.branch(self.repo)
        with staging.begin(self.db):
            add_call(self.db, name, event, turn, self.repo, branch)
            self.db.execute("UPDATE calls SET ended = ?, snapshot = NULL WHERE id = ?", (event.time, name))
            for path, edit in edits.items():
                after = tree.read(self.repo, path) if edit.after is None else edit.after.encode(errors="replace")
                before, earned = (edit.before or "").encode(errors="replace"), None
                if edit.before is None or after is None or not _within_limits(before, after):
                    state.gap(self.repo, f"an edit of {path} was not recorded: no earlier text, or {_OVER}")
                    continue
                if event.text:  # a person changed what the agent proposed
                    from prov.capture.shell import held_lines

                    earned = held_lines(before, after, event.text, named=True)
                add_change(self.db, name, path, before, after, earned)
        self._overtaken(name, edits, event.time)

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

    def close_open(self, session: str | None = None) -> None:
        """Record what calls with no end have done so far; a denied, interrupted or background call has none.

        A session's own calls are closed for good. Without a session, all stay open.
        """
        query = "SELECT id, snapshot, session, subagent, started FROM calls WHERE ended IS NULL AND worktree = ?"
        for name, snapshot, owner, subagent, started in self.db.execute(query, (self.repo.worktree,)).fetchall():
            stale = abs(time.time() - started) > 3600
            if snapshot and (stale or session is None or (owner == session and not subagent)):
                try:
                    self.close(name, marshal.loads(snapshot), None, final=stale or session is not None, stale=stale)
                except GitError as error:  # it must not stop every later read as well
                    state.gap(self.repo, f"a call was not recorded: {error}")
                    self.db.execute("UPDATE calls SET ended = started, snapshot = NULL WHERE id = ?", (name,))

    def close(self, name: str, snapshot: dict[str, Any], event: Event | None, final: bool, stale: bool = False) -> None:
        """Compare the tree with a call's snapshot. Without an `event`, nothing is known of the call's run."""
        from prov.capture.shell import Command, held_lines

        query = "SELECT started, command FROM calls WHERE id = ?"
        started, stored = self.db.execute(query, (name,)).fetchone()
        command = Command(event.command if event else stored if snapshot["scan"] else "")
        said = (event.command or event.text if event else snapshot["text"]) or command.text
        head, paths = tree.dirty(self.repo) if snapshot["scan"] else ("", [])
        if snapshot["scan"] and head == snapshot["head"]:
            # `git status` names HEAD before it compares. A commit in between would hide the change.
            head = self.repo.resolve("HEAD") or ""
        moved = head != snapshot["head"]
        by_git = snapshot["scan"] and (
            command.lets_git_write()
            or tree.git_traces(self.repo) != snapshot.get("traces")
            or (moved and not any(words[0] == "commit" for words in command.git_commands()))
        )
        if moved:
            self.committed = True
            paths += self._moved_paths(snapshot["head"], head, command if by_git else None)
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
            named = not snapshot["scan"] or command.names(os.path.join(self.repo.root, path))
            ran = event is not None and not by_git and not 0 < changed < began - 0.05
            alone = ran and brief and not overlapped
            earned = None
            if not alone or began > snapshot["ready"]:  # a person may have saved this very file as well
                held = held_lines(before, after, said, named or command.substitutes())
                earned = None if ran and not held and (alone or named) else held
            if earned or not stale:
                changes.append((path, before, after, earned))
        with staging.begin(self.db):
            if self.db.execute("SELECT 1 FROM calls WHERE id = ? AND ended IS NULL", (name,)).fetchone():
                self.db.execute("DELETE FROM changes WHERE call = ?", (name,))
                for change in changes:
                    add_change(self.db, name, *change)
                if final:
                    query = (
                        "UPDATE calls SET ended = ?, snapshot = NULL, command = substr(command, 1, 2000) WHERE id = ?"
                    )
                    self.db.execute(query, (now if event else started, name))
        if moved and final and not by_git:  # its commits may have been noted before this record existed
            made = self.repo.git(
                "rev-list", "--reverse", "-n100", head, *filter(None, [snapshot["head"] and "^" + snapshot["head"]])
            )
            state.append(self.repo, "journal", "".join(f"commit {oid}\n" for oid in made.split()))
        elif (moved or put_away) and final and head:
            self._note_again(started)

    def _put_away(self, snapshot: dict[str, Any], command: Any, since: float) -> dict[str, tuple[bytes, bytes, float]]:
        """Named files that the command stashed, or committed on a branch that it left. The tree shows neither."""
        from prov.git import refs

        if not any(words[0] in ("commit", "stash") for words in command.git_commands()):
            return {}
        log = self.repo.git("rev-list", "--timestamp", "--no-walk", "--branches", "--glob=refs/stas[h]").split()
        made = [oid for when, oid in zip(log[::2], log[1::2], strict=True) if int(when) >= int(since)]
        found, files = {}, snapshot["files"]
        # `git stash -u` keeps untracked files in a third parent.
        untracked = [each for oid in made[:3] if (each := self.repo.resolve(oid + "^3"))]
        for oid in made[:3] + untracked if snapshot["head"] else ():
            for path, blob in refs.changed_files(self.repo, snapshot["head"], oid):
                if blob and path not in found and command.names(os.path.join(self.repo.root, path)):
                    clean, after = self.repo.objects([f"{snapshot['head']}:{path}", blob], tree.FILE_LIMIT)
                    before = staging.get_text(self.db, files[path][1]) if path in files else clean or b""
                    if before is not None and after and _within_limits(before, after):
                        found[path] = before, after, 0.0
        return found

    def _moved_paths(self, old: str, new: str, only_named_by: Any) -> list[str]:
        from prov.git import refs

        paths = [path for path, _ in refs.changed_files(self.repo, old, new)]
        return [p for p in paths if not only_named_by or only_named_by.names(os.path.join(self.repo.root, p))]

    def _changed(self, snapshot: dict[str, Any], paths: list[str]) -> dict[str, tuple[bytes, bytes, float]]:
        """For each file that differs from the snapshot: its text before and after, and when it changed."""
        files: tree.Files = snapshot["files"]
        now = {path: tree.signature(self.repo, path) for path in (*paths, *files)}
        changed = [path for path, each in now.items() if path not in files or files[path][0] != each]
        lost, changed = len(changed[tree.FILES_LIMIT :]), changed[: tree.FILES_LIMIT]
        clean = [f"{snapshot['head']}:{path}" for path in changed if path not in files] if snapshot["head"] else []
        blobs = self.repo.objects(clean, tree.FILE_LIMIT, large=_LARGE)
        found, budget, lines = {}, tree.READ_LIMIT, tree.CHANGE_LIMIT
        for path in changed:
            before = staging.get_text(self.db, files[path][1]) if path in files else next(blobs, None) or b""
            after = tree.read(self.repo, path) if budget > 0 else None
            if before is None or after is None or (before is _LARGE and after):
                lost += 1
            elif not tree.fits(before) or (size := tree.changed_lines(before, after)) > lines:
                lost += bool(after)
            elif before != after:
                found[path] = before, after, now[path][0] / 1e9
                budget, lines = budget - len(before) - len(after), lines - size
        if lost:
            state.gap(self.repo, f"{lost:,} files that a call changed were not recorded: too many, {_OVER}")
        return found
