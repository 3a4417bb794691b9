"""`prov search`. It does without click, so that a search with no options starts fast."""

import sys
from collections.abc import Iterator

from prov.cli import output
from prov.cli.output import field
from prov.query import wording
from prov.query.answers import HitJson
from prov.query.engine import Engine
from prov.query.search import USUAL_LIMIT, search

_SPEAKERS = {"person": "Person", "agent": "Agent", "commit": "Commit", "code": "Code"}
_FILES_SHOWN = 3
_LINES_SHOWN = 4  # of a passage; more are run together
_COMMITS_SHOWN = 2
_QUICKLY_INDEXED = 100  # conversations


def show(
    engine: Engine,
    words: str,
    *,
    as_json: bool,
    path: str = "",
    agent: str = "",
    since: float = 0,
    limit: int = USUAL_LIMIT,
) -> None:
    hits = search(engine, words, path=path, agent=agent, since=since, limit=limit, announce=_announce)
    if as_json:
        output.print_json({"hits": hits})
    elif hits:
        output.page(engine.repo, output.separated(_hit(hit) for hit in hits))
    else:
        output.page(engine.repo, ["No prompt matches."])


def _announce(conversations: int) -> None:
    if conversations > _QUICKLY_INDEXED and sys.stderr.isatty():
        output.warn(f"indexing {wording.count(conversations, 'conversation')} for search; later searches are quick")


def _hit(hit: HitJson) -> Iterator[str]:
    title = hit["title"] or wording.prompt_of({"prompt": None})
    yield output.paint(title, "bold")
    excerpt = hit["excerpt"]
    if excerpt.count("\n") >= _LINES_SHOWN:
        excerpt = " ".join(excerpt.split())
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
    rows = [_place(path, own) for path, own in ranges.items()]
    yield from _some_files("Lines", rows)
    removed = [f"{wording.count(each['count'], 'line')} of {each['path']}" for each in hit["removed"]]
    yield from _some_files("Deleted", removed)
    if not rows and not removed:
        yield from _some_files("Was in", hit["files"])


def _place(path: str, ranges: list[str]) -> str:
    """With the first range, and as many more as fit."""
    row = f"{path}:{ranges[0]}"
    for more in ranges[1:]:
        if len(f"{row}, {more}, …") > output.field_width():
            return row + ", …"
        row += f", {more}"
    return row


def _some_files(label: str, rows: list[str]) -> Iterator[str]:
    if len(rows) > _FILES_SHOWN:
        rows = [*rows[: _FILES_SHOWN - 1], f"and {len(rows) - _FILES_SHOWN + 1:,} more files"]
    for row in rows:
        yield output.paint(f"{label:{output.LABEL}}", "dim") + output.paint(row.replace("\n", " "))
        label = ""
