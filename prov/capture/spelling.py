"""Gives recorded paths git's spelling. On macOS, an agent's `readme.md` may be git's `README.md`.

Hooks keep the agent's spelling, since asking git would cost each edit a read of the index.
"""

from __future__ import annotations

import os
import sqlite3
import unicodedata

from prov.git import working_tree
from prov.git.repo import Repo
from prov.store import db as staging
from prov.store.changes import ChangeTable


def respell(repo: Repo, db: sqlite3.Connection) -> None:
    """Correct the paths of the changes that have not been traced yet."""
    changes = ChangeTable(db)
    recorded = changes.untraced_paths()
    if not recorded:
        return
    if not repo.flag("core.ignorecase") and not repo.flag("core.precomposeunicode"):
        return
    for worktree in repo.worktrees():
        if worktree.worktree not in recorded:
            continue
        spellings = _spellings(worktree, recorded[worktree.worktree])
        with staging.begin(db):
            for path, spelling in spellings.items():
                changes.rename_untraced(worktree.worktree, path, spelling)


def _spellings(repo: Repo, paths: list[str]) -> dict[str, str]:
    """Git's name for each of the paths that it spells otherwise."""
    ignores_case = repo.flag("core.ignorecase")
    composes = repo.flag("core.precomposeunicode")

    def folded(path: str) -> str:
        if composes:
            path = unicodedata.normalize("NFC", path)
        return path.lower() if ignores_case else path

    tracked = working_tree.tracked(repo)
    not_in_index = set(paths).difference(tracked)
    if not not_in_index:
        return {}
    # A new file goes into the index under the spelling that its folder has there.
    folders = {folded(folder): folder for folder in set(map(os.path.dirname, tracked))}
    known = {}
    for path in working_tree.untracked(repo):
        folder, name = os.path.split(path)
        known[folded(path)] = os.path.join(folders.get(folded(folder), folder), name)
    known |= {folded(path): path for path in tracked}
    spellings = {path: known.get(folded(path), path) for path in not_in_index}
    return {path: spelling for path, spelling in spellings.items() if spelling != path}
