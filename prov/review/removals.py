"""What agents deleted in a commit, or on a branch."""

from __future__ import annotations

from typing import NamedTuple

from prov.git.history import Commit
from prov.match.text import key, split, weight
from prov.model import Origin
from prov.query.answers import RemovalJson
from prov.query.code import code_at
from prov.query.engine import Engine
from prov.query.removals import by_agents
from prov.review.branch import Branch, numbers_of
from prov.tuning import COMMON


class CallsRemoval(NamedTuple):
    """A removal as it is cached: with no origin, whose words are read afresh."""

    call: str
    parent: str  # the commit in which its lines are numbered
    keys: list[int]  # of its lines
    removal: RemovalJson


def of_commit(engine: Engine, commit: Commit) -> list[RemovalJson]:
    return _oldest_first([each for file in by_agents(engine, [commit]) for each in file.describe(file.recorded())])


def on_branch(branch: Branch) -> list[CallsRemoval]:
    """Without generated files, and without runs that the branch itself had added, or has brought back."""
    return list(map(CallsRemoval._make, branch.remembered("branch removals", lambda: _find(branch))))


def described(engine: Engine, found: list[CallsRemoval]) -> list[RemovalJson]:
    """Each with its origin."""
    blobs = engine.repo.objects([f"{each.parent}:{each.removal['path']}" for each in found])
    removals: list[RemovalJson] = []
    for (call, _, _, removal), data in zip(found, blobs, strict=True):
        code = code_at(removal["path"], split(data or b""), numbers_of(removal["ranges"]))
        removals.append({**removal, "origin": engine.describe_call(Origin(call), code)})
    return _oldest_first(removals)


def _find(branch: Branch) -> list[CallsRemoval]:
    lost = {key(line) for diff in branch.diffs for line in diff.removed().values()}
    found = []
    for file in by_agents(branch.engine, branch.commits) if lost else ():
        if file.diff.path in branch.generated:
            continue
        for removal in file.describe(run for run in file.recorded() if _is_lost(file.texts(run), lost)):
            numbers = numbers_of(removal["ranges"])
            keys = [key(file.lines[number - 1]) for number in numbers]
            removal["origin"] = None
            found.append(CallsRemoval(file.calls[numbers[0]], file.change.first_parent, keys, removal))
    return found


def _is_lost(lines: list[bytes], lost: set[int]) -> bool:
    telling = [line for line in lines if weight(line) >= COMMON] or filter(weight, lines)
    return any(key(line) in lost for line in telling)


def _oldest_first(removals: list[RemovalJson]) -> list[RemovalJson]:
    return sorted(removals, key=lambda each: (each["origin"] and each["origin"]["timestamp"]) or "")
