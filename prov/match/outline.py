"""Remembers lines without their text, and finds them again in a later version of the file.

An outline keeps no source text, and is quick to make. Comparing two is cruder than the rest of `match`, on purpose:
hooks do it, so it imports nothing slow.

A long line is known by its text. A short one, such as `}`, is known by the long lines around it, its landmarks.
"""

from __future__ import annotations

import struct
import zlib
from bisect import bisect_left, bisect_right

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    Likeness = Callable[["Spot"], list[tuple[int, ...]]]  # two spots are alike if their lists have an item in common

LANDMARK = 14  # characters; `return nil, err` and `if not ready:` are shorter
EDGE = 1  # stands for a landmark beyond either end of the file
_LAYOUT = b" \t\r\f\v'\"`,;"
_MOST_REWRAPPED = 2000  # lines; each is tried against every length of line


class Spot:
    """A line, and where it stands."""

    __slots__ = ("above", "below", "from_above", "key", "size", "to_below")

    def __init__(self, key: int, size: int, above: int, below: int, from_above: int, to_below: int) -> None:
        self.key = key
        self.size = size
        self.above = above  # the key of the nearest landmark above it
        self.below = below
        self.from_above = from_above  # rows from the nearest landmark
        self.to_below = to_below

    @property
    def is_long(self) -> bool:
        return self.size >= LANDMARK


class Outline:
    """A text as the key and the size of each line, without its layout. Rows count from 0."""

    BYTES_PER_LINE = 8  # once it is packed

    def __init__(self, keys: Sequence[int], sizes: Sequence[int], lines: Sequence[bytes] = ()) -> None:
        self.keys = keys
        self.sizes = sizes
        self.lines = lines  # empty once it has been stored
        self._landmarks: list[int] | None = None

    @classmethod
    def of(cls, data: bytes) -> Outline:
        text = data.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n")
        lines = text.translate(None, _LAYOUT).split(b"\n") if data else []
        return cls(list(map(zlib.crc32, lines)), list(map(len, lines)), lines)

    def pack(self) -> bytes:
        return struct.pack(f"<{2 * len(self.keys)}I", *self.keys, *self.sizes)

    @classmethod
    def unpack(cls, data: bytes) -> Outline:
        numbers = list(struct.unpack(f"<{len(data) // 4}I", data))
        return cls(numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :])

    def only(self, rows: Sequence[int]) -> Outline:
        return Outline([self.keys[row] for row in rows], [self.sizes[row] for row in rows])

    def landmarks(self) -> list[int]:
        if self._landmarks is None:
            self._landmarks = [row for row, size in enumerate(self.sizes) if size >= LANDMARK]
        return self._landmarks

    def spot(self, row: int) -> Spot:
        landmarks = self.landmarks()
        above = bisect_left(landmarks, row) - 1
        below = bisect_right(landmarks, row)
        from_above = row - (landmarks[above] if above >= 0 else -1)
        to_below = (landmarks[below] if below < len(landmarks) else len(self.keys)) - row
        key = self._landmark_key
        return Spot(self.keys[row], self.sizes[row], key(above), key(below), from_above, to_below)

    def _landmark_key(self, number: int) -> int:
        landmarks = self.landmarks()
        return self.keys[landmarks[number]] if 0 <= number < len(landmarks) else EDGE


def very_place(spot: Spot) -> list[tuple[int, ...]]:
    return [(spot.key, spot.above, spot.below, spot.from_above, spot.to_below)]


def same_distance(spot: Spot) -> list[tuple[int, ...]]:
    return [(spot.key, spot.above, spot.from_above), (spot.key, spot.below, -spot.to_below)]


def same_landmarks(spot: Spot) -> list[tuple[int, ...]]:
    return [(spot.key, spot.above, spot.below)]


def same_neighbour(spot: Spot) -> list[tuple[int, ...]]:
    return [(spot.key, -1, spot.above), (spot.key, 1, spot.below)]


def same_long_text(spot: Spot) -> list[tuple[int, ...]]:
    return [(spot.key,)] if spot.is_long else []


