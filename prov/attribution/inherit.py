"""Gives the lines of a text the origins that they have in other known texts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from math import inf
from operator import not_
from typing import NamedTuple

from prov.attribution.survival import Known, Survival
from prov.match.align import ADRIFT, HELD, Alignment, Block
from prov.match.place import pair_rest
from prov.match.text import COMMON, DISTINCTIVE, END, GAP, START, Text, runs, weight
from prov.model import ALTERED, UNKNOWN, Origin

# What is looked for, as distances from a first row: a line, two neighbours, the two around a line that may have been
# altered, and enough in a row to tell one place of a common line from another.
_SHAPES = ((0,), (0, 1), (0, 2), (0, 1, 2, 3))

Offer = tuple[Text, Callable[[], Known | None]]  # a version, whose origins are read only if it is useful


class Claim(NamedTuple):
    origin: Origin | None
    kind: int
    hold: int
    strength: int
    sure: bool  # that the known text is this one's ancestor
    known: Known


def useful(text: Text, wanted: Iterable[int], versions: Callable[[set[int]], Iterable[Offer]]) -> Iterator[Known]:
    """The first version of a file, and each later one that explains something the ones before it do not.

    `versions` gets the keys in and around the lines that are still unexplained. That set shrinks as it goes.
    """
    keys = text.keys
    spans: dict[tuple[int, ...], dict[tuple[int, ...], int]] = {shape: {} for shape in _SHAPES}  # with a row in each
    for run in runs(wanted):
        for shape, each in spans.items():
            start = max(run.start - shape[-1], 0)
            rows = chain(repeat(run.start, run.start - start), run)
            each.update(zip(_spans(keys[start : run.stop + shape[-1]], shape), rows, strict=False))

    def around() -> set[int]:
        left = {row for each in spans.values() for row in each.values()}
        return set(map(keys.__getitem__, text.landmarks(left) or left))

    sought = around()
    for rank, (version, read) in enumerate(versions(sought)):
        found = [
            (each, span) for shape, each in spans.items() if each for span in each.keys() & _spans(version.keys, shape)
        ]
        if (rank and not found) or not (known := read()):
            continue
        yield known
        for each, span in found:
            del each[span]
        if not any(spans.values()):
            return
        if found:
            sought &= around()


def unlike(text: Text, version: Text) -> set[int]:
    """The rows whose surroundings a version lacks. No other version can be useful for the rest."""
    shape = _SHAPES[-1]
    has = set(_spans(version.keys, shape))
    starts = compress(count(), map(not_, map(has.__contains__, _spans(text.keys, shape))))
    return {start + step for start in starts for step in shape}


def _spans(keys: list[int], shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    return zip(*(keys[start:] for start in shape), strict=False)


def without_copies(known: Known, stayed: Counter[int]) -> Known:
    """Another file's text as a source of moved lines. A line that has `stayed` there was copied, and is new work."""
    lines, rows = known.text.lines, known.text.rows_of
    copied = {key for key in rows if stayed[key] >= len(rows[key]) and weight(lines[rows[key][0]]) >= COMMON}
    keys = [GAP if key in copied else key for key in known.text.keys]
    moved = {row: origin for row, origin in known.origins.items() if keys[row] != GAP}
    return known._replace(text=Text(keys, lines), origins=moved, same_file=False, partial=True)


def inherit(text: Text, added: Collection[int], knowns: Sequence[Known], also: Iterable[int] = ()) -> dict[int, Claim]:
    """The best claim on each `added` line, and `also` on others: exact, then best held, then longest, then first."""
    if not (wanted := {*added, *also}):
        return {}
    matches = [Survival(Alignment(text, known.text, wanted), known, added) for known in knowns]
    claimed: set[int] = set()
    for each in matches:
        each.alignment.pair_blocks(_enough(text, each.known))
        claimed.update(row for row in wanted - each.alignment.unpaired if each.links[row].row in each.known.origins)
    versions = (each for each in matches if each.known.same_file and each.known.text.lines)
    nearest = min(versions, key=lambda each: each.alignment.apart(), default=None)
    for each in matches:
        each.alignment.pair_rewrapped(claimed, each.known.origins)
        pair_rest(each.alignment, (lambda row, old: abs(row - old)) if each is nearest else lambda *_: inf, claimed)
    claims: dict[int, list[Claim]] = {}
    for each in matches:
        known = each.known
        for row, sure in each.rows():
            old_row, kind, strength = each.links[row]
            hold, origin = each.alignment.hold(row), known.origins.get(old_row)
            claim = Claim(origin, kind, hold, strength, sure and not known.unlinked, known)
            if hold == HELD or not (nearest and known.text.lines and _stale(claim, row, each, nearest)):
                claims.setdefault(row, []).append(claim)
    return {row: _best(rivals) for row, rivals in claims.items()}


def _stale(claim: Claim, row: int, match: Survival, nearest: Survival) -> bool:
    """Whether a weak claim may be chance. The more a version differs, the more of its lines are free to fit."""
    known, call = claim.known, claim.origin.call if claim.origin else ""
    if claim.hold == ADRIFT and known.same_file and (match is not nearest or known.unlinked or call in known.doubted):
        return True
    alignment, key = match.alignment, match.alignment.new.keys[row]
    if known.unlinked and not any(row + step in match.added and alignment.joined(row, step) for step in (1, -1)):
        return True  # it came with none of that note's other lines
    # The nearest version may have found, somewhere else, every such line that the call wrote.
    return bool(call) and match is not nearest and match.written[call, key] <= nearest.surviving[call, key]


def _enough(text: Text, known: Known) -> Callable[[Block], bool]:
    def accept(block: Block) -> bool:
        first, last = block.rows[0], block.rows[-1]
        ends = (text.keys[first] == START) + (text.keys[last] == END)
        if block.weight >= DISTINCTIVE or (known.same_file and ends):
            return True
        old = known.text.keys  # a whole run of fingerprints is all the evidence that there can be
        whole = not (ends or known.text.lines) and old[first + block.offset - 1] == old[last + block.offset + 1] == GAP
        return (whole or ends == 2) and block.weight > 0

    return accept


def _best(claims: list[Claim]) -> Claim:
    def rank(claim: Claim) -> tuple[int, int, int]:
        # On one side only, a longer match may be an older version's, in which the line's neighbour was another.
        return claim.kind == ALTERED, -claim.hold, -claim.strength * (claim.hold == HELD or claim.known.unlinked)

    best, *others = sorted(claims, key=rank) if claims[1:] else claims
    if best.origin and best.known.unlinked and best.strength:
        for other in others:
            if other.origin and other.origin.call != best.origin.call and other[1:4] == best[1:4]:
                return best._replace(origin=UNKNOWN)
    return best
