"""Follows lines back through the versions of a file that prov has seen, to where each first appears.

A `}` cannot be known by its text, and after a few edits not by its neighbours either. But prov outlines a file before
and after each turn, and one edit is easy to follow. So lines are followed back one version at a time:

    HEAD         before a turn     after it        now
    def f():     def f():          def f():        def f():       is in git
                 a = 1             a = 1           a = 1          arrived between turns
                                   }               }              arrived in the turn
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from prov.match import outline
from prov.match.alignment import Alignment
from prov.match.blocks import Block, pair_blocks
from prov.match.outline import LANDMARK, Outline
from prov.match.place import pair_rest
from prov.match.text import END, GAP, START, Text, runs
from prov.tuning import DISTINCTIVE

_IN_PLACE = (outline.very_place, outline.same_landmarks)
_AS_PUNCTUATION = bytes.maketrans(b"0123456789abcdef", b"!#$%&*+-./:<=>?@")


class Sighting:
    """One version of a file. Its rows count from 1."""

    def __init__(self, path: str, outline: Outline, order: float = inf, commit: str = "") -> None:
        self.path = path
        self.outline = outline
        self.order = order  # it can come only from versions with a lower one
        self.commit = commit  # empty unless git has it
        # If a turn, or other work that prov cannot vouch for, led to it:
        self.before: Sighting | None = None
        self.doubted_keys: set[int] = set()  # of the lines that it added
        self.rewrapped_keys: set[int] = set()  # and of those that it made by splitting or joining uncommitted ones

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


class Arrival(NamedTuple):
    """The first version that has a line."""

    version: Sighting
    row: int
    is_doubted: bool = False

    @property
    def label(self) -> str:
        place = f"{self.version.path}:{self.row}"
        if self.version.commit:
            return f"{place} in {self.version.commit[:7]}, which already had it"
        if self.version.before:
            return f"{place} as a turn left it, the first version to have it"
        when = "as it is here" if self.version.order == inf else "as a turn found it"
        return f"{place} {when}, the first version to have it"


Movable = Callable[[Sighting, set[int]], set[int]]  # of some keys, those that may have left another file


def arrivals(
    file: Sighting, rows: Collection[int], versions: Sequence[Sighting], movable: Movable
) -> dict[int, Arrival]:
    """Where each of a file's rows first appears, among the versions that it may come from."""
    found: dict[int, Arrival] = {}
    waiting = {file: [(row, row) for row in rows]}  # for each version, its rows, each with the file's
    while waiting:
        version = max(waiting, key=lambda each: each.order)
        followed = waiting.pop(version)
        if version.commit:
            found |= {file_row: Arrival(version, row) for row, file_row in followed}
            continue
        earlier = [each for each in versions if each.order < version.order]
        step = _Step(version, {row for row, _ in followed}, earlier, movable)
        doubted = step.doubted_rows()
        for row, file_row in followed:
            if row in step.sources:
                source, old_row = step.sources[row]
                waiting.setdefault(source, []).append((old_row, file_row))
            else:
                found[file_row] = Arrival(version, row, row in doubted)
    return found


