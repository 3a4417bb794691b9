"""How many of agents' lines are still there: at the end of a range, and at the same age.

Blame says how many lines a call has lost, but not when. The dates are those of the commits that removed its lines'
texts, which takes one pass over the diffs where blaming every date would take hours.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from itertools import islice

from prov.git import history
from prov.git.history import Commit
from prov.match.diff import Diff
from prov.match.text import key, weight
from prov.model import Origin
from prov.query.engine import Engine
from prov.review.answers import AgedSurvivalJson, SurvivalJson
from prov.review.changes import CommitRange
from prov.review.written import Written
from prov.tuning import COMMON

AGES = (1, 7, 30, 90)  # days
_DAY = 86400
_CACHE_KIND = "removed"


class Survival:
    """`lines` counts those at the end of the range. Every figure is for some calls."""

    def __init__(self, engine: Engine, commits: CommitRange, wrote: Written, lines: Mapping[Origin, int]) -> None:
        self._surviving: Counter[str] = Counter()
        self._edited: Counter[str] = Counter()
        for origin, count in lines.items():
            if origin.by_agent and (origin.call in wrote.commits or not commits.base):
                self._surviving[origin.call] += count
                self._edited[origin.call] += count if origin.edited else 0
        self._written = wrote.lines | self._surviving  # for each call, the larger of the two
        self.calls = list(self._written)

        times = {commit.id: commit.authored for commit in commits.commits}
        self._end = max(times.values(), default=0)
        self._born = {call: times[ids[0]] for call, ids in wrote.commits.items()}
        dated = [call for call in self._born if self._lost(call) and self._has_reached(call, AGES[0])]
        self._removals = _removal_times(engine, commits.commits, wrote, dated)

    def at_end(self, calls: Collection[str]) -> SurvivalJson:
        return _survival(sum(self._written[call] for call in calls), sum(self._surviving[call] for call in calls))

    def by_age(self, calls: Collection[str]) -> list[AgedSurvivalJson]:
        """At each age, only the lines count that are at least so old by the end of the range."""
        found: list[AgedSurvivalJson] = []
        for days in AGES:
            old_enough = [call for call in calls if self._has_reached(call, days)]
            written = sum(self._written[call] for call in old_enough)
            lost = sum(self._lost_within(call, days) for call in old_enough)
            found.append({"days": days, **_survival(written, written - lost)})
        return found

    def _has_reached(self, call: str, days: int) -> bool:
        return call in self._born and self._born[call] + days * _DAY <= self._end

    def _lost(self, call: str) -> int:
        return self._written[call] - self._surviving[call]

    def _lost_within(self, call: str, days: int) -> int:
        """A loss that no diff dates, such as one in a merge, counts from the start."""
        times = self._removals.get(call)
        if not times:
            return self._lost(call)
        edits = min(self._edited[call], len(times) - 1)  # an edit removes a line's text too
        times = times[edits:]
        early = sum(time <= self._born[call] + days * _DAY for time in times)
        return round(self._lost(call) * early / len(times))


def _survival(written: int, surviving: int) -> SurvivalJson:
    return {"written": written, "surviving": surviving, "rate": round(surviving / written, 4) if written else None}


def _removal_times(engine: Engine, commits: Sequence[Commit], wrote: Written, calls: list[str]) -> dict[str, list[int]]:
    """For each of the calls, when its distinctive lines were first removed, in order.

    A text that other calls wrote too may have been theirs, so it serves only if no other does.
    """
    if not calls:
        return {}
    position = {commit.id: number for number, commit in enumerate(commits)}
    born = {call: position[wrote.commits[call][0]] for call in calls}
    later = [commit for commit in islice(commits, min(born.values()) + 1, None) if len(commit.parents) == 1]
    writers = Counter(line_key for keys in wrote.keys.values() for line_key in keys)
    removers = _removers(engine, later, writers)

    found = {}
    for call in calls:
        times = {}
        for line_key in wrote.keys.get(call, ()):
            since = [commit for commit in removers.get(line_key, ()) if position[commit.id] > born[call]]
            if since:
                times[line_key] = since[0].authored
        own = [time for line_key, time in times.items() if writers[line_key] == 1]
        found[call] = sorted(own or times.values())
    return found


def _removers(engine: Engine, commits: Sequence[Commit], keys: Container[int]) -> dict[int, list[Commit]]:
    """For each of the keys, the commits that remove such a line, in order."""
    removed = _removed_keys(engine, commits)
    found: dict[int, list[Commit]] = {}
    for commit in commits:
        for line_key in removed[commit.id]:
            if line_key in keys:
                found.setdefault(line_key, []).append(commit)
    return found


def _removed_keys(engine: Engine, commits: Sequence[Commit]) -> dict[str, list[int]]:
    """By commit, in the order given. They depend on no note, so the cache keeps them."""
    index = engine.index
    rows = {commit.id: index.cached(_CACHE_KIND, "", commit.id) for commit in commits}
    uncached = [commit for commit in commits if rows[commit.id] is None]
    if uncached:
        for commit, [diffs] in zip(uncached, history.diffs(engine.repo, uncached, keep=lambda _: True), strict=True):
            rows[commit.id] = _net_removed(diffs)
        index.cache([(_CACHE_KIND, "", commit.id, None, rows[commit.id]) for commit in uncached], None)
    return rows


def _net_removed(diffs: Iterable[Diff]) -> list[int]:
    """The keys of the distinctive lines that a commit removes, and does not only move."""
    counts: Counter[int] = Counter()
    for diff in diffs:
        counts.update(key(line) for line in diff.removed().values() if weight(line) >= COMMON)
        counts.subtract(map(key, diff.added().values()))
    return list(+counts)
