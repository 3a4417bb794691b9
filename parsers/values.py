"""Reading other programs' JSON, where any field may be missing or of another type than last month."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from parsers.events import Json

_LARGEST = 1 << 45  # past any count, sum of money or time in milliseconds, and safe to add up in SQLite


def at(value: Any, *keys: str) -> Any:
    """`value[keys[0]][keys[1]]...`; None if any step is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def string(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def amount(value: Any, *keys: str) -> float:
    """0 for anything but a positive number of a credible size."""
    found = at(value, *keys)
    return found if type(found) in (int, float) and 0 < found < _LARGEST else 0


def number(value: Any, *keys: str) -> int:
    return int(amount(value, *keys))


def mapping(value: Any, *keys: str) -> Json:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def mappings(value: Any, *keys: str) -> list[Json]:
    """The items of a list that are objects."""
    return [each for each in items(value, *keys) if isinstance(each, dict)]


def first(value: Any, *names: str) -> str | None:
    """The text under whichever of these names is present."""
    for name in names:
        found = at(value, name)
        if isinstance(found, str):
            return found
    return None


def required(payload: Json, name: str) -> str:
    """The text under a name. Raises ValueError if there is none."""
    text = string(payload, name)
    if not text:
        raise ValueError(f"the payload has no {name}")
    return text


def prose(content: Any) -> str:
    """The text of a message: a string, or a list of strings and of blocks with a `text`."""
    blocks = content if isinstance(content, list) else [content]
    texts = [string(block) or string(block, "text") for block in blocks]
    return "\n".join(text for text in texts if text).strip()


def moment(value: Any) -> float:
    """Seconds since the epoch, from ISO 8601 text or milliseconds. 0 if it is neither."""
    from datetime import datetime

    try:
        if isinstance(value, int):
            return value / 1000
        return datetime.fromisoformat(value).timestamp()
    except (TypeError, ValueError, OverflowError):
        return 0


def absolute(path: str, cwd: str) -> str:
    """A path as seen from `cwd`, in full. Empty if that cannot be told."""
    joined = os.path.join(cwd, path)
    if not path or not os.path.isabs(joined) or "\0" in joined:
        return ""
    return os.path.normpath(joined)
