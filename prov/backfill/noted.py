"""Pairs the transcripts' calls and turns with those that notes already have, and gives the latter their reasons.

Some agents name nothing in their hooks, so one turn can have two ids. Markers bind only the one that is in the notes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prov.capture.ids import agents_name
from prov.settle.turn_lookup import TurnLookup
from prov.store import index_queries, notes, staged_turns
from prov.store.note import Call, Note, Quote, Turn

SAME_MOMENT = 120  # seconds between a hook's time for a call or a prompt, and the transcript's


class NotedCalls:
    """`transcribed` looks up what the transcripts say. `commits` are those whose notes name any of their sessions."""

    def __init__(self, transcribed: TurnLookup) -> None:
        self._transcribed = transcribed
        self._index = transcribed.index
        self._db = transcribed.db
        self._transcript_calls: dict[str, str] = {}  # by the id in notes
        self._transcript_turns: dict[str, str] = {}  # likewise
        self._noted_calls: dict[str, str] = {}  # by the id in transcripts
        self._noted_turns: dict[str, str] = {}  # likewise, where the two differ
        uses = index_queries.uses_of_sessions(self._index, staged_turns.sessions_with_turns(self._db))
        self.commits = list(dict.fromkeys(use.commit for use in uses))
        for turn in filter(None, map(self._index.turn, {use.turn for use in uses})):
            for name in {use.call for use in index_queries.uses_of_turn(self._index, turn.id)}:
                self._pair(turn, name)

    def _pair(self, turn: Turn, name: str) -> None:
        noted = self._index.call(name)
        if not noted:
            return
        found = name
        if not staged_turns.call(self._db, name):
            found = staged_turns.nearest_call(self._db, turn.session, agents_name(name), noted.time, SAME_MOMENT)
        call = staged_turns.call(self._db, found)
        if not call:
            return
        self._transcript_calls[name] = found
        self._noted_calls[found] = name
        its_turn = staged_turns.turn(self._db, call.turn)
        if its_turn and not self._index.turn(call.turn) and abs(its_turn.time - turn.time) < SAME_MOMENT:
            self._noted_turns[call.turn] = turn.id
        if self._noted_turns.get(call.turn, call.turn) == turn.id:
            self._transcript_turns[turn.id] = call.turn

    def with_reasons(self, commits: Iterable[str]) -> Iterator[tuple[str, Note]]:
        """The notes of these commits in which a call without quotes gains some, or a turn gains tokens, and no more."""
        markers = self._index.markers()
        for commit, note in notes.load(self._index, commits):
            if not note:
                continue
            note = markers.local(note)
            calls = {name: self._with_quotes(note.turns[call.turn], call) for name, call in note.calls.items()}
            quoted = markers.local(note._replace(calls=calls, turns=self._with_usage(note)))
            if quoted != note:
                yield commit, quoted

    def _with_usage(self, note: Note) -> dict[str, Turn]:
        turns = dict(note.turns)
        for name in turns.keys() & self._transcript_turns.keys():
            turns[name] = turns[name].with_usage_of(self._transcribed.counted(self._transcript_turns[name]))
        return turns

    def _with_quotes(self, turn: Turn, call: Call) -> Call:
        has_all_its_words = turn.prompt is not None and not turn.revision
        if call.quotes or not has_all_its_words or call.id not in self._transcript_calls:
            return call
        found = self._transcribed.staged(self._transcript_calls[call.id])
        if not found:
            return call
        _, transcribed = found
        return call._replace(quotes=self._renamed(transcribed.quotes))

    def with_noted_removers(self, note: Note) -> Note:
        """A note that was made from transcripts, with the calls that deleted lines named as other notes name them."""
        turns = dict(note.turns)
        calls = dict(note.calls)
        names = {}
        for name in {removal.call for file in note.files.values() for removal in file.removals}:
            found = self._as_noted(note.turns[note.calls[name].turn], note.calls[name])
            if found:
                turn, call = found
                turns.setdefault(turn.id, turn)
                calls[call.id] = call
                names[name] = call.id
        files = {}
        for path, file in note.files.items():
            removals = (each._replace(call=names[each.call]) for each in file.removals if each.call in names)
            files[path] = file._replace(removals=tuple(removals))
        return note._replace(files=files, turns=turns, calls=calls)

    def _as_noted(self, turn: Turn, call: Call) -> tuple[Turn, Call] | None:
        """None unless the call is a transcript's; and if its turn may have been redacted under another id."""
        if not staged_turns.call(self._db, call.id):
            return None
        noted_call = self._index.call(self._noted_calls.get(call.id, ""))
        name = noted_call.turn if noted_call else self._noted_turns.get(turn.id, turn.id)
        noted_turn = self._index.turn(name)
        if not noted_turn:
            return None if staged_turns.has_unplaced_redaction(self._db, turn.session) else (turn, call)
        if noted_call:
            return noted_turn, noted_call
        call = call._replace(turn=noted_turn.id, quotes=self._renamed(call.quotes))
        return noted_turn, call.without_words() if noted_turn.revision else call

    def _renamed(self, quotes: Iterable[Quote]) -> tuple[Quote, ...]:
        return tuple(quote._replace(turn=self._noted_turns.get(quote.turn, quote.turn)) for quote in quotes)
