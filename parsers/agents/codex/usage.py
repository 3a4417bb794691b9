"""The tokens in Codex's rollouts. Its input includes the cache, and its output the reasoning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from parsers.events import Event, Response, derived_id
from parsers.ids import looks_random
from parsers.tools import Scene
from parsers.values import mapping, number, string

if TYPE_CHECKING:
    from parsers.events import Json


def recorded(scene: Scene, record: Json, cursor: Json) -> Iterator[Event]:
    """A `token_usage_record`, of which there is one for each response."""
    cursor["records"] = True
    scene.model = string(record, "model") or scene.model
    name = string(record, "response_id")
    if not looks_random(name):
        name = derived_id(name, str(cursor["offset"]))
    yield scene.usage(_response(name, mapping(record, "usage")))


def counted(scene: Scene, info: Json, cursor: Json) -> Iterator[Event]:
    """A `token_count`, which is all that older releases have. It is repeated, and a fork opens with its parent's."""
    total = number(info, "total_token_usage", "input_tokens")
    if not total or total == cursor.get("total"):
        return
    cursor["total"] = total
    if cursor.get("answered") and not cursor.get("records"):
        name = derived_id(str(total), repr(scene.time))
        yield scene.usage(_response(name, mapping(info, "last_token_usage")))


def track_answer(item: Json, cursor: Json) -> None:
    """Remember that the model has answered in this thread, if a `response_item` shows that."""
    kind = string(item, "type")
    if item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call"):
        cursor["answered"] = True


def _response(name: str, usage: Json) -> Response:
    cached = number(usage, "cached_input_tokens")
    fresh = number(usage, "input_tokens") - cached
    return Response(name, input=fresh, cached=cached, output=number(usage, "output_tokens"))
