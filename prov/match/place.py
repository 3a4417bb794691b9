"""The passes for lines that are too common to be known by their text. They go by where a line stands among anchors.

They look for the fewest edits that explain the newer text. So a line goes with its neighbour if it can, and otherwise
stays between the lines that it was between.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from prov.match.alignment import DOWN, UP, Alignment, Gap
from prov.match.edited import pair_altered
from prov.match.text import Text, runs, weight
from prov.model import REFORMATTED
from prov.tuning import LARGEST_GAP, MOST_EQUAL_RUNS, PASSED_LINES, REPLACED_LINES, SHORT_MOVE, SWAPPED_BLOCK

Distance = Callable[[int, int], float]  # in lines, from a new row to an old one


def pair_rest(alignment: Alignment, distance: Distance, skip: Container[int] = ()) -> set[int]:
    """Pair what blocks and rewrapping have left, but for rows in `skip`. Returns the rows that only changed places."""
    fringes = _pair_fringes(alignment)
    unpaired = len(alignment.unpaired)
    reordered = _pair_sorted(alignment, distance, skip)
    pair_altered(alignment, skip)
    if len(alignment.unpaired) < unpaired:  # the new pairs may have a better right to a common line
        fringes = _pair_fringes(alignment, again=fringes)
    reordered |= _pair_stranded(alignment, distance, skip)
    staying = _pair_staying(alignment, skip)
    if any(alignment.pairs[row].kind == REFORMATTED for row in staying):
        _pair_fringes(alignment, again=fringes)  # an indented block takes its `}`, though another has that old place
    return reordered


def _pair_fringes(alignment: Alignment, again: Iterable[int] = ()) -> set[int]:
    """Grow each block over equal lines: first downwards, since `}` and a blank belong with what precedes them.

    Returns the rows that it pairs. Those of an earlier run can be paired `again`.
    """
    for row in alignment.placed.intersection(again):
        alignment.release(row)
    before = set(alignment.placed)
    for direction in (DOWN, UP):
        for edge in alignment.edges(direction):
            _grow_from(alignment, edge, direction)
    return alignment.placed - before


def _grow_from(alignment: Alignment, row: int, direction: int) -> None:
    while row + direction in alignment.unpaired:
        old_row = _continuation(alignment, row, direction)
        if old_row is None or old_row in alignment.old_to_new:
            return
        alignment.place(row + direction, old_row, alignment.pairs[row].block_size)
        row += direction


def _continuation(alignment: Alignment, row: int, direction: int) -> int | None:
    """The old row that would continue a paired row's block, if it equals the new one."""
    new = alignment.new.keys
    old = alignment.old.keys
    old_row = alignment.old_row_beside(row, direction)
    if not (0 <= old_row < len(old) and 0 <= row + direction < len(new)):
        return None
    return old_row if old[old_row] == new[row + direction] >= 0 else None


def _leftovers(alignment: Alignment, skip: Container[int]) -> tuple[list[range], list[range]]:
    """The runs of unpaired rows in the new text and in the old, unless no answer depends on them."""
    if not alignment.old.lines or alignment.unpaired.isdisjoint(alignment.wanted):
        return [], []
    new = alignment.new.keys
    old = alignment.old.keys
    new_runs = runs(row for row in alignment.unpaired if new[row] >= 0 and row not in skip)
    old_runs = runs(row for row in range(len(old)) - alignment.old_to_new.keys() if old[row] >= 0)
    return new_runs, old_runs


def _pair_sorted(alignment: Alignment, distance: Distance, skip: Container[int]) -> set[int]:
    """Short lines that only changed their order, as imports do. Each must be the only one of its kind."""
    new = alignment.new
    old = alignment.old
    new_runs, old_runs = _leftovers(alignment, skip)
    spare = {old.keys[row]: row for row in _wholly_among(old, old_runs, _keys_in(new, new_runs))}
    paired = set()
    for row in _wholly_among(new, new_runs, _keys_in(old, old_runs)):
        old_row = spare.get(new.keys[row])
        if old_row is None or alignment.repeats(row) > 1 or not weight(new.lines[row]):
            continue
        if distance(row, old_row) <= SHORT_MOVE:
            alignment.place(row, old_row)
            paired.add(row)
    return paired


def _keys_in(text: Text, stretches: list[range]) -> set[int]:
    return {text.keys[row] for run in stretches for row in run}


def _wholly_among(text: Text, stretches: list[range], keys: set[int]) -> Iterator[int]:
    """The rows of those runs in which each line is blank or has one of the keys."""
    for run in stretches:
        if all(text.keys[row] in keys or not text.lines[row].strip() for row in run):
            yield from run


