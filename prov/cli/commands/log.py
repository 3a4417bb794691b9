"""`prov log`."""

import click

from prov.cli import log, options


@click.command()
@click.argument("place", metavar="FILE[:LINE|:START-END|::NAME]", type=click.Path(readable=False))
@click.argument("text", required=False)
@options.rev
@click.option("--deleted", is_flag=True, help="List what was deleted from the file, or only what had TEXT.")
@click.option("--history", is_flag=True, help="List every prompt and person that shaped the line.")
@click.option("--explain", is_flag=True, help="Say which evidence was weighed, and which rule decided the line.")
@click.option("--full", is_flag=True, help="Cut nothing, and show the whole turn.")
@options.as_json
def command(
    place: str,
    text: str | None,
    rev: str | None,
    deleted: bool,
    history: bool,
    explain: bool,
    full: bool,
    as_json: bool,
) -> None:
    """Say why a line, a definition or a file is there, or is gone.

    It gives the prompt, and the passages of the conversation that explain the code. `prov why` and `prov log` are the
    same command.
    """
    if text is not None and not deleted:
        raise click.UsageError("give one file; a TEXT after it goes with --deleted")
    if deleted and (history or explain):
        raise click.UsageError("--deleted cannot go with --history or --explain")
    if deleted:
        log.show_deleted(place, text or "", rev, full=full, as_json=as_json)
    else:
        log.show(place, rev, full=full, history=history, explain=explain, as_json=as_json)
