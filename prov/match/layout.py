"""Finds the lines that a formatter has wrapped anew: split into several, or joined into one."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from prov.match.text import without_layout
from prov.tuning import LONGEST_STATEMENT, MOST_WRAP_STARTS

_COMMENT_MARKER = re.compile(rb"[#/*]+")


class Group(NamedTuple):
    """Some new lines that spell the same as some old ones, each by its index."""

    parts: dict[int, dict[int, int]]  # for each new line, how many characters it has of each old line
    old: range


def core(line: bytes) -> bytes:
    """The line without any of the punctuation that formatters add and remove. `()` is a call, and stays."""
    return without_layout(line).replace(b"()", b"\1").translate(None, b'(){},;"\\')


class _Lines:
    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines
        self.cores = list(map(core, lines))

    def statement(self, start: int) -> list[bytes]:
        return self.cores[start : start + LONGEST_STATEMENT]

    def open_brackets(self, start: int, count: int = 1) -> int:
        """How many more brackets some lines open than they close."""
        text = b"".join(self.lines[start : start + count])
        return text.count(b"(") + text.count(b"{") - text.count(b")") - text.count(b"}")

    def count_closing_lines(self, start: int, unclosed: int) -> int:
        """How many lines from `start` on hold nothing but the brackets that are `unclosed`."""
        end = start
        while end < len(self.lines) and not self.cores[end] and unclosed * self.open_brackets(end) < 0:
            unclosed += self.open_brackets(end)
            end += 1
        return end - start


def rewrapped(new_lines: Sequence[bytes], old_lines: Sequence[bytes]) -> Iterator[Group]:
    """Groups of new lines that spell the same as a group of old lines, with other line breaks.

    `f(a,` and `b)` against `f(a, b)` give one group, in which both new lines have a part of the old one.
    """
    new = _Lines(new_lines)
    old = _Lines(old_lines)
    by_first_character: dict[bytes, list[int]] = {}
    for index, text in enumerate(old.cores):
        if text:
            by_first_character.setdefault(text[:1], []).append(index)
    taken: set[int] = set()
    start = 0
    while start < len(new_lines):
        old_starts = by_first_character.get(new.cores[start][:1], [])
        group = _group_from(new, start, old, old_starts, taken)
        if group is None:
            start += 1
            continue
        taken.update(group.old)
        start += len(group.parts)
        yield group


def _group_from(new: _Lines, start: int, old: _Lines, old_starts: list[int], taken: set[int]) -> Group | None:
    for old_start in islice(_starting_alike(new.cores[start], old, old_starts, taken), MOST_WRAP_STARTS):
        spelling = _spell_alike(new.statement(start), old.statement(old_start))
        if spelling is None:
            continue
        pieces, old_pieces = spelling

        # Closing brackets on lines of their own have no core, and yet belong to the statement.
        unclosed = new.open_brackets(start, len(pieces)) - old.open_brackets(old_start, len(old_pieces))
        pieces += [b""] * new.count_closing_lines(start + len(pieces), unclosed)
        old_pieces += [b""] * old.count_closing_lines(old_start + len(old_pieces), -unclosed)

        old_indexes = range(old_start, old_start + len(old_pieces))
        has_other_breaks = len(pieces) > 1 or len(old_pieces) > 1
        if has_other_breaks and taken.isdisjoint(old_indexes):
            return Group(dict(enumerate(_overlaps(pieces, old_pieces, old_start), start)), old_indexes)
    return None


def _starting_alike(text: bytes, old: _Lines, indexes: list[int], taken: Container[int]) -> Iterator[int]:
    for index in indexes:
        if index not in taken and (text.startswith(old.cores[index]) or old.cores[index].startswith(text)):
            yield index


def _spell_alike(new: Sequence[bytes], old: Sequence[bytes]) -> tuple[list[bytes], list[bytes]] | None:
    """The shortest starts of the two lists that join to the same string."""
    comment = _COMMENT_MARKER.match(new[0])
    marker = comment[0] if comment else b""  # a wrapped comment repeats it on each line
    pieces = [new[0]]
    old_pieces = [old[0]]
    rest = new[0]  # what each side has spelt, and the other has not
    old_rest = old[0]
    while rest != old_rest:
        if old_rest.startswith(rest) and len(pieces) < len(new):
            old_rest = old_rest[len(rest) :]
            rest = new[len(pieces)].removeprefix(marker)
            pieces.append(rest)
        elif rest.startswith(old_rest) and len(old_pieces) < len(old):
            rest = rest[len(old_rest) :]
            old_rest = old[len(old_pieces)].removeprefix(marker)
            old_pieces.append(old_rest)
        else:
            return None
    return pieces, old_pieces


def _overlaps(pieces: list[bytes], old_pieces: list[bytes], old_start: int) -> Iterator[dict[int, int]]:
    """For each piece, the characters that it has of each old line. An empty one goes with the old line before it."""
    old_spans = _spans(old_pieces)
    latest = old_start
    for span in _spans(pieces):
        shared = {}
        for index, old_span in enumerate(old_spans, old_start):
            size = min(span.stop, old_span.stop) - max(span.start, old_span.start)
            if size > 0:
                shared[index] = size
                latest = index
        yield shared or {latest: 0}


def _spans(pieces: list[bytes]) -> list[range]:
    """Where each piece is in their joined string."""
    ends = accumulate(map(len, pieces))
    return [range(end - len(piece), end) for piece, end in zip(pieces, ends, strict=True)]
