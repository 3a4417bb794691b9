"""`prov backfill`."""

import sys
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from prov.cli import options, output
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query.wording import count

if TYPE_CHECKING:
    from prov.backfill.report import Report

_CLEAR_LINE = "\r\x1b[K"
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
    if not yes:
        _ask_consent()
    meter = _Meter()
    try:
        report = backfill(repo, paths, meter.show, cross_author=cross_author, dry_run=dry_run)
    finally:
        meter.clear()
    for warning in report.warnings:
        output.warn(warning)
    if as_json:
        output.print_json(asdict(report) | {"dry_run": dry_run})
        return
    print(_outcome(report, dry_run=dry_run))
    if report.unsent:
        print(_unsent(report.unsent, dry_run=dry_run))
    if report.other_authors:
        print(f"Left out {count(report.other_authors, 'commit')} by others; --cross-author includes them.")


def _ask_consent() -> None:
    if not sys.stdin.isatty():
        raise ProvError("backfill reads your agents' transcripts, and there is no terminal to ask on; pass --yes")
    if not click.confirm(textwrap.fill(_CONSENT, output.width()), err=True):
        raise ProvError("nothing was read; run `prov backfill` again if you change your mind")


def _outcome(report: "Report", *, dry_run: bool) -> str:
    if not report.transcripts and report.unread:
        return f"Read no transcript; {count(len(report.unread), 'file')} could not be read."
    if not report.transcripts:
        return "Found no transcript of this repository. If they are kept elsewhere, pass --transcript-path."
    read = count(report.transcripts, "transcript")
    gains = []
    if report.commits:
        gains.append(f"{_lines(report)} in {count(len(report.commits), 'commit')}")
    if report.reasons:
        gains.append(f"reasons or tokens for {count(len(report.reasons), 'commit')} noted earlier")
    if not gains:
        return f"Nothing new to note in {read}."
    gained = ", and ".join(gains)
    outcome = f"Would note {gained}, from {read}." if dry_run else f"Noted {gained}, from {read}. Try: prov blame FILE"
    return textwrap.fill(outcome, output.width())


def _lines(report: "Report") -> str:
    sizes = {"line": report.lines, "deleted line": report.removed}
    return " and ".join(count(number, noun) for noun, number in sizes.items() if number) or count(0, "line")


def _unsent(notes: int, *, dry_run: bool) -> str:
    adds, stays = ("would add", "would stay") if dry_run else ("added", "stays")
    text = (
        f"What this {adds} to {count(notes, 'note')} already shared {stays} here until you run `prov push`;"
        " `git push` does not send it. `prov push --dry-run` shows every word."
    )
    return textwrap.fill(text, output.width())


class _Meter:
    """One line that counts on a terminal; in a pipe, a line for each step."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._step = ""
        self._percent = 0

    def show(self, step: str, done: int, total: int) -> None:
        percent = 100 * done // (total or 1) if self._on_terminal else 0
        if step == self._step and percent == self._percent:
            return
        self._step = step
        self._percent = percent
        if self._on_terminal:
            self._write(f"{_CLEAR_LINE}{step}: {percent}% ({done:,}/{total:,})")
        else:
            self._write(f"{step}: {total:,}\n")

    def clear(self) -> None:
        if self._step and self._on_terminal:
            self._write(_CLEAR_LINE)

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
