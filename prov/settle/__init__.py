"""Turns what hooks have recorded into notes. It is idempotent, and may be killed at any point."""

from __future__ import annotations

import json
import os

from prov.git import refs
from prov.git.repo import Repo
from prov.store import erasure_log, notes, state, upgrade, user_markers
from prov.store.index import Index
from prov.sync import background


def has_unread_journal(repo: Repo) -> bool:
    journal = state.path(repo, "journal")
    return os.path.exists(journal) and os.path.getsize(journal) != (state.number(repo, "settled") or 0)


def pending(repo: Repo, tips: set[str]) -> bool:
    if state.since(repo) is None:
        return False
    unread = has_unread_journal(repo)
    return unread or os.path.exists(state.path(repo, "due")) or not tips <= set(state.read(repo, "tips").split())


def settle(index: Index, patient: bool = False) -> list[str]:
    """Bring the notes and the index up to date, and return warnings. Every read and every push starts with this.

    A caller that is not `patient` leaves to the background what takes long in a large repository.
    """
    background.follow_fetch(index.repo)
    warnings = notes.refresh(index)
    tip = json.loads(index.meta("tips", "{}")).get(notes.PULLED)
    if tip and tip != state.read(index.repo, "pulled"):
        from prov.sync import incoming

        warnings += incoming.pulled(index, tip)
    if index.writable and index.flagged("copied"):
        from prov.settle.heal import heal

        heal(index)
    if index.writable and user_markers.size() != (state.number(index.repo, "obeyed") or 0):
        from prov.settle.obey import obey_user_markers

        obey_user_markers(index)
    if pending(index.repo, state.local_tips(index.repo)):
        from prov.settle.run import run

        run(index)
    if index.writable and erasure_log.due(index.repo):
        from prov.settle.erase import erase_when_free

        warnings += erase_when_free(index, patient)
    return warnings


def finish_upgrade(repo: Repo) -> list[str]:
    """Move private words out of git, if an earlier prov left any there. Returns warnings."""
    if not (refs.tips(repo, *upgrade.OLD_REFS).keys() & upgrade.OLD_REFS.keys()) and not erasure_log.due(repo):
        return []
    return settle(Index(repo), patient=True)
