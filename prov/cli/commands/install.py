"""`prov install`."""

import os
import sys
import textwrap

import click

from prov.cli import options, output
from prov.cli.sharing import destination
from prov.git.repo import Repo
from prov.install import setup
from prov.install.agents import AGENTS
from prov.install.skills import AGENTS_MD
from prov.query import wording
from prov.settle import finish_upgrade
from prov.sync import remotes, settings

_CONSENT = "May prov read agents' transcripts, to catch edits that hooks miss?"


@click.command()
@click.option(
    "--agent",
    "names",
    multiple=True,
    type=click.Choice([*AGENTS, "all"], case_sensitive=False),
    help="An agent to wire up; repeat it for more. Default: those that are present.",
)
@click.option("--global", "everywhere", is_flag=True, help="Record in every repository, through user-level hooks.")
@click.option("--shared", is_flag=True, help="Write the project's hook files, to commit for your team.")
@click.option("--transcripts/--no-transcripts", default=None, help="Let prov read transcripts for edits it missed.")
@click.option("--trailer/--no-trailer", default=None, help="Name the agents in an Assisted-by trailer on commits.")
@click.option("--enable-push", "remote", metavar="REMOTE", help="Share the notes of pushed commits with this remote.")
@click.option("--disable-push", is_flag=True, help="Stop sharing.")
@click.option("--share-conversations/--no-share-conversations", "talks", default=None, help="Share those too.")
@click.option("--skills", is_flag=True, help="Also add the skills that teach agents to use prov.")
@options.as_json
def command(
    names: tuple[str, ...],
    everywhere: bool,
    shared: bool,
    transcripts: bool | None,
    trailer: bool | None,
    remote: str | None,
    disable_push: bool,
    talks: bool | None,
    skills: bool,
    as_json: bool,
) -> None:
    """Start recording: add prov's hooks to your agents and to git.

    Your own hooks and settings stay, nothing shows in `git status`, and nothing leaves this machine
    unless you add --enable-push.
    """
    if everywhere and shared:
        raise click.UsageError("--global and --shared do not go together.")
    if everywhere and trailer is not None:
        raise click.UsageError("--trailer is for one repository; leave out --global.")
    if everywhere + disable_push + bool(remote is not None or talks) > 1:
        raise click.UsageError("Sharing is chosen for one repository, and is either enabled or disabled.")
    repo = None if everywhere else Repo.open()
    if repo and (remote is not None or talks):
        remote = destination(repo) if remote is None else remotes.check(repo, remote)
    if transcripts is None and sys.stdin.isatty() and sys.stdout.isatty() and not as_json and not setup.consent(repo):
        transcripts = click.confirm(_CONSENT)
    done = (
        setup.install(repo, names, shared, transcripts, trailer, skills)
        if repo
        else setup.install_global(names, transcripts, skills)
    )
    if repo:
        done.problems.extend(finish_upgrade(repo))
    root = repo.root if repo else None
    if repo and settings.choose(repo, "" if disable_push else remote, talks):
        done = done._replace(changed=True)
    if as_json:
        output.print_json(done._asdict() | {"agents": [wired._asdict() for wired in done.agents]})
        return
    for wired in done.agents:
        _row(AGENTS[wired.agent].title, wired.path, root, wired.notes)
    if done.git_hooks:
        _row("git", done.git_hooks, root, [])
    if repo and (remote := repo.config("prov.remote")):
        what = "Notes and conversations" if repo.flag("prov.shareConversations") else "Notes"
        _row("sharing", remotes.shown(remote), None, [f"{what} go with each `git push`; see `prov push --dry-run`."])
    for folder in dict.fromkeys(path.rsplit("/", 2)[0] for path, placed in done.skills.items() if placed):
        _row("skills", folder, root, [])
    for path in (path for path, placed in done.skills.items() if not placed):
        output.warn(f"left {path} alone: it is your own, or git would show it")
    for problem in done.problems:
        output.warn(problem)
    if not done.agents:
        print("\nFound no agent on this machine. Name yours with `prov install --agent NAME`.")
    elif not done.changed:
        print("\nAlready installed; nothing changed.")
    else:
        print(f"\nRecording{' in every repository' * everywhere}. After your agent's next edit: prov log FILE:LINE")
    if skills:
        print(f"\nFor an agent that does not load skills, put these lines in AGENTS.md:\n\n{AGENTS_MD}", end="")


def _row(title: str, path: str, root: str | None, notes: list[str]) -> None:
    inside = root and path.startswith(f"{root}/")
    shown = os.path.relpath(path, root) if inside else path.replace(os.path.expanduser("~/"), "~/", 1)
    print(output.paint(f"{title:13}", "bold") + wording.plain(shown))
    for note in notes:
        print(output.paint(textwrap.indent(textwrap.fill(note, output.width() - 13), " " * 13), "yellow"))
