"""Decides whether prov can vouch that a person typed a line which no recorded call explains.

`human` must be earned. Two rules, in order, can take it away:

1. Git already had the line, in a commit that was squashed, picked, reset or reverted. It keeps the status it had there.
2. It came in during an agent's turn, or before prov was recording (see `store.doubts`).
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from prov.blame.change import Change
from prov.lines import outline
from prov.lines.origin import ALTERED, Origin
from prov.lines.outline import Outline
from prov.lines.text import Text
from prov.settle.earlier_versions import EarlierVersions
from prov.settle.versions import Scope
from prov.store import doubts

if TYPE_CHECKING:
    from prov.lines.outline import Spot

_ELSEWHERE = 0  # stands for the edge of another file, which is no landmark in this one


class Witness:
    def __init__(self, db: sqlite3.Connection, earlier: EarlierVersions) -> None:
        self.db = db
        self.earlier = earlier

    def checked(
        self, change: Change, path: str, text: Callable[[], Text], origins: Mapping[int, Origin], scope: Scope
    ) -> dict[int, Origin]:
        """The origins of a change's lines, without each claim of a person's that prov cannot vouch for."""
        steps = change.followed[path].lines
        new = {number for number, step in steps.items() if not step or step.kind == ALTERED}
        # A line that git calls unchanged is among the origins only if it has been found to be another.
        new |= {number for number, origin in origins.items() if number not in steps and not origin.by_agent}
        claimed = {number for number in new & origins.keys() if origins[number].by_person}
        if not claimed:
            return dict(origins)
        file = Outline.of(b"\n".join(text().lines[1:]))
        credited = {number for number in new & origins.keys() if number not in claimed}
        rows = _Rows(claimed, credited, len(file.keys))

        in_git = self.earlier.origins(change, path, file, rows.claimed)
        doubted = self._doubted([path, change.diffs[path].old_path], file, rows, scope)
        checked = dict(origins)
        for row in rows.claimed:
            origin = origins[row + 1]
            before = in_git.get(row)
            is_vouched = row not in doubted if before is None else before.by_person and before.edited == origin.edited
            if not is_vouched:
                checked[row + 1] = origin.unwitnessed()
        return checked

    @cached_property
    def _doubts(self) -> list[tuple[str, list[Spot]]]:
        return list(doubts.lines(self.db))

    def _doubted(self, paths: Collection[str], file: Outline, rows: _Rows, scope: Scope) -> set[int]:
        if not doubts.whole_files(self.db).isdisjoint(paths):
            return set(rows.claimed)
        found: set[int] = set()
        for spots in self._doubts_about(paths, file, rows, scope):
            pairs = outline.find(spots, file, rows.likeliest_first(spots, file), outline.LOOSE)
            paired = set(pairs.values())
            vanished = [spot for index, spot in enumerate(spots) if index not in paired]
            found |= pairs.keys() | outline.rewrapped(vanished, file, rows.claimed)
        return found

    def _doubts_about(self, paths: Collection[str], file: Outline, rows: _Rows, scope: Scope) -> Iterator[list[Spot]]:
        """The file's own doubts, and those of lines that have left other files and may have come here."""
        keys = {file.keys[row] for row in rows.claimed}
        landmarks = {file.keys[row] for row in file.landmarks()}
        others: dict[str, Outline] = {}
        for path, spots in self._doubts:
            if path in paths:
                yield spots
            elif any(spot[0] in keys and not landmarks.isdisjoint(spot[:1] + spot[2:]) for spot in spots):
                if path not in others:
                    others[path] = Outline.of(scope.holds(path))
                stayed = set(outline.find(spots, others[path], range(len(others[path].keys))).values())
                yield [_without_edges(spot) for index, spot in enumerate(spots) if index not in stayed]


class _Rows:
    """A file's rows by what is said of them: `claimed` for a person, `credited` to others, and `old`."""

    def __init__(self, claimed: set[int], credited: set[int], count: int) -> None:
        """It is given line numbers, which count from 1."""
        self.claimed = sorted(number - 1 for number in claimed)
        self.credited = sorted(number - 1 for number in credited)
        self.old = [row for row in range(count) if row + 1 not in claimed and row + 1 not in credited]

    def likeliest_first(self, spots: list[Spot], file: Outline) -> list[int]:
        """Where a doubted line fits several rows alike, it is an old one only if its work has been committed."""
        old_keys = {file.keys[row] for row in self.old}
        long_lines = [spot for spot in spots if outline.is_long(spot)]
        is_committed = 2 * sum(spot[0] in old_keys for spot in long_lines) > len(long_lines)
        if is_committed:
            return [*self.credited, *self.old, *self.claimed]
        return [*self.credited, *self.claimed, *self.old]


def _without_edges(spot: Spot) -> Spot:
    above, higher, below, lower = (_ELSEWHERE if key == outline.EDGE else key for key in spot[2:])
    return spot[0], spot[1], above, higher, below, lower
