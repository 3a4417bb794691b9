"""Weighs what a change's own diff says of each line against what known texts say."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from prov.attribution.inherit import Claim, inherit
from prov.attribution.survival import Known
from prov.match.align import ADRIFT, HELD
from prov.match.follow import Followed
from prov.match.text import COMMON, Text, runs, weight
from prov.model import ALTERED, SAME, UNKNOWN, Origin, Predecessor

Round = Callable[[Callable[[], Text], set[int]], Sequence[Known]]  # the text is read only if it is needed
Had = Callable[[Mapping[int, Predecessor]], Mapping[int, tuple[Origin, int]]]
Answers = dict[int, Origin | Predecessor | None]


def decide(followed: Followed, text: Callable[[], Text], rounds: Iterable[Round], had: Had = lambda _: {}) -> Answers:
    """What each line of a change comes from: a known origin, a line of the previous version, or nothing.

    Moved and reformatted lines come first, since moving earns nothing. Each round then supplies known texts for the
    lines that are left, or only weakly paired. Only lines that no text holds exactly are taken for alterations.
    """
    new = {n for n, step in followed.lines.items() if not step or step.kind == ALTERED}
    wanted = new | followed.weak.keys()
    exact: dict[int, Claim] = {}
    altered: dict[int, Origin] = {}
    twins = cache(lambda: _twins(followed, text()))
    for knowns in rounds:
        if not wanted or not (found := knowns(text, wanted)):
            continue
        also = wanted | (twins().keys() - exact.keys())
        for number, claim in inherit(text(), wanted & followed.lines.keys(), found, also).items():
            if claim.kind != ALTERED:
                best = exact.setdefault(number, claim)
                if _rank(claim) > _rank(best):
                    agreed = claim.origin and best.origin and claim.origin.call == best.origin.call
                    exact[number] = best._replace(hold=claim.hold) if agreed else claim
            elif claim.origin and claim.origin.by_agent and number in new and number not in exact:
                later = number not in altered or altered[number].call in claim.origin.earlier
                if later and (claim.sure or followed.lines[number] is None):
                    altered[number] = claim.origin.after(ALTERED)
        if latest := next((known for known in found if known.later and not known.partial), None):
            lacking = Claim(None, SAME, ADRIFT, 0, True, latest)  # a line that it does not have came after it
            exact = dict.fromkeys(followed.weak, lacking) | exact
        wanted -= {n for n, claim in exact.items() if _rank(claim) == (HELD, 2)}

    answers: Answers = {**followed.lines, **altered}
    answers |= {n: claim.origin.after(claim.kind) for n, claim in exact.items() if n in new and claim.origin}
    slid = _slide(answers, exact, twins()) if exact else set()
    older = {n for n in (new & exact.keys()) - slid if answers[n] is None}
    weak = (exact.keys() & followed.weak.keys()) - new - slid
    if rivals := {n: exact[n] for n in weak if _contends(n, exact[n], followed, older, text())}:
        _hand_on(answers, followed, _overrule(answers, followed, rivals, had), older, text)
    return answers


def _slide(answers: Answers, claims: Mapping[int, Claim], twins: Mapping[int, tuple[int, range]]) -> set[int]:
    """Where git has put one author's run a little higher or lower than a known text, which reads the same, follow git.

    Returns the lines that this settles.
    """
    sliding = {twin for twin, _ in twins.values()}
    authors = cache(lambda run: {answers[number] for number in run if number not in sliding})
    settled = set()
    for number, (twin, run) in twins.items():
        claim = claims.get(number)
        author = claim.origin if claim else None
        # A person's line is one that a whole text lacks.
        lacked = not (claim and claim.strength) and twin in claims and not claims[twin].known.partial
        fits = author.by_agent if author else lacked
        if fits and authors(run) == {author} and answers[twin] != author:
            answers[twin] = author
            settled |= {number, twin}
    return settled


def _twins(followed: Followed, text: Text) -> dict[int, tuple[int, range]]:
    """The unchanged lines over which an added run could slide, each with its twin in the run, and the run."""
    found: dict[int, tuple[int, range]] = {}
    for run in runs(n for n in followed.added if followed.lines[n] is None):
        for rows, shift in ((run, len(run)), (run[::-1], -len(run))):
            size = next((at for at, row in enumerate(rows) if text.keys[row] != text.keys[row + shift]), len(run))
            if followed.lines.keys().isdisjoint(rows[0] + shift + rows.step * at for at in range(size + 1)):
                found |= {row + shift: (row, run) for row in rows[:size]}
    return found


def _rank(claim: Claim) -> tuple[int, int]:
    """Held alike, a call beats a doubt, and a doubt beats a text that merely has the line."""
    return claim.hold, 0 if claim.origin is None else 1 if claim.origin == UNKNOWN else 2


def _contends(number: int, claim: Claim, followed: Followed, older: set[int], text: Text) -> bool:
    """Whether a claim may overrule a weak pair. A line that is known by its text stays what it was."""
    hold = followed.weak[number][1]
    if claim.hold < hold or claim.origin == UNKNOWN:
        return False
    if number in followed.added:
        return bool(claim.origin) or text.common(number)
    twin = (text.keys[other] == text.keys[number] for other in older)
    return weight(text.lines[number]) < COMMON or (text.common(number) and (hold == ADRIFT or any(twin)))


def _overrule(answers: Answers, followed: Followed, claims: Mapping[int, Claim], had: Had) -> list[int]:
    """Overrule weak pairs with claims that are held better, or as well by a later text or as part of a call's run.

    Returns those that were paired with no recorded call's line.
    """
    before = had({number: followed.weak[number][0] for number in claims})
    for direction in (1, -1):
        for number in sorted(claims, reverse=direction < 0):
            origin, kind, hold, _, _, known = claims[number]
            was, neighbour = before.get(number), answers.get(number - direction)
            if _agreed(origin, was):
                continue
            better = hold > followed.weak[number][1] and (number in followed.added or not known.unlinked)
            beside = origin and isinstance(neighbour, Origin) and neighbour.call == origin.call
            if better or known.later or (hold and beside and known.same_file):
                answers[number] = origin and origin.after(kind)
    return [number for number in claims.keys() - before.keys() if isinstance(answers.get(number), Origin)]


def _agreed(origin: Origin | None, was: tuple[Origin, int] | None) -> bool:
    """Whether the parent's line has that origin already, so that the pair may stand."""
    if origin and was:
        return was[1] == HELD and (origin.call, origin.edited) == (was[0].call, was[0].edited)
    return not (origin or was)


def _hand_on(
    answers: Answers, followed: Followed, overruled: list[int], older: set[int], text: Callable[[], Text]
) -> None:
    """The old line that an overruled one was taken for is then an equal one nearby, which is `older` than any call."""
    for stretch in runs(answers.keys() | followed.weak.keys()) if overruled and older else ():
        for number in (n for n in overruled if n in stretch):
            if twins := [n for n in older if n in stretch and text().keys[n] == text().keys[number]]:
                older.remove(nearest := min(twins, key=lambda n: abs(n - number)))
                answers[nearest] = followed.weak[number][0]
