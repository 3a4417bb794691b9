"""Corrects the repeated lines of a file that a change takes back to an earlier text, as `git revert` does.

The diff may keep the wrong one of two equal lines. But git has had this very text, and each line's origin in it.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from prov.attribution.blame import Blame
from prov.attribution.changeset import Changeset
from prov.git import history, partial_clone
from prov.git.history import FileChange
from prov.model import UNKNOWN, Origin, Predecessor
from prov.tuning import MOST_COMMITS_INSIDE


class Reverts:
    def __init__(self, change: Changeset) -> None:
        self._change = change

    def corrections(self, path: str, pairs: Mapping[int, Predecessor], blame: Blame) -> dict[int, Origin]:
        """The origins in the earlier text, for those of the lines to which their `pairs` would give another."""
        undone = self._undone(path) if pairs else None
        if undone is None:
            return {}
        with partial_clone.skip_if_missing():
            by_diff = blame.through(pairs, self._change.commit.parents, UNKNOWN)
            earlier = blame.at(undone.parent, path, pairs)
            return {number: found.origin for number, found in earlier.items() if found.origin != by_diff[number]}
        return {}

    def _undone(self, path: str) -> FileChange | None:
        """The latest change that took the file away from the text which it has again."""
        blob = self._change.diffs[path].blob
        return next((edit for edit in self._edits if blob and (edit.path, edit.old_blob) == (path, blob)), None)

    @cached_property
    def _edits(self) -> list[FileChange]:
        change = self._change
        if len(change.commit.parents) != 1:
            return []
        commits = history.ids(change.index.repo, [change.first_parent], f"-n{MOST_COMMITS_INSIDE}")
        with partial_clone.skip_if_missing():
            return history.file_changes(change.index.repo, commits, sorted(change.diffs))
        return []
