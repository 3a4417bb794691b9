"""Follows lines through one change: a commit, or a tool call.

A line diff knows only "unchanged" and "added". This finds the added lines that were moved, reformatted or altered, and
corrects the common lines that the diff paired by chance. It looks at hunks only, so its cost is that of the change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from math import inf
from typing import NamedTuple

from prov.match.align import ADRIFT, HELD, Alignment, Block
from prov.match.diff import Diff
from prov.match.place import pair_rest
from prov.match.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, GAP, Text, key, runs, weight
from prov.model import ALTERED, REFORMATTED, SAME, Predecessor


class Followed(NamedTuple):
    """The lines of a file that a change may have written, by line number."""

    lines: dict[int, Predecessor | None]  # added lines, and unchanged ones that the diff paired wrongly
    weak: dict[int, tuple[Predecessor, int]]  # paired on slight evidence, with its hold; a record may overrule it
    added: set[int]


class _Side:
    """The rows of all hunks on one side of a change, end to end."""

    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.keys: list[int] = []
        self.places: list[tuple[int, int]] = []  # (which diff, line number)
        self.changed: set[int] = set()

    def add(self, diff: int, number: int, line: bytes | None) -> int:
        self.lines.append(line or b"")
        self.keys.append(GAP if line is None else key(line))
        self.places.append((diff, number))
        return len(self.keys) - 1


class _Hunks(Alignment):
    def repeats(self, row: int) -> int:
        """Hunks show too little of a file to tell, and a long line is best left where `git blame` will put it."""
        return 1


def follow(diffs: Sequence[Diff]) -> list[Followed]:
    """For each diff, where its lines come from. Lines may move between any of the diffs."""
    old, new = _Side(), _Side()
    kept: dict[int, int] = {}  # git's pairs, and the rows that stand for the lines between hunks
    for index, diff in enumerate(diffs):
        for hunk in diff.hunks:
            kept[new.add(index, 0, None)] = old.add(index, 0, None)
            for sign, old_number, number, line in Diff("", "", [hunk]).numbered():
                if sign == b"-":
                    old.changed.add(old.add(index, old_number, line))
                elif sign == b"+":
                    new.changed.add(new.add(index, number, line))
                else:
                    kept[new.add(index, number, line)] = old.add(index, old_number, line)
            kept[new.add(index, 0, None)] = old.add(index, 0, None)
    alignment = _Hunks(Text(new.keys, new.lines), Text(old.keys, old.lines), new.changed)
    _anchor_unchanged(alignment, kept)
    alignment.wanted = doubtful = set(alignment.unpaired)
    slight = _pair(alignment, diffs, old, new)
    _agree(alignment, kept, slight)

    result = [Followed({}, {}, set()) for _ in diffs]
    for row in doubtful:
        index, number = new.places[row]
        followed, link, step = result[index], alignment.links.get(row), None
        if link:
            old_index, old_number = old.places[link.row]
            step = Predecessor(diffs[old_index].old_path, old_number, link.kind, old.keys[link.row], new.keys[row])
            if (hold := ADRIFT if row in slight else alignment.hold(row)) < HELD:
                followed.weak[number] = step, hold
        if row in new.changed:
            followed.added.add(number)
        if not (link and kept.get(row) == link.row):
            followed.lines[number] = step
    return result


def merged(sides: Sequence[tuple[Diff, Followed]]) -> Followed:
    """A merge's own work, from how a file differs from each parent. `git blame` takes the first that has a line."""
    added = set.intersection(*(followed.added for _, followed in sides))
    touched = {n for _, followed in sides for n in (*followed.lines, *followed.weak)}
    numbers = [diff.old_numbers(max(touched, default=0)) for diff, _ in sides]
    result = Followed({}, {}, added)
    for number in touched:
        options = []
        for parent, (diff, followed) in enumerate(sides):
            step, hold = followed.weak.get(
                number, (Predecessor(diff.old_path, numbers[parent][number], SAME, 0, 0), HELD)
            )
            if found := followed.lines.get(number, step):
                options.append((found.kind == ALTERED, -hold, parent, found._replace(parent=parent)))
        best = min(options, default=None)
        if best and -best[1] < HELD:
            result.weak[number] = best[-1], -best[1]
        first = next((followed for _, followed in sides if number not in followed.added), None)
        if not first or number in first.lines or first.weak.get(number, (None, HELD))[1] == ADRIFT:
            result.lines[number] = best[-1] if best else None
    return result


