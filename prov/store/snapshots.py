"""What the files held before each call, kept so that the call's end can tell what it changed.

A snapshot copies every dirty file, and most of those are none of the call's business. So copies stay out of `prov.db`:
each session has a scratch database in `<git-common-dir>/prov/snapshots/`, which no other session waits for, and which
is deleted when its turn ends.

A call's row in `prov.db` is written before its snapshot is begun. Whoever drops copies therefore knows who needs them.
"""

from __future__ import annotations

import _sqlite3 as sqlite3  # as in `store.db`
import os
import time
import zlib

from parsers import jsonl
from parsers.events import digest
from prov.errors import ProvError
from prov.git.working_tree import Signature
from prov.store import db as staging
from prov.store import state
from prov.store.calls import CallTable
from prov.store.sessions import SessionTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

    from parsers.events import Json
    from prov.git.repo import Repo

_FOLDER = "snapshots"
_TABLES = """
CREATE TABLE IF NOT EXISTS texts (id TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS snapshots (
    call TEXT UNIQUE, worktree TEXT, scan INTEGER, details TEXT,
    texts TEXT,  -- all the ids in `files`, which are quicker to split than to parse
    files TEXT
);
CREATE TABLE IF NOT EXISTS visited (root BLOB UNIQUE);  -- other worktrees, which will not hear of the turn's end
"""
_LONGEST_TAKING = 60  # seconds after which a call that has no snapshot will never get one


class Details:
    """What else was so when a call began. The attributes' names are those of the stored JSON."""

    def __init__(
        self,
        *,
        scan: bool,
        head: str,
        traces: list[Signature],
        others: list[str],
        text: str,
        cwd: str = "",
        targets: list[str] | None = None,
        ready: float = 0,
    ) -> None:
        self.scan = scan  # whether every dirty file is watched, or only those that a tool names
        self.head = head  # the commit that has the other files' texts
        self.traces = traces  # see `working_tree.git_traces`
        self.others = others  # the roots of all the worktrees that the call concerns
        self.text = text  # what the call says it writes
        self.cwd = cwd
        self.targets = targets  # for an unfamiliar tool, the files that its arguments say it writes
        self.ready = ready  # when the last file had been read

    @classmethod
    def from_json(cls, fields: Json) -> Details:
        traces = [Signature(trace) for trace in fields.pop("traces")]
        return cls(traces=traces, **fields)


class FileList:
    """The files of a snapshot. They stay in their stored form, since a hook may load thousands.

    That form is the three parts of a file's signature, then its `piece_ids`.
    """

    def __init__(self, entries: dict[str, tuple[int, int, int, str]]) -> None:
        self.entries = entries

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def set(self, path: str, signature: Signature, piece_ids: str) -> None:
        self.entries[path] = (*signature, piece_ids)

    def piece_ids(self, path: str) -> str:
        """The ids of the pieces of a file's text, separated by spaces; empty if it was not read."""
        entry = self.entries.get(path)
        return entry[3] if entry else ""

    def unchanged(self, path: str, now: Signature) -> bool:
        """Whether the file is listed with this signature."""
        entry = self.entries.get(path)
        return entry is not None and tuple(entry[:3]) == now


class Snapshot:
    """The watched files before one call."""

    def __init__(self, call: str, details: Details, files: FileList, texts: sqlite3.Connection) -> None:
        self.call = call
        self.details = details
        self.files = files
        self._texts = texts

    def text(self, path: str) -> bytes | None:
        """None if the file was too large, there was no time to read it, or its copy is lost."""
        try:
            pieces = [staging.get_text(self._texts, piece) for piece in self.files.piece_ids(path).split()]
        except (sqlite3.DatabaseError, zlib.error):
            return None
        if not pieces or None in pieces:
            return None
        return b"".join(filter(None, pieces))


