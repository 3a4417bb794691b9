"""The messages that a person sends while Claude Code is at work, which wait in a queue until the model takes them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from parsers.agents.claude.position import ReadingPosition
from parsers.agents.claude.rows import is_from_person
from parsers.agents.claude.vocabulary import spoken
from parsers.events import Event
from parsers.log_files import REMEMBERED
from parsers.values import mapping, prose

if TYPE_CHECKING:
    from parsers.events import Json


def operation(position: ReadingPosition, row: Json) -> Iterator[Event]:
    """Follow a `queue-operation` row. Older releases record a message sent mid-turn only in these."""
    queue = position.cursor.setdefault("queue", [])
    match row.get("operation"):
        case "enqueue":
            queue.append(position.place)
            del queue[:-REMEMBERED]
        case "popAll":
            queue.clear()
        case "dequeue":
            position.cursor["dequeued"] = True
            if queue:
                del queue[0]
        case "remove" if queue:
            yield from _remove(position, row, queue)


def _remove(position: ReadingPosition, row: Json, queue: list[int]) -> Iterator[Event]:
    """A message leaves the queue. It goes to the model, unless the row gives another reason."""
    place = _place_of_removed(position, row, queue)
    queue.remove(place)
    text = "" if "reason" in row else _text_at(position, place)
    if text:
        position.remember("delivered", str(place), True)
        yield position.event("steer", row, text)


def _place_of_removed(position: ReadingPosition, row: Json, queue: list[int]) -> int:
    """The message that the row quotes, or else the oldest."""
    if "content" in row:
        for place in queue:
            if position.earlier(place).get("content") == row["content"]:
                return place
    return queue[0]


def _text_at(position: ReadingPosition, place: int) -> str:
    return spoken(prose(position.earlier(place).get("content")))


def attachment(position: ReadingPosition, row: Json) -> Iterator[Event]:
    """Newer releases attach a delivered message to the conversation. Some also record its removal from the queue."""
    attached = mapping(row, "attachment")
    is_prompt = attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt"
    if not is_prompt or not is_from_person(attached):
        return
    text = spoken(prose(attached.get("prompt")))
    delivered = position.cursor.get("delivered", {})
    for place in delivered:
        if _text_at(position, int(place)) == text:
            del delivered[place]
            return
    if text:
        yield position.event("steer", row, text)
