"""The pairs between the rows of a text and those of one older text, which the passes fill in.

A pair is an **anchor** if its text alone shows that it is right. Otherwise it is **placed**: the line is common, and
is paired by where it stands among the anchors.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator
from enum import IntEnum
from itertools import repeat
from typing import NamedTuple

from prov.match.text import Text, weight
from prov.model import ALTERED, REFORMATTED, SAME, Relation
from prov.tuning import ANCHOR_REACH, FRINGE, LONGEST_GAP, UNMISTAKABLE

DOWN = 1
UP = -1

# Where no anchor ends a gap, no more new rows are looked at than a formatter could make of its old ones.
_ROWS_PER_OLD_ROW = 12
_SPARE_ROWS = 20


class Anchoring(IntEnum):
    """How sure a pair is: on how many sides unbroken pairs lead from it to an anchor."""

    NONE = 0
    ONE_SIDE = 1
    BOTH_SIDES = 2


_BY_SIDES = tuple(Anchoring)  # an index is quicker than the enum's own look-up


class Pair(NamedTuple):
    old_row: int
    kind: Relation = SAME
    block_size: int = 0  # the length of the equal block that it is part of


class Gap(NamedTuple):
    """Unpaired rows of both texts beside a pair, ordered away from it."""

    new: list[int]
    old: list[int]
    is_closed: bool  # both sides end at one other pair
    direction: int


class Alignment:
    def __init__(self, new: Text, old: Text, wanted: Collection[int]) -> None:
        """`wanted` are the rows of `new` that need an answer. The others still use up the old rows that they match."""
        self.new = new
        self.old = old
        self.wanted = wanted
        self.pairs: dict[int, Pair] = {}  # by new row
        self.old_to_new: dict[int, int] = {}  # for each old row that is used up, the last new row that has part of it
        self.unpaired = set(range(len(new.keys)))
        self.placed: set[int] = set()

    def anchor(self, row: int, pair: Pair) -> None:
        self.pairs[row] = pair
        self.old_to_new[pair.old_row] = row
        self.unpaired.discard(row)

    def anchor_block(self, rows: range, offset: int, block_size: int) -> None:
        """The same as `anchor` for each of many equal rows, without a Python call for each."""
        old_rows = range(rows.start + offset, rows.stop + offset)
        old_lines = self.old.lines[old_rows.start : old_rows.stop]
        is_identical = not self.old.lines or self.new.lines[rows.start : rows.stop] == old_lines
        kinds = repeat(SAME) if is_identical else map(self.kind_of_equal, rows, old_rows)
        pairs = map(tuple.__new__, repeat(Pair), zip(old_rows, kinds, repeat(block_size)))
        self.pairs.update(zip(rows, pairs, strict=True))
        self.old_to_new.update(zip(old_rows, rows, strict=True))
        self.unpaired.difference_update(rows)

    def place(self, row: int, old_row: int, block_size: int = 0) -> None:
        """Pair two equal rows, but not as an anchor."""
        self.anchor(row, Pair(old_row, self.kind_of_equal(row, old_row), block_size))
        self.placed.add(row)

    def release(self, row: int) -> None:
        """Undo `place`."""
        self.placed.remove(row)
        self.unpaired.add(row)
        pair = self.pairs.pop(row)
        del self.old_to_new[pair.old_row]

    def kind_of_equal(self, row: int, old_row: int) -> Relation:
        """How two rows with the same key relate."""
        if not self.old.lines or self.new.lines[row].rstrip(b"\r") == self.old.lines[old_row].rstrip(b"\r"):
            return SAME
        return REFORMATTED

    def old_row_beside(self, row: int, direction: int) -> int:
        """The old row below or above all those that a paired row stands for. A joined line stands for several."""
        old_row = self.pairs[row].old_row + direction
        while self.old_to_new.get(old_row) == row:
            old_row += direction
        return old_row

    def keeps_neighbour(self, row: int, direction: int) -> bool:
        """Whether a paired row has the same neighbour in both texts."""
        neighbour = row + direction
        return neighbour in self.pairs and self.old_to_new.get(self.old_row_beside(row, direction)) == neighbour

    def anchoring(self, row: int) -> Anchoring:
        if row not in self.placed:
            return _BY_SIDES[0 if self._is_stray(row) else 2]
        return _BY_SIDES[self._reaches_anchor(row, DOWN) + self._reaches_anchor(row, UP)]

    def _reaches_anchor(self, row: int, direction: int) -> bool:
        end = row
        while end in self.placed and abs(end - row) <= ANCHOR_REACH:
            if not self.keeps_neighbour(end, direction):
                return False
            end += direction
        return True

    def _is_stray(self, row: int) -> bool:
        """Whether an anchor is one line that has left its old neighbours. It may be one that many people write."""
        pair = self.pairs[row]
        if pair.block_size != 1 or pair.kind == ALTERED or weight(self.new.lines[row]) >= UNMISTAKABLE:
            return False
        if not self.old.lines or len(self.old.keys) <= FRINGE:
            return False  # it never had neighbours to tell by
        if self._keeps_order(row, DOWN) and self._keeps_order(row, UP):
            return False
        return not (self.keeps_neighbour(row, DOWN) or self.keeps_neighbour(row, UP))

    def _keeps_order(self, row: int, direction: int) -> bool:
        """Whether the nearest pair on one side of a row was on that side, and near, in the old text too."""
        for near in range(row + direction, row + direction * ANCHOR_REACH, direction):
            if near in self.pairs:
                old_distance = (self.pairs[near].old_row - self.pairs[row].old_row) * direction
                return 0 < old_distance < ANCHOR_REACH
        return False

    def count_unpaired(self) -> int:
        """How many rows of the two texts are unpaired."""
        return len(self.unpaired) + len(self.old.keys) - len(self.old_to_new)

    def repeats(self, row: int) -> int:
        """How often a line occurs in the text that has it most."""
        key = self.new.keys[row]
        return max(len(self.new.rows_of[key]), len(self.old.rows_of.get(key, ())))

    def edges(self, direction: int) -> list[int]:
        """The paired rows that have an unpaired one below or above them."""
        return sorted(row - direction for row in self.unpaired if row - direction in self.pairs)

    def gaps(self, skip: Container[int] = ()) -> Iterator[Gap]:
        """The gaps with wanted rows on either side of each paired block, without the rows in `skip`."""
        for direction in (DOWN, UP):
            for edge in self.edges(direction):
                gap = self._gap_beside(edge, direction, skip)
                if gap and any(row in self.wanted for row in gap.new):
                    yield gap

    def _gap_beside(self, edge: int, direction: int, skip: Container[int]) -> Gap | None:
        old = _unpaired_rows(self.old, self.old_to_new, self.old_row_beside(edge, direction), direction)
        if not old:
            return None
        new = _unpaired_rows(self.new, self.pairs, edge + direction, direction)
        end = edge + direction * (len(new) + 1)
        is_closed = end in self.pairs and self.old_row_beside(end, -direction) == old[-1]
        if not is_closed:
            new = new[: _ROWS_PER_OLD_ROW * len(old) + _SPARE_ROWS]
        return Gap([row for row in new if row not in skip], old, is_closed, direction)


def _unpaired_rows(text: Text, paired: Container[int], row: int, direction: int) -> list[int]:
    rows: list[int] = []
    while 0 <= row < len(text.keys) and row not in paired and text.keys[row] >= 0 and len(rows) < LONGEST_GAP:
        rows.append(row)
        row += direction
    return rows