CLOSE = (very_place, same_distance, same_landmarks, same_neighbour, same_long_text)


def find(spots: Sequence[Spot], text: Outline, rows: Iterable[int], ways: Sequence[Likeness] = CLOSE) -> dict[int, int]:
    """Pair spots with rows of a text, one to one. Returns, for each row that is paired, the index of its spot.

    Each of the `ways` pairs what the ones before it have left. Of rows that fit alike, the first in `rows` is taken.
    """
    keys = {spot.key for spot in spots}
    free = {row: text.spot(row) for row in rows if text.keys[row] in keys}
    rank = {row: number for number, row in enumerate(free)}
    pairs: dict[int, int] = {}
    left = list(range(len(spots)))
    for likeness in ways:
        if not left or not free:
            break
        fitting = _by_trait(free, likeness)
        unpaired = []
        for index in left:
            offers = _first_free([fitting.get(trait, []) for trait in likeness(spots[index])], free)
            if offers:
                row = min(offers, key=rank.__getitem__)
                pairs[row] = index
                del free[row]
            else:
                unpaired.append(index)
        left = unpaired
    return pairs


def _by_trait(spots: dict[int, Spot], likeness: Likeness) -> dict[tuple[int, ...], list[int]]:
    """The rows that have each trait, with the first row last."""
    rows: dict[tuple[int, ...], list[int]] = {}
    for row in reversed(spots):
        for trait in likeness(spots[row]):
            rows.setdefault(trait, []).append(row)
    return rows


def _first_free(stacks: list[list[int]], free: dict[int, Spot]) -> list[int]:
    """The top row of each stack, once those that are no longer free have been taken off."""
    for stack in stacks:
        while stack and stack[-1] not in free:
            stack.pop()
    return [stack[-1] for stack in stacks if stack]


def compare(before: Outline, after: Outline) -> tuple[list[Spot], list[int]]:
    """The spots of the lines that are gone, and the rows that are new."""
    start = _alike(before.keys, after.keys)
    while start and after.sizes[start - 1] < LANDMARK:
        start -= 1
    end = _alike(before.keys[start:][::-1], after.keys[start:][::-1])
    while end and after.sizes[-end] < LANDMARK:
        end -= 1
    old = [before.spot(row) for row in range(start, len(before.keys) - end)]
    rows = range(start, len(after.keys) - end)
    pairs = find(old, after, rows)
    new = [row for row in rows if row not in pairs]
    kept = set(pairs.values())
    return [spot for index, spot in enumerate(old) if index not in kept], new


def rewrapped(lines: Iterable[tuple[int, int]], text: Outline, rows: Sequence[int]) -> set[int]:
    """Those of the rows that hold these lines, split or joined as a formatter does. Each is a size and a key."""
    known = {(size, key) for size, key in lines if size}
    sizes = sorted({size for size, _ in known}, reverse=True)
    if not sizes or len(rows) > _MOST_REWRAPPED:
        return set()
    rows = sorted(rows)
    stream = b"".join(text.lines[row] for row in rows)
    starts = [0]
    for row in rows:
        starts.append(starts[-1] + text.sizes[row])
    row_ends = set(starts)

    def end_of_line(start: int) -> int:
        """Where a known line that starts here ends; 0 if none does."""
        return next((start + size for size in sizes if (size, zlib.crc32(stream[start : start + size])) in known), 0)

    found: set[int] = set()
    for first, start in enumerate(starts[:-1]):
        end = end_of_line(start) if rows[first] not in found and text.sizes[rows[first]] else 0
        while end and end not in row_ends:
            end = end_of_line(end)
        if end - start >= LANDMARK:
            found.update(rows[first : bisect_left(starts, end)])
    return found


def _alike(one: Sequence[int], other: Sequence[int]) -> int:
    """How many keys are equal from the start."""
    for count, (key, other_key) in enumerate(zip(one, other, strict=False)):
        if key != other_key:
            return count
    return min(len(one), len(other))
