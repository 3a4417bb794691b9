"""Turns what hooks have recorded into notes. It is idempotent, and may be killed at any point."""

from __future__ import annotations

import os

from prov.git.repo import Repo
from prov.store import notes, state
from prov.store.index import Index


def pending(repo: Repo, tips: set[str]) -> bool:
    if state.since(repo) is None:
        return False
    journal = state.path(repo, "journal")
    unread = os.path.exists(journal) and os.path.getsize(journal) != (state.number(repo, "settled") or 0)
    return unread or os.path.exists(state.path(repo, "due")) or not tips <= set(state.read(repo, "tips").split())


def settle(index: Index) -> list[str]:
    """Bring the notes and the index up to date, and return warnings. Every read and every push starts with this."""
    warnings = notes.refresh(index)
    if pending(index.repo, state.local_tips(index.repo)):
        from prov.settle.run import run

        run(index)
    return warnings
