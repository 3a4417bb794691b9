"""A line's number holds only for one text of its file. This names that text, and finds the line again in a later one.

A committed text is named by its commit, which any clone can look up. An uncommitted one is named by a hash, and its
lines' fingerprints are kept in the index.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from parsers.events import digest
from prov.match.diff import between
from prov.match.text import key, weight
from prov.query.engine import Engine, Source
from prov.tuning import COMMON, DISTINCTIVE

_CACHE_KIND = "seen"
_COMMIT_DIGITS = 12
_REACH = 20  # lines, within which an anchor is sought
_NAME = re.compile("[0-9a-f]{12,64}")


class Followed(NamedTuple):
    number: int | None  # None if the line is gone, or cannot be told from others
    has_changed: bool  # the file has


def remember(engine: Engine, source: Source) -> str:
    """The text's name, for `follow`."""
    name = _name(source)
    if not source.commit and engine.index.cached(_CACHE_KIND, source.path, name) is None:
        engine.index.cache([(_CACHE_KIND, source.path, name, None, list(map(key, source.lines)))], None)
    return name


def commit_of(engine: Engine, name: str) -> str | None:
    """The commit that has the text of this name, if it was a committed one."""
    return engine.repo.resolve(name) if _NAME.fullmatch(name) else None


def follow(engine: Engine, name: str, number: int, source: Source) -> Followed:
    """Where `source` has the line that had this number in the text of this name."""
    if name == _name(source):
        return Followed(number, has_changed=False)
    old = _fingerprints(engine, source.path, name)
    new = list(map(key, source.lines))
    if old == new:
        return Followed(number, has_changed=False)
    if not 0 < number <= len(old):
        return Followed(None, has_changed=True)
    found = _by_anchor(old, new, number, source.lines) or _by_diff(old, new, number, source.lines)
    return Followed(found, has_changed=True)


def _name(source: Source) -> str:
    return source.commit[:_COMMIT_DIGITS] if source.commit else digest(source.data)


def _fingerprints(engine: Engine, path: str, name: str) -> list[int]:
    """Empty if the text is not known here."""
    if not _NAME.fullmatch(name):
        return []
    kept: list[int] | None = engine.index.cached(_CACHE_KIND, path, name)
    if kept is not None:
        return kept
    blob = engine.blob(commit_of(engine, name), path)
    return list(map(key, blob.lines)) if blob else []


def _by_anchor(old: Sequence[int], new: Sequence[int], number: int, lines: Sequence[bytes]) -> int | None:
    """By the nearest line that both texts have just once, if nothing between the two has changed. It follows moves."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    index = number - 1
    nearby = range(max(index - _REACH, 0), min(index + _REACH + 1, len(old)))
    for anchor in sorted(nearby, key=lambda at: abs(at - index)):
        if not old_counts[old[anchor]] == new_counts[old[anchor]] == 1:
            continue
        shift = new.index(old[anchor]) - anchor
        first, last = sorted((anchor, index))
        is_unchanged = first + shift >= 0 and old[first : last + 1] == new[first + shift : last + shift + 1]
        if is_unchanged and weight(lines[anchor + shift]) >= COMMON:
            return number + shift
    return None


def _by_diff(old: Sequence[int], new: Sequence[int], number: int, lines: Sequence[bytes]) -> int | None:
    """As git's diff pairs it, if enough lines around it are unchanged too. In rewritten code, a diff pairs any `}`."""
    old_numbers = between("", _as_text(old), _as_text(new)).old_numbers(len(new))
    if number not in old_numbers:
        return None
    found = old_numbers.index(number)
    unchanged = weight(lines[found - 1])
    for step in (-1, 1):
        at = found + step
        while 0 < at <= len(new) and 0 < old_numbers[at] == number + at - found and unchanged < DISTINCTIVE:
            unchanged += weight(lines[at - 1])
            at += step
    return found if unchanged >= DISTINCTIVE else None


def _as_text(fingerprints: Sequence[int]) -> bytes:
    return b"".join(b"%d\n" % fingerprint for fingerprint in fingerprints)