class _Writing:
    """Opens a session's database to write. A damaged one is deleted, and never taken for damage to `prov.db`."""

    def __init__(self, repo: Repo, file: str) -> None:
        state.make_folder(repo, _FOLDER)
        self._file = file

    def __enter__(self) -> sqlite3.Connection:
        try:
            return _open(self._file)
        except sqlite3.DatabaseError as error:
            if not staging.damaged(error):
                raise
        _remove(self._file)
        return _open(self._file)

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error and (staging.damaged(error) or isinstance(error, ValueError | zlib.error)):
            _remove(self._file)
            raise ProvError("a session's snapshots were damaged, and have been deleted") from error


class SnapshotStore:
    """The snapshots of one session, in all the worktrees of a repository. `db` is `prov.db`."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, session: str) -> None:
        self._repo = repo
        self._db = db
        self._calls = CallTable(db)
        self._session = session
        self._file = state.path(repo, f"{_FOLDER}/{_file_name(session)}")

    def add(
        self, call: str, details: Details, copy: Callable[[FileList], tuple[FileList, Mapping[str, bytes]]]
    ) -> None:
        """Save an open call's snapshot.

        `copy` is given the files of the snapshot to build on. It returns the files as they are now, and by id the
        packed pieces of text that the earlier ones lack.
        """
        query = "REPLACE INTO snapshots (call, worktree, scan, details, texts, files) VALUES (?, ?, ?, ?, ?, ?)"
        with _Writing(self._repo, self._file) as store:
            earlier = self._latest_scan(store) if details.scan else FileList({})
            files, pieces = copy(earlier)
            details.ready = time.time()
            piece_ids = " ".join(map(files.piece_ids, files))
            encoded = (jsonl.dumps(vars(details)), piece_ids, jsonl.dumps(files.entries))
            with staging.begin(store):
                store.executemany("INSERT OR IGNORE INTO texts (id, data) VALUES (?, ?)", pieces.items())
                store.execute(query, (call, self._repo.worktree, details.scan, *encoded))
                self._prune(store, keep_latest=True)

    def _latest_scan(self, store: sqlite3.Connection) -> FileList:
        query = "SELECT files FROM snapshots WHERE scan AND worktree = ? ORDER BY rowid DESC LIMIT 1"
        with staging.begin(store):  # waits out a `_prune` that has not seen this call
            row = store.execute(query, (self._repo.worktree,)).fetchone()
        return FileList(jsonl.loads(row[0]) if row else {})

    def load(self, call: str) -> Snapshot | None:
        """None if it is still being taken, or is lost."""
        if migrated := self._migrated(call):
            return Snapshot(call, Details.from_json(migrated["details"]), FileList(migrated["files"]), self._db)
        rows = self._select("SELECT details, files FROM snapshots WHERE call = ?", call)
        if not rows:
            return None
        [(encoded_details, encoded_files)] = rows
        try:
            details = Details.from_json(jsonl.loads(encoded_details))
            return Snapshot(call, details, FileList(jsonl.loads(encoded_files)), _open(self._file))
        except ValueError:
            return None

    def roots(self, call: str) -> list[str]:
        """The worktrees, of any repository, in which an open call began."""
        if migrated := self._migrated(call):
            return list(migrated["details"]["others"])
        rows = self._select("SELECT details FROM snapshots WHERE call = ?", call)
        if not rows:
            return []
        [(details,)] = rows
        return list(jsonl.loads(details)["others"])

    def _migrated(self, call: str) -> Json | None:
        encoded = self._calls.migrated_snapshot(call)
        return None if encoded is None else jsonl.loads(encoded)

    def _select(self, query: str, *values: object) -> list[Any]:
        """No rows if the session has no snapshots, or they are damaged."""
        if not os.path.exists(self._file):
            return []
        try:
            return _open(self._file).execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            if staging.damaged(error):
                return []
            raise

    def visit(self, root: str) -> None:
        """Remember that the turn has begun a call in this other worktree."""
        with _Writing(self._repo, self._file) as store:
            store.execute("INSERT OR IGNORE INTO visited (root) VALUES (?)", (os.fsencode(root),))

    def visited(self) -> list[str]:
        return [os.fsdecode(root) for (root,) in self._select("SELECT root FROM visited")]

    def release(self) -> None:
        """Drop every copy that no open call needs."""
        if not os.path.exists(self._file):
            return
        with staging.begin(self._db):  # so that no call begins meanwhile
            if not self._calls.open_in(self._session):
                _remove(self._file)
                return
        with _Writing(self._repo, self._file) as store, staging.begin(store):
            self._prune(store, keep_latest=False)

    def _prune(self, store: sqlite3.Connection, *, keep_latest: bool) -> None:
        """Drop the snapshots of calls that have ended, except perhaps each worktree's latest scan."""
        open_calls = self._calls.open_in(self._session)
        taken = {call for (call,) in store.execute("SELECT call FROM snapshots")}
        for call in open_calls:
            if call.id not in taken and time.time() - call.started < _LONGEST_TAKING:
                return  # that call is building on the latest snapshot that it saw
        ended = taken - {call.id for call in open_calls}
        if keep_latest:
            query = "SELECT call, max(rowid) FROM snapshots WHERE scan GROUP BY worktree"
            ended -= {call for call, _ in store.execute(query)}
        if ended:
            _delete(store, ended)


