"""The stored form of a prompt's context: paragraphs under English headings. Only this module reads it back.

Notes hold the text, so the headings cannot change.
"""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

_SEPARATOR = "\n\n"


class Heading(StrEnum):
    """What opens a quote from an earlier turn."""

    REQUEST = "The request: "
    PROPOSAL = "The agent proposed: "
    # Under these headings, the first release quoted whatever came before any short prompt.
    UNCHECKED_REQUEST = "Earlier request: "
    UNCHECKED_REPLY = "The agent had said: "


class Part(NamedTuple):
    heading: Heading | None  # None for what a context says of its own turn: a command's text, a plan's title
    body: str

    @property
    def text(self) -> str:
        """The part as it is stored and shown."""
        return (self.heading or "") + self.body


def parse(context: str) -> list[Part]:
    """A stored context as one part or more. `join` gives the same text back."""
    any_heading = "|".join(Heading)
    return [_part(text) for text in re.split(f"{_SEPARATOR}(?={any_heading})", context)]


def _part(text: str) -> Part:
    for heading in Heading:
        if text.startswith(heading):
            return Part(heading, text.removeprefix(heading))
    return Part(None, text)


def join(parts: Iterable[Part]) -> str:
    return _SEPARATOR.join(part.text for part in parts)


def split_at(parts: Sequence[Part], heading: Heading) -> tuple[Sequence[Part], Sequence[Part]]:
    """The parts before the first one under `heading`, and the rest."""
    for index, part in enumerate(parts):
        if part.heading is heading:
            return parts[:index], parts[index:]
    return parts, []
