"""Finds the lines of a change that git already had: on another branch, before a reset, or before a deletion.

Git leaves no trace of `cherry-pick -n` or `checkout BRANCH -- FILE`, so such lines are found by their text, in the
versions that recent commits have of the same file.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from prov.attribution.blame import Blame
from prov.attribution.changeset import Changeset
from prov.attribution.doubted_rows import Rows
from prov.attribution.records import Scope
from prov.git import history, objects, partial_clone, reflog
from prov.git.history import FileChange
from prov.git.repo import Repo
from prov.match import outline
from prov.match.diff import between
from prov.match.outline import Outline
from prov.match.text import runs, weight
from prov.model import Origin
from prov.store import state
from prov.store.index import Index
from prov.tuning import (
    DISTINCTIVE,
    IN_TRANSIT_COMMITS,
    MOST_COMMITS_INSIDE,
    MOST_COMMITS_LEFT,
    MOST_COMMITS_OUTSIDE,
    MOST_GIT_VERSIONS,
    MOVED_LINES,
)

_MOST_VISITS = 200  # of HEAD's reflog


class Recent(NamedTuple):
    """The commits that git could have taken lines from, newest first."""

    commits: list[str]
    left: list[str]  # those that HEAD was at, as before a reset, whose files may have been renamed or split since
    latest: list[str]  # HEAD's, which may hold only the first half of a move between files

    @classmethod
    def of(cls, repo: Repo) -> Recent:
        visited = reflog.past_tips(repo, "HEAD", _MOST_VISITS)
        # `settle` remembers the branches that it last saw, since one may be deleted as soon as it is squashed.
        roots = [*visited, *state.read(repo, "tips").split(), "FETCH_HEAD", "ORIG_HEAD", "^HEAD"]
        outside = history.ids(repo, roots, f"-n{MOST_COMMITS_OUTSIDE}", *history.LIVE)
        inside = history.ids(repo, ["HEAD"], f"-n{MOST_COMMITS_INSIDE}")
        is_outside = set(outside).__contains__
        left = list(filter(is_outside, dict.fromkeys(visited)))
        return cls(outside + inside, left[:MOST_COMMITS_LEFT], inside[: IN_TRANSIT_COMMITS + 1])


class Version(NamedTuple):
    commit: str
    path: str
    blob: str  # its id, or another name that git knows it by


class InGit(NamedTuple):
    """A line as git already had it."""

    origin: Origin
    is_certain: bool  # that the line comes from there, and was not written again by chance


class EarlierVersions:
    def __init__(self, index: Index, recent: Recent | None = None) -> None:
        self.index = index
        self.repo = index.repo
        self.unsettled: set[str] = set()  # commits that have yet to get their notes, and so say nothing yet
        self._given = recent
        self._file_changes = lru_cache(maxsize=3)(self._read_file_changes)

    @cached_property
    def _recent(self) -> Recent:
        return self._given or Recent.of(self.repo)

    def origins(
        self, change: Changeset, path: str, file: Outline, rows: Rows, scope: Scope, blame: Blame
    ) -> dict[int, InGit]:
        """For those of a file's claimed rows that an earlier version has, their origin there."""
        names = {path, change.diffs[path].old_path}
        lost_rows = _lost_rows(change)
        versions = [*self._versions(change, names), *lost_rows]
        parent = f"{change.first_parent}:{change.diffs[path].old_path}" if change.first_parent else ":"
        found: dict[int, InGit] = {}
        with partial_clone.skip_if_missing():  # git then had none of those versions to bring in either
            texts = self.repo.objects([parent, *(version.blob for version in versions)], history.FILE_LIMIT)
            base = next(texts) or b""
            for version, data in zip(versions, (text or b"" for text in texts), strict=False):
                if len(found) == len(rows.claimed):
                    break
                pairs = _kept(data, lost_rows[version], file, rows) if version in lost_rows else {}
                if version.path not in names:
                    least = 1 if version.commit in change.source_ids else MOVED_LINES
                    pairs |= _moved(scope.read_file(version.path), data, file, rows.new, least)
                elif version.blob != parent:
                    pairs |= _brought(base, data, file, rows.new)
                lines = {row: pairs[row] + 1 for row in rows.claimed if row in pairs and row not in found}
                is_certain = bool(lines) and version.path in names and _is_same_change(data, file, rows)
                for row, origin in self._origins_in(version, lines, change.commit.id, blame).items():
                    found[row] = InGit(origin, is_certain)
        return found

    def _origins_in(self, version: Version, lines: dict[int, int], noting: str, blame: Blame) -> dict[int, Origin]:
        """For each row, the origin of its line in a version. One that comes from the commit being noted has none."""
        if not lines:
            return {}
        blamed = blame.at(version.commit, version.path, set(lines.values()))
        silent = {noting, *self.unsettled}
        return {row: blamed[line].origin for row, line in lines.items() if blamed[line].commit not in silent}

    def _versions(self, change: Changeset, paths: set[str]) -> list[Version]:
        """Each text that the file has lately had, and then the other files that its lines may have come from."""
        # A rewritten commit comes from its sources alone.
        searched = change.source_ids or tuple(self._recent.commits)
        all_paths = sorted({name for diff in change.diffs.values() for name in (diff.path, diff.old_path)})
        own = [edit for edit in self._earlier(change, searched, tuple(all_paths)) if edit.path in paths]
        others = self._earlier(change, change.source_ids or tuple(self._recent.left), ())

        versions = [Version(edit.commit, edit.path, edit.new_blob) for edit in own]
        versions += [Version(edit.parent, edit.path, edit.old_blob) for edit in own if edit.parent]
        renamed = [Version(edit.commit, edit.path, edit.new_blob) for edit in others if edit.path not in paths]
        latest = [] if change.source_ids else self._earlier(change, tuple(self._recent.latest), ())
        renamed += [Version(edit.parent, edit.path, edit.old_blob) for edit in latest if edit.path not in paths]
        versions = _distinct(versions)[:MOST_GIT_VERSIONS] + _distinct(renamed)[:MOST_GIT_VERSIONS]
        if versions and self.repo.is_partial():
            present = objects.held_by(self.repo, [version.blob for version in versions])
            return [version for version in versions if version.blob in present]
        return versions

    def _earlier(self, change: Changeset, commits: tuple[str, ...], paths: tuple[str, ...]) -> list[FileChange]:
        """What the commits before a change did to some files. Noted ones come first, as they know most."""
        silent = {change.commit.id, *self.unsettled}
        edits = self._file_changes(commits, paths)
        edits = [edit for edit in edits if edit.time <= change.commit.committed and edit.commit not in silent]
        noted = self.index.headers(edit.commit for edit in edits)
        return sorted(edits, key=lambda edit: edit.commit not in noted)

    def _read_file_changes(self, commits: tuple[str, ...], paths: tuple[str, ...]) -> list[FileChange]:
        if commits:
            with partial_clone.skip_if_missing():
                return history.file_changes(self.repo, commits, paths)
        return []


