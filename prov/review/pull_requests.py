"""Finds a pull request's commits by its number, offline: in the message that merged it, or in a fetched ref."""

from __future__ import annotations

import re
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import config, history, merges, refs
from prov.git.repo import Repo
from prov.query import links, mentions
from prov.review import changes

_USUAL_BASES = ("upstream/HEAD", "origin/HEAD", "origin/main", "origin/master", "main", "master")
_NUMBER = re.compile(r"(?P<sign>[#!]?)(?P<digits>[1-9][0-9]{0,8})")
_SHORT_COMMIT = 7  # digits; so many are likelier the start of a commit's id than a pull request's number
_FOLDERS = ("pull", "pr", "merge-requests", "mr")  # under which the hosts' docs have people fetch them


class Ends(NamedTuple):
    base: str
    head: str


def ends(repo: Repo, text: str | None) -> Ends:
    """What `prov pr TEXT` compares. The text is a range, a base, or a pull request's number."""
    if not text:
        return Ends(usual_base(repo), "HEAD")
    if ".." in text:
        base, head = changes.ends(text)
        return Ends(base or "HEAD", head)
    numbered = _NUMBER.fullmatch(text)
    if not numbered or _is_revision(repo, text):
        return Ends(text, "HEAD")
    number = int(numbered["digits"])
    if found := _merged(repo, number) or _fetched(repo, number):
        return found
    if repo.resolve(text):
        return Ends(text, "HEAD")
    raise ProvError(f"no merge, squash or ref here is pull request {number}; {_how_to_fetch(repo, number)}")


def usual_base(repo: Repo) -> str:
    for base in _USUAL_BASES:
        if repo.resolve(base):
            return base
    raise ProvError("found no main branch to compare with; name one, as in `prov pr develop..HEAD`")


def _is_revision(repo: Repo, text: str) -> bool:
    """In a large repository many a number of four digits starts some commit's id, so that alone does not count."""
    if len(text) >= _SHORT_COMMIT:
        return bool(repo.resolve(text))
    return any(repo.resolve(f"refs/{kind}/{text}") for kind in ("heads", "tags"))


def _merged(repo: Repo, number: int) -> Ends | None:
    """A backport repeats the subject, so a true merge is preferred, and then the oldest commit."""
    naming = history.log(repo, [], "--extended-regexp", f"--grep=[#!/]{number}([^0-9]|$)", *history.LIVE)
    messages = merges.messages(repo, [commit.id for commit in naming])
    merging = []
    for commit in reversed(naming):
        request = mentions.pull_request(messages[commit.id])
        if request and request.number == number:
            merging.append(commit)
    if not merging:
        return None
    commit = min(merging, key=lambda each: len(each.parents) < 2)
    if not commit.parents:
        raise ProvError(f"this clone lacks the commits before pull request {number}; run `git fetch --unshallow`")
    return Ends(commit.parents[0], commit.parents[1] if len(commit.parents) > 1 else commit.id)


def _fetched(repo: Repo, number: int) -> Ends | None:
    head = _fetched_head(repo, number)
    if not head:
        return None
    trial_merge = repo.resolve(head.removesuffix("/head") + "/merge")  # the host's, whose first parent is the true base
    base = f"{trial_merge}^" if trial_merge else usual_base(repo)
    if history.is_ancestor(repo, head, base):
        raise ProvError(f"{base} has all of pull request {number}; give where it began, as in `prov pr BASE..{head}`")
    return Ends(base, head)


def _fetched_head(repo: Repo, number: int) -> str | None:
    """The name of its ref. `gh pr checkout` leaves the number only in the settings of a fork's branch."""
    name = re.compile(rf"refs/(?:heads/|remotes/[^/]+/)?(?:{'|'.join(_FOLDERS)})[/-]{number}(?:/head)?")
    present = refs.tips(repo, "refs")
    found = sorted(filter(name.fullmatch, present), key=lambda ref: ref.startswith("refs/heads/"))
    for setting, value in config.entries(repo):
        if setting.startswith("branch.") and setting.endswith(".merge") and name.fullmatch(value):
            found.append("refs/heads/" + setting.removeprefix("branch.").removesuffix(".merge"))
    return next((ref for ref in found if ref in present), None)


def _how_to_fetch(repo: Repo, number: int) -> str:
    forge = links.forge(repo)
    ref = f"refs/{'merge-requests' if forge and forge.gitlab else 'pull'}/{number}/head"
    remote = "upstream" if repo.config("remote.upstream.url") else "origin"
    return f"run `git fetch {remote} {ref}:{ref}`, or give BASE..HEAD"
