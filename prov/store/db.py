"""Opens `prov.db`, where hooks stage what they see until it is committed.

Both of prov's databases keep a rollback journal: a WAL database does not open where `.git` is read-only.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # the package adds only adapters for dates, and loading those would slow hooks and queries
import os
import zlib

from parsers.events import digest
from prov.errors import ProvError
from prov.store import schema, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

_DROPPED_AT_ONCE = 100  # texts for each transaction, or a twentieth of them, since overwriting them takes time
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_blank: sqlite3.Connection | None = None  # see `_empty`; hooks cannot afford to import functools


def path(repo: Repo) -> str:
    return os.path.join(repo.common, "prov.db")


def open_file(file: str, wait: float = 20) -> sqlite3.Connection:
    """A connection in which `with db:` ends a transaction that `begin(db)` starts. An empty name is a scratch one.

    A new file is readable by its owner alone, and SQLite gives its journal the same mode.
    """
    if file not in ("", ":memory:") and not os.path.exists(file):
        try:
            os.close(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, state.OWNER_ONLY))
        except FileExistsError:
            pass  # another process has made it
    db = sqlite3.connect(file, timeout=wait, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
    return db


def begin(db: sqlite3.Connection) -> sqlite3.Connection:
    """Start a transaction that takes the write lock at once. Use it as `with begin(db):`."""
    db.execute("BEGIN IMMEDIATE")
    return db


def scratch_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """Close a database, and return a copy of it in memory."""
    copy = open_file(":memory:")
    db.backup(copy)
    db.close()
    return copy


def damaged(error: BaseException) -> bool:
    """Whether SQLite raised this error over a damaged file."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in _DAMAGED


def set_aside(repo: Repo) -> None:
    """Rename a damaged `prov.db`, so that the next connection makes a new one."""
    state.gap(repo, "prov.db was damaged and is now prov.db.damaged; edits not yet committed have lost their origins")
    state.remove(repo, "staged")
    try:
        os.replace(path(repo), path(repo) + ".damaged")
    except FileNotFoundError:
        pass  # another process has found the same


def exists(repo: Repo) -> bool:
    """If not, `connect` would load sqlite-utils to make an empty one, which takes longer than most queries."""
    return os.access(path(repo), os.R_OK)


def connect(repo: Repo, wait: float = 20) -> sqlite3.Connection:
    """The staging database; a copy in memory where it cannot be written, and an empty one where it cannot be read."""
    state.tighten(repo)
    existed = bool(state.read(repo, "staged"))  # first, since another hook may be making the database right now
    writable = state.writable(repo)
    recording = writable and bool(state.since(repo))
    if not (recording or exists(repo)):
        return _empty()
    try:
        db = open_file(path(repo), wait)
        version = schema.version_of(db)  # before the copy, which would wait for ever
        if not writable:
            db = scratch_copy(db)
        if existed and recording and version == 0:
            state.gap(repo, "prov.db was deleted; edits not yet committed have lost their origins")
        if version < schema.version():
            schema.upgrade(db)
    except sqlite3.DatabaseError as error:
        if not (damaged(error) and writable):
            raise
        set_aside(repo)
        return connect(repo, wait)
    if version > schema.version():
        raise ProvError(f"{path(repo)} was written by a newer prov; upgrade this one")
    if recording and not existed:
        state.write(repo, "staged", "1")
    return db


def _empty() -> sqlite3.Connection:
    """An empty staging database in memory. A server asks for many, and copying one is quicker than making it."""
    global _blank
    if _blank is None:
        db = open_file(":memory:", wait=0)
        schema.upgrade(db)
        _blank = db
    copy = open_file(":memory:")
    _blank.backup(copy)
    return copy


def text_id(data: bytes) -> str:
    """The id under which a file's text is stored, whatever its line ends."""
    return digest(data.replace(b"\r\n", b"\n"), 12)


def pack_text(data: bytes) -> bytes:
    """A file's text as it is stored: compressed, and with LF line ends, as agents report it."""
    return zlib.compress(data.replace(b"\r\n", b"\n"), 1)


def put_text(db: sqlite3.Connection, data: bytes) -> str:
    """Store a file's text once, and return its id."""
    name = text_id(data)
    if not db.execute("SELECT 1 FROM texts WHERE id = ?", (name,)).fetchone():
        db.execute("INSERT INTO texts (id, data) VALUES (?, ?)", (name, pack_text(data)))
    return name


def get_text(db: sqlite3.Connection, name: str) -> bytes | None:
    row = db.execute("SELECT data FROM texts WHERE id = ?", (name,)).fetchone()
    return zlib.decompress(row[0]) if row else None


def drop_unused_texts(db: sqlite3.Connection) -> None:
    """Delete the texts that no edit and no open call needs. SQLite overwrites what it deletes."""
    unused = """SELECT id FROM texts
        EXCEPT SELECT before FROM changes EXCEPT SELECT after FROM changes
        EXCEPT SELECT before FROM told EXCEPT SELECT after FROM told
        EXCEPT SELECT text FROM snapshot_texts JOIN calls ON calls.id = call WHERE ended IS NULL"""
    left = len(db.execute(unused).fetchall())
    batch = max(_DROPPED_AT_ONCE, left // 20)
    for _ in range(0, left, batch):
        db.execute(f"DELETE FROM texts WHERE id IN ({unused} LIMIT ?)", (batch,))
