"""Turns what hooks have recorded into notes. It is idempotent, and may be killed at any point.

This package is the order of work: the steps themselves are in `capture`, `attribution`, `store` and `sync`. Every read
comes through here and nearly always finds nothing to do, so a step is imported only once it is known to be due.
"""

from __future__ import annotations

import os

from prov.git import refs, working_tree
from prov.git.repo import Repo
from prov.store import erasure_log, indexing, remote_refs, state, upgrade, user_markers
from prov.store.index import Index
from prov.sync import background


def settle(index: Index, patient: bool = False, tips: set[str] | None = None) -> list[str]:
    """Bring the notes and the index up to date, and return warnings. Every read and every push starts with this.

    A caller that is not `patient` leaves to the background what takes long in a large repository. One that has just
    read the local branches' `tips` passes them, which spares a git process.
    """
    repo = index.repo
    background.follow_fetch(repo)
    warnings = _refresh_with_pulled(index)
    if index.writable and index.flagged("copied"):
        from prov.settle import copied_notes

        copied_notes.replace(index)
    if index.writable and _has_new_user_markers(repo):
        from prov.settle import own_markers

        own_markers.apply(index)
    if pending(repo, tips or working_tree.local_tips(repo)):
        from prov.settle.run import run

        run(index)
    if index.writable and erasure_log.due(repo):
        from prov.settle.erase import erase_when_free

        warnings += erase_when_free(index, patient=patient)
    return warnings


def _refresh_with_pulled(index: Index) -> list[str]:
    warnings = indexing.refresh(index)
    pulled = indexing.pulled(index)
    if pulled and pulled != state.read(index.repo, "pulled").splitlines():
        from prov.sync import incoming

        warnings += incoming.merge_pulled(index, pulled)
    return warnings


def take_in_pulled(repo: Repo) -> list[str]:
    """Merge the notes that `git fetch` has brought, removals included, before their refs go. Returns warnings."""
    return _refresh_with_pulled(Index(repo)) if remote_refs.pulled_tips(repo) else []


def pending(repo: Repo, tips: set[str]) -> bool:
    """Whether there may be commits to note, given the local branches' `tips`."""
    if state.since(repo) is None:
        return False
    if has_unread_journal(repo) or os.path.exists(state.path(repo, "due")):
        return True
    seen = set(state.read(repo, "tips").split())
    return not tips <= seen


def has_unread_journal(repo: Repo) -> bool:
    journal = state.path(repo, "journal")
    return os.path.exists(journal) and os.path.getsize(journal) != (state.number(repo, "settled") or 0)


def _has_new_user_markers(repo: Repo) -> bool:
    return user_markers.size() != (state.number(repo, "obeyed") or 0)


def finish_upgrade(repo: Repo) -> list[str]:
    """Move private words out of git, if an earlier prov left any there. Returns warnings."""
    has_old_refs = any(ref in upgrade.OLD_REFS for ref in refs.tips(repo, *upgrade.OLD_REFS))
    if not has_old_refs and not erasure_log.due(repo):
        return []
    return settle(Index(repo), patient=True)
