"""`prov fetch`."""

import click

from prov.cli import options, output
from prov.cli.sharing import attended
from prov.git.repo import Repo
from prov.query import wording
from prov.settle import sharing
from prov.store import notes
from prov.store.index import Index
from prov.sync import remotes


@click.command()
@click.argument("remote", required=False)
@click.option("--background", "root", hidden=True)
@options.as_json
def command(remote: str | None, root: str | None, as_json: bool) -> None:
    """Bring your team's notes from REMOTE, by default the one that notes are shared with, or origin.

    It sends nothing, so it needs no opt-in.
    """
    if root:
        sharing.in_background(root, pushing=False)
        return
    repo = Repo.open()
    remote = remotes.check(repo, remote or repo.config("prov.remote", "origin"))
    index = Index(repo)
    warnings = notes.refresh(index)
    before = index.size()
    warnings = warnings + sharing.fetch(index, remote, attended(), everything=True)
    for warning in warnings:
        output.warn(warning)
    new = max(index.size() - before, 0)
    shown = wording.plain(remotes.shown(remote))
    if as_json:
        output.print_json({"remote": shown, "new": new})
    elif not repo.resolve(notes.REMOTE):
        print(f"Nobody has shared notes on {shown} yet.")
    elif new:
        print(f"Fetched {wording.count(new, 'new note')} from {shown}.")
    else:
        print(f"Up to date with {shown}.")
