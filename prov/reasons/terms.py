"""The words of code and of prose, in a form in which they can be compared."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r"\w+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ENDING = re.compile(r"(?:ations?|ing|ed|ies|es|s|ly|e|y)$")
_STEM = 6  # letters that two forms of one word are taken to have in common
_UNSPACED_FROM = "\u2e80"  # Chinese, Japanese and Korean are compared by pairs of characters
# The small words of English, and the keywords that most languages share.
_UNTELLING = """
    a about add after again all already also an and any are as at be because been before being both but by can could
    did do does doing done each for from get going good had has have here how i if in into is it its just let like ll
    make may me might more must my need no not now of ok on one only or other our out over re s see should since so
    some still such t than that the their them then there these they this those to too up us use using ve very want
    was way we were what when where which while who why will with would yes you your
    bool break case catch class const continue def elif else end err export false fmt fn func function import int
    len new nil none null pub public range return self static str string struct true try var void
"""
_STOP_WORDS = frozenset(_UNTELLING.split())


class Terms(NamedTuple):
    words: frozenset[str]  # stems, and the parts of names: `retryLimit` gives "retr" and "limit"; and numbers
    names: frozenset[str]  # whole names of several parts, which no prose holds by chance

    @classmethod
    def of(cls, text: str) -> Terms:
        words: set[str] = set()
        names = set()
        for token in set(_TOKEN.findall(text)):
            stems, name = _analyse(token)
            words.update(stems)
            if name:
                names.add(name)
        return cls(frozenset(words), frozenset(names))


class Code(NamedTuple):
    """The lines that are to be explained, and the code around them."""

    lines: Terms
    around: Terms  # with the file's name

    @classmethod
    def of(cls, path: str, lines: Iterable[str], around: Iterable[str] = ()) -> Code:
        name = path.rpartition("/")[2].partition(".")[0]
        return cls(Terms.of("\n".join(lines)), Terms.of("\n".join([name, *around])))


@lru_cache(maxsize=1 << 15)
def _analyse(token: str) -> tuple[tuple[str, ...], str]:
    """A token's stems, and the token itself if it is a name."""
    if max(token) >= _UNSPACED_FROM:
        return tuple(token[at : at + 2] for at in range(len(token) - 1)), ""
    if token.isdigit():
        return (token,) if token not in ("0", "1") else (), ""
    pieces = _PIECE.findall(token) if token.isascii() else token.split("_")
    words = [piece.lower() for piece in pieces if len(piece) > 1]
    stems = tuple(_stem(word) for word in words if word not in _STOP_WORDS)
    return stems, token.lower() if len(words) > 1 else ""


def _stem(word: str) -> str:
    stem = _ENDING.sub("", word)
    return (stem if len(stem) > 2 else word)[:_STEM]
