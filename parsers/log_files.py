"""Finding the files in which agents log conversations, and reading them from a saved place."""

from __future__ import annotations

import os

from parsers.jsonl import loads, rows
from parsers.values import absolute, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Json

LOG_ENDINGS = (".jsonl", ".jsonl.gz", ".jsonl.zst", ".jsonl.bz2", ".jsonl.xz")  # prov reads only the first
REMEMBERED = 128  # entries in each of a cursor's tables, which are saved at each read
_LONGEST_ID = 200  # bytes
_WIDE_TEXT_SEARCHED = 1 << 20  # bytes; searching UTF-16 takes a copy


def home(variable: str, default: str) -> str:
    """An agent's own folder, which an environment variable may move."""
    return os.environ.get(variable) or os.path.expanduser(default)


def within(folder: str, roots: Sequence[str]) -> bool:
    """Whether an absolute path is one of these folders, or below one."""
    if not absolute(folder, ""):
        return False
    real = os.path.join(os.path.realpath(folder), "")
    return any(real.startswith(os.path.join(os.path.realpath(root), "")) for root in roots)


def spellings(roots: Sequence[str]) -> set[str]:
    """Each folder as an agent may have written it: with its links, and without."""
    return {form(root) for root in roots for form in (os.path.abspath, os.path.realpath)}


def changed(path: str, since: float) -> bool:
    try:
        return not since or os.path.getmtime(path) >= since
    except OSError:
        return False


def files(folder: str, pattern: str, since: float = 0) -> list[str]:
    """The paths below a folder that fit a glob pattern and have changed `since` a time, sorted."""
    import glob

    found = glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True)
    return sorted(path for path in found if changed(path, since))


def logs(folder: str, pattern: str, since: float = 0) -> list[str]:
    """The JSON Lines files whose names, less the ending, fit a pattern; also compressed ones that are the only copy."""
    found = [path for path in files(folder, pattern + ".jsonl*", since) if path.endswith(LOG_ENDINGS)]
    return [path for path in found if not _has_plain_copy(path)]


def _has_plain_copy(path: str) -> bool:
    return not path.endswith(".jsonl") and os.path.exists(path.rpartition(".")[0])


def placed_rows(path: str, cursor: Json) -> Iterator[tuple[int, Json]]:
    """Each row with its place, torn ones too. A cursor holds no words, so it keeps the places of rows instead."""
    place = cursor.get("offset", 0)
    for row in rows(path, cursor, torn=True):
        if place >= cursor["offset"]:  # the file was replaced
            place = 0
        yield place, row
        place = cursor["offset"]


def row_at(path: str, place: int = 0) -> Json:
    try:
        return next(rows(path, {"offset": place}), {})
    except OSError:  # the agent has just moved or deleted it
        return {}


def cwd_of(path: str) -> str:
    """The first folder that a log names. Its rows are not parsed, so that a log with none readable is still placed."""
    import mmap
    import re

    pattern = re.compile(rb'"cwd"\s*:\s*"(?:[^"\\]|\\.){1,4096}+"')
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            found = pattern.search(text)
            if not found:  # it may be in UTF-16
                found = pattern.search(text[:_WIDE_TEXT_SEARCHED].replace(b"\0", b""))
            return string(loads(b"{%b}" % found[0]), "cwd") if found else ""
    except (OSError, ValueError):  # just moved, or empty
        return ""


def last_value(path: str, name: str, start: str = "") -> str:
    """The last id in a log under this name, and with this start. A hook has no time to parse the rows."""
    import mmap

    key = f'"{name}":"'.encode()
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            found = text.rfind(key + start.encode())
            if found < 0:
                return ""
            value_start = found + len(key)
            value = text[value_start : value_start + _LONGEST_ID]
    except (OSError, ValueError):  # not written yet, or empty
        return ""
    return value.partition(b'"')[0].decode(errors="replace")


def holds(path: str, *texts: bytes) -> bool:
    """Whether a small file can be read, and has all these texts in it."""
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (OSError, ValueError):
        return False
    return all(text in data for text in texts)


def remember(cursor: Json, table: str, key: str, value: object) -> None:
    """Put a value in one of a cursor's tables, which forgets its oldest entry when it is full."""
    kept = cursor.setdefault(table, {})
    kept[key] = value
    if len(kept) > REMEMBERED:
        del kept[next(iter(kept))]
