"""The files that agents have written, and that git does not track yet."""

from __future__ import annotations

import os
from collections.abc import Container

from prov.git import working_tree
from prov.query.engine import Engine
from prov.store import activity
from prov.store import db as staging


def new_files(engine: Engine, tracked: Container[str]) -> frozenset[str]:
    """Ignored files are not among them, and nor are those of private turns if the engine is a shared one."""
    repo = engine.repo
    paths = {
        change.path
        for change in activity.changed_files(staging.connect(repo), repo.worktree)
        if change.path not in tracked and not (engine.shared and engine.is_private(change.turn, change.session))
    }
    present = [path for path in paths if os.path.isfile(os.path.join(repo.root, path))]
    return frozenset(working_tree.untracked(repo, present) if present else ())
