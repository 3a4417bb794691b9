"""Uncommitted lines. They are attributed as a commit made now would be, by the same code."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator

from prov.blame.change import Change
from prov.capture import tree
from prov.git import history, refs
from prov.git.history import FILE_LIMIT, Commit
from prov.lines.diff import Diff, between
from prov.lines.origin import HUMAN, UNKNOWN, Origin, Step
from prov.lines.text import Text, split
from prov.settle.attribute import origins_of
from prov.settle.run import catch_up
from prov.settle.staged import Scope
from prov.settle.words import Words
from prov.store import state
from prov.store.index import Index
from prov.store.lock import locked


class Worktree:
    """One file's uncommitted text, with the rest of the tree's changes as the places that code may have come from."""

    def __init__(self, index: Index, head: str | None, path: str, data: bytes) -> None:
        self.index, self.repo, self.path, self.data = index, index.repo, path, data
        merging = os.path.exists(os.path.join(self.repo.git_dir, "MERGE_HEAD")) and self.repo.resolve("MERGE_HEAD")
        self.parents = [each for each in (head, merging) if each]
        self._diffs = [self._against(parent) for parent in self.parents] or [[between(path, b"", data)]]
        now = int(time.time())
        self.change = Change(index, Commit("", self.parents, now, now, "", "", "", ""), self._diffs)

    def _against(self, parent: str) -> list[Diff]:
        """This file's diff first. Git's own serves unless the text is a buffer's, or one that git filters."""
        diffs = {diff.path: diff for diff in history.worktree_diffs(self.repo, parent, self.path.__eq__)}
        mine, plain = diffs.pop(self.path, None), self.data.replace(b"\r\n", b"\n")
        if not (mine and mine.hunks and mine.blob in [refs.blob_id(each, len(parent)) for each in (self.data, plain)]):
            old_path = mine.old_path if mine else self.path
            old = next(self.repo.objects([f"{parent}:{old_path}"], FILE_LIMIT)) or b""
            mine = between(self.path, old.replace(b"\r\n", b"\n"), plain)._replace(old_path=old_path)
        return [mine, *diffs.values()]

    def unchanged(self, numbers: Collection[int]) -> Iterator[tuple[str, str, dict[int, int]]]:
        """For each parent, the file's path in it and the number there of each line that it has."""
        left = set(numbers)
        for parent, (diff, *_) in zip(self.parents, self._diffs, strict=False):
            old_numbers = diff.old_numbers(len(split(self.data)))
            if found := {n: old_numbers[n] for n in left if old_numbers[n]}:
                yield parent, diff.old_path, found
            left -= found.keys()

    def touches(self, numbers: Collection[int]) -> bool:
        followed = self.change.followed[self.path]
        return any(n in followed.lines or n in followed.weak for n in numbers)

    def origins(self) -> tuple[dict[int, Origin], Words]:
        repo, gap = self.repo, state.number(self.repo, "gap")
        watched = state.since(repo) is not None
        if watched and gap is not None:
            watched = gap < min((c.committed for c in history.commits(repo, self.parents[:1]).values()), default=0)
        with locked(repo):
            staged, words = catch_up(self.index)
        scope = Scope(repo.worktree, lambda path: tree.read(repo, path) or b"")
        author = HUMAN if watched else UNKNOWN
        return origins_of(self.change, self.path, lambda: Text.of(self.data), staged, scope, author), words

    def step(self, number: int) -> tuple[str, Step] | None:
        step = self.change.followed[self.path].lines.get(number)
        return (self.parents[step.parent], step) if step else None
