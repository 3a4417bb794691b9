"""The notes, indexed for look-up, and blame's cache. All of it can be deleted and rebuilt from the notes refs.

It is a file apart from `prov.db`, so that a long update never makes a hook wait.
"""

import _sqlite3 as sqlite3  # see `store.db`
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any, Literal, NamedTuple

from prov.git.repo import Repo
from prov.store import db as staging
from prov.store import index_rows, schema, state
from prov.store.index_rows import EACH, each
from prov.store.index_rows import unpack_file as unpack_file
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import Call, File, Note, Turn, pack
from prov.store.private import PrivateStore

VERSION = 12
ANY_TIME = 1 << 62  # later than every commit
_TABLES = ("meta", "entries", "flags", "notes", "files", "turns", "sessions", "calls", "uses", "kept", "cache")
_CACHE_ROWS = 50_000
_BUSY_TIMEOUT = 120  # seconds; another process may be rebuilding the whole index
_LONGEST_BRANCH = 300  # commits that `kin` follows in each direction
# A note has only the start of its parent's id. Every id with that start sorts before the start followed by a "g".
_IS_PARENT = "line.parent != '' AND notes.oid BETWEEN line.parent AND line.parent || 'g'"
_IS_CHILD = "notes.parent = substr(line.oid, 1, 12)"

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
    """A parameter named `note` is the number of a note's row: its `Header.id`."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.writable = state.writable(repo)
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
            db = staging.open_file(path if self.writable else ":memory:", wait=_BUSY_TIMEOUT)
            schema.create_index(db, VERSION)
            return db

    def _remove(self) -> None:
        state.remove_database(self.repo, "index.db")
        self.drop_search()

    def discard(self) -> None:
        """Start afresh, as after damage."""
        self.db.close()
        self._remove()
        self.db = self._connect()

    def writing(self) -> sqlite3.Connection:
        """A transaction. Where `.git` is read-only, it goes to a copy in memory."""
        if not self.writable and self._is_on_disk():
            self.db = staging.scratch_copy(self.db)
        self.db.execute("PRAGMA cache_size = -32000")  # in KB; a long update touches pages all over the file
        return staging.begin(self.db)

    def _is_on_disk(self) -> bool:
        _, _, file = self.db.execute("PRAGMA database_list").fetchone()
        return bool(file)

    def vacuum(self) -> None:
        """Leave nothing that was deleted in the file's free pages."""
        self.db.execute("VACUUM")
        self.drop_search()

    def clear_cache(self) -> None:
        self.db.execute("DELETE FROM cache")

    def clear(self) -> None:
        for table in _TABLES:
            self.db.execute(f"DELETE FROM {table}")
        self.drop_search()

    def drop_search(self) -> None:
        """Delete the search indexes. FTS5 keeps deleted words until it merges its pages, so nothing less will do."""
        if self.writable:
            state.drop_search(self.repo)

    def meta(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return row[0] if row else default

    def set_meta(self, name: str, value: object) -> None:
        self.db.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def markers(self) -> Markers:
        return Markers.decode(self.meta("markers", b'{"markers": []}'))

    def flag(self, commit: str, flag: Flag, on: bool) -> None:
        """Remember whether a commit's stored note is unusual in this way."""
        if on:
            self.db.execute("REPLACE INTO flags VALUES (?, ?)", (flag, commit))
        else:
            self.db.execute("DELETE FROM flags WHERE flag = ? AND oid = ?", (flag, commit))

    def flagged(self, flag: Flag, among: Iterable[str] | None = None) -> list[str]:
        """The commits that have a flag: all, or those among some."""
        if among is None:
            rows = self.db.execute("SELECT oid FROM flags WHERE flag = ?", (flag,))
        else:
            query = f"SELECT oid FROM flags WHERE flag = ? AND oid IN {EACH}"
            rows = self.db.execute(query, (flag, each(among)))
        return [commit for (commit,) in rows]

    def put(self, commit: str, note: Note | None) -> None:
        """Replace what is known of a commit."""
        index_rows.delete_note(self.db, commit)
        if note is not None:
            index_rows.insert_note(self.db, commit, note.without_unknown())

    def call(self, name: str) -> Call | None:
        return index_rows.read_call(self.db, name)

    def turn(self, name: str) -> Turn | None:
        return index_rows.read_turn(self.db, name)

    def size(self) -> int:
        """How many commits have a note."""
        return int(self.db.execute("SELECT count(*) FROM notes").fetchone()[0])

    def headers(self, commits: Iterable[str]) -> dict[str, Header]:
        """By commit, for those that have a note."""
        rows = self.db.execute(f"SELECT * FROM notes WHERE oid IN {EACH}", (each(commits),))
        return {header.commit: header for header in map(Header._make, rows)}

    def headers_at(self, authored: int) -> list[Header]:
        return [Header(*row) for row in self.db.execute("SELECT * FROM notes WHERE authored = ?", (authored,))]

    def has_notes_at(self, authored: int) -> bool:
        return bool(self.db.execute("SELECT 1 FROM notes WHERE authored = ?", (authored,)).fetchone())

    def complete_since(self, authored: int) -> list[str]:
        """The commits from this time on whose notes are complete."""
        rows = self.db.execute("SELECT oid FROM notes WHERE authored >= ? AND complete", (authored,))
        return [commit for (commit,) in rows]

    def header(self, note: int) -> Header:
        return Header(*self.db.execute("SELECT * FROM notes WHERE id = ?", (note,)).fetchone())

    def files(self, note: int, path: str | None = None) -> dict[str, File]:
        """Those of a note, or only one, which may then lack its fingerprints."""
        query = "SELECT path, prints, data FROM files WHERE note = ?"
        if path is None:
            self._add_fingerprints("note = ?", note)
            rows = self.db.execute(query, (note,))
        else:
            rows = self.db.execute(query + " AND path = ?", (note, os.fsencode(path)))
        return {os.fsdecode(name): unpack_file(prints, data) for name, prints, data in rows}

    def history(self, path: str, until: int) -> Iterator[tuple[int, bytes, str, str]]:
        """(note, prints, data, earlier name) for the notes of a path up to a time, newest first; see `unpack_file`."""
        self._add_fingerprints("path = ? AND files.authored <= ?", os.fsencode(path), until)
        query = """SELECT note, prints, data, renamed FROM files WHERE path = ? AND authored <= ?
            ORDER BY authored DESC, note DESC"""
        for note, prints, data, renamed in self.db.execute(query, (os.fsencode(path), until)).fetchall():
            yield note, prints or b"", data, os.fsdecode(renamed)

    def kept(self, positions: Iterable[str]) -> list[tuple[str, str, str, int]]:
        """(position, commit, path, line) wherever a note corrects one of these answers of `git blame`."""
        query = f"SELECT position, oid, path, line FROM kept JOIN notes ON notes.id = note WHERE position IN {EACH}"
        rows = self.db.execute(query, (each(positions),))
        return [(position, commit, os.fsdecode(path), line) for position, commit, path, line in rows]

    def _add_fingerprints(self, where: str, *values: object) -> None:
        """Other tools' notes have no fingerprints. Few are ever needed, and those are taken from the commit."""
        query = "SELECT files.rowid, oid, path, data FROM files JOIN notes ON notes.id = note WHERE prints IS NULL AND "
        files = {}
        for rowid, commit, path, data in self.db.execute(query + where, values):
            files[rowid] = (f"{commit}:{os.fsdecode(path)}", unpack_file(None, data))
        if not files:
            return
        from prov.store.imported import fingerprints  # slow to load, and seldom needed

        updates = [(pack(prints), rowid) for rowid, prints in fingerprints(self.repo, files)]
        with nullcontext() if self.db.in_transaction else self.writing():
            self.db.executemany("UPDATE files SET prints = ? WHERE rowid = ? AND prints IS NULL", updates)

    def has(self, path: str) -> bool:
        """Whether any note names a file."""
        return bool(self.db.execute("SELECT 1 FROM files WHERE path = ?", (os.fsencode(path),)).fetchone())

    def sessions(self, note: int) -> set[str]:
        """The conversations that wrote a note's lines."""
        query = "SELECT session FROM uses JOIN turns ON turns.id = turn WHERE note = ? AND removed = 0"
        return {session for (session,) in self.db.execute(query, (note,))}

    def kin(self, notes: Iterable[int]) -> set[int]:
        """The notes on the commits just before and after these, as far as a long branch goes."""
        start = each(notes)
        found: set[int] = set()
        for step in (_IS_PARENT, _IS_CHILD):
            query = f"""WITH RECURSIVE line(id, oid, parent) AS (
                SELECT id, oid, parent FROM notes WHERE id IN {EACH} UNION
                SELECT notes.id, notes.oid, notes.parent FROM line JOIN notes ON {step} LIMIT {_LONGEST_BRANCH}
            ) SELECT id FROM line"""
            found.update(note for (note,) in self.db.execute(query, (start,)))
        return found

    def parents(self, note: int, most: int) -> list[str]:
        """The short ids of the commits before a note's, as far as notes name them."""
        query = f"""WITH RECURSIVE line(parent) AS (
            SELECT parent FROM notes WHERE id = ? UNION
            SELECT notes.parent FROM line JOIN notes ON {_IS_PARENT} LIMIT ?
        ) SELECT parent FROM line"""
        return [parent for (parent,) in self.db.execute(query, (note, most)) if parent]

    def lines_noted(self, calls: Iterable[str], path: str, but: list[str]) -> dict[str, tuple[int, str]]:
        """The most lines of a file that any one commit's note gives each call, and that commit."""
        query = f"""SELECT call, max(lines), oid FROM uses JOIN notes ON notes.id = note
            WHERE call IN {EACH} AND path = ? AND oid NOT IN {EACH} GROUP BY call"""
        rows = self.db.execute(query, (each(calls), os.fsencode(path), each(but)))
        return {call: (lines, commit) for call, lines, commit in rows}

    def oldest(self) -> float:
        """When the first commit with an agent's line was made. No older commit can hold one."""
        found: int | None = self.db.execute("SELECT min(authored) FROM files WHERE lines > 0").fetchone()[0]
        return float("inf") if found is None else found

    def commits_of(self, calls: Iterable[str]) -> dict[str, set[str]]:
        """The commits whose notes name each call."""
        found: dict[str, set[str]] = {}
        query = f"SELECT call, oid FROM uses JOIN notes ON notes.id = note WHERE call IN {EACH}"
        for call, commit in self.db.execute(query, (each(calls),)):
            found.setdefault(call, set()).add(commit)
        return found

    def cached(self, kind: str, path: str, commit: str) -> Any:
        """A value that `cache` has kept, or None."""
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
                is_current = self.meta("generation") == generation
                for kind, path, commit, time, value in rows:
                    key = (kind, os.fsencode(path), commit)
                    self.db.execute("DELETE FROM cache WHERE kind = ? AND path = ? AND oid = ?", key)
                    if value is not None and (is_current or time is None):
                        row = (*key, time, index_rows.to_json(value))
                        self.db.execute("INSERT INTO cache VALUES (?, ?, ?, ?, ?)", row)
                self.db.execute("DELETE FROM cache WHERE rowid <= (SELECT max(rowid) FROM cache) - ?", (_CACHE_ROWS,))
        except sqlite3.OperationalError:
            pass  # a full disk costs time, not the answer


def _open(path: str) -> sqlite3.Connection | None:
    """None if the file is missing, another account's, unfinished, damaged or of another version."""
    if not os.access(path, os.R_OK):
        return None
    try:
        db = staging.open_file(path, wait=_BUSY_TIMEOUT)
        (version,) = db.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        if staging.damaged(error):
            return None
        raise
    return db if version == VERSION else None
