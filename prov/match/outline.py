"""A text without its words: a hash and a length for each line. Hooks make these, so it imports nothing slow.

The hashes leave out all that formatters add or take away, and those of several lines can be combined into the hash
of the same lines joined. So a statement is known again when it has been wrapped differently.
"""

from __future__ import annotations

import struct
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

LANDMARK = 14  # characters from which a line is long; `return nil, err` and `if not ready:` are shorter
_LAYOUT = b" \t\r\f\v'\"`,;"
_WRAPPING = b"()\\"
_MOST_JOINED = 24  # lines that are tried as one statement
_LONGEST_JOINED = 800  # characters


class Outline:
    """Rows count from 0. A line of nothing but brackets has a key of its own, and the size 0."""

    BYTES_PER_LINE = 8  # once it is packed

    def __init__(self, keys: Sequence[int], sizes: Sequence[int]) -> None:
        self.keys = keys
        self.sizes = sizes

    @classmethod
    def of(cls, data: bytes) -> Outline:
        if not data:
            return cls([], [])
        text = data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n").translate(None, _LAYOUT)
        lines = text.split(b"\n")
        bare_lines = text.translate(None, _WRAPPING).split(b"\n")
        keys = [crc32(bare or line) for bare, line in zip(bare_lines, lines, strict=True)]
        return cls(keys, list(map(len, bare_lines)))

    def pack(self) -> bytes:
        return struct.pack(f"<{2 * len(self.keys)}I", *self.keys, *self.sizes)

    @classmethod
    def unpack(cls, data: bytes) -> Outline:
        numbers = list(struct.unpack(f"<{len(data) // 4}I", data))
        return cls(numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :])

    def without(self, other: Outline) -> Outline:
        """The lines that another text does not have at all."""
        known = set(other.keys)
        rows = [row for row, key in enumerate(self.keys) if key not in known]
        return Outline([self.keys[row] for row in rows], [self.sizes[row] for row in rows])

    def landmarks(self) -> list[int]:
        """The rows of the long lines."""
        return [row for row, size in enumerate(self.sizes) if size >= LANDMARK]

    def joinings(self, run: range) -> Iterator[tuple[tuple[int, int], range]]:
        """The key and size that the first rows of a run would have as one long line, with those rows."""
        key = 0
        size = 0
        for row in run[:_MOST_JOINED]:
            if self.sizes[row]:
                key = _combined(key, self.keys[row], self.sizes[row])
                size += self.sizes[row]
            elif not self.keys[row] or size > _LONGEST_JOINED:
                return  # no statement goes on past a blank
            if LANDMARK <= size <= _LONGEST_JOINED:
                yield (key, size), range(run.start, row + 1)


def _combined(first: int, second: int, second_size: int) -> int:
    """The CRC of two texts end to end, from the CRC of each."""
    zeros = bytes(second_size)
    return crc32(zeros, first) ^ crc32(zeros) ^ second


def rewrapped(
    old: Outline, old_runs: Iterable[range], new: Outline, new_runs: Iterable[range]
) -> Iterator[tuple[range, range]]:
    """Rows of the old runs, and rows of the new ones that are split otherwise, and read the same once joined."""
    statements: dict[tuple[int, int], range] = {}
    for run in old_runs:
        for start in run:
            for joined, rows in old.joinings(range(start, run.stop)):
                statements.setdefault(joined, rows)
    if not statements:
        return
    used: set[int] = set()
    for run in new_runs:
        start = run.start
        while start < run.stop:
            for joined, rows in new.joinings(range(start, run.stop)):
                old_rows = statements.get(joined)
                if old_rows and old_rows[0] not in used and _keys(old, old_rows) != _keys(new, rows):
                    used.update(old_rows)
                    rows = _with_closing_brackets(new, rows, run.stop)
                    yield old_rows, rows
                    start = rows[-1]
                    break
            start += 1


def _keys(text: Outline, rows: range) -> Sequence[int]:
    return text.keys[rows.start : rows.stop]


def _with_closing_brackets(text: Outline, rows: range, limit: int) -> range:
    stop = rows.stop
    while stop < limit and text.keys[stop] and not text.sizes[stop]:
        stop += 1
    return range(rows.start, stop)
