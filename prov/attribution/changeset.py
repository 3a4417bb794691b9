"""A commit, or the working tree, as a change: the lines that it may have written, and the commits that it replaces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from prov.git import history
from prov.git.history import Commit
from prov.match.diff import REMOVED, Diff
from prov.match.follow import LineMap, against_parents, follow
from prov.match.text import Text, key, weight
from prov.model import Origin
from prov.store import notes
from prov.store.index import Header, Index

BLOB_PREFIX = 12  # characters of a blob's id that a note keeps


class Changeset:
    def __init__(self, index: Index, commit: Commit, by_parent: list[list[Diff]], sources: Iterable[str] = ()) -> None:
        """`by_parent` holds the diff against each parent. `sources` are the commits that it was rewritten from.

        The working tree is a commit without an id.
        """
        self.index = index
        self.commit = commit
        # A merge's own work is in the files that differ from every parent.
        paths = set.intersection(*({diff.path for diff in diffs} for diffs in by_parent))
        self._by_parent = [[diff for diff in diffs if diff.path in paths] for diffs in by_parent]
        self.diffs = {diff.path: diff for diff in self._by_parent[0]}
        self.is_rewritten = commit.authored != commit.committed
        self.source_ids = tuple(sorted(set(sources) - {commit.id}))
        self.sources = list(index.headers(self.source_ids).values())  # the notes of those that have one
        self.unannounced_sources = [] if self.sources or not commit.id else self._find_unannounced_sources()
        self._shown_lines: dict[str, dict[int, bytes]] = {}
        self._added_weights: dict[str, dict[int, int]] = {}

    @property
    def first_parent(self) -> str:
        """Empty for a root commit."""
        return self.commit.parents[0] if self.commit.parents else ""

    def _find_unannounced_sources(self) -> list[Header]:
        """Rebases, cherry-picks and patches keep the author's time, which links them to the original without a hook."""
        found = self.index.headers_at(self.commit.authored)
        if not self.is_rewritten:
            found = self._filtered_from(found)
        return [each for each in found if each.commit != self.commit.id and not self.git_ai_has_noted(each.commit)]

    def _filtered_from(self, headers: list[Header]) -> list[Header]:
        """A history filter keeps both times. Only a file in common then tells the original from chance."""
        blobs = {diff.blob[:BLOB_PREFIX] for diff in self.diffs.values() if diff.blob}
        alike = [each for each in headers if any(file.blob in blobs for file in self.index.files(each.id).values())]
        others = [each.commit for each in alike if each.commit != self.commit.id]
        ancestors = self._ancestors_among(others)
        return [each for each in alike if each.commit not in ancestors]

    def _ancestors_among(self, commits: list[str]) -> set[str]:
        return {oid for parent in self.commit.parents for oid in history.ancestors(self.index.repo, commits, parent)}

    def git_ai_has_noted(self, other: str) -> bool:
        """Whether it has noted this commit and another. It follows rewrites itself, so its note here is all it says."""
        return all(notes.entries(self.index, oid, [notes.GIT_AI]) for oid in (self.commit.id, other))

    @cached_property
    def line_maps(self) -> dict[str, LineMap]:
        """By path."""
        sides: dict[str, list[tuple[Diff, LineMap]]] = {}
        for parent, diffs in enumerate(self._by_parent):
            line_maps = follow(diffs, parent)
            by_path = {diff.path: (diff, line_map) for diff, line_map in zip(diffs, line_maps, strict=True)}
            for path, side in by_path.items():
                sides.setdefault(path, []).append(side)
        return {path: against_parents(each) for path, each in sides.items()}

    def new_lines(self, path: str, origins: Mapping[int, Origin]) -> set[int]:
        """Those of the lines with origins that were written or altered, and not merely moved or reformatted."""
        line_map = self.line_maps[path]
        # A line that git calls unchanged has an origin only if it has been found to be another line.
        return (line_map.written() & origins.keys()) | (origins.keys() - line_map.predecessors.keys())

    def text(self, path: str) -> Text:
        blob = self.diffs[path].blob
        data = next(self.index.repo.objects([blob], history.FILE_LIMIT)) if blob else None
        return Text.of(data or b"")

    def line(self, path: str, number: int) -> bytes:
        """A line that is in or beside a hunk, without reading the file."""
        if path not in self._shown_lines:
            diffs = [diff for diffs in self._by_parent for diff in diffs if diff.path == path]
            rows = (row for diff in diffs for row in diff.numbered())
            self._shown_lines[path] = {number: line for sign, _, number, line in rows if sign != REMOVED}
        return self._shown_lines[path][number]

    def keys_with_words(self, path: str, numbers: Iterable[int]) -> set[int]:
        lines = (self.line(path, number) for number in numbers)
        return {key(line) for line in lines if weight(line)}

    def added_weights(self, path: str) -> dict[int, int]:
        """By key, the weight of each line with words that it adds to a file."""
        if path not in self._added_weights:
            lines = self.diffs[path].added().values() if path in self.diffs else ()
            self._added_weights[path] = {key(line): size for line in lines if (size := weight(line))}
        return self._added_weights[path]
