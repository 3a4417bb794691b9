"""`prov search`."""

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
from prov.query.wording import prompt_of

_PROMPT_SHOWN = 200  # about so many characters fill the prompt's rows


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
    hits = search(engine, " ".join(words), path=inside, agent=agent, since=earliest, limit=limit)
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


def _hit(hit: HitJson) -> Iterator[str]:
    yield from field("Prompt", prompt_of(hit), 3, "bold")
    prompt_start = (hit["prompt"] or "")[:_PROMPT_SHOWN]
    if hit["excerpt"].strip("…") not in prompt_start:
        yield from field("Match", hit["excerpt"], 3)
    evidence = wording.unusual_evidence(hit["evidence"])
    yield from field("Agent", wording.dotted(hit["agent"], wording.day(hit["timestamp"]), evidence))
    yield from field("Commits", ", ".join(output.short(commit) for commit in hit["commits"]), 2)
    yield from field("Files", ", ".join(hit["files"]), 3)
