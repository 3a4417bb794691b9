"""`prov search`."""

import click

from prov.cli import options, output, search
from prov.git import dates
from prov.query.search import USUAL_LIMIT


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
@click.option("--path", type=click.Path(readable=False), help="Only prompts that changed this file or folder.")
@click.option("--agent", default="", help="Only this agent's prompts.")
@click.option("--since", metavar="DATE", help="Only prompts after a date, such as 2026-12-01 or '2 weeks ago'.")
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=USUAL_LIMIT, show_default=True, help="The most hits to show."
)
@options.as_json
def command(words: tuple[str, ...], path: str | None, agent: str, since: str | None, limit: int, as_json: bool) -> None:
    """Find where something was asked or decided.

    WORDS may be a question. Double quotes inside them ask for a phrase, as in '"rate limit" gateway'.
    """
    engine = output.open_engine()
    inside = engine.repo.relative(path) if path else ""
    earliest = dates.parse(engine.repo, since) if since else 0
    search.show(engine, " ".join(words), as_json=as_json, path=inside, agent=agent, since=earliest, limit=limit)
