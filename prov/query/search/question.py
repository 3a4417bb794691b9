"""Reads what was typed into the terms that are sought."""

from __future__ import annotations

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from prov.encoding import well_formed
from prov.errors import ProvError
from prov.store.search_text import any_of, is_unspaced, spaced, without_humps

_MOST_WORDS = 50  # each takes a query or two
_MOST_TERMS = 150  # words of Chinese or Japanese cannot be counted
_QUOTED = re.compile('["\u201c]([^"\u201c\u201d]*)["\u201d]')
_TOKEN = re.compile(r"[^\W_]+")
_CONTRACTION = re.compile("(?<=[a-z])['\u2019](?:s|ll|re|ve|d|m)\\b|\\b[a-z]+n['\u2019]t\\b", re.I)
# The words of English that shape a question, and say nothing of its subject.
_SMALL = """
    a about after again all already also an and any are as at be because been before being both but by can could did do
    does doing each for from had has have here how i if in instead into is it its just may me might must my no not now
    of on only or our over rather should since so some still such than that the their them then there these they this
    those to too us very was we were what when where which while who why will with would you your
"""
_SMALL_WORDS = frozenset(_SMALL.split())


class Question(NamedTuple):
    """Each term is an expression for FTS5."""

    phrases: list[str]  # those in quotes, which a hit must have
    words: list[str]  # with the phrases
    hints: list[str]  # the parts of names, and neighbouring words as a phrase


def parse(text: str) -> Question:
    text = well_formed(text)
    quoted = [phrase for phrase in _QUOTED.findall(text) if _TOKEN.search(phrase)]
    typed = [word for word in _QUOTED.sub(" ", text).split() if _TOKEN.search(word)]
    if not 1 <= len(quoted) + len(typed) <= _MOST_WORDS:
        raise ProvError(f"give 1 to {_MOST_WORDS} words to search for, with a letter or digit in them")

    words = [tokens for word in typed for tokens in _words_in(_CONTRACTION.sub("", word))]
    telling = [tokens for tokens in words if not _is_small(tokens)]
    if not telling and not quoted:
        telling = [tokens for word in typed for tokens in _words_in(word)]
    phrases = [any_of([spaced(phrase)]) for phrase in quoted]
    terms = list(dict.fromkeys([*phrases, *map(_spellings, telling)]))
    hints = [hint for hint in dict.fromkeys(_hints(telling)) if hint not in terms]
    return Question(phrases, terms[:_MOST_TERMS], hints[:_MOST_TERMS])


def telling_words(text: str) -> list[str]:
    """Those of the typed words that are worth marking in a hit."""
    words = re.findall(r"\w+", _CONTRACTION.sub("", text))
    return [word for word in words if word.lower() not in _SMALL_WORDS] or words


def _words_in(typed: str) -> list[list[str]]:
    """The tokens of each word. In a script without spaces, any two neighbouring characters may be one."""
    words: list[list[str]] = []
    for is_run, group in groupby(_tokens(typed), key=is_unspaced):
        tokens = list(group)
        if is_run and len(tokens) > 1:
            words += map(list, pairwise(tokens))
        else:
            words.append(tokens)
    return words


def _tokens(text: str) -> list[str]:
    """Cut at ASCII's punctuation alone, since a vowel sign of Hindi is no letter to Python."""
    pieces = re.split(r"[\x00-/:-@\[-`{-\x7f\s]+", spaced(text))
    return [piece for piece in pieces if _TOKEN.search(piece)]


def _is_small(tokens: list[str]) -> bool:
    return len(tokens) == 1 and tokens[0].lower() in _SMALL_WORDS


def _parts(tokens: list[str]) -> list[str]:
    return without_humps(" ".join(tokens)).lower().split()


def _spellings(tokens: list[str]) -> str:
    """`retry_limit`, `retryLimit` and "retry-limit" find each other."""
    return any_of([" ".join(tokens).lower(), " ".join(_parts(tokens)), *_joined(tokens)])


def _joined(tokens: list[str]) -> list[str]:
    is_name = all(token.isascii() and token.isalpha() for token in tokens)
    return ["".join(tokens).lower()] if is_name else []


def _hints(words: list[list[str]]) -> list[str]:
    """Words that stand together in a question count for more where they stand together in a turn."""
    hints = []
    for tokens in words:
        if not is_unspaced(tokens[0]):
            hints += [any_of([part]) for part in _parts(tokens) if part.isalpha() and part not in _SMALL_WORDS]
    for first, second in pairwise(words):
        overlap = is_unspaced(first[-1]) and first[-1] == second[0]
        hints.append(any_of([" ".join(_parts([*first, *second[overlap:]]))]))
    return hints
