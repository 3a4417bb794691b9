"""Staged edits, for months of them at once, in which one edit of a file and the next are often on different branches."""

from __future__ import annotations

import sqlite3
from functools import lru_cache

from prov.lines.diff import between, follow
from prov.lines.inherit import inherit
from prov.lines.origin import ALTERED
from prov.lines.text import COMMON, Text, weight
from prov.settle.staged import Origins, Row, Scope, Staged
from prov.store.index import Index

_LIKELY = 6  # latest versions, among which the one that a text comes from is looked for
_UNCOMMITTED = 2 * 86400  # older work that the likeliest version lacks is left for its own commit to find


class Past(Staged):
    """`Staged` aligns a text that it has not seen with every version of its file, which is too slow for so many."""

    def __init__(self, db: sqlite3.Connection, index: Index) -> None:
        super().__init__(db, index, lambda path: b"")
        self._keys = lru_cache(maxsize=64)(lambda name: frozenset(self._text(name).keys))
        self._recognise = lru_cache(maxsize=64)(self._from_likeliest)  # type: ignore[method-assign, assignment]

    def _from_likeliest(self, row: Row, scope: Scope) -> Origins:
        """Follow the diff from the closest version, then look further only for lines that some call has added."""
        rows = self._rows("path = ? AND changes.id < ? ORDER BY changes.id DESC LIMIT 100", row.name, row.id)
        if not self._data(row.before):
            return {}
        if not rows or any(row.before in (each.before, each.after) for each in rows):
            return super()._recognise(row, scope)
        text, keys = self._text(row.before), self._keys(row.before)
        base = min(rows[:_LIKELY], key=lambda each: len(keys ^ self._keys(each.after)))
        diff, known = between(row.path, self._data(base.after), self._data(row.before)), self._origins(base.id, 1)
        [followed] = follow([diff])
        numbers = enumerate(diff.old_numbers(len(text.keys) - 2))
        had = {n: known[old] for n, old in numbers if old in known and n not in followed.lines}
        had |= {n: known[s.line].after(s.kind) for n, s in followed.lines.items() if s and s.line in known}

        left = {n for n, step in followed.lines.items() if not step or step.kind == ALTERED}
        telling = {text.keys[n] for n in left if weight(text.lines[n]) >= COMMON}
        others = []
        for each in rows if telling else ():
            if each.started > row.started - _UNCOMMITTED and not telling.isdisjoint(self._touched(each.id)[0]):
                telling -= self._keys(each.after)
                other = self._known(each, 1, scope)
                others.append(other._replace(text=Text(other.text.keys)))  # without their text, only equal lines pair
        claims = inherit(text, left, others)
        return had | {n: claim.origin for n, claim in claims.items() if claim.origin}
