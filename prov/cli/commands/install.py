"""`prov install`."""

import os
import sys
import textwrap
from collections.abc import Sequence

import click

from prov.cli import options, output
from prov.cli.sharing import destination
from prov.git.repo import Repo
from prov.install import setup
from prov.install.agents import AGENTS
from prov.install.skills import AGENTS_MD
from prov.query import wording
from prov.settle import finish_upgrade, sharing
from prov.sync import remotes, settings
from prov.sync.standing import Standing

_CONSENT = "May prov read agents' transcripts, to catch edits that hooks miss?"
_SHARING_USAGE = "Sharing is chosen for one repository, and is either enabled or disabled."
_TITLE_WIDTH = 13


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
@click.option("--fetch/--no-fetch", default=None, help="Get your team's notes with the code. Default: yes.")
@click.option("--fetch-from", metavar="REMOTE", help="Also get notes from this remote, and send it none.")
@click.option("--enable-push", "remote", metavar="REMOTE", help="Share the notes of pushed commits with this remote.")
@click.option("--disable-push", is_flag=True, help="Stop sharing.")
@click.option("--share-conversations/--no-share-conversations", "conversations", default=None, help="Share those too.")
@click.option("--skills", is_flag=True, help="Also add the skills that teach agents to use prov.")
@options.as_json
def command(
    names: tuple[str, ...],
    everywhere: bool,
    shared: bool,
    transcripts: bool | None,
    trailer: bool | None,
    fetch: bool | None,
    fetch_from: str | None,
    remote: str | None,
    disable_push: bool,
    conversations: bool | None,
    skills: bool,
    as_json: bool,
) -> None:
    """Start recording: add prov's hooks to your agents and to git.

    It also fetches the notes that your team has shared, now and with each `git pull`. Your own hooks and
    settings stay, nothing shows in `git status`, and nothing of yours is sent unless you add --enable-push.
    """
    enable_push = remote is not None or bool(conversations)
    if everywhere:
        _check_global(shared=shared, trailer=trailer, fetch_from=fetch_from, shares=enable_push or disable_push)
    if enable_push and disable_push:
        raise click.UsageError(_SHARING_USAGE)
    if fetch_from is not None and fetch is False:
        raise click.UsageError("--fetch-from and --no-fetch do not go together.")

    if everywhere:
        repo = None
        transcripts = _with_consent(repo, transcripts, as_json=as_json)
        done = setup.install_global(names, transcripts=transcripts, fetch=fetch, with_skills=skills)
        subscriber = setup.adoptable_here()
    else:
        repo = subscriber = Repo.open()
        fetch_from = None if fetch_from is None else remotes.check(repo, fetch_from)
        remote = _push_remote(repo, remote, enable=enable_push, disable=disable_push)
        transcripts = _with_consent(repo, transcripts, as_json=as_json)
        done = setup.install(repo, names, shared=shared, transcripts=transcripts, trailer=trailer, with_skills=skills)
        done.problems.extend(finish_upgrade(repo))

    standings: list[Standing] = []
    if subscriber:
        if settings.choose(subscriber, remote, conversations, None if everywhere else fetch, fetch_from):
            done = done._replace(changed=True)
        standings = sharing.first_fetch(subscriber)

    if as_json:
        agents = [wired._asdict() for wired in done.agents]
        output.print_json(done._asdict() | {"agents": agents, "fetching": [each._asdict() for each in standings]})
        return
    _print_places(repo, done, standings)
    _warn(done)
    print(f"\n{_outcome(done, everywhere=everywhere)}")
    if skills:
        print(f"\nFor an agent that does not load skills, put these lines in AGENTS.md:\n\n{AGENTS_MD}", end="")


def _check_global(*, shared: bool, trailer: bool | None, fetch_from: str | None, shares: bool) -> None:
    """Refuse the options that are for one repository."""
    if shared:
        raise click.UsageError("--global and --shared do not go together.")
    if trailer is not None:
        raise click.UsageError("--trailer is for one repository; leave out --global.")
    if fetch_from is not None:
        raise click.UsageError("--fetch-from is for one repository; leave out --global.")
    if shares:
        raise click.UsageError(_SHARING_USAGE)


def _push_remote(repo: Repo, named: str | None, *, enable: bool, disable: bool) -> str | None:
    """The remote to share with from now on; empty to stop sharing, and None to leave it as it is."""
    if disable:
        return ""
    if not enable:
        return None
    return destination(repo) if named is None else remotes.check(repo, named)


def _with_consent(repo: Repo | None, chosen: bool | None, *, as_json: bool) -> bool | None:
    """Whether prov may read transcripts. A person at a terminal is asked, unless that is decided."""
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    if chosen is None and can_ask and not setup.consent(repo):
        return click.confirm(_CONSENT)
    return chosen


def _print_places(repo: Repo | None, done: setup.Installed, standings: list[Standing]) -> None:
    root = repo.root if repo else None
    for wired in done.agents:
        _row(AGENTS[wired.agent].title, wired.path, root, wired.notes)
    if done.git_hooks:
        _row("git", done.git_hooks, root)
    for each in standings:
        _print_fetching(each)
    if repo and not repo.flag("prov.fetch", default=True):
        _row("fetching", "off; `prov fetch` gets your team's notes", None)
    if repo:
        _print_sharing(repo)
    placed = [path for path, is_placed in done.skills.items() if is_placed]
    for folder in dict.fromkeys(os.path.dirname(os.path.dirname(path)) for path in placed):
        _row("skills", folder, root)


def _print_fetching(remote: Standing) -> None:
    if not remote.advice:
        _row("fetching", remote.summary, None)
    elif remote.problem:
        _row("fetching", remote.remote, None, [f"Not reached ({remote.problem}). `prov fetch` tries again."])
    else:
        _row("fetching", remote.remote, None, ["It is slow to answer, so its notes will follow in the background."])


def _print_sharing(repo: Repo) -> None:
    if remote := repo.config("prov.remote"):
        what = "Notes and conversations" if repo.flag("prov.shareConversations") else "Notes"
        _row("sharing", remotes.shown(remote), None, [f"{what} go with each `git push`; see `prov push --dry-run`."])


def _row(title: str, path: str, root: str | None, notes: Sequence[str] = ()) -> None:
    """A place, named from the repository's `root` or from the home folder, with notes below it."""
    if root and path.startswith(f"{root}/"):
        shown = os.path.relpath(path, root)
    else:
        shown = path.replace(os.path.expanduser("~/"), "~/", 1)
    print(output.paint(f"{title:{_TITLE_WIDTH}}", "bold") + wording.plain(shown))
    for note in notes:
        wrapped = textwrap.fill(note, output.width() - _TITLE_WIDTH)
        print(output.paint(textwrap.indent(wrapped, " " * _TITLE_WIDTH), "yellow"))


def _warn(done: setup.Installed) -> None:
    for path, is_placed in done.skills.items():
        if not is_placed:
            output.warn(f"left {path} alone: it is your own, or git would show it")
    for problem in done.problems:
        output.warn(problem)


def _outcome(done: setup.Installed, *, everywhere: bool) -> str:
    if not done.agents:
        return "Found no agent on this machine. Name yours with `prov install --agent NAME`."
    if not done.changed:
        return "Already installed; nothing changed."
    recording = "Recording in every repository" if everywhere else "Recording"
    return f"{recording}. After your agent's next edit: prov log FILE:LINE"
