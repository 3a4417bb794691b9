"""Texts as the matcher sees them: one key for each line, with the layout removed."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import groupby, islice
from operator import sub

from prov.tuning import COMMON, LANDMARK_REACH, LANDMARKS_EACH_SIDE

# The keys of rows that are no lines. A line's key is never negative.
GAP = -1  # lines that are left out
START = -2
END = -3

_QUOTES = bytes.maketrans(b"'`", b'""')
_NOT_WORDS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_LONGEST_CACHED_LINE = 400
_BOM = b"\xef\xbb\xbf"


def split(data: bytes) -> list[bytes]:
    """Lines as git counts them: only LF ends one."""
    if not data:
        return []
    return data.removesuffix(b"\n").split(b"\n")


def without_layout(line: bytes) -> bytes:
    """The line without its whitespace, quote style and trailing separators."""
    line = line.removeprefix(_BOM).translate(_QUOTES, b" \t\r\f\v")
    line = line.replace(b",)", b")").replace(b",]", b"]").replace(b",}", b"}").replace(b";}", b"}")
    return line.rstrip(b",;") or line


def _key(line: bytes) -> int:
    return zlib.crc32(without_layout(line), 1)


_cached_key = lru_cache(maxsize=1 << 16)(_key)  # versions of a file share most lines


def key(line: bytes) -> int:
    """The fingerprint that notes store. Lines that differ only in layout have the same one."""
    if len(line) < _LONGEST_CACHED_LINE:
        return _cached_key(line)
    return _key(line)


def weight(line: bytes) -> int:
    """How much a line says: its letters and digits."""
    return len(line.translate(None, _NOT_WORDS))


class Text:
    """Rows with keys. In a whole file, row n is line n, and the rows before and after those are `START` and `END`.

    A text that is made from a note's fingerprints has no `lines`.
    """

    def __init__(self, keys: list[int], lines: list[bytes] | None = None) -> None:
        self.keys = keys
        self.lines = lines or []

    @classmethod
    def of(cls, data: bytes) -> Text:
        lines = split(data)
        are_short = max(map(len, lines), default=0) < _LONGEST_CACHED_LINE
        keys = map(_cached_key if are_short else key, lines)  # this spares a Python call for each line
        return cls([START, *keys, END], [b"", *lines, b""])

    @classmethod
    def of_prints(cls, prints: Mapping[int, int]) -> tuple[Text, list[int]]:
        """A text from the keys of some lines, and the line number of each row (0 for a gap)."""
        keys = [GAP]
        numbers = [0]
        for number in sorted(prints):
            if numbers[-1] not in (0, number - 1):
                keys.append(GAP)
                numbers.append(0)
            keys.append(prints[number])
            numbers.append(number)
        return cls([*keys, GAP]), [*numbers, 0]

    @property
    def numbers(self) -> range:
        """The line numbers of a whole file."""
        return range(1, len(self.keys) - 1)

    @cached_property
    def rows_of(self) -> dict[int, list[int]]:
        """The rows that have each key."""
        rows: dict[int, list[int]] = {}
        for row, row_key in enumerate(self.keys):
            if row_key != GAP:
                rows.setdefault(row_key, []).append(row)
        return rows

    @cached_property
    def _neighbours(self) -> set[int]:
        """One number for each pair of adjacent lines."""
        return set(map(sub, self.keys, self.keys[1:]))

    def distance_to(self, other: Text) -> int:
        """How far two versions are from each other: the pairs of neighbours that only one has."""
        return len(self._neighbours ^ other._neighbours)

    def weigh(self, rows: Iterable[int]) -> int:
        return sum(weight(self.lines[row]) for row in rows)

    def is_common(self, row: int) -> bool:
        """Whether a line is too short, or this text has it too often, to be known without its neighbours."""
        if self.keys[row] < 0:
            return False
        return weight(self.lines[row]) < COMMON or len(self.rows_of[self.keys[row]]) > 1

    def landmarks(self, rows: Iterable[int]) -> set[int]:
        """The rows among these that are not short, and the nearest rows above and below them that are not common."""
        found: set[int] = set()
        for run in runs(rows):
            found.update(row for row in run if weight(self.lines[row]) >= COMMON)
            above = range(run.start - 1, 0, -1)
            below = range(run.stop, len(self.keys))
            for side in (above, below):
                telling = (row for row in side[:LANDMARK_REACH] if self.lines[row] and not self.is_common(row))
                found.update(islice(telling, LANDMARKS_EACH_SIDE))
        return found


def runs_of(names: Mapping[int, str]) -> dict[range, str]:
    """Consecutive numbers that have one name, in order: `{1: "a", 2: "a", 3: "b"}` gives two ranges."""
    found: dict[range, str] = {}
    for name, numbers in groupby(sorted(names), names.__getitem__):
        found |= dict.fromkeys(runs(numbers), name)
    return found


def runs(numbers: Iterable[int]) -> list[range]:
    """Consecutive numbers, as ranges: 1, 2, 5 give `range(1, 3)` and `range(5, 6)`."""
    found: list[range] = []
    for number in sorted(numbers):
        if found and found[-1].stop == number:
            found[-1] = range(found[-1].start, number + 1)
        else:
            found.append(range(number, number + 1))
    return found
