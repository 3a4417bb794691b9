"""The calls in a transcript that await their results. Several may have one id, so they are answered in order."""

from __future__ import annotations

from parsers.ids import looks_random

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json

_REMEMBERED = 100  # requests; far more than a model makes at once


class Pending:
    """Lives in a cursor, which holds no words: a request is the `place` of its row, and whatever else it is given."""

    def __init__(self, cursor: Json) -> None:
        self._requests: list[Json] = cursor.setdefault("pending", [])

    def add(self, call: str, place: int, **fields: object) -> None:
        self._requests.append({"id": call, "place": place, **fields})
        del self._requests[:-_REMEMBERED]

    def named(self, call: str, subagent: str = "") -> list[Json]:
        """The requests with this id, oldest first."""
        return [each for each in self._requests if each["id"] == call and each.get("subagent", "") == subagent]

    def remove(self, request: Json) -> None:
        self._requests.remove(request)

    def take(self, call: str, subagent: str = "") -> Json | None:
        """Remove and return the oldest request with this id."""
        requests = self.named(call, subagent)
        if not requests:
            return None
        self.remove(requests[0])
        return requests[0]

    def abandon(self, subagent: str = "") -> None:
        """Some results will never come. A request whose id may be used again must not take a later call's."""
        self._requests[:] = [
            each for each in self._requests if each.get("subagent", "") != subagent or looks_random(each["id"])
        ]
