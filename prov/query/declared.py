"""What an `unknown` line's commit says of agents. It is the commit's own claim, and no record of prov's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from prov.git import declared
from prov.query.describe import Status
from prov.query.engine import Engine, Line

if TYPE_CHECKING:
    from prov.query.answers import DeclarationJson

_CACHE_KIND = "declared"


def of_lines(engine: Engine, lines: Iterable[Line]) -> dict[int, list[DeclarationJson]]:
    """By line number, for the `unknown` lines whose commits declare an agent."""
    commits = {line.number: line.commit for line in lines if line.commit and line.status is Status.UNKNOWN}
    by_commit = {}
    for commit, declarations in _of_commits(engine, set(commits.values())).items():
        by_commit[commit] = [_as_json(each) for each in declarations]
    return {number: by_commit[commit] for number, commit in commits.items() if by_commit[commit]}


def _of_commits(engine: Engine, commits: set[str]) -> dict[str, list[declared.Declaration]]:
    cached = {}
    for commit in commits:
        rows = engine.index.cached(_CACHE_KIND, declared.VERSION, commit)
        if rows is not None:
            cached[commit] = [declared.Declaration(*row) for row in rows]
    fresh = declared.of_commits(engine.repo, list(commits - cached.keys()))
    if fresh:
        entries = [(_CACHE_KIND, declared.VERSION, commit, None, found) for commit, found in fresh.items()]
        engine.index.cache(entries, None)
    return cached | fresh


def _as_json(declaration: declared.Declaration) -> DeclarationJson:
    return {"agent": declaration.agent, "in": declaration.place}
