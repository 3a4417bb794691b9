"""Where the person corrected the agent: in words, once it had begun, or by hand.

A correction is known by its English wording. A mild one counts only if its turn replaced the agent's own lines.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from prov.review.answers import PointJson
from prov.review.branch import ranges_of
from prov.review.brief.quotes import LONGEST, Said, sentences
from prov.review.brief.work import OwnTurn, Work

_MOST = 3
_LONGEST_TYPED = 500  # characters; a longer message is likelier a pasted review or log
_FEWEST_WORDS = 4
_PLAIN = re.compile(
    r"^(?:(?:no|nope)\b(?![\s,.!]*(?:(?:this|that|it)(?:'s| is) (?:fine|ok|good)|problem|worries|need|thanks))[,.!]"
    r"|(?:wait|whoops|oops|stop|actually)\b|(?:please |but |and )?(?:do not|don't|dont|never)\b)"
    r"|\b(?:i (?:actually )?meant|not what i|i (?:said|told you|asked (?:for|you))"
    r"|i (?:don't|do not|didn't) (?:want|like|ask)"
    r"|(?:that|this|it)(?:'s| is) (?:wrong|incorrect|not (?:right|correct|true))|why (?:did|are|would) you"
    r"|you (?:just )?(?:should|shouldn't|forgot|missed|broke|didn't|removed)|where (?:do|did) you get"
    r"|revert|undo|put (?:\S+ ){1,3}back|instead\b(?! of))"
)
_MILD = re.compile(r"\b(?:instead of|rather|should(?:n't| not| be| only)|surely|however|too \w+|wrong|don't|do not)\b")


class _Correction(NamedTuple):
    is_plain: bool
    turn: OwnTurn
    text: str


def points(work: Work, said: Said) -> list[PointJson]:
    by_hand = _by_hand(work)
    found: list[PointJson] = []
    for _, turn, text in sorted(_in_words(work), key=lambda each: (not each.is_plain, -each.turn.weight)):
        is_new = all(point["turn"] != turn.id for point in found) and not said.has(text)
        if is_new and len(found) + len(by_hand) < _MOST:
            place = work.place(turn.files, text)
            found.append({"turn": turn.id, "quote": said.quote(text, "person"), "lines": turn.lines, "place": place})
    return [*found[:1], *by_hand, *found[1:]]


def _in_words(work: Work) -> Iterator[_Correction]:
    reworking = _reworking_turns(work)
    begun = set()  # sessions
    for turn in work.turns.values():
        is_follow_up = turn.session in begun
        begun.add(turn.session)
        if not turn.weight:
            continue
        prompts = [turn.words["prompt"] or ""] if is_follow_up else []
        for message in [*prompts, *turn.words["also"]]:
            is_interruption = message not in prompts
            if text := _from_cue(message, _PLAIN):
                yield _Correction(True, turn, text)
            elif (is_interruption or turn.id in reworking) and (text := _from_cue(message, _MILD)):
                yield _Correction(False, turn, text)


def _from_cue(message: str, cue: re.Pattern[str]) -> str:
    """A typed message that has the cue; of a long one, from the sentence that has it."""
    if len(message) > _LONGEST_TYPED or len(message.split()) < _FEWEST_WORDS:
        return ""
    for sentence in sentences(message):
        if cue.search(sentence.lower().replace("\u2019", "'")):
            return message if len(message) <= LONGEST else message[message.index(sentence) :]
    return ""


def _reworking_turns(work: Work) -> set[str]:
    """Those that replaced what another turn had just written."""
    origins = {origin for file in work.lines.values() for origin in file.values() if origin.earlier}
    turns = set()
    for origin in origins:
        turn = work.engine.turn(origin.call).id
        if any(work.engine.turn(call).id != turn for call in origin.earlier):
            turns.add(turn)
    return turns


def _by_hand(work: Work) -> list[PointJson]:
    """One point for all the lines of the branch's turns that a person is known to have changed."""
    edited = {}
    for path, origins in work.lines.items():
        by_person = (number for number, origin in origins.items() if origin.by_agent and origin.by_person)
        if numbers := [number for number in by_person if work.engine.turn(origins[number].call).id in work.turns]:
            edited[path] = numbers
    if not edited:
        return []
    most_edited = max(edited, key=lambda path: len(edited[path]))
    place = work.best_place(work.branch.head, {most_edited: ranges_of(edited[most_edited])}, quote="")
    return [{"turn": None, "quote": None, "lines": sum(map(len, edited.values())), "place": place}]
