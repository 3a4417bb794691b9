"""The numbers of the overview. `prov stats` counts them in a process of its own, so that no page waits for them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from prov.encoding import decode
from prov.errors import ProvError
from prov.git import config, history, listing
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.query.prices import SETTING as PRICE_SETTING
from prov.query.wording import count
from prov.review.answers import StatsJson
from prov.web import charts
from prov.web.tree import tracked

_SPANS = (1000, 100, 10)  # commits
_QUICK_FILES = 400  # each costs a `git blame`
_DEPTH = 6  # levels of folders that a chart can open
_CACHE_KIND = "overview"


class OverviewPage(NamedTuple):
    spans: dict[str, str]  # the labels of those that there are to choose from
    span: str  # the chosen one; empty if each would take long
    shown: str  # the one that `stats` are of: until `span` has had its first count, the narrowest, which is quick
    stats: StatsJson | None
    pending: bool
    error: str


class _Span(NamedTuple):
    label: str
    revisions: str


@lru_cache(maxsize=1)
def _spans(repo: Repo, head: str, shallow: frozenset[str]) -> dict[str, _Span]:
    """Those that the history is long enough for, widest first. `shallow` only keys the cache.

    A merge comes with all of its branch. So a span is as wide as fits in its number, and its label has the true one.
    """
    _, *bases = history.ids(repo, [head], "--first-parent", f"--max-count={max(_SPANS) + 2}")

    def commits_since(base: str) -> int:
        return len(history.ids(repo, [head, f"^{base}"]))

    spans = {"all": _Span("All lines", head)}
    for most in _SPANS:
        fitting = bisect_right(bases, most, hi=min(most + 1, len(bases)), key=commits_since)
        if not bases or (fitting == len(bases) and commits_since(bases[-1]) < most):
            continue
        base = bases[max(fitting - 1, 0)]
        span = _Span(f"Last {count(commits_since(base), 'commit')}", f"{base}..{head}")
        if span not in spans.values():
            spans[str(most)] = span
    return spans


class _Subject(NamedTuple):
    """What a count is of."""

    revisions: str
    generation: object  # of the notes
    settings: str = ""  # all else that it depends on


class _Count(NamedTuple):
    subject: _Subject
    stats: StatsJson


class _Counter:
    """One run of `prov stats`."""

    def __init__(self, root: str, subject: _Subject) -> None:
        self.subject = subject
        # Without -P, a folder named prov in the repository would be what runs.
        argv = [sys.executable, "-P", "-m", "prov", "stats", "--json", f"--depth={_DEPTH}", subject.revisions]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._process = subprocess.Popen(argv, cwd=root, stdout=self._output, stderr=self._output)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def result(self) -> StatsJson:
        self._output.seek(0)
        last_line = decode(self._output.read()).strip().rpartition("\n")[2]  # warnings come first
        if self._process.returncode:
            raise ProvError(last_line or "counting was stopped; reload to start again")
        stats: StatsJson = json.loads(last_line)
        stats["folders"] = charts.folders(stats["folders"])
        stats["periods"] = charts.periods(stats["periods"], stats["period"])
        return stats

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self._output.close()


class Overview:
    """Each span has a counter of its own. Its last count is kept in the index, to show while the next one runs."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._counters: dict[str, _Counter] = {}  # by span
        self._counts: dict[str, _Count] = {}  # by span, for when the index cannot be written

    def page(self, head: str, span: str) -> OverviewPage:
        spans = _spans(self.engine.repo, head, frozenset(history.shallow(self.engine.repo)))
        revisions = {name: each.revisions for name, each in spans.items()}
        labels = {name: each.label for name, each in spans.items()}
        if span not in revisions:
            span = self._widest_quick(revisions)
        if not span:
            return OverviewPage(labels, span="", shown="", stats=None, pending=False, error="")

        narrowest = list(revisions)[-1]
        shown = span if self._last(span) else narrowest
        pending = False
        error = ""
        try:
            if self._update(shown, revisions[shown]) and self._update(span, revisions[span]):
                shown = span
            else:
                pending = True
        except ProvError as failure:
            error = str(failure)
        last = self._last(shown)
        return OverviewPage(labels, span, shown, last.stats if last else None, pending, error)

    def close(self) -> None:
        for span in list(self._counters):
            self._stop(span)

    def _stop(self, span: str) -> None:
        if counter := self._counters.pop(span, None):
            counter.close()

    def _widest_quick(self, revisions: dict[str, str]) -> str:
        """The widest span that takes seconds to count, or "" if none does."""
        repo = self.engine.repo
        for span, commits in revisions.items():
            files = len(tracked(repo).paths) if span == "all" else listing.count_changed(repo, commits)
            if files <= _QUICK_FILES:
                return span
        return ""

    def _last(self, span: str) -> _Count | None:
        if span in self._counts:
            return self._counts[span]
        cached = self.engine.index.cached(_CACHE_KIND, "", span)
        if not cached:
            return None
        subject, stats = cached
        return _Count(_Subject(*subject), stats)

    def _settings(self) -> str:
        """The time zone, the prices, and whether private turns count."""
        prices = [value for name, value in config.entries(self.engine.repo) if name == PRICE_SETTING]
        return repr((time.strftime("%z"), prices, self.engine.shared))

    def _update(self, span: str, revisions: str) -> bool:
        """Whether the span's count is up to date. If not, it is being made."""
        subject = _Subject(revisions, self.engine.index.meta("generation"), self._settings())
        last = self._last(span)
        if last and last.subject == subject:
            return True
        stats = self._count(span, subject)
        if not stats:
            return False
        self._counts[span] = _Count(subject, stats)
        self.engine.index.cache([(_CACHE_KIND, "", span, None, self._counts[span])], None)
        return True

    def _count(self, span: str, subject: _Subject) -> StatsJson | None:
        """None until `prov stats` has finished."""
        counter = self._counters.get(span)
        if not counter or counter.subject != subject:
            self._stop(span)
            counter = self._counters[span] = _Counter(self.engine.repo.root, subject)
        if counter.is_running():
            return None
        try:
            return counter.result()
        finally:
            self._stop(span)
