"""Picks, from a file's many versions, the few that are worth aligning with a text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, count, repeat
from operator import not_
from typing import NamedTuple

from prov.attribution.candidates import Candidate
from prov.match.text import Text, runs

Shape = tuple[int, ...]  # rows, as distances from the first
Pattern = tuple[int, ...]  # the keys of such rows

_LINE = (0,)
_NEIGHBOURS = (0, 1)
_AROUND_A_LINE = (0, 2)  # which may have been altered
_SURROUNDINGS = (0, 1, 2, 3)  # enough to tell one place of a common line from another
_SHAPES = (_LINE, _NEIGHBOURS, _AROUND_A_LINE, _SURROUNDINGS)


class Offer(NamedTuple):
    """A version, whose origins are read only if its text is useful."""

    text: Text
    read: Callable[[], Candidate | None]


def useful(text: Text, wanted: Iterable[int], offers: Callable[[set[int]], Iterable[Offer]]) -> list[Candidate]:
    """The first version that is offered, and each later one that has a pattern of lines which those before it lack.

    `offers` gets the keys in and around the wanted lines that are still unexplained. That set shrinks as it goes.
    """
    unexplained = _Unexplained(text, wanted)
    sought = unexplained.keys()
    chosen = []
    for rank, offer in enumerate(offers(sought)):
        found = unexplained.patterns_in(offer.text)
        if rank > 0 and not found:
            continue
        candidate = offer.read()
        if candidate is None:
            continue
        chosen.append(candidate)
        unexplained.remove(found)
        if unexplained.is_empty():
            break
        if found:
            sought &= unexplained.keys()
    return chosen


class _Unexplained:
    """The patterns that the wanted rows of a text are part of, each with one such row."""

    def __init__(self, text: Text, wanted: Iterable[int]) -> None:
        self._text = text
        self._rows: dict[Shape, dict[Pattern, int]] = {shape: {} for shape in _SHAPES}
        for run in runs(wanted):
            for shape in _SHAPES:
                start = max(run.start - shape[-1], 0)
                patterns = _patterns(text.keys[start : run.stop + shape[-1]], shape)
                rows = chain(repeat(run.start, run.start - start), run)
                self._rows[shape].update(zip(patterns, rows, strict=False))

    def is_empty(self) -> bool:
        return not any(self._rows.values())

    def keys(self) -> set[int]:
        rows = {row for by_pattern in self._rows.values() for row in by_pattern.values()}
        return {self._text.keys[row] for row in self._text.landmarks(rows) or rows}

    def patterns_in(self, version: Text) -> list[tuple[Shape, Pattern]]:
        found = []
        for shape, by_pattern in self._rows.items():
            if by_pattern:
                found += [(shape, pattern) for pattern in by_pattern.keys() & _patterns(version.keys, shape)]
        return found

    def remove(self, patterns: list[tuple[Shape, Pattern]]) -> None:
        for shape, pattern in patterns:
            del self._rows[shape][pattern]


def unlike(text: Text, version: Text) -> set[int]:
    """The rows whose surroundings a version lacks. No other version can be useful for the rest."""
    in_version = set(_patterns(version.keys, _SURROUNDINGS))
    is_in_version = map(in_version.__contains__, _patterns(text.keys, _SURROUNDINGS))
    starts = compress(count(), map(not_, is_in_version))  # no Python runs for the many rows that are alike
    return {start + step for start in starts for step in _SURROUNDINGS}


def _patterns(keys: list[int], shape: Shape) -> Iterator[Pattern]:
    return zip(*(keys[start:] for start in shape), strict=False)
