"""Gives the lines of a text the origins that they have in other known texts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from prov.lines.align import Alignment, Block
from prov.lines.diff import Followed
from prov.lines.origin import ALTERED, UNKNOWN, Origin, Step
from prov.lines.survival import Known, Survival
from prov.lines.text import COMMON, DISTINCTIVE, END, GAP, START, Text, runs, weight

Round = Callable[[Callable[[], Text], set[int]], Sequence[Known]]  # the text is read only if it is needed


class Claim(NamedTuple):
    origin: Origin | None
    kind: int
    strength: int
    known: int
    sure: bool  # that the known text is this one's ancestor


def useful(text: Text, wanted: Iterable[int], versions: Callable[[set[int]], Iterable[Known]]) -> Iterator[Known]:
    """The first version of a file, and each later one that explains something the ones before it do not.

    `versions` gets the keys in and around the lines that are still unexplained. That set shrinks as it goes.
    """
    keys = text.keys
    pairs = {pair: row for row in wanted for pair in pairwise(keys[row - 1 : row + 2])}
    singles = {each for pair in pairs for each in pair}

    def around() -> set[int]:
        rows = {near for row in pairs.values() for near in range(max(row - 3, 0), min(row + 4, len(keys)))}
        return {keys[row] for row in rows if weight(text.lines[row]) >= COMMON} or {keys[row] for row in rows}

    sought = around()
    for rank, known in enumerate(versions(sought)):
        found, found_singles = pairs.keys() & pairwise(known.text.keys), singles.intersection(known.text.keys)
        if found or found_singles or not rank:
            yield known
        for pair in found:
            del pairs[pair]
        singles -= found_singles
        if not pairs:
            return
        if found:
            sought &= around()


def without_copies(known: Known, stayed: Container[int]) -> Known:
    """Another file's text as a source of moved lines. A line that has `stayed` there was copied, and is new work."""
    keys, lines = known.text.keys, known.text.lines
    moved = {row: o for row, o in known.origins.items() if keys[row] not in stayed or weight(lines[row]) < COMMON}
    return known._replace(origins=moved, same_file=False, partial=True)


def inherit(text: Text, added: Collection[int], knowns: Sequence[Known], also: Iterable[int] = ()) -> dict[int, Claim]:
    """The best claim on each `added` line, and `also` on others: exact before altered, then longest, then first."""
    if not added or not knowns:
        return {}
    wanted = {*added, *also}
    around = {text.keys[near] for row in wanted for near in range(max(row - 4, 0), min(row + 5, len(text.keys)))}
    seeds = [row for each in around | {START, END} for row in text.rows_of.get(each, ())]
    alignments = [Alignment(text, known.text, wanted) for known in knowns]
    for alignment, known in zip(alignments, knowns, strict=True):
        alignment.pair_blocks(seeds, _enough(text, known))
    exact = [
        {row for row in alignment.links if row in wanted and alignment.links[row].row in known.origins}
        for alignment, known in zip(alignments, knowns, strict=True)
    ]
    claimed = set().union(*exact)
    claims: dict[int, list[Claim]] = {}
    for rank, (alignment, known) in enumerate(zip(alignments, knowns, strict=True)):
        skip = () if known.text.lines else claimed  # fingerprints cannot tell what replaced a line; another note can
        alignment.pair_rewrapped(claimed, known.origins)
        alignment.pair_by_place(skip)
        alignment.pair_altered(claimed)
        alignment.pair_by_place(skip)
        for row in Survival(alignment, known, added).rows():
            link = alignment.links[row]
            origin = known.origins.get(link.row)
            sure = not known.unlinked and not (origin and origin.call in known.doubted)
            claims.setdefault(row, []).append(Claim(origin, link.kind, link.strength, rank, sure))
    return {row: _best(rivals, knowns) for row, rivals in claims.items()}


