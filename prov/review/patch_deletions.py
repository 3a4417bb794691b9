"""What deleted the lines that a unified diff takes away.

A diff may span many commits, which each number the lines otherwise. So a line is known by its text, among those that
the changes between the diff's two sides have taken from its file.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unidiff.patch import Hunk, Line

from prov.git import history
from prov.git.history import Commit
from prov.match.text import key, runs
from prov.model import Origin
from prov.query import commit_messages, deleted, removals
from prov.query.code import code_at
from prov.query.engine import Engine
from prov.query.removals import FileRemovals
from prov.review.answers import HunkDeletionJson
from prov.review.branch import ranges_of
from prov.review.diff_reader import FilePatch


class Shrunk(NamedTuple):
    """A file that loses lines, and where the diff's new side of it is."""

    patch: FilePatch
    path: str
    commit: str | None  # None if that is not committed


class _Cause(NamedTuple):
    commit: str  # empty if uncommitted
    call: str  # empty if none is recorded


class Deletions:
    def __init__(self, engine: Engine, files: Sequence[Shrunk]) -> None:
        self._engine = engine
        # By a patch's row and a line's key. None is for a line that was only altered or moved.
        self._causes: dict[tuple[int, int], set[_Cause | None]] = {}
        for patch, change in _changes(engine, files):
            unrecorded = {number for run in change.unrecorded() for number in run}
            for number, line in change.diff.removed().items():
                is_gone = number in change.calls or number in unrecorded
                cause = _Cause(change.change.commit.id, change.calls.get(number, "")) if is_gone else None
                self._causes.setdefault((patch.rows[0], key(line)), set()).add(cause)

    def of_hunk(self, patch: FilePatch, path: str, hunk: Hunk) -> list[HunkDeletionJson]:
        """One for each call, and one for each commit that deleted lines with no record."""
        lost = {line.source_line_no or 0: _text(line) for line in hunk if line.is_removed}
        by_cause: dict[_Cause, list[int]] = {}
        for run in runs(lost):
            suspects = [self._causes.get((patch.rows[0], key(lost[number])), {None}) for number in run]
            for number, cause in zip(run, _chosen(suspects), strict=True):
                if cause and any(cause):
                    by_cause.setdefault(cause, []).append(number)
        old = list(map(_text, hunk.source_lines()))
        return [self._describe(cause, path, old, hunk.source_start, numbers) for cause, numbers in by_cause.items()]

    def _describe(self, cause: _Cause, path: str, old: list[bytes], start: int, numbers: list[int]) -> HunkDeletionJson:
        """`old` is the hunk's old side, from line `start` on."""
        engine = self._engine
        commit, call = cause
        code = code_at(path, old, [number - start + 1 for number in numbers])
        return {
            "ranges": ranges_of(numbers),
            "lines": len(numbers),
            "commit": commit or None,
            "origin": engine.describe_call(Origin(call), code) if call else None,
            "commit_message": None if call else commit_messages.of_commits(engine, [commit])[commit],
        }


def _text(line: Line) -> bytes:
    return os.fsencode(line.value.removesuffix("\n"))


def _chosen(suspects: list[set[_Cause | None]]) -> Iterator[_Cause | None]:
    """For each line of a run. One with several suspects goes with the clear line above, or else below, or with none."""
    neighbour = next((cause for each in suspects if len(each) == 1 for cause in each), None)
    for each in suspects:
        if len(each) == 1:
            [neighbour] = each
        yield neighbour if neighbour in each else None


def _changes(engine: Engine, files: Sequence[Shrunk]) -> Iterator[tuple[FilePatch, FileRemovals]]:
    """Each change to each file between the diff's two sides. A commit is read once for all its files."""
    commits: dict[str, Commit] = {}
    wanted: dict[tuple[str, str], list[FilePatch]] = {}  # by commit and path
    for file in files:
        if not file.commit and engine.head and (pending := deleted.uncommitted(engine, engine.head, file.path)):
            yield file.patch, pending
        names = {file.path, file.patch.renamed_from or file.path}
        for commit in _between(engine, file, sorted(names)):
            commits[commit.id] = commit
            for name in names:
                wanted.setdefault((commit.id, name), []).append(file.patch)
    for change in removals.in_commits(engine, list(commits.values()), {path for _, path in wanted}):
        for patch in wanted.get((change.change.commit.id, change.diff.old_path), ()):
            yield patch, change


def _between(engine: Engine, file: Shrunk, names: list[str]) -> list[Commit]:
    """The commits that lead from a file's old side to its new one; none if no commit before that has the old side."""
    repo = engine.repo
    tip = file.commit or engine.head
    if not tip:
        return []
    if file.patch.commit and tip.startswith(file.patch.commit):
        return list(history.commits(repo, [tip]).values())
    if not file.patch.old_blob:
        return []
    changes = history.file_changes(repo, history.ids(repo, [tip], "--topo-order", "--", *names), names)
    base = next((each.commit for each in changes if each.new_blob.startswith(file.patch.old_blob)), None)
    return history.log(repo, [tip, f"^{base}"], "--", *names) if base else []
