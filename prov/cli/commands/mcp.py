"""`prov mcp`."""

import click


@click.command()
def command() -> None:
    """Serve read-only MCP tools to an agent, over stdio."""
    from prov.mcp.server import server  # the SDK takes too long to load for `prov --help`

    server.run()
