"""`prov settle`."""

import click

from prov.cli import output
from prov.git.repo import Repo
from prov.settle import settle
from prov.store.index import Index


@click.command()
def command() -> None:
    """Write the notes that are due. Hooks and queries do this by themselves."""
    for warning in settle(Index(Repo.open()), patient=True):
        output.warn(warning)
