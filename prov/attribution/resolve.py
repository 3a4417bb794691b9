"""Weighs what a change's own diff says of each line against what the candidates claim.

Moved and reformatted lines keep their predecessors, since moving is not writing. A line that is new or altered goes to
the best exact claim. Only a line that no candidate holds exactly is taken for an alteration. Last, claims correct the
diff on the common lines that it has paired by chance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from prov.attribution.candidates import LazyText, Provider
from prov.attribution.claims import Claim, best_claims
from prov.attribution.rules import NO_TRACE, Rule, Trace
from prov.match.alignment import DOWN, UP, Anchoring
from prov.match.follow import LineMap
from prov.match.text import runs, weight
from prov.model import ALTERED, REFORMATTED, SAME, UNKNOWN, Origin, Predecessor
from prov.tuning import COMMON


class Verdict(NamedTuple):
    """A line has a known origin, continues a line of the previous version, or is unexplained."""

    answer: Origin | Predecessor | None
    rule: Rule


class ParentOrigin(NamedTuple):
    """The committed call that a predecessor comes from, and how surely."""

    origin: Origin
    anchoring: Anchoring


ParentOrigins = Callable[[Mapping[int, Predecessor]], Mapping[int, ParentOrigin]]

_UNEXPLAINED = Verdict(None, Rule.NO_RECORD)
_RULE_OF_KIND = {SAME: Rule.MOVED, REFORMATTED: Rule.REFORMATTED, ALTERED: Rule.ALTERED}


def resolve(
    line_map: LineMap,
    text: LazyText,
    providers: Iterable[Provider],
    parent_origins: ParentOrigins = lambda predecessors: {},
    trace: Trace = NO_TRACE,
) -> dict[int, Verdict]:
    """By line number, a verdict for each line that the change may have written."""
    resolution = _Resolution(line_map, text, trace)
    for provider in providers:
        resolution.ask(provider)
    resolution.accept_claims()
    slid = resolution.slide()
    resolution.correct_weak_pairs(slid, parent_origins)
    return resolution.verdicts


class _Slide(NamedTuple):
    """An added run could stand a little higher or lower, over an unchanged line, and the file would read the same."""

    equal_line: int  # in the run
    run: range


class _Resolution:
    def __init__(self, line_map: LineMap, text: LazyText, trace: Trace) -> None:
        self.line_map = line_map
        self.text = text
        self.trace = trace
        self.written = line_map.written()
        self.wanted = self.written | line_map.weak.keys()  # until each has a claim that cannot be bettered
        self.exact: dict[int, Claim] = {}
        self.altered: dict[int, Origin] = {}
        self.verdicts = {
            number: Verdict(before, _RULE_OF_KIND[before.kind]) if before else _UNEXPLAINED
            for number, before in line_map.predecessors.items()
        }

    def ask(self, provider: Provider) -> None:
        candidates = provider(self.text, self.wanted) if self.wanted else ()
        if not candidates:
            return
        added = self.wanted & self.line_map.predecessors.keys()
        also = self.wanted | (self.slides.keys() - self.exact.keys())
        for number, claim in best_claims(self.text(), added, candidates, also, self.trace).items():
            if claim.kind == ALTERED:
                self._take_altered(number, claim)
            else:
                self._take_exact(number, claim)
        self.wanted -= {number for number, claim in self.exact.items() if _is_unbeatable(claim)}

    def _take_exact(self, number: int, claim: Claim) -> None:
        best = self.exact.setdefault(number, claim)
        if _rank(claim) <= _rank(best):
            return
        is_same_call = claim.origin and best.origin and claim.origin.call == best.origin.call
        self.exact[number] = best._replace(anchoring=claim.anchoring) if is_same_call else claim

    def _take_altered(self, number: int, claim: Claim) -> None:
        if not (claim.origin and claim.origin.by_agent) or number not in self.written or number in self.exact:
            return
        if number in self.altered and self.altered[number].call not in claim.origin.earlier:
            return  # only a later version of the same line replaces the first claim
        if claim.is_sure or self.line_map.predecessors[number] is None:
            self.altered[number] = claim.origin.after(ALTERED)

    def accept_claims(self) -> None:
        for number, origin in self.altered.items():
            self.verdicts[number] = Verdict(origin, Rule.ALTERED_RECORD)
        for number, claim in self.exact.items():
            if number in self.written and claim.origin:
                self.verdicts[number] = Verdict(claim.origin_now, claim.rule)

    @cached_property
    def slides(self) -> dict[int, _Slide]:
        """By the number of the unchanged line."""
        predecessors = self.line_map.predecessors
        keys = self.text().keys
        found: dict[int, _Slide] = {}
        for run in runs(number for number in self.line_map.added if predecessors[number] is None):
            for direction in (DOWN, UP):
                rows = run[::direction]
                shift = direction * len(run)
                reach = next((at for at, row in enumerate(rows) if keys[row] != keys[row + shift]), len(run))
                passed = (rows[0] + shift + direction * step for step in range(reach + 1))
                if predecessors.keys().isdisjoint(passed):
                    found |= {row + shift: _Slide(row, run) for row in rows[:reach]}
        return found

    def slide(self) -> set[int]:
        """Where git has put one author's run a little higher or lower than a candidate has it, follow git.

        Returns the lines that this settles.
        """
        settled: set[int] = set()
        if not self.exact:
            return settled
        sliding = {slide.equal_line for slide in self.slides.values()}
        authors = {
            run: {self.verdicts[number].answer for number in run if number not in sliding}
            for run in {slide.run for slide in self.slides.values()}
        }
        for number, (equal_line, run) in self.slides.items():
            author = self.exact[number].origin if number in self.exact else None
            is_new = author.by_agent if author else self._is_lacking(number, equal_line)
            if is_new and authors[run] == {author} and self.verdicts[equal_line].answer != author:
                self.verdicts[equal_line] = Verdict(author, Rule.SLID)
                settled |= {number, equal_line}
        return settled

    def _is_lacking(self, number: int, equal_line: int) -> bool:
        """Whether a whole text has the equal line and not this one, which is then a person's."""
        if number in self.exact and self.exact[number].block_size:
            return False
        return equal_line in self.exact and not self.exact[equal_line].candidate.is_partial

    def correct_weak_pairs(self, slid: set[int], parent_origins: ParentOrigins) -> None:
        claimed = self.exact.keys() - slid
        older = {number for number in claimed & self.written if self.verdicts[number].answer is None}
        weak = sorted((claimed & self.line_map.weak.keys()) - self.written)
        contested = [number for number in weak if self._contends(number, older)]
        if not contested:
            return
        before = parent_origins({number: self.line_map.weak[number].predecessor for number in contested})
        disputed = [number for number in contested if not _agrees(self.exact[number].origin, before.get(number))]
        for direction in (DOWN, UP):
            for number in disputed[::direction]:
                self._overrule(number, neighbour=number - direction)
        freed = [number for number in contested if number not in before and self._origin_of(number)]
        self._hand_on(freed, older)

    def _contends(self, number: int, older: set[int]) -> bool:
        """Whether a claim may overrule a weak pair. A line that is known by its text stays what it was.

        `older` are the added lines that a candidate had before any call.
        """
        claim = self.exact[number]
        anchoring = self.line_map.weak[number].anchoring
        text = self.text()
        if claim.anchoring < anchoring or claim.origin == UNKNOWN:
            return False
        if number in self.line_map.added:
            return bool(claim.origin) or text.is_common(number)
        if weight(text.lines[number]) < COMMON:
            return True
        if not text.is_common(number):
            return False
        if claim.origin and claim.anchoring > anchoring:
            return True
        return anchoring == Anchoring.NONE or any(text.keys[other] == text.keys[number] for other in older)

    def _overrule(self, number: int, neighbour: int) -> None:
        """A claim wins if it is better anchored, comes from a later text, or continues its call's run."""
        claim = self.exact[number]
        candidate = claim.candidate
        may_be_better = number in self.line_map.added or self._may_have_rewritten(claim)
        is_better = may_be_better and claim.anchoring > self.line_map.weak[number].anchoring
        if is_better or candidate.is_later or self._continues_run(claim, neighbour):
            self.verdicts[number] = Verdict(claim.origin_now, Rule.OVERRULED)

    def _may_have_rewritten(self, claim: Claim) -> bool:
        """Whether a claim can be right about a line that git shows as unchanged.

        A call with none of the added lines is other work, which has an equal line between equal neighbours by chance.
        """
        if claim.candidate.is_unlinked:
            return False
        return not (claim.origin and claim.origin.by_agent) or claim.origin.call in self._adding_calls

    @cached_property
    def _adding_calls(self) -> set[str]:
        origins = (claim.origin for number, claim in self.exact.items() if number in self.line_map.added)
        return {origin.call for origin in origins if origin}

    def _continues_run(self, claim: Claim, neighbour: int) -> bool:
        beside = self._origin_of(neighbour)
        if not (claim.origin and beside and claim.anchoring and claim.candidate.same_file):
            return False
        return beside.call == claim.origin.call

    def _origin_of(self, number: int) -> Origin | None:
        answer = self.verdicts.get(number, _UNEXPLAINED).answer
        return answer if isinstance(answer, Origin) else None

    def _hand_on(self, overruled: list[int], older: set[int]) -> None:
        """The old line that an overruled one was taken for is then an equal one nearby, `older` than any call."""
        if not overruled or not older:
            return
        keys = self.text().keys
        for stretch in runs(self.verdicts.keys() | self.line_map.weak.keys()):
            for number in filter(stretch.__contains__, overruled):
                equal_lines = [other for other in older if other in stretch and keys[other] == keys[number]]
                if not equal_lines:
                    continue
                nearest = min(equal_lines, key=lambda other: abs(other - number))
                older.remove(nearest)
                self.verdicts[nearest] = Verdict(self.line_map.weak[number].predecessor, Rule.HANDED_ON)


def _rank(claim: Claim) -> tuple[Anchoring, bool, bool]:
    """Rank claims by anchoring. Break ties in this order: a recorded call, `unknown`, no origin."""
    return claim.anchoring, claim.origin is not None, claim.origin not in (None, UNKNOWN)


def _is_unbeatable(claim: Claim) -> bool:
    return _rank(claim) == (Anchoring.BOTH_SIDES, True, True)


def _agrees(origin: Origin | None, before: ParentOrigin | None) -> bool:
    """Whether the parent's line has that origin already, so that the pair may stand."""
    if origin is None or before is None:
        return origin is None and before is None
    is_same = origin.call == before.origin.call and origin.edited == before.origin.edited
    return is_same and before.anchoring == Anchoring.BOTH_SIDES
