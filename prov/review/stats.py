"""Who wrote the lines that a range adds, how many of the agents' lines are still there, and what they cost."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date, timedelta
from typing import TypeVar

from prov.git import history
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.model import Origin
from prov.query import mentions, usage
from prov.query.answers import AmountJson, UsageJson, timestamp
from prov.query.engine import Engine
from prov.review import changes, spending
from prov.review.answers import GroupJson, MakerJson, Period, PullRequestJson, ShareJson, StatsJson, totals
from prov.review.changes import CommitRange
from prov.review.survival import Survival
from prov.review.written import written
from prov.store.note import Turn

_DAY = 86400
# The longest history, in days, that is still shown by day and by week. Either gives some twenty rows.
_MOST_DAYS = 21
_MOST_DAYS_BY_WEEK = 182
_UNKNOWN = "unknown"  # the name of an agent or a model that was not recorded
_NO_PULL_REQUEST = "none"

_Groups = Mapping[str, Counter[Origin]]  # counts of lines, by a group's name and their origin
_Row = TypeVar("_Row", bound=GroupJson)


class _Counts:
    """Lines by origin: in all, by folder, and by the commit that added them."""

    def __init__(
        self, engine: Engine, head: str, wanted: Mapping[str, Collection[int]], depth: int, too_old: Collection[str]
    ) -> None:
        self.all: Counter[Origin] = Counter()
        self.by_folder: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
        self.by_commit: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
        for path, found in changes.blamed(engine, head, wanted):
            folders = path.split("/")[:-1]
            folder = "/".join(folders[:depth]) or "."
            counts = Counter((line.commit, line.origin) for line in found.values() if line.commit not in too_old)
            for (commit, origin), count in counts.items():
                self.all[origin] += count
                self.by_folder[folder][origin] += count
                self.by_commit[commit][origin] += count


def stats(engine: Engine, revisions: str | None = None, depth: int = 1, since: int = 0) -> StatsJson:
    """The lines that `git diff A...B` adds, for `A..B`; or all the lines of a commit, by default HEAD.

    Folders are told apart down to `depth` levels. With a time, only what has reached the head `since` then counts.
    """
    commits = changes.commit_range(engine.repo, *changes.ends(revisions))
    commits, too_old = _since(engine.repo, commits, since) if since else (commits, set())
    wrote = written(engine, commits)
    added = changes.net(engine.repo, commits)
    generated = changes.generated(engine.repo, added)
    wanted = {path: numbers for path, numbers in added.items() if path not in generated}
    counts = _Counts(engine, commits.head, wanted, depth, too_old)
    survival = Survival(engine, commits, wrote, counts.all)

    turns_by_commit = spending.turns_by_commit(engine, commits, wrote.commits)
    turns = [turn for own in turns_by_commit.values() for turn in own]
    spent = usage.total(engine, turns)
    work = _Work(engine, counts.by_commit, turns_by_commit)
    period, periods = _periods(work.commits, counts.by_commit)
    return {
        "base": commits.base,
        "head": commits.head,
        "since": timestamp(since),
        "commits": len(commits.commits),
        "totals": totals(counts.all),
        "generated": {"files": len(generated), "lines": sum(len(added[path]) for path in generated)},
        "survival": survival.at_end(survival.calls),
        "survival_by_age": survival.by_age(survival.calls),
        "agents": _makers(counts.all, survival, lambda call: engine.turn(call).agent, _by_agent(engine, turns)),
        "models": _makers(counts.all, survival, lambda call: engine.call(call).model, _by_model(spent)),
        "authors": work.shares(lambda commit: commit.author),
        "pull_requests": _pull_requests(engine, commits.head, work),
        "folders": _largest_first(_rows(counts.by_folder)),
        "period": period,
        "periods": periods,
        **spent,
    }


def _since(repo: Repo, commits: CommitRange, seconds: int) -> tuple[CommitRange, set[str]]:
    """The range less what its head's own line of history had by a time, and the commits whose lines are to be skipped.

    There are none of those, unless the base was merged in later, so that the range cannot simply start at that time.
    """
    found = history.ids(repo, [commits.head], "-n1", "--first-parent", f"--min-age={seconds - 1}")
    if not found:
        return commits, set()
    [start] = found
    if not commits.base or history.is_ancestor(repo, commits.base, start):
        return changes.commit_range(repo, start, commits.head), set()
    too_old = history.ancestors(repo, [commit.id for commit in commits.commits], start)
    return commits._replace(commits=[commit for commit in commits.commits if commit.id not in too_old]), too_old


def _rows(groups: _Groups) -> list[GroupJson]:
    """In the order of their names."""
    return [{"name": name, **totals(groups[name])} for name in sorted(groups)]


def _largest_first(rows: Iterable[_Row]) -> list[_Row]:
    return sorted(rows, key=lambda row: (-row["total"], row["name"]))


# By agent and by model


def _makers(
    lines: Counter[Origin], survival: Survival, maker_of: Callable[[str], str], spent: Mapping[str, AmountJson]
) -> list[MakerJson]:
    """A row for each agent or model, even one with no line left. `maker_of` names that of a call."""
    calls: defaultdict[str, list[str]] = defaultdict(list)
    for call in survival.calls:
        calls[maker_of(call) or _UNKNOWN].append(call)
    groups: dict[str, Counter[Origin]] = {maker: Counter() for maker in calls}
    for origin, count in lines.items():
        if origin.by_agent:
            groups.setdefault(maker_of(origin.call) or _UNKNOWN, Counter())[origin] += count

    rows: list[MakerJson] = []
    for row in _largest_first(_rows(groups)):
        own = calls[row["name"]]
        amount = spent.get(row["name"], {"tokens": None, "cost": None})
        rows.append(
            {
                **row,
                "survival": survival.at_end(own),
                "survival_by_age": survival.by_age(own),
                "tokens": amount["tokens"],
                "cost": amount["cost"],
            }
        )
    return rows


def _by_agent(engine: Engine, turns: Iterable[Turn]) -> dict[str, AmountJson]:
    groups: defaultdict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        groups[turn.agent or _UNKNOWN].append(turn)
    return {agent: usage.total(engine, own) for agent, own in groups.items()}


def _by_model(spent: UsageJson) -> dict[str, AmountJson]:
    return {each["model"] or _UNKNOWN: each for each in spent["usage"]["models"]}


# By author and by pull request


class _Work:
    """The commits that have lines left, or turns to their name."""

    def __init__(self, engine: Engine, lines: _Groups, turns: Mapping[str, list[Turn]]) -> None:
        self._engine = engine
        self._lines = lines
        self._turns = turns
        self.commits = history.commits(engine.repo, lines.keys() | turns.keys())

    def shares(self, name_of: Callable[[Commit], str]) -> list[ShareJson]:
        """The lines and the tokens of the commits that have one name. Each line and each turn is in one row."""
        lines: defaultdict[str, Counter[Origin]] = defaultdict(Counter)
        turns: defaultdict[str, list[Turn]] = defaultdict(list)
        for commit in self.commits.values():
            name = name_of(commit)
            lines[name].update(self._lines.get(commit.id, {}))
            turns[name] += self._turns.get(commit.id, [])
        return [{**row, **usage.total(self._engine, turns[row["name"]])} for row in _largest_first(_rows(lines))]


def _pull_requests(engine: Engine, head: str, work: _Work) -> list[PullRequestJson]:
    """A branch's own merge comes after it, so HEAD's history is asked, if it has the branch."""
    is_merged = engine.head and history.is_ancestor(engine.repo, head, engine.head)
    mentioned = mentions.of_commits(engine.index, engine.head if is_merged else head, work.commits)
    names = {}
    requests = {}
    for commit, each in mentioned.items():
        if request := each.pull_request:
            names[commit] = f"{'!' if request.on_gitlab else '#'}{request.number}"
            requests[names[commit]] = request

    rows: list[PullRequestJson] = []
    for row in work.shares(lambda commit: names.get(commit.id, _NO_PULL_REQUEST)):
        request = requests.get(row["name"])
        title = request.title if request else ""
        rows.append({**row, "number": request.number if request else None, "title": title or None})
    return rows


# By date


def _periods(commits: Mapping[str, Commit], by_commit: _Groups) -> tuple[Period, list[GroupJson]]:
    """The length of period that suits these commits, and their lines in each one."""
    period = _fitting_period(commits[commit].authored for commit in by_commit)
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
