"""The git commands that configure a remote, or speak to one. `prov.sync` decides what is sent and fetched."""

from __future__ import annotations

import os
import re
from typing import Literal, NamedTuple

from prov.git import refs
from prov.git.repo import Repo

# Seconds, when nobody is there to interrupt.
_LIST_TIMEOUT = 20
_TRANSFER_TIMEOUT = 600

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# These move the one ref that is named, and leave all else as it is.
_FETCH_OPTIONS = (
    "-q",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--no-prune",
    "--no-write-commit-graph",
)
_PUSH_OPTIONS = ("-q", "--no-verify", "--no-follow-tags", "--no-recurse-submodules")


class FetchedRef(NamedTuple):
    """A line of FETCH_HEAD."""

    name: str  # a branch's or a tag's is short
    is_branch: bool
    for_merge: bool


def names(repo: Repo) -> list[str]:
    return repo.git("remote").split()


def refspecs(repo: Repo, name: str) -> list[str]:
    """What a plain `git fetch` of this remote brings."""
    return repo.git("config", "--local", "--get-all", f"remote.{name}.fetch", ok=(0, 1)).split()


def add_refspec(repo: Repo, name: str, refspec: str) -> None:
    """Have a plain `git fetch` of this remote bring more refs."""
    repo.git("config", "--local", "--add", f"remote.{name}.fetch", refspec)


def remove_refspecs(repo: Repo, name: str, pattern: str) -> None:
    """Remove those of a remote's refspecs, if any, that match a regular expression."""
    repo.git("config", "--local", "--unset-all", f"remote.{name}.fetch", pattern, ok=(0, 5))


class Remote:
    """It is reached by URL. By name, git would also move tracking refs, and could fail a `git pull` running beside.

    `name` may itself be a URL or a path. Unless someone has `attended`, git asks for no password, and is given up on
    after a time.
    """

    def __init__(self, repo: Repo, name: str, purpose: Literal["fetch", "push"], attended: bool = False) -> None:
        self.repo = repo
        self.name = name
        self._attended = attended
        self._url = name
        self._settings = [] if attended else ["-c", "credential.interactive=false"]
        if name in names(repo):
            which_url = ["--push"] if purpose == "push" else []
            self._url = repo.git("remote", "get-url", *which_url, "--", name)
            proxy = repo.config(f"remote.{name}.proxy")
            if proxy:
                self._settings += ["-c", f"http.proxy={proxy}"]

    def refs_in(self, fetch_head: bytes) -> list[FetchedRef]:
        """Those that came from this remote. Git writes its URL without the user, a last slash and `.git`."""
        url = re.sub(r"^([\w+.-]+://)?[^/]*@", r"\1", self._url).rstrip("/").removesuffix(".git")
        line = rf"(?m)^\w+\t(not-for-merge)?\t(?:([\w -]*)'(.*)' of )?{re.escape(url)}$"
        found = re.findall(line, os.fsdecode(fetch_head))
        return [FetchedRef(name or "HEAD", kind == "branch ", for_merge=not mark) for mark, kind, name in found]

    def tips(self, *wanted: str) -> dict[str, str]:
        """What those of these refs that it has point at."""
        return self._list("--", self._url, *wanted)

    def branches_and_tags(self) -> dict[str, str]:
        return self._list("--heads", "--tags", "--", self._url)

    def fetch(self, ref: str, into: str) -> str:
        """Copy one of its refs to a local one, and return the tip."""
        self._git(_TRANSFER_TIMEOUT, "fetch", *_FETCH_OPTIONS, "--", self._url, f"+{ref}:{into}")
        return refs.tips(self.repo, into)[into]

    def push(self, commit: str, ref: str, replacing: str | None = None) -> None:
        """Move one of its refs forward, or anywhere if it is still at the commit that this is `replacing`.

        The user's pre-push hook is for code, so it does not run.
        """
        lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
        self._git(_TRANSFER_TIMEOUT, "push", *_PUSH_OPTIONS, *lease, "--", self._url, f"{commit}:{ref}")

    def _list(self, *args: str) -> dict[str, str]:
        found = {}
        for row in self._git(_LIST_TIMEOUT, "ls-remote", "--refs", *args).split("\n"):
            if row:
                oid, ref = row.split("\t")
                found[ref] = oid
        return found

    def _git(self, timeout: float, *args: str) -> str:
        if self._attended:
            return self.repo.git(*self._settings, *args)
        return self.repo.git(*self._settings, *args, env=_NO_PROMPTS, timeout=timeout)
