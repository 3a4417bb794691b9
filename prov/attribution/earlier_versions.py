"""Finds the lines of a change that git already had: on another branch, before a reset, or before a deletion.

Git leaves no trace of `cherry-pick -n` or `checkout BRANCH -- FILE`, so such lines are found by their text, in the
versions that recent commits have of the same file.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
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
    LARGEST_MOVE_SOURCE,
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
        self.unsettled: set[str] = set()  # commits that have yet to get their notes, and so say nothing yet
        self._given = recent
        self._latest_search: _Search | None = None

    @cached_property
    def _recent(self) -> Recent:
        return self._given or Recent.of(self.index.repo)

    def origins(
        self, change: Changeset, path: str, file: Outline, rows: Rows, scope: Scope, blame: Blame
    ) -> dict[int, InGit]:
        """For those of a file's claimed rows that an earlier version has, their origin there."""
        silent = {change.commit.id, *self.unsettled}
        if self._latest_search is None or self._latest_search.change is not change:
            # A rewritten commit comes from its sources alone.
            sources = list(change.source_ids)
            recent = Recent(sources, sources, []) if sources else self._recent
            self._latest_search = _Search(change, recent, silent, scope)
        found: dict[int, InGit] = {}
        with partial_clone.skip_if_missing():  # git then had none of those versions to bring in either
            for version, pairs, is_certain in self._latest_search.matches(path, file, rows):
                lines = {row: pairs[row] + 1 for row in rows.claimed if row in pairs and row not in found}
                blamed = blame.at(version.commit, version.path, set(lines.values())) if lines else {}
                for row, line in lines.items():
                    if blamed[line].commit not in silent:
                        found[row] = InGit(blamed[line].origin, is_certain)
                if len(found) == len(rows.claimed):
                    break
        return found


class _Match(NamedTuple):
    version: Version
    pairs: dict[int, int]  # for some of a file's new rows, the row in that version
    is_certain: bool = False


class _Search:
    """The versions that one change may have taken lines from. What all its files need is worked out once."""

    def __init__(self, change: Changeset, recent: Recent, silent: set[str], scope: Scope) -> None:
        self.change = change
        self._repo = change.index.repo
        self._recent = recent
        self._silent = silent
        self._gone_rows = cache(self._find_gone_rows)
        self._read_file = scope.read_file

    def matches(self, path: str, file: Outline, rows: Rows) -> Iterator[_Match]:
        """In each text that the file has lately had, then in other files, then in what this change removes."""
        names = {path, self.change.diffs[path].old_path}
        yield from self._in_own_versions(path, names, file, rows)
        for version in self._other_versions:
            if version.path not in names:
                yield _Match(version, self._moved(version, file, rows))
        for version, lost in self._lost_rows.items():
            if version not in self._outlines:
                continue
            pairs = _kept(self._outlines[version], lost, file, rows)
            yield _Match(version, pairs if version.path in names else pairs | self._moved(version, file, rows))

    def _in_own_versions(self, path: str, names: set[str], file: Outline, rows: Rows) -> Iterator[_Match]:
        edits = [edit for edit in self._own_edits if edit.path in names]
        versions = self._at_hand([*map(_after, edits), *map(_before, edits)])
        if not versions:
            return
        parent = self.change.first_parent
        base_name = f"{parent}:{self.change.diffs[path].old_path}" if parent else ":"
        texts = self._repo.objects([base_name, *(version.blob for version in versions)], history.FILE_LIMIT)
        base = next(texts) or b""
        for version, data in zip(versions, texts, strict=False):
            text = Outline.of(data or b"")
            if text.keys == file.keys:
                yield _Match(version, {row: row for row in rows.new}, _is_more_than_chance(file, rows))
            else:
                yield _Match(version, _brought(base, data or b"", text, file, rows.new))

    def _moved(self, version: Version, file: Outline, rows: Rows) -> dict[int, int]:
        """The rows that have left another file for this one. Most of the long ones must be here, or enough."""
        text = self._outlines.get(version)
        if text is None or {file.keys[row] for row in rows.new}.isdisjoint(text.keys[row] for row in text.landmarks()):
            return {}
        gone = self._gone_rows(version)
        pairs = _paired(text, gone, file, rows.new)
        long_lines = {row for row in gone if text.sizes[row] >= outline.LANDMARK}
        here = long_lines.intersection(pairs.values())
        enough = 1 if version.commit in self.change.source_ids else MOVED_LINES
        return pairs if len(here) >= enough or 2 * len(here) > len(long_lines) else {}

    def _find_gone_rows(self, version: Version) -> list[int]:
        """Those that its file no longer has."""
        _, gone = outline.compare(Outline.of(self._read_file(version.path)), self._outlines[version])
        return gone

    @cached_property
    def _own_edits(self) -> list[FileChange]:
        paths = {name for diff in self.change.diffs.values() for name in (diff.path, diff.old_path)}
        return self._edits(self._recent.commits, sorted(paths))

    @cached_property
    def _other_versions(self) -> list[Version]:
        left = map(_after, self._edits(self._recent.left))
        latest = map(_before, self._edits(self._recent.latest))
        return self._at_hand([*left, *latest])

    @cached_property
    def _lost_rows(self) -> dict[Version, list[int]]:
        return _lost_rows(self.change)

    @cached_property
    def _outlines(self) -> dict[Version, Outline]:
        """Of the versions that are searched for every file, unless they are too large to keep."""
        versions = [*self._other_versions, *self._lost_rows]
        texts = self._repo.objects([version.blob for version in versions], LARGEST_MOVE_SOURCE)
        return {version: Outline.of(data) for version, data in zip(versions, texts, strict=True) if data}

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

    def _at_hand(self, versions: list[Version]) -> list[Version]:
        """The first version with each text, up to a limit, without those that a partial clone would have to fetch."""
        by_blob: dict[str, Version] = {}
        for version in versions:
            if version.blob and version.commit:
                by_blob.setdefault(version.blob, version)
        blobs = list(by_blob)[:MOST_GIT_VERSIONS]
        if blobs and self._repo.is_partial():
            present = objects.held_by(self._repo, blobs)
            blobs = [blob for blob in blobs if blob in present]
        return [by_blob[blob] for blob in blobs]


