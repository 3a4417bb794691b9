"""The search index: a document for each turn, and its words in FTS5.

It is a cache in a file of its own, which only a search opens, so no other command pays for it. Shared engines have a
second one, made of the words that they may read. No other word can then sway what they find, or its order.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # see `store.db`
import json
import os
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from prov.git.repo import Repo
from prov.store import db as database
from prov.store import state
from prov.store.index_rows import EACH, each, to_json, turn_from_json
from prov.store.note import Turn
from prov.store.search_text import TOKENIZER, indexed

VERSION = 2
_ROWS = 8  # in `words`, a document's row for each kind of text is at `id * _ROWS + kind`
_NO_LIMIT = -1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE stamps (source TEXT, name TEXT, stamp TEXT, PRIMARY KEY (source, name)) WITHOUT ROWID;
    -- the conversations that must be read again, in that order
    CREATE TABLE stale (session TEXT UNIQUE);
    -- noted commits that were not here when a conversation was read
    CREATE TABLE missing (session TEXT, oid TEXT, PRIMARY KEY (session, oid)) WITHOUT ROWID;
    CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, agent TEXT, time REAL);
    CREATE INDEX turns_session ON turns (session);
    CREATE TABLE documents (id INTEGER PRIMARY KEY, data BLOB);
    CREATE TABLE paths (id INTEGER, path BLOB, PRIMARY KEY (id, path)) WITHOUT ROWID;
    CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = '{TOKENIZER}');
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_IN_PATH = """EXISTS (SELECT 1 FROM paths WHERE paths.id = turns.id
    AND (hex(path) IN (SELECT value FROM json_each(:names)) OR path > :below AND path < :past))"""


class Kind(IntEnum):
    """Each kind of a document's text is scored apart, so that much talk does not drown a short prompt."""

    PERSON = 0
    AGENT = 1
    COMMIT = 2
    CODE = 3
    # These repeat the most telling parts of the others.
    TITLE = 4
    REASON = 5  # what notes quote
    PATH = 6


_KINDS = tuple(Kind)


class Text(NamedTuple):
    kind: Kind
    text: str
    path: str = ""  # for code


class StagedEdit(NamedTuple):
    """An edit that no note has."""

    call: str
    path: str
    prints: list[tuple[int, int]]  # the number and the fingerprint of each line that it wrote


class Document(NamedTuple):
    turn: Turn
    evidence: str
    texts: list[Text]
    paths: list[str]
    staged: list[StagedEdit]


class Filter(NamedTuple):
    """Which turns a search is among."""

    path: str = ""  # a file or a folder
    agent: str = ""  # the start of its name
    since: float = 0
    phrases: Sequence[str] = ()  # expressions that must all match
    earlier_names: Collection[str] = ()  # of that file


class Match(NamedTuple):
    """One kind of a document's text matches an expression."""

    document: int
    session: str
    score: float  # BM25; more is better


