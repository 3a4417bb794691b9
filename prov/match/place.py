"""Pairs the lines that are too common to be known by their text, by where they stand among the anchors.

It looks for the fewest edits that explain the newer text. So a line goes with its neighbour if it can, and otherwise
stays between the lines that it was between.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator

from prov.match.align import Alignment, Gap
from prov.match.text import runs, weight
from prov.model import REFORMATTED

_KNOCK_ON = 4  # pairs that may shift to make room for one more
_REPLACED = 2  # lines that may be replaced between two that stay
_PASSED = 8  # lines that may be only added or only removed there, where the gap does not close
_NEAR = 40  # how many lines a short line may travel
_SWAPPED = 16  # the longest block that may trade places with common lines
_TWINS = 200  # equal runs that are compared for nearness
_LARGEST_GAP = 250_000  # new lines times old ones

Distance = Callable[[int, int], float]  # in lines, from a new row to an old one


def pair_rest(alignment: Alignment, distance: Distance, skip: Container[int] = ()) -> set[int]:
    """Pair what blocks and rewrapping have left, but for rows in `skip`. Returns the rows that only changed places."""
    fringes, left = _pair_fringes(alignment), len(alignment.unpaired)
    reordered = set(_pair_sorted(alignment, distance, skip))
    alignment.pair_altered(skip)
    if len(alignment.unpaired) < left:  # these may have a better right to a common line
        fringes = _pair_fringes(alignment, fringes)
    reordered.update(_pair_stranded(alignment, distance, skip))
    indented = False
    for gap in alignment.gaps(skip):
        for row, old_row in _staying(alignment, gap):
            alignment.place(row, old_row)
            indented |= alignment.links[row].kind == REFORMATTED
    if indented:  # its `}` goes with a block, though an equal one may take its old place
        _pair_fringes(alignment, fringes)
    return reordered


def _next(alignment: Alignment, row: int, step: int) -> int | None:
    """The old row that would continue a paired row's block, if it equals the new one."""
    old_row, new, old = alignment.beside(row, step), alignment.new.keys, alignment.old.keys
    within = 0 <= old_row < len(old) and 0 <= row + step < len(new)
    return old_row if within and old[old_row] == new[row + step] >= 0 else None


def _pair_fringes(alignment: Alignment, again: Iterable[int] = ()) -> set[int]:
    """Grow each block over equal lines: first downwards, since `}` and a blank belong with what precedes them."""
    for row in alignment.loose.intersection(again):
        alignment.release(row)
    before = set(alignment.loose)
    for step, knock_on in ((1, 0), (-1, 0), (1, _KNOCK_ON), (-1, _KNOCK_ON)):
        for row in alignment.edges(step):
            while row in alignment.links and row + step in alignment.unpaired and _grow(alignment, row, step, knock_on):
                row += step
    return alignment.loose - before


def _grow(alignment: Alignment, row: int, step: int, knock_on: int) -> bool:
    """Pair a row's neighbour. It may take the old row at the tip of another block, whose heir finds another."""
    old_row = _next(alignment, row, step)
    if old_row is None:
        return False
    rival = alignment.heirs.get(old_row)
    if rival is None:
        alignment.place(row + step, old_row, alignment.links[row].strength)
        return True
    if not knock_on or rival not in alignment.loose or rival == row or alignment.joined(rival, step):
        return False
    taken = alignment.release(rival)
    alignment.place(row + step, old_row, alignment.links[row].strength)
    if rival + step in alignment.links and _grow(alignment, rival + step, -step, knock_on - 1):
        return True
    alignment.release(row + step)
    alignment.place(rival, old_row, taken.strength)
    return False


def _leftovers(alignment: Alignment, skip: Container[int]) -> tuple[list[range], list[range]]:
    """The runs of unpaired rows in the new text and in the old, unless no answer depends on them."""
    new, old = alignment.new.keys, alignment.old.keys
    if not alignment.old.lines or alignment.unpaired.isdisjoint(alignment.wanted):
        return [], []
    mine = runs(row for row in alignment.unpaired if new[row] >= 0 and row not in skip)
    return mine, runs(row for row in range(len(old)) - alignment.heirs.keys() if old[row] >= 0)


