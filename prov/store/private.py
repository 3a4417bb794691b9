"""`private.db`: the words that must not leave this machine, kept where no git command can reach them.

It holds the whole version of each note that has a private part, a copy of the markers, and the conversations. Unlike
`prov.db` and the index it cannot be made again, so every write is synced to disk, and prov never replaces the file.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # see `store.db`
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Literal

from parsers.events import digest
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.store import db as database
from prov.store import state

FILE = "private.db"
VERSION = 1
Kind = Literal["note", "turn"]  # a note is named by its commit, and a turn by its path in a conversations ref

# A name can have several versions until it is next written, since the upgrade copies files without reading them.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS files (kind TEXT, name TEXT, digest TEXT, data BLOB, PRIMARY KEY (kind, name, digest));
    CREATE TABLE IF NOT EXISTS stamps (kind TEXT PRIMARY KEY, stamp INTEGER);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO files (kind, name, digest, data) VALUES (?, ?, ?, ?)"
_BUSY_TIMEOUT = 120  # seconds
_LAST_CHARACTER = "\U0010ffff"


class PrivateStore:
    """The file is made at the first write. Where `.git` is read-only, writes go to a copy in memory."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.path = state.path(repo, FILE)
        self._in_memory: sqlite3.Connection | None = None

    def stamp(self, kind: Kind) -> str:
        """A value that changes with each write of this kind; empty before the first."""
        stamps = [stamp for (stamp,) in self._select("SELECT stamp FROM stamps WHERE kind = ?", kind)]
        return str(stamps[0]) if stamps else ""

    def digests(self, kind: Kind) -> dict[str, str]:
        """Every name, with a value that changes when its content does."""
        rows = self._select("SELECT name, group_concat(digest) FROM files WHERE kind = ? GROUP BY name", kind)
        return {str(name): str(digests) for name, digests in rows}

    def versions(self, kind: Kind, name: str) -> list[bytes]:
        rows = self._select("SELECT data FROM files WHERE kind = ? AND name = ?", kind, name)
        return [data for (data,) in rows]

    def files(self, kind: Kind, prefix: str = "") -> Iterator[tuple[str, bytes]]:
        """The name and content of each file whose name starts with `prefix`, by name. Write nothing meanwhile."""
        query = "SELECT name, data FROM files WHERE kind = ? AND name BETWEEN ? AND ? ORDER BY name"
        yield from self._select(query, kind, prefix, prefix + _LAST_CHARACTER)

    def replace(self, kind: Kind, files: Mapping[str, bytes | None]) -> None:
        """Give each name this content alone, or with None delete it."""
        if not files:
            return
        with self._writing(kind) as db:
            for name, data in files.items():
                db.execute("DELETE FROM files WHERE kind = ? AND name = ?", (kind, name))
                if data is not None:
                    db.execute(_INSERT, (kind, name, digest(data), data))

    def add(self, kind: Kind, files: Iterable[tuple[str, bytes]]) -> None:
        """Keep each content beside whatever its name has already."""
        with self._writing(kind) as db:
            for name, data in files:
                db.execute(_INSERT, (kind, name, digest(data), data))

    def check(self) -> None:
        """Raise ProvError if the file is damaged."""
        for (verdict,) in self._select("PRAGMA quick_check(1)"):
            if verdict != "ok":
                raise self._damaged()

    def _select(self, query: str, *values: str) -> Iterator[Any]:
        """No rows before the first write, or if the file is another account's."""
        if not self._in_memory and not os.access(self.path, os.R_OK):
            return
        with self._connected() as db:
            if _version(db):
                yield from db.execute(query, values)

    @contextmanager
    def _writing(self, kind: Kind) -> Iterator[sqlite3.Connection]:
        if not self._in_memory and not state.writable(self.repo):
            source = self.path if os.access(self.path, os.R_OK) else ":memory:"
            self._in_memory = database.scratch_copy(database.open_file(source))
        with self._connected() as db:
            # EXTRA also syncs the folder once the journal is gone. macOS needs `fullfsync` to reach the disk.
            db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            if not _version(db):
                db.executescript(_SCHEMA)
            with database.begin(db):
                yield db
                db.execute("REPLACE INTO stamps (kind, stamp) VALUES (?, random())", (kind,))

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if self._in_memory:
            yield self._in_memory
            return
        try:
            with closing(database.open_file(self.path, wait=_BUSY_TIMEOUT)) as db:
                if _version(db) > VERSION:
                    raise ProvError(f"{self.path} was written by a newer prov; upgrade this one")
                yield db
        except sqlite3.DatabaseError as error:
            if database.damaged(error):
                raise self._damaged() from None
            raise

    def _damaged(self) -> ProvError:
        return ProvError(
            f"{self.path}, which holds your private prompts and conversations, is damaged; "
            "restore it from a backup, or move it away to go on without them"
        )


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
