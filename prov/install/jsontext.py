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
    """An object's entry or an array's item, by its offsets in the text."""

    key: str | int
    start: int
    value: int  # where the value starts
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
    """The next offset that holds no space, comma or colon."""
    gap = _GAP.match(bare, at)
    return gap.end() if gap else at


def _members(bare: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    start = _skip(bare, opening + 1)
    while bare[start] not in "]}":
        if bare[opening] == "{":
            key, key_end = _decode(bare, start)
            value = _skip(bare, key_end)
        else:
            key = len(members)
            value = start
        end = _end_of_value(bare, value)
        members.append(_Member(key, start, value, end))
        start = _skip(bare, end)
    return members


def _end_of_value(bare: str, start: int) -> int:
    _, end = _decode(bare, start)
    return end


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


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    """One level of the text's indentation."""
    indented = re.search(r'(?m)^([ \t]+)"', text)
    return indented[1] if indented else "  "


def append(text: str, path: Path, value: object) -> str:
    """Add `value` to the array at `path`, or, if `path` ends in a missing key, make it that key's value."""
    bare = _bare(text)
    newline = _newline(text)
    unit = _unit(text)
    if not bare.strip():
        return text + newline + newline.join(_lines(value, path, unit)) + newline
    opening, missing = _find(bare, path)
    lines = _lines(value, missing, unit)
    lines = lines[1:-1] if missing else [unit + line for line in lines]  # the outermost braces are there already
    margin = newline + _margin(text, opening)
    addition = "".join(margin + line for line in lines)
    members = _members(bare, opening)
    if members:
        return text[: members[-1].end] + "," + addition + text[members[-1].end :]
    tail = text[opening + 1 :].lstrip(" \t")
    return text[: len(text) - len(tail)] + addition + newline + margin + tail


def _lines(value: object, keys: Path, unit: str) -> list[str]:
    """A value as JSON, inside an object for each key."""
    for key in reversed(keys):
        value = {key: value}
    return json.dumps(value, indent=unit).split("\n")


def replace(text: str, path: Path, value: object) -> str:
    """The text with `value` in place of the one at `path`."""
    bare = _bare(text)
    start, _ = _find(bare, path)
    margin = _newline(text) + _margin(text, start)
    lines = _lines(value, (), _unit(text))
    return text[:start] + margin.join(lines) + text[_end_of_value(bare, start) :]


def remove(text: str, path: Path) -> str | None:
    """The text without the value at `path`; None if nothing at all is left of it."""
    bare = _bare(text)
    if not path:
        return _without_root(text, bare)
    opening, _ = _find(bare, path[:-1])
    members = _members(bare, opening)
    indexes = {member.key: index for index, member in enumerate(members)}  # of a repeated key, the last counts
    index = indexes[path[-1]]
    member = members[index]
    head = _before(text, bare, member.start)
    tail = text[member.end :]
    if index:
        comma = bare.index(",", members[index - 1].end)
        return head[:comma] + head[comma + 1 :] + tail
    if len(members) > 1:
        comma = bare.index(",", member.end) - member.end
        return head + tail[:comma] + tail[comma + 1 :]
    blank_line = re.match(r"\r?\n\r?\n[ \t]*", tail)
    if blank_line:
        return head + tail[blank_line.end() :]
    return remove(text, path[:-1])


def _before(text: str, bare: str, start: int) -> str:
    """The text up to a member, without the line break and the indentation that lead to it."""
    head = text[:start].rstrip(" \t").removesuffix("\n").removesuffix("\r")
    ends_in_comment = len(bare[:start].rstrip()) < len(head.rstrip())
    return text[:start] if ends_in_comment else head  # a comment's line must still end


def _without_root(text: str, bare: str) -> str | None:
    """What stands around the whole value, such as comments; None if nothing does."""
    start = _skip(bare, 0)
    before = text[:start]
    after = text[_end_of_value(bare, start) :]
    if not before and not after.strip():
        return None
    return re.sub(r"\r?\n\Z", "", before) + re.sub(r"\A\r?\n", "", after)
