"""The decisions: of the reasons for the branch's lines, those that say why it was done this way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from prov.privacy import context
from prov.query.answers import ReasonJson
from prov.query.reason_words import MOST_REASONS
from prov.reasons import passages
from prov.reasons.terms import Terms
from prov.reasons.wording import is_boilerplate
from prov.review.answers import PointJson
from prov.review.branch import numbers_of
from prov.review.brief.quotes import Said, argues, excerpt, gives_reason, merit
from prov.review.brief.work import OwnTurn, TurnFile, Work, is_supporting, terms_at, weigh

_MOST = 4
_MOST_OF_TURN = 2  # unless it did most of the work
_FOR_SIZE = 2.5  # times the root of the share of the branch's work that it explains
_FOR_RANK = -0.25  # for each better reason for the same lines
_FOR_ASIDE = -1.5  # it explains only tests or docs, and the branch has code too
_LEAST = 1.7
_FILES_READ = 5  # of a turn that carried out a plan
_PLAN_READ = 20_000  # characters


class _Candidate(NamedTuple):
    score: float
    reason: ReasonJson
    turn: OwnTurn
    files: list[TurnFile]


def points(work: Work, said: Said) -> list[PointJson]:
    candidates = [each for turn in work.turns.values() for each in _candidates(work, turn)]
    found: list[PointJson] = []
    of_turn: Counter[str] = Counter()
    for score, reason, turn, files in sorted(candidates, key=lambda each: -each.score):
        if score < _LEAST or len(found) == _MOST:
            break
        has_had_its_say = of_turn[turn.id] >= _MOST_OF_TURN and 2 * turn.weight < work.weight
        if has_had_its_say or said.has(reason["text"]):
            continue
        place = work.place(files, excerpt(reason["text"]))
        if place and _is_aside(work, [place["path"]]) and score + _FOR_ASIDE < _LEAST:
            continue
        of_turn[turn.id] += 1
        quote = said.quote(reason["text"], reason["speaker"])
        lines = sum(file.lines for file in files)
        found.append({"turn": turn.id, "quote": quote, "lines": lines, "place": place})
    return found


def _candidates(work: Work, turn: OwnTurn) -> Iterator[_Candidate]:
    reasons = {reason["text"]: reason for file in turn.files for reason in file.reasons}
    for reason in reasons.values():
        if gives_reason(excerpt(reason["text"])):
            files = [file for file in turn.files if reason in file.reasons]
            rank = min(file.reasons.index(reason) for file in files)
            yield _Candidate(merit(reason) + _for_size(work, files) + _FOR_RANK * rank, reason, turn, files)
    for reason in _in_plan(work, turn):
        if reason["text"] not in reasons:
            score = merit(reason) + _for_size(work, turn.files) + _FOR_RANK * MOST_REASONS
            yield _Candidate(score, reason, turn, turn.files)


def _for_size(work: Work, files: list[TurnFile]) -> float:
    share = sum(weigh(file.path, file.lines) for file in files) / work.weight
    return _FOR_SIZE * sqrt(share) + _FOR_ASIDE * _is_aside(work, [file.path for file in files])


def _is_aside(work: Work, paths: list[str]) -> bool:
    return all(map(is_supporting, paths)) and not all(map(is_supporting, work.lines))


def _in_plan(work: Work, turn: OwnTurn) -> Iterator[ReasonJson]:
    """A plan argues for more than a note keeps for any one line. What it says must name the code that is there."""
    prompt = turn.words["prompt"] or ""
    if not context.plan_title(prompt):
        return
    texts = work.branch.texts(work.branch.head, [file.path for file in turn.files[:_FILES_READ]])
    names: set[str] = set()
    for file in turn.files[:_FILES_READ]:
        names |= terms_at(texts[file.path], numbers_of(file.ranges)).names
    for passage in passages.split(prompt[:_PLAN_READ], is_boilerplate):
        if argues(passage.text) and not names.isdisjoint(Terms.of(passage.text).names):
            yield {"text": passage.text, "speaker": "plan", "turn": turn.id, "kind": "prompt"}
