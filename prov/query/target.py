"""How users name a file and lines in it, on the command line."""

import os
import re
from typing import NamedTuple

from prov.errors import ProvError

_WITH_SYMBOL = r"(?s)(?P<file>.+?)::(?P<symbol>.+)"
_RANGE = r"(?P<lines>(?P<first>\d{1,9})(?:[-,](?P<plus>\+?)(?P<second>\d{1,9}))?)"
_WITH_LINES = rf"(?s)(?P<file>.+?):{_RANGE}(?::\d*)?"  # a compiler adds the column
_BLAME_RANGE = r"(?P<first>\d{0,9})(?:,|(?:,(?P<sign>[+-]?)|(?<=\d)-)(?P<second>\d{1,9}))?"
_PAST_ANY_END = 10**9


class Target(NamedTuple):
    """`FILE`, `FILE:LINE`, `FILE:START-END` or `FILE::NAME`."""

    file: str
    lines: range | None = None
    symbol: str = ""

    @classmethod
    def parse(cls, text: str) -> "Target":
        if ":" not in text or os.path.lexists(text):  # a file's name may hold a colon
            return cls(text)
        if "::" in text and (found := re.fullmatch(_WITH_SYMBOL, text)):
            return cls(found["file"], symbol=found["symbol"])
        if found := re.fullmatch(_WITH_LINES, text):
            return cls(found["file"], _line_range(found))
        return cls(text)


def _line_range(found: re.Match[str]) -> range:
    """From a match of `_WITH_LINES`: `42`, `40-45`, or as `git blame -L` takes it, `40,45` and `40,+6`."""
    first = int(found["first"])
    if not found["second"]:
        last = first
    elif found["plus"]:
        last = first + int(found["second"]) - 1
    else:
        last = int(found["second"])
    if not 1 <= first <= last:
        raise ProvError(f"{found['lines']!r} is not a range of lines; give one such as 42 or 40-45, counting from 1")
    return range(first, last + 1)


def blame_range(text: str) -> range:
    """As `git blame -L` reads numbers: `3` and `3,` run to the end; `5,2`, `,5`, `5,+2` and `5,-2` are ranges too."""
    problem = ProvError(f"{text!r} is not a range of lines; give one such as 40,45 or 40,+6, counting from 1")
    found = re.fullmatch(_BLAME_RANGE, text)
    if not text or not found:
        raise problem
    start = int(found["first"] or 1)
    end = int(found["second"] or _PAST_ANY_END)
    if start == 0 or end == 0:
        raise problem
    if found["sign"] == "+":
        end = start + end - 1
    elif found["sign"] == "-":
        end = max(start - end + 1, 1)
    return range(min(start, end), max(start, end) + 1)
