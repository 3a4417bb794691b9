"""The code that turns wrote or deleted. Notes hold no source text, so it is read from git, or from staged edits."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Container, Iterable

from prov.encoding import decode
from prov.git import history, merges
from prov.match.diff import Diff, between
from prov.match.text import key
from prov.store import db as staging
from prov.store import search_sources
from prov.store.index import Index
from prov.store.search import StagedEdit
from prov.store.search_sources import StagedChange, Use

_MOST_LINES = 1000  # of one file in one change; more are generated
_LONGEST_LINE = 1000  # bytes; likewise
_LONGEST_MESSAGE = 4000  # characters; a longer one lists many changes, and says little of any one
_TRAILERS = re.compile(r"\n\n(?:[\w-]+: .*\n)+\Z")


class CommittedCode:
    """Reads some uses' commits: the messages of all that are here, and the code of the `recent` ones."""

    def __init__(self, index: Index, uses: Collection[Use], recent: Container[str]) -> None:
        self._index = index
        self._code: dict[Use, str] = {}
        by_commit: dict[str, list[Use]] = defaultdict(list)
        for use in uses:
            by_commit[use.commit].append(use)
        commits = history.commits(index.repo, by_commit)
        messages = merges.messages(index.repo, list(commits))
        self.messages = {oid: _gist(text) for oid, text in messages.items()}

        batch = [commit._replace(parents=commit.parents[:1]) for commit in commits.values() if commit.id in recent]
        paths = {use.path for use in uses}
        for commit, (diffs,) in zip(batch, history.diffs(index.repo, batch, paths.__contains__), strict=True):
            by_path = {diff.path: diff for diff in diffs}
            for use in by_commit[commit.id]:
                if use.path in by_path:
                    self._code[use] = self._code_in(by_path[use.path], use)

    def code(self, use: Use) -> str:
        return self._code.get(use, "")

    def _code_in(self, diff: Diff, use: Use) -> str:
        file = search_sources.file_of(self._index, use)
        written = [run for run in file.runs if run.origin.call in use.calls]
        removals = [removal for removal in file.removals if removal.call in use.calls]
        added = diff.added()
        removed = diff.removed() if removals else {}
        lines = [added.get(number) for run in written for number in range(run.start, run.start + run.size)]
        lines += [removed.get(number) for removal in removals for number in removal.numbers]
        return _as_text(lines)


def staged_edit(db: sqlite3.Connection, change: StagedChange) -> tuple[StagedEdit, str]:
    """What is needed to find an uncommitted edit's lines again, and its code."""
    diff = between(change.path, staging.get_text(db, change.before) or b"", staging.get_text(db, change.after) or b"")
    added = diff.added()
    if change.earned is not None:
        earned = set(map(int, change.earned.split()))
        added = {number: text for number, text in added.items() if number in earned}
    removed = [] if added else list(diff.removed().values())
    prints = [(number, key(text)) for number, text in added.items()]
    return StagedEdit(change.path, prints, len(removed)), _as_text([*added.values(), *removed])


def _as_text(lines: Iterable[bytes | None]) -> str:
    """No line is cut short, since redaction might not know half a secret."""
    kept = [line.strip() for line in lines if line and len(line) <= _LONGEST_LINE]
    return decode(b"\n".join(kept[:_MOST_LINES]))


def _gist(message: str) -> str:
    """A commit's message without its trailers. Of a long one, the first lines."""
    if len(message) > _LONGEST_MESSAGE:
        return message[:_LONGEST_MESSAGE].rpartition("\n")[0]
    return _TRAILERS.sub("", message)
