"""`prov pr-timeline`."""

from typing import Unpack

import click

from prov.cli.commands import pr
from prov.review.pull_requests import Ends, usual_base


@click.command()
@click.option("--base", metavar="COMMIT", help="What the branch will be merged into. Default: the main branch.")
@click.option("--head", metavar="COMMIT", default="HEAD", show_default=True, help="The branch.")
@pr.outputs
def command(base: str | None, head: str, **outlet: Unpack[pr.Outlet]) -> None:
    """The same as `prov pr BASE..HEAD`."""
    pr.report(lambda repo: Ends(base or usual_base(repo), head), **outlet)
