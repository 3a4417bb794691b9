"""Aligns a text with its candidates, and finds the best claim that counts on each line."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from prov.attribution.candidates import Candidate
from prov.attribution.comparison import Comparison
from prov.attribution.rules import NO_TRACE, Finding, Rule, Trace
from prov.attribution.trust import Judgement, Trust, objection_to_weak_claim
from prov.match.alignment import Anchoring
from prov.match.blocks import Block, pair_blocks
from prov.match.edited import pair_rewrapped
from prov.match.place import pair_rest
from prov.match.text import END, GAP, START, Text
from prov.model import ALTERED, UNKNOWN, Origin, Relation
from prov.tuning import DISTINCTIVE


class Claim(NamedTuple):
    """That a line is one of a candidate's."""

    origin: Origin | None  # None if no call wrote it there
    kind: Relation
    anchoring: Anchoring
    block_size: int
    is_sure: bool  # that the candidate is this text's ancestor
    candidate: Candidate
    rule: Rule

    @property
    def origin_now(self) -> Origin | None:
        """The origin, with what has happened to the line since."""
        return self.origin.after(self.kind) if self.origin else None


def best_claims(
    text: Text,
    added: Collection[int],
    candidates: Sequence[Candidate],
    also: Iterable[int] = (),
    trace: Trace = NO_TRACE,
) -> dict[int, Claim]:
    """By line number, the best claim on each `added` line of a text, and `also` on some lines that are not new."""
    wanted = {*added, *also}
    if not wanted:
        return {}
    comparisons = [Comparison(text, candidate, wanted, added) for candidate in candidates]
    nearest = _align(comparisons)
    rivals: dict[int, list[Claim]] = {}
    for comparison in comparisons:
        finding = Finding(Rule.NO_MATCH, comparison.candidate.label)
        for row, claim, counts in _claims(comparison, nearest):
            if counts:
                rivals.setdefault(row, []).append(claim)
            if row == trace.number:
                finding = Finding(claim.rule, finding.evidence, claim.origin_now, counts)
        if trace.number in wanted:
            trace.findings.append(finding)
    return {row: _best(claims) for row, claims in rivals.items()}


def _align(comparisons: list[Comparison]) -> Comparison | None:
    """Complete each alignment. Returns the version of the same file that is most like the text, if there is one."""
    # A row that any candidate's call has in an equal block is left out of the weaker passes of all of them.
    taken: set[int] = set()
    for comparison in comparisons:
        alignment = comparison.alignment
        pair_blocks(alignment, partial(_is_more_than_chance, comparison))
        for row in comparison.wanted:
            if row in alignment.pairs and alignment.pairs[row].old_row in comparison.candidate.origins:
                taken.add(row)

    versions = [each for each in comparisons if each.candidate.same_file and each.candidate.text.lines]
    nearest = min(versions, key=lambda each: each.alignment.count_unpaired(), default=None)
    for comparison in comparisons:
        pair_rewrapped(comparison.alignment, skip=taken, favoured=comparison.candidate.origins)
        pair_rest(comparison.alignment, _rows_apart if comparison is nearest else _out_of_reach, skip=taken)
    return nearest


def _rows_apart(row: int, old_row: int) -> float:
    return abs(row - old_row)


def _out_of_reach(row: int, old_row: int) -> float:
    """A common line is taken to have travelled by itself only since the nearest version."""
    return inf


def _is_more_than_chance(comparison: Comparison, block: Block) -> bool:
    if block.weight >= DISTINCTIVE:
        return True
    first = block.rows[0]
    last = block.rows[-1]
    starts_file = comparison.text.keys[first] == START
    ends_file = comparison.text.keys[last] == END
    if starts_file or ends_file:
        return comparison.candidate.same_file or (starts_file and ends_file and block.weight > 0)
    # A whole run of fingerprints is all the evidence that there can be.
    old = comparison.candidate.text
    if old.lines or not block.weight:
        return False
    return old.keys[first + block.offset - 1] == old.keys[last + block.offset + 1] == GAP


def _claims(comparison: Comparison, nearest: Comparison | None) -> Iterator[tuple[int, Claim, bool]]:
    """Each row that a candidate claims, the claim, and whether it counts."""
    candidate = comparison.candidate
    for row, judgement in Trust(comparison).judgements():
        anchoring = comparison.alignment.anchoring(row)
        is_weak = judgement.counts and anchoring < Anchoring.BOTH_SIDES and bool(candidate.text.lines)
        if is_weak and (objection := objection_to_weak_claim(comparison, row, nearest)):
            judgement = Judgement(objection, counts=False)
        pair = comparison.alignment.pairs[row]
        origin = candidate.origins.get(pair.old_row)
        is_sure = judgement.is_sure and not candidate.is_unlinked
        claim = Claim(origin, pair.kind, anchoring, pair.block_size, is_sure, candidate, judgement.rule)
        yield row, claim, judgement.counts


def _best(claims: list[Claim]) -> Claim:
    """An exact claim, then the best anchored, then the one in the longest block, then the first."""
    if len(claims) == 1:
        return claims[0]
    best = min(claims, key=_rank)
    if best.candidate.is_unlinked and any(_is_rival(other, best) for other in claims):
        return best._replace(origin=UNKNOWN, rule=Rule.RIVALS)
    return best


def _rank(claim: Claim) -> tuple[bool, int, int]:
    # Anchored on one side only, a longer block may be an older version's, in which the line's neighbour was another.
    size_counts = claim.anchoring == Anchoring.BOTH_SIDES or claim.candidate.is_unlinked
    return claim.kind == ALTERED, -claim.anchoring, -claim.block_size if size_counts else 0


def _is_rival(claim: Claim, best: Claim) -> bool:
    if not (claim.origin and best.origin and best.block_size) or claim.origin.call == best.origin.call:
        return False
    return (claim.kind, claim.anchoring, claim.block_size) == (best.kind, best.anchoring, best.block_size)
