"""Gives origins to the lines of each recorded text, one change after another.

A change's later text gets its origins from its earlier text and its diff. The earlier text is usually the later text of
the change before. Where a person or git has touched the file in between, it is recognised from the versions on record.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from math import inf

from prov.attribution.candidates import Candidate
from prov.attribution.candidates.staged import StagedVersions
from prov.attribution.claims import best_claims
from prov.attribution.records import Records, Scope, Version
from prov.git import history
from prov.match import conflicts
from prov.match.diff import UNCHANGED, Diff, between
from prov.match.follow import LineMap, follow
from prov.match.text import Text, key, weight
from prov.model import ALTERED, REFORMATTED, UNKNOWN, Origin
from prov.store.index import Index
from prov.store.traced_changes import StagedChange, TouchedKeys, Traced
from prov.tuning import COMMITS_BETWEEN_CALLS, DAYS_BETWEEN_CALLS, DISTINCTIVE, MOVE_LOOK_BACK

DAY = 86400
_CONFLICT_MARKER = b"<<<<<<< "
_BATCH = 5000
_ORDINARY_BYTES = 256 << 10  # of one change's two texts, compressed
_TRACED_BYTES = 2 << 20  # of larger changes that are traced together, such as a build's products


class StagedEdits:
    versions_class = StagedVersions

    def __init__(self, db: sqlite3.Connection, index: Index, read_file: Callable[[str], bytes]) -> None:
        """`read_file` reads a file of the working tree."""
        self.db = db
        self.index = index
        self.records = Records(db)
        self.versions = self.versions_class(self.records, index)
        self._read_file = read_file
        self._tip_at = lru_cache(maxsize=64)(partial(history.tip_at, index.repo))

    def has(self, path: str) -> bool:
        return self.records.changes.has(path)

    def advance(self, reached: Callable[[int], object] = lambda change_id: None) -> None:
        """Work out the origins in every change that lacks them. `reached` hears of each id that is done."""
        changes = self.records.changes
        self.records.first_untraced = inf
        while pending := changes.untraced(_BATCH):
            for _, turn in groupby(pending, lambda change: (change.turn, change.worktree)):
                for group in self._affordable_groups(list(turn)):
                    earlier = changes.earlier_in_turn(group[0], MOVE_LOOK_BACK)
                    self._trace(self._latest_affordable(earlier), group)
                    reached(group[-1].id)
        self.records.first_untraced = changes.last_traced() + 1

    def _cost(self, change: StagedChange) -> int:
        """The bytes of a large change's stored texts. Ordinary ones are free, so they are always traced together."""
        size = self.records.changes.stored_size(change)
        return size if size > _ORDINARY_BYTES else 0

    def _affordable_groups(self, changes: list[StagedChange]) -> Iterator[list[StagedChange]]:
        """A turn's changes in groups whose diffs fit in memory. One call's stay together."""
        group: list[StagedChange] = []
        spent = 0
        for change in changes:
            cost = self._cost(change)
            if group and cost and spent + cost > _TRACED_BYTES and change.call != group[-1].call:
                yield group
                group = []
                spent = 0
            group.append(change)
            spent += cost
        yield group

    def _latest_affordable(self, latest_first: list[StagedChange]) -> list[StagedChange]:
        """The earlier changes to look back at, oldest first: all the ordinary ones, and the latest large ones."""
        kept = []
        spent = 0
        for change in latest_first:
            cost = self._cost(change)
            spent += cost
            if not cost or spent <= _TRACED_BYTES:
                kept.append(change)
        return kept[::-1]

    def _trace(self, earlier: list[StagedChange], group: list[StagedChange]) -> None:
        """Trace some changes of one turn as one diff, since code may move between them and from `earlier` ones."""
        changes = earlier + group
        data = self.records.data
        diffs = [between(change.path, data(change.before), data(change.after)) for change in changes]
        line_maps = follow(diffs, parent=None)

        def trace_from(start: int) -> None:
            for at in range(start, len(changes)):
                self.records.unsaved[changes[at].id] = self._traced(changes, at, diffs[at], line_maps[at])

        trace_from(len(earlier))
        # Code is often written to its new place before it is taken from the old one, which takes a second pass.
        for at, line_map in enumerate(line_maps):
            if any(before and before.parent > at for before in line_map.predecessors.values()):
                trace_from(at)
                break
        self.records.save()
        self.versions.forget_recent()

    def _traced(self, changes: list[StagedChange], at: int, diff: Diff, line_map: LineMap) -> Traced:
        """The origins in the change `at` that index."""
        change = changes[at]
        base = partial(self._tip_at, change.branch, int(change.started))
        scope = Scope(change.worktree, self._read_file, base, below=change.id)
        before = self._recognise(change, scope)
        text = self.records.text(change.after)
        after = unchanged_origins(before, diff, line_map, text)

        sources = {at: before}
        written: dict[int, Origin | None] = {}  # with the origin of the line that each replaces
        for number, predecessor in line_map.predecessors.items():
            if predecessor is None:
                written[number] = None
                continue
            if predecessor.parent not in sources:
                sources[predecessor.parent] = self.records.origins(Version(changes[predecessor.parent], is_after=False))
            previous = sources[predecessor.parent].get(predecessor.line)
            if predecessor.kind == ALTERED:
                written[number] = previous
            elif previous:
                after[number] = previous.after(predecessor.kind)

        if not _are_a_formatters_blanks(written, line_map, text):
            after |= self._written_origins(change, written, text, scope)
        return Traced(before, after, _touched(diff, text))

    def _written_origins(
        self, change: StagedChange, written: dict[int, Origin | None], text: Text, scope: Scope
    ) -> dict[int, Origin]:
        earned = written.keys() if change.earned is None else written.keys() & set(map(int, change.earned.split()))
        origins = {number: Origin(change.call).replacing(written[number]) for number in earned}
        unearned = written.keys() - earned
        if not unearned:
            return origins
        # The rest may be another call's work, done meanwhile or brought back by git.
        candidates = self.versions.candidates((change.path, change.path), text, unearned, scope)
        claims = best_claims(text, unearned, candidates)
        for number in unearned:
            claim = claims.get(number)
            if claim is None or claim.kind == ALTERED:
                origins[number] = UNKNOWN
            elif claim.origin:
                origins[number] = claim.origin.after(claim.kind)
        return origins

    def _recognise(self, change: StagedChange, scope: Scope) -> dict[int, Origin]:
        """The origins in a change's earlier text."""
        origins = self.records.origins_in(change.path, change.before, scope)
        if origins is None:
            origins = self.records.origins_before_rename(change.before, scope)
        if origins is None and _CONFLICT_MARKER in self.records.data(change.before):
            origins = self._recognise_conflict(change, scope)
        return self._recognise_by_steps(change, scope) if origins is None else origins

    def _recognise_conflict(self, change: StagedChange, scope: Scope) -> dict[int, Origin] | None:
        """Each side by itself, since the markers part a line from its neighbours. None if there is no conflict."""
        sides = conflicts.sides(self.records.text(change.before))
        origins = {}
        for text, numbers in reversed(sides):  # ours has the last word
            for row, claim in self.versions.recognise(change.path, text, text.numbers, scope).items():
                if origin := claim.origin_now:
                    origins[numbers[row]] = origin
        return origins if sides else None

    def _recognise_by_steps(self, change: StagedChange, scope: Scope) -> dict[int, Origin]:
        origins: dict[int, Origin] = {}
        previous = None
        for text in self._way_to(change, scope):
            claims = self.versions.recognise(change.path, text, text.numbers, scope, previous)
            origins = {number: claim.origin.after(claim.kind) for number, claim in claims.items() if claim.origin}
            previous = Candidate(text, origins, expected={origin.call for origin in origins.values()})
        return origins

    def _way_to(self, change: StagedChange, scope: Scope) -> list[Text]:
        """A change's earlier text, after the commits that led to it since the last call. Short steps are surer."""
        way = [self.records.text(change.before)]
        recorded = self.versions.latest_texts(change.path, scope, COMMITS_BETWEEN_CALLS)
        if not recorded:
            return way
        start = min(recorded, key=way[0].distance_to)
        since = change.started - DAYS_BETWEEN_CALLS * DAY
        committed = history.latest(self.index.repo, scope.base(), change.path, COMMITS_BETWEEN_CALLS, since)
        for text in self.versions.git.texts(committed):
            longer_step = max(start.distance_to(text), text.distance_to(way[0]))
            if text.keys != way[0].keys and longer_step < start.distance_to(way[0]):
                way.insert(0, text)
        return way


