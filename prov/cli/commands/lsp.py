"""`prov lsp`."""

import click


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors always pass it
def command() -> None:
    """Serve hovers and code lenses to an editor, over stdio."""
    from prov.lsp.server import server  # pygls takes too long to load for `prov --help`

    server.start_io()
