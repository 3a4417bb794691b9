"""Removal markers: wordless records that a turn's words must stay local, or must not be kept at all.

| private  | The turn stays local, and so do the agent's later words in its conversation. |
| session  | The whole conversation stays local.                                          |
| quiet    | The turn's lines are recorded without its words (`PROV_RECORD_PROMPTS=0`).   |
| off      | Nothing of the turn is recorded (`PROV_RECORD=0`).                           |
| redacted | Copies of the turn older than `revision` lose their words.                   |

A marker's `time` is its turn's, save that a `redacted` one has the time of the redaction.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prov.model import UNKNOWN
from prov.store import unknown_fields
from prov.store.note import VERSION, BadNote, Call, File, Mark, Note, Turn, checked, documents


class Marker(NamedTuple):
    turn: str
    kind: str
    session: str
    time: float
    revision: int = 0


class Markers:
    def __init__(self, markers: Iterable[Marker] = ()) -> None:
        self.all: dict[tuple[str, str], Marker] = {}
        for marker in sorted(set(markers), key=lambda m: (m.revision, -m.time, m)):
            known = self.all.get(marker[:2])
            if known and known != marker and marker.kind == "redacted" and known.revision >= marker.revision:
                # Two people redacted it apart, so each one's copy still holds what the other removed.
                marker = marker._replace(revision=marker.revision + 1)
            self.all[marker[:2]] = marker
        self._local = {marker.session for marker in self.all.values() if marker.kind == "session"}
        latest_first = sorted(self.all.values(), key=lambda marker: -marker.time)
        self._hushed = {marker.session: marker.time for marker in latest_first if marker.kind != "redacted"}

    @classmethod
    def staged(cls, db: sqlite3.Connection) -> Markers:
        """With those that forks inherit: an agent remembers the conversation that it was forked from."""
        query = """WITH RECURSIVE inherited(turn, kind, session, time, revision) AS (
            SELECT turn, kind, session, time, revision FROM markers UNION
            SELECT '^' || fork.session, iif(kind = 'session', kind, 'private'), fork.session, time, 0
            FROM inherited JOIN forks AS fork ON parent = inherited.session WHERE kind != 'redacted'
        ) SELECT * FROM inherited"""
        forks = "(SELECT session, substr(name, 2) AS parent FROM bindings WHERE name GLOB '^*')"
        return cls(Marker(*row) for row in db.execute(query.replace("forks", forks)))

    def stage(self, db: sqlite3.Connection) -> None:
        """Bind a staging database. Its words are always of its own markers' revision, so outdated ones are dropped."""
        known = Markers.staged(db)
        markers = (self | known).all
        stale = [(m.turn,) for name, m in markers.items() if m.kind == "redacted" and known.all.get(name) != m]
        db.executemany("UPDATE turns SET prompt = NULL, detail = '' WHERE id = ?", stale)
        db.executemany("DELETE FROM messages WHERE turn = ?", stale)
        db.executemany("UPDATE calls SET command = '' WHERE turn = ?", stale)
        query = "REPLACE INTO markers (turn, kind, session, time, revision) VALUES (?, ?, ?, ?, ?)"
        db.executemany(query, markers.values())

    @classmethod
    def decode(cls, data: bytes) -> Markers:
        try:
            rows = [row for document in documents(data) for row in document["markers"]]
            return cls(
                Marker(
                    checked(row["turn"], str).encode().decode(),
                    checked(row["kind"], str).encode().decode(),
                    checked(row["session"], str).encode().decode(),
                    checked(row["time"], float),
                    checked(row.get("revision", 0), int),
                )
                for row in rows
            )
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise BadNote("it is malformed") from error

    def encode(self, replacing: bytes = b"") -> bytes:
        """The markers' note. It keeps the unknown fields of the one that it is `replacing`, which must be readable."""
        head: dict[str, object] = {"version": VERSION}
        later: dict[tuple[str, str], dict[str, object]] = {}
        for document in documents(replacing) if replacing else []:
            head |= unknown_fields.as_json(unknown_fields.of(document, ("version", "markers")))
            for row in document["markers"]:
                later[row["turn"], row["kind"]] = unknown_fields.as_json(unknown_fields.of(row, Marker._fields))
        rows = [json.dumps(marker._asdict() | later.get(marker[:2], {})) for marker in sorted(self.all.values())]
        opening = json.dumps(head).removesuffix("}")
        return (opening + ', "markers": [\n' + ",\n".join(rows) + "\n]}\n").encode()

    def __or__(self, other: Markers) -> Markers:
        return Markers([*self.all.values(), *other.all.values()])

    def private(self, turn: Turn) -> bool:
        return (turn.id, "private") in self.all or turn.session in self._local

    def hushed(self, turn: Turn, time: float = 0) -> bool:
        """Whether the agent may be repeating words that must stay local, in this turn or by `time`.

        A turn can outlast later ones, since the agent returns to it when a background task ends.
        """
        return self.private(turn) or max(turn.time, time) >= self._hushed.get(turn.session, float("inf"))

    def since(self, before: Markers) -> list[Marker]:
        return [marker for name, marker in self.all.items() if before.all.get(name) != marker]

    def removed(self, turn: Turn) -> str:
        """The kind of marker that forbids this copy's words, if any."""
        redacted = self.all.get((turn.id, "redacted"))
        stale = "redacted" if redacted and turn.revision < redacted.revision else ""
        return next((kind for kind in ("off", "quiet") if (turn.id, kind) in self.all), stale)

    def shared_words(self, turn: Turn, call: Call) -> tuple[Turn, Call]:
        """A turn and one of its calls, with only the words that may be passed on."""
        if why := self.removed(turn) or "private" * self.private(turn):
            turn = turn._replace(prompt=None, also=(), removed=why)
        if not (why or self.hushed(turn, call.time)):
            return turn, call
        context = "" if why or self.hushed(turn) else turn.context
        return turn._replace(context=context, branch="", issue=""), call._replace(reasoning="")  # agents name branches

    def without_quotes(self, note: Note) -> Note:
        """The note without its unknown fields, if they may quote a turn that these markers take back.

        This is for markers that are newer than the note. Whoever wrote it after a marker has obeyed that.
        """
        if not note.unknown_parts():
            return note
        redacted = {marker.session for marker in self.all.values() if marker.kind == "redacted"}
        for turn, call in _pairs(note):
            if turn.session in redacted or self.hushed(turn, call.time):
                return note.without_unknown()
        return note

    def local(self, note: Note) -> Note:
        """The note as it may be kept on this machine."""
        gone = {name: kind for name, turn in note.turns.items() if (kind := self.removed(turn))}
        if not gone:
            return note
        turns = {n: note.turns[n]._replace(prompt=None, also=(), context="", removed=why) for n, why in gone.items()}
        calls = {name: call._replace(reasoning="") for name, call in note.calls.items() if call.turn in gone}
        cleaned = note._replace(turns=note.turns | turns, calls=note.calls | calls)
        return note if cleaned == note else cleaned.without_unknown()

    def shared(self, note: Note) -> Note:
        """The note as others may see it. The lines of private turns are unknown in it."""
        note = self.local(note)
        if not any(self.private(pair[0]) or self.shared_words(*pair) != pair for pair in _pairs(note)):
            return note
        note = note.without_unknown()
        hushed = {name: call for name, call in note.calls.items() if self.hushed(note.turns[call.turn], call.time)}
        hidden = {name for name, call in note.calls.items() if self.private(note.turns[call.turn])}

        def visible(mark: Mark) -> Mark:
            if mark.origin.call in hidden:
                return mark._replace(origin=UNKNOWN)
            earlier = tuple(call for call in mark.origin.earlier if call not in hidden)
            return mark._replace(origin=mark.origin._replace(earlier=earlier))

        files = {
            path: File.of({n: visible(mark) for n, mark in file.marks().items()}, file.blob, file.renamed)
            for path, file in note.files.items()
        }
        words = [self.shared_words(note.turns[call.turn], call) for call in hushed.values()]
        turns, calls = {turn.id: turn for turn, _ in words}, {call.id: call for _, call in words}
        return note._replace(files=files, turns=note.turns | turns, calls=note.calls | calls).pruned()


def _pairs(note: Note) -> Iterator[tuple[Turn, Call]]:
    """Each call with its turn, and each turn that has no call with an empty one."""
    for call in note.calls.values():
        yield note.turns[call.turn], call
    for name in note.turns.keys() - {call.turn for call in note.calls.values()}:
        yield note.turns[name], Call("", name, 0)
