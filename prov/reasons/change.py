"""What a call added and removed, as the words that a passage may share with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from prov.encoding import decode_line
from prov.match.diff import UNCHANGED, Diff
from prov.reasons.terms import Code, Terms

_PART = 20  # lines of a hunk that are taken to have one reason
_MOST_PARTS = 30
_LONGEST_LINE = 400  # bytes
_PROSE = re.compile(r'(?://|#|--|/\*|^\s*\*).*|"[^"\n]* [^"\n]*"', re.M)


class Change(NamedTuple):
    terms: Terms
    comments: Terms  # and strings with spaces in them
    parts: list[Code]

    @classmethod
    def of(cls, diffs: Iterable[Diff]) -> Change:
        changed: list[str] = []
        parts = []
        for path, rows in islice(_stretches(diffs), _MOST_PARTS):
            lines = [_text(row) for row in rows if not row.startswith(UNCHANGED)]
            if lines:
                changed += lines
                parts.append(Code.of(path, lines, map(_text, rows)))
        text = "\n".join(changed)
        return cls(Terms.of(text), Terms.of("\n".join(_PROSE.findall(text))), parts)

    @classmethod
    def of_code(cls, code: Code) -> Change:
        """Where only some of its lines are known."""
        return cls(code.around, code.lines, [code])


def _stretches(diffs: Iterable[Diff]) -> Iterable[tuple[str, Sequence[bytes]]]:
    for diff in diffs:
        for hunk in diff.hunks:
            size = max(_PART, len(hunk.rows) // _MOST_PARTS + 1)
            for start in range(0, len(hunk.rows), size):
                yield diff.path, hunk.rows[start : start + min(size, 10 * _PART)]


def _text(row: bytes) -> str:
    return decode_line(row[1:_LONGEST_LINE])
