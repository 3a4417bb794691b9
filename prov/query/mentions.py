"""The pull request that merged a commit, and the issues that it closes, as commit messages name them.

A warm query finds them in the cache, so `git.merges` is imported late.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from prov.git import history
from prov.git.repo import Repo
from prov.store.index import Index

PROJECT = r"(?:[\w-][\w.-]*/)+[\w-][\w.-]*"  # `owner/name`, or deeper on GitLab
# The keywords with which GitHub and GitLab close an issue, then the issue.
_CLOSES = (
    r"(?i)(?<![\w-])(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +"
    rf"(?:issues? +)?(?:({PROJECT})?#|GH-|https://[\w.-]+/({PROJECT}?)(?:/-)?/issues/)(\d{{1,9}})\b"
)
_GITHUB_MERGE = r"Merge pull request #(?P<number>\d{1,9})\b(?: from [^/\s]+/(?P<branch>\S+))?"
_GITLAB_FOOTER = r"(?m)^See merge request \S*?(?:!|/merge_requests/)(?P<number>\d{1,9})$"
_GITLAB_SUBJECT = r"Merge branch '(?P<branch>\S+)'"
_SQUASH = r"\((?P<sign>#|(?:[\w./-]{1,200})?!)(?P<number>\d{1,9})\)$"
_LONGEST_MESSAGE = 100_000  # characters that are read, so that no message can stall a query

_CACHE_KIND = "story"
_OLD_HEADS_TRIED = 3  # each costs a git process


class PullRequest(NamedTuple):
    number: int
    title: str
    branch: str
    on_gitlab: bool  # where it is called a merge request


class Mentions(NamedTuple):
    pull_request: PullRequest | None
    closed: Sequence[str]  # as `12` or `owner/name#12`


NONE = Mentions(None, ())


class _Entry(NamedTuple):
    """What is cached of a commit."""

    head: str  # from which history was read
    contained: bool  # whether that HEAD has the commit
    mentions: Mentions


def of_commits(index: Index, head: str | None, commits: Collection[str]) -> dict[str, Mentions]:
    """By commit, as seen from `head`. A cached answer still holds once HEAD has only moved forward."""
    if not commits or not head:
        return {}
    depth = _depth_key(index.repo)
    entries = _cached(index, depth, commits)
    current = {commit: entry for commit, entry in entries.items() if entry.head == head}
    if len(current) < len(commits):
        fresh = _still_valid(index.repo, head, entries)
        missing = set(commits) - current.keys() - fresh.keys()
        if missing:
            fresh |= _read(index.repo, head, missing)
        index.cache([(_CACHE_KIND, depth, commit, None, entry) for commit, entry in fresh.items()], None)
        current |= fresh
    return {commit: entry.mentions for commit, entry in current.items()}


def _depth_key(repo: Repo) -> str:
    """It changes when a shallow clone is deepened, which may reveal a merge. Python hashes numbers alike each run."""
    boundary = tuple(int(commit, 16) for commit in sorted(history.shallow(repo)))
    return str(hash(boundary))


def _cached(index: Index, depth: str, commits: Collection[str]) -> dict[str, _Entry]:
    entries = {}
    for commit in commits:
        if row := index.cached(_CACHE_KIND, depth, commit):
            head, contained, (request, closed) = row
            entries[commit] = _Entry(head, contained, Mentions(PullRequest(*request) if request else None, closed))
    return entries


def _still_valid(repo: Repo, head: str, entries: dict[str, _Entry]) -> dict[str, _Entry]:
    """The entries of earlier HEADs that hold for this one too. A commit that was not merged then may be by now."""
    from prov.git import merges

    candidates = {commit: entry for commit, entry in entries.items() if entry.contained and entry.head != head}
    old_heads = sorted({entry.head for entry in candidates.values()})[:_OLD_HEADS_TRIED]
    passed = {old for old in old_heads if merges.has_only_advanced(repo, old, head)}
    return {commit: entry._replace(head=head) for commit, entry in candidates.items() if entry.head in passed}


def _read(repo: Repo, head: str, commits: Collection[str]) -> dict[str, _Entry]:
    from prov.git import merges

    routes = merges.routes(repo, head, commits)
    wanted = set(commits).union(*(route.merges for route in routes.values()))
    messages = merges.messages(repo, list(wanted))
    entries = {}
    for commit, route in routes.items():
        mentions = _mentions(messages[commit], [messages[merge] for merge in route.merges])
        entries[commit] = _Entry(head, route.contained, mentions)
    return entries


def _mentions(own_message: str, merge_messages: Sequence[str]) -> Mentions:
    """The nearest message that names a pull request gives it. The commit's own issues go before that message's."""
    closed = _closed_issues(own_message)
    for message in (own_message, *merge_messages):
        if request := pull_request(message):
            return Mentions(request, closed or _closed_issues(message))
    return Mentions(None, closed)


def pull_request(message: str) -> PullRequest | None:
    """From the messages that GitHub and GitLab write for a merge or a squash."""
    subject, _, body = message[:_LONGEST_MESSAGE].strip().partition("\n")
    first_body_line, _, _ = body.strip().partition("\n")
    if merge := re.match(_GITHUB_MERGE, subject):
        return PullRequest(int(merge["number"]), first_body_line, merge["branch"] or "", on_gitlab=False)
    if footer := re.search(_GITLAB_FOOTER, body):
        number = int(footer["number"])
        merge = re.match(_GITLAB_SUBJECT, subject)
        if not merge:
            return PullRequest(number, subject, "", on_gitlab=True)
        title = "" if first_body_line == footer[0] else first_body_line
        return PullRequest(number, title, merge["branch"], on_gitlab=True)
    if squash := re.search(_SQUASH, subject.rstrip()):
        title = subject[: squash.start()].strip()
        return PullRequest(int(squash["number"]), title, "", on_gitlab=squash["sign"] != "#")
    return None


def _closed_issues(message: str) -> list[str]:
    issues = []
    for named_project, linked_project, digits in re.findall(_CLOSES, message[:_LONGEST_MESSAGE]):
        project = named_project or linked_project
        number = int(digits)
        issues.append(f"{project}#{number}" if project else str(number))
    return issues
