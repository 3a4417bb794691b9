from collections.abc import Iterator

import click

from prov.cli import options, output
from prov.cli.output import field
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.answers import HitJson
from prov.query.search import search
from prov.query.wording import prompt_of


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
    hits = search(engine, " ".join(words), inside, agent, _seconds(engine.repo, since) if since else 0, limit)
    if as_json:
        output.print_json({"hits": hits})
    else:
        output.page(engine.repo, _screen(hits) if hits else ["No prompt matches."])


def _seconds(repo: Repo, date: str) -> int:
    """Read as git reads dates, except that a bare date means its midnight rather than its present hour."""
    bare = date.replace("-", "").isdigit() and "-" in date
    asked, now = (
        int(row.partition("=")[2])
        for row in repo.git("rev-parse", f"--since={date}{' 00:00:00' * bare}", "--since=now").split()
    )
    if abs(asked - now) <= 1 and date != "now":  # git's answer to what it cannot read
        raise ProvError(f"{date!r} is not a date in the past; give one such as 2026-12-01 or '2 weeks ago'")
    return asked


def _screen(hits: list[HitJson]) -> Iterator[str]:
    for index, hit in enumerate(hits):
        if index:
            yield ""
        yield from field("Prompt", prompt_of(hit), 3, "bold")
        if hit["excerpt"].strip("…") not in (hit["prompt"] or "")[:200]:
            yield from field("Match", hit["excerpt"], 3)
        evidence = "" if hit["evidence"] == "recorded" else hit["evidence"]
        yield from field("Agent", " · ".join(filter(None, (hit["agent"], (hit["timestamp"] or "")[:10], evidence))))
        yield from field("Commits", ", ".join(oid[:8] for oid in hit["commits"]), 2)
        yield from field("Files", ", ".join(hit["files"]), 3)
