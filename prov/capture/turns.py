"""Which turn an event belongs to, though hooks and transcripts name turns differently, repeatedly or not at all.

What has been worked out is kept in `store.turns.BindingTable`. A `live` event is a hook's, and any other is a
transcript's.
"""

from __future__ import annotations

from parsers.events import DERIVED, digest
from parsers.ids import looks_random
from prov.capture.ids import first_release_turn_id, turn_id
from prov.store.turns import BindingTable, MarkerTable, TurnTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event

_SAME_MOMENT = 5  # seconds between a hook and the transcript's row for the same prompt
_SECOND_HOOK = 0.5  # seconds within which two copies of one hook run
_MINUTE = 60  # to which Cursor rounds a prompt's time down


def _alike(stored: str | None, prompt: str) -> bool:
    """An agent may quote or wrap a prompt. One that was not stored may be any."""
    return stored is None or prompt in stored or stored in prompt


def _unnamed(event: Event) -> str:
    """A new id for a turn that the event opens, and gives no usable name."""
    return DERIVED + digest(f"{event.session}\0@{event.time!r}".encode(errors="replace"))


class TurnTracker:
    """Works in `db`, inside the caller's transaction. `running` is the turn that is under way."""

    def __init__(self, db: sqlite3.Connection, running: str = "") -> None:
        self.running = running
        self._turns = TurnTable(db)
        self._bindings = BindingTable(db)
        self._markers = MarkerTable(db)

    def forked(self, event: Event, parent: str) -> None:
        """The event's session goes on from `parent`, so it inherits what is private there."""
        if parent and parent != event.session:
            self._bindings.add_fork(event.session, parent)

    def follow(self, event: Event, prompt: str, *, live: bool) -> str:
        """Take note of what an event says about turns, and return its own. `prompt` is its text as it is stored."""
        if event.kind == "prompt":
            self.running = self._open_from_hook(event, prompt) if live else self._open_from_transcript(event, prompt)
            return self.running
        if event.kind == "wake":
            self.running = self._wake(event, live=live)
            return self.running
        turn = self._turn_of(event)
        if event.kind == "spawn":
            self._bindings.bind(event, event.subagent, turn)
            if not live:
                self._bindings.rebind(event, event.subagent, turn)
        self._bindings.rebind(event, event.task, turn)
        return turn

    def _turn_of(self, event: Event) -> str:
        """The turn of an event that opens none; empty if it is not known."""
        launched_in = self._bindings.turn_for(event, event.subagent)
        if launched_in and event.kind != "spawn" and not looks_random(event.turn):
            return launched_in  # the turn's name may have been used again since
        # A named turn comes first, because a later prompt can give a subagent more work.
        turn = self._named(event) or launched_in or self.running
        if not turn and event.kind == "spawn":  # a subagent's own transcript may not say what its parent was doing
            return self._turns.latest(event.session, event.time)
        return turn

    def _named(self, event: Event) -> str:
        """The turn that the event itself names; empty if it names none."""
        if not event.turn:
            return ""
        return self._bindings.turn_for(event, event.turn) or turn_id(event.session, event.turn)

    def _open_from_hook(self, event: Event, prompt: str) -> str:
        named = self._named(event)
        if named and (named == self.running or not self._is_taken(event, named, prompt, live=True)):
            return named
        turn = self._turns.latest_unnamed(event, prompt, _SECOND_HOOK) or _unnamed(event)
        self._rename(event, turn)
        return turn

    def _open_from_transcript(self, event: Event, prompt: str) -> str:
        if turn := self._bindings.turn_of_prompt(event):
            return turn
        named = self._named(event)
        if named and not self._is_taken(event, named, prompt, live=False):
            turn = named
            if not self._turns.get(named):
                turn = self._opened_by_hook(event, prompt) or named
            self._bindings.bind(event, event.turn, turn)
        else:
            turn = self._opened_by_hook(event, prompt) or _unnamed(event)
            self._rename(event, turn)
        if not self._turns.get(turn):
            self._inherit_markers(event, turn)
        self._bindings.pair_prompt(event, turn)
        for session in self._turns.sessions_of(turn):
            self.forked(event, session)
        return turn

    def _is_taken(self, event: Event, turn: str, prompt: str, *, live: bool) -> bool:
        """Whether the turn that a prompt names is another prompt's, or might be a teammate's."""
        is_random = looks_random(event.turn)
        if not is_random and not looks_random(event.session):
            return True
        stored = self._turns.get(turn)
        if not stored:
            return False
        is_alike = _alike(stored.prompt, prompt)
        if is_alike and abs(stored.time - event.time) < _SAME_MOMENT:
            return False
        if live:
            return not (is_random and is_alike)
        if self._bindings.is_paired(event.session, turn):
            return True
        if is_random and (stored.session == event.session or stored.time == round(event.time, 3)):
            return False  # the hook's text is not always the transcript's, nor a fork's copy the original
        return not is_alike

    def _opened_by_hook(self, event: Event, prompt: str) -> str:
        """The turn that a hook opened for a transcript's prompt, where the two have no id in common; or empty."""
        if event.has_derived_turn:
            candidates = self._turns.unpaired_with_prompt(event.session)
        else:
            candidates = self._turns.unpaired_unnamed(event.session)
        matches = []
        for turn in candidates:
            is_near = abs(turn.time - event.time) < _SAME_MOMENT
            if turn.prompt == prompt or (is_near and _alike(turn.prompt, prompt)):
                matches.append(turn)
        if not matches:
            return ""
        # One whose text differs comes last. Otherwise the nearest in time wins.
        best = min(matches, key=lambda turn: (turn.prompt not in (prompt, None), abs(turn.time - event.time), turn.id))
        return best.id

    def _inherit_markers(self, event: Event, turn: str) -> None:
        """Words that were taken back under another id of this turn stay so: the first release's, or a hook's."""
        if event.turn:
            self._markers.copy_from_former_id(turn, event, first_release_turn_id(event.session, event.turn))
        if event.has_derived_turn:
            self._markers.copy_from_nearby(turn, event, before=_SAME_MOMENT, after=_MINUTE)

    def _wake(self, event: Event, *, live: bool) -> str:
        """The turn that launched a finished task; or else one without a prompt, never a later prompt's."""
        turn = self._turn_of(event)
        if not self._turns.get(turn):
            launcher = self._launcher(event)
            self._bindings.bind(event, event.turn, launcher)
            return launcher or turn
        is_under_way = live and turn == self.running
        names_its_cause = event.task or event.call.id
        if is_under_way or looks_random(event.turn) or not names_its_cause:
            return turn
        turn = self._launcher(event) or _unnamed(event)
        self._bindings.rebind(event, event.turn, turn)
        return turn

    def _launcher(self, event: Event) -> str:
        """The turn that launched the event's task, or that alone made a call with its id; or empty."""
        if turn := self._bindings.turn_for(event, event.task):
            return turn
        is_random = looks_random(event.call.id)
        turns = self._turns.with_call(event.session, event.call.id, in_any_session=is_random)
        if len(turns) == 1 or (turns and is_random):
            return turns[0]
        return ""

    def _rename(self, event: Event, turn: str) -> None:
        """Have the event's own name for its turn stand for another id: from now on, or always if it is the first."""
        self._bindings.rebind(event, event.turn, turn)
        if event.turn and not self._turns.get(turn_id(event.session, event.turn)):
            self._bindings.bind(event, event.turn, turn)
