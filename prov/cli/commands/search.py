"""`prov search`."""

import sys
from collections.abc import Iterator

import click

from prov.cli import options, output
from prov.cli.output import field
from prov.errors import ProvError
from prov.git import dates
from prov.git.repo import Repo
from prov.query import wording
from prov.query.answers import HitJson
from prov.query.search import search

_SPEAKERS = {"person": "Person", "agent": "Agent", "commit": "Commit", "code": "Code"}
_FILES_SHOWN = 3
_RANGES_SHOWN = 3  # of a file
_COMMITS_SHOWN = 2
_QUICKLY_INDEXED = 100  # conversations


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
@click.option("--path", type=click.Path(readable=False), help="Only prompts that changed this file or folder.")
@click.option("--agent", default="", help="Only this agent's prompts.")
@click.option("--since", metavar="DATE", help="Only prompts after a date, such as 2026-12-01 or '2 weeks ago'.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="The most hits to show.")
@options.as_json
def command(words: tuple[str, ...], path: str | None, agent: str, since: str | None, limit: int, as_json: bool) -> None:
    """Search the prompts and reasoning behind committed lines."""
    engine = output.open_engine()
    inside = engine.repo.relative(path) if path else ""
    earliest = _seconds(engine.repo, since) if since else 0
    hits = search(engine, " ".join(words), path=inside, agent=agent, since=earliest, limit=limit, announce=_announce)
    if as_json:
        output.print_json({"hits": hits})
    elif hits:
        output.page(engine.repo, output.separated(_hit(hit) for hit in hits))
    else:
        output.page(engine.repo, ["No prompt matches."])


def _seconds(repo: Repo, date: str) -> int:
    seconds = dates.parse(repo, date)
    if seconds is None:
        raise ProvError(f"{date!r} is not a date in the past; give one such as 2026-12-01 or '2 weeks ago'")
    return seconds


def _announce(conversations: int) -> None:
    if conversations > _QUICKLY_INDEXED and sys.stderr.isatty():
        output.warn(f"indexing {wording.count(conversations, 'conversation')} for search; later searches are quick")


def _hit(hit: HitJson) -> Iterator[str]:
    title = hit["title"] or wording.prompt_of({"prompt": None})
    yield output.paint(title, "bold")
    excerpt = " ".join(hit["excerpt"].split())
    if excerpt != title:
        yield from field(_SPEAKERS[hit["speaker"]], excerpt)
    yield from _places(hit)
    commits = ", ".join(map(output.short, hit["commits"][:_COMMITS_SHOWN]))
    uncommitted = "not committed" if hit["files"] else "changed no file"
    yield from field(
        "Turn", wording.dotted(hit["turn"], hit["agent"], wording.day(hit["timestamp"]), commits or uncommitted)
    )


def _places(hit: HitJson) -> Iterator[str]:
    """Rows that are never wrapped, so that a place can be copied to `prov log`."""
    ranges: dict[str, list[str]] = {}
    for lines in hit["lines"]:
        ranges.setdefault(lines["path"], []).append(wording.line_range(lines["start"], lines["end"]))
    rows = []
    for path, own in ranges.items():
        more = ", …" if len(own) > _RANGES_SHOWN else ""
        rows.append(f"{path}:{', '.join(own[:_RANGES_SHOWN])}{more}")
    yield from _some_files("Lines", rows)
    removed = [f"{wording.count(each['count'], 'line')} of {each['path']}" for each in hit["removed"]]
    yield from _some_files("Deleted", removed)
    if not rows and not removed:
        yield from _some_files("Was in", hit["files"])


def _some_files(label: str, rows: list[str]) -> Iterator[str]:
    if len(rows) > _FILES_SHOWN:
        rows = [*rows[: _FILES_SHOWN - 1], f"and {len(rows) - _FILES_SHOWN + 1:,} more files"]
    for row in rows:
        yield output.paint(f"{label:{output.LABEL}}", "dim") + output.paint(row.replace("\n", " "))
        label = ""
