"""`prov fetch`."""

import click

from prov.cli import options, output
from prov.cli.sharing import attended
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query import wording
from prov.settle import settle, sharing
from prov.store import notes
from prov.store.index import Index
from prov.sync import background, remotes, standing, transfer


@click.command()
@click.argument("names", metavar="[REMOTE]...", nargs=-1)
@click.option("--background", "root", hidden=True)
@options.as_json
def command(names: tuple[str, ...], root: str | None, as_json: bool) -> None:
    """Bring your team's notes from REMOTE, by default origin, upstream and the one that notes are shared with.

    It sends nothing, so it needs no opt-in.
    """
    if root:
        sharing.fetch_in_background(root, names)
        return
    repo = Repo.open()
    chosen = [remotes.check(repo, name) for name in names] or _usual_remotes(repo)
    index = Index(repo)
    _warn(notes.refresh(index))
    arrivals, failures = _fetch_each(index, chosen)
    if set(remotes.followed(repo)) <= set(chosen):
        background.caught_up(repo)
    _warn(settle(index))

    if as_json and arrivals:
        shown = [remotes.shown(name) for name in arrivals]
        output.print_json({"remote": shown[0], "remotes": shown, "new": sum(arrivals.values())})
    else:
        for name, new in arrivals.items():
            print(_outcome(repo, name, new))
    if failures:
        raise ProvError("; ".join(failures))


def _usual_remotes(repo: Repo) -> list[str]:
    names = remotes.for_fetch(repo) or [remotes.check(repo, "origin")]
    standing.forget(repo, but=[remotes.shown(name) for name in names])
    return names


def _fetch_each(index: Index, names: list[str]) -> tuple[dict[str, int], list[str]]:
    """How many new notes each remote gave, and why the others failed."""
    arrivals = {}
    failures = []
    for name in names:
        before = index.size()
        try:
            _warn(transfer.fetch(index, name, attended(), everything=True))
        except transfer.FetchError as error:
            failures.append(str(error))
        else:
            arrivals[name] = max(index.size() - before, 0)
    return arrivals, failures


def _outcome(repo: Repo, name: str, new: int) -> str:
    shown = wording.plain(remotes.shown(name))
    if not repo.resolve(remotes.copies(repo, name).notes):
        return f"Nobody has shared notes on {shown} yet."
    if new:
        return f"Fetched {wording.count(new, 'new note')} from {shown}."
    return f"Up to date with {shown}."


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        output.warn(warning)
