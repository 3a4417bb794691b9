"""What has changed during a watched call: compares the tree with the call's snapshot.

`prov.git.refs` is a slow import for a hook, and is loaded only after a command that commits or stashes.
"""

from __future__ import annotations

import os
import time

from prov.capture.credit import ChangedFile, explained_lines
from prov.capture.programs import Effects
from prov.capture.shell import Command
from prov.git import working_tree
from prov.git.repo import FILE_LIMIT, Repo
from prov.store.calls import CallTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterator

    from parsers.events import Event
    from prov.store.snapshots import Snapshot

CLOCK_TICK = 0.05  # seconds by which a file's time can lag the clock
_LARGE = b"\0large"  # stands for a text that is over the limit, and is not text itself
_MOST_PUT_AWAY = 3  # commits and stashes of one command that are searched for what it wrote


class Outcome:
    """`event` is the call's end; without one, nothing is known of its run."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, snapshot: Snapshot, event: Event | None) -> None:
        self.repo = repo
        self.snapshot = snapshot
        self.details = snapshot.details
        self.event = event
        calls = CallTable(db)
        self.call = calls.get(snapshot.call)
        self.ended = event.time if event else time.time()
        self.is_shell = self.details.scan and self.details.targets is None
        self.command = Command(self._command_text(calls))
        self.effects = Effects(self.command, self.details.cwd or repo.root)
        self.text = self._call_text()

        self.head, paths = self._scan()
        self.moved_head = self.head != self.details.head
        self.by_git = self.details.scan and self._git_wrote()
        if self.moved_head:
            paths += self._committed_paths()
        self.files: dict[str, ChangedFile] = {}
        self.lost = 0  # how many changed files are missing from `files`, being too large or too many
        self._compare(paths)
        self.unlisted = self._unlisted(paths)
        self.put_away = self._put_away()
        self._prefer_put_away()

    def absolute(self, path: str) -> str:
        return os.path.join(self.repo.root, path)

    def _command_text(self, calls: CallTable) -> str:
        if not self.is_shell:
            return ""
        return self.event.call.command if self.event else calls.command(self.call.id)

    def _call_text(self) -> str:
        """What the call says that it runs or writes."""
        if self.event:
            return self.event.call.command or self.event.text
        return self.details.text or self.command.text

    def _scan(self) -> tuple[str, list[str]]:
        """HEAD and the dirty files, if the whole tree is watched."""
        if not self.details.scan:
            return "", []
        head, paths = working_tree.dirty(self.repo)
        if head == self.details.head and working_tree.may_have_committed(self.repo, since=self.call.started):
            # `git status` names HEAD before it compares. A commit in between would hide the change.
            head = self.repo.resolve("HEAD") or ""
        return head, paths

    def _git_wrote(self) -> bool:
        """Whether git may have put text in the tree while the call ran."""
        if self.command.lets_git_write() or working_tree.git_traces(self.repo) != self.details.traces:
            return True
        return self.moved_head and not self.command.runs_git("commit")

    def _committed_paths(self) -> list[str]:
        """The files that differ in the new HEAD. After a checkout or a pull, only those that the command names."""
        from prov.git import refs

        paths = [path for path, _ in refs.changed_files(self.repo, self.details.head, self.head)]
        if self.by_git:
            return [path for path in paths if self.command.names(self.absolute(path))]
        return paths

    def _compare(self, paths: list[str]) -> None:
        """Fill in `files` and `lost`, from these files and the snapshot's."""
        touched = self._touched(paths)
        compared = touched[: working_tree.FILES_LIMIT]
        self.lost = len(touched) - len(compared)
        bytes_left = working_tree.READ_LIMIT
        lines_left = working_tree.CHANGE_LIMIT
        for path, before in self._earlier_texts(compared):
            after = working_tree.read(self.repo, path) if bytes_left > 0 else None
            if before is None or after is None or (before is _LARGE and after):
                self.lost += 1
                continue
            size = working_tree.changed_lines(before, after) if working_tree.fits(before) else None
            if size is None or size > lines_left:
                if after:  # a deletion adds no line that could be taken for a person's
                    self.lost += 1
            elif before != after:
                self.files[path] = ChangedFile(path, before, after, working_tree.modified(self.repo, path))
                bytes_left -= len(before) + len(after)
                lines_left -= size

    def _touched(self, paths: list[str]) -> list[str]:
        """Those of these files and the snapshot's that the snapshot does not have with their present signature."""
        copied = self.snapshot.files
        candidates = dict.fromkeys([*paths, *copied])
        return [path for path in candidates if not copied.unchanged(path, working_tree.signature(self.repo, path))]

    def _earlier_texts(self, paths: list[str]) -> Iterator[tuple[str, bytes | None]]:
        """Each file's text before the call: the snapshot's, which is None if it is lost, or else HEAD's."""
        head = self.details.head
        clean = [f"{head}:{path}" for path in paths if path not in self.snapshot.files] if head else []
        blobs = self.repo.objects(clean, FILE_LIMIT, large=_LARGE)
        for path in paths:
            if path in self.snapshot.files:
                yield path, self.snapshot.text(path)
            else:
                yield path, next(blobs, None) or b""

    def _unlisted(self, listed: list[str]) -> list[str]:
        """The files that the command has written by its own syntax, and that `git status` does not show."""
        known = {*listed, *self.snapshot.files}
        found = []
        for target in self.effects.targets():
            path = target.removeprefix(self.repo.root + "/")
            if path == target or path in known or ".git" in path.split("/"):
                continue
            changed = working_tree.signature(self.repo, path).changed_ns / 1e9
            if changed < self.call.started - CLOCK_TICK:
                continue
            holder = Repo.holding(target)
            if holder and holder.root == self.repo.root:  # and no submodule
                found.append(path)
        return found

    def _put_away(self) -> dict[str, ChangedFile]:
        """Named files that the command stashed, or committed on a branch that it left. The tree shows neither."""
        head = self.details.head
        if not (self.by_git and self.event and head and self.command.runs_git("commit", "stash")):
            return {}
        from prov.git import refs

        found: dict[str, ChangedFile] = {}
        for commit in self._new_commits():
            for path, blob in refs.changed_files(self.repo, head, commit):
                if not blob or path in found or not self.command.names(self.absolute(path)):
                    continue
                if file := self._changed_to_blob(path, blob):
                    found[path] = file
        return found

    def _new_commits(self) -> list[str]:
        """The branch tips and the stash that were made during the call."""
        made = working_tree.tips_committed_since(self.repo, self.call.started)[:_MOST_PUT_AWAY]
        # `git stash -u` keeps untracked files in a third parent.
        third_parents = [self.repo.resolve(commit + "^3") for commit in made]
        return made + [parent for parent in third_parents if parent]

    def _changed_to_blob(self, path: str, blob: str) -> ChangedFile | None:
        in_head, after = self.repo.objects([f"{self.details.head}:{path}", blob], FILE_LIMIT)
        before = self.snapshot.text(path) if path in self.snapshot.files else in_head or b""
        if before is None or not after or not working_tree.change_fits(before, after):
            return None
        return ChangedFile(path, before, after, modified=0)

    def _prefer_put_away(self) -> None:
        """Take a file as it was put away, if only that version has lines from the call's text."""
        for path, file in self.put_away.items():
            in_tree = self.files.get(path)
            if self._has_explained_lines(file) and not (in_tree and self._has_explained_lines(in_tree)):
                self.files[path] = file

    def _has_explained_lines(self, file: ChangedFile) -> bool:
        return bool(explained_lines(file.before, file.after, self.text, named=True))
