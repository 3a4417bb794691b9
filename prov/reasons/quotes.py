"""Picks the passages of a conversation that a note keeps for a call. Notes are shared, so each must be about the code.

turn 1  "The gateway bans keys that retry faster than every 7 seconds."
turn 2  "Add the retry loop"   ->   time.sleep(7)  # between retries to the gateway
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from math import log1p
from typing import NamedTuple

from prov.privacy import approval, topic
from prov.privacy.context_parts import Heading
from prov.reasons import passages, weights
from prov.reasons.change import Change, file_names
from prov.reasons.passages import Passage
from prov.reasons.score import Pool
from prov.reasons.terms import Terms
from prov.reasons.wording import Wording, is_boilerplate, is_narration
from prov.store.note import Call, Quote, Turn

_FOR_EACH_PART = 5  # quotes
_MOST = 12  # for one call
_LONGEST_TYPED = 700  # characters; a longer message of a person's is likelier pasted
_REQUEST_READ = 600  # characters
_FARTHEST = 4  # turns back, beyond which one more costs nothing
_MOST_WORK = 3  # turns that changed files, likewise
_LATEST = 10  # passages into a message, likewise
_DENSE = 0.25  # of a passage's words; where the code has so many, it is about that code on any topic
_SAME_MOMENT = 0.002  # seconds; times are stored rounded


class Message(NamedTuple):
    kind: str  # as a `Quote`'s
    text: str
    time: float


class Talk:
    """One turn of a conversation. Its passages are worked out once, for all the calls that may quote them."""

    def __init__(
        self, turn: str, messages: Sequence[Message], paths: frozenset[str] = frozenset(), revision: int = 0
    ) -> None:
        self.turn = turn
        self.messages = messages
        self.paths = paths  # that it changed
        self.revision = revision

    @cached_property
    def candidates(self) -> list[_Candidate]:
        last_reply = max((at for at, message in enumerate(self.messages) if message.kind == "say"), default=-1)
        return [each for at in range(len(self.messages)) for each in self._candidates_of(at, at == last_reply)]

    def _candidates_of(self, at: int, is_last_reply: bool) -> Iterator[_Candidate]:
        message = self.messages[at]
        quote = Quote("", message.kind, self.turn, message.time, self.revision)
        is_agents = quote.speaker == "agent"
        is_typed = not is_agents and len(message.text) < _LONGEST_TYPED
        prior = weights.START + weights.TYPED * is_typed + weights.THINKING * (message.kind == "think")

        found = passages.split(message.text, is_narration if is_agents else is_boilerplate)
        worded = ((passage, Wording(passage, is_agents)) for passage in found)
        for before, (passage, wording) in enumerate(each for each in worded if not each[1].says_nothing):
            yield _Candidate(
                passage=passage,
                quote=quote,
                talk=self,
                message=at,
                is_in_last_reply=is_last_reply,
                score=prior + wording.score + weights.LATE_IN_MESSAGE * log1p(min(before, _LATEST)),
                has_cue=wording.has_cue,
                terms=Terms.of(passage.text),
                files=file_names(passage.text),
            )

    @cached_property
    def is_correspondence(self) -> bool:
        return any(topic.is_correspondence(message.text) for message in self.messages if message.kind != "think")

    @cached_property
    def is_personal(self) -> bool:
        said = [message.text for message in self.messages if message.kind != "think"]
        return bool(said) and not self.paths and topic.is_personal(said[0], said[1:])


class _Candidate(NamedTuple):
    passage: Passage
    quote: Quote  # of its message, without the text
    talk: Talk
    message: int  # its place in the turn
    is_in_last_reply: bool
    score: float  # as far as no call changes it
    has_cue: bool
    terms: Terms
    files: frozenset[str]


class Quoter:
    """Finds quotes for the calls of one turn. `talks` are the conversation up to that turn, which comes last."""

    def __init__(self, turn: Turn, talks: Sequence[Talk]) -> None:
        self._turn = turn
        self._talks = talks
        self._own = talks[-1]
        self._turns_back = {talk.turn: back for back, talk in enumerate(reversed(talks))}
        self._messages: list[Message] = []
        self._first_message: dict[str, int] = {}  # of each turn
        for talk in talks:
            self._first_message[talk.turn] = len(self._messages)
            self._messages += talk.messages
        self._chosen = self._chosen_items(talks)
        self._candidates = [each for talk in talks for each in talk.candidates if not self._is_passed_over(each)]
        self._pool = Pool([each.terms for each in self._candidates])

    def quotes(self, call: Call, change: Change) -> tuple[Quote, ...]:
        """The best for each part of the change. Each has the score that holds for all parts."""
        scores = self._scores(call, change)
        picks = []
        for part in change.parts:
            fit = self._pool.fit(part)
            words = part.lines.words | part.around.words
            hopeful = {number: score + fit.get(number, 0) for number, score in scores.items()}
            allowed = {
                number: score
                for number, score in hopeful.items()
                if score >= weights.LEAST_SHOWN and self._is_about(self._candidates[number], words, change)
            }
            picks.append(list(islice(self._pool.best(allowed), _FOR_EACH_PART)))
        by_rank = (pick[rank] for rank in range(_FOR_EACH_PART) for pick in picks if rank < len(pick))
        return tuple(self._quote(number, scores[number]) for number in islice(dict.fromkeys(by_rank), _MOST))

    def _quote(self, number: int, score: float) -> Quote:
        candidate = self._candidates[number]
        paths = candidate.talk.paths
        is_other_work = candidate.talk is not self._own and bool(paths) and paths.isdisjoint(self._own.paths)
        weight = max(round(10 * score), 0)
        return candidate.quote._replace(text=candidate.passage.text, weight=weight, is_other_work=is_other_work)

    # Scores

    def _scores(self, call: Call, change: Change) -> dict[int, float]:
        own_times = [message.time for message in self._own.messages]
        spoken = self._first_message[self._own.turn] + max(bisect_right(own_times, call.time + _SAME_MOMENT), 1)
        request = next((at for at in reversed(range(spoken)) if self._messages[at].kind in ("prompt", "steer")), -1)
        request_words = Terms.of(self._messages[request].text[:_REQUEST_READ]).words if request >= 0 else ()
        with_change = self._shares(change.terms.words, weights.WITH_CHANGE)
        with_request = self._shares(request_words, weights.WITH_REQUEST)
        names = change.names()

        scores = {}
        for number, candidate in enumerate(self._candidates):
            place = self._first_message[candidate.talk.turn] + candidate.message
            score = self._fixed_scores[number] + with_change.get(number, 0)
            if place != request:
                score += with_request.get(number, 0)
            score += weights.AFTER_CALL if place >= spoken else weights.MESSAGES_BACK * log1p(spoken - 1 - place)
            if candidate.terms.names and candidate.terms.names.isdisjoint(names):
                score += weights.OTHER_NAMES
            if candidate.files and change.is_about_other_files(candidate.files):
                score += weights.OTHER_FILES
            scores[number] = score
        return scores

    @cached_property
    def _fixed_scores(self) -> list[float]:
        for_turn = {talk.turn: self._score_of_turn(at) for at, talk in enumerate(self._talks)}
        scores = []
        for candidate in self._candidates:
            score = candidate.score + for_turn[candidate.talk.turn]
            if candidate.talk is self._own and candidate.is_in_last_reply:
                score += weights.CLOSING
            if self._is_accepted(candidate):
                score += weights.ACCEPTED
            if candidate in self._chosen.values():
                score += weights.CHOSEN if len(self._chosen) == 1 else weights.CHOSEN_WITH_OTHERS
            scores.append(score)
        return scores

    def _score_of_turn(self, at: int) -> float:
        since = self._talks[at:-1]
        if not since:
            return 0
        worked = sum(bool(talk.paths) for talk in since)
        distance = weights.TURNS_BACK * min(len(since), _FARTHEST)
        return weights.OTHER_TURN + distance + weights.WORK_SINCE * min(worked, _MOST_WORK)

    def _shares(self, words: Iterable[str], weight: float) -> dict[int, float]:
        overlap = self._pool.overlap(words)
        most = max(overlap.values(), default=1)
        return {number: weight * each / most for number, each in overlap.items()}

    # What may be quoted

    def _is_about(self, candidate: _Candidate, words: frozenset[str], change: Change) -> bool:
        """Whether a passage is about some code with these words. One from another turn must be so more plainly."""
        is_own = candidate.talk is self._own
        if self._is_accepted(candidate) or candidate in self._chosen.values():
            return True
        if not candidate.terms.names.isdisjoint(change.terms.names):
            return True
        shared = words & candidate.terms.words
        if is_own and candidate.quote.speaker == "person":
            return bool(shared) or len(self._own.messages[candidate.message].text) < _LONGEST_TYPED
        if candidate.talk.is_correspondence or (candidate.talk.is_personal and not is_own):
            return False
        if is_own:
            return len(shared) > 1 or (bool(shared) and candidate.has_cue)
        if len(shared) < 2:
            return False
        has_literal = any(map(str.isdigit, shared)) and not all(map(str.isdigit, shared))
        is_dense = len(shared) >= _DENSE * len(candidate.terms.words)
        return has_literal or is_dense or topic.is_software(candidate.passage.text)

    def _is_accepted(self, candidate: _Candidate) -> bool:
        """Whether it is of the proposal that the prompt accepts, or of the request behind that."""
        return candidate.talk is not self._own and candidate.passage.text in self._turn.context

    def _chosen_items(self, talks: Sequence[Talk]) -> dict[str, _Candidate]:
        """For a prompt such as "do 1 and 3", how each of those items opens. Of several lists, the last is meant."""
        if len(talks) < 2 or Heading.PROPOSAL not in self._turn.context:
            return {}
        choices = approval.choices(self._turn.prompt or "")
        openings = (each for each in talks[-2].candidates if each.is_in_last_reply and each.passage.opens_item)
        return {each.passage.item: each for each in openings if each.passage.item in choices}

    def _is_passed_over(self, candidate: _Candidate) -> bool:
        """An item that the prompt did not choose, or a bare request: an answer shows the prompt anyway."""
        if candidate.talk is self._own:
            is_typed = len(self._own.messages[candidate.message].text) < _LONGEST_TYPED
            return candidate.quote.speaker == "person" and is_typed and not candidate.has_cue
        is_listed = self._turns_back[candidate.talk.turn] == 1 and candidate.is_in_last_reply and candidate.passage.item
        return bool(self._chosen and is_listed) and candidate.passage.item not in self._chosen
