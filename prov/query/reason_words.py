"""Which of a turn's words a screen or page shows, and how it introduces them. Every face does that alike.

They lead with the title and the prompt, go on to the reasons, and say nothing twice.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from math import log1p
from typing import TYPE_CHECKING

from prov.query import wording

if TYPE_CHECKING:
    from prov.query.answers import ReasonJson, WordsJson

MOST_REASONS = 5  # for one turn
_NO_REASON = "Nothing else that was said explains this."
_VOICES = {"think": "agent, thinking", "task": "agent, to a subagent"}
_EVENNESS = 2  # a part's second reason counts two thirds as much as its first
_STYLE_OR_SIGN = re.compile(r"\x1b\[[\d;]*m|\W")


def title_of(answer: Mapping[str, object]) -> str:
    """What gutters and lists call the turn of any answer that has a `title` and a `prompt`."""
    return str(answer["title"] or wording.prompt_of(answer))


def extra_title(words: WordsJson) -> str:
    """The turn's title, if that is not just how its prompt starts."""
    title = words["title"] or ""
    start = _bare((words["prompt"] or "").lstrip("#>*- \t\n")[: 4 * len(title)])
    return "" if start.startswith(_bare(title.removesuffix("…"))) else title


def merged(of_calls: Iterable[Sequence[ReasonJson]]) -> list[ReasonJson]:
    """The reasons of several calls: each once, and each call's best before any call's second."""
    ranks = zip_longest(*of_calls)
    return list({reason["text"]: reason for rank in ranks for reason in rank if reason}.values())


def overall(of_parts: Iterable[tuple[Sequence[ReasonJson], int]]) -> list[ReasonJson]:
    """The best reasons for a change, from those of its parts, each of which comes with its number of lines.

    A passage that explains many parts beats one that explains only the largest, which is often a file of tests.
    """
    votes: dict[str, float] = {}
    by_text = {}
    for reasons, lines in of_parts:
        for rank, reason in enumerate(reasons):
            text = reason["text"]
            votes[text] = votes.get(text, 0) + log1p(lines) / (rank + _EVENNESS)
            by_text[text] = reason
    best_first = sorted(votes, key=lambda text: -votes[text])
    return [by_text[text] for text in best_first[:MOST_REASONS]]


def not_in(shown: str, reasons: Iterable[ReasonJson]) -> list[ReasonJson]:
    """Those of the reasons that a text does not hold, however it is wrapped and coloured."""
    bare = _bare(shown)
    return [reason for reason in reasons if _bare(reason["text"]) not in bare]


def beyond_prompt(words: WordsJson, prompt_length: int) -> list[ReasonJson]:
    """The reasons, less those that can be read in the first `prompt_length` characters of what the person asked."""
    asked = "\n\n".join([words["prompt"] or "", *words["also"]])
    return not_in(asked[:prompt_length], words["reasons"])[:MOST_REASONS]


def lack(words: WordsJson) -> str:
    """What to say if no passage explains the lines. Where the prompt is missing too, that is said already."""
    return _NO_REASON if words["prompt"] and not words["reasons"] else ""


def untold_context(words: WordsJson, shown: Sequence[ReasonJson]) -> list[str]:
    """The parts of the context, less any that is only the title under a heading, or that a reason comes from."""
    untold = []
    for part in wording.context_texts(words["context"]):
        _, _, body = part.partition(": ")
        is_title = _bare(body) == _bare(words["title"] or "")
        if not is_title and not any(reason["text"] in part for reason in shown):
            untold.append(part)
    return untold


def voice(reason: ReasonJson, turn: str) -> str:
    """Who said it, and where if not in `turn`. Such as `person, in turn 4f2a91c0`."""
    speaker = _VOICES.get(reason["kind"], reason["speaker"])
    if reason["turn"] == turn:
        return speaker
    return f"{speaker}, in turn {wording.short_turn(reason['turn'])}"


def spoken(reason: ReasonJson, turn: str) -> str:
    """On one line, such as `(person) The gateway bans fast keys.`"""
    return f"({voice(reason, turn)}) {' '.join(reason['text'].split())}"


def _bare(text: str) -> str:
    """Its letters and digits, which no wrapping, colour or replaced control character changes."""
    return _STYLE_OR_SIGN.sub("", text)
