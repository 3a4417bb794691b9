"""Which branches a repository and its remotes have, and how HEAD stands to them."""

from __future__ import annotations

from prov.git.repo import Repo


def current(repo: Repo) -> str:
    """The branch that is checked out, in the very bytes that its settings use; empty if HEAD is detached."""
    return repo.git("branch", "--show-current")


def remote_defaults(repo: Repo) -> list[str]:
    """The name of each remote's default branch, such as `main`, where git knows it."""
    return repo.git("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD").split()


def origin_default(repo: Repo) -> str:
    """Empty if git does not know it."""
    target = repo.git("symbolic-ref", "-q", "refs/remotes/origin/HEAD", ok=(0, 1))
    return target.removeprefix("refs/remotes/origin/")


def any_remote(repo: Repo) -> bool:
    """Whether there is any remote-tracking branch."""
    return bool(repo.git("for-each-ref", "--count=1", "refs/remotes"))


def count_unpushed(repo: Repo) -> int:
    """How many of HEAD's commits no remote-tracking branch has."""
    return int(repo.git("rev-list", "--count", "HEAD", "--not", "--remotes"))
