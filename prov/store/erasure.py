"""Erases the history of prov's refs from git's object store. `git gc --prune` would take the user's lost work too."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from prov.git import history, notes_merge, objects, refs
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.store import erasure_log, indexing, notes, remote_refs, state
from prov.store.index import Index
from prov.store.lock import locked

_MESSAGES = (notes.MESSAGE, "Update prov's conversations")
_NOTE_PATH = r"(?:[0-9a-f]{2}/?){20}|(?:[0-9a-f]{2}/?){32}"
_TURN_PATH = r"[0-9a-f]{2}/[0-9a-f]{14}/[0-9a-f]{16}"


def must_wait(repo: Repo) -> bool:
    """Whether a `git notes merge` has stopped at conflicts. It needs commits that no ref holds."""
    return bool(notes_merge.partial_result(repo))


def forget(index: Index, stale: Collection[str] = ()) -> None:
    """Leave the notes ref with its present files alone, delete the `stale` refs, and erase what only they held.

    The caller holds the transfer lock, since a fetch's objects have no ref until it ends.
    """
    repo = index.repo
    with locked(repo):
        tips = refs.tips(repo, notes.SHARED, "refs/prov/")
        old_tips = [*refs.past_tips(repo, tips), *state.read(repo, "replaced").split()]
        erasure_log.add(repo, old_tips)

        if notes.SHARED in tips and notes.SHARED not in stale:
            without_history = refs.orphan(repo, tips[notes.SHARED], notes.MESSAGE)
            refs.update(repo, {notes.SHARED: without_history})
        refs.update(repo, dict.fromkeys(stale))
        refs.clear_logs(repo, tips.keys() - set(stale))
        indexing.refresh(index)
        index.drop_search()

        pulled = remote_refs.pulled_tips(repo)
        doomed = _abandoned(repo, erasure_log.listed(repo))
        erasure_log.add(repo, doomed)
        objects.erase(repo, doomed)
        _drop_moved(repo, pulled)
        state.remove(repo, "replaced")
        erasure_log.clear(repo)


def _drop_moved(repo: Repo, before: Mapping[str, str]) -> None:
    """Delete the refs that a plain `git fetch` has set meanwhile; the next one brings them again.

    That fetch takes no lock of prov's, and may have counted on objects that are now gone. Such a ref stops every fetch.
    """
    for ref in refs.unchecked_names(repo, remote_refs.PULLED):
        tip = refs.unchecked_tip(repo, ref)
        if tip and tip != before.get(ref):
            refs.update(repo, {ref: None})


def _abandoned(repo: Repo, listed: set[str]) -> set[str]:
    """The objects of prov's commits that no ref, reflog or index reaches, and that no one else's lost work needs."""
    lost = objects.unreachable(repo)
    commits = history.commits(repo, [oid for oid, kind in lost.items() if kind == "commit"])
    own_commits = _with_ancestors(commits, listed)
    for commit in sorted(commits.values(), key=lambda commit: commit.committed):
        if commit.id not in own_commits and _is_stray(repo, commit, own_commits | listed):
            own_commits |= _with_ancestors(commits, {commit.id})
    own = objects.held_by(repo, own_commits) | listed
    others = [oid for oid, kind in lost.items() if oid not in own and kind != "blob"]
    empty_tree = refs.empty_tree(repo)
    empty_blob = refs.blob_id(b"", len(empty_tree))
    needed = objects.held_by(repo, others) | {empty_tree, empty_blob}
    return (own & lost.keys()) - needed


def _with_ancestors(commits: Mapping[str, Commit], tips: set[str]) -> set[str]:
    """Those of the commits that are among the tips or lead to one."""
    found = set()
    waiting = list(tips)
    while waiting:
        oid = waiting.pop()
        if oid in commits and oid not in found:
            found.add(oid)
            waiting += commits[oid].parents
    return found


def _is_stray(repo: Repo, commit: Commit, own_commits: set[str]) -> bool:
    """Whether a commit is one that a failed push or a replaced ref left. Its message alone never proves that.

    It must hold notes or turns and nothing else, and either have prov's very message or build on one of prov's commits.
    """
    if commit.subject not in _MESSAGES and own_commits.isdisjoint(commit.parents):
        return False
    paths = [path for path, _ in refs.changed_files(repo, None, commit.id)]
    return bool(paths) and all(re.fullmatch(f"{_NOTE_PATH}|{_TURN_PATH}", path) for path in paths)
