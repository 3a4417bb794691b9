"""What was asked: the few requests behind most of the change."""

from __future__ import annotations

import re
from collections.abc import Collection

from prov.privacy import context
from prov.query.answers import WordsJson
from prov.review.answers import AskedJson
from prov.review.brief.quotes import Said, excerpt
from prov.review.brief.work import OwnTurn, Work
from prov.review.requests import is_telling, request

_MOST = 4
_FOR_OPENING = 3  # times the weight, since the first request of a conversation is what the others follow up
_LEAST_SHARE = 0.15  # of the branch's work, so weighted; the branch's very first request needs none
_OPENING = 1200  # characters of a plan
_PROSE = re.compile(r"(?s)(?!.*^\s*(?:[-*|>] |\d+[.)] )).{40,}[.!。]\**", re.MULTILINE)  # with no list or table


def points(work: Work, said: Said, skipped: Collection[str | None]) -> list[AskedJson]:
    """Where no request says what it is about, the largest will do."""
    openings = {turn.session: turn.id for turn in reversed(work.turns.values())}
    first = next(iter(work.turns), None)

    def weight(turn: OwnTurn) -> float:
        return turn.weight * (_FOR_OPENING if openings[turn.session] == turn.id else 1)

    asking = [turn for turn in work.turns.values() if turn.weight and turn.id not in skipped and _text(turn.words)]
    asking.sort(key=lambda turn: -weight(turn))
    telling = [turn for turn in asking if is_telling(_text(turn.words))]
    found: list[AskedJson] = []
    for turn in telling or asking[:1]:
        matters = not found or turn.id == first or weight(turn) >= _LEAST_SHARE * work.weight
        if len(found) < _MOST and matters and not said.has(_text(turn.words)):
            found.append(_point(work, turn, said))
    return found


def _text(words: WordsJson) -> str:
    return excerpt(request(words))


def _point(work: Work, turn: OwnTurn, said: Said) -> AskedJson:
    text = _text(turn.words)
    place = work.place(turn.files, text)
    aim = _aim(turn.words["prompt"] or "")
    is_new = aim and not said.has(aim)
    return {
        "turn": turn.id,
        "quote": said.quote(text, "person"),
        "aim": said.quote(aim, "plan") if is_new else None,
        "lines": turn.lines,
        "place": place,
    }


def _aim(prompt: str) -> str:
    """A plan's title is often only a name, and its opening says what it is for."""
    title = context.plan_title(prompt)
    opening = prompt.partition(title)[2][:_OPENING].partition("```")[0] if title else ""
    paragraphs = (each.strip() for each in re.split(r"(?m)^#+ .*$|\n\s*\n", opening))
    return next((excerpt(each) for each in paragraphs if _PROSE.fullmatch(each)), "")
