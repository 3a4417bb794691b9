"""Describes the origins of some lines, with the reasons for those very lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from prov.encoding import decode_line
from prov.model import Origin
from prov.query.engine import Engine, Line, Source
from prov.reasons.terms import Code

if TYPE_CHECKING:
    from prov.query.answers import OriginJson

_ABOVE = 8  # lines; a comment, or the head of a function, is likelier above a line than below it
_BELOW = 4
_MOST_LINES = 400  # of one call, whose words are read
_LONGEST_LINE = 400  # bytes


def describe_lines(engine: Engine, source: Source, lines: Sequence[Line]) -> dict[Origin, OriginJson | None]:
    numbers: dict[Origin, list[int]] = {}
    for line in lines:
        numbers.setdefault(line.origin, []).append(line.number)
    described = {}
    for origin, own in numbers.items():
        described[origin] = engine.describe(
            origin, code_at(source.path, source.lines, own) if origin.by_agent else None
        )
    return described


def code_at(path: str, file: Sequence[bytes], numbers: Sequence[int]) -> Code:
    """Some lines of a file, by their numbers, with those around them."""
    own = [number for number in numbers[:_MOST_LINES] if number <= len(file)]  # a submodule has a line, and no text
    around = {near for number in own for near in range(max(number - _ABOVE, 1), min(number + _BELOW, len(file)) + 1)}

    def text(number: int) -> str:
        return decode_line(file[number - 1][:_LONGEST_LINE])

    return Code.of(path, map(text, own), map(text, around))
