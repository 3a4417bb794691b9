"""What a commit, or the working tree, has deleted from a file, and who did."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from prov.attribution.changeset import Changeset
from prov.attribution.removals.deleted import read
from prov.blame.removals import CommitRemovals
from prov.encoding import decode_line
from prov.git import history
from prov.git.history import Commit
from prov.match.text import runs, runs_of, split, weight
from prov.model import Origin
from prov.query import commit_messages
from prov.query.answers import RemovalJson, timestamp
from prov.query.code import code_at
from prov.query.engine import Engine
from prov.store import index_queries
from prov.store.note import Removal

_MOST_TEXTS = 200  # lines of one removal that an answer quotes


class FileRemovals:
    """One file in one change. Line numbers count in the first parent's version."""

    def __init__(self, engine: Engine, change: Changeset, path: str, removals: Iterable[Removal]) -> None:
        self.engine = engine
        self.change = change
        self.diff = change.diffs[path]
        self._removals = removals

    @cached_property
    def data(self) -> bytes:
        return read(self.change, f"{self.change.first_parent}:{self.diff.old_path}")

    @cached_property
    def lines(self) -> list[bytes]:
        return split(self.data)

    @cached_property
    def _shown_lines(self) -> list[str]:
        """Code is often deleted because it held a secret."""
        return self.engine.redacted_lines([decode_line(line) for line in self.lines])

    @cached_property
    def calls(self) -> dict[int, str]:
        """By line number, the calls that the engine may name. A damaged note may name lines that are not gone."""
        removed = self.diff.removed()
        shown = (removal for removal in self._removals if self.engine.may_show(Origin(removal.call)))
        calls = {number: removal.call for removal in shown for number in removal.numbers if number in removed}
        return calls if calls and self.data else {}

    def recorded(self) -> list[range]:
        """The runs of lines that one call deleted."""
        return list(runs_of(self.calls))

    def unrecorded(self) -> list[range]:
        """The other runs of deleted lines, but for those with no word."""
        deleted = self.change.line_maps[self.diff.path].deleted - self.calls.keys() if self.data else ()
        return [run for run in runs(deleted) if any(map(weight, self.texts(run)))]

    def texts(self, run: range) -> list[bytes]:
        return self.lines[run.start - 1 : run.stop - 1]

    def describe(self, chosen: Iterable[range], *, uncut: bool = False) -> list[RemovalJson]:
        """One for each call that has any of these runs, and one for those with no record; in the file's order."""
        by_call: dict[str | None, list[int]] = {}
        for run in sorted(chosen, key=lambda run: run.start):
            by_call.setdefault(self.calls.get(run.start), []).extend(run)
        most_texts = None if uncut else _MOST_TEXTS
        return [self._describe(call, numbers, most_texts) for call, numbers in by_call.items()]

    def _describe(self, call: str | None, numbers: list[int], most_texts: int | None) -> RemovalJson:
        engine = self.engine
        commit = self.change.commit
        path = self.diff.old_path
        needs_message = commit.id and not call
        return {
            "path": path,
            "ranges": [[run[0], run[-1]] for run in runs(numbers)],
            "lines": len(numbers),
            "text": [self._shown_lines[number - 1] for number in numbers[:most_texts]],
            "whole_file": len(numbers) == len(self.lines) and not self.diff.added(),
            "commit": commit.id or None,
            "subject": engine.redacted(commit.subject) or None,
            "author": commit.author or None,
            "timestamp": timestamp(commit.authored) if commit.id else None,
            "origin": engine.describe_call(Origin(call), code_at(path, self.lines, numbers)) if call else None,
            "commit_message": commit_messages.of_commits(engine, [commit.id])[commit.id] if needs_message else None,
        }


def in_commits(engine: Engine, commits: Sequence[Commit], paths: Collection[str] = ()) -> Iterator[FileRemovals]:
    """For each commit in turn, the files that it changed: those that have or had one of these paths, or else all."""

    def matters(path: str) -> bool:
        return path in paths if paths else engine.index.has(path)

    commits = [commit for commit in commits if len(commit.parents) == 1]
    for commit, by_parent in zip(commits, history.diffs(engine.repo, commits, matters, as_blame=True), strict=True):
        removals = CommitRemovals(engine.index, commit, by_parent)
        for path, diff in removals.change.diffs.items():
            if not paths or path in paths or diff.old_path in paths:
                yield FileRemovals(engine, removals.change, path, removals.of_file(path))


def by_agents(engine: Engine, commits: Sequence[Commit]) -> Iterator[FileRemovals]:
    """The files from which recorded calls have deleted lines in these commits."""
    oldest = index_queries.oldest_removal(engine.index)
    ids = [commit.id for commit in commits]
    complete = {oid for oid, header in engine.index.headers(ids).items() if header.complete and not header.sources}
    without_any = complete - index_queries.commits_with_removals(engine.index, complete)
    possible = [each for each in commits if max(each.authored, each.committed) >= oldest and each.id not in without_any]
    return (file for file in in_commits(engine, possible) if file.calls)
