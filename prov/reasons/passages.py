"""Cuts a message into passages: a sentence or two of prose, or an item of a list. Each is a part of it, unchanged."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prov.privacy.context import ITEM

_LONGEST = 280  # characters; three or four rows of a terminal
_SHORTEST = 16
_FENCE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.M | re.S)
_BULLET = re.compile(r"^[ \t]*(?:[-*•>]\s+)+")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\d)[.?!]+[*)\"]*\s+|[。\uff1f\uff01]")


class Passage(NamedTuple):
    text: str
    heading: str = ""  # the nearest one above it
    item: str = ""  # the number or letter of the list's item that it is in
    opens_item: bool = False


def split(message: str, is_filler: Callable[[str], bool]) -> list[Passage]:
    """Code blocks are left out, and so are the sentences that are filler."""
    passages = []
    heading = ""
    item = ""
    for label, paragraph in _paragraphs(_FENCE.sub("\n\n", message) if "```" in message else message):
        if paragraph.startswith("#"):
            heading = paragraph
        item = label or item
        for number, text in enumerate(filter(_is_long_enough, _pieces(paragraph, is_filler))):
            passages.append(Passage(text, heading, item, opens_item=bool(label) and not number))
    return passages


def _is_long_enough(text: str) -> bool:
    return len(text.encode(errors="replace")) >= _SHORTEST  # in bytes, since a Chinese character says more


def _paragraphs(text: str) -> Iterator[tuple[str, str]]:
    """Each line's label in a list, if it has one, and the line. One that goes on with a sentence is joined to that."""
    label = ""
    paragraph = ""
    for line in text.split("\n"):
        content = _BULLET.sub("", line).strip()
        is_wrapped = (paragraph[-1:].isalnum() or paragraph.endswith(",")) and not paragraph.startswith("#")
        if is_wrapped and content[:1].islower() and content == line.strip() and not ITEM.match(line):
            paragraph += "\n" + line.rstrip()
            continue
        if paragraph:
            yield label, paragraph
        item = ITEM.match(line)
        label = item[1].lower() if item else ""
        paragraph = content
    if paragraph:
        yield label, paragraph


def _pieces(paragraph: str, is_filler: Callable[[str], bool]) -> Iterator[str]:
    """Runs of as many sentences as fit."""
    piece = ""
    for sentence in _sentences(paragraph):
        if is_filler(sentence):
            yield piece.strip()
            piece = ""
        elif len(piece + sentence.rstrip()) > _LONGEST:
            yield piece.strip()
            piece = sentence
        else:
            piece += sentence
    yield piece.strip()


def _sentences(paragraph: str) -> Iterator[str]:
    """Each with the space after it. One that is too long is cut between words."""
    start = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(paragraph)), len(paragraph)]:
        while end - start > _LONGEST:
            cut = paragraph.rfind(" ", start, start + _LONGEST) + 1 or start + _LONGEST
            yield paragraph[start:cut]
            start = cut
        yield paragraph[start:end]
        start = end
