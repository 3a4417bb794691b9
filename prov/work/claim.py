"""Ties a branch to an issue, also from a sandbox in which `.git` is read-only.

There, the claim waits in a folder of the working tree that git ignores, and the agent's next hook moves it in.
Hooks come here, so what only `prov claim` needs is imported where it is used.
"""

from __future__ import annotations

import os

from prov.errors import ProvError
from prov.store import issues

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

WAITING = ".prov-claim"
_ISSUE = r"(?:[\w.-]+(?:/[\w.-]+)+#)?[1-9]\d{0,8}|[A-Z][A-Z0-9]{1,9}-\d{1,9}"


def parse(repo: Repo, text: str) -> str:
    """An issue as notes name it: `42`, `owner/name#42` or `ABC-42`."""
    import re

    from prov.query.links import forge

    name = re.sub(r"(?i)^(?:#|gh-)?0*(?=\d+$)", "", text.strip())
    url = re.fullmatch(r"https?://[^/]+/(.+?)(?:/-)?/issues/(\d+)/?(?:[#?].*)?", name)
    if url:
        project, number = url.groups()
        host = forge(repo)
        is_own_project = host and host.project.lower() == project.lower()
        name = number if is_own_project else f"{project}#{number}"
    if "#" not in name:
        name = name.upper()
    if len(name) > 200 or not re.fullmatch(_ISSUE, name, re.ASCII):
        raise ProvError(f"{text[:80]!r} is not an issue; give one such as 42, ABC-42, owner/name#42 or its URL")
    return name


def issue_of(repo: Repo, branch: str) -> str:
    """Like `issues.of_branch`, but a claim that is still waiting counts."""
    waiting = _waiting(repo)
    if waiting:
        claimed_branch, issue = waiting
        if claimed_branch == branch:
            return issue or issues.named(branch)
    return issues.of_branch(repo, branch)


def claim(repo: Repo, branch: str, issue: str) -> bool:
    """An empty `issue` drops the claim. Returns False if it has to wait for a hook."""
    if os.access(repo.common, os.W_OK):
        adopt(repo)
        _store(repo, branch, issue)
        return True
    folder = os.path.join(repo.root, WAITING)
    try:
        _discard(repo)
        os.mkdir(folder)
        for name, text in ((".gitignore", "*\n"), ("claim", f"{branch} {issue}")):
            with open(os.path.join(folder, name), "xb") as file:
                file.write(os.fsencode(text))
    except OSError as error:
        raise ProvError(
            f"{repo.common} is read-only here, and the claim cannot wait in {folder} either ({error.strerror}); "
            "run this command outside the sandbox, or put the issue's number in the branch's name"
        ) from None
    return False


def adopt(repo: Repo) -> None:
    """Move a waiting claim into git's settings."""
    waiting = _waiting(repo)
    if waiting:
        _store(repo, *waiting)
        _discard(repo)


def _store(repo: Repo, branch: str, issue: str) -> None:
    repo.configure(issues.setting(branch), issue or None)


def _waiting(repo: Repo) -> tuple[str, str] | None:
    """The branch and the issue of a claim that waits. None behind a symbolic link, which could lead anywhere."""
    path = os.path.join(repo.root, WAITING, "claim")
    if not os.path.isfile(path) or os.path.realpath(path) != path:
        return None
    import re

    with open(path, "rb") as file:
        found = re.fullmatch(rf"([^\s\0]+) ({_ISSUE}|)", os.fsdecode(file.read(1000)), re.ASCII)
    return (found[1], found[2]) if found else None


def _discard(repo: Repo) -> None:
    if _waiting(repo):
        for name in ("claim", ".gitignore"):
            os.unlink(os.path.join(repo.root, WAITING, name))
        os.rmdir(os.path.join(repo.root, WAITING))
