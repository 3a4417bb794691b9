"""Finds the lines of one doubt again in a file, among those that are claimed for a person."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from prov.match import outline
from prov.match.outline import Outline, Spot
from prov.match.text import runs

if TYPE_CHECKING:
    from prov.match.outline import Likeness


class Rows(NamedTuple):
    """A file's rows, which count from 0, by what is said of them so far."""

    claimed: list[int]  # new, and taken for a person's
    credited: list[int]  # new, and explained otherwise
    old: list[int]

    @property
    def new(self) -> list[int]:
        return [*self.credited, *self.claimed]


def find(spots: list[Spot], file: Outline, rows: Rows, in_tree: set[int], is_old: bool) -> set[int]:
    """The claimed rows that are a doubt's lines. A line that is found among the other rows takes none of them.

    `in_tree` are the keys that the file has in the working tree. A doubt `is_old` if it is from before the last commit.
    """
    long_keys = {spot.key for spot in spots if spot.is_long}
    if long_keys.isdisjoint(file.keys) and not long_keys.isdisjoint(in_tree):
        # It is about work that this version leaves out: later work, or unstaged.
        return set(outline.find(spots, file, rows.claimed, [outline.very_place]))

    search = _Search(spots, file, rows)
    if not is_old or _has_new_long_line(spots, file, rows):
        search.as_uncommitted()
    elif long_keys:
        search.as_committed()
    else:
        search.as_either()
    return search.taken.intersection(rows.claimed) | outline.rewrapped(search.left, file, rows.claimed)


def _has_new_long_line(spots: list[Spot], file: Outline, rows: Rows) -> bool:
    """A copy of one that is still in its place does not count."""
    long_lines = [spot for spot in spots if spot.is_long]
    in_place = set(outline.find(long_lines, file, rows.old, [outline.same_neighbour]).values())
    new_keys = {file.keys[row] for row in rows.new}
    return any(spot.key in new_keys for index, spot in enumerate(long_lines) if index not in in_place)


class _Search:
    """Pairs spots with rows, one to one. The likelier the doubt is to be committed, the sooner old rows get a turn."""

    def __init__(self, spots: list[Spot], file: Outline, rows: Rows) -> None:
        self.left = spots
        self.taken: set[int] = set()
        self.file = file
        self.rows = rows

    def as_uncommitted(self) -> None:
        self._take(self.rows.new, [*outline.IN_PLACE, outline.same_neighbour])
        self._take_shifted()
        self._take(self.rows.old, outline.IN_PLACE)
        self._take(self.rows.credited, outline.CLOSE)
        self._take(self.rows.claimed, outline.LOOSE)

    def as_committed(self) -> None:
        explained = [*self.rows.credited, *self.rows.old]
        self._take([*explained, *self.rows.claimed], outline.IN_PLACE)
        self._take(explained, outline.CLOSE)

    def as_either(self) -> None:
        """For an old doubt of short lines alone, where nothing shows whether they were committed."""
        self._take(self.rows.new, [*outline.IN_PLACE, outline.same_neighbour])
        self._take(self.rows.old, outline.IN_PLACE)
        self._take([*self.rows.credited, *self.rows.old], outline.CLOSE)

    def _take(self, rows: Sequence[int], ways: Sequence[Likeness]) -> None:
        pairs = outline.find(self.left, self.file, [row for row in rows if row not in self.taken], ways)
        self.taken.update(pairs)
        paired = set(pairs.values())
        self.left = [spot for index, spot in enumerate(self.left) if index not in paired]

    def _take_shifted(self) -> None:
        """Git's diff may call the first line of a new block old, and an equal one after the block new."""
        among_old = outline.find(self.left, self.file, self.rows.old, outline.IN_PLACE).values()
        blocks = [run for run in runs(self.rows.new) if self.taken.intersection(run)]
        free = [row for run in blocks for row in run if row not in self.taken]
        shifted = [self.left[index] for index in among_old]
        self.taken.update(outline.find(shifted, self.file, free, [outline.same_text]))
