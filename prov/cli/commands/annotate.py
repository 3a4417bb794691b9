"""`prov annotate`."""

import sys

import click

from prov.cli import annotate, options, output
from prov.review import patch


@click.command()
@click.option("--full", is_flag=True, help="Cut nothing.")
@options.as_json
def command(full: bool, as_json: bool) -> None:
    """Read a unified diff on standard input, and show it with the reasons for each hunk.

    It takes what `git diff`, `git show`, `git format-patch --stdout` and `gh pr diff` print.
    """
    if sys.stdin.isatty():
        raise click.UsageError("Pipe a diff in, as in `git diff | prov annotate`.")
    data = sys.stdin.buffer.read(patch.LIMIT + 1)
    engine = output.open_engine()
    diff = patch.annotate(engine, data)
    if as_json:
        output.print_json({"hunks": [hunk.answer for hunk in diff.hunks]})
    else:
        output.page(engine.repo, annotate.screen(diff, full=full))
