import click

from prov.cli import output


@click.command()
def command() -> None:
    """Write the notes that are due. Hooks and queries do this by themselves."""
    output.open_engine()
