"""The first pass: anchors blocks of equal lines, wherever they have moved."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prov.match.alignment import Alignment
from prov.match.text import GAP, runs, weight
from prov.tuning import ANCHOR_REACH, COMMON, FRINGE, MOST_REPEATS, UNMISTAKABLE

_TAKEN = -9  # a key that no old row has


class Block(NamedTuple):
    rows: range  # in the newer text
    offset: int  # add it for the row in the older text
    weight: float


class _Ranked(NamedTuple):
    """A block, with the fields by which the best one sorts first."""

    minus_size: int
    wanted_rows: int  # of two copies, the one that is not new wins
    distance: int
    start: int
    stop: int
    offset: int


def pair_blocks(alignment: Alignment, accept: Callable[[Block], bool]) -> None:
    """Anchor the equal blocks that `accept` takes for more than chance, longest first."""
    for thorough in (False, True):
        heap = [_ranked(alignment, rows, offset) for rows, offset in _equal_blocks(alignment, thorough)]
        heapq.heapify(heap)
        while heap:
            best = heapq.heappop(heap)
            rows = range(best.start, best.stop)
            if not _is_free(alignment, rows, best.offset):
                for rest in _free_parts(alignment, rows, best.offset):
                    heapq.heappush(heap, _ranked(alignment, rest, best.offset))
            elif accept(Block(rows, best.offset, _weigh(alignment, rows))):
                anchor(alignment, rows, best.offset)


def anchor(alignment: Alignment, rows: range, offset: int) -> None:
    """Pair an equal block. Of the common lines at its ends, short ones are left out, and others are only placed."""
    core = _without_fringes(alignment, rows)
    alignment.anchor_block(core, offset, block_size=len(rows))
    for row in (*range(rows.start, core.start), *range(core.stop, rows.stop)):
        if weight(alignment.new.lines[row]) >= COMMON:  # or else a copy of it might take its place
            alignment.place(row, row + offset, block_size=len(rows))


def _without_fringes(alignment: Alignment, rows: range) -> range:
    """A block from its first telling line to its last. One of nothing but common lines loses only the wordless."""
    text = alignment.new

    def is_telling(row: int) -> bool:
        return text.keys[row] < 0 or (weight(text.lines[row]) >= COMMON and alignment.repeats(row) == 1)

    def has_words(row: int) -> bool:
        return weight(text.lines[row]) > 0

    is_kept = is_telling if len(rows) > FRINGE or any(map(is_telling, rows)) else has_words
    first = next(filter(is_kept, rows[:FRINGE]), rows[0])
    last = next(filter(is_kept, rows[::-1][:FRINGE]), rows[-1])
    return range(first, last + 1)


def _is_free(alignment: Alignment, rows: range, offset: int) -> bool:
    old_rows = range(rows.start + offset, rows.stop + offset)
    return alignment.unpaired.issuperset(rows) and alignment.old_to_new.keys().isdisjoint(old_rows)


def _free_parts(alignment: Alignment, rows: range, offset: int) -> list[range]:
    return runs(row for row in rows if row in alignment.unpaired and row + offset not in alignment.old_to_new)


def _ranked(alignment: Alignment, rows: range, offset: int) -> _Ranked:
    wanted_rows = sum(map(alignment.wanted.__contains__, rows))
    return _Ranked(-len(rows), wanted_rows, abs(offset), rows.start, rows.stop, offset)


def _weigh(alignment: Alignment, rows: range) -> float:
    """A line weighs less the more often either text has it. Past every threshold, the sum stops."""
    total = 0.0
    for row in rows:
        old_repeats = len(alignment.old.rows_of[alignment.new.keys[row]])
        total += weight(alignment.new.lines[row]) / max(alignment.repeats(row), old_repeats)
        if total >= UNMISTAKABLE:
            break
    return total


def _equal_blocks(alignment: Alignment, thorough: bool) -> Iterator[tuple[range, int]]:
    """The rows and the offset of each block of unpaired rows. Unless `thorough`, none is sought inside a long one."""
    new, old = _free_keys(alignment)
    reached: dict[int, int] = {}  # by offset, the end of the last block
    covered = 0  # the end of the last long block
    for seed in sorted(alignment.unpaired):
        if seed < covered and not thorough:
            continue
        old_rows = alignment.old.rows_of.get(new[seed], ())
        if len(old_rows) > MOST_REPEATS:
            continue
        for old_row in old_rows:
            offset = old_row - seed
            if reached.get(offset, 0) > seed or old[old_row] == GAP:
                continue
            rows = _grown(new, old, seed, offset)
            reached[offset] = rows.stop
            if len(rows) > ANCHOR_REACH:
                covered = max(covered, rows.stop)
            yield rows, offset


def _free_keys(alignment: Alignment) -> tuple[list[int], list[int]]:
    """Both texts' keys, changed so that paired rows, gaps and one more row at the end match nothing."""
    keys = alignment.new.keys
    new = [_TAKEN] * (len(keys) + 1)
    for row in alignment.unpaired:
        if keys[row] != GAP:
            new[row] = keys[row]
    old = [*alignment.old.keys, GAP]
    for row in alignment.old_to_new:
        old[row] = GAP
    return new, old


def _grown(new: list[int], old: list[int], seed: int, offset: int) -> range:
    """The equal rows around one. Index -1 is the extra row at the end, so no bounds need checking."""
    start = seed
    while new[start - 1] == old[start - 1 + offset]:
        start -= 1
    stop = seed + 1
    while new[stop] == old[stop + offset]:
        stop += 1
    return range(start, stop)
