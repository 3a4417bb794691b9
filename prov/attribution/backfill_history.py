"""Months of staged edits at once, in which one edit of a file and the next are often on different branches."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from functools import lru_cache

from prov.attribution.inherit import inherit
from prov.attribution.staged import StagedEdits
from prov.attribution.survival import Known
from prov.attribution.versions import Origins, Row, Scope
from prov.match.diff import between
from prov.match.follow import follow
from prov.match.text import COMMON, Text, weight
from prov.model import ALTERED
from prov.store.index import Index
from prov.store.note import unpack

_LIKELY = 6  # latest versions, among which the one that a text comes from is looked for
_RENAMED = 200  # changes of other files, among which a file's former name is looked for
_PIECE = 80
_DAY = 86400
_UNCOMMITTED = 2 * _DAY  # older work that the likeliest version lacks is left for its own commit to find


class BackfillHistory(StagedEdits):
    """`StagedEdits` aligns an unseen text with every version of its file, which is too slow for so many."""

    def __init__(self, db: sqlite3.Connection, index: Index) -> None:
        super().__init__(db, index, lambda path: b"")
        self._day = 0.0
        self._recognise = lru_cache(maxsize=64)(self._from_likeliest)  # type: ignore[method-assign]

    def revisit(self, time: float) -> None:
        """Look for code that came from another file among the changes that were recent then."""
        if self._day != (day := time // _DAY + 1):
            self._day, self._recent = day, self._latest(day * _DAY)

    def _trace(self, earlier: list[Row], group: list[Row]) -> None:
        """A long turn goes in pieces, since all the origins of a piece are held in memory."""
        for start in range(0, len(group), _PIECE):
            super()._trace(group[start - _PIECE // 2 : start] if start else earlier, group[start : start + _PIECE])

    def _elsewhere(self, telling: set[int], names: list[bytes], scope: Scope) -> Iterator[tuple[Row, set[int]]]:
        """Only for lines that no call wrote into the file itself. Among so many changes, a line or two is chance."""
        query = """SELECT born FROM changes JOIN calls ON calls.id = call
            WHERE path IN (?, ?) AND born NOTNULL AND started BETWEEN ? AND ?"""
        own = (unpack(born) for (born,) in self.db.execute(query, (*names, scope.since, scope.until)).fetchall())
        for row, shared in self._written_elsewhere(telling.difference(*own), names, scope):
            if len(shared) > 2 or 2 * len(shared) >= len(self._touched(row.id)[0]):
                yield row, shared

    def _from_likeliest(self, row: Row, scope: Scope) -> Origins:
        """Follow the diff from the closest version, then look further only for lines that some call has added."""
        rows = self._rows("path = ? AND changes.id < ? ORDER BY changes.id DESC LIMIT 100", row.name, row.id)
        for each in rows:
            if row.before in (each.before, each.after):
                return self._origins(each.id, each.after == row.before)
        text, keys = self._text(row.before), self._keys(row.before)
        had, left = self._followed(row, rows[:_LIKELY]) if rows else ({}, set(range(1, len(text.keys) - 1)))
        since = row.started - _UNCOMMITTED
        if not rows:  # the file may have had another name
            rows = self._rows("changes.id BETWEEN ? AND ? ORDER BY changes.id DESC", row.id - _RENAMED, row.id - 1)
        telling = {text.keys[n] for n in left if weight(text.lines[n]) >= COMMON}
        others = []
        for each in rows if telling else ():
            born = self._touched(each.id)[0] if each.started > since else ()
            if not telling.isdisjoint(born) and 2 * len(keys.intersection(born)) > len(born):
                other = self._text(each.after).keys  # without their text, only equal lines are paired
                telling.difference_update(other)
                others.append(Known(Text(other), self._origins(each.id, 1), same_file=each.name == row.name))
        return had | {n: claim.origin for n, claim in inherit(text, left, others).items() if claim.origin}

    def _followed(self, row: Row, versions: list[Row]) -> tuple[Origins, set[int]]:
        """The origins that the closest of some versions gives, and the lines that it lacks."""
        base = min(versions, key=lambda each: len(self._keys(row.before) ^ self._keys(each.after)))
        diff, known = between(row.path, self._data(base.after), self._data(row.before)), self._origins(base.id, 1)
        [followed] = follow([diff])
        numbers = enumerate(diff.old_numbers(len(self._text(row.before).keys) - 2))
        had = {n: known[old] for n, old in numbers if old in known and n not in followed.lines}
        had |= {n: known[s.line].after(s.kind) for n, s in followed.lines.items() if s and s.line in known}
        return had, {n for n, step in followed.lines.items() if not step or step.kind == ALTERED}
