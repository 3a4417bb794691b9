"""Which file of this repository a transcript's path means, though its worktree is gone or was someone else's."""

from __future__ import annotations

import os
from functools import cache, cached_property

from prov.capture.transcript_edits import in_worktree
from prov.git import history
from prov.git.repo import Repo
from prov.git.run import GitError


class Places:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._roots: set[str] = set()  # of other checkouts
        self.find = cache(self._find)
        self._is_clone = cache(self._clone)

    @cached_property
    def _names(self) -> set[str]:
        """Every path that git has had."""
        return {path for _, _, path, _, _ in history.touched(self.repo, 0)}

    def _clone(self, root: str) -> bool:
        try:
            first = Repo.open(root).git("rev-list", "--max-parents=0", "HEAD").split()
        except GitError:
            return False
        return bool(history.commits(self.repo, first))

    def _find(self, path: str, cwd: str) -> tuple[Repo, str] | None:
        inside = self._inside(path, cwd) if "\0" not in path else None
        return (self.repo, inside) if inside else None

    def _inside(self, path: str, cwd: str) -> str | None:
        own = in_worktree(self.repo, path)
        if own and (os.path.isdir(os.path.dirname(path)) or own[1] in self._names):
            return own[1]
        real = os.path.realpath(path)
        if not own and (other := Repo.holding(real)) and os.path.isdir(os.path.dirname(real)):
            return real[len(other.root) + 1 :] if self._is_clone(other.root) else None
        # The checkout is gone. Its root is where the longest ending that git knows starts.
        steps = path.split("/")
        for at in range(1, len(steps)):
            root, name = "/".join(steps[:at]), "/".join(steps[at:])
            worked_there = (cwd + "/").startswith(root + "/")
            if name in self._names and (worked_there or ("/" in name and not os.path.isdir(root))):
                self._roots.update([root + "/"] * worked_there)
                return name
        # Git never had the file under this name, but it may have been renamed before its commit.
        known = max((root for root in self._roots if path.startswith(root)), key=len, default="")
        return path.removeprefix(known) if known else own and own[1]
