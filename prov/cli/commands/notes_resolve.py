"""`prov notes-resolve`."""

import click

from prov.cli import options, output
from prov.git.repo import Repo
from prov.query import wording
from prov.store.index import Index
from prov.sync import resolve


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """Finish a `git notes merge` that stopped at conflicts, keeping what both sides know."""
    done = resolve.finish(Index(Repo.open()))
    conflicts, warnings = done or ([], [])
    for warning in warnings:
        output.warn(warning)
    if as_json:
        output.print_json({"merging": bool(done), "resolved": conflicts})
    elif done:
        print(f"Merged {wording.count(len(conflicts), 'conflicting note')}.")
    else:
        print("No notes merge is under way.")
