"""What agents deleted in a commit, or on a branch."""

from __future__ import annotations

from prov.git.history import Commit
from prov.match.text import key, weight
from prov.query.answers import RemovalJson
from prov.query.engine import Engine
from prov.query.removals import by_agents
from prov.review import changes
from prov.review.changes import CommitRange
from prov.tuning import COMMON


def of_commit(engine: Engine, commit: Commit) -> list[RemovalJson]:
    return _oldest_first([each for file in by_agents(engine, [commit]) for each in file.describe(file.recorded())])


def of_branch(engine: Engine, branch: CommitRange) -> list[RemovalJson]:
    """Without generated files, and without runs that the branch itself had added, or has brought back."""
    files = list(by_agents(engine, branch.commits))
    if not files:
        return []
    lost = {key(line) for line in changes.net_removed(engine.repo, branch)}
    generated = changes.generated(engine.repo, {file.diff.path for file in files})
    found = []
    for file in files:
        if file.diff.path not in generated:
            found += file.describe(run for run in file.recorded() if _is_lost(file.texts(run), lost))
    return _oldest_first(found)


def _is_lost(lines: list[bytes], lost: set[int]) -> bool:
    telling = [line for line in lines if weight(line) >= COMMON] or filter(weight, lines)
    return any(key(line) in lost for line in telling)


def _oldest_first(removals: list[RemovalJson]) -> list[RemovalJson]:
    return sorted(removals, key=lambda each: (each["origin"] and each["origin"]["timestamp"]) or "")
