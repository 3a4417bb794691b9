"""The file `erase`, which is present while git's object store may hold words that must not leave.

It lists objects that prov made. It is written before they lose their last ref, so that a killed run is finished.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from prov.git.repo import Repo
from prov.store import state

_FILE = "erase"


def due(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, _FILE))


def add(repo: Repo, objects: Iterable[str] = ()) -> None:
    """Make an erasure due, and list more objects for it."""
    state.write(repo, _FILE, "\n".join(sorted(listed(repo).union(objects))))


def listed(repo: Repo) -> set[str]:
    return set(state.read(repo, _FILE).split())


def clear(repo: Repo) -> None:
    state.remove(repo, _FILE)
