"""The earlier decisions that the branch overwrites: the reasons for the base's lines that it deletes or alters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import log
from typing import NamedTuple

from prov.model import Origin
from prov.privacy import context
from prov.query.answers import OriginJson, ReasonJson
from prov.query.code import code_at
from prov.reasons.terms import Terms
from prov.review.answers import OverwrittenJson, QuoteJson
from prov.review.branch import Ranges, numbers_of, ranges_of
from prov.review.brief.quotes import Said, excerpt, gives_reason, with_speakers
from prov.review.brief.work import Work, is_supporting, terms_at, weigh
from prov.review.requests import is_telling, request
from prov.review.shared import expect_calls
from prov.store import index_queries

_MOST = 3
_FILES_BLAMED = 12  # those that lose most; each costs a `git blame` once
_TURNS_READ = 12
_CALLS_READ = 3  # of a turn
_MANY_LINES = 20  # so many take their reason with them, whatever words they had
_GOOD_REASON = 1.5  # its merit; a weaker one tells a reviewer less than the request does
_PLAIN_REASON = 1.0  # will do for the turn that loses most of the lines
_FOR_SIZE = 0.5  # times the logarithm of the number of lines
_WORDS_IN_COMMON = 3


class _Lines(NamedTuple):
    """What one earlier call loses of one file."""

    call: str
    path: str
    numbers: list[int]

    @property
    def weight(self) -> float:
        return weigh(self.path, len(self.numbers))


class _Candidate(NamedTuple):
    score: float
    origin: OriginJson
    lines: list[_Lines]
    quote: QuoteJson


def points(work: Work, replaced: Mapping[str, Ranges], said: Said) -> list[OverwrittenJson]:
    total = sum(len(numbers_of(ranges)) for ranges in replaced.values())
    candidates = (_candidate(work, lines, total, said) for lines in _by_turn(work, replaced)[:_TURNS_READ])
    found: list[OverwrittenJson] = []
    for candidate in sorted(filter(None, candidates), key=lambda each: -each.score):
        if len(found) < _MOST and not said.has(candidate.quote["text"]):
            found.append(_point(work, candidate, said))
    return found


def _size(lines: list[_Lines]) -> int:
    return sum(len(each.numbers) for each in lines)


def _by_turn(work: Work, replaced: Mapping[str, Ranges]) -> list[list[_Lines]]:
    """The weightiest turn first, and in it the weightiest lines."""
    engine = work.engine
    wanted = {path: numbers_of(ranges) for path, ranges in replaced.items()}
    noted = [path for path in wanted if index_queries.has_agent_lines(engine.index, path)]
    largest = sorted(noted, key=lambda path: -weigh(path, len(wanted[path])))[:_FILES_BLAMED]
    by_call: dict[tuple[str, str], _Lines] = {}
    for path, text in work.branch.texts(work.branch.base, largest).items():
        present = [number for number in wanted[path] if number <= len(text)]  # a huge file has no text here
        for number, found in sorted(engine.origins.at(work.branch.base, path, present, text).items()):
            if found.origin.by_agent:
                call = found.origin.call
                by_call.setdefault((call, path), _Lines(call, path, [])).numbers.append(number)
    expect_calls(engine, (call for call, _ in by_call))
    work.branch.texts(work.branch.head, largest)  # by one process, for the reasons
    by_turn: dict[str, list[_Lines]] = {}
    for lines in sorted(by_call.values(), key=lambda each: -each.weight):
        by_turn.setdefault(engine.turn(lines.call).id, []).append(lines)
    earlier = [lines for turn, lines in by_turn.items() if turn not in work.turns]
    return sorted(earlier, key=lambda lines: -sum(each.weight for each in lines))


def _candidate(work: Work, lines: list[_Lines], total: int, said: Said) -> _Candidate | None:
    """With a good reason or, where much of the turn's code goes, its request. `total` lines are replaced in all."""
    is_main = 2 * _size(lines) > total
    lines = [each for each in lines if not is_supporting(each.path)] or (lines if is_main else [])
    if not lines:
        return None
    origin = work.engine.describe_call(Origin(lines[0].call))
    is_plan = bool(context.plan_title(origin["prompt"] or ""))
    reasons = with_speakers(_touched_reasons(work, lines, is_main=is_main), origin)
    merit, reason = said.best(reasons)
    asked = request(origin)
    quote: QuoteJson
    if reason and merit >= (_PLAIN_REASON if is_main else _GOOD_REASON):
        quote = {"text": reason["text"], "speaker": reason["speaker"]}
    elif is_telling(asked) and (is_main or (_size(lines) >= _MANY_LINES and (is_plan or _is_for(work, asked, lines)))):
        quote = {"text": asked, "speaker": "plan" if is_plan else "person"}
        merit = _PLAIN_REASON
    else:
        return None
    return _Candidate(merit + _FOR_SIZE * log(_size(lines)), origin, lines, quote)


def _is_for(work: Work, request: str, lines: list[_Lines]) -> bool:
    """Whether a request plainly asks for these lines, unlike "go on" or a question."""
    _, path, numbers = lines[0]
    words = terms_at(work.branch.texts(work.branch.base, [path])[path], numbers).words
    shown = excerpt(request)
    return not shown.endswith("?") and len(words & Terms.of(shown).words) >= _WORDS_IN_COMMON


def _touched_reasons(work: Work, lines: list[_Lines], *, is_main: bool) -> Iterator[ReasonJson]:
    """Those that have a word which the change takes away, or many of whose lines go."""
    for call, path, numbers in lines[:_CALLS_READ]:
        text = work.branch.texts(work.branch.base, [path])[path]
        new = terms_at(work.branch.texts(work.branch.head, [path])[path], work.lines.get(path, ()))
        lost = terms_at(text, numbers).words - new.words
        for reason in work.engine.reasons(call, code_at(path, text, numbers)):
            shown = excerpt(reason["text"])
            is_touched = is_main or len(numbers) >= _MANY_LINES or not lost.isdisjoint(Terms.of(shown).words)
            if is_touched and gives_reason(shown):
                yield reason


def _point(work: Work, candidate: _Candidate, said: Said) -> OverwrittenJson:
    _, origin, lines, whole = candidate
    quote = said.quote(whole["text"], whole["speaker"])
    ranges: dict[str, Ranges] = {}
    for _, path, numbers in lines[:_CALLS_READ]:
        ranges.setdefault(path, []).extend(ranges_of(numbers))
    return {
        "turn": origin["turn"],
        "quote": quote,
        "lines": _size(lines),
        "place": work.best_place(work.branch.base, ranges, quote["text"]),
        "title": origin["title"],
        "timestamp": origin["timestamp"],
    }
