"""Reads what the user's last `git fetch` did, and says which remotes' notes are left for prov to fetch.

A remote that the user has named to prov is asked after any fetch. One that prov has chosen by itself is asked only if
git has just reached it.
"""

from __future__ import annotations

from prov.git import remote as git_remote
from prov.git.remote import FetchedRef, Remote
from prov.git.repo import Repo
from prov.store import notes, remote_refs
from prov.sync import remotes, standing
from prov.sync.standing import Standing

_JUST_NOW = 300  # seconds


def left_to_fetch(repo: Repo, fetch_head: bytes, age: float) -> list[str]:
    """`age` is the fetch's, in seconds. What it shows of the other remotes goes into their standing."""
    due = []
    for name in remotes.followed(repo):
        shown = remotes.shown(name)
        fetched = Remote(repo, name, "fetch").refs_in(fetch_head)
        before = standing.of(repo, shown)
        if _used_refspecs(repo, name, fetched):
            has_notes = any(ref.name == notes.SHARED for ref in fetched)
            standing.record(repo, Standing(shown, "current" if has_notes else "empty"))
        elif name in remotes.named(repo) or (fetched and age < _JUST_NOW):
            due.append(name)
        elif not before or (fetched and before.state == "current"):
            standing.record(repo, Standing(shown, "unheard"))
    return due


def _used_refspecs(repo: Repo, name: str, fetched: list[FetchedRef]) -> bool:
    """Whether git asked for the notes. Told what to fetch, it does not, and marks all that it gets for merging."""
    if not any(f":{remote_refs.PULLED}" in refspec for refspec in git_remote.refspecs(repo, name)):
        return False
    return any(ref.name == notes.SHARED or (ref.is_branch and not ref.for_merge) for ref in fetched)
