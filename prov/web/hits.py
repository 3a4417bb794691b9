"""Where each hit of a search leads."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import history
from prov.query.answers import FormerLinesJson, HitJson, HitLinesJson
from prov.query.engine import Engine
from prov.query.squashes import in_squash
from prov.query.wording import line_range
from prov.store import search_sources
from prov.web.files import Files
from prov.web.render import url

_PLACES = 4  # files of one hit


class Place(NamedTuple):
    name: str  # such as `app.py:10-24`
    commit: str  # empty for the working tree
    address: str  # empty if the server may not show it


class PageHit(NamedTuple):
    hit: HitJson
    places: list[Place]
    more: int  # files that are left out
    held: set[str]  # those of its commits that have a page


def linked(files: Files, hits: Sequence[HitJson]) -> list[PageHit]:
    """`files` are the working tree's. Lines that are there come before those that only a commit has."""
    held = history.reachable(files.engine.repo, {commit for hit in hits for commit in hit["commits"]})

    @cache
    def version(path: str) -> str:
        try:
            return files.version(files.source(path))
        except ProvError:
            return ""

    def present(run: HitLinesJson, turn: str) -> Place:
        seen = version(run["path"])
        return Place(_name(run), "", seen and url("file", run["path"], seen=seen, line=run["start"], turn=turn))

    def former(run: FormerLinesJson, turn: str) -> Place:
        shown = run if run["commit"] in held else in_squash(files.engine, turn, run["commit"], run["path"])
        if not shown:
            return Place(_name(run), run["commit"], "")
        address = url("file", shown["path"], rev=shown["commit"], line=shown["start"])
        return Place(_name(shown), shown["commit"], address)

    found = []
    for hit in hits:
        runs = _longest_runs(hit["lines"])
        places = [present(run, hit["turn"]) for run in runs[:_PLACES]]
        places += [former(run, hit["turn"]) for run in hit["former_lines"][: _PLACES - len(places)]]
        found.append(PageHit(hit, places, len(runs) + len(hit["former_lines"]) - len(places), held))
    return found


def commits_of(engine: Engine, turn: str, path: str) -> list[str]:
    """Those with a page in which the turn changed the file."""
    commits = dict.fromkeys(use.commit for use in search_sources.uses(engine.index, [turn])[turn] if use.path == path)
    held = history.reachable(engine.repo, commits)
    return [commit for commit in commits if commit in held]


def _name(run: HitLinesJson) -> str:
    return f"{run['path']}:{line_range(run['start'], run['end'])}"


def _longest_runs(runs: Sequence[HitLinesJson]) -> list[HitLinesJson]:
    """One for each file. A turn's first lines in a file are often only its imports."""
    by_path: dict[str, list[HitLinesJson]] = {}
    for run in runs:
        by_path.setdefault(run["path"], []).append(run)
    return [max(own, key=lambda run: run["end"] - run["start"]) for own in by_path.values()]
