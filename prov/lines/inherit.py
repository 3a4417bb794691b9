"""Gives the lines of a text the origins that they have in other known texts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from prov.lines.align import Alignment, Block
from prov.lines.diff import Followed
from prov.lines.origin import ALTERED, UNKNOWN, Origin, Step
from prov.lines.text import COMMON, DISTINCTIVE, DISTINCTIVE_ELSEWHERE, END, GAP, START, Text, weight


class Known(NamedTuple):
    """A text whose rows have origins.

    In a staged text, a row without one is a person's or older than every call. A `partial` one, such as a
    note, says nothing of such rows.
    """

    text: Text
    origins: Mapping[int, Origin]
    same_file: bool = True
    doubted: Container[str] = ()  # calls that count only if most of their work is here: it may have been abandoned
    elsewhere: int = 0  # lines of that work in files that are not here
    partial: bool = False
    unlinked: bool = False  # nothing says that it is this text's ancestor, so it must have no rival


class Claim(NamedTuple):
    origin: Origin | None
    kind: int
    strength: int
    known: int


def useful(text: Text, wanted: Iterable[int], versions: Iterable[Known]) -> Iterator[Known]:
    """The first version of a file, and each later one that explains something the ones before it do not."""
    keys = text.keys
    pairs = {pair for row in wanted for pair in pairwise(keys[row - 1 : row + 2])}
    singles = {each for pair in pairs for each in pair}
    for rank, known in enumerate(versions):
        found, found_singles = pairs.intersection(pairwise(known.text.keys)), singles.intersection(known.text.keys)
        if found or found_singles or not rank:
            yield known
        pairs -= found
        singles -= found_singles
        if not pairs:
            return


def without_copies(known: Known, stayed: Container[int]) -> Known:
    """Another file's text as a source of moved lines. One whose key has `stayed` there was copied, which is new work."""
    keys, lines = known.text.keys, known.text.lines
    moved = {row: o for row, o in known.origins.items() if keys[row] not in stayed or weight(lines[row]) < COMMON}
    return known._replace(origins=moved, same_file=False, partial=True)


def inherit(text: Text, wanted: Collection[int], knowns: Sequence[Known]) -> dict[int, Claim]:
    """The best claim on each wanted line: an exact match before an altered one, then the longest, then the first."""
    if not wanted or not knowns:
        return {}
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
        for row in _credible(alignment, known):
            link = alignment.links[row]
            claims.setdefault(row, []).append(Claim(known.origins.get(link.row), link.kind, link.strength, rank))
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


