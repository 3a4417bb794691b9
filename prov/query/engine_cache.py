"""Engines for servers. They stay open, and start no git process for a request unless something has changed."""

from __future__ import annotations

import os
import time

from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.settle import pending
from prov.store import private, state
from prov.store.index import Index

_Stamps = dict[str, tuple[int, int]]  # by path: when it last changed, in nanoseconds, and its inode
_SECOND = 10**9
_OPEN = 8


def _stamp(path: str) -> tuple[int, int]:
    try:
        info = os.stat(path)
    except OSError:
        return 0, 0
    return info.st_ctime_ns, info.st_ino


def _stamps(repo: Repo) -> _Stamps:
    """Stamps that change whenever a ref or a setting does; none if a change is too new to tell from the next.

    Git puts each ref, and reftable's list of tables, in place by renaming, so it is enough to watch their folders.
    """
    now = time.time_ns()
    paths = [os.path.join(repo.git_dir, name) for name in ("HEAD", "reftable", "config.worktree")]
    paths += [os.path.join(repo.common, name) for name in ("refs", "packed-refs", "reftable", "shallow", "config")]
    paths.append(state.path(repo, private.FILE))
    origins = set(repo.git("config", "-z", "--list", "--show-origin", "--name-only").split("\0")[::2])
    paths += [os.path.join(repo.root, origin[5:]) for origin in origins if origin.startswith("file:")]
    for kind in ("heads", "notes", "replace"):
        paths += [folder for folder, _, _ in os.walk(os.path.join(repo.common, "refs", kind))]
    stamps = {path: _stamp(path) for path in paths}
    newest, _ = max(stamps.values())
    tick = _SECOND // 20 if newest % _SECOND else 3 * _SECOND  # some file systems count in whole seconds
    return stamps if now - newest > tick else {}


class Resident(Engine):
    def __init__(self, repo: Repo, shared: bool) -> None:
        self._seen: _Stamps = {}
        self._index_inode = 0
        super().__init__(repo, shared)

    def refresh(self) -> None:
        index_file = state.path(self.repo, "index.db")
        if _stamp(index_file)[1] != self._index_inode:  # it was deleted, or made anew
            self.index, self._seen = Index(self.repo), {}
            self._index_inode = _stamp(index_file)[1]
        same = self._seen and all(_stamp(path) == stamp for path, stamp in self._seen.items())
        if same and not pending(self.repo, set()):
            self._forget()
        else:
            self._seen, stamps = {}, _stamps(self.repo)
            self.repo.forget_config()
            super().refresh()
            self._seen = stamps


class Engines:
    """The engines of the worktrees that were last asked about. For one thread."""

    def __init__(self, shared: bool) -> None:
        self._shared = shared
        self._open: dict[tuple[str, str], Engine] = {}

    def of(self, repo: Repo) -> Engine:
        """The engine, up to date. `repo` may be one that `Repo.holding` found; git is asked before it is used."""
        name = repo.root, repo.git_dir
        if engine := self._open.pop(name, None):
            engine.refresh()
        self._open[name] = engine = engine or Resident(Repo.open(repo.root), self._shared)
        if len(self._open) > _OPEN:
            del self._open[next(iter(self._open))]
        return engine
