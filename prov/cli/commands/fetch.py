"""`prov fetch`."""

import click

from prov.cli import options, output
from prov.cli.sharing import attended
from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.query import wording
from prov.settle import settle, sharing
from prov.store import indexing
from prov.store.index import Index
from prov.sync import background, contributed, remotes, standing, transfer


@click.command()
@click.argument("names", metavar="[REMOTE]...", nargs=-1)
@click.option("--only", metavar="BASE..HEAD", help="Take only the notes of these commits, as from a stranger's fork.")
@click.option("--merged-forks", is_flag=True, help="In CI: take the notes of forks that GitHub has lately merged.")
@click.option("--background", "root", hidden=True)
@options.as_json
def command(names: tuple[str, ...], only: str | None, merged_forks: bool, root: str | None, as_json: bool) -> None:
    """Bring your team's notes from REMOTE, by default origin, upstream and the one that notes are shared with.

    It sends nothing, so it needs no opt-in.
    """
    if root:
        sharing.fetch_in_background(root, names)
        return
    if merged_forks and (names or only is not None):
        raise click.UsageError("--merged-forks takes neither a remote nor --only.")
    if only is not None and (len(names) != 1 or ".." not in only):
        raise click.UsageError("--only takes BASE..HEAD, and one remote.")
    repo = Repo.open()
    chosen = [remotes.check(repo, name) for name in names]
    index = Index(repo)
    _warn(indexing.refresh(index))
    if merged_forks:
        _from_merged_forks(index, as_json=as_json)
    elif only:
        _from_fork(index, chosen[0], only, as_json=as_json)
    else:
        _from_team(index, chosen or _usual_remotes(repo), as_json=as_json)


def _from_merged_forks(index: Index, *, as_json: bool) -> None:
    from prov.review import forks  # it loads an HTTP client, which a background fetch does not need

    arrivals, warnings = forks.fetch(index)
    _warn(warnings)
    if as_json:
        output.print_json({"pull_requests": list(arrivals), "new": sum(arrivals.values())})
        return
    for number, new in arrivals.items():
        print(f"Fetched {wording.count(new, 'new note')} of #{number}.")
    if not arrivals and not warnings:
        print("No fork's pull request was merged lately.")


def _from_fork(index: Index, name: str, revisions: str, *, as_json: bool) -> None:
    repo = index.repo
    base, head = (repo.commit(end or "HEAD") for end in revisions.replace("...", "..").split("..", 1))
    before = index.size()
    _warn(contributed.fetch(index, name, history.ids(repo, [head, "^" + base]), attended()))
    new = index.size() - before
    if as_json:
        output.print_json({"remote": remotes.shown(name), "new": new})
    else:
        print(f"Fetched {wording.count(new, 'new note')} from {wording.plain(remotes.shown(name))}.")


def _from_team(index: Index, chosen: list[str], *, as_json: bool) -> None:
    repo = index.repo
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
