"""The notes, indexed for look-up, and blame's cache. All of it can be deleted and rebuilt from the notes refs.

It is a file apart from `prov.db`, so that a long update never makes a hook wait.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any, Literal, NamedTuple

from prov.git.repo import Repo
from prov.model import Origin
from prov.store import db as staging
from prov.store import schema, state
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import Call, File, Note, Run, Turn, fuller_call, fuller_turn, pack, unpack
from prov.store.private import PrivateStore

VERSION = 8
AWAITED = 1 << 36  # stands for the time of a commit that is not here, and that another tool has noted
_CACHE_ROWS = 50_000
_EACH = "(SELECT value FROM json_each(?))"
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # in ASCII, so any path fits
Flag = Literal["copied", "unknown fields"]


class Header(NamedTuple):
    """A note without its files and words."""

    id: int
    commit: str
    authored: int
    parent: str
    complete: bool
    sources: str  # separated by spaces


class Index:
    def __init__(self, repo: Repo) -> None:
        self.repo, self.writable = repo, state.writable(repo)
        state.tighten(repo)
        self.db = self._connect()
        self.private = PrivateStore(repo)

    def _connect(self) -> sqlite3.Connection:
        path = state.path(self.repo, "index.db")
        if db := _open(path):
            return db
        with locked(self.repo):
            if db := _open(path):
                return db  # whoever held the lock has made it
            if self.writable:
                self._remove()
            db = staging.open_file(path if self.writable else ":memory:", wait=120)
            schema.create_index(db, VERSION)
            return db

    def _remove(self) -> None:
        for name in ("index.db", "index.db-journal"):
            state.remove(self.repo, name)

    def discard(self) -> None:
        """Start afresh, as after damage."""
        self.db.close()
        self._remove()
        self.db = self._connect()

    def writing(self) -> sqlite3.Connection:
        """A transaction. Where `.git` is read-only, it goes to a copy in memory."""
        if not self.writable and self.db.execute("PRAGMA database_list").fetchone()[2]:
            self.db = staging.scratch_copy(self.db)
        self.db.execute("PRAGMA cache_size = -32000")  # in KB; a long update touches pages all over the file
        return staging.begin(self.db)

    def clear(self) -> None:
        for table in ("meta", "entries", "flags", "notes", "files", "turns", "calls", "uses", "kept", "cache"):
            self.db.execute(f"DELETE FROM {table}")
        self.db.execute("INSERT INTO turns_fts (turns_fts) VALUES ('delete-all')")  # deleted words stay in it otherwise

    def meta(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return row[0] if row else default

    def set_meta(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def markers(self) -> Markers:
        return Markers.decode(self.meta("markers", b'{"markers": []}'))

    def flag(self, commit: str, flag: Flag, on: bool) -> None:
        """Remember whether a commit's stored note is unusual in this way."""
        query = "REPLACE INTO flags VALUES (?, ?)" if on else "DELETE FROM flags WHERE flag = ? AND oid = ?"
        self.db.execute(query, (flag, commit))

    def flagged(self, flag: Flag, among: Iterable[str] | None = None) -> list[str]:
        if among is None:
            rows = self.db.execute("SELECT oid FROM flags WHERE flag = ?", (flag,))
        else:
            query = f"SELECT oid FROM flags WHERE flag = ? AND oid IN {_EACH}"
            rows = self.db.execute(query, (flag, json.dumps(list(among))))
        return [commit for (commit,) in rows]

    def put(self, commit: str, note: Note | None) -> None:
        """Replace what is known of a commit."""
        run = self.db.execute
        for old, authored in run("SELECT id, authored FROM notes WHERE oid = ?", (commit,)).fetchall():
            used = run("SELECT DISTINCT call, turn FROM uses WHERE note = ?", (old,)).fetchall()
            for table, column in (("notes", "id"), ("files", "note"), ("uses", "note"), ("kept", "note")):
                run(f"DELETE FROM {table} WHERE {column} = ?", (old,))
            for call, turn in used:
                run("DELETE FROM calls WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM uses WHERE call = ?1)", (call,))
                run("DELETE FROM turns WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM uses WHERE turn = ?1)", (turn,))
            self._outdate(authored)
        if note is None:
            return
        note = note.without_unknown()
        self._outdate(note.authored)
        header = (commit, note.authored, note.parent[:12], note.complete, " ".join(note.sources))
        number = run("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?)", header).lastrowid
        for path, file in note.files.items():
            lines: Counter[str] = Counter()
            for each in file.runs:
                if each.origin.by_agent:
                    lines[each.origin.call] += each.size
                    for earlier in each.origin.earlier:
                        lines[earlier] += 0
            data = _encode([file.runs, file.blob, file.renamed])
            name = os.fsencode(path)
            imported = lines and not (file.prints or file.blob) and note.authored != AWAITED
            prints = None if imported else pack(file.prints)  # see `_supply`
            row = (number, name, note.authored, lines.total(), prints, data, os.fsencode(file.renamed))
            run("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            uses = [(number, name, call, note.calls[call].turn, count) for call, count in lines.items()]
            self.db.executemany("INSERT INTO uses VALUES (?, ?, ?, ?, ?)", uses)
            kept = [(each.kept, number, name, each.start) for each in file.runs if each.kept]
            self.db.executemany("INSERT INTO kept VALUES (?, ?, ?, ?)", kept)
        self._put_words(note.pruned())

    def _outdate(self, authored: int) -> None:
        self.db.execute("DELETE FROM cache WHERE time >= ?", (authored,))
        self.db.execute("REPLACE INTO meta VALUES ('generation', random())")

    def _put_words(self, note: Note) -> None:
        said: dict[str, list[str]] = {}
        for call in note.calls.values():
            call = fuller_call(call, known) if (known := self.call(call.id)) and known.turn == call.turn else call
            self.db.execute("REPLACE INTO calls VALUES (?, ?)", (call.id, _encode(call)))
            said.setdefault(call.turn, []).append(call.reasoning)
        for turn in note.turns.values():
            row = self.db.execute("SELECT reasoning, data FROM turns WHERE id = ?", (turn.id,)).fetchone()
            before = (row[0], _turn(row[1])) if row else ("", None)
            turn = fuller_turn(turn, before[1]) if before[1] else turn
            new = [text for text in dict.fromkeys(said.get(turn.id, ())) if text not in before[0]]
            reasoning = "\n".join([before[0], *new]).strip()
            if (reasoning, turn) != before:
                if row:
                    self.db.execute("DELETE FROM turns WHERE id = ?", (turn.id,))
                prompt = "\n".join([turn.prompt or "", *turn.also])
                values = (*turn[:4], prompt, turn.context, reasoning, _encode(turn))
                number = self.db.execute("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
                query = "INSERT INTO turns_fts (rowid, prompt, context, reasoning) VALUES (?, ?, ?, ?)"
                self.db.execute(query, (number, *values[4:7]))

    def call(self, name: str) -> Call | None:
        row = self.db.execute("SELECT data FROM calls WHERE id = ?", (name,)).fetchone()
        return Call(*json.loads(row[0])) if row else None

    def turn(self, name: str) -> Turn | None:
        row = self.db.execute("SELECT data FROM turns WHERE id = ?", (name,)).fetchone()
        return _turn(row[0]) if row else None

    def size(self) -> int:
        """How many commits have a note."""
        return int(self.db.execute("SELECT count(*) FROM notes").fetchone()[0])

    def headers(self, commits: Iterable[str]) -> dict[str, Header]:
        rows = self.db.execute(f"SELECT * FROM notes WHERE oid IN {_EACH}", (json.dumps(list(commits)),))
        return {row[1]: Header(*row) for row in rows}

    def headers_at(self, authored: int) -> list[Header]:
        return [Header(*row) for row in self.db.execute("SELECT * FROM notes WHERE authored = ?", (authored,))]

    def header(self, note: int) -> Header:
        return Header(*self.db.execute("SELECT * FROM notes WHERE id = ?", (note,)).fetchone())

    def files(self, note: int, path: str | None = None) -> dict[str, File]:
        """Those of a note, or only one, which may then lack its fingerprints."""
        if path is None:
            self._supply("note = ?", note)
        query = "SELECT path, prints, data FROM files WHERE note = ?" + ("" if path is None else " AND path = ?")
        rows = self.db.execute(query, (note,) if path is None else (note, os.fsencode(path)))
        return {os.fsdecode(name): unpack_file(prints, data) for name, prints, data in rows}

    def history(self, path: str, until: int) -> Iterator[tuple[int, bytes, str, str]]:
        """(note, prints, data, earlier name) for the notes of a path up to a time, newest first; see `unpack_file`."""
        self._supply("path = ? AND files.authored <= ?", os.fsencode(path), until)
        query = """SELECT note, prints, data, renamed FROM files WHERE path = ? AND authored <= ?
            ORDER BY authored DESC, note DESC"""
        for note, prints, data, renamed in self.db.execute(query, (os.fsencode(path), until)).fetchall():
            yield note, prints or b"", data, os.fsdecode(renamed)

    def kept(self, positions: Iterable[str]) -> list[tuple[str, str, str, int]]:
        """(position, commit, path, line) wherever a note corrects one of these answers of `git blame`."""
        query = f"SELECT position, oid, path, line FROM kept JOIN notes ON notes.id = note WHERE position IN {_EACH}"
        rows = self.db.execute(query, (json.dumps(list(positions)),))
        return [(position, commit, os.fsdecode(path), line) for position, commit, path, line in rows]

    def _supply(self, where: str, *values: object) -> None:
        """Other tools' notes have no fingerprints. Few are ever needed, and those are taken from the commit."""
        query = "SELECT files.rowid, oid, path, data FROM files JOIN notes ON notes.id = note WHERE prints IS NULL AND "
        if rows := self.db.execute(query + where, values).fetchall():
            from prov.store.imported import fingerprints

            files = {row: (f"{oid}:{os.fsdecode(path)}", unpack_file(None, data)) for row, oid, path, data in rows}
            found = [(pack(prints), row) for row, prints in fingerprints(self.repo, files)]
            with nullcontext() if self.db.in_transaction else self.writing():
                self.db.executemany("UPDATE files SET prints = ? WHERE rowid = ? AND prints IS NULL", found)

    def has(self, path: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM files WHERE path = ?", (os.fsencode(path),)).fetchone())

    def sessions(self, note: int) -> set[str]:
        query = "SELECT session FROM uses JOIN turns ON turns.id = turn WHERE note = ?"
        return {session for (session,) in self.db.execute(query, (note,))}

    def kin(self, notes: Iterable[int]) -> set[int]:
        """The notes on the commits just before and after these, as far as a long branch goes."""
        query = """WITH RECURSIVE line(id, oid, parent) AS (
            SELECT id, oid, parent FROM notes WHERE id IN {} UNION
            SELECT notes.id, notes.oid, notes.parent FROM line JOIN notes ON {} LIMIT 300) SELECT id FROM line"""
        before = "line.parent != '' AND notes.oid BETWEEN line.parent AND line.parent || 'g'"
        ways, start = (before, "notes.parent = substr(line.oid, 1, 12)"), json.dumps(list(notes))
        return {note for way in ways for (note,) in self.db.execute(query.format(_EACH, way), (start,))}

    def parents(self, note: int, most: int) -> list[str]:
        """The short ids of the commits before a note's, as far as notes tell of them."""
        query = """WITH RECURSIVE line(parent) AS (SELECT parent FROM notes WHERE id = ? UNION
            SELECT notes.parent FROM line JOIN notes ON line.parent != ''
                AND notes.oid BETWEEN line.parent AND line.parent || 'g' LIMIT ?) SELECT parent FROM line"""
        return [parent for (parent,) in self.db.execute(query, (note, most)) if parent]

    def lines_noted(self, calls: Iterable[str], path: str, but: list[str]) -> dict[str, tuple[int, str]]:
        """The most lines of a file that any one commit's note gives each call, and that commit."""
        query = f"""SELECT call, max(lines), oid FROM uses JOIN notes ON notes.id = note
            WHERE call IN {_EACH} AND path = ? AND oid NOT IN {_EACH} GROUP BY call"""
        rows = self.db.execute(query, (json.dumps(list(calls)), os.fsencode(path), json.dumps(but)))
        return {call: (lines, commit) for call, lines, commit in rows}

    def oldest(self) -> float:
        """When the first commit with an agent's line was made. No older commit can hold one."""
        found: int | None = self.db.execute("SELECT min(authored) FROM files WHERE lines > 0").fetchone()[0]
        return float("inf") if found is None else found

    def commits_of(self, calls: Iterable[str]) -> dict[str, set[str]]:
        """The commits whose notes name each call."""
        found: dict[str, set[str]] = {}
        query = f"SELECT call, oid FROM uses JOIN notes ON notes.id = note WHERE call IN {_EACH}"
        for call, commit in self.db.execute(query, (json.dumps(list(calls)),)):
            found.setdefault(call, set()).add(commit)
        return found

    def cached(self, kind: str, path: str, commit: str) -> Any:
        query = "SELECT data FROM cache WHERE kind = ? AND path = ? AND oid = ?"
        row = self.db.execute(query, (kind, os.fsencode(path), commit)).fetchone()
        return json.loads(row[0]) if row else None

    def cached_commits(self, kind: str, path: str) -> list[str]:
        """Most recently cached first."""
        query = "SELECT oid FROM cache WHERE kind = ? AND path = ? ORDER BY rowid DESC"
        return [commit for (commit,) in self.db.execute(query, (kind, os.fsencode(path)))]

    def cache(self, rows: Iterable[tuple[str, str, str, int | None, Any]], generation: object) -> None:
        """Keep (kind, path, commit, time, value) rows; None as a value drops one.

        Values are kept as JSON, so `cached` gives lists for tuples, and strings for the keys of a dict.
        A row with a time depends on the notes, so it is kept only if they are still those of `generation`.
        """
        if not self.writable:
            return
        try:
            with staging.begin(self.db):
                current = self.meta("generation") == generation
                for kind, path, commit, time, value in rows:
                    name = (kind, os.fsencode(path), commit)
                    self.db.execute("DELETE FROM cache WHERE kind = ? AND path = ? AND oid = ?", name)
                    if value is not None and (current or time is None):
                        self.db.execute("INSERT INTO cache VALUES (?, ?, ?, ?, ?)", (*name, time, _encode(value)))
                self.db.execute("DELETE FROM cache WHERE rowid <= (SELECT max(rowid) FROM cache) - ?", (_CACHE_ROWS,))
        except sqlite3.OperationalError:
            pass  # a full disk costs time, not the answer


def _open(path: str) -> sqlite3.Connection | None:
    """None if the file is missing, another account's, unfinished, damaged or of another version."""
    try:
        db = staging.open_file(path, wait=120) if os.access(path, os.R_OK) else None
        return db if db and db.execute("PRAGMA user_version").fetchone()[0] == VERSION else None
    except sqlite3.DatabaseError as error:
        if staging.damaged(error):
            return None
        raise


def _turn(data: str) -> Turn:
    turn = Turn(*json.loads(data))
    return turn._replace(also=tuple(turn.also))


def unpack_file(prints: bytes | None, data: str) -> File:
    runs, *rest = json.loads(data)
    runs = [Run(start, size, Origin.from_json(origin), kept) for start, size, origin, kept in runs]
    return File(runs, unpack(prints or b""), *rest)