def _after(edit: FileChange) -> Version:
    return Version(edit.commit, edit.path, edit.new_blob)


def _before(edit: FileChange) -> Version:
    return Version(edit.parent, edit.path, edit.old_blob)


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


def _is_more_than_chance(file: Outline, rows: Rows) -> bool:
    """Whether a change that gives just the text of an earlier version adds too much to have done so by chance."""
    return sum(weight(file.lines[row]) for row in rows.new) >= DISTINCTIVE


def _brought(base: bytes, data: bytes, version: Outline, file: Outline, rows: Sequence[int]) -> dict[int, int]:
    """For those of a file's rows that may come from a version of it, the row there. `base` is what it builds on."""
    _, extra = outline.compare(Outline.of(base), version)
    if not _paired(version, extra, file, rows):
        return {}
    # Of equal lines, git's diff names the one that `git blame` will take for new. It is too slow to ask first.
    return _paired(version, [number - 1 for number in between("", base, data).added()], file, rows)


def _kept(version: Outline, lost: list[int], file: Outline, rows: Rows) -> dict[int, int]:
    """As `_brought`, for the short lines that the change seems to take out of one place and put in at another."""
    short = [row for row in lost if row < len(version.sizes) and version.sizes[row] < outline.LANDMARK]
    if not short:
        return {}
    found = outline.find([version.spot(row) for row in short], file, rows.claimed)
    pairs = {row: short[index] for row, index in found.items()}

    short = sorted(set(short) - set(pairs.values()))
    strays = _strays(file, rows, set(rows.claimed) - pairs.keys())
    found = outline.find([version.spot(row) for row in short], file, strays, [outline.same_text])
    return pairs | {row: short[index] for row, index in found.items()}


def _strays(file: Outline, rows: Rows, claimed: set[int]) -> list[int]:
    """The claimed rows with no long one beside them, so that nothing suggests typing and not what a move left over."""
    strays = []
    for run in runs(rows.new):
        in_run = [row for row in run if row in claimed]
        if all(file.sizes[row] < outline.LANDMARK for row in in_run):
            strays += in_run
    return strays


def _paired(version: Outline, extra: Sequence[int], file: Outline, rows: Sequence[int]) -> dict[int, int]:
    """Short lines match by chance, so one counts only in its very place, or if it comes with a long line."""
    spots = [version.spot(row) for row in extra]
    pairs = outline.find(spots, file, rows)
    if not any(spots[index].is_long for index in pairs.values()):
        pairs = outline.find(spots, file, rows, [outline.very_place, outline.same_landmarks])
    return {row: extra[index] for row, index in pairs.items()}
