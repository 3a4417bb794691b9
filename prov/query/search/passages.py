"""Finds the passage of a document that answers a question best."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prov.reasons.titles import title
from prov.store.search import Document, Kind, Text, matching_texts

_LONGEST = 280  # characters; four rows of a terminal
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_FITS = f".{{{_LONGEST // 3},{_LONGEST}}}"
_SENTENCE_END = r"(?:(?<=\D[.?!]) |[\n\u3002\uff01\uff1f])"
# All that is left; or as much as fits, up to the end of a sentence or a line, or else of a word.
_PIECE = re.compile(rf"\S(?:.{{0,{_LONGEST}}}\Z|{_FITS}{_SENTENCE_END}|{_FITS}\s|{_FITS})", re.S)


class Best(NamedTuple):
    passage: Text
    score: float
    has_all_words: bool  # with the turn's title
    paths: dict[str, float]  # the score of each file's best passage of code


def best(documents: Mapping[int, Document], words: Sequence[str], worth: Mapping[str, float]) -> dict[int, Best]:
    """For each document. `worth` is that of each term, and `words` are those of them that were typed."""
    texts: list[Text] = []
    places = {}  # of each document's texts, of which the first is its title
    for number, document in documents.items():
        start = len(texts)
        texts += [Text(Kind.PERSON, title(document.turn)), *_passages(document)]
        places[number] = range(start, len(texts))

    holders = dict(zip(worth, matching_texts((each.text for each in texts), worth), strict=True))
    scores = [0.0] * len(texts)
    for term, own in holders.items():
        for place in own:
            scores[place] += worth[term]

    found = {}
    for number, (title_place, *own_places) in places.items():
        not_in_title = [holders[word] for word in words if title_place not in holders[word]]
        complete = set(own_places).intersection(*not_in_title)
        # Of equals, the first: the person's words come before the agent's, and those before code.
        place = max(sorted(complete) or own_places, key=scores.__getitem__)
        paths: dict[str, float] = defaultdict(float)
        for each in own_places:
            paths[texts[each].path] = max(paths[texts[each].path], scores[each])
        found[number] = Best(texts[place], scores[place], bool(complete), paths)
    return found


def _passages(document: Document) -> Iterator[Text]:
    for kind, text, path in sorted(document.texts, key=lambda text: text.kind):
        if kind > Kind.CODE:  # it repeats another
            continue
        for paragraph in _PARAGRAPH_END.split(text):
            for piece in _PIECE.findall(paragraph):
                yield Text(kind, piece.rstrip(), path)
