"""Removal markers: wordless records that a turn's words must stay local, or must not be kept at all.

| private  | The turn stays local, and so do the agent's later words in its conversation. |
| session  | The whole conversation stays local.                                          |
| quiet    | The turn's lines are recorded without its words (`PROV_RECORD_PROMPTS=0`).   |
| off      | Nothing of the turn is recorded (`PROV_RECORD=0`).                           |
| redacted | Copies of the turn older than `revision` lose their words.                   |

A marker's `time` is its turn's, save that a `redacted` one has the time of the redaction.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # see `store.db`
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from prov.model import UNKNOWN
from prov.store import unknown_fields
from prov.store.note import VERSION, BadNote, Call, File, Mark, Note, Quote, Turn
from prov.store.note_json import checked, documents
from prov.store.usage import Usage


class Marker(NamedTuple):
    turn: str
    kind: str
    session: str
    time: float
    revision: int = 0


class Markers:
    """A set of markers, and what they leave of a note. `all` has them by turn and kind."""

    def __init__(self, markers: Iterable[Marker] = ()) -> None:
        self.all: dict[tuple[str, str], Marker] = {}
        # Of two for one turn and kind, the later revision stays, and then the earlier time.
        for marker in sorted(set(markers), key=lambda marker: (marker.revision, -marker.time, marker)):
            key = (marker.turn, marker.kind)
            known = self.all.get(key)
            if known and known != marker and marker.kind == "redacted" and known.revision >= marker.revision:
                # Two people redacted it apart, so each one's copy still holds what the other removed.
                marker = marker._replace(revision=marker.revision + 1)
            self.all[key] = marker

        self._local_sessions = {marker.session for marker in self if marker.kind == "session"}
        self._first_private_time: dict[str, float] = {}  # by session
        self._first_hidden_time: dict[str, float] = {}  # likewise, where more than the words is hidden
        for marker in sorted(self, key=lambda marker: marker.time):
            if marker.kind != "redacted":
                self._first_private_time.setdefault(marker.session, marker.time)
            if marker.kind not in ("redacted", "quiet"):
                self._first_hidden_time.setdefault(marker.session, marker.time)

    def __iter__(self) -> Iterator[Marker]:
        return iter(self.all.values())

    def __or__(self, other: Markers) -> Markers:
        return Markers([*self, *other])

    def since(self, before: Markers) -> list[Marker]:
        """Those that are new, or have changed."""
        return [marker for key, marker in self.all.items() if before.all.get(key) != marker]

    def sessions(self) -> set[str]:
        return {marker.session for marker in self}

    # In the staging database

    @classmethod
    def staged(cls, db: sqlite3.Connection) -> Markers:
        """With those that forks inherit: an agent remembers the conversation that it was forked from."""
        forks = "(SELECT session, substr(name, 2) AS parent FROM bindings WHERE name GLOB '^*')"
        query = f"""WITH RECURSIVE inherited(turn, kind, session, time, revision) AS (
            SELECT turn, kind, session, time, revision FROM markers UNION
            SELECT '^' || fork.session, iif(kind = 'session', kind, 'private'), fork.session, time, 0
            FROM inherited JOIN {forks} AS fork ON parent = inherited.session WHERE kind != 'redacted'
        ) SELECT * FROM inherited"""
        return cls(Marker(*row) for row in db.execute(query))

    def stage(self, db: sqlite3.Connection) -> None:
        """Bind a staging database. Its words are always of its own markers' revision, so outdated ones are dropped."""
        known = Markers.staged(db)
        markers = self | known
        outdated = [(marker.turn,) for marker in markers.since(known) if marker.kind == "redacted"]
        db.executemany("UPDATE turns SET prompt = NULL, detail = '' WHERE id = ?", outdated)
        db.executemany("DELETE FROM messages WHERE turn = ?", outdated)
        db.executemany("UPDATE calls SET command = '' WHERE turn = ?", outdated)
        insert(db, markers)

    # As a note

    @classmethod
    def decode(cls, data: bytes) -> Markers:
        """Raises BadNote."""
        try:
            rows = [row for document in documents(data) for row in document["markers"]]
            return cls(_from_json(row) for row in rows)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise BadNote("it is malformed") from error

    def encode(self, replacing: bytes = b"") -> bytes:
        """The markers' note. It keeps the unknown fields of the one that it is `replacing`, which must be readable."""
        head: dict[str, object] = {"version": VERSION}
        unknown: dict[tuple[str, str], dict[str, object]] = {}
        if replacing:
            for document in documents(replacing):
                head |= unknown_fields.as_json(unknown_fields.of(document, ("version", "markers")))
                for row in document["markers"]:
                    unknown[row["turn"], row["kind"]] = unknown_fields.as_json(unknown_fields.of(row, Marker._fields))
        rows = []
        for marker in sorted(self):
            rows.append(json.dumps(marker._asdict() | unknown.get((marker.turn, marker.kind), {})))
        opening = json.dumps(head).removesuffix("}")
        return (opening + ', "markers": [\n' + ",\n".join(rows) + "\n]}\n").encode()

    # What they say of a turn

    def private(self, turn: Turn) -> bool:
        return (turn.id, "private") in self.all or turn.session in self._local_sessions

    def may_repeat_private(self, turn: Turn, time: float = 0) -> bool:
        """Whether the agent may be repeating words that must stay local, in this turn or by `time`.

        A turn can outlast later ones, since the agent returns to it when a background task ends.
        """
        first_private = self._first_private_time.get(turn.session, float("inf"))
        return self.private(turn) or max(turn.time, time) >= first_private

    def removed(self, turn: Turn) -> str:
        """The kind of marker that forbids this copy's words, if any."""
        for kind in ("off", "quiet"):
            if (turn.id, kind) in self.all:
                return kind
        redaction = self.all.get((turn.id, "redacted"))
        if redaction and turn.revision < redaction.revision:
            return "redacted"
        return ""

    def shared_words(self, turn: Turn, call: Call) -> tuple[Turn, Call]:
        """A turn and one of its calls, with only the words that may be passed on."""
        turn = self._with_shared_usage(turn)
        removed = self.removed(turn)
        if not removed and self.private(turn):
            removed = "private"
        if removed:
            turn = turn._replace(prompt=None, also=(), context="", removed=removed)
        elif self.may_repeat_private(turn):
            turn = turn._replace(context="")
        elif not self.may_repeat_private(turn, call.time):
            return turn, self._keeping_quotes(turn, call, self._may_share)
        turn = turn._replace(branch="", issue="")  # agents name branches
        return turn, call.without_words()

    def _with_shared_usage(self, turn: Turn) -> Turn:
        """A hidden turn's tokens are not shared: neither its own, nor as part of a later turn's lead-up."""
        if self.private(turn) or self.removed(turn) == "off":
            return turn._replace(usage=Usage(), lead_up=Usage())
        if turn.time >= self._first_hidden_time.get(turn.session, float("inf")):
            return turn._replace(lead_up=Usage())
        return turn

    def _keeping_quotes(self, turn: Turn, call: Call, allows: Callable[[Turn], bool]) -> Call:
        """The call with the quotes whose source is allowed. That is the turn that said it, at the time that it did."""
        return call._replace(quotes=tuple(quote for quote in call.quotes if allows(_source(quote, turn.session))))

    def _may_keep(self, source: Turn) -> bool:
        return not self.removed(source)

    def _may_share(self, source: Turn) -> bool:
        return not (self.removed(source) or self.may_repeat_private(source))

    # What they leave of a note. Each returns the very same object if it takes nothing out.

    def without_unknown_fields(self, note: Note) -> Note:
        """The note without its unknown fields, if they may quote a turn that these markers take back.

        This is for markers that are newer than the note. Whoever wrote it after a marker has obeyed that.
        """
        if not note.unknown_parts():
            return note
        redacted_sessions = {marker.session for marker in self if marker.kind == "redacted"}
        for turn, call in _turns_with_calls(note):
            if turn.session in redacted_sessions or self.may_repeat_private(turn, call.time):
                return note.without_unknown()
        return note

    def local(self, note: Note) -> Note:
        """The note as it may be kept on this machine."""
        if not self.all:
            return note
        emptied = {}
        for name, turn in note.turns.items():
            removed = self.removed(turn)
            if removed:
                emptied[name] = turn._replace(prompt=None, also=(), context="", removed=removed)
        calls = {}
        for name, call in note.calls.items():
            kept = call.without_words() if call.turn in emptied else call
            calls[name] = self._keeping_quotes(note.turns[call.turn], kept, self._may_keep)
        cleaned = note._replace(turns=note.turns | emptied, calls=calls)
        return note if cleaned == note else cleaned.without_unknown()

    def shared(self, note: Note) -> Note:
        """The note as others may see it. The lines of private turns are unknown in it."""
        note = self.local(note)
        if not any(self._withholds(turn, call) for turn, call in _turns_with_calls(note)):
            return note
        note = note.without_unknown()
        turns = dict(note.turns)
        calls = dict(note.calls)
        private_calls = set()
        for name, call in note.calls.items():
            turn = note.turns[call.turn]
            shared_turn, calls[name] = self.shared_words(turn, call)
            if shared_turn != turn:
                turns[turn.id] = shared_turn
            if self.private(turn):
                private_calls.add(name)
        files = {path: _without_calls(file, private_calls) for path, file in note.files.items()}
        return note._replace(files=files, turns=turns, calls=calls).pruned()

    def _withholds(self, turn: Turn, call: Call) -> bool:
        return self.private(turn) or self.shared_words(turn, call) != (turn, call)