def _pair_stranded(alignment: Alignment, distance: Distance, skip: Container[int]) -> set[int]:
    """Runs of common lines that stayed while the blocks around them moved."""
    new_runs, old_runs = _leftovers(alignment, skip)
    spare: dict[tuple[int, ...], list[range]] = {}
    for run in old_runs:
        spare.setdefault(tuple(alignment.old.keys[run.start : run.stop]), []).append(run)
    paired: set[int] = set()
    for run in new_runs:
        equal_runs = spare.get(tuple(alignment.new.keys[run.start : run.stop]), [])
        old_run = _nearest_explained(alignment, run, equal_runs[:MOST_EQUAL_RUNS], distance)
        if old_run is None:
            continue
        equal_runs.remove(old_run)
        for row, old_row in zip(run, old_run, strict=True):
            alignment.place(row, old_row)
        paired.update(run)
    return paired


def _nearest_explained(alignment: Alignment, run: range, old_runs: list[range], distance: Distance) -> range | None:
    for old_run in sorted(old_runs, key=lambda old_run: distance(run.start, old_run.start)):
        if distance(run.start, old_run.start) <= SHORT_MOVE and _move_explains(alignment, run, old_run):
            return old_run
    return None


def _move_explains(alignment: Alignment, run: range, old_run: range) -> bool:
    """Whether a move explains both ends: the run's neighbours were none before, or one traded places with it."""
    above = run.start - 1
    below = run.stop
    if above not in alignment.pairs or below not in alignment.pairs:
        return False
    if alignment.old_row_beside(above, DOWN) != alignment.pairs[below].old_row:
        return True
    return _is_short_block(alignment, old_run.stop, above, DOWN) or _is_short_block(
        alignment, old_run.start - 1, below, UP
    )


def _is_short_block(alignment: Alignment, old_start: int, end: int, direction: int) -> bool:
    """Whether the block that starts at an old row, and runs in that direction, is short and ends at a new row."""
    start = alignment.old_to_new.get(old_start)
    if start is None or not 0 <= (end - start) * direction < SWAPPED_BLOCK:
        return False
    return alignment.pairs[end].old_row - end == old_start - start


def _pair_staying(alignment: Alignment, skip: Container[int]) -> list[int]:
    """Equal lines inside a gap, as far as only lines were added, or only removed, or a few replaced, before each."""
    paired = []
    for gap in alignment.gaps(skip):
        for row, old_row in _staying(alignment, gap):
            alignment.place(row, old_row)
            paired.append(row)
    return paired


class _Match(NamedTuple):
    """Equal keys in a gap, by their indexes in its two sides."""

    start: int
    old_start: int
    size: int


def _staying(alignment: Alignment, gap: Gap) -> Iterator[tuple[int, int]]:
    new = [alignment.new.keys[row] for row in gap.new]
    old = [alignment.old.keys[row] for row in gap.old]
    if len(new) * len(old) > LARGEST_GAP or set(new).isdisjoint(old):
        return
    most_passed = LARGEST_GAP if gap.is_closed else PASSED_LINES
    most_replaced = REPLACED_LINES if gap.is_closed or not alignment.old.lines else 0
    last = _Match(0, 0, 0)
    while match := _next_match(new, old, last, most_passed, most_replaced):
        for step in range(match.size):
            yield gap.new[match.start + step], gap.old[match.old_start + step]
        last = match


def _next_match(new: list[int], old: list[int], last: _Match, most_passed: int, most_replaced: int) -> _Match | None:
    start = last.start + last.size
    old_start = last.old_start + last.size
    after_adding = [(each, old_start) for each in range(start, min(len(new), start + most_passed + 1))]
    after_removing = [(start, each) for each in range(old_start + 1, min(len(old), old_start + most_passed + 1))]
    replaced = range(1, most_replaced + 1)
    after_replacing = [(start + added, old_start + removed) for added in replaced for removed in replaced]

    matches = []
    for place, old_place in (*after_adding, *after_removing, *after_replacing):
        if size := _count_equal(new, old, place, old_place):
            matches.append(_Match(place, old_place, size))

    def rank(match: _Match) -> tuple[int, bool, int]:
        """The longest; then one after which a side is used up, since that takes an edit less; then the nearest."""
        ends_a_side = match.size in (len(new) - match.start, len(old) - match.old_start)
        return match.size, ends_a_side, -match.start - match.old_start

    return max(matches, key=rank, default=None)


def _count_equal(new: list[int], old: list[int], start: int, old_start: int) -> int:
    size = 0
    while start + size < len(new) and old_start + size < len(old) and new[start + size] == old[old_start + size]:
        size += 1
    return size
