"""Passages that compete to explain some code, and how much each has in common with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import log, log1p

from prov.reasons import weights
from prov.reasons.terms import Code, Terms

_IMAGINED = 20  # passages that a pool is taken to have besides its own, so that no word seems common in a small one
_UNCOVERED = 2  # words that a passage is taken to have besides its own, so that a short one is not covered by chance
_MOST_ALIKE = 0.6  # the share of a passage's words that a better one may have too


class Pool:
    """Passages are known by their numbers. A word that many of them have says little."""

    def __init__(self, terms: Sequence[Terms]) -> None:
        self.terms = terms
        self._holders: dict[str, list[int]] = {}
        for number, each in enumerate(terms):
            for word in each.words:
                self._holders.setdefault(word, []).append(number)

    def overlap(self, words: Iterable[str]) -> Counter[int]:
        """For each passage with some of these words, their weight. The rarest weigh 1."""
        size = len(self.terms) + _IMAGINED
        found: Counter[int] = Counter()
        for word in sorted(words):  # so that the sums are the same in every run
            holders = self._holders.get(word, ())
            rarity = log(size / (len(holders) + 1)) / log(size / 2)
            for number in holders:
                found[number] += rarity  # type: ignore[assignment]
        return found

    def fit(self, code: Code) -> dict[int, float]:
        """What each passage gains from the very lines that are asked about."""
        with_lines = self.overlap(code.lines.words)
        words = code.lines.words | code.around.words
        gains = {}
        for number in self.overlap(words):
            own = self.terms[number].words
            covered = len(own & words) / (len(own) + _UNCOVERED)
            gains[number] = weights.WITH_LINES * log1p(with_lines[number]) + weights.COVERED * covered
        return gains

    def best(self, scores: dict[int, float]) -> Iterator[int]:
        """The passages that are good enough to show, best first, without those that repeat a better one."""
        kept: list[frozenset[str]] = []
        least = weights.LEAST_SHOWN
        for number in sorted(scores, key=lambda each: -scores[each]):
            if scores[number] < least:
                return
            words = self.terms[number].words
            is_repeat = any(len(words & other) > _MOST_ALIKE * min(len(words), len(other)) for other in kept)
            if not is_repeat or scores[number] >= weights.CHOSEN_WITH_OTHERS:
                kept.append(words)
                least = max(least + weights.FOR_EACH_SHOWN, min(scores[number], weights.SURE) - weights.BEHIND_BEST)
                yield number
