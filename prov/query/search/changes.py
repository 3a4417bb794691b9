"""The code that turns wrote or deleted. Notes hold no source text, so it is read from git, or from staged edits."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping

from prov.encoding import decode_line
from prov.git import history, merges
from prov.match.diff import ADDED, REMOVED, Diff, between
from prov.match.follow import follow
from prov.match.text import key
from prov.query.engine import Engine
from prov.store import db as staging
from prov.store import search_sources
from prov.store.search import StagedEdit
from prov.store.search_sources import StagedChange, Use

_MOST_LINES = 1000  # of one file in one change; more are generated
_LONGEST_LINE = 1000  # bytes; likewise
_AROUND = 3  # lines, as a diff has them
_ENCODED = re.compile(r"[\"'#/* ]*+(?=[^\s\d]*\d)[A-Za-z\d+/=]{40,}(?:\\n)?[\"',;+ \\]*")  # a row of base64
_LONGEST_MESSAGE = 4000  # characters; a longer one lists many changes, and says little of any one
_TRAILERS = re.compile(r"\n\n(?:[\w-]+: .*\n)+\Z")


class CommittedCode:
    """Reads some uses' commits: the messages of all that are here, and the code of the `recent` ones."""

    def __init__(self, engine: Engine, uses: Collection[Use], recent: Container[str]) -> None:
        self._engine = engine
        self._code: dict[Use, str] = {}
        by_commit: dict[str, list[Use]] = defaultdict(list)
        for use in uses:
            by_commit[use.commit].append(use)
        commits = history.commits(engine.repo, by_commit)
        messages = merges.messages(engine.repo, list(commits))
        self.messages = {oid: engine.redacted(_gist(text)) for oid, text in messages.items()}

        batch = [commit._replace(parents=commit.parents[:1]) for commit in commits.values() if commit.id in recent]
        paths = {use.path for use in uses}
        for commit, (diffs,) in zip(batch, history.diffs(engine.repo, batch, paths.__contains__), strict=True):
            by_path = {diff.path: diff for diff in diffs}
            for use in by_commit[commit.id]:
                if use.path in by_path:
                    self._code[use] = self._code_in(by_path[use.path], use)

    def code(self, use: Use) -> str:
        return self._code.get(use, "")

    def _code_in(self, diff: Diff, use: Use) -> str:
        file = search_sources.file_of(self._engine.index, use)
        written = [run for run in file.runs if run.origin.call in use.calls]
        removals = [removal for removal in file.removals if removal.call in use.calls]
        added = [number for run in written for number in range(run.start, run.start + run.size)]
        return _as_text(self._engine, diff, added, [number for removal in removals for number in removal.numbers])


def staged_edit(engine: Engine, db: sqlite3.Connection, change: StagedChange) -> tuple[StagedEdit, str]:
    """What is needed to find an uncommitted edit's lines again, and its code."""
    diff = between(change.path, staging.get_text(db, change.before) or b"", staging.get_text(db, change.after) or b"")
    added = diff.added()
    deleted: set[int] = set()
    if change.earned is not None:  # someone else may have been at the file
        earned = set(map(int, change.earned.split()))
        added = {number: text for number, text in added.items() if number in earned}
    elif diff.removed():
        deleted = follow([diff])[0].deleted
    prints = [(number, key(text)) for number, text in added.items()]
    return StagedEdit(change.call, change.path, prints), _as_text(engine, diff, added, sorted(deleted))


def _as_text(engine: Engine, diff: Diff, added: Iterable[int], deleted: Iterable[int]) -> str:
    """Some lines of a diff, by their new and their old numbers."""
    rows = list(diff.numbered())
    after = {number: text for sign, _, number, text in rows if sign != REMOVED}
    before = {number: text for sign, number, _, text in rows if sign != ADDED}
    lines = _shown(engine, after, added) + _shown(engine, before, deleted)
    return "\n".join(lines[:_MOST_LINES])


def _shown(engine: Engine, lines: Mapping[int, bytes], numbers: Iterable[int]) -> list[str]:
    """No line is cut short or redacted without its neighbours, since redaction might not know half a secret.

    A key may be longer than that, and nobody searches for its rows, so those are left out.
    """
    short = {number: line for number, line in lines.items() if len(line) <= _LONGEST_LINE}
    wanted = [number for number in numbers if short.get(number)][:_MOST_LINES]
    near = sorted(short.keys() & {number + step for number in wanted for step in range(-_AROUND, _AROUND + 1)})
    texts = dict(zip(near, engine.redacted_lines([decode_line(short[number]) for number in near]), strict=True))
    return [texts[number].strip() for number in wanted if not _ENCODED.fullmatch(texts[number].strip())]


def _gist(message: str) -> str:
    """A commit's message without its trailers. Of a long one, the first lines."""
    if len(message) > _LONGEST_MESSAGE:
        return message[:_LONGEST_MESSAGE].rpartition("\n")[0]
    return _TRAILERS.sub("", message)
