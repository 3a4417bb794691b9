"""`prov doctor`."""

import textwrap

import click

from prov.cli import options, output
from prov.git.repo import Repo
from prov.install import doctor
from prov.query import wording

_STYLES = {"ok": "green", "note": "yellow", "broken": "red"}
_STATUS_WIDTH = 7
_NAME_WIDTH = 13


@click.command()
@options.as_json
def command(as_json: bool) -> int:
    """Check that prov is recording, and prove it with a test edit.

    The installed hooks run against a scratch repository, which is then committed and queried. Exits 1 if anything is
    broken.
    """
    checks = []
    for check in doctor.checks(Repo.open()):
        checks.append(check)
        if not as_json:
            _print(check)
    healthy = all(check.status != "broken" for check in checks)
    if as_json:
        output.print_json({"ok": healthy, "checks": [check._asdict() for check in checks]})
    return 0 if healthy else 1


def _print(check: doctor.Check) -> None:
    """At once, since the next check may be slow. Only the detail's first line is prose; the rest is to be copied."""
    prose, *verbatim = wording.plain(check.detail).split("\n")
    margin = _STATUS_WIDTH + _NAME_WIDTH
    rows = textwrap.wrap(prose, output.width() - margin, break_long_words=False, break_on_hyphens=False)
    status = output.paint(f"{check.status:{_STATUS_WIDTH}}", _STYLES[check.status])
    print(f"{status}{check.name:{_NAME_WIDTH}}{output.hanging(rows, margin)}", *verbatim, sep="\n", flush=True)