def _delete(store: sqlite3.Connection, calls: set[str]) -> None:
    """Delete these calls' snapshots, and the texts that only they had."""
    unused: set[str] = set()
    needed: set[str] = set()
    for call, piece_ids in store.execute("SELECT call, texts FROM snapshots"):
        if call in calls:
            unused.update(piece_ids.split())
        else:
            needed.update(piece_ids.split())
    store.executemany("DELETE FROM texts WHERE id = ?", [(piece,) for piece in unused - needed])
    store.executemany("DELETE FROM snapshots WHERE call = ?", [(call,) for call in calls])


def drop_abandoned(repo: Repo, db: sqlite3.Connection, seconds: float) -> None:
    """Delete the snapshots of sessions that have no open call, and have had no event in so many seconds."""
    files = _all_files(repo)
    if not files:
        return
    with staging.begin(db):  # so that no call begins meanwhile
        in_use = {_file_name(session) for session in SessionTable(db).active(time.time(), seconds)}
        for file in files:
            if os.path.basename(file) not in in_use:
                _remove(file)


def redact(repo: Repo, change: Callable[[str], str]) -> None:
    """Apply `change` to each line that running turns' snapshots hold."""
    for file in _all_files(repo):
        with _Writing(repo, file) as store, staging.begin(store):
            for piece, data in store.execute("SELECT id, data FROM texts").fetchall():
                text = zlib.decompress(data).decode(errors="surrogateescape")
                if change(text) != text:
                    kept = "\n".join(map(change, text.split("\n"))).encode(errors="surrogateescape")
                    store.execute("UPDATE texts SET data = ? WHERE id = ?", (staging.pack_text(kept), piece))
            for call, encoded in store.execute("SELECT call, details FROM snapshots").fetchall():
                details = jsonl.loads(encoded)
                details["text"] = change(details["text"])
                store.execute("UPDATE snapshots SET details = ? WHERE call = ?", (jsonl.dumps(details), call))


def _file_name(session: str) -> str:
    return digest(session.encode(errors="replace")) + ".db"


def _all_files(repo: Repo) -> list[str]:
    folder = state.path(repo, _FOLDER)
    if not os.path.isdir(folder):
        return []
    return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".db")]


def _open(file: str) -> sqlite3.Connection:
    store = staging.open_file(file)
    store.executescript(_TABLES)
    return store


def _remove(file: str) -> None:
    for each in (file + "-journal", file):
        try:
            os.unlink(each)
        except FileNotFoundError:
            pass
