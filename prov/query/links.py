"""The pull request and the issue behind a commit, read offline from messages, branch names and the remote's address."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from prov.git import history
from prov.git.repo import Repo
from prov.query.answers import LinkJson, LinksJson
from prov.store import issues, state
from prov.store.note import Turn

if TYPE_CHECKING:
    from prov.query.engine import Engine

_PROJECT = r"(?:[\w-][\w.-]*/)+[\w-][\w.-]*"
_CLOSES = (
    r"(?i)(?<![\w-])(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +"
    rf"(?:issues? +)?(?:({_PROJECT})?#|GH-|https://[\w.-]+/({_PROJECT}?)(?:/-)?/issues/)(\d{{1,9}})\b"
)
_REMOTE = rf"(?:(https?|ssh|git)://)?(?:[^/]*@)?([\w.-]+)(?:(:\d+)?/|:/?)({_PROJECT})/?"
_Request = tuple[int, str, str, bool]  # number, title, branch, and whether it is GitLab's merge request
_Facts = tuple[_Request | None, list[str]]  # with the issues closed, as `12` or `owner/name#12`


class Forge(NamedTuple):
    """The site that hosts a repository."""

    site: str
    project: str
    gitlab: bool

    def url(self, page: str, project: str = "") -> str:
        return f"{self.site}/{project or self.project}/{'-/' * self.gitlab}{page}"


def forge(repo: Repo, gitlab: bool = False) -> Forge | None:
    """From the first remote on GitHub or GitLab. Only its host and path are used, so no credential is."""
    for address in _addresses(repo):
        if not (found := re.fullmatch(_REMOTE, address)) or not (found[1] or ":" in address):
            continue
        web, host = (found[1] or "").startswith("http"), found[2].lower()
        kind = repo.config("prov.forge").lower() or next((k for k in ("github", "gitlab") if k in host), "")
        if not web and (alias := re.fullmatch(r"(?:ssh\.|altssh\.)?(github|gitlab)(?:\.com)?(?:[-_][\w-]+)?", host)):
            host = alias[1] + ".com"  # as people name a second account in their SSH settings
        if kind or gitlab:
            site = f"{found[1]}://{host}{found[3] or ''}" if web else f"https://{host}"
            return Forge(site, found[4].removesuffix(".git"), kind != "github")
    return None


def _addresses(repo: Repo) -> Iterator[str]:
    yield from (repo.config(f"remote.{name}.url") for name in ("upstream", "origin"))  # a fork's numbers are upstream's
    yield from (row.split()[1] for row in repo.git("remote", "-v").split("\n") if len(row.split()) > 1)


def find(engine: Engine, commit: str | None, turn: Turn | None = None) -> LinksJson:
    """The pull request and the issue behind a commit, given by its full id, and behind a turn."""
    return find_all(engine, [(commit, turn)])[commit, turn]


def find_all(
    engine: Engine, asked: Collection[tuple[str | None, Turn | None]]
) -> dict[tuple[str | None, Turn | None], LinksJson]:
    """`find` for many (commit, turn) pairs, with one walk through history at most."""
    facts = _facts(engine, {commit for commit, _ in asked if commit})
    forges: dict[bool, Forge | None] = {}
    links: dict[tuple[str, str], LinkJson] = {}

    def link(page: str, name: str, title: str, gitlab: bool) -> LinkJson:
        if (page, name) not in links:
            if gitlab not in forges:
                forges[gitlab] = forge(engine.repo, gitlab)
            made = _link(engine.repo, forges[gitlab], page, name, title, gitlab)
            if engine.shared and made["title"]:
                made["title"] = engine.shareable().redacted(made["title"])
            links[page, name] = made
        return links[page, name]

    found: dict[tuple[str | None, Turn | None], LinksJson] = {}
    for commit, turn in asked:
        request, closed = facts.get(commit or "", (None, []))
        number, title, branch, gitlab = request or (0, "", "", False)
        issue = (turn.issue or issues.named(turn.branch)).lstrip("#") if turn else ""
        if closed and issue not in closed:
            issue = closed[0]
        issue = issue or issues.named(branch)
        found[commit, turn] = {
            "pull_request": link("pull", str(number), title, gitlab) if request else None,
            "issue": link("issues", issue, "", gitlab) if issue else None,
        }
    return found


def _link(repo: Repo, host: Forge | None, page: str, name: str, title: str, gitlab: bool) -> LinkJson:
    project, _, digits = name.rpartition("#")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 10 and re.fullmatch(f"(?:{_PROJECT})?", project)):
        return {"number": None, "label": name, "url": None, "title": None}
    merge_request = page == "pull" and (host.gitlab if host and gitlab else gitlab)
    url = host and host.url(f"{'merge_requests' if host.gitlab and page == 'pull' else page}/{digits}", project)
    if host and not host.gitlab and not title and not project and repo.flag("prov.titles"):
        title = _title(repo, host, digits)
    label = f"{project}{'!' if merge_request else '#'}{digits}"
    return {"number": int(digits), "label": label, "url": url, "title": title or None}


def _title(repo: Repo, host: Forge, number: str) -> str:
    """What `gh` answered when it was last asked. It runs detached, at most once a day for each number."""
    import time

    from prov.git.run import detach

    path, title = state.path(repo, f"titles/{host.project.replace('/', '+')}+{number}"), ""
    if os.path.exists(path):
        with open(path, errors="replace") as file:
            title = file.readline().strip()
    if state.writable(repo) and not (os.path.exists(path) and time.time() - os.path.getmtime(path) < 86400):
        state.make_folder(repo, "titles")
        script = 'umask 077; touch "$1"; title=$(gh api --hostname "$2" "$3" --jq .title) && printf %s "$title" >"$1"'
        api = f"repos/{host.project}/issues/{number}"
        detach(["/bin/sh", "-c", script, "sh", path, host.site.partition("://")[2], api])
    return title


def _facts(engine: Engine, commits: set[str]) -> dict[str, _Facts]:
    """Cached with the HEAD that they were read from. They still hold once HEAD has only moved forward."""
    repo, head = engine.repo, engine.head
    if not commits or not head:
        return {}
    depth = str(hash(tuple(int(oid, 16) for oid in sorted(history.shallow(repo)))))  # deepening may reveal a merge
    cached = {commit: row for commit in commits if (row := engine.index.cached("story", depth, commit))}
    facts = {commit: row[2] for commit, row in cached.items() if row[0] == head}
    if len(facts) == len(commits):
        return facts
    earlier = sorted({old for old, contained, _ in cached.values() if contained and old != head})[:3]
    passed = {old for old in earlier if _leads_to(repo, old, head)}
    fresh = {commit: row[1:] for commit, row in cached.items() if row[0] in passed and row[1]}
    if missing := commits - facts.keys() - fresh.keys():
        fresh |= _read(repo, head, missing)
    engine.index.cache([("story", depth, commit, None, (head, *row)) for commit, row in fresh.items()], None)
    return facts | {commit: row[1] for commit, row in fresh.items()}


def _leads_to(repo: Repo, old: str, head: str) -> bool:
    since = history.log(repo, [head, f"^{old}"], "--first-parent", "--max-count=1000")
    return bool(since) and since[-1].parents[:1] == [old]


def _read(repo: Repo, head: str, commits: set[str]) -> dict[str, tuple[bool, _Facts]]:
    """For each commit, whether HEAD contains it, and its facts."""
    ids = sorted(commits)
    base = ids[0] if len(ids) == 1 else repo.git("merge-base", "--octopus", *ids[:2000], ok=(0, 1, 128))
    below = [f"^{base}^@"] if base and len(ids) <= 2000 else []
    rows = repo.git("rev-list", "--ignore-missing", "--parents", head, *below, "--").split("\n")
    brought = _merges({row[0]: row[1:] for row in map(str.split, rows) if row}, head)
    chains: dict[str, list[str]] = {}
    for commit in ids:
        chains[commit] = chain = [commit]
        while merge := brought.get(chain[-1]):
            chain.append(merge)
    wanted = list({oid for chain in chains.values() for oid in chain})
    messages = {
        oid: (data or b"").partition(b"\n\n")[2].decode(errors="replace").replace("\r", "")
        for oid, data in zip(wanted, repo.objects(wanted), strict=True)
    }
    found = {}
    for commit, chain in chains.items():
        source, request = next(((oid, r) for oid in chain if (r := _request(messages[oid]))), (commit, None))
        closed = [_closed(messages[oid]) for oid in (commit, source)]
        found[commit] = commit in brought, (request, closed[0] or closed[1])
    return found


def _merges(parents: dict[str, list[str]], head: str) -> dict[str, str]:
    """The merge that brought each commit in as a side branch, or "" for one on HEAD's own line."""
    brought: dict[str, str] = {}
    pending = [(head, "")]
    while pending:
        commit, merge = pending.pop()
        while commit in parents and commit not in brought:
            brought[commit] = merge
            pending += [(side, commit) for side in reversed(parents[commit][1:])]  # so the oldest merge is first
            commit = next(iter(parents[commit]), "")
    return brought


def _request(message: str) -> _Request | None:
    subject, _, body = message[:100_000].strip().partition("\n")
    title = body.strip().partition("\n")[0]
    if found := re.match(r"Merge pull request #(\d{1,9})\b(?: from [^/\s]+/(\S+))?", subject):
        return int(found[1]), title, found[2] or "", False
    if found := re.search(r"(?m)^See merge request \S*?(?:!|/merge_requests/)(\d{1,9})$", body):
        branch = re.match(r"Merge branch '(\S+)'", subject)
        title = subject if not branch else "" if title == found[0] else title
        return int(found[1]), title, branch[1] if branch else "", True
    if found := re.search(r"\((#|(?:[\w./-]{1,200})?!)(\d{1,9})\)$", subject.rstrip()):
        return int(found[2]), subject[: found.start()].strip(), "", found[1] != "#"
    return None


def _closed(message: str) -> list[str]:
    found = re.findall(_CLOSES, message[:100_000])
    return [f"{named or linked}#{int(number)}".lstrip("#") for named, linked, number in found]
