"""The screen of `prov stats`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli import spent
from prov.cli.output import pad, paint, short, width
from prov.query import usage
from prov.query.answers import AmountJson, Status
from prov.query.wording import count, local_timestamp
from prov.review.answers import GroupJson, MakerJson, PullRequestJson, ShareJson, StatsJson, SurvivalJson, by_status
from prov.review.outline import percent
from prov.review.survival import AGES

_Row = Sequence[str | int]

_MOST_ROWS = 15  # of each table
_BAR_WIDTH = 40
# A table's widths, in columns.
_WIDEST = 120
_USUAL_NAME = 28
_NARROWEST_NAME = 12
_GAP = 2

_AMOUNT_TITLES = ("input", "cached", "output", "cost")
_AT_LEAST = "+"


def screen(stats: StatsJson) -> Iterator[str]:
    totals = stats["totals"]
    where = f"added by {count(stats['commits'], 'commit')}" if stats["base"] else f"in {short(stats['head'])}"
    since = f" since {local_timestamp(stats['since'])}" if stats["since"] and stats["base"] else ""
    yield paint(f"{count(totals['total'], 'line')} {where}{since}", "bold")
    for status in Status:
        yield _bar(status, totals[status.value], totals["total"])
    yield from _remarks(stats)
    if stats["tokens"]:
        yield ""
        yield from spent.brief(stats)
        yield from spent.lead_up(stats)
    yield from _maker_table("Agent", stats["agents"])
    yield from _maker_table("Model", stats["models"])
    yield from _age_table(stats["models"])
    yield from _token_table(stats)
    yield from _share_table("Author", [(author["name"], author) for author in stats["authors"]])
    yield from _pull_request_table(stats["pull_requests"])
    if stats["usage"]["partial"] or stats["usage"]["cost_partial"]:
        yield paint(f"{_AT_LEAST} means at least: some tokens were not recorded, or have no price.", "dim")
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


def _maker_table(title: str, makers: Sequence[MakerJson]) -> Iterator[str]:
    """By agent, or by model."""
    rows: list[_Row] = []
    for maker in makers[:_MOST_ROWS]:
        survival = maker["survival"]
        rows.append([maker["name"], maker["agent"], maker["edited"], survival["written"], _rate(survival)])
    yield from _table([title, "agent", "edited", "written", "survive"], rows, len(makers))


def _rate(survival: SurvivalJson) -> str:
    return percent(survival["surviving"], survival["written"]) if survival["written"] else ""


def _age_table(models: Sequence[MakerJson]) -> Iterator[str]:
    """Each rate comes with the number of lines that it rests on, since few are old enough for the last."""
    rows: list[_Row] = []
    for model in models[:_MOST_ROWS]:
        cells = [_rate_of_lines(each) for each in model["survival_by_age"]]
        if any(cells):
            rows.append([model["name"], *cells])
    yield from _table(["Survival at equal age", *(count(days, "day") for days in AGES)], rows, len(rows))


def _rate_of_lines(survival: SurvivalJson) -> str:
    return f"{_rate(survival)} of {usage.rounded(survival['written'])}" if survival["written"] else ""


def _token_table(stats: StatsJson) -> Iterator[str]:
    """By model. A subagent's may have written nothing, and the tokens that a total lacks may be any model's."""
    models = stats["usage"]["models"]
    partial = stats["usage"]["partial"]
    rows: list[_Row] = []
    for each in models[:_MOST_ROWS]:
        rows.append([each["model"] or "unknown", *_amount_cells(each, partial=partial, cost_partial=partial)])
    yield from _table(["Tokens by model", *_AMOUNT_TITLES], rows, len(models))


def _amount_cells(amount: AmountJson, *, partial: bool, cost_partial: bool) -> list[str]:
    tokens = amount["tokens"]
    if not tokens:
        return [""] * len(_AMOUNT_TITLES)
    counts = [
        usage.rounded(each) + _AT_LEAST * partial for each in (tokens["input"], tokens["cached"], tokens["output"])
    ]
    cost = "" if amount["cost"] is None else usage.dollars(amount["cost"]) + _AT_LEAST * cost_partial
    return [*counts, cost]


def _share_table(title: str, named: Sequence[tuple[str, ShareJson]]) -> Iterator[str]:
    """By author, or by pull request."""
    rows: list[_Row] = []
    for name, share in named[:_MOST_ROWS]:
        detail = share["usage"]
        amounts = _amount_cells(share, partial=detail["partial"], cost_partial=detail["cost_partial"])
        rows.append([name, share["total"], _by_agents(share), *amounts])
    yield from _table([title, "lines", "by agents", *_AMOUNT_TITLES], rows, len(named))


def _pull_request_table(requests: Sequence[PullRequestJson]) -> Iterator[str]:
    if any(each["number"] for each in requests):
        yield from _share_table("Pull request", [(f"{each['name']} {each['title'] or ''}", each) for each in requests])


def _by_agents(group: GroupJson) -> str:
    return percent(group["agent"] + group["edited"], group["total"]) if group["total"] else ""


def _status_table(title: str, groups: Sequence[GroupJson], total_rows: int) -> Iterator[str]:
    """By folder, or by period."""
    rows: list[_Row] = [[group["name"], *by_status(group).values(), _by_agents(group)] for group in groups]
    yield from _table([title, *Status, "by agents"], rows, total_rows)


def _table(titles: Sequence[str], rows: Sequence[_Row], total_rows: int) -> Iterator[str]:
    """A column with nothing in it is left out. The first has the room that the others leave, and may be cut."""
    if not rows:
        return
    texts = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in (titles, *rows)]
    names, *columns = zip(*texts, strict=True)
    columns = [column for column in columns if any(column[1:])]
    widths = [max(map(len, column)) + _GAP for column in columns]
    room = max(min(width(), _WIDEST) - sum(widths), _NARROWEST_NAME)
    room = min(room, max(_USUAL_NAME, *map(len, names)))

    yield ""
    for number, name in enumerate(names):
        cells = (column[number].rjust(size) for column, size in zip(columns, widths, strict=True))
        yield paint((pad(name, room) + "".join(cells)).rstrip(), "" if number else "bold")
    if total_rows > len(rows):
        yield paint(f"… and {total_rows - len(rows):,} more (--json has all)", "dim")
