"""One writer of notes at a time. The system releases the lock of a process that is killed."""

from __future__ import annotations

import fcntl
import os
from _thread import RLock  # `threading` is a slow import
from collections.abc import Iterator
from contextlib import contextmanager

from prov.git.repo import Repo
from prov.store import state

_threads = RLock()
_held: set[str] = set()


def held(repo: Repo) -> bool:
    return repo.state in _held


@contextmanager
def locked(repo: Repo) -> Iterator[None]:
    """Wait for the lock. It may be nested, and is not needed where nothing can be written."""
    with _threads:
        if repo.state in _held or not state.writable(repo):
            yield
            return
        os.makedirs(repo.state, exist_ok=True)
        with open(state.path(repo, "lock"), "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            _held.add(repo.state)
            try:
                yield
            finally:
                _held.remove(repo.state)


@contextmanager
def queued(repo: Repo) -> Iterator[bool]:
    """Take the lock, unless another process is waiting to do the same work: then yield False at once."""
    with open(state.path(repo, f"queue{repo.worktree and '-' + repo.worktree}"), "ab") as queue:
        try:
            fcntl.flock(queue, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        with locked(repo):
            fcntl.flock(queue, fcntl.LOCK_UN)
            yield True
