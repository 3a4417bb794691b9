"""`prov log`."""

import click

from prov.cli import log, options


@click.command()
@click.argument("place", metavar="FILE[:LINE|:START-END|::NAME]", type=click.Path(readable=False))
@options.rev
@click.option("--history", is_flag=True, help="List every prompt and person that shaped the line.")
@click.option("--explain", is_flag=True, help="Say which evidence was weighed, and which rule decided the line.")
@click.option("--full", is_flag=True, help="Cut nothing, and show the conversation.")
@options.as_json
def command(place: str, rev: str | None, history: bool, explain: bool, full: bool, as_json: bool) -> None:
    """Show the prompt and reasoning behind a line, a definition or a file."""
    log.show(place, rev, full=full, history=history, explain=explain, as_json=as_json)
