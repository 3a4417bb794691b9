"""The numbers of the overview. `prov stats` counts them in a process of its own, so that no page waits for them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from typing import NamedTuple

from prov.encoding import decode
from prov.errors import ProvError
from prov.git import history, listing
from prov.query.engine import Engine
from prov.review.answers import StatsJson
from prov.web import charts
from prov.web.tree import tracked

SPANS = {"all": "All lines", "1000": "Last 1,000 commits", "100": "Last 100 commits", "10": "Last 10 commits"}
_LONGEST_SPAN = 1000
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


class _Subject(NamedTuple):
    """What a count is of."""

    revisions: str
    generation: object  # of the notes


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
    """One count runs at a time. The last of each span is kept in the index, to show while the next one runs."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._counter: _Counter | None = None
        self._counts: dict[str, _Count] = {}  # by span, for when the index cannot be written

    def page(self, head: str, span: str) -> OverviewPage:
        revisions = self._revisions(head)
        labels = {name: SPANS[name] for name in revisions}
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
        count = self._last(shown)
        return OverviewPage(labels, span, shown, count.stats if count else None, pending, error)

    def close(self) -> None:
        counter = self._counter
        self._counter = None
        if counter:
            counter.close()

    def _revisions(self, head: str) -> dict[str, str]:
        """Those of each span that the history is long enough for, widest first."""
        commits = history.ids(self.engine.repo, [head], "--first-parent", f"--max-count={_LONGEST_SPAN + 1}")
        revisions = {"all": head}
        for span in filter(str.isdigit, SPANS):
            if int(span) < len(commits):
                revisions[span] = f"{commits[int(span)]}..{head}"
        return revisions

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

    def _update(self, span: str, revisions: str) -> bool:
        """Whether the span's count is up to date. If not, it is being made."""
        subject = _Subject(revisions, self.engine.index.meta("generation"))
        last = self._last(span)
        if last and last.subject == subject:
            return True
        stats = self._count(subject)
        if not stats:
            return False
        self._counts[span] = _Count(subject, stats)
        self.engine.index.cache([(_CACHE_KIND, "", span, None, self._counts[span])], None)
        return True

    def _count(self, subject: _Subject) -> StatsJson | None:
        """None until `prov stats` has finished."""
        if not self._counter or self._counter.subject != subject:
            self.close()
            self._counter = _Counter(self.engine.repo.root, subject)
        if self._counter.is_running():
            return None
        try:
            return self._counter.result()
        finally:
            self.close()
