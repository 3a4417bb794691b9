"""The commits whose notes a backfill has added to. Where the remote has such a note, the rest waits for `prov push`.

Whoever shared a note agreed to what it held then, and a push that follows `git push` shows nothing before it sends.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from prov.git.repo import Repo
from prov.store import state
from prov.store.lock import locked

_FILE = "added"


def read(repo: Repo) -> set[str]:
    return set(state.read(repo, _FILE).split())


def add(repo: Repo, commits: Iterable[str]) -> None:
    """The caller holds the lock, and writes the notes before it lets go."""
    _write(repo, read(repo).union(commits))


def forget(repo: Repo, commits: Collection[str]) -> None:
    if commits:
        with locked(repo):
            _write(repo, read(repo).difference(commits))


def _write(repo: Repo, commits: set[str]) -> None:
    state.write(repo, _FILE, "\n".join(sorted(commits)))
