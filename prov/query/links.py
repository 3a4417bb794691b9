"""The pull request and the issue behind a commit, read offline from messages, branch names and the remote's address."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from prov.encoding import decode
from prov.git import user_setup
from prov.git.repo import Repo
from prov.git.run import detach
from prov.query import mentions
from prov.query.engine import Engine
from prov.query.mentions import PROJECT, Mentions, PullRequest
from prov.store import issues, state
from prov.store.note import Turn

if TYPE_CHECKING:
    from prov.query.answers import LinkJson, LinksJson

Subject = tuple[str | None, Turn | None]  # a commit's full id, and the turn that wrote a line of it

_REMOTE = (
    r"(?:(?P<scheme>https?|ssh|git)://)?(?:[^/]*@)?(?P<host>[\w.-]+)"
    rf"(?:(?P<port>:\d+)?/|:/?)(?P<project>{PROJECT})/?"
)
# Such as `github.com-work`, as people name a second account in their SSH settings.
_SSH_ALIAS = r"(?:ssh\.|altssh\.)?(?P<name>github|gitlab)(?:\.com)?(?:[-_][\w-]+)?"
_NUMBERED = rf"(?:(?P<project>{PROJECT})?#)?(?P<digits>[0-9]{{1,9}})"
_TITLE_LIFETIME = 24 * 3600
_FETCH_TITLE = 'umask 077; touch "$1"; title=$(gh api --hostname "$2" "$3" --jq .title) && printf %s "$title" >"$1"'


class Forge(NamedTuple):
    """The site that hosts a repository."""

    site: str
    project: str
    gitlab: bool

    def url(self, page: str, project: str = "") -> str:
        """The address of a page of this project, or of another on the site."""
        separator = "/-/" if self.gitlab else "/"
        return f"{self.site}/{project or self.project}{separator}{page}"


def forge(repo: Repo, *, assume_gitlab: bool = False) -> Forge | None:
    """From the first remote on GitHub or GitLab. Only its host and path are used, so no credential is.

    With `assume_gitlab`, a host whose name says neither is taken for a GitLab.
    """
    for address in _addresses(repo):
        remote = re.fullmatch(_REMOTE, address)
        if not remote or ":" not in address:  # without a colon, it is a local path
            continue
        kind = repo.config("prov.forge").lower() or _kind_of(remote["host"].lower())
        if kind or assume_gitlab:
            return Forge(_site(remote), remote["project"].removesuffix(".git"), gitlab=kind != "github")
    return None


def _addresses(repo: Repo) -> Iterator[str]:
    yield repo.config("remote.upstream.url")  # first, since a fork's numbers are upstream's
    yield repo.config("remote.origin.url")
    yield from user_setup.remote_urls(repo)


def _kind_of(host: str) -> str:
    for kind in ("github", "gitlab"):
        if kind in host:
            return kind
    return ""


def _site(remote: re.Match[str]) -> str:
    host = remote["host"].lower()
    if remote["scheme"] in ("http", "https"):
        return f"{remote['scheme']}://{host}{remote['port'] or ''}"
    if alias := re.fullmatch(_SSH_ALIAS, host):
        return f"https://{alias['name']}.com"
    return f"https://{host}"


def find(engine: Engine, commit: str | None, turn: Turn | None = None) -> LinksJson:
    """The pull request and the issue behind a commit, given by its full id, and behind a turn."""
    return find_all(engine, [(commit, turn)])[commit, turn]


def find_all(engine: Engine, subjects: Collection[Subject]) -> dict[Subject, LinksJson]:
    """`find` for many subjects, with one walk through history at most."""
    by_commit = mentions.of_commits(engine.index, engine.head, {commit for commit, _ in subjects if commit})
    linker = _Linker(engine)
    found: dict[Subject, LinksJson] = {}
    for commit, turn in subjects:
        mentioned = by_commit.get(commit or "", mentions.NONE)
        request = mentioned.pull_request
        issue = _issue_of(turn, mentioned)
        found[commit, turn] = {
            "pull_request": linker.pull_request(request) if request else None,
            "issue": linker.issue(issue, assume_gitlab=bool(request and request.on_gitlab)) if issue else None,
        }
    return found


def _issue_of(turn: Turn | None, mentioned: Mentions) -> str:
    """The turn's own issue, unless the commit closes only others; failing both, the one in the merged branch's name."""
    own = (turn.issue or issues.named(turn.branch)).lstrip("#") if turn else ""
    if mentioned.closed and own not in mentioned.closed:
        return mentioned.closed[0]
    if not own and mentioned.pull_request:
        return issues.named(mentioned.pull_request.branch)
    return own


class _Linker:
    """Makes each link once, since finding the forge may run git."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._forges: dict[bool, Forge | None] = {}
        self._pull_requests: dict[int, LinkJson] = {}
        self._issues: dict[str, LinkJson] = {}

    def pull_request(self, request: PullRequest) -> LinkJson:
        if request.number not in self._pull_requests:
            self._pull_requests[request.number] = self._pull_request_link(request)
        return self._pull_requests[request.number]

    def issue(self, name: str, *, assume_gitlab: bool) -> LinkJson:
        """`name` is such as `12`, `owner/name#12` or `ABC-12`."""
        if name not in self._issues:
            self._issues[name] = self._issue_link(name, self._forge(assume_gitlab=assume_gitlab))
        return self._issues[name]

    def _forge(self, *, assume_gitlab: bool) -> Forge | None:
        if assume_gitlab not in self._forges:
            self._forges[assume_gitlab] = forge(self._engine.repo, assume_gitlab=assume_gitlab)
        return self._forges[assume_gitlab]

    def _pull_request_link(self, request: PullRequest) -> LinkJson:
        host = self._forge(assume_gitlab=request.on_gitlab)
        is_merge_request = request.on_gitlab and (host is None or host.gitlab)
        sign = "!" if is_merge_request else "#"
        page = "merge_requests" if host and host.gitlab else "pull"
        return {
            "number": request.number,
            "label": f"{sign}{request.number}",
            "url": host.url(f"{page}/{request.number}") if host else None,
            "title": self._shown(request.title or self._fetched_title(host, str(request.number))),
        }

    def _issue_link(self, name: str, host: Forge | None) -> LinkJson:
        numbered = re.fullmatch(_NUMBERED, name)
        if not numbered:  # another tracker's
            return {"number": None, "label": name, "url": None, "title": None}
        project = numbered["project"] or ""
        digits = numbered["digits"]
        return {
            "number": int(digits),
            "label": f"{project}#{digits}",
            "url": host.url(f"issues/{digits}", project) if host else None,
            "title": None if project else self._shown(self._fetched_title(host, digits)),
        }

    def _fetched_title(self, host: Forge | None, number: str) -> str:
        repo = self._engine.repo
        if host and not host.gitlab and repo.flag("prov.titles"):
            return _github_title(repo, host, number)
        return ""

    def _shown(self, title: str) -> str | None:
        if not title:
            return None
        return self._engine.redacted(title)


def _github_title(repo: Repo, host: Forge, number: str) -> str:
    """What `gh` answered when it was last asked. It runs detached, at most once a day for each number."""
    path = state.path(repo, f"titles/{host.project.replace('/', '+')}+{number}")
    title = ""
    is_recent = False
    if os.path.exists(path):
        with open(path, "rb") as file:
            title = decode(file.readline()).strip()
        is_recent = time.time() - os.path.getmtime(path) < _TITLE_LIFETIME
    if not is_recent and state.writable(repo):
        state.make_folder(repo, "titles")
        _, _, hostname = host.site.partition("://")
        detach(["/bin/sh", "-c", _FETCH_TITLE, "sh", path, hostname, f"repos/{host.project}/issues/{number}"])
    return title
