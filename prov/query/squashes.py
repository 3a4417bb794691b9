"""A host's squash has no note, and no link to the commits that it replaced. This finds it by a turn's lines.

It serves where those lines have been overwritten since, so that blame of the working tree no longer leads there.
"""

from __future__ import annotations

from itertools import pairwise

from prov.errors import ProvError
from prov.git import history
from prov.git.repo import FILE_LIMIT
from prov.match.text import key, runs, split, weight
from prov.query.answers import FormerLinesJson
from prov.query.engine import Engine
from prov.store.note import Mark
from prov.tuning import COMMON

_MOST_VERSIONS = 30  # of the file, after the commit
_MOST_BLAMED = 3  # of those


def in_squash(engine: Engine, turn: str, commit: str, path: str) -> FormerLinesJson | None:
    """For a turn's lines in a commit that HEAD lacks: their longest run in the commit that brought them into HEAD."""
    header = engine.index.headers([commit]).get(commit)
    if not header or not engine.head or engine.repo.is_partial():
        return None
    marks = [mark for mark in engine.index.files(header.id)[path].marks().values() if _is_of(engine, mark, turn)]
    calls = {mark.origin.call for mark in marks}
    later = history.changing(engine.repo, engine.head, path, since=header.authored)[:_MOST_VERSIONS]
    for each in _gaining(engine, later, path, {mark.key for mark in marks})[:_MOST_BLAMED]:
        try:
            lines = engine.blame(engine.source(path, each))
        except ProvError:  # it has too many lines to trace
            return None
        numbers = [line.number for line in lines if line.origin.call in calls and line.commit == each]
        if numbers:
            longest = max(runs(numbers), key=len)
            return {"commit": each, "path": path, "start": longest[0], "end": longest[-1]}
    return None


def _is_of(engine: Engine, mark: Mark, turn: str) -> bool:
    return mark.origin.by_agent and engine.turn(mark.origin.call).id == turn


def _gaining(engine: Engine, commits: list[str], path: str, keys: set[int]) -> list[str]:
    """Those of the commits in which the file has more of these lines than in the one before."""
    texts = engine.repo.objects([f"{commit}:{path}" for commit in commits], FILE_LIMIT)
    held = [0] + [len(keys & _telling_keys(text or b"")) for text in texts]
    return [commit for commit, (before, after) in zip(commits, pairwise(held), strict=True) if after > before]


def _telling_keys(text: bytes) -> set[int]:
    return {key(line) for line in split(text) if weight(line) >= COMMON}
