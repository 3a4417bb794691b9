"""`prov reindex`."""

import click

from prov.cli import options, output
from prov.git.repo import Repo
from prov.query import wording
from prov.settle import settle
from prov.store import notes
from prov.store.index import Index
from prov.store.lock import locked


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """Rebuild the index from the notes, and forget what blame has cached."""
    repo = Repo.open()
    with locked(repo):
        index = Index(repo)
        index.discard()
        for warning in settle(index):
            output.warn(warning)
    total = len(notes.noted(index))
    if as_json:
        output.print_json({"notes": total})
    else:
        click.echo(f"Indexed {wording.count(total, 'note')}.")
