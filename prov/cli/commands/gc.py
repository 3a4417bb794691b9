"""`prov gc`."""

import click

from prov.cli import options, output
from prov.query import wording
from prov.settle import expiry, upkeep
from prov.store import db as staging
from prov.store import note_writer, retention
from prov.store.lock import locked


@click.command()
@options.dry_run
@options.as_json
def command(dry_run: bool, as_json: bool) -> None:
    """Expire old staged edits, and drop the notes that nothing needs."""
    index = output.open_engine().index
    with locked(index.repo):
        dead = upkeep.dead(index)
        db = staging.connect(index.repo)
        edits = expiry.expire(index, db, dry_run=dry_run)
        if not dry_run:
            note_writer.save(index, dict.fromkeys(dead), replace=True)
            retention.vacuum(db)
            if edits:
                index.drop_search()
    if as_json:
        output.print_json({"dry_run": dry_run, "edits": edits, "notes": dead})
    else:
        what = f"{wording.count(edits, 'old staged edit')} and {wording.count(len(dead), 'dead note')}"
        click.echo(f"{'Would drop' if dry_run else 'Dropped'} {what}.")
