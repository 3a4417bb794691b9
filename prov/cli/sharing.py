"""What the commands that reach a remote have in common."""

import sys
import textwrap

from prov.cli import output
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.query import wording
from prov.sync import remotes

HOST_MAY_HOLD = (
    "The host may still hold the old objects until it collects its garbage, and in backups and forks. "
    "A teammate's clone drops them at its next sync with prov; any other copy keeps them."
)


def say(text: str) -> None:
    """Print a paragraph. Paths and commands in it stay whole."""
    print(textwrap.fill(wording.plain(text), output.width(), break_on_hyphens=False, break_long_words=False))


def attended() -> bool:
    """Whether someone is there to type a password, or to interrupt."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def destination(repo: Repo, named: str | None = None) -> str:
    """The remote that the user named, now or before. It is never guessed."""
    remote = remotes.check(repo, named) if named else repo.config("prov.remote")
    if not remote:
        raise ProvError("notes are not shared from this clone; opt in with `prov install --enable-push REMOTE`")
    return remote
