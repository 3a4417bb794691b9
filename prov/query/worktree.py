"""Uncommitted lines. They are attributed as a commit made now would be, by the same code."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property

from prov.attribution.changeset import Changeset
from prov.attribution.staged import StagedEdits
from prov.attribution.versions import Scope
from prov.attribution.witness import Witness
from prov.git import history, refs, working_tree
from prov.git.history import FILE_LIMIT, Commit
from prov.match.diff import Diff, between
from prov.match.text import Text, split
from prov.model import CARRIED, UNKNOWN, Origin, Predecessor
from prov.settle.note_maker import earlier_versions, origins_of, uninterrupted
from prov.settle.run import catch_up
from prov.settle.turn_lookup import TurnLookup
from prov.store import state
from prov.store.index import Index
from prov.store.lock import locked


class Worktree:
    """Some files' uncommitted `texts`, with the tree's other changes as places that code may have come from."""

    def __init__(self, index: Index, head: str | None, texts: Mapping[str, bytes]) -> None:
        self.index, self.repo, self.texts = index, index.repo, texts
        merging = os.path.exists(os.path.join(self.repo.git_dir, "MERGE_HEAD")) and self.repo.resolve("MERGE_HEAD")
        self.parents = [each for each in (head, merging) if each]
        self._diffs = [self._against(parent) for parent in self.parents or [""]]
        now = int(time.time())
        commit = Commit("", self.parents, now, now, "", "", "", "")
        self.change = Changeset(index, commit, [list(diffs.values()) for diffs in self._diffs])

    def _against(self, parent: str) -> dict[str, Diff]:
        """Git's own diff serves, unless the text is untracked, a buffer's, or one that git filters."""
        found = history.worktree_diffs(self.repo, parent, self.texts.__contains__) if parent else []
        diffs, unlike = {diff.path: diff for diff in found}, {}
        for path, data in self.texts.items():
            diff, forms = diffs.get(path), (data, data.replace(b"\r\n", b"\n"))
            if not (diff and diff.hunks and diff.blob in [refs.blob_id(each, len(parent)) for each in forms]):
                unlike[path] = diff.old_path if diff else path
        olds = self.repo.objects([f"{parent or 'HEAD'}:{old_path}" for old_path in unlike.values()], FILE_LIMIT)
        for (path, old_path), old in zip(unlike.items(), olds, strict=True):
            sides = (each.replace(b"\r\n", b"\n") for each in (old or b"", self.texts[path]))
            diffs[path] = between(path, *sides)._replace(old_path=old_path)
        return diffs

    def unchanged(self, path: str, numbers: Collection[int]) -> Iterator[tuple[str, str, dict[int, int]]]:
        """For each parent, the file's path in it and the number there of each line that it has."""
        left = set(numbers)
        for parent, diffs in zip(self.parents, self._diffs, strict=False):
            old_numbers = diffs[path].old_numbers(len(split(self.texts[path])))
            if found := {n: old_numbers[n] for n in left if old_numbers[n]}:
                yield parent, diffs[path].old_path, found
            left -= found.keys()

    def touches(self, path: str, numbers: Collection[int]) -> bool:
        followed = self.change.followed[path]
        return any(n in followed.lines or n in followed.weak for n in numbers)

    @cached_property
    def evidence(self) -> tuple[StagedEdits, TurnLookup]:
        with locked(self.repo):
            return catch_up(self.index, self.texts)

    @cached_property
    def _witness(self) -> Witness | None:
        if state.since(self.repo) is None or not uninterrupted(self.repo, self.change.commit, self.texts):
            return None
        return Witness(self.evidence[0], earlier_versions(self.index))

    @cached_property
    def _filtered(self) -> set[str]:
        """Git has another text for these, such as an LFS pointer, so old lines cannot be told from new ones."""
        return working_tree.filtered(self.repo, self.texts)

    def origins(self, path: str) -> dict[int, Origin]:
        scope = Scope(
            self.repo.worktree,
            lambda other: working_tree.read(self.repo, other) or b"",
            lambda: "".join(self.parents[:1]),
        )
        staged = self.evidence[0]  # first, since it takes in gaps
        witness = None if path in self._filtered else self._witness
        found = origins_of(self.change, path, cache(lambda: Text.of(self.texts[path])), staged, scope, witness)
        return {number: UNKNOWN if origin == CARRIED else origin for number, origin in found.items()}

    def step(self, path: str, number: int) -> tuple[str, Predecessor] | None:
        step = self.change.followed[path].lines.get(number)
        return (self.parents[step.parent], step) if step else None
