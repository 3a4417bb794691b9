"""The turns whose tokens count for a commit or a range, and those tokens in a few words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prov.query import usage
from prov.query.answers import UsageJson
from prov.query.engine import Engine
from prov.review import changes
from prov.review.changes import CommitRange
from prov.store import index_queries
from prov.store.note import Turn


def words(answer: UsageJson) -> str:
    """Such as `at least 12k input, 1.4M cached, 9.1k output`; empty if nothing is known."""
    if answer["usage"]["partial"]:
        return f"at least {usage.amount_words(answer)}"
    return usage.words(answer)


def total(engine: Engine, commits: CommitRange, blamed: Mapping[str, Iterable[str]]) -> UsageJson:
    """What a range cost; see `turns_by_commit`."""
    by_commit = turns_by_commit(engine, commits, blamed)
    return usage.total(engine, (turn for turns in by_commit.values() for turn in turns))


def turns_by_commit(engine: Engine, commits: CommitRange, blamed: Mapping[str, Iterable[str]]) -> dict[str, list[Turn]]:
    """The turns that wrote or deleted lines in a range, each under the first of its commits there.

    `blamed` has the commits of each call that blame has found, as it does for a squash that has no note.
    """
    in_order = [commit.id for commit in commits.commits]
    calls = index_queries.calls_of_commits(engine.index, in_order)
    for call, commits_of_call in blamed.items():
        for commit in commits_of_call:
            calls.setdefault(commit, set()).add(call)
    older = changes.older_calls(engine, commits, set().union(*calls.values()))

    found: dict[str, list[Turn]] = {}
    seen = set()
    for commit in in_order:
        for call in sorted(calls.get(commit, set()) - older):
            turn = engine.turn(call)
            if turn.id not in seen:
                seen.add(turn.id)
                found.setdefault(commit, []).append(turn)
    return found
