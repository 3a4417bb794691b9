"""Which file of this repository a transcript's path means, though its worktree is gone or was someone else's."""

from __future__ import annotations

import os
from functools import cache, cached_property

from prov.capture.transcript_edits import WorktreePath, in_worktree
from prov.git import history, inventory
from prov.git.repo import Repo
from prov.git.run import GitError


class Places:
    """`find(path, cwd)` gives the place of a file that a call in the folder `cwd` wrote; None if it is not here."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.find = cache(self._find)
        self._is_clone = cache(self._shares_history)
        self._former_roots: set[str] = set()  # of checkouts that are gone, each with a slash at its end

    @cached_property
    def _known_paths(self) -> set[str]:
        """Every path that git has had."""
        return {change.path for change in history.touched(self.repo, 0)}

    def _shares_history(self, root: str) -> bool:
        try:
            first_commits = inventory.root_commits(Repo.open(root))
        except GitError:
            return False
        return bool(history.commits(self.repo, first_commits))

    def _find(self, path: str, cwd: str) -> WorktreePath | None:
        if "\0" in path:
            return None
        relative = self._relative(path, cwd)
        return WorktreePath(self.repo, relative) if relative else None

    def _relative(self, path: str, cwd: str) -> str | None:
        own = in_worktree(self.repo, path)
        if own:
            if os.path.isdir(os.path.dirname(path)) or own.path in self._known_paths:
                return own.path
            return self._in_former_checkout(path, cwd) or own.path  # a worktree may have lain inside this one
        real = os.path.realpath(path)
        other = Repo.holding(real)
        if other and os.path.isdir(os.path.dirname(real)):
            return real[len(other.root) + 1 :] if self._is_clone(other.root) else None
        return self._in_former_checkout(path, cwd)

    def _in_former_checkout(self, path: str, cwd: str) -> str | None:
        """The checkout is gone. Its root is where the longest ending that git knows starts."""
        steps = path.split("/")
        for at in range(1, len(steps)):
            root = "/".join(steps[:at])
            relative = "/".join(steps[at:])
            if relative not in self._known_paths:
                continue
            worked_there = (cwd + "/").startswith(root + "/")
            if worked_there:
                self._former_roots.add(root + "/")
                return relative
            if "/" in relative and not os.path.isdir(root):
                return relative
        # Git never had the file under this name, but it may have been renamed before its commit.
        roots = [root for root in self._former_roots if path.startswith(root)]
        return path.removeprefix(max(roots, key=len)) if roots else None
