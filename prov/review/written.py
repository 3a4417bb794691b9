"""How many lines each call wrote in a range of commits, including those that later work replaced."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from parsers.events import digest
from prov.git import history
from prov.git.history import Commit
from prov.match.text import key
from prov.model import Origin
from prov.query.engine import Engine
from prov.query.tally import AgentLines, Tally
from prov.review import changes
from prov.review.changes import AddedLines, CommitRange

_CACHE_KIND = "written"


class Written(NamedTuple):
    """Each by call."""

    lines: Counter[str]
    commits: dict[str, list[str]]  # also for a call that left no line in any commit
    keys: dict[str, list[int]]  # of its lines


def written(engine: Engine, commits: CommitRange) -> Written:
    """A line that is moved or picked again counts once, and one in a generated file not at all.

    Calls that the base has already are left out: the range only moved or edited their lines. Call this before blaming
    the range's files, since it reads each commit once and leaves in the cache what blame would work out file by file.
    """
    tally = Tally()
    for commit, groups in _agent_lines(engine, commits.commits).items():
        tally.add(commit, groups)

    generated = changes.generated(engine.repo, {path for _, path in tally.lines})
    lines: Counter[str] = Counter()
    for (call, path), count in tally.lines.items():
        lines[call] += 0 if path in generated else count

    only_generated = {call for call, count in lines.items() if not count}
    for call in only_generated | changes.older_calls(engine, commits, tally.commits):
        del tally.commits[call]
        del lines[call]
    return Written(lines, tally.commits, tally.keys())


def _agent_lines(engine: Engine, commits: Sequence[Commit]) -> dict[str, list[AgentLines]]:
    """By commit, in the order given. Cached until a note changes."""
    index = engine.index
    generation = index.meta("generation")
    oldest_note = index.oldest()
    view = cache_view(engine)
    commits = [commit for commit in commits if cache_time(commit) >= oldest_note]
    rows = {commit.id: index.cached(_CACHE_KIND, view, commit.id) for commit in commits}
    uncached = [commit for commit in commits if rows[commit.id] is None]
    fresh = []
    for added in changes.added(engine, uncached, follow=False):
        commit = added.commit
        rows[commit.id] = _by_origin(added)
        fresh.append((_CACHE_KIND, view, commit.id, cache_time(commit), rows[commit.id]))
    if fresh:
        index.cache(fresh, generation)
    return {
        commit: [AgentLines(path, Origin.from_json(origin), keys) for path, origin, keys in groups]
        for commit, groups in rows.items()
    }


def cache_time(commit: Commit) -> int:
    """What is cached under this time is dropped when a note changes that may bear on the commit."""
    return max(commit.authored, commit.committed)


def cache_view(engine: Engine) -> str:
    """A name for what else the origins depend on: where a shallow clone ends, and which turns are hidden."""
    boundary = sorted(history.shallow(engine.repo))
    hidden = engine.shared and engine.markers().encode()
    return digest(repr((boundary, hidden)).encode())


def _by_origin(added: AddedLines) -> list[AgentLines]:
    keys: dict[tuple[str, Origin], list[int]] = {}
    for path, origins in added.origins.items():
        for number, origin in origins.items():
            if origin.by_agent:
                keys.setdefault((path, origin), []).append(key(added.texts[path][number]))
    return [AgentLines(path, origin, each) for (path, origin), each in keys.items()]
