"""Decides whether a call's work survives in a text, or a few of its lines are only there by chance."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from prov.match.align import HELD, Alignment
from prov.match.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, Text, runs, weight
from prov.model import ALTERED, Origin

_BOILERPLATE = 25  # lines at either end of a file, where any two files may have the same licence, imports or main


class Known(NamedTuple):
    """A text whose rows have origins.

    In a staged text, a row without one is a person's or older than every call. A `partial` one, such as a note, says
    nothing of such rows.
    """

    text: Text
    origins: Mapping[int, Origin]
    same_file: bool = True
    doubted: Mapping[str, str] = {}  # calls, with the piece of work that each is part of: it may have been abandoned
    elsewhere: Callable[[str], int] = lambda _: 0  # lines of such a piece of work in other files, that are not here
    expected: Container[str] = ()  # calls that are known to be alive, however little of them is here
    partial: bool = False
    unlinked: bool = False  # nothing says that it is this text's ancestor, so it must have no rival
    later: bool = False  # it is nearer to this text than the parent commit's is


class Survival:
    def __init__(self, alignment: Alignment, known: Known, added: Container[int]) -> None:
        """`added` are the wanted rows that are new to the text."""
        self.added = added
        self.alignment, self.known, self.links = alignment, known, alignment.links

    @cached_property
    def heirs(self) -> dict[int, list[int]]:
        """For each old row that a call wrote, the new rows."""
        heirs: dict[int, list[int]] = {}
        for row, link in self.links.items() if self.known.origins else ():
            if link.row in self.known.origins:
                heirs.setdefault(link.row, []).append(row)
        return heirs

    @cached_property
    def written(self) -> Counter[tuple[str, int]]:
        """How many lines each call has with each key."""
        return Counter((origin.call, self.known.text.keys[old]) for old, origin in self.known.origins.items())

    @cached_property
    def surviving(self) -> Counter[tuple[str, int]]:
        return Counter((self.known.origins[old].call, self.known.text.keys[old]) for old in self.heirs)

    def rows(self) -> Iterator[tuple[int, bool]]:
        """The wanted rows whose pairing can be believed, and whether the work that each is part of is beyond doubt."""
        known, wanted = self.known, self.alignment.wanted
        paired = {row: self.links[row].row for row in wanted if row in self.links}
        yield from ((row, True) for row, old in paired.items() if old not in known.origins and not known.partial)
        asked = {known.origins[old].call for old in paired.values() if old in known.origins}
        by_call: dict[str, list[int]] = {}
        for old, origin in known.origins.items() if asked else ():
            by_call.setdefault(origin.call, []).append(old)
        ends = self._ends()
        alive = cache(lambda call: call in known.expected or self._alive(by_call[call], ends))
        pending = {call for call in by_call if call not in known.doubted and call not in known.expected}
        # Where none of the pending work is here as it was, the lines that are missing suggest that it was discarded.
        telling = self._telling([old for call in pending for old in by_call[call]]) if asked & pending else []
        missing = set() if self._worth(telling) else set(telling) - self.alignment.heirs.keys()
        # Work that is beyond doubt shows that this text is an ancestor, with all else that is in it.
        ancestor = asked.isdisjoint(known.doubted)
        ancestor = ancestor or any(self._worth(by_call[call]) >= DISTINCTIVE and alive(call) for call in pending)
        votes = {} if ancestor else self._votes(by_call)
        ancestor = ancestor or sum(worth for _, worth in votes.values()) >= DISTINCTIVE_ELSEWHERE
        for call in asked:
            trusted, suspect = ancestor or call not in known.doubted, known.unlinked or call in known.doubted
            remnants, worth = (True, DISTINCTIVE) if trusted else votes[known.doubted[call]]
            sure = worth >= DISTINCTIVE and not (missing and call in pending)
            settled = any(row not in wanted for each in by_call[call] for row in self.heirs.get(each, ()))
            for run in runs(by_call[call]):
                rows = [row for old in run for row in self.heirs.get(old, ())]
                stretches = runs(row for row in rows if row in wanted)
                if new := [row for each in stretches if not (suspect and self._copied(each, settled)) for row in each]:
                    present = alive(call) or (2 * self._found(run) > len(run) and self._worth(run) >= COMMON)
                    # A block that comes from another file may bring along a common line of any call's.
                    present |= not known.same_file and all(map(self.alignment.new.common, rows))
                    remnant = remnants and (call not in pending or missing <= set(run))
                    if (trusted and present) or (remnant and self._in_place(run, rows)):
                        yield from ((row, sure) for row in new)

    def _copied(self, rows: range, settled: bool) -> bool:
        """Whether the lines that are not new already account for every such line of the known text.

        Common lines tell that only of a call that is `settled`, with lines that are not new.
        """
        old, new = self.known.text, self.alignment.new
        keys, fresh = {new.keys[row] for row in rows if weight(new.lines[row]) >= COMMON}, self.added
        if settled and not keys:
            keys, fresh = {new.keys[row] for row in rows if self.alignment.hold(row) < HELD}, self.alignment.wanted
        return bool(old.lines and keys) and all(
            0 < len(old.rows_of.get(key, ())) <= sum(row not in fresh for row in new.rows_of[key]) for key in keys
        )

    def _worth(self, olds: Iterable[int]) -> int:
        rows = (row for old in olds for row in self.heirs.get(old, ()))
        new, loose = self.alignment.new, self.alignment.loose  # a line that only its place has paired says little
        weights = ((row, weight(new.lines[row])) for row in rows if self.links[row].kind != ALTERED)
        return sum(min(size, COMMON - 1) if row in loose else size for row, size in weights)

    def _found(self, olds: Iterable[int]) -> int:
        return sum(old in self.alignment.heirs for old in olds)

    def _telling(self, olds: list[int]) -> list[int]:
        """Without the common lines, unless there is nothing else. A fingerprint weighs what its twin here does."""
        old, new = self.known.text, self.alignment.new

        def common(row: int) -> bool:
            twins = new.rows_of.get(old.keys[row], [])[:1]
            return old.common(row) if old.lines else bool(twins) and new.weigh(twins) < COMMON

        return [row for row in olds if not common(row)] or olds

    def _ends(self) -> set[int]:
        """The old rows of a short block that starts or ends both texts."""
        ends: set[int] = set()
        for row, step in ((0, 1), (len(self.alignment.new.keys) - 1, -1)):
            if (link := self.links.get(row)) and link.strength <= _BOILERPLATE:
                ends.update(range(link.row, link.row + step * link.strength, step))
        return ends

    def _alive(self, olds: list[int], ends: set[int]) -> bool:
        inner = [old for old in olds if old not in ends]
        alone = not any(self.alignment.hold(row) for old in inner for row in self.heirs.get(old, ()))
        if self._worth(inner) >= (DISTINCTIVE_ELSEWHERE if alone else DISTINCTIVE):
            return True
        holds = (self.alignment.hold(row) for old in olds for row in self.heirs.get(old, ()))
        if self._worth(olds) < COMMON and not any(holds):
            return False
        telling = self._telling(olds)
        return self._found(olds) == len(olds) or (2 * self._found(telling) > len(telling) and self._worth(olds) > 0)

    def _in_place(self, run: range, rows: list[int]) -> bool:
        """The whole run stands beside an old neighbour, or what is left of it stands alone between both."""
        if not self.known.partial and self._found(run) == len(run) and self.alignment.hold(rows[0]):
            return True
        before, after = min(rows) - 1, max(rows) + 1
        paired = all(row in self.links for row in range(before, after + 1))
        return paired and self.links[before].row < run.start and self.links[after].row >= run.stop

    def _votes(self, by_call: Mapping[str, list[int]]) -> dict[str, tuple[bool, int]]:
        """For each doubted piece of work, whether most of it is here, and how much of it speaks against chance."""
        works: dict[str, list[int]] = {}
        for call in by_call.keys() & self.known.doubted.keys():
            works.setdefault(self.known.doubted[call], []).extend(by_call[call])
        return {work: self._vote(work, olds) for work, olds in works.items()}

    def _vote(self, work: str, olds: list[int]) -> tuple[bool, int]:
        known, wanted, links = self.known, self.alignment.wanted, self.links
        olds = [old for old in olds if all(row in wanted for row in self.heirs.get(old, ()))]
        if not self._found(olds):
            return False, 0
        telling = self._telling(olds)
        spare = 2 * self._found(telling) - len(telling)
        most = spare >= 0 and spare >= known.elsewhere(work)
        worded = (row for row in wanted if row in self.added and weight(self.alignment.new.lines[row]))
        explains_all = all(row in links and links[row].row in known.origins for row in worded)
        return most, self._worth(olds) if most or explains_all else 0
