"""One writer of notes at a time. The system releases the lock of a process that is killed."""

from __future__ import annotations

import fcntl
from _thread import RLock  # `threading` is a slow import
from collections.abc import Iterator
from contextlib import contextmanager

from prov.git.repo import Repo
from prov.store import state

_threads = RLock()
_held: set[str] = set()  # the `state` folders whose locks this process has


def held(repo: Repo) -> bool:
    """Whether this process has the lock."""
    return repo.state in _held


@contextmanager
def locked(repo: Repo) -> Iterator[None]:
    """Wait for the lock. It may be nested, and is not needed where nothing can be written."""
    with _threads:
        if repo.state in _held or not state.writable(repo):
            yield
            return
        state.make_folder(repo)
        with open(state.path(repo, "lock"), "ab", opener=state.private) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            _held.add(repo.state)
            try:
                yield
            finally:
                _held.remove(repo.state)


@contextmanager
def transferring(repo: Repo, wait: bool = True) -> Iterator[bool]:
    """One fetch, push or erasure at a time. Yields whether the lock was had, which it always is after a `wait`.

    It is not the lock on the notes, so that reads never wait for the network. Wait for it only before taking that one.
    """
    state.make_folder(repo)
    with open(state.path(repo, "transfer"), "ab", opener=state.private) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        yield True


@contextmanager
def searching(repo: Repo) -> Iterator[None]:
    """One search at a time, since each first makes the search index hold what its own asker may read."""
    if not state.writable(repo):
        yield
        return
    state.make_folder(repo)
    with open(state.path(repo, "searching"), "ab", opener=state.private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def queued(repo: Repo) -> Iterator[bool]:
    """Take the lock, unless another process is waiting to do the same work: then yield False at once."""
    name = f"queue-{repo.worktree}" if repo.worktree else "queue"
    with open(state.path(repo, name), "ab", opener=state.private) as queue:
        try:
            fcntl.flock(queue, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
            return
        with locked(repo):
            fcntl.flock(queue, fcntl.LOCK_UN)
            yield True