def insert(db: sqlite3.Connection, markers: Iterable[Marker]) -> None:
    """Add markers to a staging database, and leave its words alone. See `Markers.stage`."""
    db.executemany("REPLACE INTO markers (turn, kind, session, time, revision) VALUES (?, ?, ?, ?, ?)", markers)


def _from_json(row: Mapping[str, Any]) -> Marker:
    def text(name: str) -> str:
        return checked(row[name], str).encode().decode()  # it raises for half of a surrogate pair

    return Marker(
        turn=text("turn"),
        kind=text("kind"),
        session=text("session"),
        time=checked(row["time"], float),
        revision=checked(row.get("revision", 0), int),
    )


def _source(quote: Quote, session: str) -> Turn:
    return Turn(quote.turn, "", session, quote.time, revision=quote.revision)


def _turns_with_calls(note: Note) -> Iterator[tuple[Turn, Call]]:
    """Each call with its turn, and each turn that has no call with an empty one."""
    for call in note.calls.values():
        yield note.turns[call.turn], call
    for name in note.turns.keys() - {call.turn for call in note.calls.values()}:
        yield note.turns[name], Call("", name, 0)


def _without_calls(file: File, hidden: Collection[str]) -> File:
    """The file, with the lines of these calls unknown, and no trace of them in other lines' histories."""
    marks: dict[int, Mark] = {}
    for number, mark in file.marks().items():
        if mark.origin.call in hidden:
            origin = UNKNOWN
        else:
            earlier = tuple(call for call in mark.origin.earlier if call not in hidden)
            origin = mark.origin._replace(earlier=earlier)
        marks[number] = mark._replace(origin=origin)
    removals = tuple(removal for removal in file.removals if removal.call not in hidden)
    return File.of(marks, file.blob, file.renamed)._replace(removals=removals)
