"""What attribution asks about committed lines. `prov.blame` answers, and itself builds on attribution."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from prov.git.history import Position
from prov.model import Origin, Predecessor

Place = tuple[str, str]  # a commit, and a path in it


class Found(NamedTuple):
    commit: str  # as `git blame` names it
    origin: Origin
    position: Position  # where the origin was read


class Blame(Protocol):
    def at(self, commit: str, path: str, lines: Collection[int]) -> dict[int, Found]:
        """The origins of some lines of a file in a commit."""

    def through(
        self, predecessors: Mapping[int, Predecessor], parents: Sequence[str], author: Origin
    ) -> dict[int, Origin]:
        """The origins of lines that continue lines of a parent. `author` gets those that alter no agent's line."""


def by_place(predecessors: Mapping[int, Predecessor], parents: Sequence[str]) -> dict[Place, dict[int, Predecessor]]:
    """Predecessors, by the commit and the file that they are in."""
    groups: dict[Place, dict[int, Predecessor]] = {}
    for number, predecessor in predecessors.items():
        place = (parents[predecessor.parent], predecessor.path)
        groups.setdefault(place, {})[number] = predecessor
    return groups
