"""Watches a worktree while an agent's turn lasts, so that nothing written meanwhile is taken for a person's.

A watch starts with the outlines of the dirty files, and at the turn's end each change becomes a doubt. It needs to
know nothing of the agent's tools. A turn that reports no end is taken to have ended at its last event, and a file's
modification time says on which side of that it changed.

Most hooks only keep a watch alive, so what compares files is imported where it is used.
"""

from __future__ import annotations

import time

from parsers import jsonl
from prov.git import working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.store import state
from prov.store.calls import CallTable
from prov.store.watches import Watch, WatchedFile, WatchTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterable, Mapping

    from prov.git.history import Touched
    from prov.match.outline import Outline
    from prov.store.changes import SavedChange

ABANDONED = 3600  # seconds without a sign of life, after which a call or a turn is over
_MOST_FILES = 200  # dirty files that are outlined at a turn's start, the latest first; a person has no more under way
_MOST_BYTES = 8 << 20
_MOST_STASHES = 5
_LARGEST = 1 << 20  # bytes of one file


class Watches:
    """Those of one repository. `repo` is the worktree in which new ones start."""

    def __init__(self, repo: Repo, db: sqlite3.Connection) -> None:
        self._repo = repo
        self._db = db
        self._table = WatchTable(db)

    def keep_watching(self, session: str, turn: str, now: float) -> None:
        """The turn is at work. Start its watch, if it has none."""
        repo = self._repo
        if self._table.touch(session, turn, repo.worktree, now):
            return
        traces = _traces(repo)
        stashes = working_tree.latest_stashes(repo, _MOST_STASHES)
        try:
            head, paths = working_tree.dirty(repo)
        except GitError:  # all uncommitted work is then doubted at the turn's end
            head = ""
            paths = []
        files = _outlined(repo, paths)
        self._table.add(repo, session, turn, now=now, head=head, traces=traces, stashes=stashes, files=files)

    def was_watching(self, session: str, turn: str, now: float) -> bool:
        """Whether an earlier event has started the turn's watch, which then finds what the turn has changed since."""
        return self._table.started_before(session, turn, self._repo.worktree, now)

    def end(self, session: str, *, until_now: bool) -> None:
        """End a session's watches: now if it has just stopped, or else at the last event of each."""
        for watch in self._table.of_session(session):
            self._look(watch, until_now=until_now)
            self._table.delete(watch)

    def look_at_all(self) -> None:
        """Put on record what has changed so far in the turns that have not ended."""
        for watch in self._table.all():
            self._look(watch, until_now=False)
            if abs(time.time() - watch.seen) > ABANDONED:
                self._table.delete(watch)

    def _look(self, watch: Watch, *, until_now: bool) -> None:
        has_open_call = CallTable(self._db).has_open(watch.session, watch.turn, watch.worktree)
        until = None if until_now or has_open_call else watch.seen
        if until == watch.looked:
            return  # nothing is new
        worktree = self._worktree_of(watch)
        if not worktree:
            return
        try:
            self._doubt_changes(worktree, watch, until)
        except GitError as error:
            state.gap(self._repo, f"what a turn changed was not recorded: {error}")
        self._table.mark_looked(watch)

    def _worktree_of(self, watch: Watch) -> Repo | None:
        """None if it is gone."""
        if watch.worktree == self._repo.worktree:
            return self._repo
        repo = Repo.holding(watch.root)
        if repo and repo.common == self._repo.common and repo.worktree == watch.worktree:
            return repo
        return None

    def _doubt_changes(self, repo: Repo, watch: Watch, until: float | None) -> None:
        """Doubt the new lines of the files that changed by `until`, or with None at any time."""
        from prov.capture import unexplained
        from prov.store import doubts

        at_start = self._table.files(watch)
        if not self._table.of_turn(watch.session, watch.turn):
            return  # another process has ended it, and has taken its outlines away
        head, dirty = working_tree.dirty(repo)
        changed = [path for path in _changed(repo, dirty, at_start) if _modified_by(repo, path, until)]
        committed = [change for change in _committed(repo, watch, head) if _modified_by(repo, change.path, until)]
        paths = {*changed, *(change.path for change in committed)}
        saved_since = self._recorded_besides(watch, paths) if until else []

        outlines = _unpack_outlines(at_start, paths | {change.path for change in saved_since})
        just_before = watch.started - working_tree.CLOCK_TICK
        doubts.add(self._db, unexplained.in_stashes(repo, watch.stashes, paths), just_before)
        found = list(unexplained.in_blobs(repo, committed[::-1], outlines))
        found += unexplained.in_tree(repo, changed, head, outlines)
        found += unexplained.in_records(saved_since, outlines)
        doubts.add(self._db, found, watch.started)
        if committed and state.writable(repo):  # their notes may have been made without these doubts
            commits = dict.fromkeys(change.commit for change in committed)
            state.append(repo, "journal", "".join(f"recheck {commit}\n" for commit in commits))

    def _recorded_besides(self, watch: Watch, paths: set[str]) -> list[SavedChange]:
        """The turn's changes to other files. Once those are saved again, only the records show how it left them."""
        from prov.store.changes import ChangeTable

        changes = ChangeTable(self._db).of_turn(watch.session, watch.turn, watch.worktree)
        return [change for change in changes if change.path not in paths]


