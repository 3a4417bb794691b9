"""Compares lines by their words, to find which old line each altered one was."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from prov.match.layout import core
from prov.match.text import weight, without_layout
from prov.tuning import (
    ALTERED_SHARE_WRAPPED,
    EXTENDED_LINE,
    JUNK_FROM_WORDS,
    LONGEST_LINE,
    MOST_WORDS,
    RECOGNISABLE,
    RENAMED_SHARE,
)

_BRACKETS = b"(){},;\\"  # and the separators that formatters add and remove
_WORD = re.compile(rb"[\w\x80-\xff]+")


class Similar(NamedTuple):
    """A new line and the old line that it resembles, each by its index."""

    new: int
    old: int
    shared_weight: int
    is_piece: bool = False  # the old line was altered and wrapped, and this part of it is untouched


def similar(new: Sequence[bytes], old: Sequence[bytes], least_share: float) -> Iterator[Similar]:
    """The pairs of lines that have at least that share of their weight in common, in order."""
    shared = _shared_weights(new, old)
    best_old: dict[int, int] = {}
    for (index, old_index), _ in shared.most_common():
        best_old.setdefault(index, old_index)
    claimants: dict[int, list[int]] = {}
    for index in sorted(best_old):
        claimants.setdefault(best_old[index], []).append(index)

    for old_index, indexes in claimants.items():
        weights = {index: shared[index, old_index] for index in indexes}
        # A piece of a wrapped line is mostly made of that line's words. A comment that shares one is not.
        pieces = [index for index in indexes if 2 * weights[index] >= weight(new[index])]
        span = range(pieces[0], pieces[-1] + 1) if pieces else range(0)
        span_weight = sum(shared[index, old_index] for index in span)
        if _was_wrapped(len(pieces), new[span.start : span.stop], old[old_index], span_weight):
            for index in span:
                yield Similar(index, old_index, span_weight, _is_untouched_piece(new[index], old[old_index]))
            continue
        best = max(indexes, key=weights.__getitem__)
        if _resembles(new[best], old[old_index], weights[best], least_share):
            yield Similar(best, old_index, weights[best])


def _was_wrapped(claimants: int, lines: Sequence[bytes], old_line: bytes, shared_weight: int) -> bool:
    """Whether several lines, at least half of which resemble an old one most, are that line altered and wrapped."""
    if claimants < 2 or len(lines) > 2 * claimants or shared_weight < RECOGNISABLE:
        return False
    total = weight(old_line[:LONGEST_LINE]) + sum(map(weight, lines))
    return 2 * shared_weight >= ALTERED_SHARE_WRAPPED * total


def _resembles(line: bytes, old_line: bytes, shared_weight: int, least_share: float) -> bool:
    old_weight = weight(old_line[:LONGEST_LINE])
    if shared_weight == old_weight >= EXTENDED_LINE:
        return True  # it was only added to, such as by a comment
    total = old_weight + weight(line[:LONGEST_LINE])
    if shared_weight > 0 and 2 * shared_weight >= least_share * total:
        return True
    return shared_weight >= EXTENDED_LINE and _is_renamed(line, old_line)


def _is_renamed(line: bytes, old_line: bytes) -> bool:
    """Whether two lines differ only in a few names, each changed in the same way throughout, however long they are."""
    if _WORD.sub(b"_", core(line)) != _WORD.sub(b"_", core(old_line)):
        return False
    words = _WORD.findall(line)
    old_words = _WORD.findall(old_line)
    if len(words) != len(old_words):
        return False
    pairs = set(zip(old_words, words, strict=True))
    renamed = [old_word for old_word, word in pairs if old_word != word]
    is_consistent = len(pairs) == len(set(old_words)) == len(set(words))
    return is_consistent and len(renamed) <= RENAMED_SHARE * len(pairs)


def _is_untouched_piece(line: bytes, old_line: bytes) -> bool:
    """Quotes count here, so that a string which has been emptied is a change."""
    return without_layout(line).translate(None, _BRACKETS) in without_layout(old_line).translate(None, _BRACKETS)


def _shared_weights(new: Sequence[bytes], old: Sequence[bytes]) -> Counter[tuple[int, int]]:
    """For each new line and old line, the weight of the words that a diff of all their words pairs."""
    words, line_of = _words(new)
    old_words, old_line_of = _words(old)
    shared: Counter[tuple[int, int]] = Counter()
    if max(len(words), len(old_words)) > MOST_WORDS or set(words).isdisjoint(old_words):
        return shared
    matcher = SequenceMatcher(None, words, old_words, autojunk=len(old_words) > JUNK_FROM_WORDS)
    for start, old_start, size in matcher.get_matching_blocks():
        for step in range(size):
            shared[line_of[start + step], old_line_of[old_start + step]] += weight(words[start + step])
    return shared


def _words(lines: Sequence[bytes]) -> tuple[list[bytes], list[int]]:
    """All the words, and the index of the line that each is in."""
    words: list[bytes] = []
    line_of: list[int] = []
    for index, line in enumerate(lines):
        found = _WORD.findall(line[:LONGEST_LINE])
        words += found
        line_of += [index] * len(found)
    return words, line_of
