"""Works out what a transcript's `sed -i` deleted, where its script does nothing else and is plain enough to follow."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from prov.capture.shell import Command, edits_in_place
from prov.match.text import split

# A line's number, `$`, or a text between slashes that may be tied to either end of the line.
_ADDRESS = r"\d{1,9}|\$|/(?!/)\^?(?:[^/\\\[\]*^$]|\\[./*\[\]])*\$?/"
_DELETION = re.compile(rf"\s*({_ADDRESS})(?:,({_ADDRESS}))?\s*d\s*")
_FLAGS = ("-i", "-i.bak", "--in-place", "-e", "")  # with others, a pattern may mean something else


class _Deletion(NamedTuple):
    first: str
    last: str | None


def after(command: str, path: str, before: bytes) -> bytes | None:
    """A file's text after a command that only deletes lines from it. None if the command is not that plain."""
    name = os.path.basename(path)
    parts = [words for words in Command(command).parts if words[0] in ("sed", "gsed") and edits_in_place(words)]
    own = [words for words in parts if os.path.basename(words[-1]) == name]
    lines = split(before)
    for words in own:
        deletions = _parse(words)
        if not deletions:
            return None
        deleted = {row for deletion in deletions for row in _rows(deletion, lines)}
        lines = [line for row, line in enumerate(lines) if row not in deleted]
    return b"".join(line + b"\n" for line in lines) if own else None


def _parse(words: list[str]) -> list[_Deletion]:
    scripts = [word for word in words[1:-1] if word not in _FLAGS]
    found = [_DELETION.fullmatch(step) for script in scripts for step in script.split(";")]
    return [_Deletion(each[1], each[2]) for each in found if each] if all(found) else []


def _rows(deletion: _Deletion, lines: list[bytes]) -> list[int]:
    rows = []
    is_inside = False
    for row in range(len(lines)):
        if is_inside:
            assert deletion.last
            is_inside = not _matches(deletion.last, lines, row)
        elif _matches(deletion.first, lines, row):
            last = deletion.last
            is_inside = last is not None and not (last.isdecimal() and int(last) <= row + 1)
        else:
            continue
        rows.append(row)
    return rows


def _matches(address: str, lines: list[bytes], row: int) -> bool:
    if address == "$":
        return row == len(lines) - 1
    if address.isdecimal():
        return row + 1 == int(address)
    pattern = re.sub(r"[(){}+?|]", r"\\\g<0>", address[1:-1])  # these are plain characters to sed
    return bool(re.search(pattern.encode(errors="replace"), lines[row]))
