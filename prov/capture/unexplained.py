"""Turns changes that prov cannot vouch for into doubts; see `store.doubts`.

`prov.git.history` is too slow an import for most hooks, so it is loaded where it is used.
"""

from __future__ import annotations

import time

from prov.git import working_tree
from prov.git.repo import FILE_LIMIT
from prov.match import outline
from prov.match.outline import Outline
from prov.store import db as staging
from prov.store import doubts, state
from prov.store.doubts import Doubt

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

    from prov.capture.credit import ChangedFile
    from prov.git.history import FileChange, Touched
    from prov.git.repo import Repo
    from prov.match.outline import Spot

    Uncommitted = Callable[[str, list[Spot]], list[Spot]]  # picks those of a file's lines that were in no commit

_MOST_FILES = 1000  # that are compared at once; any others are doubted whole
_MOST_BYTES = 16 << 20
_MOST_MOVES = 50  # files that are searched for lines which have left the others
_NO_OBJECT = ":"  # a name that git finds nothing for


class BlobChange:
    """A file's blobs before and after a change. An empty id stands for no file."""

    def __init__(self, path: str, old_blob: str, new_blob: str) -> None:
        self.path = path
        self.old_blob = old_blob
        self.new_blob = new_blob


def doubts_of(
    changes: Iterable[Doubt], uncommitted: Uncommitted | None = None, stashed: Sequence[Spot] = ()
) -> list[Doubt]:
    """The changes, each with its new rows.

    Lines that were `uncommitted` may be a person's, and stay theirs if they are moved or rewrapped.
    A committed line needs no such care, since its commit's note speaks for it. Nor is a line new that was
    `stashed` before.
    """
    found = []
    movable = list(stashed)
    for change in changes:
        if change.after is None or len(change.after.keys) > doubts.MOST_LINES:
            found.append(Doubt(change.path))
            continue
        removed, rows = outline.compare(change.before, change.after)
        removed = uncommitted(change.path, removed) if uncommitted and removed else []
        movable += removed
        rewrapped = outline.rewrapped([(spot.size, spot.key) for spot in removed], change.after, rows)
        change.rows = [row for row in rows if row not in rewrapped]
        change.rewrapped = sorted(rewrapped)
        found.append(change)
    for change in found[:_MOST_MOVES]:
        _drop_moved(change, movable)
    return found


def _drop_moved(change: Doubt, removed: list[Spot]) -> None:
    """Leave out the rows that came from among the `removed` lines."""
    moved = outline.find(removed, change.after, change.rows) if change.after else {}
    if any(removed[index].is_long for index in moved.values()):  # short lines alone match by chance
        change.rows = [row for row in change.rows if row not in moved]


def doubt(db: sqlite3.Connection, files: Iterable[ChangedFile]) -> None:
    """Doubt what is new in these files. Any of their earlier lines may have been a person's."""
    changes = (Doubt(file.path, Outline.of(file.before), Outline.of(file.after)) for file in files)
    doubts.add(db, doubts_of(changes, uncommitted=lambda _, spots: spots), time.time())


def doubt_ignored(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    """An ignored file that an agent wrote may yet be committed. Only its name is kept, since it may hold secrets."""
    doubts.add(db, [Doubt(path) for path in paths], time.time())


def doubt_unlisted(repo: Repo, db: sqlite3.Connection, paths: list[str], head: str) -> None:
    """Doubt written files that `git status` does not show: they are ignored, assumed unchanged, or as they were."""
    ignored = working_tree.ignored(repo, paths)
    doubt_ignored(db, ignored)
    others = in_tree(repo, [path for path in paths if path not in ignored], head, {})
    in_head = [change for change in others if change.before.keys]
    doubts.add(db, doubts_of(in_head), time.time())


def doubt_commits(repo: Repo, db: sqlite3.Connection, commits: Sequence[str]) -> None:
    """Doubt the lines that some commits add."""
    if not commits:
        return
    from prov.git import history

    changes = history.file_changes(repo, commits)
    found = doubts_of(in_blobs(repo, changes, {}))
    doubts.add(db, found, date_of(changes))
    doubts.add(db, [Doubt(change.path) for change in changes[_MOST_FILES:]], time.time())


def date_of(changes: Iterable[FileChange | Touched]) -> float:
    """A doubt about committed lines has their commit's time, which tells later commits that it is not about them."""
    return min((change.time for change in changes), default=0)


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


def beyond_head(repo: Repo, head: str, known: Mapping[str, Outline]) -> Uncommitted:
    """Picks the lines that the `known` files had, and `head` did not. Git is asked only once a file has lost a line."""
    in_head: dict[str, bytes | None] = {}

    def pick(path: str, spots: list[Spot]) -> list[Spot]:
        if path not in known:
            return []
        if not in_head:
            names = [f"{head}:{each}" if head else _NO_OBJECT for each in known]
            in_head.update(zip(known, repo.objects(names, FILE_LIMIT), strict=True))
        _, rows = outline.compare(Outline.of(in_head[path] or b""), known[path])
        new = {place for row in rows for place in outline.very_place(known[path].spot(row))}
        return [spot for spot in spots if new.issuperset(outline.very_place(spot))]

    return pick


def in_stashes(repo: Repo, stashes: Sequence[str], paths: Collection[str]) -> list[Spot]:
    """The lines that some stashes add to these files."""
    if not stashes or not paths:
        return []
    changes = [change for change in stashed_changes(repo, stashes) if change.path in paths]
    lines: list[Spot] = []
    for each in doubts_of(in_blobs(repo, changes, {})):
        lines += map(each.after.spot, each.rows) if each.after else []
    return lines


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
    found = doubts_of(in_blobs(repo, stashed_changes(repo), {}))
    for worktree in repo.worktrees():
        head, paths = working_tree.dirty(worktree, seconds=None)
        found += doubts_of(in_tree(worktree, paths, head, {}))
    if found:
        doubts.add(staging.connect(repo), found, time.time())
