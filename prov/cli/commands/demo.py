"""`prov demo`."""

import os
import shlex
import tempfile
import textwrap

import click

from prov.cli import output
from prov.errors import ProvError
from prov.install import demo
from prov.install.stage import Stage
from prov.query import wording

_STYLES = {"you": "green", "agent": "magenta"}
_NAME_WIDTH = 8


@click.command()
@click.option("--keep", metavar="DIR", type=click.Path(file_okay=False), help="Build it in a new folder, and keep it.")
def command(keep: str | None) -> None:
    """See prov at work in a scratch repository.

    A scripted conversation goes through the real hooks, a commit and a rebase, and then the real queries run. It needs
    no agent, and touches none of your settings.
    """
    if keep and os.path.exists(keep) and os.listdir(keep):
        raise ProvError(f"{keep} is not empty; name a new folder")
    with tempfile.TemporaryDirectory(prefix="prov-demo-", ignore_cleanup_errors=True) as scratch:
        stage = Stage(keep or scratch)
        for query in demo.play(stage, _narrate):
            print("\n" + output.paint(f"$ prov {shlex.join(query)}", "bold"), flush=True)
            stage.prov(*query, show=True)
    if keep:
        print(wording.plain(f"\nThe repository is in {keep}; try more queries there."))
    else:
        print("\nTo record your own work, run `prov install` in a repository.")


def _narrate(who: str, what: str) -> None:
    rows = textwrap.wrap(" ".join(what.split()), output.width() - _NAME_WIDTH)
    name = output.paint(f"{who:{_NAME_WIDTH}}", _STYLES.get(who, "dim"))
    print(name + output.hanging(rows, _NAME_WIDTH), flush=True)
