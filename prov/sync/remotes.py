"""The remotes that notes come from and go to, and what the code's remote really has."""

from __future__ import annotations

import os
import re

from parsers.events import digest
from prov.errors import ProvError
from prov.git import branches, history, refs
from prov.git import remote as git_remote
from prov.git.remote import Remote
from prov.git.repo import Repo
from prov.store import remote_refs
from prov.store.remote_refs import Copies
from prov.sync import background

_USUAL_REMOTES = ("origin", "upstream")
_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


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


def named(repo: Repo) -> list[str]:
    """Those that the user has named to prov, to share notes with or to fetch them from."""
    return list(filter(None, [repo.config("prov.remote"), repo.config("prov.fetchFrom")]))


def followed(repo: Repo) -> list[str]:
    """Those whose notes are fetched along with the code."""
    if not repo.flag("prov.fetch", default=True):
        return []
    return for_fetch(repo) if background.is_subscribed(repo) else named(repo)


def for_fetch(repo: Repo) -> list[str]:
    """Those that may have the team's notes. Of two names for one address, only the first."""
    by_url: dict[str, str] = {}
    for name in [*named(repo), *_project_remotes(repo)]:
        by_url.setdefault(_url(repo, name), name)
    return list(by_url.values())


def _project_remotes(repo: Repo) -> list[str]:
    """Where the project's code comes from. A backup, or a contributor's fork that was added for a review, is not."""
    known = git_remote.names(repo)
    tracked = [repo.config(f"branch.{branch}.remote") for branch in _USUAL_BRANCHES]
    usual = [name for name in (*_USUAL_REMOTES, *tracked, repo.config("prov.codeRemote")) if name in known]
    if usual or len(known) <= 1:
        return usual or known
    current = repo.config(f"branch.{branches.current(repo)}.remote")
    return [current] if current in known else []


def copies(repo: Repo, name: str) -> Copies:
    """Where a remote's refs are copied to."""
    is_shared_with = _url(repo, name) == _url(repo, repo.config("prov.remote"))
    return Copies() if is_shared_with else unshared_copies(repo, name)


def unshared_copies(repo: Repo, name: str) -> Copies:
    """They go by its address, since `git remote rename` leaves prov's refspecs as they are."""
    return Copies(digest(os.fsencode(_url(repo, name)))[:8] + "/")


def stale_copies(repo: Repo) -> dict[str, str]:
    """The tips of those that may outlast a history which a remote has replaced, since prov does not renew them."""
    renewed = set()
    for name in for_fetch(repo):
        each = copies(repo, name)
        renewed |= {each.notes, each.conversations}
    return {ref: tip for ref, tip in remote_refs.tips(repo).items() if ref not in renewed}


def _url(repo: Repo, name: str) -> str:
    return repo.config(f"remote.{name}.url", name)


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
