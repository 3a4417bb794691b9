"""What a watched call has done: compares the tree with its snapshot, and gathers the facts that `credit` weighs."""

from __future__ import annotations

import os
import time

from prov.capture import credit
from prov.capture.credit import ChangedFile, Run
from prov.capture.programs import Effects
from prov.capture.shell import Command, held_lines
from prov.capture.watch import Watches
from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import db as staging

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event
    from prov.capture.snapshots import Snapshot

_LARGE = b"\0large"  # stands for a text that is over the limit, and is not text itself
_HOOK_DELAY = 0.5  # seconds between a command's end and its hook's start, as a rule at most
_CLOCK_TICK = 0.05  # by which a file's time can lag the clock
_STILL_RUNNING = 600  # seconds for which a call with no end is taken to overlap later ones
_SCRIPT_LIMIT = 1 << 20  # bytes
_MOST_SCRIPTS = 20
_MOST_PUT_AWAY = 3  # commits and stashes of one command that are searched for what it wrote


class Outcome:
    """`event` is the call's end; without one, nothing is known of its run."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, snapshot: Snapshot, event: Event | None) -> None:
        self.repo = repo
        self.db = db
        self.snapshot = snapshot
        self.details = snapshot.details
        self.event = event
        query = "SELECT started, command, session FROM calls WHERE id = ?"
        self.started, stored, self.session = db.execute(query, (snapshot.call,)).fetchone()
        self.ended = event.time if event else time.time()
        self.is_shell = self.details.scan and self.details.targets is None
        self.command = Command((event.call.command if event else stored) if self.is_shell else "")
        self.effects = Effects(self.command, self.details.cwd or repo.root)
        self.text = (event.call.command or event.text if event else self.details.text) or self.command.text
        self.lost = ""  # why some files are missing from `files`

        self.head, paths = self._scan()
        self.moved_head = self.head != self.details.head
        self.by_git = self.details.scan and self._git_wrote()
        if self.moved_head:
            paths += self._committed_paths()
        self.files = self._changed(paths)
        self.unlisted = self._unlisted(paths)
        self.put_away = self._put_away() if self.by_git and event else {}
        for path, file in self.put_away.items():
            if self._holds(file) and not (path in self.files and self._holds(self.files[path])):
                self.files[path] = file

    def earned(self) -> dict[str, list[int] | None]:
        """For each changed file, the lines that the call earns; None for all that differ."""
        if not self.files:
            return {}
        overlapping = self._overlapping()
        run = self._run(overlapped=bool(overlapping))
        text = "\n".join([self.text, *self._scripts()]) if run.writes_anywhere else self.text
        filtered = self._filtered()
        found: dict[str, list[int] | None] = {}
        for path, file in self.files.items():
            full = os.path.join(self.repo.root, path)
            file.is_target = self._is_target(path)
            file.is_only_rewritten = self.effects.only_rewrites(full)
            file.is_named = self.command.names(full) or self.command.substitutes()
            file.is_contested = any(path in targets or _may_write(command, full) for command, targets in overlapping)
            file.is_filtered = path in filtered
            file.was_changing = self._was_changing(file)
            file.others_lines = self._others_lines(path) if overlapping else []
            if self.is_shell and not (run.writes_anywhere or file.is_target or self.by_git):
                found[path] = []  # a check's words, such as a test's name, may be in anyone's line
            else:
                sources = [_read(source) for source in self.effects.sources_of(full) if source != full]
                found[path] = credit.earned(file, run, "\n".join([text, *sources]))
        return found

    def _scan(self) -> tuple[str, list[str]]:
        if not self.details.scan:
            return "", []
        head, paths = working_tree.dirty(self.repo)
        if head == self.details.head:
            # `git status` names HEAD before it compares. A commit in between would hide the change.
            head = self.repo.resolve("HEAD") or ""
        return head, paths

    def _git_wrote(self) -> bool:
        """Whether git may have put text in the tree while the call ran."""
        if self.command.lets_git_write() or working_tree.git_traces(self.repo) != self.details.traces:
            return True
        return self.moved_head and not any(words[0] == "commit" for words in self.command.git_commands())

    def _committed_paths(self) -> list[str]:
        """The files that differ in the new HEAD. After a checkout or a pull, only those that the command names."""
        from prov.git import refs

        paths = [path for path, _ in refs.changed_files(self.repo, self.details.head, self.head)]
        return [path for path in paths if not self.by_git or self.command.names(os.path.join(self.repo.root, path))]

    def _changed(self, paths: list[str]) -> dict[str, ChangedFile]:
        snapshot, head = self.snapshot, self.details.head
        candidates = dict.fromkeys([*paths, *snapshot])
        changed = [path for path in candidates if not snapshot.unchanged(path, working_tree.signature(self.repo, path))]
        lost = len(changed[working_tree.FILES_LIMIT :])
        changed = changed[: working_tree.FILES_LIMIT]
        clean = [f"{head}:{path}" for path in changed if path not in snapshot] if head else []
        blobs = self.repo.objects(clean, working_tree.FILE_LIMIT, large=_LARGE)
        found = {}
        bytes_left = working_tree.READ_LIMIT
        lines_left = working_tree.CHANGE_LIMIT
        for path in changed:
            before = snapshot.text(path) if path in snapshot else next(blobs, None) or b""
            after = working_tree.read(self.repo, path) if bytes_left > 0 else None
            if before is None or after is None or (before is _LARGE and after):
                lost += 1
            elif not working_tree.fits(before) or (size := working_tree.changed_lines(before, after)) > lines_left:
                lost += bool(after)
            elif before != after:
                found[path] = ChangedFile(path, before, after, working_tree.modified(self.repo, path))
                bytes_left -= len(before) + len(after)
                lines_left -= size
        if lost:
            self.lost = f"{lost:,} files that a call changed were not recorded: too many, {working_tree.OVER_LIMITS}"
        return found

    def _unlisted(self, listed: list[str]) -> list[str]:
        """The files that the command has written by its own syntax, and that `git status` does not show."""
        known = {*listed, *self.snapshot}
        found = []
        for target in self.effects.targets():
            path = target.removeprefix(self.repo.root + "/")
            if path == target or path in known or ".git" in path.split("/"):
                continue
            is_written = working_tree.signature(self.repo, path)[0] / 1e9 >= self.started - _CLOCK_TICK
            holder = Repo.holding(target) if is_written else None
            if holder and holder.root == self.repo.root:  # and no submodule
                found.append(path)
        return found

    def _put_away(self) -> dict[str, ChangedFile]:
        """Named files that the command stashed, or committed on a branch that it left. The tree shows neither."""
        from prov.git import refs

        head = self.details.head
        if not head or not any(words[0] in ("commit", "stash") for words in self.command.git_commands()):
            return {}
        log = self.repo.git("rev-list", "--timestamp", "--no-walk", "--branches", "--glob=refs/stas[h]").split()
        made = [oid for when, oid in zip(log[::2], log[1::2], strict=True) if int(when) >= int(self.started)]
        made = made[:_MOST_PUT_AWAY]
        # `git stash -u` keeps untracked files in a third parent.
        untracked = [parent for oid in made if (parent := self.repo.resolve(oid + "^3"))]
        found: dict[str, ChangedFile] = {}
        for oid in made + untracked:
            for path, blob in refs.changed_files(self.repo, head, oid):
                if not blob or path in found or not self.command.names(os.path.join(self.repo.root, path)):
                    continue
                clean, after = self.repo.objects([f"{head}:{path}", blob], working_tree.FILE_LIMIT)
                before = self.snapshot.text(path) if path in self.snapshot else clean or b""
                if before is not None and after and working_tree.change_fits(before, after):
                    found[path] = ChangedFile(path, before, after, modified=0)
        return found

    def _holds(self, file: ChangedFile) -> bool:
        return bool(held_lines(file.before, file.after, self.text, named=True))

    def _began(self) -> float:
        """The earliest that the call can have begun to run, after any wait for permission."""
        if self.event and self.event.call.seconds is not None:
            return max(float(self.started), self.ended - self.event.call.seconds - _HOOK_DELAY)
        return float(self.started)

    def _run(self, overlapped: bool) -> Run:
        timed = self.event.call.seconds if self.event else None
        return Run(
            seconds=self.ended - max(self.details.ready, self.started) if timed is None else timed,
            began=self._began() - _CLOCK_TICK,
            waited=self._began() > max(self.details.ready, self.started),
            overlapped=overlapped,
            reported=self.event is not None and not self.by_git,
            writes_anywhere=self._writes_anywhere(),
        )

    def _writes_anywhere(self) -> bool:
        """A tool that says which files it writes is taken at its word, as `cp` is."""
        if self.is_shell:
            return self.effects.writes_elsewhere
        return self.details.scan and not self.details.targets

    def _now(self) -> float:
        """A call that started later than this was recorded before the clock was set back."""
        return max(self.ended, time.time())

    def _overlapping(self) -> list[tuple[str, list[str]]]:
        """The text and the targets of each other call that has run in this worktree since this one was announced."""
        query = """SELECT ifnull(command, ''), ifnull(targets, '') FROM calls WHERE id != ? AND worktree = ?
            AND started <= ? AND (ended > ? OR (ended IS NULL AND started > ?))"""
        values = (self.snapshot.call, self.repo.worktree, self._now(), self.started, self.ended - _STILL_RUNNING)
        rows = self.db.execute(query, values)
        return [(command, os.fsdecode(targets).split("\0")) for command, targets in rows]

    def _is_target(self, path: str) -> bool:
        if not self.details.scan:
            return True
        full = os.path.join(self.repo.root, path)
        # Codex ends a patch sent through the shell as an edit.
        if self.is_shell and self.event and self.event.call.edits:
            return any(os.path.realpath(edit.path) == full for edit in self.event.call.edits)
        return path in (self.details.targets or ()) or self.effects.writes(full)

    def _was_changing(self, file: ChangedFile) -> bool:
        """Whether the file changed between the turn's start and this call's, and no recorded call left it so."""
        if file.path not in self.snapshot:
            return False
        at_start = Watches(self.repo, self.db).signature_at_start(self.snapshot.call, file.path)
        if at_start and self.snapshot.unchanged(file.path, at_start):
            return False
        query = "SELECT 1 FROM changes WHERE path = ? AND after = ?"
        return not self.db.execute(query, (os.fsencode(file.path), staging.text_id(file.before))).fetchone()

    def _others_lines(self, path: str) -> list[bytes]:
        query = """SELECT before, after, earned FROM changes JOIN calls ON calls.id = call
            WHERE path = ? AND call != ? AND worktree = ? AND started <= ? AND ended > ?"""
        values = (os.fsencode(path), self.snapshot.call, self.repo.worktree, self._now(), self.started)
        found: list[bytes] = []
        for before, after, earned in self.db.execute(query, values).fetchall():
            old = (staging.get_text(self.db, before) or b"").split(b"\n")
            new = (staging.get_text(self.db, after) or b"").split(b"\n")
            if earned is None:
                found += credit.added_lines(old, new)
            else:
                found += [new[number - 1] for number in map(int, earned.split()) if number <= len(new)]
        return found

    def _filtered(self) -> set[str]:
        """The files whose earlier text came from git, which keeps them in another form."""
        from_git = [path for path, file in self.files.items() if file.before and path not in self.snapshot]
        return working_tree.filtered(self.repo, from_git)

    def _scripts(self) -> list[str]:
        """The texts of the files that the command runs or reads, and that this session wrote."""
        changed = {os.path.join(self.repo.root, path) for path in self.files}
        named = [path for path in self.effects.inputs if path not in changed and os.path.isfile(path)]
        return [_read(path) for path in named[:_MOST_SCRIPTS] if self._session_wrote(path)]

    def _session_wrote(self, path: str) -> bool:
        """Edits outside the worktree are not recorded, so such a file counts if it is newer than the session."""
        if path.startswith(self.repo.root + "/") and not working_tree.ignored(self.repo, [self.repo.relative(path)]):
            query = "SELECT 1 FROM changes JOIN calls ON calls.id = call WHERE path = ? AND session = ?"
            return bool(self.db.execute(query, (os.fsencode(self.repo.relative(path)), self.session)).fetchone())
        query = "SELECT 1 FROM sessions WHERE id = ? AND started <= ?"
        return bool(self.db.execute(query, (self.session, os.path.getmtime(path))).fetchone())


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
