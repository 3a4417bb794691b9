"""`prov stats`."""

import click

from prov.cli import options, output
from prov.cli.stats import screen
from prov.git import dates
from prov.review.stats import stats


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option("--since", metavar="DATE", help="Only what came after a date, such as 2026-12-01 or '2 weeks ago'.")
@click.option("--depth", type=click.IntRange(1), default=1, show_default=True, help="Levels of folders to tell apart.")
@options.as_json
def command(revisions: str | None, since: str | None, depth: int, as_json: bool) -> None:
    """Count lines and tokens by agent, author and more.

    For A..B it counts the lines that `git diff A...B` adds. For one commit, by default HEAD, it counts all its lines.
    Lock files and files marked linguist-generated are left out. Set prov.price to see tokens as money.
    """
    engine = output.open_engine()
    found = stats(engine, revisions, depth, dates.parse(engine.repo, since) if since else 0)
    if as_json:
        output.print_json(found)
    else:
        output.page(engine.repo, screen(found))
