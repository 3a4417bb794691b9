"""Decides whether a call's work survives in a text, or a few of its lines are only there by chance.

An agent once wrote `import os`, and this text has `import os`: that proves nothing. So a call's lines are judged a run
at a time, by how much else of the call came with them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from prov.attribution.comparison import Comparison
from prov.attribution.rules import Rule
from prov.match.alignment import DOWN, UP, Anchoring
from prov.match.text import runs, weight
from prov.tuning import BOILERPLATE_LINES, COMMON, DISTINCTIVE, UNMISTAKABLE


class Judgement(NamedTuple):
    rule: Rule
    counts: bool
    is_sure: bool = False  # the work that the line is part of is certainly this text's past


class _Vote(NamedTuple):
    """On a piece of work that may have been abandoned."""

    is_mostly_here: bool
    weight: int  # how much of it speaks against chance


class Trust:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.candidate = comparison.candidate
        self.alignment = comparison.alignment
        pairs = self.alignment.pairs
        self._old_rows = {row: pairs[row].old_row for row in comparison.wanted if row in pairs}
        origins = self.candidate.origins
        self._claiming_calls = {origins[old_row].call for old_row in self._old_rows.values() if old_row in origins}
        self._survival: dict[str, bool] = {}

    def judgements(self) -> Iterator[tuple[int, Judgement]]:
        """One for each wanted row on which the candidate has a claim."""
        if not self.candidate.is_partial:
            no_call = Judgement(Rule.OLDER_THAN_CALLS, counts=True, is_sure=True)
            for row, old_row in self._old_rows.items():
                if old_row not in self.candidate.origins:
                    yield row, no_call
        for call in self._claiming_calls:
            yield from self._judge_call(call)

    def _judge_call(self, call: str) -> Iterator[tuple[int, Judgement]]:
        comparison = self.comparison
        old_rows = comparison.old_rows_by_call[call]
        may_be_copied = self.candidate.is_unlinked or call in self.candidate.maybe_abandoned
        has_older_lines = may_be_copied and any(row not in comparison.wanted for row in comparison.rows_from(old_rows))
        for run in runs(old_rows):
            for stretch in runs(row for row in comparison.rows_from(run) if row in comparison.wanted):
                if may_be_copied and self._is_copy(stretch, has_older_lines):
                    judgement = Judgement(Rule.COPY, counts=False)
                else:
                    judgement = self._judge_run(call, run)
                for row in stretch:
                    yield row, judgement

    def _judge_run(self, call: str, run: range) -> Judgement:
        """The rules, in order, for a run of old rows that one call wrote."""
        is_trusted = self._is_ancestor or call not in self.candidate.maybe_abandoned
        vote = _Vote(True, DISTINCTIVE) if is_trusted else self._votes[self.candidate.maybe_abandoned[call]]
        discarded = self._discarded if call in self._pending_calls else set()
        is_sure = vote.weight >= DISTINCTIVE and not discarded

        if is_trusted and self._call_survives(call):
            return Judgement(Rule.CALL_SURVIVES, True, is_sure)
        if is_trusted and self._run_survives(run):
            return Judgement(Rule.RUN_SURVIVES, True, is_sure)
        if is_trusted and self._came_with_block(run):
            return Judgement(Rule.CAME_WITH_BLOCK, True, is_sure)
        if vote.is_mostly_here and discarded.issubset(run) and self._is_in_place(run):
            return Judgement(Rule.IN_PLACE, True, is_sure)
        return Judgement(Rule.CHANCE if is_trusted else Rule.ABANDONED, counts=False)

    def _is_copy(self, rows: range, has_older_lines: bool) -> bool:
        """Whether the lines that are not new already account for every such line of the candidate.

        Common lines tell that only of a call that has lines which are not new.
        """
        text = self.comparison.text
        keys = {text.keys[row] for row in rows if weight(text.lines[row]) >= COMMON}
        new_rows = self.comparison.added
        if has_older_lines and not keys:
            keys = {text.keys[row] for row in rows if self.alignment.anchoring(row) < Anchoring.BOTH_SIDES}
            new_rows = self.comparison.wanted
        if not keys or not self.candidate.text.lines:
            return False
        for key in keys:
            in_candidate = len(self.candidate.text.rows_of.get(key, ()))
            not_new = sum(row not in new_rows for row in text.rows_of[key])
            if not 0 < in_candidate <= not_new:
                return False
        return True

    def _call_survives(self, call: str) -> bool:
        if call not in self._survival:
            old_rows = self.comparison.old_rows_by_call[call]
            self._survival[call] = (
                call in self.candidate.expected or self._much_survives(old_rows) or self._most_survives(old_rows)
            )
        return self._survival[call]

    def _much_survives(self, old_rows: list[int]) -> bool:
        inner = [old_row for old_row in old_rows if old_row not in self._boilerplate]
        enough = DISTINCTIVE if self.comparison.is_any_anchored(inner) else UNMISTAKABLE
        return self.comparison.surviving_weight(inner) >= enough

    def _most_survives(self, old_rows: list[int]) -> bool:
        comparison = self.comparison
        surviving_weight = comparison.surviving_weight(old_rows)
        if surviving_weight < COMMON and not comparison.is_any_anchored(old_rows):
            return False
        if comparison.count_found(old_rows) == len(old_rows):
            return True
        telling = comparison.telling(old_rows)
        return surviving_weight > 0 and 2 * comparison.count_found(telling) > len(telling)

    def _run_survives(self, run: range) -> bool:
        return 2 * self.comparison.count_found(run) > len(run) and self.comparison.surviving_weight(run) >= COMMON

    def _came_with_block(self, run: range) -> bool:
        """A block that comes from another file may bring along a common line of any call's."""
        if self.candidate.same_file:
            return False
        return all(map(self.comparison.text.is_common, self.comparison.rows_from(run)))

    def _is_in_place(self, run: range) -> bool:
        """The whole run stands beside an old neighbour, or what is left of it stands alone between both."""
        rows = self.comparison.rows_from(run)
        is_whole = not self.candidate.is_partial and self.comparison.count_found(run) == len(run)
        if is_whole and self.alignment.anchoring(rows[0]) > Anchoring.NONE:
            return True
        pairs = self.alignment.pairs
        above = min(rows) - 1
        below = max(rows) + 1
        if not all(row in pairs for row in range(above, below + 1)):
            return False
        return pairs[above].old_row < run.start and pairs[below].old_row >= run.stop

    @cached_property
    def _boilerplate(self) -> set[int]:
        """The old rows of a short block that starts or ends both texts."""
        found: set[int] = set()
        last_row = len(self.comparison.text.keys) - 1
        for row, direction in ((0, DOWN), (last_row, UP)):
            pair = self.alignment.pairs.get(row)
            if pair and pair.block_size <= BOILERPLATE_LINES:
                found.update(range(pair.old_row, pair.old_row + direction * pair.block_size, direction))
        return found

    @cached_property
    def _pending_calls(self) -> set[str]:
        """Those whose work is in no commit or stash yet."""
        calls = self.comparison.old_rows_by_call.keys() - self.candidate.maybe_abandoned.keys()
        return {call for call in calls if call not in self.candidate.expected}

    @cached_property
    def _discarded(self) -> set[int]:
        """Where none of the pending work is here as it was, its missing lines suggest that it was thrown away."""
        by_call = self.comparison.old_rows_by_call
        telling = self.comparison.telling([old_row for call in self._pending_calls for old_row in by_call[call]])
        if self.comparison.surviving_weight(telling):
            return set()
        return set(telling) - self.alignment.old_to_new.keys()

    @cached_property
    def _is_ancestor(self) -> bool:
        """Work that is certainly here shows that the candidate is this text's past, with all else that is in it."""
        if self._claiming_calls.isdisjoint(self.candidate.maybe_abandoned):
            return True
        for call in self._pending_calls:
            surviving_weight = self.comparison.surviving_weight(self.comparison.old_rows_by_call[call])
            if surviving_weight >= DISTINCTIVE and self._call_survives(call):
                return True
        return sum(vote.weight for vote in self._votes.values()) >= UNMISTAKABLE

    @cached_property
    def _votes(self) -> dict[str, _Vote]:
        by_work: dict[str, list[int]] = {}
        for call, old_rows in self.comparison.old_rows_by_call.items():
            if call in self.candidate.maybe_abandoned:
                by_work.setdefault(self.candidate.maybe_abandoned[call], []).extend(old_rows)
        return {work: self._vote(work, old_rows) for work, old_rows in by_work.items()}

    def _vote(self, work: str, old_rows: list[int]) -> _Vote:
        """Only lines that would be new here have a say. The others were here anyway."""
        comparison = self.comparison
        old_rows = [old_row for old_row in old_rows if not self._was_here_before(old_row)]
        if not comparison.count_found(old_rows):
            return _Vote(False, 0)
        telling = comparison.telling(old_rows)
        found = comparison.count_found(telling)
        lead = found - (len(telling) - found)
        is_mostly_here = lead >= 0 and lead >= self.candidate.count_missing(work)
        if is_mostly_here or self._explains_all_added():
            return _Vote(is_mostly_here, comparison.surviving_weight(old_rows))
        return _Vote(False, 0)

    def _was_here_before(self, old_row: int) -> bool:
        return any(row not in self.comparison.wanted for row in self.comparison.rows_from([old_row]))

    def _explains_all_added(self) -> bool:
        for row in self.comparison.wanted:
            has_words = row in self.comparison.added and weight(self.comparison.text.lines[row]) > 0
            if has_words and self._old_rows.get(row) not in self.candidate.origins:
                return False
        return True


