"""Puts turns in order of how well they answer a question.

A turn's score is the sum of three, each made of the question's terms: for the turn, for its best passage, and for its
conversation, which may have each term in another turn. The last goes to the conversation's best turn alone, so that
one long conversation does not fill the screen. Turns whose title and passage have every word come before all others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from heapq import nlargest
from typing import NamedTuple

from prov.query.search import passages
from prov.query.search.passages import Best
from prov.query.search.question import Question
from prov.store.search import Document, Filter, Match, SearchIndex
from prov.store.search_text import all_of

_HINT = 0.5  # of a word's weight
_MOST_MATCHES = 2000  # of one term; a commoner one says little, so it only helps to order what the others find
_RESCORED = 500  # turns that it does so for
_READ = 20  # turns whose passages are read, at least


class Ranked(NamedTuple):
    document: Document
    best: Best


class _Scores:
    """For each term, the score of each document that has it."""

    def __init__(self, index: SearchIndex, question: Question, within: Filter) -> None:
        self._index = index
        self._within = within
        self._weights = dict.fromkeys(question.hints, _HINT) | dict.fromkeys(question.words, 1.0)
        self._sessions: dict[int, str] = {}
        self._by_term: dict[str, dict[int, float]] = {}
        self.with_all_words: list[int] = []  # in one kind of text; the best few

        common = [term for term in self._weights if self._look_up(term) == _MOST_MATCHES]
        if len(question.words) > 1:
            matches = self._matches(all_of(question.words))
            self.with_all_words = [match.document for match in nlargest(_READ, matches, key=lambda match: match.score)]
        if common and len(self._weights) > 1:
            turns = self.of_turns()
            among = {*nlargest(_RESCORED, turns, key=turns.__getitem__), *self.with_all_words}
            for term in common:
                self._look_up(term, among)

    def _matches(self, expression: str, among: Collection[int] | None = None) -> list[Match]:
        matches = self._index.matches(expression, self._within, None if among else _MOST_MATCHES, among)
        self._sessions |= {match.document: match.session for match in matches}
        return matches

    def _look_up(self, term: str, among: Collection[int] | None = None) -> int:
        """Returns how many matches there were."""
        matches = self._matches(term, among)
        scores: dict[int, float] = defaultdict(float)
        for match in matches:
            scores[match.document] += self._weights[term] * match.score
        self._by_term[term] = self._by_term.get(term, {}) | scores
        return len(matches)

    def conversation(self, document: int) -> str | int:
        return self._sessions[document] or document  # other tools' notes may name none

    def of_turns(self) -> dict[int, float]:
        totals: dict[int, float] = defaultdict(float)
        for scores in self._by_term.values():
            for document, score in scores.items():
                totals[document] += score
        return totals

    def of_conversations(self) -> dict[str | int, float]:
        """Each term counts as in the turn where it counts most."""
        totals: dict[str | int, float] = defaultdict(float)
        for scores in self._by_term.values():
            rising = sorted(scores, key=scores.__getitem__)
            for conversation, score in {self.conversation(each): scores[each] for each in rising}.items():
                totals[conversation] += score
        return totals

    def of_terms(self) -> dict[str, float]:
        """What each is worth in a passage: as much as in the turn where it counts most."""
        return {term: max(scores.values(), default=0) for term, scores in self._by_term.items()}


def rank(index: SearchIndex, question: Question, within: Filter, limit: int) -> list[Ranked]:
    scores = _Scores(index, question, within)
    turns = scores.of_turns()
    conversations = scores.of_conversations()

    def in_order(own: Mapping[int, float], first: Collection[int] = ()) -> list[int]:
        unspent = dict(conversations)
        totals = {}
        for number in _sorted(own, own, first):
            totals[number] = own[number] + unspent.pop(scores.conversation(number), 0)
        return _sorted(own, totals, first)

    shortlist = dict.fromkeys([*in_order(turns)[: max(limit, _READ)], *scores.with_all_words])
    documents = {number: index.document(number) for number in shortlist}
    best = passages.best(documents, question.words, scores.of_terms())
    complete = {number for number in documents if best[number].has_all_words}
    order = in_order({number: turns[number] + best[number].score for number in documents}, complete)
    return [Ranked(documents[number], best[number]) for number in order[:limit]]


def _sorted(documents: Iterable[int], scores: Mapping[int, float], first: Collection[int]) -> list[int]:
    """The best first; of equals, the latest."""
    return sorted(documents, key=lambda number: (number in first, scores[number], number), reverse=True)
