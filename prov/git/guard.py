"""No ref of prov's is written before a hook keeps `git push --mirror` from sending it.

Installing hooks is a higher layer's job, so the program's entry point says here how it is done.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from prov.git.repo import Repo

# A name that ends in a slash stands for every ref below it.
REFS = ("refs/notes/prompts", "refs/notes/prompts-private", "refs/prov/")

installers: list[Callable[[Repo], None]] = []


def before_write(repo: Repo) -> None:
    for install in installers:
        install(repo)


def present(repo: Repo) -> list[str]:
    """Those of prov's refs that the repository has."""
    return repo.git("for-each-ref", "--format=%(refname)", *REFS).split()