def objection_to_weak_claim(comparison: Comparison, row: int, nearest: Comparison | None) -> Rule | None:
    """The rule, if any, against a claim that is not anchored on both sides. `nearest` is most like the text.

    The more a version differs from the text, the more of its lines are free to fit by chance.
    """
    candidate = comparison.candidate
    origin = candidate.origins.get(comparison.alignment.pairs[row].old_row)
    call = origin.call if origin else ""
    if _is_unanchored(comparison, row, call, nearest):
        return Rule.UNANCHORED
    if nearest is None:
        return None
    if candidate.is_unlinked and _came_alone(comparison, row):
        return Rule.CAME_ALONE
    if call and comparison is not nearest and _is_found_elsewhere(comparison, row, call, nearest):
        return Rule.FOUND_ELSEWHERE
    return None


def _is_unanchored(comparison: Comparison, row: int, call: str, nearest: Comparison | None) -> bool:
    """Only the nearest version's pending work may claim a line that has no anchor on either side.

    Another file may claim one that is known by its text.
    """
    candidate = comparison.candidate
    if comparison.alignment.anchoring(row) > Anchoring.NONE:
        return False
    if not candidate.same_file:
        return comparison.text.is_common(row)
    return comparison is not nearest or candidate.is_unlinked or call in candidate.maybe_abandoned


def _came_alone(comparison: Comparison, row: int) -> bool:
    for direction in (DOWN, UP):
        if row + direction in comparison.added and comparison.alignment.keeps_neighbour(row, direction):
            return False
    return True


def _is_found_elsewhere(comparison: Comparison, row: int, call: str, nearest: Comparison) -> bool:
    line = (call, comparison.text.keys[row])
    return comparison.written[line] <= nearest.surviving[line]
