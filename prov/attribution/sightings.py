"""The versions of files that a change may have taken lines from: those that git has, and those around each turn."""

from __future__ import annotations

import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from math import inf
from typing import NamedTuple

from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import GitVersion, GitVersions
from prov.attribution.records import Scope
from prov.git import partial_clone, working_tree
from prov.git.repo import FILE_LIMIT
from prov.match.diff import ADDED, Diff
from prov.match.outline import LANDMARK, Outline
from prov.match.text import END, START, Text
from prov.store import doubts
from prov.store.doubts import StoredDoubt
from prov.tuning import LATEST_OTHER_CHANGES, MOVED_LINES

# Six keys: of a line between the nearest long lines above and below, and then of that line between its two neighbours.
Place = tuple[int, ...]
BOTH_SIDES = slice(0, 3)
ABOVE = slice(0, 2)
BELOW = slice(1, 3)
NEIGHBOURS = slice(3, 6)

_AS_PUNCTUATION = bytes.maketrans(b"0123456789abcdef", b"!#$%&*+-./:<=>?@")


class Order(NamedTuple):
    """A version can come only from those with a lower order. Turns may overlap, so they are ordered by their starts."""

    started: float
    step: float = 0


IN_GIT = Order(-inf)
LATEST = Order(inf)


class Sighting:
    """One version of a file. Its rows count from 1."""

    def __init__(
        self, path: str, outline: Outline, order: Order = LATEST, commit: str = "", before: Sighting | None = None
    ) -> None:
        self.path = path
        self.outline = outline
        self.order = order
        self.commit = commit  # empty unless git has it
        self.before = before  # if a turn, or other work that prov cannot vouch for, made it from that version

    @cached_property
    def keys_only(self) -> Text:
        return Text([START, *self.outline.keys, END])

    @cached_property
    def text(self) -> Text:
        lines = map(_stand_in, self.outline.keys, self.outline.sizes)
        return Text(self.keys_only.keys, [b"", *lines, b""])

    @cached_property
    def long_keys(self) -> set[int]:
        return {self.outline.keys[row] for row in self.outline.landmarks()}

    def places_by(self, sides: slice) -> list[Place]:
        """For each row, that part of its place."""
        return [place[sides] for place in self._places]

    @cached_property
    def _places(self) -> list[Place]:
        keys = self.keys_only.keys
        landmarks = [0, *(row + 1 for row in self.outline.landmarks()), len(keys) - 1]
        places: list[Place] = [(START,) * 6]
        for row in self.keys_only.numbers:
            above = landmarks[bisect_left(landmarks, row) - 1]
            below = landmarks[bisect_right(landmarks, row)]
            places.append((keys[above], keys[row], keys[below], *keys[row - 1 : row + 2]))
        return places


class Doubts:
    """All that are on record. Their outlines are read when they are needed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.sightings = cache(self._read_sightings)

    @cached_property
    def _all(self) -> list[tuple[StoredDoubt, frozenset[int]]]:
        """Latest first, each with the keys of its lines."""
        return [(doubt, frozenset(doubt.added.keys)) for doubt in doubts.stored(self._db)]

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
        # Lines may move between the files of one turn, so each file as the turn found it comes before any change.
        is_first = self._first_ids[doubt.path, doubt.started] == doubt.id
        first = Sighting(doubt.path, before, Order(doubt.started, 0 if is_first else doubt.id))
        last = Sighting(doubt.path, after, Order(doubt.started, doubt.id + 0.5), before=first)
        return [first, last]

    @cached_property
    def _first_ids(self) -> dict[tuple[str, float], int]:
        return {(doubt.path, doubt.started): doubt.id for doubt, _ in self._all}


class Sightings:
    """Those of one change. What all its files need is worked out once."""

    def __init__(self, change: Changeset, scope: Scope, in_git: GitVersions, doubted: Doubts) -> None:
        self.change = change
        self._scope = scope
        self._in_git = in_git
        self._doubts = doubted
        self._staying = cache(self._find_staying)
        self._in_parent: dict[str, list[Sighting]] = {}  # by path; empty if the parent lacks the file

    def of_file(self, file: Sighting) -> list[Sighting]:
        names = {file.path, self.change.diffs[file.path].old_path}
        own = _as_sightings(self._in_git.of_file(names))
        doubted = self._doubts.of_file(names) + self._doubts.of_other_files(names, file.long_keys)
        in_turns = [each for doubt in doubted for each in self._doubts.sightings(doubt)]
        others = [each for each in self._other_files if each.path not in names]
        return own + others + self._before_turns(file, in_turns, own + others) + in_turns

    @cached_property
    def _other_files(self) -> list[Sighting]:
        return _as_sightings(self._in_git.of_others())

    def _before_turns(self, file: Sighting, in_turns: list[Sighting], in_git: list[Sighting]) -> list[Sighting]:
        """Git's version of each other file that lines may have left in a turn. It need not be part of the change."""
        paths = {each.path for each in in_turns if not file.long_keys.isdisjoint(each.long_keys)}
        paths -= {file.path, *(each.path for each in in_git if each.commit == self.change.first_parent)}
        unread = paths - self._in_parent.keys()
        self._in_parent |= {path: [] for path in unread}
        self._in_parent |= {each.path: [each] for each in _as_sightings(self._in_git.in_parent(unread))}
        return [each for path in sorted(paths) for each in self._in_parent[path]]

    @cached_property
    def unwatched_files(self) -> set[str]:
        """Those that are doubted whole, and new ones that git ignored until they were added by force."""
        new = [path for path, diff in self.change.diffs.items() if _is_whole_file(diff)]
        return self._doubts.whole_files | set(working_tree.matching_ignore_patterns(self.change.index.repo, new))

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


def _as_sightings(outlines: Mapping[GitVersion, Outline]) -> list[Sighting]:
    return [Sighting(version.path, outline, IN_GIT, version.commit) for version, outline in outlines.items()]


def _is_whole_file(diff: Diff) -> bool:
    """Whether a diff has no old line, not even for context."""
    return all(row.startswith(ADDED) for hunk in diff.hunks for row in hunk.rows)


def _stand_in(key: int, size: int) -> bytes:
    """A line for the aligner, which is as common or as distinctive as the one that was outlined."""
    name = b"%08x" % key
    if size >= LANDMARK:
        return name * max(size // len(name), 2)
    if size > 2:
        return name
    return name.translate(_AS_PUNCTUATION) if size else b""