def _credible(alignment: Alignment, known: Known) -> Iterator[int]:
    """The wanted rows whose pairing shows that the call's work survives, and is not a few common lines by chance."""
    links, lines, origins = alignment.links, alignment.new.lines, known.origins
    heirs: dict[int, list[int]] = {}
    for row, link in links.items():
        heirs.setdefault(link.row, []).append(row)

    def worth(old_rows: Iterable[int]) -> int:
        return sum(weight(lines[r]) for old in old_rows for r in heirs.get(old, ()) if links[r].kind != ALTERED)

    def found(old_rows: Iterable[int]) -> int:
        return sum(old in alignment.used for old in old_rows)

    def enclosed(run: range) -> bool:
        """What is left of the run stands between lines that stood on either side of it, with nothing else there."""
        rows = [row for old in run for row in heirs.get(old, ())]
        if not rows or not all(row in links for row in range(min(rows) - 1, max(rows) + 2)):
            return False
        return links[min(rows) - 1].row < run.start and links[max(rows) + 1].row >= run.stop

    stretches: list[range] = []
    by_call: dict[str, list[int]] = {}
    for old in sorted(origins):
        by_call.setdefault(origins[old].call, []).append(old)
        if stretches and stretches[-1].stop == old and origins[old - 1].call == origins[old].call:
            stretches[-1] = range(stretches[-1].start, old + 1)
        else:
            stretches.append(range(old, old + 1))
    worths = Counter({call: worth(rows) for call, rows in by_call.items()})
    shares = {call: found(rows) / len(rows) for call, rows in by_call.items()}

    wanted = alignment.wanted
    doubted = [
        old
        for old, origin in origins.items()
        if origin.call in known.doubted and all(row in wanted for row in heirs.get(old, ()))
    ]
    telling = [old for old in doubted if known.text.lines and weight(known.text.lines[old]) >= COMMON] or doubted
    most = 2 * found(telling) >= len(telling) + known.elsewhere
    explains_all = all(row in links and links[row].row in origins for row in wanted if weight(lines[row]))
    distinctive = (most or explains_all) and worth(doubted) >= DISTINCTIVE_ELSEWHERE

    if not known.partial:
        yield from (row for row, link in links.items() if row in wanted and link.row not in origins)

    def survives(run: range) -> bool:
        call = origins[run.start].call
        return (
            worths[call] >= DISTINCTIVE
            or enclosed(run)
            or (shares[call] > 0.5 and (worths[call] > 0 or shares[call] == 1))
            or (2 * found(run) > len(run) and worth(run) >= COMMON)
        )

    # Work that is beyond doubt shows that this text is an ancestor, with all else that is in it.
    ancestor = distinctive or any(worths[call] >= DISTINCTIVE for call in by_call if call not in known.doubted)
    for run in filter(survives, stretches):
        if ancestor or origins[run.start].call not in known.doubted or (most and enclosed(run)):
            yield from (row for old in run for row in heirs.get(old, ()) if row in wanted)


def decide(
    followed: Followed, text: Callable[[], Text], rounds: Iterable[Callable[[Text, set[int]], Sequence[Known]]]
) -> dict[int, Origin | Step | None]:
    """What each line of a change comes from: a known origin, a line of the previous version, or nothing.

    Moved and reformatted lines come first, since moving earns nothing. Each round then supplies known texts for the
    lines that are left. Only lines that no text holds exactly are taken for alterations.
    """
    answers: dict[int, Origin | Step | None] = dict(followed.lines)
    wanted = {n for n, step in followed.lines.items() if not step or step.kind == ALTERED or n in followed.weak}
    altered: dict[int, Origin] = {}
    doubtful: set[int] = set()
    restored: set[int] = set()
    exact: dict[int, Origin] = {}
    unchanged = followed.weak.keys() - followed.lines.keys()
    for knowns in rounds:
        if not wanted or not (found := knowns(text(), wanted)):
            continue
        for number, claim in inherit(text(), wanted | unchanged, found).items():
            if claim.origin is None:
                if claim.kind != ALTERED:
                    restored.add(number)
            elif claim.kind == ALTERED:
                if claim.origin.by_agent and number not in restored:
                    if number not in altered or altered[number].call in claim.origin.earlier:
                        altered[number] = claim.origin.after(ALTERED)
            elif claim.origin == UNKNOWN:
                doubtful.add(number)
            elif claim.strength or number not in unchanged:
                exact.setdefault(number, claim.origin.after(claim.kind))
        wanted -= exact.keys()

    for number in wanted:
        if number in doubtful and number not in followed.weak:
            answers[number] = UNKNOWN
        elif number in altered and number not in followed.weak:
            answers[number] = altered[number]
    answers |= {number: origin for number, origin in exact.items() if number not in unchanged}
    # An unchanged common line is a call's only as part of a run that the call added.
    freed: dict[int, list[Step]] = {}
    for direction in (1, -1):
        for number in sorted(unchanged & exact.keys(), reverse=direction < 0):
            neighbour = answers.get(number - direction)
            if number not in answers and isinstance(neighbour, Origin) and neighbour.call == exact[number].call:
                answers[number] = exact[number]
                freed.setdefault(text().keys[number], []).append(followed.weak[number])
    for number in sorted(restored & wanted) if freed else ():  # the diff took the call's line for this older one
        if answers[number] is None and (steps := freed.get(text().keys[number])):
            answers[number] = steps.pop(0)
    return answers
