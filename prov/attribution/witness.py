"""Decides whether prov can vouch that a person typed a line which no recorded call explains.

`human` must be earned. The line is followed back to the first version of the file that has it (see `arrivals`):

1. If git has that version, the line keeps the status that it had there.
2. If the line arrived during an agent's turn, or before prov was recording, it is `unknown` (see `store.doubts`).
3. Otherwise it arrived between turns, and is a person's.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from prov.attribution.arrivals import Arrival, arrivals
from prov.attribution.blame import Blame
from prov.attribution.candidates import LazyText
from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions
from prov.attribution.records import Scope
from prov.attribution.rules import Finding, Rule, Trace
from prov.attribution.sightings import Doubts, Sighting, Sightings
from prov.attribution.staged import StagedEdits
from prov.git import partial_clone
from prov.match import outline
from prov.match.outline import Outline
from prov.model import HUMAN, UNKNOWN, Origin, Predecessor
from prov.tuning import DISTINCTIVE


class Witness:
    def __init__(self, staged: StagedEdits, earlier: EarlierVersions) -> None:
        self._earlier = earlier
        self._doubts = Doubts(staged.db)
        self._latest: Sightings | None = None

    def checked(
        self,
        change: Changeset,
        path: str,
        text: LazyText,
        new: Mapping[int, Origin],
        scope: Scope,
        blame: Blame,
        trace: Trace,
    ) -> dict[int, Origin]:
        """Corrections to the origins of a change's `new` lines, and of short lines that its diff takes for old ones."""
        claims = {number: origin for number, origin in new.items() if origin.by_person}
        if not claims:
            return {}
        file = Sighting(path, Outline.of(b"\n".join(text().lines[1:])))
        weak = _weak_pairs(change, file, new)
        sightings = self._sightings(change, scope)
        found = arrivals(file, claims.keys() | weak.keys(), sightings.of_file(file), partial(sightings.movable, file))
        disputed = _paired_by_chance(change, weak, found, blame)
        claims |= {number: HUMAN for number, origin in disputed.items() if origin == HUMAN}

        in_git = _origins_in_git({number: found[number] for number in claims}, blame)
        names = (path, change.diffs[path].old_path)
        is_unwatched = not sightings.unwatched_files.isdisjoint(names)
        is_more_than_chance = text().weigh(new) >= DISTINCTIVE
        checked = _in_place_of_agents_lines(disputed, found, trace)
        for number, claim in claims.items():
            arrival = found[number]
            if number in in_git:
                is_same_text = arrival.version.path in names and arrival.version.outline.keys == file.outline.keys
                origin, rule = _as_in_git(claim, in_git[number], is_certain=is_same_text and is_more_than_chance)
            elif arrival.is_doubted or is_unwatched:
                origin, rule = claim.unwitnessed(), Rule.UNWITNESSED
            else:
                origin, rule = claim, Rule.WATCHED
            if number in weak and origin == HUMAN:
                continue  # the note need not correct the diff
            checked[number] = origin
            if claim == HUMAN and number == trace.number:
                trace.decided(number, rule)
                trace.findings.append(Finding(rule, arrival.label, counts=True))
        return checked

    def _sightings(self, change: Changeset, scope: Scope) -> Sightings:
        if self._latest is None or self._latest.change is not change:
            self._latest = Sightings(change, scope, self._earlier.of(change), self._doubts)
        return self._latest


def _weak_pairs(change: Changeset, file: Sighting, new: Mapping[int, Origin]) -> dict[int, Predecessor]:
    """The short lines that the change's diff takes for old ones on slight evidence."""
    line_map = change.line_maps[file.path]
    pairs = {}
    for number, pair in line_map.weak.items():
        is_short = file.outline.sizes[number - 1] < outline.LANDMARK
        if is_short and number not in new:
            pairs[number] = pair.predecessor
    return pairs


def _paired_by_chance(
    change: Changeset, weak: Mapping[int, Predecessor], found: Mapping[int, Arrival], blame: Blame
) -> dict[int, Origin]:
    """The weak pairs that small steps do not bear out, with the origin that each would give its line.

    Outlines say less than the texts that the diff had, so they may take an origin from such a line, but never give one.
    """
    parents = change.commit.parents
    disputed = {}
    for number, before in weak.items():
        version, row = found[number]
        if (version.commit, version.path, row) != (parents[before.parent], before.path, before.line):
            disputed[number] = before
    with partial_clone.skip_if_missing():
        return blame.through(disputed, parents, UNKNOWN)
    return {}


def _in_place_of_agents_lines(
    disputed: Mapping[int, Origin], found: Mapping[int, Arrival], trace: Trace
) -> dict[int, Origin]:
    """`unknown` for each line that was seen to arrive between turns, where an agent's equal line has since gone."""
    corrections = {}
    for number, origin in disputed.items():
        if origin.by_agent and found[number].is_found_by_turn:
            corrections[number] = UNKNOWN
            trace.decided(number, Rule.REPLACED_EQUAL)
    return corrections


def _origins_in_git(found: Mapping[int, Arrival], blame: Blame) -> dict[int, Origin]:
    """For the lines that git already had, their origins there."""
    by_version: dict[Sighting, dict[int, int]] = {}
    for number, arrival in found.items():
        if arrival.version.commit:
            by_version.setdefault(arrival.version, {})[number] = arrival.row
    origins: dict[int, Origin] = {}
    for version, rows in by_version.items():
        origins |= dict.fromkeys(rows, UNKNOWN)
        with partial_clone.skip_if_missing():
            blamed = blame.at(version.commit, version.path, set(rows.values()))
            origins |= {number: blamed[row].origin for number, row in rows.items()}
    return origins


def _as_in_git(claimed: Origin, before: Origin, is_certain: bool) -> tuple[Origin, Rule]:
    """Where git had the line, it is a person's only as far as it was there."""
    if claimed == HUMAN and is_certain and before.by_agent:
        return before._replace(recovered=True, earlier=()), Rule.BROUGHT_BY_GIT
    if before.by_person and before.edited == claimed.edited:
        return claimed, Rule.WATCHED
    return claimed.unwitnessed(), Rule.ALREADY_IN_GIT
