"""The versions of files that a change may have taken lines from: those that git has, and those around each turn."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from functools import cache, cached_property

from prov.attribution.arrivals import Sighting
from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import GitVersions
from prov.attribution.records import Scope
from prov.git import partial_clone
from prov.git.repo import FILE_LIMIT
from prov.match.outline import Outline
from prov.store import doubts
from prov.store.doubts import StoredDoubt
from prov.tuning import LATEST_OTHER_CHANGES, MOVED_LINES

_IN_GIT = 0  # the order of git's versions: any other may come from them


class Doubts:
    """All that are on record. Their outlines are read when they are needed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.sightings = cache(self._read_sightings)

    @cached_property
    def _all(self) -> list[tuple[StoredDoubt, frozenset[int]]]:
        """Latest first, each with the keys of its lines."""
        return [(doubt, frozenset(doubt.lines.keys)) for doubt in doubts.stored(self._db)]

    @property
    def whole_files(self) -> set[str]:
        return doubts.whole_files(self._db)

    def of_file(self, names: Collection[str]) -> list[StoredDoubt]:
        return [doubt for doubt, _ in self._all if doubt.path in names]

    def of_other_files(self, names: Collection[str], keys: set[int]) -> list[StoredDoubt]:
        """The latest, and any that is about a line with one of these keys."""
        others = [(doubt, own_keys) for doubt, own_keys in self._all if doubt.path not in names]
        latest = [doubt for doubt, _ in others[:LATEST_OTHER_CHANGES]]
        return latest + [doubt for doubt, own_keys in others[LATEST_OTHER_CHANGES:] if not keys.isdisjoint(own_keys)]

    def _read_sightings(self, doubt: StoredDoubt) -> list[Sighting]:
        before, after = doubts.outlines(self._db, doubt)
        first = Sighting(doubt.path, before, order=doubt.id)
        last = Sighting(doubt.path, after, order=doubt.id + 0.5)
        last.before = first
        last.doubted_keys = set(doubt.lines.keys)
        last.rewrapped_keys = set(doubt.rewrapped.keys)
        return [first, last]


class Sightings:
    """Those of one change. What all its files need is worked out once."""

    def __init__(self, change: Changeset, scope: Scope, in_git: GitVersions, doubted: Doubts) -> None:
        self.change = change
        self._scope = scope
        self._in_git = in_git
        self._doubts = doubted
        self._staying = cache(self._find_staying)

    def of_file(self, file: Sighting) -> list[Sighting]:
        names = {file.path, self.change.diffs[file.path].old_path}
        own = [Sighting(each.path, text, _IN_GIT, each.commit) for each, text in self._in_git.of_file(names).items()]
        others = [each for each in self._other_files if each.path not in names]
        doubted = self._doubts.of_file(names) + self._doubts.of_other_files(names, file.long_keys)
        return own + others + [each for doubt in doubted for each in self._doubts.sightings(doubt)]

    @cached_property
    def _other_files(self) -> list[Sighting]:
        return [Sighting(each.path, text, _IN_GIT, each.commit) for each, text in self._in_git.of_others().items()]

    def movable(self, file: Sighting, source: Sighting, keys: set[int]) -> set[int]:
        """The keys that have left the source's file for this one. Lines that are still there were copied."""
        if not keys or source.path in (file.path, self.change.diffs[file.path].old_path):
            return keys
        staying = self._staying(source.path)
        moved = keys - staying
        if source.commit not in self._in_git.left:
            return moved
        # A branch has files of its own, which share boilerplate with any other.
        is_enough = len(moved) >= MOVED_LINES or 2 * len(moved) > len(source.long_keys - staying)
        return moved if is_enough else set()

    def _find_staying(self, path: str) -> set[int]:
        """The keys that a file has now, and in the commit. A line that left it may have come back since."""
        keys = set(Outline.of(self._scope.read_file(path)).keys)
        if self._scope.commit:
            with partial_clone.skip_if_missing():
                committed = next(self.change.index.repo.objects([f"{self._scope.commit}:{path}"], FILE_LIMIT))
                keys.intersection_update(Outline.of(committed or b"").keys)
        return keys
