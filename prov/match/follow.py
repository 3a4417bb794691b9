"""Follows lines through one change: a commit, or a tool call.

A line diff knows only "unchanged" and "added". This finds the added lines that were moved, reformatted or altered, and
corrects the common lines that the diff paired by chance. It looks at hunks only, so its cost is that of the change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from prov.match import blocks
from prov.match.agree import agree_with_git
from prov.match.alignment import DOWN, UP, Alignment, Anchoring
from prov.match.blocks import Block
from prov.match.diff import ADDED, REMOVED, Diff, between, numbered
from prov.match.edited import pair_rewrapped
from prov.match.place import pair_rest
from prov.match.text import GAP, Text, key, split, weight
from prov.model import ALTERED, SAME, Predecessor
from prov.tuning import COMMON, DISTINCTIVE, FRINGE, UNMISTAKABLE


class WeakPair(NamedTuple):
    predecessor: Predecessor
    anchoring: Anchoring


class LineMap(NamedTuple):
    """The lines of a file that a change may have written, by line number."""

    # Added lines, and unchanged ones that the diff paired wrongly. A line that is wholly new has None.
    predecessors: dict[int, Predecessor | None]
    weak: dict[int, WeakPair]  # lines that are paired on slight evidence, so that a record may overrule it
    added: set[int]  # as the diff has it
    deleted: set[int]  # the removed lines that no line continues, by their old numbers

    def written(self) -> set[int]:
        """The lines that are new or altered, and not merely moved or reformatted."""
        return {number for number, before in self.predecessors.items() if not before or before.kind == ALTERED}


class _Side:
    """The rows of all hunks on one side of a change, end to end, with a gap around each hunk."""

    def __init__(self) -> None:
        self.text = Text([], [])
        self.diffs: list[int] = []  # for each row, the index of its diff
        self.numbers: list[int] = []  # and its line number
        self.changed: set[int] = set()

    def add(self, diff: int, number: int = 0, line: bytes | None = None) -> int:
        """Add a line, or else a gap. Returns its row."""
        self.text.lines.append(line or b"")
        self.text.keys.append(GAP if line is None else key(line))
        self.diffs.append(diff)
        self.numbers.append(number)
        return len(self.numbers) - 1


class _HunkAlignment(Alignment):
    def repeats(self, row: int) -> int:
        """Hunks show too little of a file to tell, and a long line is best left where `git blame` will put it."""
        return 1


def follow(diffs: Sequence[Diff], parent: int | None = 0) -> list[LineMap]:
    """For each diff, where its lines come from.

    Lines may move between any of the diffs. They are all against one `parent` of a commit. With None, each is a
    change of its own, and a predecessor's `parent` is the index of the diff that it is in.
    """
    return _Follower(diffs, parent).line_maps()


def continued_lines(old: bytes, new: bytes) -> dict[int, int]:
    """By number, the line of one text that each line of another continues, though it be moved or altered."""
    diff = between("", old, new) if old != new else Diff("", "", [])
    numbers = dict(enumerate(diff.old_numbers(len(split(new)))))
    (line_map,) = follow([diff])
    numbers |= {number: before.line if before else 0 for number, before in line_map.predecessors.items()}
    return {number: old_number for number, old_number in numbers.items() if old_number}


class _Follower:
    def __init__(self, diffs: Sequence[Diff], parent: int | None) -> None:
        self.diffs = diffs
        self.parent = parent
        self.old = _Side()
        self.new = _Side()
        self.gits_pairs: dict[int, int] = {}  # new row to old row, for unchanged lines and for gaps
        for index, diff in enumerate(diffs):
            self._add(index, diff)
        self.alignment = _HunkAlignment(self.new.text, self.old.text, self.new.changed)
        self.slight_moves: set[int] = set()  # rows that are taken for moved on slight evidence

    def _add(self, index: int, diff: Diff) -> None:
        for hunk in diff.hunks:
            self.gits_pairs[self.new.add(index)] = self.old.add(index)
            for sign, old_number, number, line in numbered(hunk):
                if sign == REMOVED:
                    self.old.changed.add(self.old.add(index, old_number, line))
                elif sign == ADDED:
                    self.new.changed.add(self.new.add(index, number, line))
                else:
                    self.gits_pairs[self.new.add(index, number, line)] = self.old.add(index, old_number, line)
            self.gits_pairs[self.new.add(index)] = self.old.add(index)

    def line_maps(self) -> list[LineMap]:
        self._anchor_unchanged()
        open_rows = set(self.alignment.unpaired)
        self.alignment.wanted = open_rows
        if self.old.changed and self.new.changed:
            blocks.pair_blocks(self.alignment, self._accept_move)
            pair_rewrapped(self.alignment)
        self.slight_moves |= pair_rest(self.alignment, self._distance)
        agree_with_git(self.alignment, self.gits_pairs, self.slight_moves)

        line_maps = [LineMap({}, {}, set(), set()) for _ in self.diffs]
        for row in open_rows | set(filter(self._is_repeated, self.gits_pairs)):
            self._report(row, line_maps[self.new.diffs[row]])
        for old_row in self.old.changed - self.alignment.old_to_new.keys():
            line_maps[self.old.diffs[old_row]].deleted.add(self.old.numbers[old_row])
        return line_maps

    def _anchor_unchanged(self) -> None:
        """Anchor the stretches that git calls unchanged, unless chance explains them."""
        text = self.new.text
        for rows, offset in _stretches(self.gits_pairs):
            ends_a_hunk = GAP in text.keys[rows.start : rows.stop]
            if ends_a_hunk or text.weigh(rows[: FRINGE + 1]) >= DISTINCTIVE:
                blocks.anchor(self.alignment, rows, offset)

    def _accept_move(self, block: Block) -> bool:
        text = self.new.text
        removed_weight = text.weigh(row for row in block.rows if row + block.offset in self.old.changed)
        size = min(block.weight, removed_weight + COMMON - 1)  # lines that also stay in place say little of a move
        if size < (COMMON if self._is_whole_old_file(block) else DISTINCTIVE):
            return False
        if size < UNMISTAKABLE:
            self.slight_moves.update(row for row in block.rows if weight(text.lines[row]) >= COMMON)
        return True

    def _is_whole_old_file(self, block: Block) -> bool:
        """That is so where a short file has been renamed, and perhaps added to."""
        keys = self.old.text.keys
        return keys[block.rows.start - 1 + block.offset] == keys[block.rows.stop + block.offset] == GAP

    def _distance(self, row: int, old_row: int) -> float:
        if self.diffs[self.new.diffs[row]].path != self.diffs[self.old.diffs[old_row]].path:
            return inf
        return abs(self.new.numbers[row] - self.old.numbers[old_row])

    def _anchoring(self, row: int) -> Anchoring:
        """A long line that is repeated keeps its pair, but is only as sure as its neighbours make it."""
        if row in self.slight_moves:
            return Anchoring.NONE
        anchoring = self.alignment.anchoring(row)
        if not self._is_repeated(row):
            return anchoring
        sides = sum(self._reaches_single_line(row, direction) for direction in (DOWN, UP))
        return min(anchoring, Anchoring(sides))

    def _is_repeated(self, row: int) -> bool:
        return self.new.text.keys[row] >= 0 and Alignment.repeats(self.alignment, row) > 1

    def _reaches_single_line(self, row: int, direction: int) -> bool:
        for _ in range(FRINGE):
            if not self.alignment.keeps_neighbour(row, direction):
                return False
            row += direction
            if not self._is_repeated(row):
                break
        return True

    def _report(self, row: int, line_map: LineMap) -> None:
        number = self.new.numbers[row]
        if row in self.new.changed:
            line_map.added.add(number)
        pair = self.alignment.pairs.get(row)
        if pair is None:
            line_map.predecessors[number] = None
            return
        old_diff = self.old.diffs[pair.old_row]
        predecessor = Predecessor(
            path=self.diffs[old_diff].old_path,
            line=self.old.numbers[pair.old_row],
            kind=pair.kind,
            old_key=self.old.text.keys[pair.old_row],
            new_key=self.new.text.keys[row],
            parent=old_diff if self.parent is None else self.parent,
        )
        anchoring = self._anchoring(row)
        if anchoring < Anchoring.BOTH_SIDES:
            line_map.weak[number] = WeakPair(predecessor, anchoring)
        if self.gits_pairs.get(row) != pair.old_row:
            line_map.predecessors[number] = predecessor


def _stretches(pairs: Mapping[int, int]) -> list[tuple[range, int]]:
    """Pairs that follow each other in both texts, as their new rows and their offset."""
    found: list[tuple[range, int]] = []
    for row, old_row in pairs.items():
        offset = old_row - row
        if found and found[-1][0].stop == row and found[-1][1] == offset:
            found[-1] = range(found[-1][0].start, row + 1), offset
        else:
            found.append((range(row, row + 1), offset))
    return found


def against_parents(sides: Sequence[tuple[Diff, LineMap]]) -> LineMap:
    """A commit's own work in a file, from how that differs from each parent.

    Of a merge's parents, `git blame` takes the first that has a line. A merge deletes nothing: its branches did.
    """
    if len(sides) == 1:
        return sides[0][1]
    line_maps = [line_map for _, line_map in sides]
    touched = {number for line_map in line_maps for number in (*line_map.predecessors, *line_map.weak)}
    old_numbers = [diff.old_numbers(max(touched, default=0)) for diff, _ in sides]
    merged = LineMap({}, {}, set.intersection(*(line_map.added for line_map in line_maps)), deleted=set())
    for number in touched:
        best = _best_parent(sides, number, [numbers[number] for numbers in old_numbers])
        if best and best.anchoring < Anchoring.BOTH_SIDES:
            merged.weak[number] = best
        if not _blame_will_find(line_maps, number):
            merged.predecessors[number] = best.predecessor if best else None
    return merged


def _best_parent(sides: Sequence[tuple[Diff, LineMap]], number: int, old_numbers: list[int]) -> WeakPair | None:
    """Of a line's predecessors in all parents: an unaltered one, then the best anchored, then the first."""
    options = []
    for parent, (diff, line_map) in enumerate(sides):
        unchanged = Predecessor(diff.old_path, old_numbers[parent], SAME, 0, 0, parent)
        pair = line_map.weak.get(number, WeakPair(unchanged, Anchoring.BOTH_SIDES))
        if predecessor := line_map.predecessors.get(number, pair.predecessor):
            options.append(WeakPair(predecessor, pair.anchoring))
    return min(options, key=lambda option: (option.predecessor.kind == ALTERED, -option.anchoring), default=None)


def _blame_will_find(line_maps: Sequence[LineMap], number: int) -> bool:
    """Whether the first parent that has a line by git's diff really has it there."""
    for line_map in line_maps:
        if number in line_map.added:
            continue
        is_unanchored = number in line_map.weak and line_map.weak[number].anchoring == Anchoring.NONE
        return number not in line_map.predecessors and not is_unanchored
    return False
