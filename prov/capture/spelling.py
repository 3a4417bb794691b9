"""Gives recorded paths git's spelling. On macOS, an agent's `readme.md` may be git's `README.md`.

Hooks keep the agent's spelling, since asking git would cost each edit a read of the index.
"""

from __future__ import annotations

import os
import sqlite3
import unicodedata

from prov.git.repo import Repo
from prov.store import db as staging


def respell(repo: Repo, db: sqlite3.Connection) -> None:
    """Correct the paths of the changes that have not been traced yet."""
    query = "SELECT DISTINCT worktree, path FROM changes JOIN calls ON calls.id = call WHERE traced IS NULL"
    recorded = db.execute(query).fetchall()
    if not recorded or not (repo.flag("core.ignorecase") or repo.flag("core.precomposeunicode")):
        return
    for worktree in repo.worktrees():
        paths = [os.fsdecode(path) for name, path in recorded if name == worktree.worktree]
        if not paths:
            continue
        spellings = _spellings(worktree, paths)
        with staging.begin(db):
            for path, spelling in spellings.items():
                query = """UPDATE OR IGNORE changes SET path = ? WHERE path = ? AND traced IS NULL
                    AND call IN (SELECT id FROM calls WHERE worktree = ?)"""
                db.execute(query, (os.fsencode(spelling), os.fsencode(path), worktree.worktree))


def _spellings(repo: Repo, paths: list[str]) -> dict[str, str]:
    """Git's name for each of the paths that it spells otherwise."""
    ignores_case = repo.flag("core.ignorecase")
    composes = repo.flag("core.precomposeunicode")

    def folded(path: str) -> str:
        path = unicodedata.normalize("NFC", path) if composes else path
        return path.lower() if ignores_case else path

    tracked = repo.git("ls-files", "-z").split("\0")
    unplaced = set(paths).difference(tracked)
    if not unplaced:
        return {}
    untracked = repo.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
    # A new file goes into the index under the spelling that its folder has there.
    folders = {folded(folder): folder for folder in {os.path.dirname(path) for path in tracked}}
    known = {}
    for path in untracked:
        folder, name = os.path.split(path)
        known[folded(path)] = os.path.join(folders.get(folded(folder), folder), name)
    known |= {folded(path): path for path in tracked}
    return {path: known[folded(path)] for path in unplaced if known.get(folded(path), path) != path}
