"""`prov pr-timeline`."""

import click

from prov.cli.commands import pr


@click.command()
@click.option("--base", metavar="COMMIT", help="What the branch will be merged into. Default: the main branch.")
@click.option("--head", metavar="COMMIT", default="HEAD", show_default=True, help="The branch.")
@pr.outputs
def command(
    base: str | None, head: str, html: str | None, conversations: bool, comment: int | None, as_json: bool
) -> None:
    """The same as `prov pr BASE..HEAD`."""
    pr.report(base, head, html=html, conversations=conversations, comment=comment, as_json=as_json)
