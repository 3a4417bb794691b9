"""Months of staged edits at once, in which one edit of a file and the next are often on different branches.

`StagedEdits` aligns a text that it has not seen with every version of its file, which is too slow for so many.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator

from prov.attribution.candidates import Candidate
from prov.attribution.candidates.staged import Names, StagedVersions
from prov.attribution.claims import best_claims
from prov.attribution.records import Scope, Version
from prov.attribution.staged import DAY, StagedEdits, unchanged_origins
from prov.match.diff import between
from prov.match.follow import follow
from prov.match.text import Text, weight
from prov.model import Origin
from prov.store.index import Index
from prov.store.traced_changes import StagedChange
from prov.tuning import COMMON, LIKELY_VERSIONS, MOVE_LOOK_BACK, MOVED_LINES, RENAME_LOOK_BACK, UNCOMMITTED_DAYS

_PIECE = 2 * MOVE_LOOK_BACK  # changes that are traced together
_MOST_EARLIER = 100  # changes of a file that are searched


class _BackfillVersions(StagedVersions):
    def _in_other_files(self, keys: set[int], names: Names, scope: Scope) -> Iterator[tuple[StagedChange, set[int]]]:
        """Only for lines that no call wrote into the file itself. Among so many changes, a line or two is chance."""
        foreign = keys - self.records.changes.added_to(names, self.records.window(scope))
        for change, shared in self._written_in_other_files(foreign, names, scope):
            if len(shared) >= MOVED_LINES or 2 * len(shared) >= len(self.records.touched(change).added):
                yield change, shared


class BackfillHistory(StagedEdits):
    versions_class = _BackfillVersions

    def __init__(self, db: sqlite3.Connection, index: Index) -> None:
        super().__init__(db, index, lambda path: b"")
        self._day = 0.0

    def revisit(self, time: float) -> None:
        """Look for code that came from another file among the changes that were recent then."""
        day = time // DAY + 1
        if day != self._day:
            self._day = day
            self.versions.load_recent(until=day * DAY)

    def _trace(self, earlier: list[StagedChange], group: list[StagedChange]) -> None:
        """A long turn goes in pieces, since all the origins of a piece are held in memory."""
        for start in range(0, len(group), _PIECE):
            before = group[start - MOVE_LOOK_BACK : start] if start else earlier
            super()._trace(before, group[start : start + _PIECE])

    def _recognise(self, change: StagedChange, scope: Scope) -> dict[int, Origin]:
        """Follow the diff from the closest version, then look further only for lines that some call has added."""
        earlier = self.records.changes.earlier_of_file(change, _MOST_EARLIER)
        for other in earlier:
            if change.before in (other.before, other.after):
                return self.records.origins(Version(other, is_after=other.after == change.before))
        text = self.records.text(change.before)
        if earlier:
            origins, unexplained = self._from_closest(change, earlier[:LIKELY_VERSIONS])
        else:  # the file may have had another name
            origins = {}
            unexplained = set(text.numbers)
            earlier = self.records.changes.just_before(change, RENAME_LOOK_BACK)
        claims = best_claims(text, unexplained, self._uncommitted_work(change, unexplained, earlier))
        return origins | {number: claim.origin for number, claim in claims.items() if claim.origin}

    def _from_closest(self, change: StagedChange, earlier: list[StagedChange]) -> tuple[dict[int, Origin], set[int]]:
        """The origins that the closest of some versions gives a change's earlier text, and the lines that it lacks."""
        records = self.records
        closest = min(earlier, key=lambda other: len(records.keys(change.before) ^ records.keys(other.after)))
        known = records.origins(Version(closest, is_after=True))
        diff = between(change.path, records.data(closest.after), records.data(change.before))
        (line_map,) = follow([diff])
        origins = unchanged_origins(known, diff, line_map, records.text(change.before))
        for number, before in line_map.predecessors.items():
            if before and before.line in known:
                origins[number] = known[before.line].after(before.kind)
        return origins, line_map.written()

    def _uncommitted_work(self, change: StagedChange, rows: set[int], earlier: list[StagedChange]) -> list[Candidate]:
        """The recent versions that added some of these rows, and most of whose new lines are in the text."""
        text = self.records.text(change.before)
        keys = self.records.keys(change.before)
        sought = {text.keys[row] for row in rows if weight(text.lines[row]) >= COMMON}
        candidates = []
        for other in earlier:
            if not sought or other.started <= change.started - UNCOMMITTED_DAYS * DAY:
                continue
            added = self.records.touched(other).added
            if sought.isdisjoint(added) or 2 * len(keys.intersection(added)) <= len(added):
                continue
            fingerprints = Text(self.records.text(other.after).keys)  # without their text, only equal lines are paired
            sought.difference_update(fingerprints.keys)
            origins = self.records.origins(Version(other, is_after=True))
            candidates.append(Candidate(fingerprints, origins, same_file=other.path == change.path))
        return candidates
