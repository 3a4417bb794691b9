"""Opens `prov.db`, where hooks stage what they see until it is committed.

Both of prov's databases keep a rollback journal: a WAL database does not open where `.git` is read-only.
"""

from __future__ import annotations

import os
import sqlite3
import sys
import zlib

from parsers.events import digest
from prov.errors import ProvError
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

VERSION = 1
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def path(repo: Repo) -> str:
    return os.path.join(repo.common, "prov.db")


def open_file(file: str, wait: float = 20) -> sqlite3.Connection:
    """A connection in which `with db:` ends a transaction that `begin(db)` starts. An empty name is a scratch one."""
    db = sqlite3.connect(file, timeout=wait, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
    return db


def begin(db: sqlite3.Connection) -> sqlite3.Connection:
    db.execute("BEGIN IMMEDIATE")
    return db


def scratch_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = open_file(":memory:")
    db.backup(copy)
    db.close()
    return copy


def damaged(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def set_aside(repo: Repo) -> None:
    state.gap(repo, "prov.db was damaged and is now prov.db.damaged; edits not yet committed have lost their origins")
    state.remove(repo, "staged")
    try:
        os.replace(path(repo), path(repo) + ".damaged")
    except FileNotFoundError:
        pass  # another process has found the same


def connect(repo: Repo, wait: float = 20) -> sqlite3.Connection:
    """The staging database; a copy in memory where it cannot be written."""
    made = state.read(repo, "staged")  # first, since another hook may be making the database right now
    writable, exists = state.writable(repo), os.path.exists(path(repo))
    try:
        db = open_file(path(repo) if exists or (writable and state.since(repo)) else ":memory:", wait)
        version = db.execute("PRAGMA user_version").fetchone()[0]  # before the copy, which would wait for ever
        db = db if writable else scratch_copy(db)
    except sqlite3.DatabaseError as error:
        if not (damaged(error) and writable):
            raise
        set_aside(repo)
        return connect(repo, wait)
    if version > VERSION:
        raise ProvError(f"{path(repo)} was written by a newer prov; upgrade this one")
    if version < VERSION:
        if made and not version and state.since(repo):
            state.gap(repo, "prov.db was deleted; edits not yet committed have lost their origins")
        if sys.flags.no_site:
            __import__("site").main()
        from prov.store import schema

        schema.upgrade(db)
    if not made and writable and state.since(repo):
        state.write(repo, "staged", "1")
    return db


def text_id(data: bytes) -> str:
    return digest(data.replace(b"\r\n", b"\n"), 12)


def put_text(db: sqlite3.Connection, data: bytes) -> str:
    """Store a file's text once, with LF line ends, as agents report it."""
    name = text_id(data)
    if not db.execute("SELECT 1 FROM texts WHERE id = ?", (name,)).fetchone():
        packed = zlib.compress(data.replace(b"\r\n", b"\n"), 1)
        db.execute("INSERT INTO texts (id, data) VALUES (?, ?)", (name, packed))
    return name


def get_text(db: sqlite3.Connection, name: str) -> bytes | None:
    row = db.execute("SELECT data FROM texts WHERE id = ?", (name,)).fetchone()
    return zlib.decompress(row[0]) if row else None
