"""Gives the lines of a text the origins that they have in other known texts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from prov.lines.align import HELD, Alignment, Block
from prov.lines.origin import ALTERED, UNKNOWN, Origin
from prov.lines.place import pair_rest
from prov.lines.survival import Known, Survival
from prov.lines.text import COMMON, DISTINCTIVE, END, GAP, START, Text, weight

_CONTEXT = 4  # lines in a row, which tell one place of a common line from another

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
    spans: dict[int, dict[tuple[int, ...], int]] = {1: {}, 2: {}, _CONTEXT: {}}  # by length, with a row in each
    for row in wanted:
        for size in spans if weight(text.lines[row]) < COMMON else (1, 2):
            spans[size].update(dict.fromkeys(_spans(keys[max(row - size + 1, 0) : row + size], size), row))

    def around() -> set[int]:
        left = {row for each in spans.values() for row in each.values()}
        return set(map(keys.__getitem__, text.landmarks(left) or left))

    sought = around()
    for rank, (version, read) in enumerate(versions(sought)):
        found = [(each, span) for size, each in spans.items() for span in each.keys() & _spans(version.keys, size)]
        if (rank and not found) or not (known := read()):
            continue
        yield known
        for each, span in found:
            del each[span]
        if not any(spans.values()):
            return
        if found:
            sought &= around()


def _spans(keys: list[int], size: int) -> Iterator[tuple[int, ...]]:
    return zip(*(keys[start:] for start in range(size)), strict=False)


def without_copies(known: Known, stayed: Container[int]) -> Known:
    """Another file's text as a source of moved lines. A line that has `stayed` there was copied, and is new work.

    A call whose other lines have stayed may still lose a common one to a block that moves.
    """
    keys, lines = known.text.keys, known.text.lines
    keys = [GAP if each in stayed and weight(line) >= COMMON else each for each, line in zip(keys, lines, strict=True)]
    moved = {row: origin for row, origin in known.origins.items() if keys[row] != GAP}
    own = {origin.call for row, origin in moved.items() if weight(lines[row]) >= COMMON}
    passengers = {origin.call for origin in moved.values()} - own - known.doubted.keys()
    return known._replace(text=Text(keys, lines), origins=moved, same_file=False, partial=True, expected=passengers)


def inherit(text: Text, added: Collection[int], knowns: Sequence[Known], also: Iterable[int] = ()) -> dict[int, Claim]:
    """The best claim on each `added` line, and `also` on others: exact, then best held, then longest, then first."""
    if not (wanted := {*added, *also}):
        return {}
    alignments = [Alignment(text, known.text, wanted) for known in knowns]
    claimed: set[int] = set()
    for alignment, known in zip(alignments, knowns, strict=True):
        alignment.pair_blocks(_enough(text, known))
        claimed.update(row for row in wanted - alignment.unpaired if alignment.links[row].row in known.origins)
    claims: dict[int, list[Claim]] = {}
    pairs = list(zip(alignments, knowns, strict=True))
    whole = [pair for pair in pairs if pair[1].same_file and pair[1].text.lines]
    nearest = min(whole, key=lambda pair: _apart(pair[0]), default=None)
    for pair in pairs:
        pair[0].pair_rewrapped(claimed, pair[1].origins)
        pair_rest(pair[0], _distance if pair is nearest else lambda *_: inf, claimed)
    for alignment, known in pairs:
        for row, sure in Survival(alignment, known, added).rows():
            old_row, kind, strength = alignment.links[row]
            origin, hold = known.origins.get(old_row), alignment.hold(row)
            if nearest and hold < HELD and known.text.lines:
                suspect = known.unlinked or (origin and origin.call in known.doubted)
                if not hold and known.same_file and (suspect or known is not nearest[1]):
                    continue
                if origin and known is not nearest[1] and _accounted_for(origin.call, text.keys[row], known, *nearest):
                    continue
            claims.setdefault(row, []).append(Claim(origin, kind, hold, strength, sure and not known.unlinked, known))
    return {row: _best(rivals) for row, rivals in claims.items()}


def _apart(alignment: Alignment) -> int:
    return len(alignment.unpaired) + len(alignment.old.keys) - len(alignment.heirs)


def _accounted_for(call: str, key: int, known: Known, alignment: Alignment, nearest: Known) -> bool:
    """Whether the nearest version has found all the lines with this key that a call has in a known one."""
    had, has = (
        [row for row in each.text.rows_of.get(key, ()) if row in each.origins and each.origins[row].call == call]
        for each in (known, nearest)
    )
    return len(had) <= sum(row in alignment.heirs for row in has)


def _distance(row: int, old_row: int) -> float:
    return abs(row - old_row)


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
    # On one side only, a longer match may be an older version's, in which the line's neighbour was another.
    best, *others = sorted(
        claims, key=lambda c: (c.kind == ALTERED, -c.hold, -c.strength * (c.hold == HELD or c.known.unlinked))
    )
    if best.origin and best.known.unlinked and best.strength:
        for other in others:
            if other.origin and other.origin.call != best.origin.call and other[1:4] == best[1:4]:
                return best._replace(origin=UNKNOWN)
    return best
