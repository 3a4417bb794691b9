"""Uncommitted lines. They are attributed as a commit made now would be, by the same code."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property, partial

from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions
from prov.attribution.lines import Attribution
from prov.attribution.records import Scope
from prov.attribution.rules import NO_TRACE, Trace
from prov.attribution.staged import StagedEdits
from prov.attribution.witness import Witness
from prov.blame.origins import Origins
from prov.git import history, refs, working_tree
from prov.git.history import FILE_LIMIT, Commit
from prov.match.diff import Diff, between
from prov.match.text import Text, split
from prov.model import CARRIED, UNKNOWN, Origin, Predecessor
from prov.settle.note_maker import uninterrupted
from prov.settle.run import catch_up
from prov.settle.turn_lookup import TurnLookup
from prov.store import state
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.note import Removal


class Worktree:
    """Some files' uncommitted `texts`, with the tree's other changes as places that code may have come from."""

    def __init__(self, index: Index, head: str | None, texts: Mapping[str, bytes]) -> None:
        self.index = index
        self.repo = index.repo
        self.texts = texts
        is_merging = os.path.exists(os.path.join(self.repo.git_dir, "MERGE_HEAD"))
        merged = self.repo.resolve("MERGE_HEAD") if is_merging else None
        self.parents = [commit for commit in (head, merged) if commit]
        self._diffs = [self._against(parent) for parent in self.parents or [""]]
        now = int(time.time())
        commit = Commit("", self.parents, now, now, author="", author_email="", committer_email="", subject="")
        self.change = Changeset(index, commit, [list(diffs.values()) for diffs in self._diffs])

    def _against(self, parent: str) -> dict[str, Diff]:
        """Git's own diff serves, unless the text is untracked, a buffer's, or one that git filters."""
        found = history.worktree_diffs(self.repo, parent, self.texts.__contains__) if parent else []
        diffs = {diff.path: diff for diff in found}
        old_paths = {}  # of the files that it does not serve for
        for path, data in self.texts.items():
            if path not in diffs:
                old_paths[path] = path
            elif not _leads_to(diffs[path], data):
                old_paths[path] = diffs[path].old_path
        old_texts = self.repo.objects([f"{parent or 'HEAD'}:{old}" for old in old_paths.values()], FILE_LIMIT)
        for (path, old_path), old_text in zip(old_paths.items(), old_texts, strict=True):
            diff = between(path, _with_lf(old_text or b""), _with_lf(self.texts[path]))
            diffs[path] = diff._replace(old_path=old_path)
        return diffs

    def unchanged(self, path: str, numbers: Collection[int]) -> Iterator[tuple[str, str, dict[int, int]]]:
        """For each parent, the file's path in it and the number there of each line that it has."""
        left = set(numbers)
        for parent, diffs in zip(self.parents, self._diffs, strict=False):
            old_numbers = diffs[path].old_numbers(len(split(self.texts[path])))
            found = {number: old_numbers[number] for number in left if old_numbers[number]}
            if found:
                yield parent, diffs[path].old_path, found
            left -= found.keys()

    def touches(self, path: str, numbers: Collection[int]) -> bool:
        line_map = self.change.line_maps[path]
        return any(number in line_map.predecessors or number in line_map.weak for number in numbers)

    @cached_property
    def evidence(self) -> tuple[StagedEdits, TurnLookup]:
        with locked(self.repo):
            return catch_up(self.index, self.texts)

    @cached_property
    def _witness(self) -> Witness | None:
        if state.since(self.repo) is None or not uninterrupted(self.repo, self.change.commit, self.texts):
            return None
        return Witness(self.evidence[0], EarlierVersions(self.index))

    @cached_property
    def _filtered(self) -> set[str]:
        """Git has another text for these, such as an LFS pointer, so old lines cannot be told from new ones."""
        return working_tree.filtered(self.repo, self.texts)

    @cached_property
    def _attribution(self) -> Attribution:
        staged, _ = self.evidence
        scope = Scope(self.repo.worktree, self._read_file, lambda: self.change.first_parent)
        return Attribution(self.change, staged, scope, Origins(self.index))

    def _read_file(self, path: str) -> bytes:
        return working_tree.read(self.repo, path) or b""

    def origins(self, path: str, trace: Trace = NO_TRACE) -> dict[int, Origin]:
        attribution = self._attribution  # first, since catching up may find that work went unrecorded
        witness = None if path in self._filtered else self._witness
        found = attribution.origins(path, cache(partial(Text.of, self.texts[path])), witness, trace)
        return {number: UNKNOWN if origin == CARRIED else origin for number, origin in found.items()}

    def removals(self, path: str) -> tuple[Removal, ...]:
        return self._attribution.removals(path, cache(partial(Text.of, self.texts[path])))

    def step(self, path: str, number: int) -> tuple[str, Predecessor] | None:
        """The parent commit, and the line in it that an uncommitted one continues."""
        before = self.change.line_maps[path].predecessors.get(number)
        return (self.parents[before.parent], before) if before else None


def _leads_to(diff: Diff, data: bytes) -> bool:
    blobs = (refs.blob_id(text, len(diff.blob)) for text in (data, _with_lf(data)))
    return bool(diff.hunks and diff.blob) and diff.blob in blobs


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")
