"""`prov show`."""

import sys

import click

from prov.cli import options, output, review
from prov.errors import ProvError
from prov.review.commit import summary


@click.command()
@click.argument("commit", default="HEAD")
@click.option("-i", "--interactive", is_flag=True, help="Browse the conversations, to redact or hide parts of them.")
@click.option("--full", is_flag=True, help="Cut nothing.")
@options.as_json
def command(commit: str, interactive: bool, full: bool, as_json: bool) -> None:
    """Show the prompts behind a commit, each with the lines it wrote."""
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if interactive and (as_json or not on_terminal):
        raise ProvError("-i needs a terminal; leave it out to print the prompts")
    engine = output.open_engine()
    found = summary(engine, commit)
    if as_json:
        output.print_json(found)
    elif interactive and found["prompts"]:
        from prov.cli.browser import Browser

        Browser(engine, found["commit"]).run()
    else:
        output.page(engine.repo, review.commit(found, full=full))
