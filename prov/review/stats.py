"""Who wrote the lines that a range adds, and how many of the agents' lines are still there."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, timedelta

from prov.git import history
from prov.model import Origin
from prov.query.engine import Engine
from prov.review import changes, spending
from prov.review.answers import GroupJson, MakerJson, Period, StatsJson, SurvivalJson, totals
from prov.review.written import written

_DAY = 86400
# The longest history, in days, that is still shown by day and by week. Either gives some twenty rows.
_MOST_DAYS = 21
_MOST_DAYS_BY_WEEK = 182

_Groups = Mapping[str, Counter[Origin]]  # counts of lines, by a group's name and their origin


class _Counts:
    """Lines by origin: in all, by folder, and by the commit that added them."""

    def __init__(self, engine: Engine, head: str, wanted: Mapping[str, Collection[int]], depth: int) -> None:
        self.all: Counter[Origin] = Counter()
        self.by_folder: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
        self.by_commit: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
        for path, found in changes.blamed(engine, head, wanted):
            folders = path.split("/")[:-1]
            folder = "/".join(folders[:depth]) or "."
            for (commit, origin), count in Counter((line.commit, line.origin) for line in found.values()).items():
                self.all[origin] += count
                self.by_folder[folder][origin] += count
                self.by_commit[commit][origin] += count


class _Survival:
    """How many lines each call wrote, and how many of them are left."""

    def __init__(self, written: Counter[str], surviving: Counter[str]) -> None:
        self.written = written | surviving  # for each call, the larger of the two
        self.surviving = surviving

    def of(self, calls: Collection[str]) -> SurvivalJson:
        written = sum(self.written[call] for call in calls)
        surviving = sum(self.surviving[call] for call in calls)
        return {"written": written, "surviving": surviving, "rate": round(surviving / written, 4) if written else None}


def stats(engine: Engine, revisions: str | None = None, depth: int = 1) -> StatsJson:
    """The lines that `git diff A...B` adds, for `A..B`; or all the lines of a commit, by default HEAD.

    Folders are told apart down to `depth` levels.
    """
    commits = changes.commit_range(engine.repo, *changes.ends(revisions))
    wrote = written(engine, commits)
    added = changes.net(engine.repo, commits)
    generated = changes.generated(engine.repo, added)
    wanted = {path: numbers for path, numbers in added.items() if path not in generated}
    counts = _Counts(engine, commits.head, wanted, depth)

    surviving: Counter[str] = Counter()
    for origin, count in counts.all.items():
        if origin.by_agent and (origin.call in wrote.commits or not commits.base):
            surviving[origin.call] += count
    survival = _Survival(wrote.lines, surviving)
    period, periods = _periods(engine, counts.by_commit)
    return {
        "base": commits.base,
        "head": commits.head,
        "commits": len(commits.commits),
        "totals": totals(counts.all),
        "generated": {"files": len(generated), "lines": sum(len(added[path]) for path in generated)},
        "survival": survival.of(survival.written),
        "agents": _makers(counts.all, survival, lambda call: engine.turn(call).agent),
        "models": _makers(counts.all, survival, lambda call: engine.call(call).model),
        "folders": _largest_first(counts.by_folder),
        "period": period,
        "periods": periods,
        **spending.total(engine, commits, wrote.commits),
    }


def _rows(groups: _Groups) -> list[GroupJson]:
    """In the order of their names."""
    return [{"name": name, **totals(groups[name])} for name in sorted(groups)]


def _largest_first(groups: _Groups) -> list[GroupJson]:
    return sorted(_rows(groups), key=lambda row: -row["total"])


def _makers(lines: Counter[Origin], survival: _Survival, maker_of: Callable[[str], str]) -> list[MakerJson]:
    """A row for each agent or model, even one with no line left. `maker_of` names that of a call."""
    calls: defaultdict[str, list[str]] = defaultdict(list)
    for call in survival.written:
        calls[maker_of(call) or "unknown"].append(call)
    groups: dict[str, Counter[Origin]] = {maker: Counter() for maker in calls}
    for origin, count in lines.items():
        if origin.by_agent:
            groups.setdefault(maker_of(origin.call) or "unknown", Counter())[origin] += count
    return [{**row, "survival": survival.of(calls[row["name"]])} for row in _largest_first(groups)]


def _periods(engine: Engine, by_commit: _Groups) -> tuple[Period, list[GroupJson]]:
    """The length of period that suits these commits, and their lines in each one."""
    commits = history.commits(engine.repo, by_commit)
    period = _fitting_period(commit.authored for commit in commits.values())
    groups: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
    for commit, origins in by_commit.items():
        groups[_period_name(commits[commit].authored, period)].update(origins)
    return period, _rows(groups)


def _fitting_period(times: Iterable[int]) -> Period:
    ordered = sorted(times)
    days = (ordered[-1] - ordered[0]) / _DAY if ordered else 0
    if days <= _MOST_DAYS:
        return Period.DAY
    return Period.WEEK if days <= _MOST_DAYS_BY_WEEK else Period.MONTH


def _period_name(seconds: int, period: Period) -> str:
    """The date of the day or of the week's Monday, or the month; in local time, as every screen's dates are."""
    day = date.fromtimestamp(seconds)
    if period is Period.WEEK:
        day -= timedelta(days=day.weekday())
    return day.strftime("%Y-%m" if period is Period.MONTH else "%Y-%m-%d")
