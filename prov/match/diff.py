"""A file's change as git sees it: hunks of unchanged, removed and added lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from prov.match.text import split

_HEADER = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ")
_CONTEXT = 3  # lines, as git gives by default

UNCHANGED = b" "
REMOVED = b"-"
ADDED = b"+"


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    rows: list[bytes]  # each starts with a space, "-" or "+"


def numbered(hunk: Hunk) -> Iterator[tuple[bytes, int, int, bytes]]:
    """The sign, old line number, new line number and text of each row. They are plain tuples, for speed."""
    old_number = hunk.old_start
    number = hunk.new_start
    for row in hunk.rows:
        sign = row[:1]
        yield sign, old_number, number, row[1:]
        if sign != ADDED:
            old_number += 1
        if sign != REMOVED:
            number += 1


class Diff(NamedTuple):
    """One file's change. `old_path` differs after a rename, and `blob` is empty after a deletion."""

    old_path: str
    path: str
    hunks: list[Hunk]
    blob: str = ""

    def numbered(self) -> Iterator[tuple[bytes, int, int, bytes]]:
        return chain.from_iterable(map(numbered, self.hunks))

    def added(self) -> dict[int, bytes]:
        """The added lines, by their numbers."""
        return {number: text for sign, _, number, text in self.numbered() if sign == ADDED}

    def removed(self) -> dict[int, bytes]:
        """The removed lines, by their old numbers."""
        return {old_number: text for sign, old_number, _, text in self.numbered() if sign == REMOVED}

    def replacements(self) -> Iterator[tuple[list[int], list[int]]]:
        """For each stretch of changed lines, the old numbers of the removed ones, and the numbers of the added ones."""
        for hunk in self.hunks:
            for is_unchanged, group in groupby(numbered(hunk), lambda row: row[0] == UNCHANGED):
                rows = list(group)
                if not is_unchanged:
                    removed = [old_number for sign, old_number, _, _ in rows if sign == REMOVED]
                    yield removed, [number for sign, _, number, _ in rows if sign == ADDED]

    def old_numbers(self, length: int) -> list[int]:
        """For lines 0 to `length` of the new text, the unchanged old line; 0 for an added one."""
        numbers = [0]
        next_old = 1
        for sign, old_number, number, _ in self.numbered():
            skipped = number - len(numbers)  # unchanged lines before this hunk
            numbers += range(old_number - skipped, old_number)
            if sign == ADDED:
                numbers.append(0)
            elif sign != REMOVED:
                numbers.append(old_number)
            next_old = old_number if sign == ADDED else old_number + 1
        remaining = length + 1 - len(numbers)
        return [*numbers, *range(next_old, next_old + remaining)]


def hunks(rows: Iterable[bytes]) -> list[Hunk]:
    """The hunks in the lines of one file's unified diff."""
    found: list[Hunk] = []
    for row in rows:
        if header := _HEADER.match(row):
            found.append(Hunk(_start(header[1], header[2]), _start(header[3], header[4]), []))
        elif found and not row.startswith(b"\\"):  # "\\ No newline at end of file"
            found[-1].rows.append(row or UNCHANGED)
    return found


def _start(number: bytes, size: bytes | None) -> int:
    """A hunk's header numbers an empty side by the line before it."""
    return int(number) + 1 if size == b"0" else int(number)


def with_context(diff: Diff, lines: Sequence[bytes]) -> Diff:
    """A diff that was made without context, given the usual amount from the lines of its new text."""

    def unchanged(start: int, stop: int) -> list[bytes]:
        return [UNCHANGED + line for line in lines[start - 1 : stop - 1]]

    wide: list[Hunk] = []
    reached = 1  # the first line after the last change
    for hunk in diff.hunks:
        is_apart = hunk.new_start - reached > 2 * _CONTEXT
        if wide and is_apart:
            wide[-1].rows.extend(unchanged(reached, reached + _CONTEXT))
        if not wide or is_apart:
            reached = max(hunk.new_start - _CONTEXT, 1)
            wide.append(Hunk(hunk.old_start - (hunk.new_start - reached), reached, []))
        wide[-1].rows.extend(unchanged(reached, hunk.new_start) + hunk.rows)
        reached = hunk.new_start + sum(row.startswith(ADDED) for row in hunk.rows)
    wide[-1].rows.extend(unchanged(reached, reached + _CONTEXT))
    return diff._replace(hunks=wide)


def applied(diff: Diff, text: bytes) -> bytes:
    """Another text with a diff's hunks applied, as far as they fit.

    Each is found by its content, since the lines above it may differ. So may the far ends of its context.
    """
    text = b"\n" + text
    for hunk in diff.hunks:
        changed = [at for at, row in enumerate(hunk.rows) if not row.startswith(UNCHANGED)]
        with_one_line_around = hunk.rows[max(changed[0] - 1, 0) : changed[-1] + 2]
        for rows in (hunk.rows, with_one_line_around):
            old = b"".join(b"\n" + row[1:] for row in rows if not row.startswith(ADDED))
            new = b"".join(b"\n" + row[1:] for row in rows if not row.startswith(REMOVED))
            if old in text:
                text = text.replace(old, new, 1)
                break
    return text[1:]


def between(path: str, old: bytes, new: bytes) -> Diff:
    """The diff that git would make of two texts."""
    if not old or not new:
        rows = [REMOVED + line for line in split(old)] + [ADDED + line for line in split(new)]
        return Diff(path, path, [Hunk(1, 1, rows)])
    # pygit2 takes longer to load than most queries take to answer.
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    patch = Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
    return Diff(path, path, hunks(split(patch.data)))