def unchanged_origins(before: dict[int, Origin], diff: Diff, line_map: LineMap, text: Text) -> dict[int, Origin]:
    """The origins of the lines of `text` that a change has left alone."""
    if not before:
        return {}
    old_numbers = enumerate(diff.old_numbers(len(text.numbers)))
    return {number: before[old] for number, old in old_numbers if old in before and number not in line_map.predecessors}


def _are_a_formatters_blanks(written: Iterable[int], line_map: LineMap, text: Text) -> bool:
    has_formatted = any(before and before.kind == REFORMATTED for before in line_map.predecessors.values())
    return has_formatted and not text.weigh(written)


def _touched(diff: Diff, text: Text) -> TouchedKeys:
    added = list(diff.added().values())
    if sum(weight(line) >= DISTINCTIVE for line in added) < 2:  # such a change is found by the lines around it
        last_row = len(text.keys) - 1
        changed = {min(number, last_row) for sign, _, number, _ in diff.numbered() if sign != UNCHANGED}
        added += [text.lines[number] for number in text.landmarks(changed)]
    return TouchedKeys(_keys(added), _keys(list(diff.removed().values())))


def _keys(lines: list[bytes]) -> tuple[int, ...]:
    """The keys of the lines that have words, or of all lines if none has."""
    with_words = [line for line in lines if weight(line)]
    return tuple({key(line) for line in with_words or lines})
