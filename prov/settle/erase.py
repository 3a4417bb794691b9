"""Finishes an erasure that is due: after an upgrade, a marker that took words back, or a run that was killed."""

from __future__ import annotations

from prov.git import objects
from prov.git.run import GitError
from prov.store import erasure, erasure_log, lock, state
from prov.store.index import Index

_QUICK_SIZE = 50 << 20  # bytes of git objects; walking and repacking more would be felt by a query


def erase_when_free(index: Index, patient: bool) -> list[str]:
    """Returns warnings. It never waits for a push, a fetch or a merge, so a later call may have to do the work."""
    repo = index.repo
    with lock.transferring(repo, wait=False) as free:
        if not free or not erasure_log.due(repo) or erasure.must_wait(repo):
            return []
        if patient or objects.size(repo) <= _QUICK_SIZE:
            return _erase(index)
    state.settle_later(repo)
    return []


def _erase(index: Index) -> list[str]:
    try:
        erasure.forget(index)
    except (GitError, OSError) as error:
        problem = f"private words are still among git's unreachable objects ({error}); prov will try again"
        state.log_error(index.repo, problem)
        return [problem]
    return []