def _enough(text: Text, known: Known) -> Callable[[Block], bool]:
    def accept(block: Block) -> bool:
        first, last = block.rows[0], block.rows[-1]
        ends = (text.keys[first] == START) + (text.keys[last] == END)
        if block.weight >= DISTINCTIVE or (known.same_file and ends):
            return True
        old = known.text.keys
        whole = ends == 2 or (not ends and old[first + block.offset - 1] == old[last + block.offset + 1] == GAP)
        return whole and block.weight > 0

    return accept


def _best(claims: list[Claim], knowns: Sequence[Known]) -> Claim:
    best, *others = sorted(claims, key=lambda claim: (claim.kind == ALTERED, -claim.strength, claim.known))
    if best.origin and knowns[best.known].unlinked:
        for other in others:
            if other.origin and other.origin.call != best.origin.call and other[1:3] == best[1:3] and best.strength:
                return best._replace(origin=UNKNOWN)
    return best


def decide(followed: Followed, text: Callable[[], Text], rounds: Iterable[Round]) -> dict[int, Origin | Step | None]:
    """What each line of a change comes from: a known origin, a line of the previous version, or nothing.

    Moved and reformatted lines come first, since moving earns nothing. Each round then supplies known texts for the
    lines that are left. Only lines that no text holds exactly are taken for alterations.
    """
    answers: dict[int, Origin | Step | None] = dict(followed.lines)
    wanted = {n for n, step in followed.lines.items() if not step or step.kind == ALTERED or n in followed.weak}
    altered: dict[int, Origin] = {}
    doubtful: set[int] = set()
    restored: set[int] = set()
    sure: set[int] = set()
    exact: dict[int, Origin] = {}
    unchanged = followed.weak.keys() - followed.lines.keys()
    for knowns in rounds:
        if not wanted or not (found := knowns(text, wanted)):
            continue
        for number, claim in inherit(text(), wanted, found, unchanged).items():
            if claim.origin is None:
                if claim.kind != ALTERED:
                    restored.add(number)
            elif claim.kind == ALTERED:
                later = number not in altered or altered[number].call in claim.origin.earlier
                unrivalled = claim.sure or followed.lines.get(number) is None
                if claim.origin.by_agent and number not in restored and later and unrivalled:
                    altered[number] = claim.origin.after(ALTERED)
            elif claim.origin == UNKNOWN:
                doubtful.add(number)
            elif claim.strength or number not in unchanged:
                exact.setdefault(number, claim.origin.after(claim.kind))
                sure.update([number] * claim.sure)
        wanted -= exact.keys()

    for number in wanted:
        if number in doubtful and number not in followed.weak:
            answers[number] = UNKNOWN
        elif number in altered and number not in followed.weak:
            answers[number] = altered[number]
    answers |= {number: origin for number, origin in exact.items() if number not in unchanged}
    _overrule(answers, followed, {n: exact[n] for n in unchanged & exact.keys()}, sure, restored & wanted, text)
    return answers


def _overrule(
    answers: dict[int, Origin | Step | None],
    followed: Followed,
    claims: Mapping[int, Origin],
    sure: Container[int],
    older: set[int],
    text: Callable[[], Text],
) -> None:
    """Give a call the common lines that the diff calls unchanged: on `sure` evidence, or as part of a run it added.

    The diff took each for a line of the parent. That one is then among the `older` lines that it calls added, nearby.
    """
    overruled = []
    for direction in (1, -1):
        for number in sorted(claims, reverse=direction < 0):
            neighbour = answers.get(number - direction)
            beside = isinstance(neighbour, Origin) and neighbour.call == claims[number].call
            if number not in answers and (beside or number in sure):
                answers[number] = claims[number]
                overruled.append(number)
    for stretch in runs(answers.keys() | followed.weak.keys()) if overruled else ():
        spare = [n for n in stretch if n in older and answers[n] is None]
        for number in (n for n in overruled if n in stretch):
            if twins := [n for n in spare if text().keys[n] == text().keys[number]]:
                spare.remove(nearest := min(twins, key=lambda n: abs(n - number)))
                answers[nearest] = followed.weak[number]
