"""`prov uninstall`."""

import click

from prov.cli import options, output
from prov.git import guard
from prov.git.repo import Repo
from prov.install import setup
from prov.install.agents import AGENTS
from prov.settle import finish_upgrade, take_in_pulled


@click.command()
@click.option(
    "--agent",
    "names",
    multiple=True,
    type=click.Choice([*AGENTS, "all"], case_sensitive=False),
    help="Remove only this agent's hooks, and leave git's; repeat it for more.",
)
@click.option("--global", "everywhere", is_flag=True, help="Remove the user-level hooks.")
@click.option("--shared", is_flag=True, help="Also remove the hooks that your team has committed.")
@click.option("--purge", is_flag=True, help="Also delete this repository's notes, database and prov settings.")
@options.as_json
def command(names: tuple[str, ...], everywhere: bool, shared: bool, purge: bool, as_json: bool) -> None:
    """Stop recording and fetching, and put hooks and settings back as they were.

    What was recorded stays, and can still be queried, unless you add --purge. So does the hook that keeps
    `git push --mirror` from sending it.
    """
    if purge and (everywhere or names):
        raise click.UsageError("--purge is for one whole repository, so it takes neither --global nor --agent.")
    if everywhere and shared:
        raise click.UsageError("--global and --shared do not go together.")
    kept: list[str] = []
    if everywhere:
        changed = setup.uninstall_global(names)
        remarks = ["Repositories in which prov has recorded keep their git hooks; run `prov uninstall` in each."]
    else:
        repo = Repo.open()
        for warning in finish_upgrade(repo) + take_in_pulled(repo):
            output.warn(warning)
        changed, kept = setup.uninstall(repo, names, shared=shared)
        if purge:
            setup.purge(repo)
        remarks = _remarks(repo, kept, purged=purge, whole=not names)
    if as_json:
        output.print_json({"changed": changed, "kept": kept, "purged": purge})
    else:
        print("Removed prov's hooks." if changed else "Found no hooks of prov's to remove.", *remarks, sep="\n")


def _remarks(repo: Repo, kept: list[str], *, purged: bool, whole: bool) -> list[str]:
    """What is left in a repository. The removal is `whole` unless it was of some agents' hooks only."""
    remarks = [f"{name} keeps the team's committed hooks; --shared removes them." for name in kept]
    if purged:
        remarks.append("Deleted the notes, the database and the settings.")
    elif whole and guard.present(repo):
        remarks.append("The notes stay, with a hook that keeps `git push --mirror` off them; --purge deletes both.")
    return remarks
