"""The one decision of what may be shared. A push, a comment, a site, an export and an agent's query all ask here.

Of a turn's words, these stay behind:

- whatever a marker covers;
- earlier talk in its context that is not about the change;
- a quote from a turn whose commits are not pushed, and a context that may hold one.

A push then holds back any note in which today's rules find a secret. The other outlets redact it, with `redacted`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

from prov.errors import ProvError
from prov.privacy import approval, context
from prov.privacy.approval import Approval
from prov.privacy.redact import Redactor
from prov.privacy.topic import ChangedCode
from prov.store import index_queries
from prov.store.conversations import ConversationTurn
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import Call, Note, Quote, Turn

_SAME_MOMENT = 0.002  # seconds; times are stored rounded
_QUOTE_START = 200  # characters by which a prompt is known in a context, which may have cut it short


class _Noted(NamedTuple):
    """A turn that some note names."""

    id: str
    time: float
    pushed: bool


def _is_next_pushed(noted: list[_Noted], time: float) -> bool:
    later = [each for each in noted if each.time > time - _SAME_MOMENT]
    return any(each.pushed for each in later if each.time == later[0].time)


class Shareable:
    """`unpushed` picks, out of some commits, those whose notes are to stay here."""

    def __init__(self, index: Index, markers: Markers, unpushed: Callable[[set[str]], set[str]]) -> None:
        self.index = index
        self.markers = markers
        self._unpushed = unpushed
        self._sessions: dict[str, list[_Noted]] = {}
        self._contexts: dict[Turn, str] = {}
        self.redacted = lru_cache(maxsize=4096)(self._redacted)

    def note(self, note: Note) -> Note:
        """A note as a push may send it."""
        turns = dict(note.turns)
        for call in note.calls.values():
            turns[call.turn] = self._with_context(note.turns[call.turn], call)
        calls = {name: self._with_quotes(note.turns[call.turn], call) for name, call in note.calls.items()}
        return self.markers.shared(note._replace(turns=turns, calls=calls))

    def words(self, turn: Turn, call: Call) -> tuple[Turn, Call]:
        """A turn and one of its calls, as any other outlet may show them."""
        turn, call = self.markers.shared_words(self._with_context(turn, call), self._with_quotes(turn, call))
        note = Note({}, {turn.id: turn}, {call.id: call}).reworded(self.redacted)
        return note.turns[turn.id], note.calls[call.id]

    def hides(self, turn: Turn) -> bool:
        """Whether nothing is to be shown of a turn, so that its lines are unknown."""
        return self.markers.private(turn)

    def conversation(self, turns: list[ConversationTurn]) -> list[ConversationTurn]:
        """A local conversation as an agent may read it."""
        allowed = filter(None, (turn.shared(self.markers) for turn in turns))
        return [turn.reworded(self.redacted) for turn in allowed]

    def led_to_pushed_work(self, session: str, time: float) -> bool:
        """Whether the turn at this time belongs in a shared conversation.

        One that changed nothing goes with the next that did.
        """
        return _is_next_pushed(self._noted(session), time)

    @cached_property
    def redactor(self) -> Redactor:
        """Today's rules, which may know more than those that the words were stored under."""
        return Redactor(self.index.repo)

    def need_redactor(self) -> None:
        """Refuse, where it would be of no use to go on with every word withheld."""
        problem = self.redactor.problem()
        if problem:
            raise ProvError(problem)

    def _redacted(self, text: str) -> str:
        return self.redactor(text) if text else text

    def _with_quotes(self, turn: Turn, call: Call) -> Call:
        """The call, with those of its quotes that come from its own turn or from pushed work."""
        quotes = (quote for quote in call.quotes if quote.turn == turn.id or self._is_pushed(turn, quote))
        return call._replace(quotes=tuple(quotes))

    def _is_pushed(self, quoting: Turn, quote: Quote) -> bool:
        """A turn that no note names may be about the work just before it, or just after."""
        source = self.index.turn(quote.turn)
        if source:  # after a fork, notes may have it under another session
            return any(each.pushed for each in self._noted(source.session) if each.id == source.id)
        noted = self._noted(quoting.session)
        if all(each.id != quoting.id for each in noted):  # uncommitted work, which only a local agent is shown
            noted = sorted([*noted, _Noted(quoting.id, quoting.time, pushed=True)], key=lambda each: each.time)
        earlier = [each for each in noted if each.time < quote.time]
        if quote.is_other_work or (earlier and not earlier[-1].pushed):
            return False
        return _is_next_pushed(noted, quote.time)

    def _with_context(self, turn: Turn, call: Call) -> Turn:
        """The turn, with as much of its context as may be shared."""
        if not turn.context:
            return turn
        if call.evidence == "imported" and turn.prompt and approval.of(turn.prompt) is Approval.NONE:
            return turn._replace(context="")  # other tools sum up the earlier turns, whatever they were about
        if turn not in self._contexts:
            self._contexts[turn] = self._context(turn)
        return turn._replace(context=self._contexts[turn])

    def _context(self, turn: Turn) -> str:
        change = ChangedCode(index_queries.paths_of_turn(self.index, turn.id))
        text = context.checked(turn.context, turn.prompt or "", change, steered=bool(turn.also))
        unquoted = context.without_quotes(text)
        if unquoted != text and self._may_quote_unpushed(turn):
            return unquoted
        return text

    def _may_quote_unpushed(self, turn: Turn) -> bool:
        earlier = [noted for noted in self._noted(turn.session) if noted.time < turn.time]
        if earlier and not earlier[-1].pushed:
            return True
        for noted in earlier[-context.EARLIER_TURNS :]:
            if noted.pushed:
                continue
            unpushed = self.index.turn(noted.id)
            if unpushed and unpushed.prompt and unpushed.prompt[:_QUOTE_START] in turn.context:
                return True
        return False

    def _noted(self, session: str) -> list[_Noted]:
        """A session's turns that notes name, oldest first."""
        if session not in self._sessions:
            uses = index_queries.uses_of_sessions(self.index, [session])
            unpushed = self._unpushed({use.commit for use in uses})
            pushed_turns = {use.turn for use in uses if use.commit not in unpushed}
            times = {use.turn: use.time for use in uses}
            self._sessions[session] = [_Noted(name, time, name in pushed_turns) for name, time in times.items()]
        return self._sessions[session]
