"""The last pass over a diff: takes git's pairs of common lines where they do no harm, so that `git blame` agrees."""

from __future__ import annotations

from collections.abc import Mapping

from prov.match.alignment import DOWN, UP, Alignment
from prov.match.text import runs, weight
from prov.model import REFORMATTED, SAME
from prov.tuning import COMMON


def agree_with_git(alignment: Alignment, gits_pairs: Mapping[int, int], moved: set[int]) -> None:
    """Between each two anchors, take all of git's pairs if they are as good as ours, and otherwise those that are free.

    `gits_pairs` go from new rows to old ones. Rows that have `moved` keep their pairs.
    """
    for run in runs(alignment.unpaired | alignment.placed):
        _agree_in(alignment, run, gits_pairs, moved)


def _agree_in(alignment: Alignment, run: range, gits_pairs: Mapping[int, int], moved: set[int]) -> None:
    """Settle one run of rows between two anchors. Of git's pairs, only long lines' and those beside an anchor count."""
    below_first_anchor = _old_rows_beside(alignment, run, run.start - 1, DOWN)
    above_second_anchor = _old_rows_beside(alignment, run, run.stop, UP)
    gits = {}
    for row in run:
        if row not in gits_pairs:
            continue
        old_row = gits_pairs[row]
        keeps_an_anchor = old_row in below_first_anchor or old_row in above_second_anchor
        if keeps_an_anchor or weight(alignment.new.lines[row]) >= COMMON:
            gits[row] = old_row
    ours = {row: alignment.pairs[row].old_row for row in run if row in alignment.pairs}
    if not gits or gits == ours:
        return

    is_indented = any(_is_indented_with_its_block(alignment, row) for row in ours)
    is_same_gap = below_first_anchor == above_second_anchor[::-1] and moved.isdisjoint(run)
    if is_same_gap and _is_as_good(gits, ours, run, below_first_anchor, is_indented):
        for row in ours:
            alignment.release(row)
    for row, old_row in gits.items():
        if row not in alignment.pairs and old_row not in alignment.old_to_new:
            alignment.place(row, old_row)


def _is_indented_with_its_block(alignment: Alignment, row: int) -> bool:
    """Not so for a `}` that stood left of all the changed lines above it: it closes a block that has not shifted."""
    if alignment.pairs[row].kind != REFORMATTED:
        return False
    depth = _depth(alignment.old.lines[alignment.pairs[row].old_row])
    is_below_deeper_lines = False
    for above in range(row - 1, 0, UP):
        if not alignment.new.lines[above].strip() and alignment.new.keys[above] >= 0:
            continue
        pair = alignment.pairs.get(above)
        if pair is None or pair.kind == SAME:
            break
        if _depth(alignment.old.lines[pair.old_row]) <= depth:
            return True
        is_below_deeper_lines = True
    return not is_below_deeper_lines


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _is_as_good(gits: dict[int, int], ours: dict[int, int], new: range, old: range, is_indented: bool) -> bool:
    """More pairs win, then ours if they follow a change of indentation, which git cannot see; then fewer edits."""
    if len(gits) != len(ours):
        return len(gits) > len(ours)
    return not is_indented and _count_edits(new, old, gits) <= _count_edits(new, old, ours)


def _count_edits(new: range, old: range, pairs: Mapping[int, int]) -> int:
    """How many insertions and deletions these pairs leave."""
    insertions = runs(new - pairs.keys())
    deletions = runs(set(old).difference(pairs.values()))
    return len(insertions) + len(deletions)


def _old_rows_beside(alignment: Alignment, run: range, anchor: int, direction: int) -> range:
    """The old rows beside an anchor, up to one that is paired with a row outside the run."""
    start = alignment.old_row_beside(anchor, direction)
    stop = start
    while stop not in alignment.old_to_new or alignment.old_to_new[stop] in run:
        stop += direction
    return range(start, stop, direction)
