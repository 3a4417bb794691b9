"""Cuts any result down to what an agent should pay for. It works on plain JSON, whatever the result's shape."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prov.encoding import well_formed

Json = dict[str, Any]
SIZE = 12_000  # characters of JSON in one result
_RESERVE = 50  # of those, for the `omitted` count


class _Limits(NamedTuple):
    text_length: int
    list_length: int  # of each list inside the items


_ATTEMPTS = (_Limits(2000, 50), _Limits(600, 20), _Limits(200, 10))


def encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fitted(answer: Mapping[str, Any], list_name: str, omitted: int = 0) -> Json:
    """The answer within `SIZE`: with shorter texts, and then without the last items of its main list.

    `omitted` counts the items that the caller has left out already.
    """
    items = answer[list_name]
    for limits in _ATTEMPTS:
        result: Json = _cut({**answer, list_name: []}, limits)
        room = SIZE - _RESERVE - len(encode(result))
        result[list_name] = _first_that_fit(items, limits, room)
        if len(result[list_name]) == len(items):
            break
    omitted += answer.get("omitted", 0) + len(items) - len(result[list_name])
    if omitted:
        result["omitted"] = omitted
    return result


def _first_that_fit(items: Sequence[object], limits: _Limits, room: int) -> list[object]:
    kept = []
    for item in items:
        shortened = _cut(item, limits)
        room -= len(encode(shortened)) + len(",")
        if room < 0:
            break
        kept.append(shortened)
    return kept


def _cut(value: Any, limits: _Limits) -> Any:
    """A copy in which every text and list is within the limits, and says so if it was longer."""
    if isinstance(value, str):
        text = well_formed(value[: limits.text_length])  # a path that is not UTF-8 cannot be sent as it is
        return text + "…" if len(value) > limits.text_length else text
    if isinstance(value, list):
        kept = [_cut(each, limits) for each in value[: limits.list_length]]
        if len(value) > len(kept):
            kept.append(f"… {len(value) - len(kept)} more")
        return kept
    if isinstance(value, dict):
        return {name: _cut(each, limits) for name, each in value.items()}
    return value
