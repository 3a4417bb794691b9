"""Keeps `prov.db` bounded. Notes hold what was committed, so staged data is needed only until then."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator

from prov.capture.calls import Calls
from prov.git import history, working_tree
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import doubts, state
from prov.store.index import Index

DAY = 86400
COMMITTED_DAYS = 14  # a committed edit is kept this long, for resets and splits
PENDING_DAYS = 90  # any other, unless its file is still dirty or stashed
_SLACK = 16 << 20  # free bytes that a smaller database gives back without `prov gc`
SIZE_LIMIT = 256 << 20  # of stored texts; past it, the oldest edits go whatever their age


def now_and_then(index: Index, db: sqlite3.Connection) -> None:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    waited = abs(time.time() - (state.number(index.repo, "expired") or state.since(index.repo) or 0))
    if waited > DAY or ((pages - free) * size > 2 * SIZE_LIMIT and waited > 600):
        expire(index, db)
    elif free * size > _SLACK > (pages - free) * size:
        db.execute("VACUUM")  # it takes time only for what is kept


def unfinished(repo: Repo) -> Iterator[tuple[Repo, str, str | None]]:
    """(worktree, path, None) for each dirty file, and (worktree, path, its object's name) for each stashed one."""
    yield from ((repo, path, name) for path, blobs in history.stashed(repo).items() for _, name in blobs)
    for worktree in repo.worktrees():
        yield from ((worktree, path, None) for path in working_tree.dirty(worktree, seconds=None)[1])


def expire(index: Index, db: sqlite3.Connection, dry_run: bool = False) -> int:
    """Drop old edits, and whatever only they needed. Returns how many."""
    if not dry_run:
        Calls(index.repo, db).close_open()
    now = time.time()
    query = """SELECT changes.id, call, path, started, (SELECT length(data) FROM texts WHERE id = after)
        FROM changes JOIN calls ON calls.id = call ORDER BY changes.id DESC"""
    rows = db.execute(query).fetchall()
    committed = index.commits_of(row[1] for row in rows)
    waiting = {os.fsencode(path) for _, path, _ in unfinished(index.repo)}
    old, size = [], 0
    for number, call, path, started, length in sorted(rows, key=lambda row: row[1] in committed):
        days = COMMITTED_DAYS if call in committed else PENDING_DAYS
        if size > SIZE_LIMIT or (now - started > days * DAY and path not in waiting):
            old.append((number,))
            if size > SIZE_LIMIT and call not in committed and path in waiting and not dry_run:
                state.gap(index.repo, f"an uncommitted edit was dropped, as prov.db passed {SIZE_LIMIT >> 20} MB")
        else:
            size += length or 0
    if dry_run:
        return len(old)
    with staging.begin(db):
        db.executemany("DELETE FROM changes WHERE id = ?", old)
        cutoff = now - COMMITTED_DAYS * DAY
        db.execute("DELETE FROM calls WHERE started < ? AND id NOT IN (SELECT call FROM changes)", (cutoff,))
        db.execute("DELETE FROM sessions WHERE seen < ? AND id NOT IN (SELECT session FROM calls)", (cutoff,))
        for table in ("turns", "messages", "bindings", "transcripts"):
            db.execute(f"DELETE FROM {table} WHERE session NOT IN (SELECT id FROM sessions)")
        doubts.expire(db, waiting, cutoff)
        db.execute("DELETE FROM told WHERE call NOT IN (SELECT id FROM calls)")
        db.execute("DELETE FROM snapshot_texts WHERE call NOT IN (SELECT id FROM calls WHERE ended IS NULL)")
    staging.drop_unused_texts(db)
    state.write(index.repo, "expired", str(int(now)))
    return len(old)
