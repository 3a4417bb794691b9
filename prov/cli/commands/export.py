"""`prov export`."""

import click

from prov.cli import output
from prov.review import export

_FORMATS = {"jsonl": export.rows, "agent-trace": export.traces}


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_FORMATS)),
    default="jsonl",
    show_default=True,
    help="A row for each commit, file and origin; or an Agent Trace record for each commit.",
)
@click.option("--json", is_flag=True, expose_value=False, help="Changes nothing: each line is JSON already.")
def command(revisions: str | None, kind: str) -> None:
    """Print the origins of each commit's added lines, as JSON Lines.

    RANGE is A..B, or a commit with all its history; by default HEAD. Private turns are left out.
    """
    for record in _FORMATS[kind](output.open_engine(), revisions):
        output.print_json(record)
