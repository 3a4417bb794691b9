"""The remote that notes go to, and what the code's remote really has."""

from __future__ import annotations

import os
import re

from prov.errors import ProvError
from prov.git import history, refs
from prov.git import remote as git_remote
from prov.git.remote import Remote
from prov.git.repo import Repo


def shown(text: str) -> str:
    """Without the credentials that a URL may hold."""
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)


def check(repo: Repo, remote: str) -> str:
    """A remote's name, a URL or a path, as it can be used from any folder. Raises ProvError if it is none of those."""
    known = git_remote.names(repo)
    is_url = ":" in remote and not remote.startswith("-")
    if remote in known or is_url:
        return remote
    if "/" in remote and os.path.exists(remote):
        return os.path.abspath(remote)
    raise ProvError(f"there is no remote {remote!r}; give a URL or one of `git remote` ({', '.join(known) or 'none'})")


def for_code(repo: Repo, remote: str) -> list[str]:
    """The remotes whose commits count as published. A backup that the user also pushes to is not among them."""
    chosen = repo.config("prov.codeRemote")
    if chosen:
        return [chosen]
    usual = repo.config("remote.pushDefault", _likely_code_remote(repo, remote))
    return [remote] if usual == remote else [remote, usual]


def _likely_code_remote(repo: Repo, remote: str) -> str:
    others = [name for name in git_remote.names(repo) if name != remote]
    if remote == "origin" or "origin" in others:
        return "origin"
    return others[0] if len(others) == 1 else remote


def last_seen(repo: Repo, remote: str) -> set[str]:
    """The tips that the code's remotes had when git last spoke to them."""
    prefixes = [f"refs/remotes/{name}/" for name in for_code(repo, remote)]
    return set(refs.tips(repo, *prefixes).values())


def published_tips(repo: Repo, remote: str, attended: bool = False) -> set[str]:
    """The tips that the code's remotes have now. It asks them."""
    tips: set[str] = set()
    for name in for_code(repo, remote):
        tips |= _code_tips(Remote(repo, name, "push", attended=attended))
    return tips


def _code_tips(remote: Remote) -> set[str]:
    """Where a branch has moved on to a commit that is not here, the last one fetched stands in."""
    listed = remote.branches_and_tags()
    present = history.commits(remote.repo, listed.values())
    prefix = f"refs/remotes/{remote.name}/"
    tracked = refs.tips(remote.repo, prefix)
    tips = set(listed.values())
    for ref, oid in listed.items():
        tracking_ref = prefix + ref.removeprefix("refs/heads/")
        if oid not in present and tracking_ref in tracked:
            tips.add(tracked[tracking_ref])
    return tips