def _anchor_unchanged(alignment: Alignment, kept: Mapping[int, int]) -> None:
    """Anchor the stretches that git calls unchanged, unless chance explains them."""
    for _, stretch in groupby(enumerate(kept.items()), lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        (first, old_first), *others = (pair for _, pair in stretch)
        rows = range(first, first + len(others) + 1)
        if GAP in alignment.new.keys[first : rows.stop] or alignment.new.weigh(rows[:9]) >= DISTINCTIVE:
            alignment.anchor(rows, old_first - first)


def _pair(alignment: Alignment, diffs: Sequence[Diff], old: _Side, new: _Side) -> set[int]:
    """Fill in the alignment. Returns the rows that were taken for moved on slight evidence."""
    slight: set[int] = set()

    def distance(row: int, old_row: int) -> float:
        (index, number), (old_index, old_number) = new.places[row], old.places[old_row]
        return abs(number - old_number) if diffs[index].path == diffs[old_index].path else inf

    def moved(block: Block) -> bool:
        start, stop = block.rows.start - 1, block.rows.stop
        whole_file = {new.keys[start], new.keys[stop], old.keys[start + block.offset], old.keys[stop + block.offset]}
        gone = alignment.new.weigh(row for row in block.rows if row + block.offset in old.changed)
        size = min(block.weight, gone + COMMON - 1)  # lines that also stay where they were say little of a move
        accepted = size >= DISTINCTIVE or (whole_file == {GAP} and size >= COMMON)
        if accepted and size < DISTINCTIVE_ELSEWHERE:
            slight.update(row for row in block.rows if weight(new.lines[row]) >= COMMON)
        return accepted

    if old.changed and new.changed:
        alignment.pair_blocks(moved)
        alignment.pair_rewrapped()
    return slight | pair_rest(alignment, distance)


def _agree(alignment: Alignment, kept: Mapping[int, int], moved: set[int]) -> None:
    """Take git's pairs, so that blame agrees: all if they are as good, or else the harmless.

    A short line must stand beside the same anchor in both texts.
    """
    links, heirs = alignment.links, alignment.heirs
    for run in runs(alignment.unpaired | alignment.loose):
        after, before = _old_run(alignment, run, run.start - 1, 1), _old_run(alignment, run, run.stop, -1)
        gits = {row: kept[row] for row in run if row in kept}
        gits = {r: o for r, o in gits.items() if o in after or o in before or weight(alignment.new.lines[r]) >= COMMON}
        ours = {row: links[row].row for row in run if row in links}
        if not gits or gits == ours:
            continue
        indented = any(links[row].kind == REFORMATTED for row in ours)
        worth = [(len(pairs), indented and pairs is ours, -_edits(run, after, pairs)) for pairs in (gits, ours)]
        if after == before[::-1] and moved.isdisjoint(run) and worth[0] >= worth[1]:
            yielding = list(ours)
        else:
            adrift = (row for row in gits.keys() & ours.keys() - moved if not (indented or alignment.hold(row)))
            yielding = [row for row in adrift if gits[row] not in heirs]
        for row in yielding:
            alignment.release(row)
        for row, old_row in gits.items():
            if row not in links and old_row not in heirs:
                alignment.place(row, old_row)


def _edits(new: range, old: range, pairs: Mapping[int, int]) -> int:
    """How many insertions and deletions these pairs leave."""
    return len(runs(new - pairs.keys())) + len(runs(set(old).difference(pairs.values())))


def _old_run(alignment: Alignment, run: range, anchor: int, step: int) -> range:
    """The old rows beside an anchor, up to one that is paired with a row outside the run."""
    start = stop = alignment.beside(anchor, step)
    while alignment.heirs.get(stop, run.start) in run:
        stop += step
    return range(start, stop, step)
