r"""What all rules search with.

Hooks run the rules on every prompt and command, and importing `re` costs more than all the rest of that work. So a
rule first looks for a literal, and loads its pattern only then. Every pattern gives up within a bounded distance or
consumes what it has read, which keeps the time linear. `\0` stands for text that is redacted already.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

    Span = tuple[str, int, int]  # a kind, a start and an end

DIGITS = "0123456789"
ALNUM = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + DIGITS

_compiled: dict[str, re.Pattern[str]] = {}


def pattern(source: str) -> re.Pattern[str]:
    if source not in _compiled:
        import re

        _compiled[source] = re.compile(source, re.ASCII)
    return _compiled[source]


def matches(source: str, value: str) -> bool:
    return pattern(source).match(value) is not None


def occurrences(text: str, literal: str) -> Iterator[int]:
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + 1)


def length(text: str, signs: str) -> int:
    """How far the text goes on in letters, digits and these signs."""
    for index, character in enumerate(text):
        if not (character.isalnum() or character in signs):
            return index
    return len(text)


def only(value: str, characters: str) -> bool:
    return not value.strip(characters)


def has_any(value: str, characters: str) -> bool:
    return not set(value).isdisjoint(characters)


def stencil(characters: str) -> bytes:
    """A table for `masked` that turns these characters into `x`, and all others into spaces."""
    table = bytearray(b" " * 256)
    for byte in characters.encode():
        table[byte] = ord("x")
    return bytes(table)


def masked(text: str, table: bytes) -> bytes:
    """A byte for each character, so that positions hold. What is not ASCII counts as none of them."""
    if table[ord("?")] != ord(" ") and not text.isascii():
        text = "".join(character if character.isascii() else " " for character in text)  # else it would become a `?`
    return text.encode("ascii", "replace").translate(table)