class SearchIndex:
    """The caller holds `lock.searching`. Where `.git` is read-only, writes go to a copy in memory."""

    def __init__(self, repo: Repo, *, shared: bool) -> None:
        self._repo = repo
        self._name = state.SHARED_SEARCH if shared else state.OWN_SEARCH
        self._writable = state.writable(repo)
        self._is_on_disk = True
        path = state.path(repo, self._name)
        self._db = database.open_file(path if os.access(path, os.R_OK) else ":memory:")
        if self._db.execute("PRAGMA user_version").fetchone() != (VERSION,):
            self.start_afresh()

    def start_afresh(self) -> None:
        self._db.close()
        if self._writable:
            state.remove_database(self._repo, self._name)
        self._is_on_disk = self._writable
        self._db = database.open_file(state.path(self._repo, self._name) if self._writable else ":memory:")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def writing(self) -> sqlite3.Connection:
        """A transaction."""
        if self._is_on_disk and not self._writable:
            self._db = database.scratch_copy(self._db)
            self._is_on_disk = False
        return database.begin(self._db)

    # What it has seen, and has yet to read

    def meta(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_meta(self, name: str, value: str) -> None:
        self._db.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def stamps(self, source: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, stamp FROM stamps WHERE source = ?", (source,)))

    def set_stamps(self, source: str, stamps: Mapping[str, str | None]) -> None:
        """None removes one."""
        gone = [(source, name) for name, stamp in stamps.items() if stamp is None]
        self._db.executemany("DELETE FROM stamps WHERE source = ? AND name = ?", gone)
        present = [(source, name, stamp) for name, stamp in stamps.items() if stamp is not None]
        self._db.executemany("REPLACE INTO stamps VALUES (?, ?, ?)", present)

    def add_stale(self, sessions: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO stale VALUES (?)", zip(sessions))

    def stale(self) -> list[str]:
        return [session for (session,) in self._db.execute("SELECT session FROM stale ORDER BY rowid")]

    def missing(self) -> list[tuple[str, str]]:
        """Each session, with each of its commits that was not here."""
        return self._db.execute("SELECT session, oid FROM missing").fetchall()

    # Documents

    def replace(
        self, sessions: Collection[str], documents: Iterable[Document], missing: Iterable[tuple[str, str]]
    ) -> None:
        """Give these conversations these documents alone."""
        query = f"SELECT data, id FROM turns JOIN documents USING (id) WHERE session IN {EACH}"
        outdated = dict(self._db.execute(query, (each(sessions),)))
        new = []
        for document in sorted(documents, key=lambda document: document.turn.time):
            data = zlib.compress(to_json(document).encode(), 1)
            if outdated.pop(data, None) is None:
                new.append((document, data))
        for data, number in sorted(outdated.items(), key=lambda item: item[1]):
            self._delete(number, _unpack(data))
        for document, data in new:
            self._insert(document, data)
        for table in ("stale", "missing"):
            self._db.execute(f"DELETE FROM {table} WHERE session IN {EACH}", (each(sessions),))
        self._db.executemany("INSERT OR IGNORE INTO missing VALUES (?, ?)", missing)

    def _insert(self, document: Document, data: bytes) -> None:
        turn = document.turn
        values = (turn.session, turn.agent, turn.time)
        number = self._db.execute("INSERT INTO turns VALUES (NULL, ?, ?, ?)", values).lastrowid or 0
        self._db.execute("INSERT INTO documents VALUES (?, ?)", (number, data))
        self._db.executemany(
            "INSERT INTO paths VALUES (?, ?)", [(number, os.fsencode(path)) for path in document.paths]
        )
        self._db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", _rows(number, document))

    def _delete(self, number: int, document: Document) -> None:
        """The table keeps no text, so FTS5 must be told what each row held."""
        self._db.executemany("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", _rows(number, document))
        for table in ("turns", "documents", "paths"):
            self._db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))

    def purge(self) -> None:
        """Merge FTS5's pages, which hold deleted words until then."""
        self._db.execute("INSERT INTO words (words) VALUES ('optimize')")

    def document(self, number: int) -> Document:
        (data,) = self._db.execute("SELECT data FROM documents WHERE id = ?", (number,)).fetchone()
        return _unpack(data)

    # Finding

    def matches(self, expression: str, within: Filter, most: int | None, among: Collection[int] | None) -> list[Match]:
        """The latest first."""
        conditions = ["words MATCH :match", "time >= :since", "substr(agent, 1, length(:agent)) = :agent"]
        name = os.fsencode(within.path)
        values = {"match": expression, "since": within.since, "agent": within.agent.lower(), "most": most or _NO_LIMIT}
        if within.path not in ("", "."):
            conditions.append(_IN_PATH)
            values["names"] = each([os.fsencode(path).hex().upper() for path in (within.path, *within.earlier_names)])
            values |= {"below": name + b"/", "past": name + b"0"}  # the byte after "/"
        if among is not None:
            conditions.append(f"words.rowid / {_ROWS} IN (SELECT value FROM json_each(:among))")
            values["among"] = each(among)
        for number, phrase in enumerate(within.phrases):
            holders = f"SELECT rowid / {_ROWS} FROM words AS holders WHERE holders.words MATCH :phrase{number}"
            conditions.append(f"+turns.id IN ({holders})")
            values[f"phrase{number}"] = phrase
        query = f"""SELECT turns.id, session, -bm25(words)
            FROM words CROSS JOIN turns ON turns.id = words.rowid / {_ROWS}
            WHERE {" AND ".join(conditions)} ORDER BY words.rowid DESC LIMIT :most"""
        return list(map(Match._make, self._db.execute(query, values)))


def matching_texts(texts: Iterable[str], expressions: Iterable[str]) -> list[set[int]]:
    """For each expression, the places of the texts that match it."""
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE VIRTUAL TABLE words USING fts5(text, content = '', columnsize = 0, tokenize = '{TOKENIZER}')")
    db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(map(indexed, texts)))
    query = "SELECT rowid FROM words WHERE words MATCH ?"
    found = [{number for (number,) in db.execute(query, (expression,))} for expression in expressions]
    db.close()
    return found


def _rows(number: int, document: Document) -> Iterator[tuple[int, str]]:
    """There is one for every kind, empty or not, so that BM25 finds a word as rare as it is among turns."""
    for kind in _KINDS:
        own = [each.text for each in document.texts if each.kind is kind]
        yield number * _ROWS + kind, indexed("\n".join(own)) if own else ""


def _unpack(data: bytes) -> Document:
    turn_fields, evidence, texts, paths, staged = json.loads(zlib.decompress(data))
    texts = [Text(Kind(kind), text, path) for kind, text, path in texts]
    return Document(turn_from_json(turn_fields), evidence, texts, paths, list(map(StagedEdit._make, staged)))
