"""Fields that a later prov wrote. This one cannot read them, so it carries them whole, or drops them whole.

They are held as the text of one JSON object, or as "" if there are none, so that what has them stays immutable.
"""

from __future__ import annotations

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any


def of(row: Mapping[str, Any], known: Container[str]) -> str:
    """The fields of a JSON object that are not among the known ones."""
    return _text({name: value for name, value in row.items() if name not in known})


def as_json(fields: str) -> dict[str, Any]:
    """The fields as an object again."""
    return dict(json.loads(fields)) if fields else {}


def merged(preferred: str, other: str) -> str:
    """The fields of both. Where both have one, `preferred` gives its value."""
    if not other or preferred == other:
        return preferred
    return _text(as_json(other) | as_json(preferred))


def texts(fields: str) -> Iterator[str]:
    """All that could be someone's words: each string by itself, and each value beside its name."""
    waiting: list[tuple[str, object]] = list(as_json(fields).items())
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            yield name
            waiting += value.items()
        elif isinstance(value, list):
            yield name
            waiting += [(name, item) for item in value]
        else:
            yield str(value)
            yield f"{name}: {value}"


def _text(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, sort_keys=True) if fields else ""
