"""Lists the versions that git has of a change's files: on other branches, before a reset, or before a deletion.

Git leaves no trace of `cherry-pick -n` or `checkout BRANCH -- FILE`, so the lines that they bring in must be found by
their text, in these versions.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from prov.attribution.changeset import Changeset
from prov.git import history, objects, partial_clone, reflog
from prov.git.history import FileChange
from prov.git.repo import Repo
from prov.match.outline import Outline
from prov.store import state
from prov.store.index import Index
from prov.tuning import (
    IN_TRANSIT_COMMITS,
    LARGEST_MOVE_SOURCE,
    MOST_COMMITS_INSIDE,
    MOST_COMMITS_LEFT,
    MOST_COMMITS_OUTSIDE,
    MOST_GIT_VERSIONS,
)

_MOST_VISITS = 200  # of HEAD's reflog


class Recent(NamedTuple):
    """The commits that git could have taken lines from, newest first."""

    commits: list[str]
    left: list[str]  # those that HEAD was at, as before a reset, whose files may have been renamed or split since
    inside: list[str]  # HEAD's own

    @classmethod
    def of(cls, repo: Repo) -> Recent:
        visited = reflog.past_tips(repo, "HEAD", _MOST_VISITS)
        # `settle` remembers the branches that it last saw, since one may be deleted as soon as it is squashed.
        roots = [*visited, *state.read(repo, "tips").split(), "FETCH_HEAD", "ORIG_HEAD", "^HEAD"]
        outside = history.ids(repo, roots, f"-n{MOST_COMMITS_OUTSIDE}", *history.LIVE)
        inside = history.ids(repo, ["HEAD"], f"-n{MOST_COMMITS_INSIDE}")
        is_outside = set(outside).__contains__
        left = list(filter(is_outside, dict.fromkeys(visited)))
        return cls(outside + inside, left[:MOST_COMMITS_LEFT], inside)

    def just_before(self, parent: str) -> list[str]:
        """The commits that may hold the first half of a move between files, for a change that builds on `parent`."""
        start = self.inside.index(parent) if parent in self.inside else 0
        return self.inside[start : start + IN_TRANSIT_COMMITS + 1]


class GitVersion(NamedTuple):
    commit: str
    path: str
    blob: str  # its id, or another name that git knows it by


class EarlierVersions:
    def __init__(self, index: Index, recent: Recent | None = None) -> None:
        self.index = index
        self.unsettled: set[str] = set()  # commits that have yet to get their notes, and so say nothing yet
        self._given = recent

    @cached_property
    def _recent(self) -> Recent:
        return self._given or Recent.of(self.index.repo)

    def of(self, change: Changeset) -> GitVersions:
        """A rebased commit comes from its sources alone. An amended one has the working tree's work in it too."""
        is_amended = any(change.first_parent.startswith(source.parent) for source in change.sources)
        is_rebased = bool(change.source_ids) and not is_amended
        recent = Recent(list(change.source_ids), [], []) if is_rebased else self._recent
        return GitVersions(change, recent, silent={change.commit.id, *self.unsettled})


class GitVersions:
    """The versions that one change may have taken lines from."""

    def __init__(self, change: Changeset, recent: Recent, silent: set[str]) -> None:
        self.change = change
        self.left = set(recent.left)
        self._repo = change.index.repo
        self._recent = recent
        self._silent = silent

    def of_file(self, names: Collection[str]) -> dict[GitVersion, Outline]:
        """Each text that a file has lately had, starting with those that the change builds on."""
        bases = [
            commit for commit in (*self.change.commit.parents, *self.change.source_ids) if commit not in self._silent
        ]
        versions = [_in_commit(commit, name) for commit in bases for name in sorted(names)]
        edits = [edit for edit in self._own_edits if edit.path in names]
        versions += self._at_hand([*map(_after, edits), *map(_before, edits)])
        return self._outlines(versions, history.FILE_LIMIT)

    def of_others(self) -> dict[GitVersion, Outline]:
        """The files that lines may have left: in this change, in the latest commits, or in those that HEAD has left."""
        parent = self.change.first_parent
        losing = [diff.old_path for diff in self.change.diffs.values() if parent and diff.removed()]
        versions = [_in_commit(parent, path) for path in losing[:MOST_GIT_VERSIONS]]
        latest = self._edits([*self.change.source_ids, *self._recent.just_before(parent)])
        rewritten = [_after(edit) for edit in latest if edit.commit in self.change.source_ids]
        left = map(_after, self._edits(self._recent.left))
        versions += self._at_hand([*rewritten, *left, *map(_before, latest)])
        return self._outlines(versions, LARGEST_MOVE_SOURCE)

    def in_parent(self, paths: Collection[str]) -> dict[GitVersion, Outline]:
        parent = self.change.first_parent
        versions = [_in_commit(parent, path) for path in sorted(paths) if parent]
        return self._outlines(versions, LARGEST_MOVE_SOURCE) if versions else {}

    def _outlines(self, versions: Sequence[GitVersion], limit: int) -> dict[GitVersion, Outline]:
        with partial_clone.skip_if_missing():  # git then had none of those versions to bring in either
            texts = self._repo.objects([version.blob for version in versions], limit)
            return {version: Outline.of(data) for version, data in zip(versions, texts, strict=True) if data}
        return {}

    @cached_property
    def _own_edits(self) -> list[FileChange]:
        paths = {name for diff in self.change.diffs.values() for name in (diff.path, diff.old_path)}
        return self._edits(self._recent.commits, sorted(paths))

    def _edits(self, commits: Sequence[str], paths: Sequence[str] = ()) -> list[FileChange]:
        """What the commits before the change did to some files. Noted ones know most, so they come first."""
        edits: list[FileChange] = []
        if commits:
            with partial_clone.skip_if_missing():
                edits = history.file_changes(self._repo, commits, paths)
        edits = [
            each for each in edits if each.time <= self.change.commit.committed and each.commit not in self._silent
        ]
        noted = self.change.index.headers(edit.commit for edit in edits)
        return sorted(edits, key=lambda edit: edit.commit not in noted)

    def _at_hand(self, versions: list[GitVersion]) -> list[GitVersion]:
        """The first version with each text, up to a limit, without those that a partial clone would have to fetch."""
        by_blob: dict[str, GitVersion] = {}
        for version in versions:
            if version.blob and version.commit:
                by_blob.setdefault(version.blob, version)
        blobs = list(by_blob)[:MOST_GIT_VERSIONS]
        if blobs and self._repo.is_partial():
            present = objects.held_by(self._repo, blobs)
            blobs = [blob for blob in blobs if blob in present]
        return [by_blob[blob] for blob in blobs]


def _after(edit: FileChange) -> GitVersion:
    return GitVersion(edit.commit, edit.path, edit.new_blob)


def _before(edit: FileChange) -> GitVersion:
    return GitVersion(edit.parent, edit.path, edit.old_blob)


def _in_commit(commit: str, path: str) -> GitVersion:
    return GitVersion(commit, path, f"{commit}:{path}")
