"""Adds to and removes from JSON text in place, so that a settings file keeps its layout, comments and line endings.

`remove` is the exact inverse of `append`, and takes away the containers that it empties. So that it needs no record
of the past, `append` leaves a blank line at the end of a container that was already there and empty: that one stays.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def _bare(text: str) -> str:
    """The text with spaces in place of its comments and byte order mark."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def load(text: str) -> Any:
    """The value in a text, where a blank one counts as an empty object. Raises `json.JSONDecodeError`."""
    bare = _bare(text)
    return json.loads(bare) if bare.strip() else {}


def has_comments(text: str) -> bool:
    return _bare(text)[1:] != text[1:]


def _skip(bare: str, at: int) -> int:
    gap = _GAP.match(bare, at)
    return gap.end() if gap else at


def _members(bare: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    end = opening + 1
    while bare[start := _skip(bare, end)] not in "]}":
        key, value = len(members), start
        if bare[opening] == "{":
            key, value = _decode(bare, start)
            value = _skip(bare, value)
        end = _decode(bare, value)[1]
        members.append(_Member(key, start, value, end))
    return members


def _find(bare: str, path: Path) -> tuple[int, Path]:
    """Where the deepest existing container on `path` opens, and the rest of the path."""
    opening = _skip(bare, 0)
    for depth, key in enumerate(path):
        values = {member.key: member.value for member in _members(bare, opening)}
        if key not in values:
            return opening, path[depth:]
        opening = values[key]
    return opening, ()


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    """One level of the text's indentation."""
    indented = re.search(r'(?m)^([ \t]+)"', text)
    return indented[1] if indented else "  "


def append(text: str, path: Path, value: object) -> str:
    """Add `value` to the array at `path`, or, if `path` ends in a missing key, make it that key's value."""
    bare, newline = _bare(text), "\r\n" if "\r\n" in text else "\n"
    unit = _unit(text)
    opening, missing = _find(bare, path) if bare.strip() else (-1, path)
    for key in reversed(missing):
        value = {key: value}
    lines = json.dumps(value, indent=unit).split("\n")
    if opening < 0:
        return text + newline + newline.join(lines) + newline
    lines = lines[1:-1] if missing else [unit + line for line in lines]
    margin = newline + _margin(text, opening)
    addition = "".join(margin + line for line in lines)
    if members := _members(bare, opening):
        return text[: members[-1].end] + "," + addition + text[members[-1].end :]
    tail = text[opening + 1 :].lstrip(" \t")
    return text[: len(text) - len(tail)] + addition + newline + margin + tail


def replace(text: str, path: Path, value: object) -> str:
    """The text with `value` in place of the one at `path`."""
    bare = _bare(text)
    start, _ = _find(bare, path)
    margin = ("\r\n" if "\r\n" in text else "\n") + _margin(text, start)
    lines = json.dumps(value, indent=_unit(text)).split("\n")
    return text[:start] + margin.join(lines) + text[_decode(bare, start)[1] :]


def remove(text: str, path: Path) -> str | None:
    """The text without the value at `path`; None if nothing at all is left of it."""
    bare = _bare(text)
    if not path:
        start = _skip(bare, 0)
        before, after = text[:start], text[_decode(bare, start)[1] :]
        return re.sub(r"\r?\n\Z", "", before) + re.sub(r"\A\r?\n", "", after) if before or after.strip() else None
    opening, _ = _find(bare, path[:-1])
    members = _members(bare, opening)
    index, member = [(index, member) for index, member in enumerate(members) if member.key == path[-1]][-1]
    head, tail = text[: member.start].rstrip(" \t").removesuffix("\n").removesuffix("\r"), text[member.end :]
    if len(bare[: member.start].rstrip()) < len(head.rstrip()):  # it follows a comment, whose line must still end
        head = text[: member.start]
    if index:
        comma = bare.index(",", members[index - 1].end)
        return head[:comma] + head[comma + 1 :] + tail
    if len(members) > 1:
        comma = bare.index(",", member.end) - member.end
        return head + tail[:comma] + tail[comma + 1 :]
    if mark := re.match(r"\r?\n\r?\n[ \t]*", tail):
        return head + tail[mark.end() :]
    return remove(text, path[:-1])
