"""Turns what hooks have recorded into notes. It is idempotent, and may be killed at any point."""

from __future__ import annotations

import json
import os

from prov.git.repo import Repo
from prov.settle import sharing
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
    sharing.follow_fetch(index.repo)
    warnings = notes.refresh(index)
    tip = json.loads(index.meta("tips", "{}")).get(notes.PULLED)
    if tip and tip != state.read(index.repo, "pulled"):
        from prov.settle import incoming

        warnings += incoming.pulled(index, tip)
    if pending(index.repo, state.local_tips(index.repo)):
        from prov.settle.run import run

        run(index)
    return warnings
