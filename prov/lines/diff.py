"""Follows lines through one change: a commit, or a tool call.

A line diff knows only "unchanged" and "added". This finds the added lines that were moved, reformatted or altered, and
corrects the common lines that the diff paired by chance. It looks at hunks only, so its cost is that of the change.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from prov.lines.align import Alignment, Block, Link
from prov.lines.origin import ALTERED, REFORMATTED, SAME, Step
from prov.lines.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, GAP, Text, key, runs, split, weight

_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ")
_REORDERED = 40  # how many lines a short line may travel when its neighbours are sorted


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    rows: list[bytes]  # each starts with a space, "-" or "+"


class Diff(NamedTuple):
    """One file's change. `old_path` differs after a rename, and `blob` is empty after a deletion."""

    old_path: str
    path: str
    hunks: list[Hunk]
    blob: str = ""

    def numbered(self) -> Iterator[tuple[bytes, int, int, bytes]]:
        """(sign, old line number, new line number, text) for each row."""
        for old, new, rows in self.hunks:
            for row in rows:
                sign = row[:1]
                yield sign, old, new, row[1:]
                old, new = old + (sign != b"+"), new + (sign != b"-")

    def added(self) -> dict[int, bytes]:
        return {new: text for sign, _, new, text in self.numbered() if sign == b"+"}

    def removed(self) -> dict[int, bytes]:
        return {old: text for sign, old, _, text in self.numbered() if sign == b"-"}

    def old_numbers(self, length: int) -> list[int]:
        """For lines 0 to `length` of the new text, the unchanged old line; 0 for an added one."""
        numbers, old_at = [0], 1
        for sign, old, new, _ in self.numbered():
            numbers += range(old - (new - len(numbers)), old)
            if sign != b"-":
                numbers.append(old if sign == b" " else 0)
            old_at = old + (sign != b"+")
        return [*numbers, *range(old_at, old_at + length + 1 - len(numbers))]


class Followed(NamedTuple):
    """The lines of a file that a change may have written, by line number."""

    lines: dict[int, Step | None]  # added lines, and unchanged ones that the diff paired wrongly
    weak: dict[int, Step]  # lines paired on slight evidence, which a record of the edit overrules
    added: set[int]


def hunks(rows: Iterable[bytes]) -> list[Hunk]:
    """The hunks in the lines of one file's unified diff."""
    found: list[Hunk] = []
    for row in rows:
        if header := _HEADER.match(row):  # an empty side is numbered by the line before it
            found.append(Hunk(int(header[1]) + (header[2] == b"0"), int(header[3]) + (header[4] == b"0"), []))
        elif found and not row.startswith(b"\\"):
            found[-1].rows.append(row or b" ")
    return found


def between(path: str, old: bytes, new: bytes) -> Diff:
    """The diff that git would make of two texts."""
    if not old or not new:
        rows = [b"-" + line for line in split(old)] + [b"+" + line for line in split(new)]
        return Diff(path, path, [Hunk(1, 1, rows)])
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    patch = Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
    return Diff(path, path, hunks(split(patch.data)))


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


def follow(diffs: Sequence[Diff]) -> list[Followed]:
    """For each diff, where its lines come from. Lines may move between any of the diffs."""
    old, new = _Side(), _Side()
    firm: dict[int, int] = {}
    weak: dict[int, int] = {}
    for index, diff in enumerate(diffs):
        for hunk in diff.hunks:
            firm[new.add(index, 0, None)] = old.add(index, 0, None)
            stretches = [list(rows) for _, rows in groupby(Diff("", "", [hunk]).numbered(), lambda r: r[0] == b" ")]
            for stretch in stretches:
                holds, passed = stretch is stretches[0], 0
                anchored = stretch is stretches[-1] or sum(weight(row[3]) for row in stretch[:9]) >= DISTINCTIVE
                for sign, old_number, number, line in stretch:
                    if sign == b"-":
                        old.changed.add(old.add(index, old_number, line))
                    elif sign == b"+":
                        new.changed.add(new.add(index, number, line))
                    else:
                        passed += weight(line)
                        holds = holds or (anchored and (weight(line) >= COMMON or passed >= DISTINCTIVE))
                        (firm if holds else weak)[new.add(index, number, line)] = old.add(index, old_number, line)
            firm[new.add(index, 0, None)] = old.add(index, 0, None)
    alignment = Alignment(Text(new.keys, new.lines), Text(old.keys, old.lines), new.changed)
    slight = _pair(alignment, diffs, old, new, firm, weak)

    result = [Followed({}, {}, set()) for _ in diffs]
    for row in (*new.changed, *weak):
        index, number = new.places[row]
        followed, link, step = result[index], alignment.links.get(row), None
        if link:
            old_index, old_number = old.places[link.row]
            step = Step(diffs[old_index].old_path, old_number, link.kind, old.keys[link.row], new.keys[row])
        if row in new.changed:
            followed.added.add(number)
        if not (link and weak.get(row) == link.row):
            followed.lines[number] = step
        if step and (row in slight or weak.get(row) == alignment.links[row].row):
            followed.weak[number] = step
    return result


