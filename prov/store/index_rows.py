"""How a note is laid out in the index's tables, which `schema.create_index` lists."""

from __future__ import annotations

import _sqlite3 as sqlite3  # see `store.db`
import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from prov.model import Origin
from prov.store.note import SHORT_ID, Call, File, Note, Quote, Removal, Run, Turn, pack, unpack
from prov.store.note_merge import fuller_call, fuller_turn
from prov.store.usage import Usage

AWAITED = 1 << 36  # stands for the time of a commit that is not here, and that another tool has noted
EACH = "(SELECT value FROM json_each(?))"  # after `IN`, for a list of any length; its parameter is made by `each`

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # in ASCII, so any path fits


def each(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def read_call(db: sqlite3.Connection, name: str) -> Call | None:
    row = db.execute("SELECT data FROM calls WHERE id = ?", (name,)).fetchone()
    return unpack_call(row[0]) if row else None


def unpack_call(data: str) -> Call:
    call = Call(*json.loads(data))
    return call._replace(quotes=tuple(map(Quote._make, call.quotes)))


def read_turn(db: sqlite3.Connection, name: str) -> Turn | None:
    row = db.execute("SELECT data FROM turns WHERE id = ?", (name,)).fetchone()
    return unpack_turn(row[0]) if row else None


def unpack_turn(data: str) -> Turn:
    return turn_from_json(json.loads(data))


def turn_from_json(fields: Sequence[Any]) -> Turn:
    turn = Turn(*fields)
    return turn._replace(
        also=tuple(turn.also), usage=Usage.from_json(turn.usage), lead_up=Usage.from_json(turn.lead_up)
    )


def unpack_file(prints: bytes | None, data: str) -> File:
    """The file that a row of `files` holds."""
    rows, blob, renamed, removals = json.loads(data)
    runs = [Run(start, size, Origin.from_json(origin), kept) for start, size, origin, kept in rows]
    return File(runs, unpack(prints or b""), blob, renamed, removals=tuple(map(Removal._make, removals)))


def delete_note(db: sqlite3.Connection, commit: str) -> None:
    """Delete a commit's note, if it has one, and the calls and turns that no other note uses."""
    row = db.execute("SELECT id, authored FROM notes WHERE oid = ?", (commit,)).fetchone()
    if not row:
        return
    number, authored = row
    used = db.execute("SELECT DISTINCT call, turn FROM uses WHERE note = ?", (number,)).fetchall()
    db.execute("DELETE FROM notes WHERE id = ?", (number,))
    for table in ("files", "uses", "kept"):
        db.execute(f"DELETE FROM {table} WHERE note = ?", (number,))
    for call, turn in used:
        _restamp(db, turn)
        db.execute("DELETE FROM calls WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM uses WHERE call = ?1)", (call,))
        db.execute("DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM uses WHERE turn = ?1)", (turn,))
    _invalidate_cache(db, authored)


def insert_note(db: sqlite3.Connection, commit: str, note: Note) -> None:
    _invalidate_cache(db, note.authored)
    header = (commit, note.authored, note.parent[:SHORT_ID], note.complete, " ".join(note.sources))
    number = db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?)", header).lastrowid
    for path, file in note.files.items():
        _insert_file(db, number, note, os.fsencode(path), file)

    note = note.pruned()
    for call in note.calls.values():
        _merge_call(db, call)
    for turn in note.turns.values():
        _merge_turn(db, turn)


def _invalidate_cache(db: sqlite3.Connection, authored: int) -> None:
    """A note can change the answer for any commit that is not older than its own."""
    db.execute("DELETE FROM cache WHERE time >= ?", (authored,))
    db.execute("REPLACE INTO meta VALUES ('generation', random())")


def _insert_file(db: sqlite3.Connection, number: int | None, note: Note, path: bytes, file: File) -> None:
    lines = _lines_by_call(file)
    is_imported = lines and not (file.prints or file.blob) and note.authored != AWAITED
    prints = None if is_imported else pack(file.prints)  # see `Index._add_fingerprints`
    data = to_json([file.runs, file.blob, file.renamed, file.removals])
    row = (number, path, note.authored, lines.total(), prints, data, os.fsencode(file.renamed))
    db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    removed: Counter[str] = Counter()
    for removal in file.removals:
        removed[removal.call] += removal.size
    # A call that both wrote and deleted has two rows, so that attribution can ask about written lines alone.
    uses = [(number, path, call, note.calls[call].turn, count, 0) for call, count in lines.items()]
    uses += [(number, path, call, note.calls[call].turn, 0, count) for call, count in removed.items()]
    db.executemany("INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?)", uses)
    kept = [(run.kept, number, path, run.start) for run in file.runs if run.kept]
    db.executemany("INSERT INTO kept VALUES (?, ?, ?, ?)", kept)


def _lines_by_call(file: File) -> Counter[str]:
    """A call that only wrote an earlier version of some line is there with 0."""
    lines: Counter[str] = Counter()
    for run in file.runs:
        if run.origin.by_agent:
            lines[run.origin.call] += run.size
            for earlier in run.origin.earlier:
                lines.setdefault(earlier, 0)
    return lines


def _merge_call(db: sqlite3.Connection, call: Call) -> None:
    """Many notes may have a call. Store the fullest version."""
    known = read_call(db, call.id)
    if known and known.turn == call.turn:
        call = fuller_call(call, known)
    db.execute("REPLACE INTO calls VALUES (?, ?)", (call.id, to_json(call)))


def _merge_turn(db: sqlite3.Connection, turn: Turn) -> None:
    """Likewise."""
    known = read_turn(db, turn.id)
    if known:
        turn = fuller_turn(turn, known)
        _restamp(db, turn.id)
    if turn != known:
        values = (turn.id, turn.agent, turn.session, turn.time, to_json(turn))
        db.execute("REPLACE INTO turns VALUES (?, ?, ?, ?, ?)", values)
        _restamp(db, turn.id)


def _restamp(db: sqlite3.Connection, turn: str) -> None:
    """Let search know that what the notes say of a turn's conversation has changed."""
    db.execute("REPLACE INTO sessions SELECT session, random() FROM turns WHERE id = ?", (turn,))
