"""`prov handoff`."""

import click

from prov.cli import options, output
from prov.query import wording
from prov.work import brief
from prov.work.context import handoff


@click.command()
@click.option("--limit", type=click.IntRange(2, 10_000), default=30, show_default=True, help="The most turns to show.")
@options.as_json
def command(limit: int, as_json: bool) -> None:
    """Print a brief, in Markdown, for whoever continues this branch.

    Private turns are left out.
    """
    found = handoff(output.open_engine(), limit)
    if as_json:
        output.print_json(found)
    else:
        print(wording.plain("\n".join(brief.handoff(found))))
