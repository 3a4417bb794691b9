"""What some turns wrote and deleted, and in which commits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prov.git import history
from prov.model import Origin
from prov.query.deleted_counts import deleted_counts
from prov.query.engine import Engine
from prov.query.follow.answers import Reach
from prov.query.tally import AgentLines, Tally
from prov.store.conversation_queries import Use
from prov.store.note import Mark


class NotedFile(NamedTuple):
    """The lines that the turns have in one file of one commit."""

    commit: str
    path: str
    marks: dict[int, Mark]  # by line number


class Written:
    """Counts are by call and path."""

    def __init__(self, engine: Engine, uses: Sequence[Use]) -> None:
        self._engine = engine
        noted = [use for use in uses if use.commit]
        self._headers = engine.index.headers({use.commit for use in noted})
        self.reach = _reach(engine, self._headers)
        self.files = self._noted_files(noted)
        self._tally = self._count()
        self.lines = self._tally.lines
        removed = (((use.call, use.path), use.removed) for use in noted)
        self.deleted = deleted_counts(engine, removed, {use.path for use in uses if not use.commit})

    def own_commits(self, uses: Iterable[Use]) -> set[str]:
        """Those that brought these changes in, and their copies; not those that only move or edit the lines."""
        noted = [use for use in uses if use.commit]
        own = [use for use in noted if use.removed or (use.call, use.commit) in self._tally.first_held]
        times = {self._headers[use.commit].authored for use in own}  # a rebase or a cherry-pick keeps this
        return {use.commit for use in noted if self._headers[use.commit].authored in times}

    def _noted_files(self, uses: Sequence[Use]) -> list[NotedFile]:
        calls = {use.call for use in uses}
        files = []
        for commit, path in dict.fromkeys((use.commit, use.path) for use in uses):
            file = self._engine.index.files(self._headers[commit].id, path)[path]
            marks = {number: mark for number, mark in file.marks().items() if mark.origin.call in calls}
            files.append(NotedFile(commit, path, marks))
        return files

    def _count(self) -> Tally:
        groups: dict[str, list[AgentLines]] = {}
        for file in self.files:
            keys: dict[Origin, list[int]] = {}
            for mark in file.marks.values():
                keys.setdefault(mark.origin, []).append(mark.key)
            groups.setdefault(file.commit, []).extend(AgentLines(file.path, *each) for each in keys.items())

        def age(commit: str) -> tuple[int, int]:
            """An amended commit has the time of the one that it replaces, and may have edited its lines."""
            changed = (group for group in groups[commit] if group.origin.edited or group.origin.reformatted)
            return self._headers[commit].authored, sum(len(group.keys) for group in changed)

        tally = Tally()
        for commit in sorted(groups, key=age):
            tally.add(commit, groups[commit])
        return tally


def _reach(engine: Engine, commits: Iterable[str]) -> dict[str, Reach]:
    reach: dict[str, Reach] = dict.fromkeys(commits, "none")
    in_head = history.ancestors(engine.repo, reach, engine.head) if engine.head else set()
    for commit in history.reachable(engine.repo, reach.keys() - in_head):
        reach[commit] = "branch"
    for commit in in_head:
        reach[commit] = "head"
    return reach
