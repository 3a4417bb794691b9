"""The tokens in Claude Code's transcripts, and the cost that it writes there when it exits.

That cost is one sum for each model, over all the turns and subagents so far. To divide it, each response has a weight.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from parsers.agents.claude.position import ReadingPosition
from parsers.agents.claude.rows import blocks_of
from parsers.events import Context, Event, Response, derived_id
from parsers.ids import looks_random
from parsers.values import amount, mapping, number, string

if TYPE_CHECKING:
    from parsers.events import Json

# What a token of each kind costs beside one of plain input.
_CACHE_WRITE = 1.25
_CACHE_READ = 0.1
_OUTPUT = 5
_MOST_CHARACTERS = 10  # that one token of output can stand for; the usual number is four


def _weight(fresh: int, cache_write: int, cache_read: int, output: int) -> float:
    return fresh + cache_write * _CACHE_WRITE + cache_read * _CACHE_READ + output * _OUTPUT


def of_response(position: ReadingPosition, row: Json) -> Iterator[Event]:
    """Each block of a response has a row, which repeats the counts so far."""
    usage = mapping(row, "message", "usage")
    fresh = number(usage, "input_tokens")
    cache_write = number(usage, "cache_creation_input_tokens")
    cached = number(usage, "cache_read_input_tokens")
    output = number(usage, "output_tokens")
    weight = _weight(fresh, cache_write, cached, output)
    if not weight:
        return
    name = string(row, "message", "id") or string(row, "uuid") or str(position.place)
    if not looks_random(name):
        name = derived_id(name, str(fresh + cache_write + cached))
    response = Response(name, input=fresh + cache_write, cached=cached, output=output, weight=weight)
    response.partial = _is_before_final_count(row, output)

    reported = [name, weight, response.partial]
    if position.cursor.get("response") != reported:
        position.cursor["response"] = reported
        event = Event("usage", position.context(row), response=response)
        position.cursor["answered"] = event.time
        yield event


def _is_before_final_count(row: Json, output: int) -> bool:
    """Older releases write a row while its response streams, and often never write the count that comes at its end."""
    if mapping(row, "message").get("stop_reason", "absent") is not None:
        return False
    written = 0
    for block in blocks_of(row):
        written += len(string(block, "text") or string(block, "thinking") or str(mapping(block, "input")))
    return written > output * _MOST_CHARACTERS


def of_launch(context: Context, subagent: str) -> Event:
    """Says that a subagent has worked, though its rows may be nowhere."""
    context.subagent = subagent
    return Event("usage", context)


def of_cost_state(position: ReadingPosition, row: Json) -> Iterator[Event]:
    """What each model has cost since the last such row, which a resumed conversation goes on from."""
    cursor = position.cursor
    for name, sums in mapping(row, "modelUsage").items():
        kinds = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
        weight = _weight(*(number(sums, kind) for kind in kinds))
        cost = amount(sums, "costUSD")
        start, last_weight, last_cost = cursor.get("costs", {}).get(name, (None, 0, 0))
        position.remember("costs", name, [amount(row, "startTime"), weight, cost])
        if start == amount(row, "startTime") and weight >= last_weight:
            weight -= last_weight
            cost -= last_cost
        if weight > 0 and cost > 0 and not row.get("hasUnknownModelCost"):
            context = position.context(row)
            context.model = name.partition("[")[0]  # such as `[1m]`, for a long context
            context.time = cursor.get("answered", 0)
            yield Event("bill", context, response=Response("", cost=cost, weight=weight))
