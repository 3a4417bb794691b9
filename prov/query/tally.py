"""Counts the lines that calls wrote, over many commits. A line that is moved, edited or picked again counts once."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from prov.model import Origin


class AgentLines(NamedTuple):
    """The lines of one origin that a commit adds to one file."""

    path: str
    origin: Origin
    keys: list[int]


class Tally:
    """Give it the commits oldest first."""

    def __init__(self) -> None:
        self.commits: dict[str, list[str]] = {}  # by call
        self.lines: Counter[tuple[str, str]] = Counter()  # by call and path
        self.first_held: set[tuple[str, str]] = set()  # each call with each commit in which lines of it were counted
        self._copies: dict[tuple[str, int], int] = {}  # by call and line key: the most that one commit has added

    def add(self, commit: str, groups: list[AgentLines]) -> None:
        copies_here: Counter[tuple[str, int]] = Counter()
        for group in groups:
            origin = group.origin
            is_counted_already = origin.call in self.commits and (origin.edited or origin.reformatted)
            if not is_counted_already:
                self._count(commit, group, copies_here)
        for call in {call for group in groups for call in (group.origin.call, *group.origin.earlier)}:
            self.commits.setdefault(call, []).append(commit)

    def keys(self) -> dict[str, list[int]]:
        """By call, those of its lines, each once."""
        found: dict[str, list[int]] = {}
        for call, line_key in self._copies:
            found.setdefault(call, []).append(line_key)
        return found

    def _count(self, commit: str, group: AgentLines, copies_here: Counter[tuple[str, int]]) -> None:
        call = group.origin.call
        for line_key in group.keys:
            line = (call, line_key)
            copies_here[line] += 1
            if copies_here[line] > self._copies.get(line, 0):
                self._copies[line] = copies_here[line]
                self.lines[call, group.path] += 1
                self.first_held.add((call, commit))
