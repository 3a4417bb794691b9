"""Texts as the algorithm sees them: one key per line, with the layout removed."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from operator import sub

GAP, START, END = -1, -2, -3  # keys of the rows that stand for "lines left out" and for the two ends of a file
COMMON = 12  # a line that weighs less than this says nothing about where it came from
DISTINCTIVE = 24  # the weight from which equal text is taken for the same text
DISTINCTIVE_ELSEWHERE = 40  # the weight that leaves no doubt in another file, or in a commit that nothing links

_QUOTES = bytes.maketrans(b"'`", b'""')
_NOT_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_CACHED_LINE = 400
_REACH = 12
_BOM = b"\xef\xbb\xbf"


def split(data: bytes) -> list[bytes]:
    """Lines as git counts them: only LF ends one."""
    return data.removesuffix(b"\n").split(b"\n") if data else []


def squash(line: bytes) -> bytes:
    """The line without its whitespace, quote style and trailing separators."""
    line = line.removeprefix(_BOM).translate(_QUOTES, b" \t\r\f\v")
    line = line.replace(b",)", b")").replace(b",]", b"]").replace(b",}", b"}").replace(b";}", b"}")
    return line.rstrip(b",;") or line


def _key(line: bytes) -> int:
    return zlib.crc32(squash(line), 1)


_recent_key = lru_cache(maxsize=1 << 16)(_key)  # versions of a file share most lines


def key(line: bytes) -> int:
    """The fingerprint that notes store."""
    return _recent_key(line) if len(line) < _CACHED_LINE else _key(line)


def weight(line: bytes) -> int:
    """How much a line says: its letters and digits."""
    return len(line.translate(None, _NOT_WORDS))


class Text:
    """Rows with keys. In a whole file, row n is line n. A text made from fingerprints has no `lines`."""

    def __init__(self, keys: list[int], lines: list[bytes] | None = None) -> None:
        self.keys, self.lines = keys, lines or []

    @classmethod
    def of(cls, data: bytes) -> Text:
        lines = split(data)
        short = max(map(len, lines), default=0) < _CACHED_LINE
        return cls([START, *map(_recent_key if short else key, lines), END], [b"", *lines, b""])

    @classmethod
    def of_prints(cls, prints: Mapping[int, int]) -> tuple[Text, list[int]]:
        """A text from the keys of some lines, and the line number of each row (0 for a gap)."""
        keys, numbers = [GAP], [0]
        for number in sorted(prints):
            if numbers[-1] not in (0, number - 1):
                keys.append(GAP)
                numbers.append(0)
            keys.append(prints[number])
            numbers.append(number)
        return cls([*keys, GAP]), [*numbers, 0]

    @cached_property
    def rows_of(self) -> dict[int, list[int]]:
        rows: dict[int, list[int]] = {}
        for row, each in enumerate(self.keys):
            if each != GAP:
                rows.setdefault(each, []).append(row)
        return rows

    @cached_property
    def _neighbours(self) -> set[int]:
        return set(map(sub, self.keys, self.keys[1:]))

    def apart(self, other: Text) -> int:
        """How far two versions are from each other: the pairs of neighbours that only one has."""
        return len(self._neighbours ^ other._neighbours)

    def weigh(self, rows: Iterable[int]) -> int:
        return sum(weight(self.lines[row]) for row in rows)

    def common(self, row: int) -> bool:
        """Whether a line is too short, or this text has it too often, to be known without its neighbours."""
        return self.keys[row] >= 0 and (weight(self.lines[row]) < COMMON or len(self.rows_of[self.keys[row]]) > 1)

    def landmarks(self, rows: Iterable[int]) -> set[int]:
        """The rows among these that are not common, and the nearest such rows above and below them."""
        found: set[int] = set()
        for run in runs(rows):
            found.update(row for row in run if weight(self.lines[row]) >= COMMON)
            for side in (range(run.start - 1, 0, -1), range(run.stop, len(self.keys))):
                found.update(islice((row for row in side[:_REACH] if self.lines[row] and not self.common(row)), 2))
        return found


def runs(numbers: Iterable[int]) -> list[range]:
    """Consecutive numbers, as ranges."""
    found: list[range] = []
    for number in sorted(numbers):
        if found and found[-1].stop == number:
            found[-1] = range(found[-1].start, number + 1)
        else:
            found.append(range(number, number + 1))
    return found
