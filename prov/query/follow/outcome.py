"""What came of some turns: their commits and files, and which of their lines are alive."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial

from prov.git import history
from prov.match.text import runs
from prov.query.answers import timestamp
from prov.query.engine import Engine, Line
from prov.query.follow.alive import alive
from prov.query.follow.answers import AliveFileJson, ChangedFileJson, OutcomeJson, TurnCommitJson
from prov.query.follow.written import Written
from prov.query.squashes import in_squash
from prov.store.conversation_queries import Use


class Outcomes:
    """Reads and blames once for all the `uses`, and then answers for any part of them."""

    def __init__(self, engine: Engine, uses: Sequence[Use]) -> None:
        self._engine = engine
        self._in_squash = cache(partial(in_squash, engine))
        self._written = Written(engine, uses)
        self._alive: dict[str, list[tuple[str, Line]]] = {}  # by call, each with its path
        for path, lines in alive(engine, uses, self._written).items():
            for line in lines:
                self._alive.setdefault(line.origin.call, []).append((path, line))
        blamed = {line.commit for lines in self._alive.values() for _, line in lines if line.commit}
        self._commits = history.commits(engine.repo, blamed | self._written.reach.keys())
        boundary = history.shallow(engine.repo)
        self._cut_off = self._written.reach.keys() - (self._commits.keys() - boundary) if boundary else set()

    def of(self, uses: Sequence[Use]) -> OutcomeJson:
        calls = dict.fromkeys(use.call for use in uses)
        places = [place for call in calls for place in self._alive.get(call, ())]
        lines = [line for _, line in places]
        files = self._files(uses, places)
        return {
            "commits": self._commits_of(uses),
            "files": files,
            "alive": _alive_files(places),
            "totals": {
                "written": max(sum(file["written"] for file in files), len(lines)),  # a formatter may split lines
                "deleted": sum(file["deleted"] for file in files),
                "alive": len(lines),
                "edited": sum(line.origin.edited for line in lines),
                "uncommitted": sum(line.commit is None for line in lines),
            },
            "shallow": any(use.commit in self._cut_off for use in uses),
        }

    def _files(self, uses: Sequence[Use], places: Iterable[tuple[str, Line]]) -> list[ChangedFileJson]:
        changes = {(use.call, use.path) for use in uses}
        staged = {use.path for use in uses if not use.commit}
        written = Counter(path for path, line in places if line.commit is None and not line.step)
        deleted: Counter[str] = Counter()
        for call, path in changes:
            written[path] += self._written.lines[call, path]
            deleted[path] += self._written.deleted[call, path]
        paths = [path for path in sorted(written) if written[path] or deleted[path] or path in staged]
        return [{"path": path, "written": written[path], "deleted": deleted[path]} for path in paths]

    def _commits_of(self, uses: Sequence[Use]) -> list[TurnCommitJson]:
        """A commit that nothing reaches is given only for a call that has no other."""
        by_call: dict[str, list[Use]] = {}
        for use in uses:
            by_call.setdefault(use.call, []).append(use)
        ids = {commit for call, own in by_call.items() for commit in self._commits_of_call(call, own)}
        commits = [self._commits[commit] for commit in ids & self._commits.keys()]
        position = {use.commit: number for number, use in enumerate(uses)}  # orders those of one second
        commits.sort(key=lambda commit: (commit.authored, position.get(commit.id, len(uses)), commit.id))
        return [self._commit_json(commit) for commit in commits]

    def _commits_of_call(self, call: str, uses: Sequence[Use]) -> set[str]:
        reach = self._written.reach
        own = self._written.own_commits(uses)
        reached = {commit for commit in own if reach[commit] != "none"}
        if any(reach[commit] == "head" for commit in own):
            return reached
        # Its lines may have come in by a squash, with a note or without.
        noted = [use.commit for use in uses if reach.get(use.commit) == "head"]
        blamed = [line.commit for _, line in self._alive.get(call, ()) if line.commit]
        squashed = min(noted + blamed, key=lambda commit: self._commits[commit].authored, default=None)
        squashed = squashed or self._overwritten_squash(uses)
        return reached | {squashed} if squashed else reached or own

    def _overwritten_squash(self, uses: Sequence[Use]) -> str | None:
        largest = max(uses, key=lambda use: use.lines)
        found = self._in_squash(largest.turn, largest.commit, largest.path) if largest.lines else None
        if not found:
            return None
        if found["commit"] not in self._commits:
            self._commits |= history.commits(self._engine.repo, [found["commit"]])
        return found["commit"]

    def _commit_json(self, commit: history.Commit) -> TurnCommitJson:
        return {
            "id": commit.id,
            "subject": self._engine.redacted(commit.subject),
            "author": commit.author,
            "timestamp": timestamp(commit.authored),
            "reach": self._written.reach.get(commit.id, "head"),
        }


def _alive_files(places: Iterable[tuple[str, Line]]) -> list[AliveFileJson]:
    numbers: dict[str, list[int]] = {}
    for path, line in places:
        numbers.setdefault(path, []).append(line.number)
    return [
        {"path": path, "lines": len(own), "ranges": [[run[0], run[-1]] for run in runs(own)]}
        for path, own in sorted(numbers.items())
    ]
