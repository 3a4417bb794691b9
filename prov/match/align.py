"""Pairs the rows of a text with those of one older text.

Anchors come first: long equal blocks, wherever they have moved, then the lines beside them that were wrapped anew or
altered. Common lines are no anchors, even at the edge of a block. `place` pairs them by where they stand.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Container, Iterator
from itertools import repeat
from typing import NamedTuple

from prov.match import layout
from prov.match.text import COMMON, DISTINCTIVE_ELSEWHERE, GAP, Text, runs, weight
from prov.model import ALTERED, REFORMATTED, SAME

ADRIFT, BESIDE, HELD = 0, 1, 2  # on how many sides unbroken pairs lead from a row to an anchor

_TAKEN = -9
_REPEATS = 12  # a line that occurs more often starts no block
_FRINGE = 8  # the most common lines that a block gives up at either end
_RECOGNISABLE = 16
_LONGEST_GAP = 2000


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


class Alignment:
    def __init__(self, new: Text, old: Text, wanted: Collection[int]) -> None:
        """`wanted` are the rows of `new` that need an answer. The others still use up the old rows that they match."""
        self.new, self.old, self.wanted = new, old, wanted
        self.links: dict[int, Link] = {}
        self.heirs: dict[int, int] = {}  # for each old row that is used up, the last new row that has a part of it
        self.unpaired = set(range(len(new.keys)))
        self.loose: set[int] = set()  # the paired rows that are no anchors

    def link(self, row: int, link: Link) -> None:
        self.links[row], self.heirs[link.row] = link, row
        self.unpaired.discard(row)

    def place(self, row: int, old_row: int, strength: int = 0) -> None:
        """Pair two equal rows, but not as an anchor."""
        self.link(row, Link(old_row, self._kind(row, old_row), strength))
        self.loose.add(row)

    def release(self, row: int) -> Link:
        """Undo `place`."""
        self.loose.remove(row)
        self.unpaired.add(row)
        del self.heirs[self.links[row].row]
        return self.links.pop(row)

    def beside(self, row: int, step: int) -> int:
        """The old row after (1) or before (-1) all those that a paired row stands for."""
        old_row = self.links[row].row + step
        while self.heirs.get(old_row) == row:
            old_row += step
        return old_row

    def joined(self, row: int, step: int) -> bool:
        """Whether a paired row has the same neighbour in both texts."""
        return row + step in self.links and self.heirs.get(self.beside(row, step)) == row + step

    def hold(self, row: int) -> int:
        if row not in self.loose:
            return ADRIFT if self._stray(row) else HELD
        sides = 0
        for step in (1, -1):
            end = row
            while end in self.loose and abs(end - row) <= 2 * _FRINGE and self.joined(end, step):
                end += step
            sides += end not in self.loose or abs(end - row) > 2 * _FRINGE
        return sides

    def _stray(self, row: int) -> bool:
        """Whether an anchor is one line that has left its old neighbours. It may be one that many people write."""
        old_row, kind, strength = self.links[row]
        scrap = not self.old.lines or len(self.old.keys) <= _FRINGE  # it never had neighbours to tell by
        if scrap or strength != 1 or kind == ALTERED or weight(self.new.lines[row]) >= DISTINCTIVE_ELSEWHERE:
            return False
        for step in (1, -1):
            near = (each for each in range(row + step, row + step * 2 * _FRINGE, step) if each in self.links)
            if not 0 < (self.links[next(near, row)].row - old_row) * step < 2 * _FRINGE:
                return not (self.joined(row, 1) or self.joined(row, -1))
        return False

    def apart(self) -> int:
        """How many rows of the two texts are unpaired."""
        return len(self.unpaired) + len(self.old.keys) - len(self.heirs)

    def repeats(self, row: int) -> int:
        """How often a line occurs in the text that has it most."""
        key = self.new.keys[row]
        return max(len(self.new.rows_of[key]), len(self.old.rows_of.get(key, ())))

    def anchor(self, rows: range, offset: int) -> None:
        """Pair an equal block. Of the common lines at its ends, short ones are left out, and others are no anchors."""
        lines, keys = self.new.lines, self.new.keys

        def telling(row: int) -> bool:
            return keys[row] < 0 or (weight(lines[row]) >= COMMON and self.repeats(row) == 1)

        # A block of nothing but common lines gives up only those without words.
        marks = telling if len(rows) > _FRINGE or any(map(telling, rows)) else lambda row: weight(lines[row])
        first, last = (next(filter(marks, side[:_FRINGE]), side[0]) for side in (rows, rows[::-1]))
        core, old_rows = range(first, last + 1), range(first + offset, last + 1 + offset)
        alike = not self.old.lines or lines[first : last + 1] == self.old.lines[old_rows.start : old_rows.stop]
        kinds = repeat(SAME) if alike else map(self._kind, core, old_rows)
        # The same as `link` for each row, without a call for each.
        links = map(tuple.__new__, repeat(Link), zip(old_rows, kinds, repeat(len(rows))))
        self.links.update(zip(core, links, strict=True))
        self.heirs.update(zip(old_rows, core, strict=True))
        self.unpaired.difference_update(core)
        for row in (*range(rows.start, first), *range(last + 1, rows.stop)):
            if weight(lines[row]) >= COMMON:  # or else a copy of it might take its place
                self.place(row, row + offset, len(rows))

    def pair_blocks(self, accept: Callable[[Block], bool]) -> None:
        """Anchor equal blocks, longest first. Of two copies, the one that is not new wins."""
        for thorough in (False, True):
            heap = [self._ranked(rows, offset) for rows, offset in self._equal_blocks(thorough)]
            heapq.heapify(heap)
            while heap:
                *_, start, stop, offset = heapq.heappop(heap)
                rows, old_rows = range(start, stop), range(start + offset, stop + offset)
                if not (self.unpaired.issuperset(rows) and self.heirs.keys().isdisjoint(old_rows)):
                    for rest in runs(row for row in rows if row in self.unpaired and row + offset not in self.heirs):
                        heapq.heappush(heap, self._ranked(rest, offset))
                elif accept(Block(rows, offset, self._weigh(rows))):
                    self.anchor(rows, offset)

    def _weigh(self, rows: range) -> float:
        """A line weighs less the more often either text has it. Past any threshold, the sum stops."""
        total = 0.0
        for row in rows:
            total += weight(self.new.lines[row]) / max(self.repeats(row), len(self.old.rows_of[self.new.keys[row]]))
            if total >= DISTINCTIVE_ELSEWHERE:
                break
        return total

    def _ranked(self, rows: range, offset: int) -> tuple[int, ...]:
        return -len(rows), sum(map(self.wanted.__contains__, rows)), abs(offset), rows.start, rows.stop, offset

    def _equal_blocks(self, thorough: bool) -> Iterator[tuple[range, int]]:
        """Unless `thorough`, none is looked for inside another."""
        # Rows that are paired already end a block, as gaps and the list's ends do: their keys never match.
        new, old = [_TAKEN] * (len(self.new.keys) + 1), [*self.old.keys, GAP]
        for row in self.unpaired:
            new[row] = _TAKEN if self.new.keys[row] == GAP else self.new.keys[row]
        for row in self.heirs:
            old[row] = GAP
        reached: dict[int, int] = {}
        furthest = 0
        for seed in sorted(self.unpaired):
            places = self.old.rows_of.get(new[seed], ()) if thorough or seed >= furthest else ()
            for place in places if len(places) <= _REPEATS else ():
                offset = place - seed
                if reached.get(offset, 0) <= seed and old[place] != GAP:
                    start, stop = seed, seed + 1
                    while new[start - 1] == old[start - 1 + offset]:
                        start -= 1
                    while new[stop] == old[stop + offset]:
                        stop += 1
                    reached[offset] = stop
                    furthest = max(furthest, stop * (stop - start > 2 * _FRINGE))
                    yield range(start, stop), offset

    def _kind(self, row: int, old_row: int) -> int:
        same = not self.old.lines or self.new.lines[row].rstrip(b"\r") == self.old.lines[old_row].rstrip(b"\r")
        return SAME if same else REFORMATTED

    def edges(self, step: int) -> list[int]:
        """The paired rows that have an unpaired one after (1) or before (-1) them."""
        return sorted(row - step for row in self.unpaired if row - step in self.links)

    def gaps(self, skip: Container[int] = ()) -> Iterator[Gap]:
        """The gaps with wanted rows on either side of each paired block, without the rows in `skip`."""
        for step in (1, -1):
            for edge in self.edges(step):
                old, old_end = _unpaired(self.old, self.heirs, self.beside(edge, step), step)
                if not old:
                    continue
                new, end = _unpaired(self.new, self.links, edge + step, step)
                closed = end in self.links and self.beside(end, -step) == old_end - step
                new = [row for row in (new if closed else new[: 12 * len(old) + 20]) if row not in skip]
                if any(map(self.wanted.__contains__, new)):
                    yield Gap(new, old, closed, step > 0)

    def _gaps_with_text(self, skip: Container[int]) -> Iterator[Gap]:
        for gap in self.gaps(skip) if self.old.lines else ():
            if gap.forward or not gap.closed:
                yield gap

    def pair_rewrapped(self, skip: Container[int] = (), favoured: Container[int] = ()) -> None:
        """Pair lines that hold the same text broken differently. A joined line goes to a `favoured` part if any."""
        for gap in self._gaps_with_text(skip):
            for new in runs(gap.new):
                old = [row for row in sorted(gap.old) if row not in self.heirs]
                for group in layout.rewrapped([self.new.lines[r] for r in new], [self.old.lines[r] for r in old]):
                    for index, parts in group.parts.items():
                        part = max(parts, key=lambda each: (old[each] in favoured, parts[each]))
                        self.link(new[index], Link(old[part], REFORMATTED, len(group.parts)))
                    heir = new[min(group.parts)]
                    for index in group.old:
                        heir = self.heirs.setdefault(old[index], heir)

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
                if (equal and self.repeats(row) > 1) or (
                    shared < _RECOGNISABLE and not (piece or self._in_place(row, old_row))
                ):
                    continue
                kind = self._kind(row, old_row) if equal else REFORMATTED if piece else ALTERED
                if kind == ALTERED and layout.core(new_lines[index]) == layout.core(old_lines[old_index]):
                    # Brackets alone differ. That is a formatter's doing only where a formatter has left other traces.
                    formatted = self.formatted() if formatted is None else formatted
                    kind = REFORMATTED if formatted else ALTERED
                self.link(row, Link(old_row, kind, 1))

    def _in_place(self, row: int, old_row: int) -> bool:
        return any(row + step in self.links and self.beside(row + step, -step) == old_row for step in (-1, 1))

    def formatted(self) -> bool:
        """Whether some line's layout has changed, other than by indentation."""
        return any(
            link.kind == REFORMATTED and self.new.lines[row].strip() != self.old.lines[link.row].strip()
            for row, link in self.links.items()
        )


def _unpaired(text: Text, paired: Container[int], row: int, step: int) -> tuple[list[int], int]:
    rows: list[int] = []
    while 0 <= row < len(text.keys) and row not in paired and text.keys[row] >= 0 and len(rows) < _LONGEST_GAP:
        rows.append(row)
        row += step
    return rows, row
