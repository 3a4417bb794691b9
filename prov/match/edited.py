"""The passes for lines whose text has changed. They look only in the gaps beside lines that are paired."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from functools import cache

from prov.match import layout, similarity
from prov.match.alignment import DOWN, UP, Alignment, Gap, Pair
from prov.match.similarity import Similar
from prov.match.text import runs
from prov.model import ALTERED, REFORMATTED, Relation
from prov.tuning import ALTERED_SHARE, ALTERED_SHARE_ALONE, RECOGNISABLE


def pair_rewrapped(alignment: Alignment, skip: Container[int] = (), favoured: Container[int] = ()) -> None:
    """Pair lines that hold the same text broken differently. A joined line goes to a `favoured` old row, if any."""
    for gap in _gaps_with_text(alignment, skip):
        for new in runs(gap.new):
            old = [row for row in sorted(gap.old) if row not in alignment.old_to_new]
            new_lines = [alignment.new.lines[row] for row in new]
            old_lines = [alignment.old.lines[row] for row in old]
            for group in layout.rewrapped(new_lines, old_lines):
                _pair_group(alignment, group, new, old, favoured)


def _pair_group(
    alignment: Alignment, group: layout.Group, new: range, old: list[int], favoured: Container[int]
) -> None:
    """The group's indexes are into the rows `new` and `old`."""
    for index, shared in group.parts.items():
        largest = max(shared, key=lambda part: (old[part] in favoured, shared[part]))
        alignment.anchor(new[index], Pair(old[largest], REFORMATTED, len(group.parts)))
    # The other old rows are used up too, each by the new row that took the one before it.
    row = new[min(group.parts)]
    for index in group.old:
        row = alignment.old_to_new.setdefault(old[index], row)


def pair_altered(alignment: Alignment, skip: Container[int] = ()) -> None:
    """Pair lines with the lines that they recognisably were."""
    saw_formatter = cache(lambda: _saw_formatter(alignment))
    for gap in _gaps_with_text(alignment, skip):
        new = sorted(gap.new)
        old = sorted(gap.old)
        is_alone = gap.is_closed and len(new) == len(old) == 1
        new_lines = [alignment.new.lines[row] for row in new]
        old_lines = [alignment.old.lines[row] for row in old]
        for found in similarity.similar(new_lines, old_lines, ALTERED_SHARE_ALONE if is_alone else ALTERED_SHARE):
            row = new[found.new]
            old_row = old[found.old]
            if _is_recognisable(alignment, row, old_row, found):
                kind = _kind(alignment, row, old_row, found, saw_formatter)
                alignment.anchor(row, Pair(old_row, kind, block_size=1))


def _is_recognisable(alignment: Alignment, row: int, old_row: int, found: Similar) -> bool:
    if alignment.new.keys[row] == alignment.old.keys[old_row] and alignment.repeats(row) > 1:
        return False  # a common line, which `place` pairs
    return found.shared_weight >= RECOGNISABLE or found.is_piece or _takes_its_place(alignment, row, old_row)


def _takes_its_place(alignment: Alignment, row: int, old_row: int) -> bool:
    for direction in (UP, DOWN):
        neighbour = row + direction
        if neighbour in alignment.pairs and alignment.old_row_beside(neighbour, -direction) == old_row:
            return True
    return False


def _kind(alignment: Alignment, row: int, old_row: int, found: Similar, saw_formatter: Callable[[], bool]) -> Relation:
    if alignment.new.keys[row] == alignment.old.keys[old_row]:
        return alignment.kind_of_equal(row, old_row)
    if found.is_piece:
        return REFORMATTED
    # If brackets alone differ, that is a formatter's doing only where a formatter has left other traces.
    only_brackets_differ = layout.core(alignment.new.lines[row]) == layout.core(alignment.old.lines[old_row])
    return REFORMATTED if only_brackets_differ and saw_formatter() else ALTERED


def _saw_formatter(alignment: Alignment) -> bool:
    """Whether some line's layout has changed, other than by indentation."""
    for row, pair in alignment.pairs.items():
        if pair.kind == REFORMATTED and alignment.new.lines[row].strip() != alignment.old.lines[pair.old_row].strip():
            return True
    return False


def _gaps_with_text(alignment: Alignment, skip: Container[int]) -> Iterator[Gap]:
    """Each gap once, though a closed one is found from both its ends. Fingerprints have no text to compare."""
    if not alignment.old.lines:
        return
    for gap in alignment.gaps(skip):
        if gap.direction == DOWN or not gap.is_closed:
            yield gap
