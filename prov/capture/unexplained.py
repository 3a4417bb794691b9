"""Turns changes that prov cannot vouch for into doubts; see `store.doubts`.

`prov.git.history` is too slow an import for most hooks, so it is loaded where it is used.
"""

from __future__ import annotations

from prov.git import working_tree
from prov.git.repo import FILE_LIMIT
from prov.match.outline import Outline
from prov.store import db as staging
from prov.store import doubts, state
from prov.store.doubts import Doubt

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

    from prov.capture.credit import ChangedFile
    from prov.git.history import FileChange, Touched
    from prov.git.repo import Repo
    from prov.store.changes import SavedChange

_MOST_FILES = 1000  # that are compared at once; any others are doubted whole
_MOST_BYTES = 16 << 20
_NO_OBJECT = ":"  # a name that git finds nothing for


class BlobChange:
    """A file's blobs before and after a change. An empty id stands for no file."""

    def __init__(self, path: str, old_blob: str, new_blob: str) -> None:
        self.path = path
        self.old_blob = old_blob
        self.new_blob = new_blob


def doubt(db: sqlite3.Connection, files: Iterable[ChangedFile], started: float) -> None:
    """Doubt what a call, which `started` then, has changed in these files."""
    doubts.add(db, [Doubt(file.path, Outline.of(file.before), Outline.of(file.after)) for file in files], started)


def doubt_ignored(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    """An ignored file that an agent wrote may yet be committed. Only its name is kept, since it may hold secrets."""
    doubts.add(db, [Doubt(path) for path in paths])


def doubt_unlisted(repo: Repo, db: sqlite3.Connection, paths: list[str], head: str) -> None:
    """Doubt written files that `git status` does not show: they are ignored, assumed unchanged, or as they were."""
    ignored = working_tree.ignored(repo, paths)
    doubt_ignored(db, ignored)
    others = in_tree(repo, [path for path in paths if path not in ignored], head, {})
    in_head = [change for change in others if change.before.keys]
    doubts.add(db, in_head)


def doubt_commits(repo: Repo, db: sqlite3.Connection, commits: Sequence[str]) -> None:
    """Doubt the lines that some commits add."""
    if not commits:
        return
    from prov.git import history

    changes = history.file_changes(repo, commits)
    doubts.add(db, in_blobs(repo, changes, {}))


def in_tree(repo: Repo, paths: Sequence[str], head: str, known: Mapping[str, Outline]) -> Iterator[Doubt]:
    """Each file as it is now, and before: as it is `known`, or else as it is in `head`."""
    compared = paths[:_MOST_FILES]
    names = [f"{head}:{path}" for path in compared if path not in known] if head else []
    blobs = repo.objects(names, FILE_LIMIT)
    room = _MOST_BYTES
    for path in compared:
        before = known[path] if path in known else Outline.of(next(blobs, None) or b"")
        data = working_tree.read(repo, path) if room > 0 else None
        room -= len(data or b"")
        yield Doubt(path, before, None if data is None else Outline.of(data))
    for path in paths[_MOST_FILES:]:
        yield Doubt(path)


def in_blobs(
    repo: Repo, changes: Sequence[BlobChange | FileChange | Touched], known: Mapping[str, Outline]
) -> Iterator[Doubt]:
    """As `in_tree`, for changes that git holds."""
    compared = changes[:_MOST_FILES]
    names = []
    for change in compared:
        names += [change.old_blob or _NO_OBJECT, change.new_blob or _NO_OBJECT]
    texts = repo.objects(names, FILE_LIMIT)
    for change in compared:
        old = next(texts) or b""
        new = next(texts) or b""
        if working_tree.is_text(new):
            yield Doubt(change.path, known.get(change.path) or Outline.of(old), Outline.of(new))
    for change in changes[_MOST_FILES:]:
        yield Doubt(change.path)


def in_records(changes: Iterable[SavedChange], known: Mapping[str, Outline]) -> Iterator[Doubt]:
    """Each file as the last of some changes left it, and before: as it is `known`, or else as the first found it."""
    by_path: dict[str, list[SavedChange]] = {}
    for change in changes:
        by_path.setdefault(change.path, []).append(change)
    for path, own in list(by_path.items())[:_MOST_FILES]:
        before = known.get(path) or Outline.of(own[0].before())
        yield Doubt(path, before, Outline.of(own[-1].after()))


def in_stashes(repo: Repo, stashes: Sequence[str], paths: Collection[str]) -> list[Doubt]:
    """These files as some stashes had them when a turn began. If it brings their lines back, it has not written them.

    Each is a change that deletes the file, and so doubts nothing.
    """
    if not stashes or not paths:
        return []
    changes = [change for change in stashed_changes(repo, stashes) if change.path in paths]
    return [Doubt(each.path, each.after, Outline.of(b"")) for each in in_blobs(repo, changes, {})]


def stashed_changes(repo: Repo, stashes: Sequence[str] = ()) -> list[BlobChange]:
    """What these stashes change, or all of them."""
    from prov.git import history

    changes = []
    for path, blobs in history.stashed(repo, stashes).items():
        changes += [BlobChange(path, old, new) for old, new in blobs]
    return changes


def start_recording(repo: Repo) -> None:
    """Start recording, and doubt the work that is in the worktrees and in stashes by now: prov has seen none of it."""
    state.start(repo)
    found = list(in_blobs(repo, stashed_changes(repo), {}))
    for worktree in repo.worktrees():
        head, paths = working_tree.dirty(worktree, seconds=None)
        found += in_tree(worktree, paths, head, {})
    if found:
        doubts.add(staging.connect(repo), found)
