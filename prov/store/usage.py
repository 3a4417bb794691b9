"""What a turn used of its models. `input`, `cached` and `output` mean the same for every agent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

MILLION = 1_000_000


class Tokens(NamedTuple):
    """Those of one model, whose name is empty if the agent does not give it."""

    model: str
    input: int  # all that was not read from the cache, so with what was written to it
    cached: int  # read from the cache
    output: int  # with the reasoning
    cost: int = 0  # in millionths of a US dollar, as the agent reports it; 0 if it does not

    @property
    def total(self) -> int:
        return self.input + self.cached + self.output


class Usage(NamedTuple):
    """With no `models`, nothing is known. It is `partial` if some of the work has no count, as a subagent's may not."""

    models: tuple[Tokens, ...] = ()  # by name
    partial: bool = False

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Usage:
        """The usage that was written as a JSON array."""
        models, partial = fields
        return cls(tuple(map(Tokens._make, models)), partial)


def by_model(parts: Iterable[Tokens]) -> tuple[Tokens, ...]:
    """The sum for each model. It has a cost only if all its parts have."""
    groups: dict[str, list[Tokens]] = {}
    for part in parts:
        if part.total:
            groups.setdefault(part.model, []).append(part)
    return tuple(_sum(model, groups[model]) for model in sorted(groups))


def _sum(model: str, parts: list[Tokens]) -> Tokens:
    costs = [part.cost for part in parts]
    return Tokens(
        model,
        input=sum(part.input for part in parts),
        cached=sum(part.cached for part in parts),
        output=sum(part.output for part in parts),
        cost=sum(costs) if all(costs) else 0,
    )


def summed(usages: Sequence[Usage]) -> Usage:
    return Usage(by_model(tokens for usage in usages for tokens in usage.models), any(each.partial for each in usages))


def fuller(one: Usage, other: Usage) -> Usage:
    """Of two counts of one turn, the later: a count only grows, and its cost comes last."""

    def fullness(usage: Usage) -> tuple[object, ...]:
        tokens = sum(each.total for each in usage.models)
        cost = sum(each.cost for each in usage.models)
        return tokens, cost, usage

    return max(one, other, key=fullness)
