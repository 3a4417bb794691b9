"""Turns changes that prov cannot vouch for into doubts."""

from __future__ import annotations

import time

from prov.git import working_tree
from prov.match import outline
from prov.match.outline import Outline
from prov.store import db as staging
from prov.store import doubts, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

    from prov.git.repo import Repo
    from prov.match.outline import Spot
    from prov.store.doubts import Doubt

    Versions = tuple[str, Outline, Outline | None]  # a path, before and after; None if the file could not be read
    Uncommitted = Callable[[str, list[Spot]], list[Spot]]  # picks those of a file's lines that were in no commit

_MOST_FILES = 1000  # that are compared at once; any others are doubted whole
_MOST_BYTES = 16 << 20
_MOST_MOVES = 50  # files that are searched for lines which have left the others


def doubts_of(
    changes: Iterable[Versions], uncommitted: Uncommitted | None = None, stashed: Sequence[Spot] = ()
) -> list[Doubt]:
    """The new lines of some files.

    Lines that were `uncommitted` may be a person's, and stay theirs if they are moved or rewrapped.
    A committed line needs no such care, since its commit's note speaks for it. Nor is a line new that was
    `stashed` before.
    """
    found: list[Doubt] = []
    gone = list(stashed)
    added: list[tuple[str, Outline, list[int]]] = []
    for path, before, after in changes:
        if after is None:
            found.append((path, None))
            continue
        left, rows = outline.compare(before, after)
        if len(rows) > doubts.MOST_LINES:
            found.append((path, None))
            continue
        left = uncommitted(path, left) if uncommitted and left else []
        rewrapped = outline.rewrapped(left, after, rows)
        gone += left
        added.append((path, after, [row for row in rows if row not in rewrapped]))
    for number, (path, after, rows) in enumerate(added):
        moved = outline.find(gone, after, rows) if number < _MOST_MOVES else {}
        if not any(gone[index].is_long for index in moved.values()):
            moved = {}  # short lines alone match by chance
        found.append((path, [after.spot(row) for row in rows if row not in moved]))
    return found


def doubt(db: sqlite3.Connection, changes: Sequence[tuple[str, bytes, bytes]]) -> None:
    """Doubt what is new in each (path, before, after)."""
    versions = ((path, Outline.of(before), Outline.of(after)) for path, before, after in changes)
    doubts.add(db, doubts_of(versions, lambda path, spots: spots), time.time())


def doubt_ignored(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    """An ignored file that an agent wrote may yet be committed. Only its name is kept, since it may hold secrets."""
    doubts.add(db, [(path, None) for path in paths], time.time())


def doubt_unlisted(repo: Repo, db: sqlite3.Connection, paths: list[str], head: str) -> None:
    """Doubt written files that `git status` does not show: they are ignored, assumed unchanged, or as they were."""
    ignored = working_tree.ignored(repo, paths)
    doubt_ignored(db, ignored)
    others = in_tree(repo, [path for path in paths if path not in ignored], head, {})
    in_head = [(path, before, after) for path, before, after in others if before.keys]
    doubts.add(db, doubts_of(in_head), time.time())


def doubt_commits(repo: Repo, db: sqlite3.Connection, commits: Sequence[str]) -> None:
    """Doubt the lines that some commits add."""
    if not commits:
        return
    from prov.git import history

    blobs = [(change.path, change.old_blob, change.new_blob) for change in history.file_changes(repo, commits)]
    found = doubts_of(in_blobs(repo, blobs, {}))
    found += [(path, None) for path, _, _ in blobs[_MOST_FILES:]]
    doubts.add(db, found, time.time())


def in_tree(repo: Repo, paths: Sequence[str], head: str, known: Mapping[str, Outline]) -> Iterator[Versions]:
    """Each file as it is now, and before: as it is `known`, or else as it is in `head`."""
    compared = paths[:_MOST_FILES]
    names = [f"{head}:{path}" for path in compared if path not in known] if head else []
    blobs = repo.objects(names, working_tree.FILE_LIMIT)
    room = _MOST_BYTES
    for path in compared:
        before = known[path] if path in known else Outline.of(next(blobs, None) or b"")
        data = working_tree.read(repo, path) if room > 0 else None
        room -= len(data or b"")
        yield path, before, None if data is None else Outline.of(data)
    for path in paths[_MOST_FILES:]:
        yield path, Outline.of(b""), None


def in_blobs(repo: Repo, blobs: Sequence[tuple[str, str, str]], known: Mapping[str, Outline]) -> Iterator[Versions]:
    """As `in_tree`, for (path, old blob, new blob). An empty id stands for no file."""
    blobs = blobs[:_MOST_FILES]
    texts = repo.objects([blob or ":" for _, old, new in blobs for blob in (old, new)], working_tree.FILE_LIMIT)
    for path, _, _ in blobs:
        old = next(texts) or b""
        new = next(texts) or b""
        if working_tree.is_text(new):
            yield path, known.get(path) or Outline.of(old), Outline.of(new)


def beyond_head(repo: Repo, head: str, known: Mapping[str, Outline]) -> Uncommitted:
    """Picks the lines that the `known` files had, and `head` did not. Git is asked only once a file has lost a line."""
    in_head: dict[str, bytes | None] = {}

    def pick(path: str, spots: list[Spot]) -> list[Spot]:
        if path not in known:
            return []
        if not in_head:
            texts = repo.objects([f"{head}:{name}" if head else ":" for name in known], working_tree.FILE_LIMIT)
            in_head.update(zip(known, texts, strict=True))
        _, rows = outline.compare(Outline.of(in_head[path] or b""), known[path])
        new = {known[path].spot(row).pack() for row in rows}
        return [spot for spot in spots if spot.pack() in new]

    return pick


def in_stashes(repo: Repo, stashes: Sequence[str], paths: Collection[str]) -> list[Spot]:
    """The lines that some stashes add to these files."""
    if not stashes or not paths:
        return []
    from prov.git import history

    by_path = history.stashed(repo, stashes)
    blobs = [(path, old, new) for path in paths for old, new in by_path.get(path, ())]
    return [spot for _, spots in doubts_of(in_blobs(repo, blobs, {})) for spot in spots or ()]


def start_recording(repo: Repo) -> None:
    """prov has seen none of the work that is in the worktrees and in stashes by now."""
    from prov.git import history

    state.start(repo)
    stashed = [(path, old, new) for path, pairs in history.stashed(repo).items() for old, new in pairs]
    found = doubts_of(in_blobs(repo, stashed, {}))
    for worktree in repo.worktrees():
        head, paths = working_tree.dirty(worktree, seconds=None)
        found += doubts_of(in_tree(worktree, paths, head, {}))
    if found:
        doubts.add(staging.connect(repo), found, time.time())
