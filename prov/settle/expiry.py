"""Keeps `prov.db` bounded. Notes hold what was committed, so staged data is needed only until then."""

from __future__ import annotations

import marshal
import sqlite3
import time
from collections.abc import Container

from prov.store import db as staging
from prov.store import state
from prov.store.index import Index

DAY = 86400
COMMITTED_DAYS = 14  # a committed edit is kept this long, for resets and splits
PENDING_DAYS = 90  # any other, unless its file is still dirty or stashed
SIZE_LIMIT = 256 << 20  # of stored texts; past it, the oldest edits go whatever their age


def now_and_then(index: Index, db: sqlite3.Connection) -> None:
    size = db.execute(
        "SELECT page_size * (page_count - freelist_count) FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
    )
    waited = abs(time.time() - (state.number(index.repo, "expired") or state.since(index.repo) or 0))
    if waited > DAY or (size.fetchone()[0] > 2 * SIZE_LIMIT and waited > 600):
        expire(index, db)


def _unfinished_paths(index: Index) -> Container[bytes]:
    """The files that a stash or any worktree has changed."""
    import os

    from prov.capture import tree
    from prov.git.repo import Repo

    repo = index.repo
    stashes = repo.git("rev-list", "-g", "--ignore-missing", "refs/stash", "--", ok=(0, 128)).split()
    paths = set()
    for stash in stashes:
        paths.update(repo.git("stash", "show", "--include-untracked", "--name-only", "-z", stash).split("\0"))
    for entry in repo.git("worktree", "list", "--porcelain", "-z").split("\0"):
        if entry.startswith("worktree ") and (other := Repo.holding(entry[9:])) and other.root == entry[9:]:
            paths.update(tree.dirty(other, seconds=None)[1])
    return set(map(os.fsencode, paths))


def expire(index: Index, db: sqlite3.Connection, dry_run: bool = False) -> int:
    """Drop old edits, and whatever only they needed. Returns how many."""
    now = time.time()
    query = """SELECT changes.id, call, path, started, (SELECT length(data) FROM texts WHERE id = after)
        FROM changes JOIN calls ON calls.id = call ORDER BY changes.id DESC"""
    rows = db.execute(query).fetchall()
    committed, unfinished = index.commits_of(row[1] for row in rows), _unfinished_paths(index) if rows else ()
    old, size = [], 0
    for number, call, path, started, length in sorted(rows, key=lambda row: row[1] in committed):
        days = COMMITTED_DAYS if call in committed else PENDING_DAYS
        if size > SIZE_LIMIT or (now - started > days * DAY and path not in unfinished):
            old.append((number,))
            if size > SIZE_LIMIT and call not in committed and path in unfinished and not dry_run:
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
        db.execute("DELETE FROM snapshots")
        snapshots = db.execute("SELECT snapshot FROM calls WHERE snapshot NOTNULL").fetchall()
        needed = {name for (snapshot,) in snapshots for _, name in marshal.loads(snapshot)["files"].values()}
        unused = db.execute("SELECT id FROM texts EXCEPT SELECT before FROM changes EXCEPT SELECT after FROM changes")
        db.executemany("DELETE FROM texts WHERE id = ?", [row for row in unused.fetchall() if row[0] not in needed])
    state.write(index.repo, "expired", str(int(now)))
    return len(old)
