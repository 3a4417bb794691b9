"""Decides whether a call's work survives in a text, or a few of its lines are only there by chance."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from prov.lines.align import Alignment
from prov.lines.origin import ALTERED, Origin
from prov.lines.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, Text, runs, weight

_BOILERPLATE = 25  # lines at either end of a file, where any two files may have the same licence, imports or main


class Known(NamedTuple):
    """A text whose rows have origins.

    In a staged text, a row without one is a person's or older than every call. A `partial` one, such as a note, says
    nothing of such rows.
    """

    text: Text
    origins: Mapping[int, Origin]
    same_file: bool = True
    doubted: Container[str] = ()  # calls that count only if most of their work is here: it may have been abandoned
    elsewhere: int = 0  # lines of that work in files that are not here
    partial: bool = False
    unlinked: bool = False  # nothing says that it is this text's ancestor, so it must have no rival


class Survival:
    def __init__(self, alignment: Alignment, known: Known, added: Container[int]) -> None:
        """`added` are the wanted rows that are new to the text."""
        self.added = added
        self.alignment, self.known, self.links = alignment, known, alignment.links
        self.heirs: dict[int, list[int]] = {}
        for row, link in self.links.items():
            self.heirs.setdefault(link.row, []).append(row)

    def rows(self) -> Iterator[int]:
        """The wanted rows whose pairing can be believed."""
        known, wanted = self.known, self.alignment.wanted
        if not known.partial:
            yield from (row for row, link in self.links.items() if row in wanted and link.row not in known.origins)
        by_call: dict[str, list[int]] = {}
        for old, origin in known.origins.items():
            by_call.setdefault(origin.call, []).append(old)
        ends = self._ends()
        alive = {call for call, olds in by_call.items() if self._alive(olds, ends)}
        most, distinctive = self._doubted_work()
        # Work that is beyond doubt shows that this text is an ancestor, with all else that is in it.
        ancestor = distinctive or any(
            call not in known.doubted and self._worth(by_call[call]) >= DISTINCTIVE for call in alive
        )
        for call, olds in by_call.items():
            trusted, suspect = ancestor or call not in known.doubted, known.unlinked or call in known.doubted
            for run in runs(olds):
                rows = [row for old in run for row in self.heirs.get(old, ())]
                stretches = runs(row for row in rows if row in wanted)
                if new := [row for each in stretches if not (suspect and self._copied(each)) for row in each]:
                    mostly = 2 * self._found(run) > len(run) and self._worth(run) >= COMMON
                    if (trusted and (call in alive or mostly)) or ((trusted or most) and self._enclosed(run, rows)):
                        yield from new

    def _copied(self, rows: range) -> bool:
        """Whether the lines that are not new already account for every such line of the known text."""
        old, new, added = self.known.text, self.alignment.new, self.added
        keys = {new.keys[row] for row in [row for row in rows if weight(new.lines[row]) >= COMMON] or rows}
        return bool(old.lines) and all(
            0 < len(old.rows_of.get(key, ())) <= sum(row not in added for row in new.rows_of[key]) for key in keys
        )

    def _worth(self, olds: Iterable[int]) -> int:
        rows = (row for old in olds for row in self.heirs.get(old, ()))
        return self.alignment.new.weigh(row for row in rows if self.links[row].kind != ALTERED)

    def _found(self, olds: Iterable[int]) -> int:
        return sum(old in self.alignment.used for old in olds)

    def _telling(self, olds: list[int]) -> list[int]:
        """Without the common lines, unless there is nothing else. A fingerprint weighs what its twin here does."""
        old, new = self.known.text, self.alignment.new

        def common(row: int) -> bool:
            twins = new.rows_of.get(old.keys[row], [])[:1]
            return old.weigh([row]) < COMMON if old.lines else bool(twins) and new.weigh(twins) < COMMON

        return [row for row in olds if not common(row)] or olds

    def _ends(self) -> set[int]:
        """The old rows of a short block that starts or ends both texts."""
        ends: set[int] = set()
        for row, step in ((0, 1), (len(self.alignment.new.keys) - 1, -1)):
            if (link := self.links.get(row)) and link.strength <= _BOILERPLATE:
                ends.update(range(link.row, link.row + step * link.strength, step))
        return ends

    def _alive(self, olds: list[int], ends: set[int]) -> bool:
        if self._worth(old for old in olds if old not in ends) >= DISTINCTIVE:
            return True
        telling = self._telling(olds)
        return self._found(olds) == len(olds) or (2 * self._found(telling) > len(telling) and self._worth(olds) > 0)

    def _enclosed(self, run: range, rows: list[int]) -> bool:
        """What is left of the run stands between lines that stood on either side of it, with nothing else there."""
        before, after = min(rows) - 1, max(rows) + 1
        if not all(row in self.links for row in range(before + 1, after + 1)) or self.links[after].row < run.stop:
            return False
        if before in self.links:
            return self.links[before].row < run.start
        # A block leaves out the closing lines that it starts with, and only wanted ones are paired afterwards.
        return self.alignment.new.keys[before] == self.known.text.keys[run.start - 1] >= 0

    def _doubted_work(self) -> tuple[bool, bool]:
        """Whether most of the doubted work is here, and whether enough of it is to rule out chance."""
        known, wanted, links = self.known, self.alignment.wanted, self.links
        doubted = [
            old
            for old, origin in known.origins.items()
            if origin.call in known.doubted and all(row in wanted for row in self.heirs.get(old, ()))
        ]
        telling = self._telling(doubted)
        most = 2 * self._found(telling) >= len(telling) + known.elsewhere
        worded = (row for row in wanted if weight(self.alignment.new.lines[row]))
        explains_all = all(row in links and links[row].row in known.origins for row in worded)
        return most, (most or explains_all) and self._worth(doubted) >= DISTINCTIVE_ELSEWHERE
