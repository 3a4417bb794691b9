"""The nouns of an answer: where a line comes from, and which line it continues."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

_MOST_EARLIER = 8  # calls that an origin remembers


class Relation(IntEnum):
    """How a line relates to its predecessor."""

    SAME = 0
    REFORMATTED = 1
    ALTERED = 2


SAME = Relation.SAME
REFORMATTED = Relation.REFORMATTED
ALTERED = Relation.ALTERED


class Origin(NamedTuple):
    """The tool call that wrote a line, and what has happened to the line since.

    Where no call did, it is one of `HUMAN`, `UNKNOWN` and `CARRIED`.
    """

    call: str
    edited: bool = False
    reformatted: bool = False
    recovered: bool = False  # it was found by content, after a rewrite that no hook announced
    earlier: tuple[str, ...] = ()  # calls whose versions of the line were never committed, newest first
    unseen_edit: bool = False  # it is `edited`, and prov cannot say that a person did that

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> "Origin":
        """The origin that was written as a JSON array."""
        call, edited, reformatted, recovered, earlier, *later_fields = fields
        return cls(call, edited, reformatted, recovered, tuple(earlier), *later_fields)

    @property
    def by_agent(self) -> bool:
        return self.call not in _NO_CALL

    @property
    def by_person(self) -> bool:
        """Whether a person is known to have typed the line as it stands."""
        return self == HUMAN or (self.edited and not self.unseen_edit)

    def after(self, kind: Relation) -> "Origin":
        """The origin once a person, or a formatter, has changed the line."""
        if kind == SAME or not self.by_agent:
            return self
        if kind == ALTERED:
            return self._replace(edited=True, unseen_edit=False)
        return self._replace(reformatted=True)

    def unwitnessed(self) -> "Origin":
        """The origin, less any claim that a person typed the line."""
        if self == HUMAN:
            return UNKNOWN
        if self.edited:
            return self._replace(unseen_edit=True)
        return self

    def replacing(self, previous: "Origin | None") -> "Origin":
        """The origin of a line that has taken the place of another, which it then remembers."""
        if previous is None or not previous.by_agent:
            return self
        earlier = (previous.call, *previous.earlier)
        return self._replace(earlier=earlier[:_MOST_EARLIER])


HUMAN = Origin("human")
UNKNOWN = Origin("unknown")
CARRIED = Origin("carried")  # the line is older than its commit, and its origin was not known when the note was made
_NO_CALL = frozenset(origin.call for origin in (HUMAN, UNKNOWN, CARRIED))


class Predecessor(NamedTuple):
    """The line of the previous version that a line continues."""

    path: str
    line: int
    kind: Relation
    old_key: int
    new_key: int
    parent: int = 0  # which parent of a merge, or which of a turn's earlier changes