def _lost_rows(change: Changeset) -> dict[Version, list[int]]:
    """The files that lose lines in a change, each with the rows that the matcher has not found again."""
    parent = change.first_parent
    if not parent:
        return {}
    predecessors = (before for line_map in change.line_maps.values() for before in line_map.predecessors.values())
    followed = {(before.path, before.line) for before in predecessors if before}
    losing = [diff for diff in change.diffs.values() if diff.removed()]
    found = {}
    for diff in losing[:MOST_GIT_VERSIONS]:
        path = diff.old_path
        lost = [number - 1 for number in diff.removed() if (path, number) not in followed]
        found[Version(parent, path, f"{parent}:{path}")] = lost
    return found


def _distinct(versions: list[Version]) -> list[Version]:
    """The first version with each text."""
    by_blob: dict[str, Version] = {}
    for version in versions:
        if version.blob:
            by_blob.setdefault(version.blob, version)
    return list(by_blob.values())


def _is_same_change(data: bytes, file: Outline, rows: Rows) -> bool:
    """Whether a change gives just the text of an earlier version, and adds too much for that to be chance."""
    return Outline.of(data).keys == file.keys and sum(weight(file.lines[row]) for row in rows.new) >= DISTINCTIVE


def _brought(base: bytes, data: bytes, file: Outline, rows: Sequence[int]) -> dict[int, int]:
    """For those of a file's rows that may come from a version of it, the row there. `base` is what it builds on."""
    version = Outline.of(data)
    if version.keys == file.keys:
        return {row: row for row in rows}
    _, extra = outline.compare(Outline.of(base), version)
    if not _paired(version, extra, file, rows):
        return {}
    # Of equal lines, git's diff names the one that `git blame` will take for new. It is too slow to ask first.
    return _paired(version, [number - 1 for number in between("", base, data).added()], file, rows)


def _kept(data: bytes, lost: list[int], file: Outline, rows: Rows) -> dict[int, int]:
    """As `_brought`, for the short lines that the change seems to take out of one place and put in at another."""
    version = Outline.of(data)
    short = [row for row in lost if row < len(version.sizes) and version.sizes[row] < outline.LANDMARK]
    found = outline.find([version.spot(row) for row in short], file, rows.claimed)
    pairs = {row: short[index] for row, index in found.items()}

    # With no long line of a person's beside it, nothing suggests that a line was typed and not left over from a move.
    open_rows = set(rows.claimed) - pairs.keys()
    strays = []
    for run in runs(rows.new):
        if not any(row in open_rows and file.sizes[row] >= outline.LANDMARK for row in run):
            strays += [row for row in run if row in open_rows]
    short = sorted(set(short) - set(pairs.values()))
    found = outline.find([version.spot(row) for row in short], file, strays, [outline.same_text])
    return pairs | {row: short[index] for row, index in found.items()}


def _moved(stayed: bytes, data: bytes, file: Outline, rows: Sequence[int], least: int) -> dict[int, int]:
    """As `_brought`, for a version of another file. What has `stayed` in that file was not moved.

    Most of the long lines that have left it must be here, or at `least` so many.
    """
    version = Outline.of(data)
    if {file.keys[row] for row in rows}.isdisjoint(version.keys[row] for row in version.landmarks()):
        return {}
    _, gone = outline.compare(Outline.of(stayed), version)
    pairs = _paired(version, gone, file, rows)
    long_lines = {row for row in gone if version.sizes[row] >= outline.LANDMARK}
    here = long_lines.intersection(pairs.values())
    return pairs if len(here) >= least or 2 * len(here) > len(long_lines) else {}


def _paired(version: Outline, extra: Sequence[int], file: Outline, rows: Sequence[int]) -> dict[int, int]:
    """Short lines match by chance, so one counts only in its very place, or if it comes with a long line."""
    spots = [version.spot(row) for row in extra]
    pairs = outline.find(spots, file, rows)
    if not any(spots[index].is_long for index in pairs.values()):
        pairs = outline.find(spots, file, rows, [outline.very_place, outline.same_landmarks])
    return {row: extra[index] for row, index in pairs.items()}
