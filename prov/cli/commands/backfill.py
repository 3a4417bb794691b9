"""`prov backfill`."""

import sys
import textwrap
from dataclasses import asdict

import click

from prov.cli import options, output
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query import wording

_CONSENT = (
    "prov will read your agents' transcripts of this repository, and keep the prompts behind its commits in git notes,"
    " with secrets redacted. Go on?"
)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Read the transcripts without asking first.")
@options.dry_run
@click.option("--cross-author", is_flag=True, help="Note other people's commits too, not only yours.")
@click.option(
    "--transcript-path",
    "paths",
    multiple=True,
    type=click.Path(exists=True),
    help="Read only this transcript, or those in this folder; repeat it for more.",
)
@options.as_json
def command(yes: bool, dry_run: bool, cross_author: bool, paths: tuple[str, ...], as_json: bool) -> None:
    """Give past commits their notes, from the transcripts that your agents have kept."""
    from prov.backfill.run import backfill

    repo = Repo.open()
    if not yes and not sys.stdin.isatty():
        raise ProvError("backfill reads your agents' transcripts, and there is no terminal to ask on; pass --yes")
    if not yes and not click.confirm(textwrap.fill(_CONSENT, output.width()), err=True):
        raise ProvError("nothing was read; run `prov backfill` again if you change your mind")
    meter = _Meter()
    try:
        report = backfill(repo, paths, cross_author, dry_run, meter.show)
    finally:
        meter.clear()
    for warning in report.warnings:
        output.warn(warning)
    if as_json:
        output.print_json(asdict(report) | {"dry_run": dry_run})
        return
    read = wording.count(report.transcripts, "transcript")
    if not report.transcripts and report.unread:
        print(f"Read no transcript; {wording.count(len(report.unread), 'file')} could not be read.")
    elif not report.transcripts:
        print("Found no transcript of this repository. If they are kept elsewhere, pass --transcript-path.")
    elif report.commits:
        gained = f"{wording.count(report.lines, 'line')} in {wording.count(len(report.commits), 'commit')}"
        print(f"Would note {gained}, from {read}." if dry_run else f"Noted {gained}, from {read}. Try: prov blame FILE")
    else:
        print(f"Nothing new to note in {read}.")
    if report.other_authors:
        print(f"Left out {wording.count(report.other_authors, 'commit')} by others; --cross-author includes them.")


class _Meter:
    """One line that counts on a terminal; in a pipe, a line for each step."""

    def __init__(self) -> None:
        self._shown = ("", 0)

    def show(self, step: str, done: int, total: int) -> None:
        now = step, 100 * done // (total or 1) if sys.stderr.isatty() else 0
        if now != self._shown:
            self._shown = now
            text = f"\r\x1b[K{step}: {now[1]}% ({done:,}/{total:,})" if sys.stderr.isatty() else f"{step}: {total:,}\n"
            print(text, end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown[0] and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