def _pair(
    alignment: Alignment, diffs: Sequence[Diff], old: _Side, new: _Side, firm: dict[int, int], weak: dict[int, int]
) -> set[int]:
    """Fill in the alignment. Returns the rows that were paired on slight evidence."""
    slight: set[int] = set()

    def same_file(block: Block) -> bool:
        row = block.rows.start
        return diffs[new.places[row][0]].path == diffs[old.places[row + block.offset][0]].path

    def moved(block: Block) -> bool:
        start, stop = block.rows.start - 1, block.rows.stop
        whole_file = {new.keys[start], new.keys[stop], old.keys[start + block.offset], old.keys[stop + block.offset]}
        gone = alignment.new.weigh(row for row in block.rows if row + block.offset in old.changed)
        size = min(block.weight, gone + COMMON - 1)  # lines that also stay where they were say little of a move
        accepted = size >= DISTINCTIVE or (whole_file == {GAP} and size >= COMMON)
        if accepted and size < DISTINCTIVE_ELSEWHERE and not same_file(block):
            slight.update(block.rows)
        return accepted

    def reordered(block: Block) -> bool:
        row, old_row = block.rows.start, block.rows.start + block.offset
        near = len(block.rows) > 1 or abs(new.places[row][1] - old.places[old_row][1]) <= _REORDERED
        return (block.weight >= 1 or shuffled) and same_file(block) and near and old_row in sorted_old

    for row, old_row in firm.items():
        alignment.link(row, Link(old_row))
    if old.changed and new.changed:
        alignment.pair_blocks(new.changed, moved)
        alignment.pair_rewrapped()
    _restore(alignment, weak)
    if not (old.changed and new.changed):
        return set()
    certain = set(alignment.links)
    shuffled = _leftovers(old, alignment.used) == _leftovers(new, alignment.links)
    sorted_old = _only_reordered(old, new)
    alignment.pair_blocks(_only_reordered(new, old), reordered)
    alignment.pair_by_place()
    slight |= {row for row, link in alignment.links.items() if link.kind == SAME} - certain
    alignment.pair_altered()
    _follow_closers(alignment, weak)
    altered = set(alignment.links)
    alignment.pair_by_place()
    return slight | {row for row, link in alignment.links.items() if row not in altered and link.kind != ALTERED}


def _restore(alignment: Alignment, weak: dict[int, int]) -> None:
    """Keep git's pairs where nothing better took them. A moved block gives back a tail that is needed where it was."""
    links, lines = alignment.links, alignment.new.lines
    heirs = {link.row: row for row, link in links.items()}
    for _ in range(2):  # a tail that is given back frees the lines that it had covered
        for row, old_row in weak.items():
            if row not in links and row - 1 in links and (heir := heirs.pop(old_row, None)) in links:
                offset, next_old = old_row - heir, links[row - 1].row + 1
                if next_old not in alignment.used and alignment.old.keys[next_old : next_old + 1] == [
                    alignment.new.keys[row]
                ]:
                    alignment.link(row, Link(next_old))  # the diff had only slid by a line
                    continue
                tail = [heir]
                while len(tail) < 8 and (after := tail[-1] + 1) in links and links[after].row == after + offset:
                    tail.append(after)
                if all(weight(lines[r]) < COMMON and links[r].strength for r in tail):
                    for each in tail:
                        alignment.unlink(each)
            if alignment.free(row, old_row):
                alignment.link(row, Link(old_row))


def _follow_closers(alignment: Alignment, weak: dict[int, int]) -> None:
    """A common line goes with the one before it, as when a block is indented and a new `}` takes its place."""
    links, keys = alignment.links, alignment.new.keys
    heirs = {link.row: row for row, link in links.items() if link.kind == REFORMATTED}
    for row, old_row in weak.items():
        after = heirs.get(old_row - 1, row) + 1
        displaced = row in links and links[row].row == old_row and row - 1 not in links and old_row - 1 in heirs
        if displaced and after not in links and keys[after] == keys[row]:
            alignment.unlink(row)
            alignment.link(after, Link(old_row, REFORMATTED))
            heirs[old_row] = after


def _leftovers(side: _Side, paired: Container[int]) -> list[int]:
    return sorted(side.keys[row] for row in side.changed if row not in paired)


def _only_reordered(side: _Side, other: _Side) -> set[int]:
    """The rows of each changed run whose every line is on the other side too."""
    keys = {other.keys[row] for row in other.changed}
    whole = (run for run in runs(side.changed) if all(side.keys[r] in keys or not side.lines[r].strip() for r in run))
    return {row for run in whole for row in run}
