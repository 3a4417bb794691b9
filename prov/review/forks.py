"""Keeps the notes of pull requests from forks, once GitHub has merged them."""

from __future__ import annotations

import time

from prov.errors import ProvError
from prov.git import branches, history
from prov.git.remote import Remote
from prov.git.repo import Repo
from prov.review.github import MergedPullRequest, merged_from_forks
from prov.store.index import Index
from prov.sync import contributed, transfer

# GitHub drops a run that is queued behind another, so each run also looks at the merges before its own.
_RECENT = 2 * 24 * 3600  # seconds


def fetch(index: Index) -> tuple[dict[int, int], list[str]]:
    """How many new notes each pull request that was lately merged into this branch gave, by number; and warnings."""
    branch = branches.current(index.repo)
    if not branch:
        raise ProvError("HEAD is detached; check out the branch that the pull requests were merged into")
    arrivals = {}
    warnings = []
    for pull in merged_from_forks(branch, since=time.time() - _RECENT):
        before = index.size()
        try:
            if contributed.has_notes(index.repo, pull.fork):
                warnings += contributed.fetch(index, pull.fork, _own_commits(index.repo, pull))
        except ProvError as error:  # one fork that is gone, or private, must not cost the others their notes
            warnings.append(f"#{pull.number}: {error}")
        else:
            arrivals[pull.number] = index.size() - before
    return arrivals, warnings


def _own_commits(repo: Repo, pull: MergedPullRequest) -> list[str]:
    """Without those of the branch that it went into, which its author may have merged. None is ever checked out."""
    if not history.commits(repo, [pull.head]):  # it was squashed or rebased
        with transfer.alone(repo):
            Remote(repo, "origin", "fetch").fetch(pull.head, transfer.SCRATCH)
    return history.ids(repo, [pull.head, "^" + pull.base, "^" + _branch_without(repo, pull)])


def _branch_without(repo: Repo, pull: MergedPullRequest) -> str:
    """The latest commit of this branch that lacks the pull request's own."""
    if not history.is_ancestor(repo, pull.head, "HEAD"):
        return "HEAD"
    since = history.log(repo, ["HEAD", "^" + pull.head], "--first-parent")
    return next((commit.parents[0] for commit in since if pull.head in commit.parents[1:]), pull.base)
