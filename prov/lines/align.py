"""Pairs the rows of a text with those of one older text.

Long equal blocks come first, wherever they have moved. What lies between them is then paired by its place: lines that
were wrapped anew, lines that someone altered, and common lines, which are never paired by their text alone.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from prov.lines import layout
from prov.lines.origin import ALTERED, REFORMATTED, SAME
from prov.lines.text import DISTINCTIVE_ELSEWHERE, GAP, Text, runs, weight

_TAKEN = -9
_REPEATS = 12  # a line that occurs more often starts no block
_CLOSER = 4  # lines below this weight (`}`, `end`, a blank) belong with what precedes them
_RECOGNISABLE = 16
_LONGEST_GAP = 2000
_NEARBY = sorted(((new, old) for new in range(3) for old in range(3)), key=lambda step: (sum(step), max(step)))


class Link(NamedTuple):
    row: int  # in the older text
    kind: int = SAME
    strength: int = 0  # the length of the block it is part of


class Block(NamedTuple):
    rows: range  # in the newer text
    offset: int  # add it for the row in the older text
    weight: float


class Gap(NamedTuple):
    """Unpaired rows on both sides, ordered away from a paired row. It is `closed` if it ends at a paired row too."""

    new: list[int]
    old: list[int]
    closed: bool
    forward: bool
    strength: int  # of the row it starts from


class Alignment:
    def __init__(self, new: Text, old: Text, wanted: Collection[int]) -> None:
        """`wanted` are the rows of `new` that need an answer. The others still use up the old rows that they match."""
        self.new, self.old, self.wanted = new, old, wanted
        self.links: dict[int, Link] = {}
        self.used: set[int] = set()

    def link(self, row: int, link: Link) -> None:
        self.links[row] = link
        self.used.add(link.row)

    def unlink(self, row: int) -> None:
        self.used.discard(self.links.pop(row).row)

    def free(self, row: int, old_row: int) -> bool:
        return row not in self.links and old_row not in self.used

    def pair_blocks(self, seeds: Iterable[int], accept: Callable[[Block], bool]) -> None:
        """Pair equal blocks around the `seeds`, longest first. Of two copies, the one that is not new wins."""
        heap = [self._ranked(rows, offset) for rows, offset in self._equal_blocks(seeds)]
        heapq.heapify(heap)
        while heap:
            *_, start, stop, offset = heapq.heappop(heap)
            rows = range(start, stop)
            old_rows = range(start + offset, stop + offset)
            if not (self.links.keys().isdisjoint(rows) and self.used.isdisjoint(old_rows)):
                for rest in runs(row for row in rows if self.free(row, row + offset)):
                    heapq.heappush(heap, self._ranked(rest, offset))
            elif accept(Block(rows, offset, self._weigh(rows))):
                lines, keys = self.new.lines, self.new.keys
                first = next((row for row in rows if keys[row] < 0 or weight(lines[row]) >= _CLOSER), start)
                rows, old_rows = rows[first - start :], old_rows[first - start :]
                alike = not self.old.lines or lines[first:stop] == self.old.lines[first + offset : stop + offset]
                kinds = repeat(SAME) if alike else map(self._kind, rows, old_rows)
                # The same as `link` for each row, without a call for each.
                links = map(tuple.__new__, repeat(Link), zip(old_rows, kinds, repeat(stop - start)))
                self.links.update(zip(rows, links, strict=True))
                self.used.update(old_rows)

    def _weigh(self, rows: range) -> float:
        """A line weighs less the more often the old text has it. Past any threshold, the sum stops."""
        total = 0.0
        for row in rows:
            total += weight(self.new.lines[row]) / len(self.old.rows_of[self.new.keys[row]])
            if total >= DISTINCTIVE_ELSEWHERE:
                break
        return total

    def _ranked(self, rows: range, offset: int) -> tuple[int, ...]:
        return -len(rows), sum(map(self.wanted.__contains__, rows)), abs(offset), rows.start, rows.stop, offset

    def _equal_blocks(self, seeds: Iterable[int]) -> Iterator[tuple[range, int]]:
        # Rows that are paired already end a block, as gaps and the lists' ends do: their keys never match.
        new = [_TAKEN if each == GAP else each for each in self.new.keys] + [_TAKEN]
        old = [*self.old.keys, GAP]
        for row in self.links:
            new[row] = _TAKEN
        for row in self.used:
            old[row] = GAP
        reached: dict[int, int] = {}
        for seed in sorted(seeds):
            places = self.old.rows_of.get(new[seed], ())
            for place in places if len(places) <= _REPEATS else ():
                offset = place - seed
                if reached.get(offset, 0) <= seed and old[place] != GAP:
                    start, stop = seed, seed + 1
                    while new[start - 1] == old[start - 1 + offset]:
                        start -= 1
                    while new[stop] == old[stop + offset]:
                        stop += 1
                    reached[offset] = stop
                    yield range(start, stop), offset

    def _kind(self, row: int, old_row: int) -> int:
        same = not self.old.lines or self.new.lines[row].rstrip(b"\r") == self.old.lines[old_row].rstrip(b"\r")
        return SAME if same else REFORMATTED

    def gaps(self, skip: Container[int] = ()) -> Iterator[Gap]:
        """The gaps on either side of each paired block, without the rows in `skip`."""
        for step in (1, -1):
            if all(row in self.links or row in skip for row in self.wanted):
                return
            for anchor in sorted(row for row in self.links if row + step not in self.links):
                old, old_end = _unpaired(self.old, self.used, self.links[anchor].row + step, step, _LONGEST_GAP)
                if not old:
                    continue
                new, end = _unpaired(self.new, self.links, anchor + step, step, _LONGEST_GAP)
                closed = end in self.links and self.links[end].row == old_end
                new = [row for row in (new if closed else new[: 12 * len(old) + 20]) if row not in skip]
                if any(map(self.wanted.__contains__, new)):
                    yield Gap(new, old, closed, step > 0, self.links[anchor].strength)

    def _gaps_with_text(self, skip: Container[int]) -> Iterator[Gap]:
        for gap in self.gaps(skip) if self.old.lines else ():
            if gap.forward or not gap.closed:
                yield gap

    def pair_rewrapped(self, skip: Container[int] = (), favoured: Container[int] = ()) -> None:
        """Pair lines that hold the same text broken differently. A joined line goes to a `favoured` part if any."""
        for gap in self._gaps_with_text(skip):
            for new in runs(gap.new):
                old = [row for row in sorted(gap.old) if row not in self.used]
                for group in layout.rewrapped([self.new.lines[r] for r in new], [self.old.lines[r] for r in old]):
                    for index, parts in group.parts.items():
                        part = max(parts, key=lambda each: (old[each] in favoured, parts[each]))
                        self.link(new[index], Link(old[part], REFORMATTED, len(group.parts)))
                    self.used.update(old[index] for index in group.old)

    def pair_by_place(self, skip: Container[int] = ()) -> None:
        """Pair equal lines that stand at, or within two lines of, the same place after a paired line."""
        for exactly in (True, False):
            self._pair_by_place(skip, exactly)

    def _pair_by_place(self, skip: Container[int], exactly: bool) -> None:
        for gap in self.gaps(skip):
            steps = _NEARBY[:1] if exactly or (self.old.lines and not gap.closed) else _NEARBY
            new, old = [self.new.keys[row] for row in gap.new], [self.old.keys[row] for row in gap.old]
            pairs, at, old_at = [], 0, 0
            while step := next(
                (
                    (at + ahead, old_at + old_ahead)
                    for ahead, old_ahead in steps
                    if at + ahead < len(new)
                    and old_at + old_ahead < len(old)
                    and new[at + ahead] == old[old_at + old_ahead]
                    and (gap.forward or (ahead == 0 and not (old_ahead and self.old.lines)))
                ),
                None,
            ):
                pairs.append(step)
                at, old_at = step[0] + 1, step[1] + 1
            if gap.closed and not (gap.forward or exactly):  # lines were only added, or only removed, around these
                pairs += [(at + one, old_at + other) for one, other in _embedded(new[at:], old[old_at:])]
            for at, old_at in pairs:
                row, old_row = gap.new[at], gap.old[old_at]
                self.link(row, Link(old_row, self._kind(row, old_row), gap.strength * (at == old_at)))

    def pair_altered(self, skip: Container[int] = ()) -> None:
        """Pair lines with the lines that they recognisably were."""
        formatted = None
        for gap in self._gaps_with_text(skip):
            new, old = sorted(gap.new), sorted(gap.old)
            new_lines, old_lines = [self.new.lines[row] for row in new], [self.old.lines[row] for row in old]
            alone = gap.closed and len(new) == len(old) == 1
            for index, old_index, shared, piece in layout.similar(new_lines, old_lines, 0.5 if alone else 0.6):
                row, old_row = new[index], old[old_index]
                equal = self.new.keys[row] == self.old.keys[old_row]
                if shared < _RECOGNISABLE and not (piece or self._in_place(row, old_row)):
                    continue
                kind = self._kind(row, old_row) if equal else REFORMATTED if piece else ALTERED
                if kind == ALTERED and layout.core(new_lines[index]) == layout.core(old_lines[old_index]):
                    # Brackets alone differ. That is a formatter's doing only where a formatter has left other traces.
                    formatted = self.formatted() if formatted is None else formatted
                    kind = REFORMATTED if formatted else ALTERED
                self.link(row, Link(old_row, kind, 1))

    def _in_place(self, row: int, old_row: int) -> bool:
        return any(row + step in self.links and self.links[row + step].row == old_row + step for step in (-1, 1))

    def formatted(self) -> bool:
        """Whether some line's layout has changed, other than by indentation."""
        return any(
            link.kind == REFORMATTED and self.new.lines[row].strip() != self.old.lines[link.row].strip()
            for row, link in self.links.items()
        )


def _unpaired(text: Text, paired: Container[int], row: int, step: int, most: int) -> tuple[list[int], int]:
    rows: list[int] = []
    while 0 <= row < len(text.keys) and row not in paired and text.keys[row] >= 0 and len(rows) < most:
        rows.append(row)
        row += step
    return rows, row


def _embedded(new: list[int], old: list[int]) -> list[tuple[int, int]]:
    """Pairs of places, if the shorter list is the longer one with items left out."""
    if len(new) < len(old):
        return [(one, other) for other, one in _embedded(old, new)]
    remaining = iter(enumerate(new))
    places = [next((place for place, each in remaining if each == wanted), -1) for wanted in old]
    return [] if -1 in places else [(place, index) for index, place in enumerate(places)]
