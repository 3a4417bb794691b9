"""Which merges brought a commit to a branch, and what commits' messages say."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from prov.encoding import decode
from prov.git import history
from prov.git.repo import Repo

_MOST_ARGUMENTS = 2000  # commits on one command line
_LONGEST_ADVANCE = 1000  # commits; a longer one is not looked for


class Route(NamedTuple):
    """How a commit reached a tip."""

    contained: bool  # False if it has not
    merges: list[str]  # that brought it in as a side branch, innermost first


def routes(repo: Repo, tip: str, commits: Collection[str]) -> dict[str, Route]:
    """The route of each commit, from one walk through history."""
    brought_by = _brought_by(_parents_since(repo, tip, sorted(commits)), tip)
    found = {}
    for commit in commits:
        merges = []
        merge = brought_by.get(commit)
        while merge:
            merges.append(merge)
            merge = brought_by.get(merge)
        found[commit] = Route(commit in brought_by, merges)
    return found


def _parents_since(repo: Repo, tip: str, commits: Sequence[str]) -> dict[str, list[str]]:
    """The parents of each commit in the tip's history, back to where these commits' histories meet."""
    if len(commits) == 1:
        base = commits[0]
    elif len(commits) <= _MOST_ARGUMENTS:
        base = history.merge_base(repo, *commits)
    else:
        base = ""
    limit = [f"^{base}^@"] if base else []
    parents = {}
    for row in repo.git("rev-list", "--ignore-missing", "--parents", tip, *limit, "--").splitlines():
        commit, *its_parents = row.split()
        parents[commit] = its_parents
    return parents


def _brought_by(parents: Mapping[str, list[str]], tip: str) -> dict[str, str]:
    """The merge that brought each commit in as a side branch, or "" for one on the tip's own line."""
    brought_by: dict[str, str] = {}
    branches = [(tip, "")]
    while branches:
        commit, merge = branches.pop()
        while commit in parents and commit not in brought_by:
            brought_by[commit] = merge
            first_parent, *sides = parents[commit] or [""]
            branches += [(side, commit) for side in reversed(sides)]  # so the oldest merge is taken first
            commit = first_parent
    return brought_by


def has_only_advanced(repo: Repo, old: str, new: str) -> bool:
    """Whether `old` lies a short way back on the first-parent line of `new`."""
    since = history.log(repo, [new, f"^{old}"], "--first-parent", f"--max-count={_LONGEST_ADVANCE}")
    if not since or not since[-1].parents:
        return False
    return since[-1].parents[0] == old


def messages(repo: Repo, commits: Sequence[str]) -> dict[str, str]:
    """Each commit's whole message, without CRs; empty for a commit that is missing."""
    found = {}
    for commit, data in zip(commits, repo.objects(commits), strict=True):
        _, _, message = (data or b"").partition(b"\n\n")
        found[commit] = decode(message).replace("\r", "")
    return found
