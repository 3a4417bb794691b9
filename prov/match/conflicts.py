"""A file with git's conflict markers in it, as the texts that it is a mix of."""

from __future__ import annotations

from typing import NamedTuple

from prov.match.text import Text

_OURS = 0
_THEIRS = 1
_BASE = 2  # with `merge.conflictStyle=diff3`
_BOTH = 3
# For each marker, the parts that it may follow and the part that it starts.
_MARKERS = {
    b"<<<<<<<": ((_BOTH,), _OURS),
    b"|||||||": ((_OURS,), _BASE),
    b"=======": ((_OURS, _BASE), _THEIRS),
    b">>>>>>>": ((_THEIRS,), _BOTH),
}


class Side(NamedTuple):
    """The file as it would be if one side won every conflict."""

    text: Text
    numbers: list[int]  # of each of its rows, in the file with the markers


def sides(text: Text) -> list[Side]:
    """Ours and theirs. A text without a whole conflict has none."""
    numbers: dict[int, list[int]] = {_OURS: [], _THEIRS: []}
    part = _BOTH
    for number, line in enumerate(text.lines):
        follows, starts = _MARKERS.get(line[:8].rstrip(), ((), part))
        if part in follows:
            part = starts
            continue
        for side, rows in numbers.items():
            if part in (side, _BOTH):
                rows.append(number)
    if part != _BOTH or len(numbers[_OURS]) == len(text.lines):
        return []
    return [Side(Text([text.keys[n] for n in rows], [text.lines[n] for n in rows]), rows) for rows in numbers.values()]
