"""`prov repair`."""

import click

from prov.cli import options, output
from prov.query import wording
from prov.settle.upkeep import recoverable
from prov.store import note_writer
from prov.store.lock import locked

_SUBJECT_LENGTH = 56  # so that a row fits in 80 columns


@click.command()
@options.dry_run
@options.as_json
def command(dry_run: bool, as_json: bool) -> None:
    """Write recovered origins down as notes.

    Queries find the origins of squashed and rewritten commits by themselves. This saves them, so they can be shared.
    """
    index = output.open_engine().index
    with locked(index.repo):
        found = list(recoverable(index))
        if not dry_run:
            note_writer.save(index, {commit.id: note for commit, note in found})
    if as_json:
        rows = [{"commit": commit.id, "subject": commit.subject, "lines": note.lines()} for commit, note in found]
        output.print_json({"dry_run": dry_run, "repaired": rows})
        return
    if not found:
        click.echo("Nothing to repair.")
        return
    for commit, note in found:
        size = wording.count(note.lines(), "line")
        subject = wording.plain(wording.clip(commit.subject, _SUBJECT_LENGTH))
        click.echo(f"{output.short(commit.id)} {size:>12}  {subject}")
    click.echo(f"{'Would write' if dry_run else 'Wrote'} {wording.count(len(found), 'note')}.")
