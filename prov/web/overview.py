"""The numbers of the overview. `prov stats` counts them in a process of its own, so that no page waits for them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import date, timedelta
from typing import IO, Any

from prov.errors import ProvError
from prov.query.engine import Engine
from prov.web.tree import tracked

SPANS = {"all": "All lines", "1000": "Last 1,000 commits", "100": "Last 100 commits", "10": "Last 10 commits"}
_QUICK_FILES = 400  # each costs a `git blame`
_FOLDERS, _DEPTH, _PERIODS = 14, 6, 120


class Overview:
    """One count runs at a time. The last of each span is kept in the index, to show while the next one runs."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._running: tuple[object, subprocess.Popen[bytes], IO[bytes]] | None = None
        self._counted: dict[str, Any] = {}  # for when the index cannot be written

    def page(self, head: str, span: str) -> dict[str, Any]:
        """`stats` are of the span `shown`: until `span` has had its first count, the narrowest, which is quick."""
        choices = self._spans(head)
        span = span if span in choices else self._quick(choices)
        shown = span if not span or self._last(span)[1] else list(choices)[-1]
        pending, error = False, ""
        try:
            pending = bool(span) and not all(self._update(each, choices[each]) for each in (shown, span))
        except ProvError as failure:
            error = str(failure)
        shown = shown if pending or error else span
        page = {"span": span, "shown": shown, "spans": {name: SPANS[name] for name in choices}}
        return page | {"stats": self._last(shown)[1], "pending": pending, "error": error}

    def _last(self, span: str) -> tuple[object, dict[str, Any] | None]:
        return self._counted.get(span) or self.engine.index.cached("overview", "", span) or (None, None)

    def _update(self, span: str, revisions: str) -> bool:
        """Whether the span's count is up to date. If not, it is being made."""
        wanted = [revisions, self.engine.index.meta("generation")]
        if self._last(span)[0] != wanted and (fresh := self._count(*wanted)):
            self._counted[span] = wanted, fresh
            self.engine.index.cache([("overview", "", span, None, (wanted, fresh))], None)
        return self._last(span)[0] == wanted

    def _spans(self, head: str) -> dict[str, str]:
        """The revisions of each span that the history is long enough for, widest first."""
        line = self.engine.repo.git("rev-list", "--first-parent", "--max-count=1001", head, "--").split()
        return {"all": head} | {n: f"{line[int(n)]}..{head}" for n in SPANS if n.isdigit() and int(n) < len(line)}

    def _quick(self, choices: dict[str, str]) -> str:
        """The widest span that takes seconds to count, or "" if none does."""
        repo, changed = self.engine.repo, ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d")
        for name, revisions in choices.items():
            files = len(tracked(repo).paths) if name == "all" else repo.git(*changed, revisions).count("\0")
            if files <= _QUICK_FILES:
                return name
        return ""

    def _count(self, revisions: str, generation: object) -> dict[str, Any] | None:
        """None until `prov stats` has finished."""
        if not self._running or self._running[0] != (revisions, generation):
            self.close()
            # Without -P, a folder named prov in the repository would be what runs.
            argv = [sys.executable, "-P", "-m", "prov", "stats", "--json", f"--depth={_DEPTH}", revisions]
            file = tempfile.TemporaryFile()  # noqa: SIM115
            started = subprocess.Popen(argv, cwd=self.engine.repo.root, stdout=file, stderr=file)
            self._running = (revisions, generation), started, file
        _, process, output = self._running
        if process.poll() is None:
            return None
        output.seek(0)
        last = output.read().decode(errors="replace").strip().rpartition("\n")[2]  # warnings come first
        self.close()
        if process.returncode:
            raise ProvError(last or "counting was stopped; reload to start again")
        found: dict[str, Any] = json.loads(last)
        return found | {"folders": _folders(found["folders"]), "periods": _periods(found["periods"], found["period"])}

    def close(self) -> None:
        if self._running:
            (_, process, output), self._running = self._running, None
            process.terminate()
            process.wait()
            output.close()


def _folders(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those with the most agent lines. One that holds over half of all lines, such as `src`, gives way to its parts."""
    opened: set[str] = set()
    while True:
        groups: dict[str, Counter[str]] = {}
        for row in rows:
            parts = row["name"].split("/")
            depth = next((n for n in range(1, len(parts)) if "/".join(parts[:n]) not in opened), len(parts))
            groups.setdefault("/".join(parts[:depth]), Counter()).update({k: row[k] for k in row if k != "name"})
        total = sum(counts["total"] for counts in groups.values())
        if not (large := {name for name, counts in groups.items() if counts["total"] * 2 > total} - opened):
            break
        opened |= large
    ranked = sorted(groups.items(), key=lambda item: (-item[1]["agent"] - item[1]["edited"], -item[1]["total"]))
    rest = [{"name": "", **sum((counts for _, counts in ranked[_FOLDERS:]), Counter())}] if ranked[_FOLDERS:] else []
    return [dict.fromkeys(rows[0], 0) | row for row in [{"name": n, **c} for n, c in ranked[:_FOLDERS]] + rest]


def _periods(rows: list[dict[str, Any]], period: str) -> list[dict[str, Any]]:
    """The latest periods, with the empty ones put in so that the axis is even."""
    known = {row["name"]: row for row in rows}
    found: list[dict[str, Any]] = []
    name = rows[-1]["name"] if rows else ""
    while rows and name >= rows[0]["name"] and len(found) < _PERIODS:
        found.append(known.get(name) or dict.fromkeys(rows[0], 0) | {"name": name})
        before = date.fromisoformat(f"{name}-01"[:10]) - timedelta(7 if period == "week" else 1)
        name = before.isoformat()[: len(name)]
    return found[::-1]
