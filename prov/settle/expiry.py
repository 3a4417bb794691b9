"""Keeps `prov.db` bounded. Notes hold what was committed, so staged data is needed only until then."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Container, Iterator
from typing import NamedTuple

from prov.capture.calls import Calls
from prov.git import history, working_tree
from prov.git.repo import Repo
from prov.store import retention, state
from prov.store.index import Index
from prov.store.retention import ChangeRow

DAY = 86400
COMMITTED_DAYS = 14  # a committed edit is kept this long, for resets and splits
PENDING_DAYS = 90  # any other, unless its file is still dirty or stashed
_SLACK = 16 << 20  # free bytes that a smaller database gives back without `prov gc`
SIZE_LIMIT = 256 << 20  # of stored texts; past it, the oldest edits go whatever their age
_SHORTEST_WAIT = 600  # seconds between expiries, in a database that is far too large


class UnfinishedFile(NamedTuple):
    """A file with work that is not committed."""

    worktree: Repo
    path: str
    stashed: str | None  # its blob, if the work is in a stash


def now_and_then(index: Index, db: sqlite3.Connection) -> None:
    """Expire once a day, or sooner if the database has grown far too large."""
    disk = retention.disk_use(db)
    last_time = state.number(index.repo, "expired") or state.since(index.repo) or 0
    waited = abs(time.time() - last_time)
    if waited > DAY or (disk.used > 2 * SIZE_LIMIT and waited > _SHORTEST_WAIT):
        expire(index, db)
    elif disk.free > _SLACK and disk.used < _SLACK:
        retention.vacuum(db)


def unfinished(repo: Repo) -> Iterator[UnfinishedFile]:
    """Each stashed file, and each dirty one in any worktree."""
    for path, versions in history.stashed(repo).items():
        for _, blob in versions:
            yield UnfinishedFile(repo, path, blob)
    for worktree in repo.worktrees():
        _, dirty = working_tree.dirty(worktree, seconds=None)
        for path in dirty:
            yield UnfinishedFile(worktree, path, None)


def expire(index: Index, db: sqlite3.Connection, dry_run: bool = False) -> int:
    """Drop old edits, and whatever only they needed. Returns how many."""
    repo = index.repo
    if not dry_run:
        Calls(repo, db).close_open()
    now = time.time()
    edits = retention.edits(db)
    committed = index.commits_of(edit.call for edit in edits).keys()
    unfinished_paths = {os.fsencode(file.path) for file in unfinished(repo)}
    old = _to_drop(edits, committed, unfinished_paths, now)
    if dry_run:
        return len(old)
    for edit in old:
        if edit.call not in committed and edit.path in unfinished_paths:  # so it goes for lack of room
            state.gap(repo, f"an uncommitted edit was dropped, as prov.db passed {SIZE_LIMIT >> 20} MB")
    retention.delete(db, old, cutoff=now - COMMITTED_DAYS * DAY, unfinished_paths=unfinished_paths)
    state.write(repo, "expired", str(int(now)))
    return len(old)


def _to_drop(
    edits: list[ChangeRow], committed: Container[str], unfinished_paths: set[bytes], now: float
) -> list[ChangeRow]:
    """Of edits that come newest first. Those of `committed` calls are the last to get room."""
    old = []
    kept_size = 0
    for edit in sorted(edits, key=lambda edit: edit.call in committed):
        days = COMMITTED_DAYS if edit.call in committed else PENDING_DAYS
        has_expired = now - edit.started > days * DAY and edit.path not in unfinished_paths
        if has_expired or kept_size > SIZE_LIMIT:
            old.append(edit)
        else:
            kept_size += edit.size
    return old