def _pair_sorted(alignment: Alignment, distance: Distance, skip: Container[int]) -> Iterator[int]:
    """Short lines that only changed their order, as imports do. Each must be the only one of its kind."""
    new, old = alignment.new, alignment.old
    mine, theirs = _leftovers(alignment, skip)
    keys, old_keys = {new.keys[r] for run in mine for r in run}, {old.keys[r] for run in theirs for r in run}
    spare = {
        old.keys[row]: row
        for run in theirs
        if all(old.keys[row] in keys or not old.lines[row].strip() for row in run)
        for row in run
    }
    for run in mine:
        for row in run if all(new.keys[row] in old_keys or not new.lines[row].strip() for row in run) else ():
            key = new.keys[row]
            alone = key in spare and alignment.repeats(row) == 1 and weight(new.lines[row])
            if alone and distance(row, spare[key]) <= _NEAR:
                alignment.place(row, spare[key])
                yield row


def _pair_stranded(alignment: Alignment, distance: Distance, skip: Container[int]) -> Iterator[int]:
    """Runs of common lines that stayed while the blocks around them moved."""
    mine, theirs = _leftovers(alignment, skip)
    spare: dict[tuple[int, ...], list[range]] = {}
    for run in theirs:
        spare.setdefault(tuple(alignment.old.keys[run.start : run.stop]), []).append(run)
    for run in mine:
        twins = spare.get(tuple(alignment.new.keys[run.start : run.stop]), [])
        near = [(far, n) for n, old in enumerate(twins[:_TWINS]) if (far := distance(run.start, old.start)) <= _NEAR]
        for _, n in sorted(near):
            if _stranded(alignment, run, twins[n]):
                for row, old_row in zip(run, twins.pop(n), strict=True):
                    alignment.place(row, old_row)
                yield from run
                break


def _stranded(alignment: Alignment, run: range, old: range) -> bool:
    """Whether a move explains both ends: the run's neighbours were none before, or one traded places with it."""
    above, below, links = run.start - 1, run.stop, alignment.links
    if above not in links or below not in links:
        return False
    if alignment.beside(above, 1) != links[below].row:
        return True
    return any(
        (heir := alignment.heirs.get(old_row, -1)) >= 0
        and 0 <= (row - heir) * step < _SWAPPED
        and links[row].row - row == old_row - heir
        for row, old_row, step in ((above, old.stop, 1), (below, old.start - 1, -1))
    )


def _staying(alignment: Alignment, gap: Gap) -> Iterator[tuple[int, int]]:
    """Equal lines inside a gap, as far as only lines were added, or only removed, or a few replaced, before each."""
    new, old = [alignment.new.keys[row] for row in gap.new], [alignment.old.keys[row] for row in gap.old]
    if len(new) * len(old) > _LARGEST_GAP or set(new).isdisjoint(old):
        return
    reach = _LARGEST_GAP if gap.closed else _PASSED
    replaced = range(1, _REPLACED + 1) if gap.closed or not alignment.old.lines else ()
    at = old_at = 0
    while True:
        places = [(each, old_at) for each in range(at, min(len(new), at + reach + 1))]
        places += [(at, each) for each in range(old_at + 1, min(len(old), old_at + reach + 1))]
        places += [(at + ahead, old_at + old_ahead) for ahead in replaced for old_ahead in replaced]
        found = [(size, each, old_each) for each, old_each in places if (size := _shared(new, old, each, old_each))]
        if not found:
            return
        # The longest; then one after which one side is used up, since that takes an edit less; then the nearest.
        size, at, old_at = max(found, key=lambda f: (f[0], f[0] in (len(new) - f[1], len(old) - f[2]), -f[1] - f[2]))
        yield from zip(gap.new[at : at + size], gap.old[old_at : old_at + size], strict=True)
        at, old_at = at + size, old_at + size


def _shared(new: list[int], old: list[int], at: int, old_at: int) -> int:
    size = 0
    while at + size < len(new) and old_at + size < len(old) and new[at + size] == old[old_at + size]:
        size += 1
    return size
