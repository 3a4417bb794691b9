"""The screen of `prov stats`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli.output import pad, paint, short
from prov.query.answers import Status
from prov.query.wording import clip, count
from prov.review.answers import GroupJson, MakerJson, StatsJson, by_status
from prov.review.outline import percent

_Cell = str | int

_MOST_ROWS = 15  # of each table
_BAR_WIDTH = 40
_NAME_WIDTH = 28
_CELL_WIDTH = 10


def screen(stats: StatsJson) -> Iterator[str]:
    totals = stats["totals"]
    where = f"added by {count(stats['commits'], 'commit')}" if stats["base"] else f"in {short(stats['head'])}"
    yield paint(f"{count(totals['total'], 'line')} {where}", "bold")
    for status in Status:
        yield _bar(status, totals[status.value], totals["total"])
    yield from _remarks(stats)
    yield from _author_table("Agent", stats["agents"])
    yield from _author_table("Model", stats["models"])
    folders = stats["folders"]
    yield from _status_table("Folder", folders[:_MOST_ROWS], len(folders))
    periods = stats["periods"]
    yield from _status_table(stats["period"].title(), periods[-_MOST_ROWS:], len(periods))


def _bar(status: Status, lines: int, total: int) -> str:
    share = lines / (total or 1)
    style = "magenta" if status in (Status.AGENT, Status.EDITED) else "dim"
    bar = paint("█" * round(share * _BAR_WIDTH), style)
    return f"  {status:8}{lines:>10,} {percent(lines, total):>5}  {bar}".rstrip()


def _remarks(stats: StatsJson) -> Iterator[str]:
    """How many of agents' lines survive, and what was left out."""
    written = stats["survival"]["written"]
    surviving = stats["survival"]["surviving"]
    if written:
        yield ""
        yield f"{surviving:,} of the {count(written, 'line')} by agents survive ({percent(surviving, written)})."
    generated = stats["generated"]
    if generated["files"]:
        files = count(generated["files"], "generated file")
        yield paint(f"Not counted: {count(generated['lines'], 'line')} in {files}.", "dim")


def _author_table(title: str, authors: Sequence[MakerJson]) -> Iterator[str]:
    """By agent, or by model."""
    rows: list[list[str | int]] = []
    for author in authors[:_MOST_ROWS]:
        written = author["survival"]["written"]
        share = percent(author["survival"]["surviving"], written) if written else ""
        rows.append([author["name"], author["agent"], author["edited"], written, share])
    yield from _table([title, "agent", "edited", "written", "survive"], rows, len(authors))


def _status_table(title: str, groups: Sequence[GroupJson], total_rows: int) -> Iterator[str]:
    """By folder, or by period."""
    rows: list[list[str | int]] = []
    for group in groups:
        counts = list(by_status(group).values())
        share = percent(group["agent"] + group["edited"], group["total"])
        rows.append([group["name"], *counts, share])
    yield from _table([title, *Status, "by agents"], rows, total_rows)


def _table(titles: Sequence[str], rows: Sequence[Sequence[_Cell]], total_rows: int) -> Iterator[str]:
    if rows:
        yield ""
        yield paint(_row(titles), "bold")
    for row in rows:
        yield paint(_row(row))
    if total_rows > len(rows):
        yield paint(f"… and {total_rows - len(rows):,} more (--json has all)", "dim")


def _row(cells: Sequence[_Cell]) -> str:
    name, *values = cells
    text = pad(clip(str(name), _NAME_WIDTH), _NAME_WIDTH)
    for value in values:
        cell = f"{value:,}" if isinstance(value, int) else value
        text += cell.rjust(_CELL_WIDTH)
    return text
