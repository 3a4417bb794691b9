"""Follows lines back through the versions of a file that prov has seen, to where each first appears.

A `}` cannot be known by its text, and after a few edits not by its neighbours either. But prov outlines a file before
and after each turn, and one edit is easy to follow. So lines are followed back one version at a time:

    HEAD         before a turn     after it        now
    def f():     def f():          def f():        def f():       is in git
                 a = 1             a = 1           a = 1          arrived between turns
                                   }               }              arrived in the turn
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from math import inf
from typing import NamedTuple

from prov.attribution.sightings import ABOVE, BELOW, BOTH_SIDES, LATEST, NEIGHBOURS, Sighting
from prov.match import outline
from prov.match.alignment import Alignment, Pair
from prov.match.blocks import Block, pair_blocks
from prov.match.outline import LANDMARK
from prov.match.place import pair_rest
from prov.match.text import END, GAP, START, Text, runs
from prov.model import ALTERED, REFORMATTED
from prov.tuning import DISTINCTIVE


class Arrival(NamedTuple):
    """The first version that has a line."""

    version: Sighting
    row: int

    @property
    def is_doubted(self) -> bool:
        """Whether the version is any of a turn's but the one that it started with."""
        return self.version.order.step > 0

    @property
    def is_found_by_turn(self) -> bool:
        """Whether the version is one that a turn started with, which no diff between commits shows."""
        return not (self.version.commit or self.is_doubted or self.version.order == LATEST)

    @property
    def label(self) -> str:
        place = f"{self.version.path}:{self.row}"
        if self.version.commit:
            return f"{place} in {self.version.commit[:7]}, which already had it"
        if self.is_doubted:
            return f"{place} as a turn left it, the first version to have it"
        when = "as a turn found it" if self.is_found_by_turn else "as it is here"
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
        for row, file_row in followed:
            if row in step.sources:
                source, old_row = step.sources[row]
                waiting.setdefault(source, []).append((old_row, file_row))
            else:
                found[file_row] = Arrival(version, row)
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
            self._take(self._aligned_with(previous), previous)
        others = [each for each in earlier if each is not previous]
        self._follow_blocks(others)
        if version.before:
            return  # in a turn, slighter signs must not make a line a person's
        own = [each for each in others if each.path == version.path or (previous and each.path == previous.path)]
        self._follow_rewrapped(own)
        if previous:
            self._follow_last_seen(previous, own)
            self._follow_left_over(previous)
            self._follow_restored(previous, own, (BOTH_SIDES, ABOVE, BELOW, NEIGHBOURS))
            self._follow_restored(previous, self._moved_from(others), (BOTH_SIDES, ABOVE, BELOW))

    def _nearest(self, earlier: Sequence[Sighting]) -> Sighting | None:
        """Of two that are as near, the later one. If git has its very text, git's version, whose note knows more."""
        text = self.version.keys_only
        related = [each for each in earlier if each.path == self.version.path or self._is_former_name(each)]
        nearest = max(related, key=lambda each: (-text.distance_to(each.keys_only), each.order), default=None)
        if nearest is None:
            return None
        return next((each for each in related if each.commit and each.outline.keys == nearest.outline.keys), nearest)

    def _is_former_name(self, other: Sighting) -> bool:
        """Whether half the long lines of the smaller file have moved, from a file that does not live on."""
        keys = self.version.long_keys
        moved = self.movable(other, keys & other.long_keys)
        is_mostly_moved = 2 * len(moved) >= min(len(keys), len(other.long_keys)) > 0
        return is_mostly_moved and not self._lives_on(other)

    def _lives_on(self, other: Sighting) -> bool:
        """Whether another file still has most of its long lines."""
        return 2 * len(self.movable(other, other.long_keys)) < len(other.long_keys)

    def _aligned_with(self, source: Sighting) -> Alignment:
        text = self.version.text
        alignment = Alignment(text, source.text, text.numbers)
        pair_blocks(alignment, lambda block: _is_more_than_chance(text, block))
        self._pair_rewrapped(alignment, source)
        pair_rest(alignment, lambda row, old_row: abs(row - old_row))
        return alignment

    def _follow_blocks(self, others: list[Sighting]) -> None:
        """Long lines that are new are sought in other versions, and bring the short lines around them along."""
        sought = self._long_keys(row for run in self._new_runs() for row in run) - self._explained_keys()
        offers = {other: self._offer(other, sought) for other in others if not sought.isdisjoint(other.long_keys)}
        while offers := {other: offer & sought for other, offer in offers.items() if offer & sought}:
            source = max(offers, key=lambda other: (len(offers[other]), other.order))
            self._follow_block(source, offers[source])
            sought -= offers[source]

    def _explained_keys(self) -> set[int]:
        """One more line with such a key is a copy, and so new work, unless its place shows otherwise."""
        return {self.version.text.keys[row] for row in self.sources}

    def _offer(self, other: Sighting, sought: set[int]) -> set[int]:
        keys = sought & other.long_keys
        return keys if other.path == self.version.path else self.movable(other, keys)

    def _follow_block(self, source: Sighting, keys: set[int]) -> None:
        whole = self.version.text
        unexplained = [GAP if row in self.sources or key < 0 else key for row, key in enumerate(whole.keys)]
        text = Text(unexplained, whole.lines)
        shortest = 2 if self.version.before else 1  # an agent may well write one line that a person once did

        def has_moved(block: Block) -> bool:
            return len(block.rows) >= shortest and any(text.keys[row] in keys for row in block.rows)

        alignment = Alignment(text, source.text, text.numbers)
        pair_blocks(alignment, has_moved)
        if alignment.pairs:
            self._pair_rewrapped(alignment, source)
            pair_rest(alignment, lambda row, old_row: inf)
            self._take(alignment, source)

    def _pair_rewrapped(self, alignment: Alignment, source: Sighting) -> None:
        new = runs(row - 1 for row in alignment.unpaired if alignment.new.keys[row] >= 0)
        new = [run for run in new if any(row + 1 in self.wanted for row in run)]
        if not new:
            return
        old = runs(row - 1 for row in source.text.numbers if row not in alignment.old_to_new)
        for old_rows, rows in outline.rewrapped(source.outline, old, self.version.outline, new):
            for row in rows:
                alignment.anchor(row + 1, Pair(old_rows[0] + 1, REFORMATTED))
            alignment.old_to_new.update((old_row + 1, rows[-1] + 1) for old_row in old_rows)

    def _follow_rewrapped(self, others: list[Sighting]) -> None:
        """Statements that a formatter has wrapped anew, of which no line is left to be found by."""
        lines = self.version.outline
        new = [range(run.start - 1, run.stop - 1) for run in self._new_runs()]
        if not new:
            return
        joined = {key for run in new for start in run for (key, _), _ in lines.joinings(range(start, run.stop))}
        here = set(lines.keys)
        for other in sorted(others, key=lambda each: each.order, reverse=True):
            sought = joined & other.long_keys  # split here; git's versions are too many to try for more
            if other.before:
                sought |= set(other.outline.keys).difference(other.before.outline.keys)
            sought -= here
            old = runs(row for row, key in enumerate(other.outline.keys) if key in sought) if sought else []
            for old_rows, rows in outline.rewrapped(other.outline, old, lines, new):
                for row in rows:
                    self.sources.setdefault(row + 1, (other, old_rows[0] + 1))

    def _follow_last_seen(self, previous: Sighting, others: list[Sighting]) -> None:
        """What is left of a turn's work. Once its long lines are altered, an older version may be the nearer one."""
        last_seen = max(others, key=lambda each: each.order, default=previous)
        if last_seen.order <= previous.order or not self._new_runs():
            return
        alignment = self._aligned_with(last_seen)
        for row, pair in alignment.pairs.items():
            if pair.kind != ALTERED and alignment.new.keys[row] >= 0 and alignment.anchoring(row):
                self.sources.setdefault(row, (last_seen, pair.old_row))

    def _follow_left_over(self, previous: Sighting) -> None:
        """A common line with no new long one beside it is taken for an equal one that is gone, as after moves."""
        followed = {row for source, row in self.sources.values() if source is previous}
        for row in self._lone_common_rows():
            equal_rows = previous.text.rows_of.get(self.version.text.keys[row], ())
            if old_row := next((each for each in equal_rows if each not in followed), 0):
                followed.add(old_row)
                self.sources[row] = previous, old_row

    def _follow_restored(self, previous: Sighting, others: list[Sighting], tests: Sequence[slice]) -> None:
        """Common lines that stand next to the same lines as in another version, as after `git stash pop`."""
        rows = self._lone_common_rows()
        if not rows:
            return
        latest_first = sorted(others, key=lambda each: each.order, reverse=True)
        for sides in tests:
            places = self.version.places_by(sides)
            taken = Counter(previous.places_by(sides))
            for other in latest_first:
                other_places = other.places_by(sides)
                extra = Counter(other_places) - taken
                for row in rows:
                    if row not in self.sources and extra[places[row]] > 0:
                        extra[places[row]] -= 1
                        self.sources[row] = other, other_places.index(places[row])

    def _moved_from(self, others: list[Sighting]) -> list[Sighting]:
        """All versions of the other files that lines have come from. The one followed may lack a short line."""
        paths = {source.path for source, _ in self.sources.values()} - {self.version.path}
        return [each for each in others if each.path in paths]

    def _take(self, alignment: Alignment, source: Sighting) -> None:
        for row, pair in alignment.pairs.items():
            if pair.kind != ALTERED and alignment.new.keys[row] >= 0:
                self.sources[row] = source, pair.old_row

    def _new_runs(self) -> list[range]:
        """The runs of rows that no version has yet explained, if a wanted row is among them."""
        new = (row for row in self.version.text.numbers if row not in self.sources)
        return [run for run in runs(new) if not self.wanted.isdisjoint(run)]

    def _lone_common_rows(self) -> list[int]:
        """The new rows that are short or repeated, and have no other kind beside them."""
        repeated = self._explained_keys()
        return [row for run in self._new_runs() if self._long_keys(run) <= repeated for row in run]

    def _long_keys(self, rows: Iterable[int]) -> set[int]:
        lines = self.version.outline
        return {lines.keys[row - 1] for row in rows if lines.sizes[row - 1] >= LANDMARK}


def _is_more_than_chance(text: Text, block: Block) -> bool:
    is_at_edge = text.keys[block.rows[0]] == START or text.keys[block.rows[-1]] == END
    return is_at_edge or block.weight >= DISTINCTIVE
