"""Engines for servers. They stay open, and start no git process for a request unless something has changed."""

from __future__ import annotations

import os
import time
from typing import NamedTuple

from prov.git import user_setup
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.settle import pending
from prov.store import private, state
from prov.store.index import Index

_SECOND = 10**9  # nanoseconds
# Two changes within one tick of a file system's clock get the same time. Some count in whole seconds, or in twos.
_FINE_TICK = _SECOND // 20
_COARSE_TICK = 3 * _SECOND
_MOST_OPEN = 8  # engines; each holds open databases


class _Stamp(NamedTuple):
    """What changes whenever a file or a folder does. Both parts are 0 if it is missing."""

    changed: int  # in nanoseconds
    inode: int

    @classmethod
    def of(cls, path: str) -> _Stamp:
        try:
            info = os.stat(path)
        except OSError:
            return cls(0, 0)
        return cls(info.st_ctime_ns, info.st_ino)


def _watched_paths(repo: Repo) -> list[str]:
    """One of these changes whenever a ref or a setting does.

    Git puts each ref, and reftable's list of tables, in place by renaming, so it is enough to watch their folders.
    """
    paths = [os.path.join(repo.git_dir, name) for name in ("HEAD", "reftable", "config.worktree")]
    paths += [os.path.join(repo.common, name) for name in ("refs", "packed-refs", "reftable", "shallow", "config")]
    paths.append(state.path(repo, private.FILE))
    paths += user_setup.config_files(repo)
    for kind in ("heads", "notes", "replace"):
        paths += [folder for folder, _, _ in os.walk(os.path.join(repo.common, "refs", kind))]
    return paths


def _stamps(repo: Repo) -> dict[str, _Stamp]:
    """By watched path; none if a change is too new to tell from the next."""
    now = time.time_ns()
    stamps = {path: _Stamp.of(path) for path in _watched_paths(repo)}
    newest = max(stamp.changed for stamp in stamps.values())
    tick = _FINE_TICK if newest % _SECOND else _COARSE_TICK
    return stamps if now - newest > tick else {}


class ServerEngine(Engine):
    """An engine whose `refresh` only looks at some files' times, unless one of them has changed."""

    def __init__(self, repo: Repo, *, shared: bool) -> None:
        self._stamps: dict[str, _Stamp] = {}  # from before the last full refresh
        self._index_inode = 0
        super().__init__(repo, shared=shared)

    def refresh(self) -> None:
        self._reopen_index_if_replaced()
        if self._is_up_to_date():
            self._forget()
            return
        self._stamps = {}  # in case the refresh fails
        stamps = _stamps(self.repo)
        self.repo.forget_config()
        super().refresh()
        self._stamps = stamps

    def _reopen_index_if_replaced(self) -> None:
        """It may have been deleted, or made anew."""
        path = state.path(self.repo, "index.db")
        if _Stamp.of(path).inode != self._index_inode:
            self.index = Index(self.repo)
            self._stamps = {}
            self._index_inode = _Stamp.of(path).inode

    def _is_up_to_date(self) -> bool:
        if not self._stamps:
            return False
        if any(_Stamp.of(path) != stamp for path, stamp in self._stamps.items()):
            return False
        return not pending(self.repo, set())


class Engines:
    """The engines of the worktrees that were last asked about. For one thread."""

    def __init__(self, *, shared: bool) -> None:
        self._shared = shared
        self._open: dict[tuple[str, str], Engine] = {}  # the least recently used first

    def of(self, repo: Repo) -> Engine:
        """The engine, up to date. `repo` may be one that `Repo.holding` found; git is asked before it is used."""
        key = (repo.root, repo.git_dir)
        engine = self._open.pop(key, None)
        if engine:
            engine.refresh()
        else:
            engine = ServerEngine(Repo.open(repo.root), shared=self._shared)
        self._open[key] = engine
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]
        return engine
