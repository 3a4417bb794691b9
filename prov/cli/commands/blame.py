"""`prov blame`."""

import click

from prov.cli import blame, options


@click.command()
@click.argument("place", metavar="FILE", type=click.Path(readable=False))
@click.option("-L", "ranges", multiple=True, metavar="START,END|:NAME", help="Only these lines, or this definition.")
@options.rev
@options.as_json
def command(place: str, ranges: tuple[str, ...], rev: str | None, as_json: bool) -> None:
    """Show a file with each line's commit, and the title of its prompt, in the gutter."""
    blame.show(place, ranges, rev, as_json=as_json)
