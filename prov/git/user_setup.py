"""How the user's git is set up, where reading one value with `Repo.config` is not enough."""

import os

from prov.git.repo import Repo


def pager(repo: Repo) -> str:
    """The shell command that git would page its output with; `cat` for none."""
    return repo.git("var", "GIT_PAGER")


def config_files(repo: Repo) -> set[str]:
    """The paths of the files that the settings come from, included ones too."""
    origins = repo.git("config", "-z", "--list", "--show-origin", "--name-only").split("\0")[::2]
    return {os.path.join(repo.root, origin.removeprefix("file:")) for origin in origins if origin.startswith("file:")}


def remote_urls(repo: Repo) -> list[str]:
    """Each remote's addresses, with `insteadOf` applied."""
    rows = [row.split() for row in repo.git("remote", "-v").split("\n")]
    return [row[1] for row in rows if len(row) > 1]
