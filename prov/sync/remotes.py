"""The remote that notes go to, and what the code's remote really has."""

from __future__ import annotations

import os
import re

from prov.errors import ProvError
from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import conversations, notes

_ASKING, _MOVING = 20, 600  # seconds, when nobody is there to interrupt
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


def shown(text: str) -> str:
    """Without the credentials that a URL may hold."""
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)


def names(repo: Repo) -> list[str]:
    return repo.git("remote").split()


def check(repo: Repo, remote: str) -> str:
    """A remote's name, a URL or a path, as it can be used from any folder."""
    if remote in (known := names(repo)) or (":" in remote and not remote.startswith("-")):
        return remote
    if "/" in remote and os.path.exists(remote):
        return os.path.abspath(remote)
    raise ProvError(f"there is no remote {remote!r}; give a URL or one of `git remote` ({', '.join(known) or 'none'})")


class Remote:
    """It is reached by URL. By name, git would also move tracking refs, and could fail a `git pull` running beside."""

    def __init__(self, repo: Repo, name: str, pushing: bool, attended: bool = False) -> None:
        self.repo, self.name, self.attended = repo, name, attended
        self.url, self._settings = name, ["-c", "credential.interactive=false"] * (not attended)
        if name in names(repo):
            self.url = repo.git("remote", "get-url", *["--push"] * pushing, "--", name)
            if proxy := repo.config(f"remote.{name}.proxy"):
                self._settings += ["-c", f"http.proxy={proxy}"]

    def _git(self, seconds: float, *args: str) -> str:
        env, timeout = (None, None) if self.attended else (_UNATTENDED, seconds)
        return self.repo.git(*self._settings, *args, env=env, timeout=timeout)

    def _list(self, *args: str) -> dict[str, str]:
        rows = (row.split("\t") for row in self._git(_ASKING, "ls-remote", "--refs", *args).split("\n") if row)
        return {ref: oid for oid, ref in rows}

    def tips(self) -> dict[str, str]:
        """Its notes and conversations refs."""
        return self._list("--", self.url, notes.SHARED, conversations.SHARED)

    def code(self) -> set[str]:
        """Commits that it has. Where a branch has moved on to one that is not here, the last one fetched stands in."""
        listed = self._list("--heads", "--tags", "--", self.url)
        present = history.commits(self.repo, listed.values())
        tracked = refs.tips(self.repo, prefix := f"refs/remotes/{self.name}/")
        ahead = (prefix + ref.removeprefix("refs/heads/") for ref, oid in listed.items() if oid not in present)
        return {*listed.values(), *(tracked[ref] for ref in ahead if ref in tracked)}

    def fetch(self, ref: str, into: str) -> str:
        quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-prune")
        self._git(_MOVING, "fetch", *quiet, "--no-write-commit-graph", "--", self.url, f"+{ref}:{into}")
        return refs.tips(self.repo, into)[into]

    def push(self, commit: str, ref: str, replacing: str | None = None) -> None:
        """The user's pre-push hook is for code, so it does not run."""
        lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
        alone = ("-q", "--no-verify", "--no-follow-tags", "--no-recurse-submodules")
        self._git(_MOVING, "push", *alone, *lease, "--", self.url, f"{commit}:{ref}")


def for_code(repo: Repo, remote: str) -> list[str]:
    """The remotes whose commits count as published. A backup that the user also pushes to is not among them."""
    if chosen := repo.config("prov.codeRemote"):
        return [chosen]
    others = [name for name in names(repo) if name != remote]
    usual = "origin" if "origin" in (remote, *others) else others[0] if len(others) == 1 else remote
    return list(dict.fromkeys([remote, repo.config("remote.pushDefault", usual)]))


def last_seen(repo: Repo, remote: str) -> set[str]:
    """What those remotes had when git last spoke to them."""
    return set(refs.tips(repo, *(f"refs/remotes/{name}/" for name in for_code(repo, remote))).values())


def published_tips(repo: Repo, remote: str, attended: bool = False) -> set[str]:
    return set().union(*(Remote(repo, each, True, attended).code() for each in for_code(repo, remote)))
