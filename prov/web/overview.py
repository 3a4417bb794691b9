"""The numbers of the overview. `prov stats` counts them in a process of its own, so that no page waits for them."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import date, timedelta
from typing import Any

from prov.query.engine import Engine

SPANS = {"all": "All lines", "1000": "Last 1,000 commits", "100": "Last 100 commits", "10": "Last 10 commits"}
_QUICK_FILES = 400  # each costs a `git blame`
_FOLDERS, _DEPTH, _PERIODS = 14, 6, 120


def spans(engine: Engine, head: str) -> dict[str, str]:
    """The revisions of each span that the history is long enough for, widest first."""
    line = engine.repo.git("rev-list", "--first-parent", "--max-count=1001", head, "--").split()
    return {"all": head} | {n: f"{line[int(n)]}..{head}" for n in SPANS if n.isdigit() and int(n) < len(line)}


def quick(engine: Engine, choices: dict[str, str], files: int) -> str:
    """The widest span that takes seconds to count, or "" if none does."""
    for name, revisions in choices.items():
        if name != "all":
            files = engine.repo.git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", revisions).count("\0")
        if files <= _QUICK_FILES:
            return name
    return ""


class Counting:
    """One run of `prov stats`."""

    def __init__(self, engine: Engine, revisions: str) -> None:
        self._out, self._err = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        # Without -P, a folder named prov in the repository would be what runs.
        argv = ["nice", sys.executable, "-P", "-m", "prov", "stats", "--json", f"--depth={_DEPTH}", revisions]
        self._process = subprocess.Popen(
            argv, cwd=engine.repo.root, stdin=subprocess.DEVNULL, stdout=self._out, stderr=self._err
        )

    def result(self) -> dict[str, Any] | None:
        """None while it runs. After a failure, only `error`."""
        if self._process.poll() is None:
            return None
        file = self._err if self._process.returncode else self._out
        file.seek(0)
        if file is self._err:
            return {"error": file.read().decode(errors="replace").strip().rpartition("\n")[2] or "counting was stopped"}
        found: dict[str, Any] = json.load(file)
        return found | {"folders": _folders(found["folders"]), "periods": _periods(found["periods"], found["period"])}

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self._out.close()
        self._err.close()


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
