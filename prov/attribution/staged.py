"""The recorded edits as a chain of texts whose lines have origins."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

from prov.attribution.inherit import inherit
from prov.attribution.survival import Known
from prov.attribution.versions import Origins, Row, Scope, Versions
from prov.git import history
from prov.match.diff import Diff, between
from prov.match.follow import Followed, follow
from prov.match.text import DISTINCTIVE, Text, key, weight
from prov.model import ALTERED, REFORMATTED, UNKNOWN, Origin
from prov.store import db as staging
from prov.store.index import Index
from prov.store.note import pack

_LOOK_BACK = 40  # earlier changes of a turn, between which code may have moved
_BATCH = 5000
_ORDINARY_BYTES = 256 << 10  # of one change's two texts, compressed
_TRACED_BYTES = 2 << 20  # of larger changes that are traced together, such as a build's products
_STOPS = 4  # commits of a file that are followed between two calls
_FORTNIGHT = 14 * 86400


class StagedEdits(Versions):
    def __init__(self, db: sqlite3.Connection, index: Index, holds: Callable[[str], bytes]) -> None:
        """`holds` reads a file of the working tree."""
        super().__init__(db, index)
        self._holds = holds
        self._tip = lru_cache(maxsize=64)(partial(history.tip_at, self.repo))

    def advance(self, reached: Callable[[int], object] = int) -> None:
        """Work out the origins in every change that lacks them. `reached` hears of each id that is done."""
        self._untraced = float("inf")
        while pending := self._rows("traced IS NULL ORDER BY changes.id LIMIT ?", _BATCH):
            for (turn, worktree), rows in groupby(pending, lambda row: (row.turn, row.worktree)):
                for group in self._affordable(list(rows)):
                    where = "changes.id BETWEEN ? AND ? AND turn = ? AND worktree = ? ORDER BY changes.id DESC"
                    earlier = self._rows(where, group[0].id - _LOOK_BACK, group[0].id - 1, turn, worktree)
                    self._trace(self._latest_affordable(earlier), group)
                    reached(group[-1].id)
        [self._untraced] = self.db.execute("SELECT ifnull(max(id), 0) + 1 FROM changes WHERE traced NOTNULL").fetchone()

    def _cost(self, row: Row) -> int:
        """The bytes of a large change's stored texts. Ordinary ones are free, so they are always traced together."""
        query = "SELECT ifnull(sum(length(data)), 0) FROM texts WHERE id IN (?, ?)"
        [size] = self.db.execute(query, (row.before, row.after)).fetchone()
        return int(size) if size > _ORDINARY_BYTES else 0

    def _affordable(self, rows: list[Row]) -> Iterator[list[Row]]:
        """A turn's changes in groups whose diffs fit in memory. One call's stay together."""
        group: list[Row] = []
        spent = 0
        for row in rows:
            cost = self._cost(row)
            if group and cost and spent + cost > _TRACED_BYTES and row.call != group[-1].call:
                yield group
                group = []
                spent = 0
            group.append(row)
            spent += cost
        yield group

    def _latest_affordable(self, latest_first: list[Row]) -> list[Row]:
        """The earlier changes to look back at, oldest first: all the ordinary ones, and the latest large ones."""
        kept = []
        spent = 0
        for row in latest_first:
            cost = self._cost(row)
            spent += cost
            if not cost or spent <= _TRACED_BYTES:
                kept.append(row)
        return kept[::-1]

    def _trace(self, earlier: list[Row], group: list[Row]) -> None:
        rows = earlier + group
        diffs = [between(r.path, self._data(r.before), self._data(r.after))._replace(old_path=str(r.id)) for r in rows]
        followed = follow(diffs)
        # Code is often written to its new place before it is taken from the old one, which takes a second pass.
        ahead = [
            at
            for at, (row, each) in enumerate(zip(rows, followed, strict=True))
            if any(step and int(step.path) > row.id for step in each.lines.values())
        ]
        for start in (len(earlier), *ahead[:1]):
            for row, diff, each in zip(rows[start:], diffs[start:], followed[start:], strict=True):
                self._carry(row, diff, each)
        updates = []
        for number, (had, has, born, gone) in self._unsaved.items():
            traced = json.dumps([_runs(had), _runs(has)], separators=(",", ":"))
            updates.append((traced, born, gone, number))
        with staging.begin(self.db):
            self.db.executemany("UPDATE changes SET traced = ?, born = ?, gone = ? WHERE id = ?", updates)
        self._unsaved.clear()
        self.__dict__.pop("_recent", None)

    def _carry(self, row: Row, diff: Diff, followed: Followed) -> None:
        scope = Scope(row.worktree, self._holds, partial(self._tip, row.branch, int(row.started)), below=row.id)
        had = self._recognise(row, scope)
        after = self._text(row.after)
        old_numbers = diff.old_numbers(len(after.keys) - 2) if had else ()
        has = {n: had[old] for n, old in enumerate(old_numbers) if old in had and n not in followed.lines}
        sources = {row.id: had}
        new: dict[int, Origin | None] = {}  # what each line that the call may have written replaces
        for number, step in followed.lines.items():
            if step and int(step.path) not in sources:
                sources[int(step.path)] = self._origins(int(step.path), 0)
            previous = sources[int(step.path)].get(step.line) if step else None
            if not step or step.kind == ALTERED:
                new[number] = previous
            elif previous:
                has[number] = previous.after(step.kind)
        formatted = any(step and step.kind == REFORMATTED for step in followed.lines.values())
        if formatted and not after.weigh(new):
            new.clear()  # a formatter's blank lines
        earned = new.keys() if row.earned is None else set(map(int, row.earned.split()))
        # What the call does not earn may be another call's work, done meanwhile or brought back by git.
        unearned = new.keys() - earned
        claims = inherit(after, unearned, self.versions(row.path, after, unearned, scope)) if unearned else {}
        for number, previous in new.items():
            if number in earned:
                has[number] = Origin(row.call).replacing(previous)
            elif (claim := claims.get(number)) is None or claim.kind == ALTERED:
                has[number] = UNKNOWN
            elif claim.origin:
                has[number] = claim.origin.after(claim.kind)
        added = list(diff.added().values())
        if sum(weight(line) >= DISTINCTIVE for line in added) < 2:  # such a change is found by the lines around it
            changed = {min(new, len(after.keys) - 1) for sign, _, new, _ in diff.numbered() if sign != b" "}
            added += [after.lines[number] for number in after.landmarks(changed)]
        self._unsaved[row.id] = had, has, _keys(added), _keys(diff.removed().values())

    def _recognise(self, row: Row, scope: Scope) -> Origins:
        """The origins in a change's earlier text, which a person or git may have touched since the last call."""
        if (origins := self.identical(row.name, row.before, scope)) is not None:
            return origins
        known: list[Known] = []
        for text in self._way_to(row, scope):
            claims = self.recognise(row.path, text, range(1, len(text.keys) - 1), scope, *known)
            origins = {number: claim.origin.after(claim.kind) for number, claim in claims.items() if claim.origin}
            known = [Known(text, origins, expected={origin.call for origin in origins.values()})]
        return origins or {}

    def _way_to(self, row: Row, scope: Scope) -> list[Text]:
        """A change's earlier text, after the commits that led to it since the last call. Short steps are surer."""
        way = [self._text(row.before)]
        if recorded := [self._text(each.after) for each in self._within(scope, "path = ?", [row.name], _STOPS)]:
            start = min(recorded, key=way[0].apart)
            names = history.latest(self.repo, scope.base(), row.path, _STOPS, row.started - _FORTNIGHT)
            for text in self.standing.texts(names):
                if text.keys != way[0].keys and max(start.apart(text), text.apart(way[0])) < start.apart(way[0]):
                    way.insert(0, text)
        return way


def _keys(lines: Iterable[bytes]) -> bytes:
    """The keys of the lines that have words, or of all lines if none has."""
    lines = list(lines)
    return pack(tuple({key(line) for line in [line for line in lines if weight(line)] or lines}))


def _runs(origins: Mapping[int, Origin]) -> list[list[Any]]:
    """[first line, count, origin] for each stretch of lines with one origin."""
    runs: list[list[Any]] = []
    for number, origin in sorted(origins.items()):
        if runs and runs[-1][2] == origin and runs[-1][0] + runs[-1][1] == number:
            runs[-1][1] += 1
        else:
            runs.append([number, 1, tuple(origin)])
    return runs
