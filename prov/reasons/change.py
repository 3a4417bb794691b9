"""What a call added and removed, as the words that a passage may share with it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from posixpath import basename, splitext
from typing import NamedTuple

from prov.encoding import decode_line
from prov.match.diff import UNCHANGED, Diff
from prov.reasons.terms import Code, Terms

_PART = 20  # lines of a hunk that are taken to have one reason
_MOST_PARTS = 30
_LONGEST_LINE = 400  # bytes
_FILE_NAME = re.compile(r"[\w-]{1,100}\.\w{1,5}\b")


class Change(NamedTuple):
    terms: Terms
    parts: list[Code]
    files: frozenset[str] = frozenset()  # their names, without folders

    @classmethod
    def of(cls, diffs: Sequence[Diff]) -> Change:
        changed: list[str] = []
        parts = []
        for path, rows in islice(_stretches(diffs), _MOST_PARTS):
            lines = [_text(row) for row in rows if not row.startswith(UNCHANGED)]
            if lines:
                changed += lines
                parts.append(Code.of(path, lines, map(_text, rows)))
        return cls(Terms.of("\n".join(changed)), parts, frozenset(basename(diff.path) for diff in diffs))

    @classmethod
    def of_code(cls, code: Code) -> Change:
        """Where only some of its lines are known."""
        return cls(code.around, [code])

    def names(self) -> frozenset[str]:
        """Those in its lines, and around them."""
        return self.terms.names.union(*(part.around.names for part in self.parts))

    def is_about_other_files(self, named: frozenset[str]) -> bool:
        """Whether some file names hold one with the extension of a changed file, but no changed file."""
        extensions = tuple(splitext(file)[1] for file in self.files if "." in file)
        return self.files.isdisjoint(named) and any(name.endswith(extensions) for name in named)


def file_names(text: str) -> frozenset[str]:
    """The words of a text that may be names of files."""
    return frozenset(_FILE_NAME.findall(text))


def _stretches(diffs: Iterable[Diff]) -> Iterable[tuple[str, Sequence[bytes]]]:
    for diff in diffs:
        for hunk in diff.hunks:
            size = max(_PART, len(hunk.rows) // _MOST_PARTS + 1)
            for start in range(0, len(hunk.rows), size):
                yield diff.path, hunk.rows[start : start + min(size, 10 * _PART)]


def _text(row: bytes) -> str:
    return decode_line(row[1:_LONGEST_LINE])
