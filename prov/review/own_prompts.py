"""For a list of commits, the prompts that `commit.summary` gives as each one's own, without their lines and reasons."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prov.git.history import Commit
from prov.model import Origin
from prov.query.answers import BriefOriginJson
from prov.query.engine import Engine
from prov.query.removals import by_agents
from prov.review import changes
from prov.review.commit import own_calls
from prov.review.written import cache_time, cache_view
from prov.store import index_queries

_CACHE_KIND = "own calls"


def own_prompts(engine: Engine, commits: Sequence[Commit]) -> dict[str, list[BriefOriginJson]]:
    """By commit, the first call of each turn that wrote or deleted its lines, oldest first."""
    found = {}
    for commit, calls in _calls(engine, commits).items():
        first_calls: dict[str, str] = {}  # by turn
        for call in sorted(calls, key=lambda call: (engine.turn(call).time, engine.call(call).time)):
            first_calls.setdefault(engine.turn(call).id, call)
        found[commit] = [engine.describe_briefly(Origin(call)) for call in first_calls.values()]
    return found


def _calls(engine: Engine, commits: Sequence[Commit]) -> dict[str, list[str]]:
    """Cached until a note changes."""
    index = engine.index
    generation = index.meta("generation")
    view = cache_view(engine)
    oldest_note = min(index.oldest(), index_queries.oldest_removal(index))
    calls: dict[str, Any] = {
        commit.id: index.cached(_CACHE_KIND, view, commit.id) if cache_time(commit) >= oldest_note else []
        for commit in commits
    }
    uncached = [commit for commit in commits if calls[commit.id] is None]
    if not uncached:
        return calls
    for added in changes.added(engine, uncached):
        calls[added.commit.id] = sorted(own_calls(engine, added.commit, changes.every_origin(added.origins)))
    for file in by_agents(engine, uncached):
        calls[file.change.commit.id] += sorted(set(file.calls.values()))
    index.cache([(_CACHE_KIND, view, each.id, cache_time(each), calls[each.id]) for each in uncached], generation)
    return calls