def _traces(repo: Repo) -> str:
    """A text that changes when git commits or stashes in a worktree."""
    return jsonl.dumps([*working_tree.git_traces(repo), *working_tree.commit_traces(repo)])


def _outlined(repo: Repo, paths: Iterable[str]) -> dict[str, WatchedFile]:
    """The files as they are now. One that gets no outline is later compared with HEAD."""
    from prov.match.outline import Outline

    signatures = {path: working_tree.signature(repo, path) for path in paths}
    latest_first = sorted(signatures, key=signatures.__getitem__, reverse=True)
    files = {}
    room = _MOST_BYTES
    for count, path in enumerate(latest_first):
        file = WatchedFile(signatures[path], outline=None)
        files[path] = file
        if count >= _MOST_FILES or file.signature.size > min(room, _LARGEST):
            continue
        data = working_tree.read(repo, path)
        if data is not None:
            room -= len(data)
            file.outline = Outline.of(data).pack()
    return files


def _unpack_outlines(files: Mapping[str, WatchedFile], paths: Iterable[str]) -> dict[str, Outline]:
    from prov.match.outline import Outline

    outlines = {}
    for path in paths:
        file = files.get(path)
        if file and file.outline is not None:
            outlines[path] = Outline.unpack(file.outline)
    return outlines


def _changed(repo: Repo, dirty: list[str], at_start: Mapping[str, WatchedFile]) -> list[str]:
    """The files that are dirty now or were at the turn's start, less those that are as they were."""
    changed = []
    for path in dict.fromkeys([*dirty, *at_start]):
        if path not in at_start or at_start[path].signature != working_tree.signature(repo, path):
            changed.append(path)
    return changed


def _modified_by(repo: Repo, path: str, until: float | None) -> bool:
    return until is None or working_tree.modified(repo, path) <= until


def _committed(repo: Repo, watch: Watch, head: str) -> list[Touched]:
    """Each file of the commits and stashes made since the watch began. `head` is the present one."""
    if head == watch.head and _traces(repo) == watch.traces:
        return []
    from prov.git import history  # too slow an import for the hook of a turn that made no commit

    revisions = ["--exclude=entire/*", "--branches", "--glob=refs/stas[h]", "HEAD"]
    if watch.head:
        revisions.append("^" + watch.head)
    changes = history.touched(repo, watch.started, revisions)
    return [change for change in changes if not _precedes(repo, change, watch)]


def _precedes(repo: Repo, change: Touched, watch: Watch) -> bool:
    """Whether a commit from the second in which a watch began was made before it."""
    written = working_tree.commit_written(repo, change.commit)
    return change.time <= written < watch.started - working_tree.CLOCK_TICK
