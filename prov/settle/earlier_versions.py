"""Finds the lines of a change that git already had: on another branch, before a reset, or before a deletion.

Git leaves no trace of `cherry-pick -n` or `checkout BRANCH -- FILE`, so such lines are found by their text, in the
versions that recent commits have of the same file.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from prov.blame.change import Change
from prov.blame.origins import Origins
from prov.git import history, objects
from prov.git.run import GitError
from prov.lines import outline
from prov.lines.origin import Origin
from prov.lines.outline import Outline
from prov.store import state
from prov.store.index import Index

_MOST_OUTSIDE = 1000  # commits that are not in HEAD's history
_MOST_INSIDE = 100  # and that are
_MOST_VERSIONS = 40  # of one file


class EarlierVersions:
    """`unsettled` are the commits that have yet to get their notes, and so say nothing yet."""

    def __init__(self, index: Index, commits: Sequence[str] | None = None) -> None:
        """`commits` are those to search, if they have been listed already."""
        self.index = index
        self.repo = index.repo
        self.unsettled: set[str] = set()
        self._listed = commits
        self._changes: dict[tuple[str, ...], list[history.FileChange]] = {}

    @cached_property
    def _commits(self) -> Sequence[str]:
        return recent_commits(self.index) if self._listed is None else self._listed

    def origins(self, change: Change, path: str, file: Outline, rows: Collection[int]) -> dict[int, Origin]:
        """For those of the rows that an earlier version has, and the change's parent has not, their origin there."""
        try:
            return self._origins(change, path, file, rows)
        except GitError:
            return {}  # a partial clone that may not fetch; git had none of those versions to bring in either

    def _origins(self, change: Change, path: str, file: Outline, rows: Collection[int]) -> dict[int, Origin]:
        old_path = change.diffs[path].old_path
        versions = list(self._versions(change, {path, old_path}))
        if not versions:
            return {}
        parent = f"{change.commit.parents[0]}:{old_path}" if change.commit.parents else ":"
        texts = self.repo.objects([parent, *(blob for _, _, blob in versions)], history.FILE_LIMIT)
        base = Outline.of(next(texts) or b"")
        found: dict[int, Origin] = {}
        for (commit, name, _), data in zip(versions, texts, strict=True):
            pairs = _brought(base, Outline.of(data or b""), file, rows)
            lines = {row: old_row + 1 for row, old_row in pairs.items() if row not in found}
            if lines:
                found |= self._said_of(commit, name, lines, change.commit.id)
            if len(found) == len(rows):
                break
        return found

    def _said_of(self, commit: str, path: str, lines: dict[int, int], noting: str) -> dict[int, Origin]:
        """For each row, the origin of its line in a version. One that comes from the commit being noted has none."""
        blamed = Origins(self.index).at(commit, path, set(lines.values()))
        silent = {noting, *self.unsettled}
        return {row: blamed[line].origin for row, line in lines.items() if blamed[line].commit not in silent}

    def _versions(self, change: Change, paths: set[str]) -> Iterator[tuple[str, str, str]]:
        """(commit, path, blob) for each text that the file has lately had. Noted ones come first, as they know most."""
        commit = change.commit
        edits = [
            edit
            for edit in self._changes_of(change)
            if edit.path in paths and edit.time <= commit.committed and edit.commit not in (commit.id, *self.unsettled)
        ]
        noted = self.index.headers(edit.commit for edit in edits)
        edits.sort(key=lambda edit: edit.commit not in noted)
        places: dict[str, tuple[str, str]] = {}
        for edit in edits:
            places.setdefault(edit.new_blob, (edit.commit, edit.path))
        for edit in edits:
            places.setdefault(edit.old_blob, (edit.parent, edit.path))
        blobs = [blob for blob, (holder, _) in places.items() if blob and holder][:_MOST_VERSIONS]
        present = objects.held_by(self.repo, blobs) if blobs and self.repo.is_partial() else blobs
        yield from ((*places[blob], blob) for blob in blobs if blob in present)

    def _changes_of(self, change: Change) -> list[history.FileChange]:
        """What the commits to search did to the change's files. A rewritten commit comes from its sources alone."""
        paths = sorted({name for diff in change.diffs.values() for name in (diff.path, diff.old_path)})
        sources = [header.commit for header in change.sources]
        name = (*sources, "", *paths)
        if name not in self._changes:
            self._changes = {name: history.file_changes(self.repo, sources or self._commits, paths)}
        return self._changes[name]


def recent_commits(index: Index) -> list[str]:
    """The latest commits that git could have taken lines from, newest first within and outside HEAD's history."""
    repo = index.repo
    visited = repo.git("rev-list", "--walk-reflogs", "-n200", "--ignore-missing", "HEAD", "--", ok=(0, 128)).split()
    # `settle` remembers the branches that it last saw, since one may be deleted as soon as it is squashed.
    roots = [*visited, *state.read(repo, "tips").split(), "FETCH_HEAD", "ORIG_HEAD", "^HEAD"]
    outside = history.ids(repo, roots, f"-n{_MOST_OUTSIDE}", *history.LIVE)
    return outside + history.ids(repo, ["HEAD"], f"-n{_MOST_INSIDE}")


def _brought(base: Outline, version: Outline, file: Outline, rows: Collection[int]) -> dict[int, int]:
    """For those of a file's rows that may come from a version, the row there. `base` is what the file builds on.

    Short lines match by chance, so one counts only in its very place, or if it comes with a long line.
    """
    rows = set(rows)
    if {file.keys[row] for row in rows}.isdisjoint(version.keys):
        return {}
    _, extra = outline.compare(base, version)
    spots = [version.spot(row) for row in extra]
    _, new_rows = outline.compare(base, file)
    others = [row for row in new_rows if row not in rows]
    pairs = outline.find(spots, file, [*sorted(rows), *others])
    if not any(outline.is_long(spots[index]) for index in pairs.values()):
        pairs = outline.find(spots, file, [*sorted(rows), *others], [outline.same_place])
    return {row: extra[index] for row, index in pairs.items() if row in rows}
