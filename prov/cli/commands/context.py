"""`prov context`."""

import click

from prov.cli import options, output
from prov.query import wording
from prov.work import brief
from prov.work.context import context


@click.command()
@click.option("--limit", type=click.IntRange(2, 10_000), default=12, show_default=True, help="The most turns to show.")
@options.as_json
def command(limit: int, as_json: bool) -> None:
    """Show this branch's issue, and what has been asked and decided on it."""
    engine = output.open_engine()
    found = context(engine, limit)
    if as_json:
        output.print_json(found)
    else:
        output.page(engine.repo, map(wording.plain, brief.context(found)))
