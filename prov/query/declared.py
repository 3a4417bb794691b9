"""What an `unknown` line's commit says of agents. It is the commit's own claim, and no record of prov's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from prov.git import declared

if TYPE_CHECKING:
    from prov.query.engine import Engine, Line

Declared = list[dict[str, str]]


def of_lines(engine: Engine, lines: Iterable[Line]) -> dict[int, Declared]:
    """By line number, for the `unknown` lines whose commits declare an agent."""
    commits = {line.number: line.commit for line in lines if line.commit and line.status == "unknown"}
    found = {oid: engine.index.cached("declared", declared.VERSION, oid) for oid in set(commits.values())}
    fresh = declared.of_commits(engine.repo, [oid for oid, cached in found.items() if cached is None])
    if fresh:
        engine.index.cache([("declared", declared.VERSION, oid, None, each) for oid, each in fresh.items()], None)
    found |= fresh
    described = {oid: [{"agent": agent, "in": place} for agent, place in each] for oid, each in found.items()}
    return {number: described[oid] for number, oid in commits.items() if described[oid]}
