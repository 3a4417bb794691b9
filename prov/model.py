"""Where a line comes from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

SAME, REFORMATTED, ALTERED = 0, 1, 2  # how a line relates to its predecessor
_REMEMBERED = 8


class Origin(NamedTuple):
    """The tool call that wrote a line, and what has happened to the line since."""

    call: str
    edited: bool = False
    reformatted: bool = False
    recovered: bool = False
    earlier: tuple[str, ...] = ()  # calls whose versions of the line were never committed, newest first
    unseen_edit: bool = False  # it is `edited`, and prov cannot say that a person did that

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> Origin:
        """The origin that was written as a JSON array."""
        call, edited, reformatted, recovered, earlier, *later_fields = fields
        return cls(call, edited, reformatted, recovered, tuple(earlier), *later_fields)

    @property
    def by_agent(self) -> bool:
        return self.call not in _NO_CALL

    def after(self, kind: int) -> Origin:
        """The origin once a person, or a formatter, has changed the line."""
        if kind == SAME or not self.by_agent:
            return self
        return self._replace(edited=True, unseen_edit=False) if kind == ALTERED else self._replace(reformatted=True)

    @property
    def by_person(self) -> bool:
        """Whether a person is known to have typed the line as it stands."""
        return self == HUMAN or (self.edited and not self.unseen_edit)

    def unwitnessed(self) -> Origin:
        """The origin, less any claim that a person typed the line."""
        if self == HUMAN:
            return UNKNOWN
        return self._replace(unseen_edit=True) if self.edited else self

    def replacing(self, previous: Origin | None) -> Origin:
        if previous is None or not previous.by_agent:
            return self
        return self._replace(earlier=(previous.call, *previous.earlier)[:_REMEMBERED])


HUMAN = Origin("human")
UNKNOWN = Origin("unknown")
CARRIED = Origin("carried")  # the line is older than its commit, and its origin was not known when the note was made
_NO_CALL = frozenset(("human", "unknown", "carried"))


class Predecessor(NamedTuple):
    """The line of the previous version that a line continues."""

    path: str
    line: int
    kind: int
    was: int  # the keys of the old line and of the new one
    now: int
    parent: int = 0  # which parent of a merge
