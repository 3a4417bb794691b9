"""Decides whether prov can vouch that a person typed a line which no recorded call explains.

`human` must be earned. Two rules, in order, can take it away:

1. Git already had the line, in a commit that was squashed, picked, reset or reverted. It keeps the status it had there.
2. It came in during an agent's turn, or before prov was recording (see `store.doubts`).
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

from prov.attribution import doubted_rows
from prov.attribution.blame import Blame
from prov.attribution.candidates import LazyText
from prov.attribution.changeset import Changeset
from prov.attribution.doubted_rows import Rows
from prov.attribution.earlier_versions import EarlierVersions, InGit
from prov.attribution.records import Scope
from prov.attribution.rules import Rule, Trace
from prov.attribution.staged import StagedEdits
from prov.git import partial_clone
from prov.git.repo import FILE_LIMIT
from prov.match import outline
from prov.match.outline import Outline, Spot
from prov.model import HUMAN, Origin
from prov.store import doubts


class Witness:
    def __init__(self, staged: StagedEdits, earlier: EarlierVersions) -> None:
        self.staged = staged
        self.earlier = earlier

    def checked(
        self,
        change: Changeset,
        path: str,
        text: LazyText,
        origins: Mapping[int, Origin],
        scope: Scope,
        blame: Blame,
        trace: Trace,
    ) -> dict[int, Origin]:
        """The origins of a change's lines, without each claim of a person's that prov cannot vouch for."""
        checked = dict(origins)
        new = change.new_lines(path, origins)
        claimed = sorted(number - 1 for number in new if origins[number].by_person)
        if not claimed:
            return checked
        file = Outline.of(b"\n".join(text().lines[1:]))
        credited = sorted(number - 1 for number in new if not origins[number].by_person)
        rows = Rows(claimed, credited, old=[row for row in range(len(file.keys)) if row + 1 not in new])

        in_git = self.earlier.origins(change, path, file, rows, scope, blame)
        doubted = self._doubted([path, change.diffs[path].old_path], file, rows, scope)
        if all(file.sizes[row] < outline.LANDMARK for row in in_git):
            # Short lines alone do not show that git brought them in during a turn. The agent may have typed them.
            in_git = {row: before for row, before in in_git.items() if row not in doubted}
        for row in claimed:
            origin = origins[row + 1]
            checked[row + 1], rule = _check(origin, in_git.get(row), row in doubted)
            if origin == HUMAN:
                trace.decided(row + 1, rule)
        return checked

    @cached_property
    def _doubts(self) -> list[tuple[str, float, list[Spot]]]:
        return list(doubts.lines(self.staged.db))

    def _doubted(self, paths: Sequence[str], file: Outline, rows: Rows, scope: Scope) -> set[int]:
        if not doubts.whole_files(self.staged.db).isdisjoint(paths):
            return set(rows.claimed)
        found: set[int] = set()
        in_tree = set(Outline.of(scope.read_file(paths[0])).keys)
        for time, spots in self._doubts_about(paths, file, rows, scope):
            is_old = time < self.staged.versions.git.time(scope.base()) + 1  # commits are timed in whole seconds
            found |= doubted_rows.find(spots, file, rows, in_tree, is_old)
        return found

    def _doubts_about(
        self, paths: Collection[str], file: Outline, rows: Rows, scope: Scope
    ) -> Iterator[tuple[float, list[Spot]]]:
        """The file's own doubts, and those of lines that have left other files and may have come here."""
        keys = {file.keys[row] for row in rows.claimed}
        landmarks = {file.keys[row] for row in file.landmarks()}
        versions_of = cache(partial(self._versions_of, scope))
        for path, time, spots in self._doubts:
            if path in paths:
                yield time, spots
            elif any(spot.key in keys and not landmarks.isdisjoint((spot.key, *spot.landmarks())) for spot in spots):
                stayed = set.intersection(*(_found_in(version, spots) for version in versions_of(path)))
                yield time, [spot.elsewhere() for index, spot in enumerate(spots) if index not in stayed]

    def _versions_of(self, scope: Scope, path: str) -> list[Outline]:
        """Another file as it is now, and in the commit. A line that left it may have come back since."""
        texts = [scope.read_file(path)]
        if scope.commit:
            with partial_clone.skip_if_missing():
                texts.append(next(self.staged.index.repo.objects([f"{scope.commit}:{path}"], FILE_LIMIT)) or b"")
        return list(map(Outline.of, texts))


def _found_in(text: Outline, spots: list[Spot]) -> set[int]:
    """The indexes of the spots whose lines a text has."""
    return set(outline.find(spots, text, range(len(text.keys))).values())


def _check(claimed: Origin, in_git: InGit | None, is_doubted: bool) -> tuple[Origin, Rule]:
    """Where git had the line, it is a person's only as far as it was there."""
    if in_git is None:
        return (claimed.unwitnessed(), Rule.UNWITNESSED) if is_doubted else (claimed, Rule.WATCHED)
    before = in_git.origin
    if claimed == HUMAN and in_git.is_certain and before.by_agent:
        return before._replace(recovered=True, earlier=()), Rule.BROUGHT_BY_GIT
    if before.by_person and before.edited == claimed.edited:
        return claimed, Rule.WATCHED
    return claimed.unwitnessed(), Rule.ALREADY_IN_GIT
