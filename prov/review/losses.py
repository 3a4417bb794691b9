"""What becomes of the base's lines on a branch: which are altered, which are gone, and what took those.

Moved and reformatted lines are neither. Line numbers count in the base.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parsers import symbols
from prov.git import history
from prov.match.diff import Diff
from prov.match.follow import follow
from prov.match.text import key, runs, weight
from prov.model import ALTERED
from prov.review.branch import Branch, Ranges, ranges_of
from prov.review.removals import CallsRemoval
from prov.tuning import COMMON

_MOST_PARSED = 20  # files, in search of the definitions that are gone


class Deletion(NamedTuple):
    """The lines that one call, or else one commit, took from one file."""

    path: str
    ranges: Ranges
    commit: str
    call: str  # empty if none is recorded
    whole_file: bool
    names: list[str]  # of the definitions that went with them, the largest first


class Losses(NamedTuple):
    deletions: list[Deletion]
    replaced: dict[str, Ranges]  # by path, the lines with words that are deleted or altered


class _Cause(NamedTuple):
    commit: str
    call: str


def of_branch(branch: Branch, removals: Sequence[CallsRemoval]) -> Losses:
    deletions, replaced = branch.remembered("branch losses", lambda: _find(branch, removals))
    return Losses(list(map(Deletion._make, deletions)), replaced)


def _find(branch: Branch, removals: Sequence[CallsRemoval]) -> Losses:
    if not any(file.removed for file in branch.files):
        return Losses([], {})
    diffs = branch.diffs
    line_maps = follow(diffs)
    deleted = {diff.old_path: line_map.deleted for diff, line_map in zip(diffs, line_maps, strict=True)}
    altered: dict[str, set[int]] = {}
    for line_map in line_maps:
        for before in line_map.predecessors.values():
            if before and before.kind == ALTERED:
                altered.setdefault(before.path, set()).add(before.line)

    causes = _Causes(branch, removals)
    names = _lost_definitions(branch, deleted)
    found = Losses([], {})
    for diff in diffs:
        path = diff.old_path
        removed = diff.removed()
        changed = (deleted[path] | altered.get(path, set())) & removed.keys()
        if worded := [number for number in changed if weight(removed[number])]:
            found.replaced[path] = ranges_of(worded)
        for cause, numbers in causes.of(diff, deleted[path] & removed.keys()).items():
            own = set(numbers)
            own_names = [name for number, name in names.get(path, {}).items() if number in own]
            is_whole = not diff.blob and 2 * len(numbers) > len(removed)
            found.deletions.append(Deletion(path, ranges_of(numbers), *cause, is_whole, own_names))
    return found


class _Causes:
    """Knows a deleted line by its text, since the commits in between number it otherwise."""

    def __init__(self, branch: Branch, removals: Sequence[CallsRemoval]) -> None:
        self._commits: dict[tuple[str, int], str] = {}  # by a file's path in the base, and a line's key
        self._calls: dict[tuple[str | None, str, int], str] = {}  # by commit too
        first_names: dict[str, str] = {}
        own = [commit for commit in branch.commits if len(commit.parents) == 1]
        for commit, [diffs] in zip(own, history.diffs(branch.engine.repo, own, keep=lambda path: False), strict=True):
            for diff in diffs:
                path = first_names[diff.path] = first_names.get(diff.old_path, diff.old_path)
                self._commits |= {(path, key(line)): commit.id for line in diff.removed().values()}
        for call, _, keys, removal in removals:
            path = first_names.get(removal["path"], removal["path"])
            self._calls |= {(removal["commit"], path, each): call for each in keys}

    def of(self, diff: Diff, numbers: Iterable[int]) -> dict[_Cause, list[int]]:
        """Some lines that a diff removes, by their cause. A common line goes with the one above, or else below."""
        removed = diff.removed()
        found: dict[_Cause, list[int]] = {}
        for run in runs(numbers):
            telling = [number for number in run if weight(removed[number]) >= COMMON]
            causes = {number: self._cause(diff.old_path, removed[number]) for number in telling or run[:1]}
            cause = next(iter(causes.values()))
            for number in run:
                cause = causes.get(number, cause)
                if cause.commit:  # or else a merge dropped the line
                    found.setdefault(cause, []).append(number)
        return found

    def _cause(self, path: str, line: bytes) -> _Cause:
        commit = self._commits.get((path, key(line)), "")
        return _Cause(commit, self._calls.get((commit, path, key(line)), ""))


def _lost_definitions(branch: Branch, deleted: dict[str, set[int]]) -> dict[str, dict[int, str]]:
    """By path and by the line that names it, each outermost definition that is deleted, and not made again."""
    added = b"\n".join(line for diff in branch.diffs for line in diff.added().values())
    added_words = set(re.findall(rb"\w+", added))
    parsable = [path for path in deleted if deleted[path] and symbols.supported(path)]
    most_lost = sorted(parsable, key=lambda path: -len(deleted[path]))[:_MOST_PARSED]
    found: dict[str, dict[int, str]] = {}
    for path, lines in branch.texts(branch.base, most_lost).items():
        found[path] = {}
        covered: set[int] = set()
        for symbol in sorted(symbols.symbols(path, b"\n".join(lines)), key=lambda each: each.start - each.end):
            name = symbol.name.rpartition(".")[2]
            word = name.encode(errors="replace")
            span = range(symbol.start, min(symbol.end, len(lines)) + 1)
            naming = next((number for number in span if word in lines[number - 1]), 0)
            is_mostly_gone = 2 * len(deleted[path].intersection(span)) > len(span)
            if is_mostly_gone and naming in deleted[path] and naming not in covered and word not in added_words:
                found[path][naming] = name
                covered.update(span)
    return found
