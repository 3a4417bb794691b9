"""`prov trailer`."""

import signal

import click

from prov.cli import output
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.review import trailer

_DEADLINE = 10  # seconds that a commit may be held up


def _expire(*_: object) -> None:
    raise ProvError(f"it took more than {_DEADLINE} s")


@click.command(hidden=True)
@click.argument("message", type=click.Path(exists=True, dir_okay=False))
@click.argument("caller", default="")
def command(message: str, caller: str) -> None:
    """Add the Assisted-by trailer to a commit's message. The hook of `prov install --trailer` runs this."""
    signal.signal(signal.SIGALRM, _expire)
    signal.alarm(_DEADLINE)
    try:
        repo = Repo.open()
        if repo.flag("prov.trailer"):
            trailer.write(Engine(repo, shared=True), message, caller)
    except Exception as error:  # the commit goes on
        output.warn(f"this commit has no Assisted-by trailer: {error}")
