"""Who wrote the lines that a range adds, and how many of the agents' lines are still there."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from prov.git import history
from prov.model import Origin
from prov.query.engine import Engine
from prov.review import changes

_DAY = 86400


def stats(engine: Engine, revisions: str | None = None, depth: int = 1) -> dict[str, Any]:
    """The lines that `git diff A...B` adds, for `A..B`; or all the lines of a commit, by default HEAD.

    COUNTS are `{"agent", "edited", "human", "unknown", "total"}`. The answer has `base` (or None), `head`, `commits` (a
    count), `totals` (COUNTS), `generated` (`{"files", "lines"}`, left out of the rest) and `survival`
    (`{"written", "surviving", "rate"}`; `rate` is 0 to 1, or None). `agents`, `models`, `folders` (cut to `depth`, with
    "." for the top) and `periods` are lists of COUNTS with a `name`; the first two have a `survival` too. `periods` are
    oldest first, by when the lines were committed, and `period` says whether each is a "day", a "week" or a "month".
    """
    span = changes.span(engine.repo, *changes.ends(revisions))
    wrote = changes.Written(engine, span)
    wanted = changes.net(engine.repo, span)
    generated = changes.generated(engine.repo, wanted)
    cells: Counter[tuple[str, str, Origin]] = Counter()  # by folder, commit and origin
    for path, found in changes.blamed(engine, span.head, {p: wanted[p] for p in wanted if p not in generated}):
        folder = "/".join(path.split("/")[:-1][:depth]) or "."
        cells.update((folder, each.commit, each.origin) for each in found.values())

    surviving: Counter[str] = Counter()
    for (_, _, origin), count in cells.items():
        if origin.by_agent and (origin.call in wrote.commits or not span.base):
            surviving[origin.call] += count
    written = wrote.lines | surviving
    times = {oid: c.authored for oid, c in history.commits(engine.repo, {commit for _, commit, _ in cells}).items()}
    days = (max(times.values(), default=0) - min(times.values(), default=0)) / _DAY
    period = "day" if days <= 21 else "week" if days <= 182 else "month"

    def grouped(name: Callable[[str, str, Origin], str | None]) -> dict[str, Counter[Origin]]:
        groups: dict[str, Counter[Origin]] = {}
        for cell, count in cells.items():
            if (group := name(*cell)) is not None:
                groups.setdefault(group, Counter())[cell[2]] += count
        return groups

    def rows(groups: dict[str, Counter[Origin]]) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = [{"name": name, **changes.totals(each)} for name, each in groups.items()]
        return sorted(found, key=lambda row: (-row["total"], row["name"]))

    def survival(calls: list[str]) -> dict[str, Any]:
        made, left = sum(written[call] for call in calls), sum(surviving[call] for call in calls)
        return {"written": made, "surviving": left, "rate": round(left / made, 4) if made else None}

    def makers(name: Callable[[str], str]) -> list[dict[str, Any]]:
        calls: dict[str, list[str]] = {}
        for call in written:
            calls.setdefault(name(call), []).append(call)
        groups = grouped(lambda _, __, origin: name(origin.call) if origin.by_agent else None)
        every = {maker: groups.get(maker, Counter()) for maker in {*calls, *groups}}
        return [row | {"survival": survival(calls.get(row["name"], []))} for row in rows(every)]

    return {
        "base": span.base,
        "head": span.head,
        "commits": len(span.commits),
        "totals": changes.totals(grouped(lambda *_: "").get("", ())),
        "generated": {"files": len(generated), "lines": sum(len(wanted[path]) for path in generated)},
        "survival": survival(list(written)),
        "agents": makers(lambda call: engine.words(call)[0].agent or "unknown"),
        "models": makers(lambda call: engine.words(call)[1].model or "unknown"),
        "folders": rows(grouped(lambda folder, _, __: folder)),
        "period": period,
        "periods": sorted(rows(grouped(lambda _, oid, __: _start(times[oid], period))), key=lambda row: row["name"]),
    }


def _start(seconds: int, period: str) -> str:
    monday = seconds - time.gmtime(seconds).tm_wday * _DAY
    return time.strftime(
        "%Y-%m" if period == "month" else "%Y-%m-%d", time.gmtime(monday if period == "week" else seconds)
    )
