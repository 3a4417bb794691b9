"""Reading other programs' JSON, where any field may be missing or of another type than last month."""

from __future__ import annotations

import os

from parsers.jsonl import loads, rows

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Json

REMEMBERED = 128  # entries in each of a cursor's tables
LOG_ENDINGS = (".jsonl", ".jsonl.gz", ".jsonl.zst", ".jsonl.bz2", ".jsonl.xz")  # prov reads only the first


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def first(value: Any, *names: str) -> str | None:
    """The text under whichever of these names is present."""
    return next((found for name in names if isinstance(found := at(value, name), str)), None)


def mapping(value: Any, *keys: str) -> Json:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def required(payload: Json, name: str) -> str:
    if not string(payload, name):
        raise ValueError(f"the payload has no {name}")
    return string(payload, name)


def prose(content: Any) -> str:
    """The text of a message: a string, or a list of strings and of blocks with a `text`."""
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(text for block in blocks if (text := string(block) or string(block, "text"))).strip()


def moment(value: Any) -> float:
    """Seconds since the epoch, from ISO 8601 text or milliseconds. 0 if it is neither."""
    from datetime import datetime

    try:
        return value / 1000 if isinstance(value, int) else datetime.fromisoformat(value).timestamp()
    except (TypeError, ValueError, OverflowError):
        return 0


def absolute(path: str, cwd: str) -> str:
    """Empty if it cannot be told."""
    joined = os.path.join(cwd, path)
    return os.path.normpath(joined) if path and os.path.isabs(joined) and "\0" not in joined else ""


def within(folder: str, roots: Sequence[str]) -> bool:
    if not absolute(folder, ""):
        return False
    real = os.path.join(os.path.realpath(folder), "")
    return any(real.startswith(os.path.join(os.path.realpath(root), "")) for root in roots)


def home(variable: str, default: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(default)


def changed(path: str, since: float) -> bool:
    try:
        return not since or os.path.getmtime(path) >= since
    except OSError:
        return False


def files(folder: str, pattern: str, since: float = 0) -> list[str]:
    import glob

    found = glob.glob(os.path.join(glob.escape(folder), pattern), recursive=True)
    return sorted(path for path in found if changed(path, since))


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

    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            pattern = re.compile(rb'"cwd"\s*:\s*"(?:[^"\\]|\\.){1,4096}+"')
            found = pattern.search(text) or pattern.search(text[: 1 << 20].replace(b"\0", b""))  # or in UTF-16
            return string(loads(b"{%b}" % found[0]), "cwd") if found else ""
    except (OSError, ValueError):  # just moved, or empty
        return ""


def logs(folder: str, pattern: str, since: float = 0) -> list[str]:
    """The JSON Lines files whose names, less the ending, fit a pattern; also compressed ones that are the only copy."""
    found = [path for path in files(folder, pattern + ".jsonl*", since) if path.endswith(LOG_ENDINGS)]
    return [path for path in found if path.endswith(".jsonl") or not os.path.exists(path.rpartition(".")[0])]


def may_be_within(path: str, roots: Sequence[str]) -> bool:
    """Whether a log names a folder within these, or is too damaged to tell and so must be named to the user."""
    from parsers import formats

    if cwd := cwd_of(path):
        return within(cwd, roots)
    return bool(formats.fault(path))


def last_value(path: str, name: str, start: str = "") -> str:
    """The last id in a log under this name, and with this start. A hook has no time to parse the rows."""
    import mmap

    key = f'"{name}":"'.encode()
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            found = text.rfind(key + start.encode())
            value = text[found + len(key) : found + len(key) + 200] if found >= 0 else b""
    except (OSError, ValueError):  # not written yet, or empty
        return ""
    return value.partition(b'"')[0].decode(errors="replace")


def remember(cursor: Json, table: str, key: str, value: Any) -> None:
    kept = cursor.setdefault(table, {})
    kept[key] = value
    if len(kept) > REMEMBERED:
        del kept[next(iter(kept))]
