"""Turns the rows of `prov stats` into as many bars and columns as the overview's charts have room for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

from prov.query.answers import Status
from prov.review.answers import GroupJson, Period, by_status, totals_of

_FOLDERS = 14
_PERIODS = 120


def folders(rows: list[GroupJson]) -> list[GroupJson]:
    """Those with the most agent lines, and then all others in one row without a name.

    A folder that holds over half of all lines, such as `src`, gives way to its parts.
    """
    total = sum(row["total"] for row in rows)
    opened: set[str] = set()
    while True:
        groups = _grouped(rows, opened)
        large = {group["name"] for group in groups if group["total"] * 2 > total}
        if large <= opened:
            break
        opened |= large
    groups.sort(key=lambda group: (group["agent"] + group["edited"], group["total"]), reverse=True)
    if len(groups) <= _FOLDERS:
        return groups
    return [*groups[:_FOLDERS], _sum("", groups[_FOLDERS:])]


def _grouped(rows: list[GroupJson], opened: set[str]) -> list[GroupJson]:
    members: dict[str, list[GroupJson]] = {}
    for row in rows:
        members.setdefault(_outermost_closed(row["name"], opened), []).append(row)
    return [_sum(name, group) for name, group in members.items()]


def _outermost_closed(folder: str, opened: set[str]) -> str:
    """The first folder on the way down to this one that is not opened; or else itself."""
    parts = folder.split("/")
    for depth in range(1, len(parts)):
        outer = "/".join(parts[:depth])
        if outer not in opened:
            return outer
    return folder


def _sum(name: str, rows: Iterable[GroupJson]) -> GroupJson:
    counts: Counter[Status] = Counter()
    for row in rows:
        counts.update(by_status(row))
    return {"name": name, **totals_of(counts)}


def periods(rows: list[GroupJson], period: Period) -> list[GroupJson]:
    """The latest periods, oldest first, with the empty ones put in so that the axis is even."""
    if not rows:
        return []
    by_name = {row["name"]: row for row in rows}
    newest_first: list[GroupJson] = []
    name = rows[-1]["name"]
    while name >= rows[0]["name"] and len(newest_first) < _PERIODS:
        newest_first.append(by_name.get(name) or _sum(name, []))
        name = _previous(name, period)
    return newest_first[::-1]


def _previous(name: str, period: Period) -> str:
    if period == Period.MONTH:
        day_before = date.fromisoformat(f"{name}-01") - timedelta(days=1)
        return day_before.isoformat()[: len("YYYY-MM")]
    days = 7 if period == Period.WEEK else 1
    return (date.fromisoformat(name) - timedelta(days=days)).isoformat()
