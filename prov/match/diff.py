"""A file's change as git sees it: hunks of unchanged, removed and added lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prov.match.text import split

_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ")
_CONTEXT = 3


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    rows: list[bytes]  # each starts with a space, "-" or "+"


class Diff(NamedTuple):
    """One file's change. `old_path` differs after a rename, and `blob` is empty after a deletion."""

    old_path: str
    path: str
    hunks: list[Hunk]
    blob: str = ""

    def numbered(self) -> Iterator[tuple[bytes, int, int, bytes]]:
        """(sign, old line number, new line number, text) for each row."""
        for old, new, rows in self.hunks:
            for row in rows:
                sign = row[:1]
                yield sign, old, new, row[1:]
                old, new = old + (sign != b"+"), new + (sign != b"-")

    def added(self) -> dict[int, bytes]:
        return {new: text for sign, _, new, text in self.numbered() if sign == b"+"}

    def removed(self) -> dict[int, bytes]:
        return {old: text for sign, old, _, text in self.numbered() if sign == b"-"}

    def old_numbers(self, length: int) -> list[int]:
        """For lines 0 to `length` of the new text, the unchanged old line; 0 for an added one."""
        numbers, old_at = [0], 1
        for sign, old, new, _ in self.numbered():
            numbers += range(old - (new - len(numbers)), old)
            if sign != b"-":
                numbers.append(old if sign == b" " else 0)
            old_at = old + (sign != b"+")
        return [*numbers, *range(old_at, old_at + length + 1 - len(numbers))]


def hunks(rows: Iterable[bytes]) -> list[Hunk]:
    """The hunks in the lines of one file's unified diff."""
    found: list[Hunk] = []
    for row in rows:
        if header := _HEADER.match(row):  # an empty side is numbered by the line before it
            found.append(Hunk(int(header[1]) + (header[2] == b"0"), int(header[3]) + (header[4] == b"0"), []))
        elif found and not row.startswith(b"\\"):
            found[-1].rows.append(row or b" ")
    return found


def with_context(diff: Diff, lines: Sequence[bytes]) -> Diff:
    """A diff that was made without context, given the usual amount from the lines of its new text."""
    wide: list[Hunk] = []
    at = 1  # the first line after the last change

    def unchanged(start: int, stop: int) -> list[bytes]:
        return [b" " + line for line in lines[start - 1 : stop - 1]]

    for old_start, start, rows in diff.hunks:
        if not wide or start - at > 2 * _CONTEXT:
            if wide:
                wide[-1].rows.extend(unchanged(at, at + _CONTEXT))
            at = max(start - _CONTEXT, 1)
            wide.append(Hunk(old_start - (start - at), at, []))
        wide[-1].rows.extend(unchanged(at, start) + rows)
        at = start + sum(row.startswith(b"+") for row in rows)
    wide[-1].rows.extend(unchanged(at, at + _CONTEXT))
    return diff._replace(hunks=wide)


def between(path: str, old: bytes, new: bytes) -> Diff:
    """The diff that git would make of two texts."""
    if not old or not new:
        rows = [b"-" + line for line in split(old)] + [b"+" + line for line in split(new)]
        return Diff(path, path, [Hunk(1, 1, rows)])
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    patch = Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
    return Diff(path, path, hunks(split(patch.data)))
