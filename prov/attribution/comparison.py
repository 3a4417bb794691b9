"""A text aligned with one candidate, and the measures of that which `trust` goes by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterable
from functools import cached_property

from prov.attribution.candidates import Candidate
from prov.match.alignment import Alignment
from prov.match.text import Text, weight
from prov.model import ALTERED
from prov.tuning import COMMON


class Comparison:
    """Rows are the text's, and old rows the candidate's. Its alignment must be complete before it is measured."""

    def __init__(self, text: Text, candidate: Candidate, wanted: Collection[int], added: Container[int]) -> None:
        """`added` are those of the `wanted` rows that are new to the text."""
        self.text = text
        self.candidate = candidate
        self.wanted = wanted
        self.added = added
        self.alignment = Alignment(text, candidate.text, wanted)

    @cached_property
    def old_rows_by_call(self) -> dict[str, list[int]]:
        by_call: dict[str, list[int]] = {}
        for old_row, origin in self.candidate.origins.items():
            by_call.setdefault(origin.call, []).append(old_row)
        return by_call

    @cached_property
    def _rows_by_old_row(self) -> dict[int, list[int]]:
        """For the old rows that have an origin. One that was wrapped has several rows."""
        origins = self.candidate.origins
        found: dict[int, list[int]] = {}
        if origins:
            for row, pair in self.alignment.pairs.items():
                if pair.old_row in origins:
                    found.setdefault(pair.old_row, []).append(row)
        return found

    def rows_from(self, old_rows: Iterable[int]) -> list[int]:
        """The rows that some of a call's old rows have become."""
        return [row for old_row in old_rows for row in self._rows_by_old_row.get(old_row, ())]

    def count_found(self, old_rows: Iterable[int]) -> int:
        return sum(old_row in self.alignment.old_to_new for old_row in old_rows)

    def surviving_weight(self, old_rows: Iterable[int]) -> int:
        """The weight of those that are here unaltered. A line that only its place has paired says little."""
        total = 0
        for row in self.rows_from(old_rows):
            if self.alignment.pairs[row].kind == ALTERED:
                continue
            size = weight(self.text.lines[row])
            total += min(size, COMMON - 1) if row in self.alignment.placed else size
        return total

    def is_any_anchored(self, old_rows: Iterable[int]) -> bool:
        return any(map(self.alignment.anchoring, self.rows_from(old_rows)))

    def telling(self, old_rows: list[int]) -> list[int]:
        """These old rows without the common ones, unless there is nothing else."""
        return [old_row for old_row in old_rows if not self._is_common(old_row)] or old_rows

    def _is_common(self, old_row: int) -> bool:
        old = self.candidate.text
        if old.lines:
            return old.is_common(old_row)
        # A fingerprint weighs what an equal line here does.
        equal_rows = self.text.rows_of.get(old.keys[old_row])
        return bool(equal_rows and weight(self.text.lines[equal_rows[0]]) < COMMON)

    @cached_property
    def written(self) -> Counter[tuple[str, int]]:
        """How many lines each call has with each key."""
        return self._count(self.candidate.origins)

    @cached_property
    def surviving(self) -> Counter[tuple[str, int]]:
        """How many of those are here."""
        return self._count(self._rows_by_old_row)

    def _count(self, old_rows: Iterable[int]) -> Counter[tuple[str, int]]:
        origins = self.candidate.origins
        keys = self.candidate.text.keys
        return Counter((origins[old_row].call, keys[old_row]) for old_row in old_rows)
