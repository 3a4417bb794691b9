"""Decides whether prov can vouch that a person typed a line which no recorded call explains.

`human` must be earned. Two rules, in order, can take it away:

1. Git already had the line, in a commit that was squashed, picked, reset or reverted. It keeps the status it had there.
2. It came in during an agent's turn, or before prov was recording (see `store.doubts`).
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions
from prov.attribution.staged import StagedEdits
from prov.attribution.versions import Scope
from prov.match import outline
from prov.match.outline import Outline
from prov.match.text import Text, runs
from prov.model import Origin
from prov.store import doubts

if TYPE_CHECKING:
    from prov.match.outline import Likeness, Spot


class Rows(NamedTuple):
    """A file's rows, which count from 0, by what is said of them so far."""

    claimed: list[int]  # new, and taken for a person's
    credited: list[int]  # new, and explained otherwise
    old: list[int]


class Witness:
    def __init__(self, staged: StagedEdits, earlier: EarlierVersions) -> None:
        self.staged = staged
        self.earlier = earlier

    def checked(
        self, change: Changeset, path: str, text: Callable[[], Text], origins: Mapping[int, Origin], scope: Scope
    ) -> dict[int, Origin]:
        """The origins of a change's lines, without each claim of a person's that prov cannot vouch for."""
        new = change.new_lines(path, origins)
        claimed = sorted(number - 1 for number in new if origins[number].by_person)
        if not claimed:
            return dict(origins)
        file = Outline.of(b"\n".join(text().lines[1:]))
        credited = sorted(number - 1 for number in new if not origins[number].by_person)
        rows = Rows(claimed, credited, [row for row in range(len(file.keys)) if row + 1 not in new])

        in_git = self.earlier.origins(change, path, file, claimed, credited, scope.holds)
        doubted = self._doubted([path, change.diffs[path].old_path], file, rows, scope)
        checked = dict(origins)
        for row in claimed:
            origin = origins[row + 1]
            before = in_git.get(row)
            is_vouched = row not in doubted if before is None else before.by_person and before.edited == origin.edited
            if not is_vouched:
                checked[row + 1] = origin.unwitnessed()
        return checked

    @cached_property
    def _doubts(self) -> list[tuple[str, float, list[Spot]]]:
        return list(doubts.lines(self.staged.db))

    def _doubted(self, paths: Sequence[str], file: Outline, rows: Rows, scope: Scope) -> set[int]:
        if not doubts.whole_files(self.staged.db).isdisjoint(paths):
            return set(rows.claimed)
        found: set[int] = set()
        in_tree = set(Outline.of(scope.holds(paths[0])).keys)
        for time, spots in self._doubts_about(paths, file, rows, scope):
            is_old = time < self.staged.standing.time(scope.base()) + 1  # commits are timed in whole seconds
            if _is_left_out(spots, file, in_tree):
                found.update(outline.find(spots, file, rows.claimed, [outline.very_place]))
            else:
                found |= _doubted_rows(spots, file, rows, is_old)
        return found

    def _doubts_about(
        self, paths: Collection[str], file: Outline, rows: Rows, scope: Scope
    ) -> Iterator[tuple[float, list[Spot]]]:
        """The file's own doubts, and those of lines that have left other files and may have come here."""
        keys = {file.keys[row] for row in rows.claimed}
        landmarks = {file.keys[row] for row in file.landmarks()}
        others: dict[str, Outline] = {}
        for path, time, spots in self._doubts:
            if path in paths:
                yield time, spots
            elif any(spot.key in keys and not landmarks.isdisjoint((spot.key, *spot.landmarks())) for spot in spots):
                if path not in others:
                    others[path] = Outline.of(scope.holds(path))
                stayed = set(outline.find(spots, others[path], range(len(others[path].keys))).values())
                yield time, [spot.elsewhere() for index, spot in enumerate(spots) if index not in stayed]


def _is_left_out(spots: list[Spot], file: Outline, in_tree: set[int]) -> bool:
    """Whether a doubt is about work that the working tree has and this version lacks: later work, or unstaged."""
    long_lines = {spot.key for spot in spots if spot.is_long}
    return long_lines.isdisjoint(file.keys) and not long_lines.isdisjoint(in_tree)


def _has_new_line(spots: list[Spot], file: Outline, rows: Rows) -> bool:
    """Whether one of a doubt's long lines is new in a file. A copy of one that is still in its place does not count."""
    long_lines = [spot for spot in spots if spot.is_long]
    in_place = set(outline.find(long_lines, file, rows.old, [outline.same_neighbour]).values())
    new_keys = {file.keys[row] for row in (*rows.claimed, *rows.credited)}
    return any(spot.key in new_keys for index, spot in enumerate(long_lines) if index not in in_place)


def _doubted_rows(spots: list[Spot], file: Outline, rows: Rows, is_old: bool) -> set[int]:
    """The claimed rows that are the lines of one doubt. A line that is found among the other rows takes none of them.

    A doubt that `is_old`, from before the last commit, has most likely been committed or dropped. Its lines may then
    be old rows, and a short one is not looked for far from its place.
    """
    left = list(spots)
    taken: set[int] = set()

    def take(candidates: Sequence[int], ways: Sequence[Likeness]) -> None:
        pairs = outline.find(left, file, [row for row in candidates if row not in taken], ways)
        taken.update(pairs)
        paired = set(pairs.values())
        left[:] = [spot for index, spot in enumerate(left) if index not in paired]

    is_spent = is_old and not _has_new_line(spots, file, rows)
    is_committed = is_spent and any(spot.is_long for spot in spots)
    explained = [*rows.credited, *rows.old] if is_committed else rows.credited
    take([*explained, *rows.claimed], outline.IN_PLACE)
    if not is_committed:
        take([*rows.credited, *rows.claimed], [outline.same_neighbour])
    if not is_spent:
        # Git's diff may call the first line of a new block old, and an equal one after the block new.
        among_old = outline.find(left, file, rows.old, outline.IN_PLACE).values()
        beside = [row for run in runs(sorted(rows.claimed + rows.credited)) if taken.intersection(run) for row in run]
        shifted = [row for row in beside if row not in taken]
        taken.update(outline.find([left[index] for index in among_old], file, shifted, [outline.same_text]))
    take(rows.old, outline.IN_PLACE)
    take([*rows.credited, *rows.old] if is_spent else rows.credited, outline.CLOSE)
    if not is_committed:
        take(rows.claimed, outline.CLOSE if is_spent else outline.LOOSE)
    return taken.intersection(rows.claimed) | outline.rewrapped(left, file, rows.claimed)