class _Step:
    """A version, explained by the one before it, and then by others that lines have come back or moved from."""

    def __init__(self, version: Sighting, wanted: set[int], earlier: Sequence[Sighting], movable: Movable) -> None:
        self.version = version
        self.wanted = wanted
        self.movable = movable
        self.sources: dict[int, tuple[Sighting, int]] = {}  # by row, a version and the row in it
        previous = version.before or self._nearest(earlier)
        if previous:
            self._follow_previous(previous)
        others = [each for each in earlier if each is not previous]
        self._follow_blocks(others)
        if previous and not version.before:
            self._follow_left_over(previous)
            self._follow_restored(previous, [each for each in others if each.path in (version.path, previous.path)])

    def doubted_rows(self) -> set[int]:
        """The new rows that came in a turn. What it only rewrapped stays a person's."""
        if not self.version.before:
            return set()
        keys = self.version.text.keys
        added = self.version.doubted_keys
        doubted: set[int] = set()
        for run in self._new_runs():
            is_rewrapped = any(keys[row] in self.version.rewrapped_keys for row in run)
            doubted.update(row for row in run if keys[row] in added or not is_rewrapped)
        return doubted

    def _nearest(self, earlier: Sequence[Sighting]) -> Sighting | None:
        """Of two that are as near, git's is surer, and then the later one."""
        text = self.version.keys_only
        related = [each for each in earlier if each.path == self.version.path or self._is_former_name(each)]

        def rank(other: Sighting) -> tuple[int, bool, float]:
            return text.distance_to(other.keys_only), not other.commit, -other.order

        return min(related, key=rank, default=None)

    def _is_former_name(self, other: Sighting) -> bool:
        """Whether half the long lines of the smaller file have moved."""
        keys = self.version.long_keys
        moved = self.movable(other, keys & other.long_keys)
        return 2 * len(moved) >= min(len(keys), len(other.long_keys)) > 0

    def _follow_previous(self, previous: Sighting) -> None:
        text = self.version.text
        alignment = Alignment(text, previous.text, text.numbers)
        pair_blocks(alignment, lambda block: _is_more_than_chance(text, block))
        pair_rest(alignment, lambda row, old_row: abs(row - old_row))
        self._take(alignment, previous)

    def _follow_blocks(self, others: list[Sighting]) -> None:
        """Long lines that are new are sought in other versions, and bring the short lines around them along."""
        keys = self.version.text.keys
        staying = {keys[row] for row in self.sources}  # one more of these is a copy, and so new work
        sought = self._long_keys(row for run in self._new_runs() for row in run) - staying
        offers = {other: self._offer(other, sought) for other in others if not sought.isdisjoint(other.long_keys)}
        while offers := {other: offer & sought for other, offer in offers.items() if offer & sought}:
            source = max(offers, key=lambda other: (len(offers[other]), other.order))
            self._follow_block(source, offers[source])
            sought -= offers[source]

    def _offer(self, other: Sighting, sought: set[int]) -> set[int]:
        """A line that a turn wrote is new, unless git brought it in."""
        keys = sought & other.long_keys
        if not other.commit:
            keys.difference_update(self.version.doubted_keys)
        return keys if other.path == self.version.path else self.movable(other, keys)

    def _follow_block(self, source: Sighting, keys: set[int]) -> None:
        whole = self.version.text
        unexplained = [GAP if row in self.sources or key < 0 else key for row, key in enumerate(whole.keys)]
        text = Text(unexplained, whole.lines)
        alignment = Alignment(text, source.text, text.numbers)
        pair_blocks(alignment, lambda block: any(text.keys[row] in keys for row in block.rows))
        pair_rest(alignment, lambda row, old_row: inf)
        self._take(alignment, source)

    def _follow_left_over(self, previous: Sighting) -> None:
        """A short line with no new long one beside it is taken for an equal one that is gone, as after moves."""
        followed = {row for source, row in self.sources.values() if source is previous}
        for row in self._lone_short_rows():
            equal_rows = previous.text.rows_of.get(self.version.text.keys[row], ())
            if old_row := next((each for each in equal_rows if each not in followed), 0):
                followed.add(old_row)
                self.sources[row] = previous, old_row

    def _follow_restored(self, previous: Sighting, others: list[Sighting]) -> None:
        """Short lines that stand just where another version had them, as after `git stash pop`."""
        for other in sorted(others, key=lambda each: -each.order):
            rows = [row - 1 for row in self._lone_short_rows()]
            if not rows:
                return
            _, extra = outline.compare(previous.outline, other.outline)
            spots = [other.outline.spot(row) for row in extra]
            for row, index in outline.find(spots, self.version.outline, rows, _IN_PLACE).items():
                self.sources[row + 1] = other, extra[index] + 1

    def _take(self, alignment: Alignment, source: Sighting) -> None:
        for row, pair in alignment.pairs.items():
            if alignment.new.keys[row] == source.text.keys[pair.old_row] >= 0:
                self.sources[row] = source, pair.old_row

    def _new_runs(self) -> list[range]:
        """The runs of rows that no version has yet explained, if a wanted row is among them."""
        new = (row for row in self.version.text.numbers if row not in self.sources)
        return [run for run in runs(new) if not self.wanted.isdisjoint(run)]

    def _lone_short_rows(self) -> list[int]:
        return [row for run in self._new_runs() if not self._long_keys(run) for row in run]

    def _long_keys(self, rows: Iterable[int]) -> set[int]:
        lines = self.version.outline
        return {lines.keys[row - 1] for row in rows if lines.sizes[row - 1] >= LANDMARK}


def _is_more_than_chance(text: Text, block: Block) -> bool:
    is_at_edge = text.keys[block.rows[0]] == START or text.keys[block.rows[-1]] == END
    return is_at_edge or block.weight >= DISTINCTIVE


def _stand_in(key: int, size: int) -> bytes:
    """A line for the aligner, which is as common or as distinctive as the one that was outlined."""
    name = b"%08x" % key
    if size >= LANDMARK:
        return name * max(size // len(name), 2)
    if size > 2:
        return name
    return name.translate(_AS_PUNCTUATION) if size else b""
