"""What a redaction could not reach, because it was made in a teammate's clone or in another repository.

A marker takes a turn's quotes out of every note, since each names its turn. A prompt's context names none: whoever
redacts rewrites those that they can see. One that they never saw may hold the text, and so may the title made of it.
"""

from __future__ import annotations

from collections.abc import Container

from prov.privacy import context_parts
from prov.store import conversations, erasure_log, note_writer, notes
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import Note, Turn


def drop_contexts(index: Index, new: Markers, seen: Container[str] = ()) -> None:
    """Drop each context that quotes a newly redacted turn, save in the notes of the commits that were `seen`.

    Call it before the markers are applied, while the turn's words are still here to compare.
    """
    redactions = Markers(marker for marker in new if marker.kind == "redacted")
    if not redactions.all:
        return
    said = _words(index, redactions)
    commits = [commit for commit in note_writer.marked(index, Markers(), redactions) if commit not in seen]
    cut: dict[str, Note] = {}
    for commit, note in notes.load(index, commits):
        if not note:
            continue
        turns = {name: _without(turn, said.get(turn.session, "")) for name, turn in note.turns.items()}
        if turns != note.turns:
            cut[commit] = note._replace(turns=turns)
    if cut:
        erasure_log.add(index.repo)
        note_writer.save(index, cut, replace=True)


def _words(index: Index, redactions: Markers) -> dict[str, str]:
    """By session, all that was said in the redacted turns."""
    found = {}
    for session in redactions.sessions():
        turns = [turn for turn in conversations.read(index, session) if redactions.removed(turn.heading)]
        found[session] = "\n".join(text for turn in turns for text in turn.texts())
    return found


def _without(turn: Turn, said: str) -> Turn:
    parts = context_parts.parse(turn.context)
    quoted_lines = (line.strip("… ") for part in parts if part.heading for line in part.body.splitlines())
    if not any(line and line in said for line in quoted_lines):
        return turn
    return turn._replace(context=context_parts.join(part for part in parts if not part.heading))
