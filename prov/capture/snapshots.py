"""What the files held before a call, so that its end can tell what it changed.

A snapshot copies every dirty file, and most of those are none of the call's business. So copies stay out of `prov.db`:
each session has a scratch database in `<git-common-dir>/prov/snapshots/`, which no other session waits for, and which
is deleted when its turn ends. Until then, a command copies only what has changed since the last one.

A call's row in `prov.db` is written before its snapshot is begun. Whoever drops copies therefore knows who needs them.
"""

from __future__ import annotations

import os
import sqlite3
import time
import zlib

from parsers import jsonl
from parsers.events import digest
from prov.errors import ProvError
from prov.git import working_tree
from prov.store import db as staging
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from parsers.events import Json
    from prov.git.repo import Repo
    from prov.git.working_tree import Signature

    # By path: its signature, then the ids of its text's pieces, separated by spaces; none if it was not read.
    Files = dict[str, tuple[int, int, int, str]]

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
_PIECE = 256 << 10  # bytes; a file that grows shares all but its last piece with its earlier copy
_LEAST_FILES = 1000  # one snapshot reads this many, however slow the machine,
_SECONDS = 1.0  # and then goes on for this long in all
_BEGINNING = 60  # seconds after which a call that has no snapshot will never get one


class Details:
    """What else was so when a call began."""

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
        traces = [working_tree.Signature(trace) for trace in fields.pop("traces")]
        return cls(traces=traces, **fields)


class Snapshot:
    """The watched files before one call."""

    def __init__(self, call: str, details: Details, files: Files, texts: sqlite3.Connection) -> None:
        self.call = call
        self.details = details
        self._files = files
        self._texts = texts

    def __contains__(self, path: str) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def unchanged(self, path: str, now: Signature) -> bool:
        return path in self._files and tuple(self._files[path][:3]) == now

    def text(self, path: str) -> bytes | None:
        """None if the file was too large, there was no time to read it, or its copy is lost."""
        try:
            pieces = [staging.get_text(self._texts, name) for name in self._files[path][3].split()]
        except (sqlite3.DatabaseError, zlib.error):
            return None
        if not pieces or None in pieces:
            return None
        return b"".join(filter(None, pieces))


class _Store:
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


class Snapshots:
    """Those of one session, in all the worktrees of a repository. `db` is `prov.db`."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, session: str) -> None:
        self.repo = repo
        self.db = db
        self.session = session
        self._file = state.path(repo, f"{_FOLDER}/{_name(session)}.db")

    def take(self, call: str, details: Details, paths: list[str], named: Callable[[str], bool]) -> None:
        """Copy these files for an open call. If they are too many, those that are `named` come first."""
        with _Store(self.repo, self._file) as store:
            known = self._latest(store) if details.scan else {}
            files, texts = _read(self.repo, paths, known, named)
            details.ready = time.time()
            encoded = (jsonl.dumps(vars(details)), " ".join(entry[3] for entry in files.values()), jsonl.dumps(files))
            query = "REPLACE INTO snapshots (call, worktree, scan, details, texts, files) VALUES (?, ?, ?, ?, ?, ?)"
            with staging.begin(store):
                store.executemany("INSERT OR IGNORE INTO texts (id, data) VALUES (?, ?)", texts.items())
                store.execute(query, (call, self.repo.worktree, details.scan, *encoded))
                self._prune(store, keep_latest=True)

    def _latest(self, store: sqlite3.Connection) -> Files:
        query = "SELECT files FROM snapshots WHERE scan AND worktree = ? ORDER BY rowid DESC LIMIT 1"
        with staging.begin(store):  # waits out a `_prune` that has not seen this call
            row = store.execute(query, (self.repo.worktree,)).fetchone()
        return jsonl.loads(row[0]) if row else {}

    def load(self, call: str) -> Snapshot | None:
        """None if it is still being taken, or is lost."""
        if migrated := self._migrated(call):
            return Snapshot(call, Details.from_json(migrated["details"]), migrated["files"], self.db)
        rows = self._select("SELECT details, files FROM snapshots WHERE call = ?", call)
        if not rows:
            return None
        [(details, files)] = rows
        try:
            return Snapshot(call, Details.from_json(jsonl.loads(details)), jsonl.loads(files), _open(self._file))
        except ValueError:
            return None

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

    def _migrated(self, call: str) -> Json | None:
        """The snapshot of a call that was open when `prov.db` still held them."""
        row = self.db.execute("SELECT snapshot FROM calls WHERE id = ? AND snapshot NOTNULL", (call,)).fetchone()
        return jsonl.loads(row[0]) if row else None

    def roots(self, call: str) -> list[str]:
        """The worktrees, of any repository, in which an open call began."""
        if migrated := self._migrated(call):
            return list(migrated["details"]["others"])
        rows = self._select("SELECT details FROM snapshots WHERE call = ?", call)
        return list(jsonl.loads(rows[0][0])["others"]) if rows else []

    def visit(self, roots: list[str]) -> None:
        """Remember that the turn has begun a call in these other worktrees."""
        with _Store(self.repo, self._file) as store:
            store.executemany("INSERT OR IGNORE INTO visited (root) VALUES (?)", [(os.fsencode(r),) for r in roots])

    def visited(self) -> list[str]:
        return [os.fsdecode(root) for (root,) in self._select("SELECT root FROM visited")]

    def release(self) -> None:
        """Drop every copy that no open call needs."""
        if not os.path.exists(self._file):
            return
        with staging.begin(self.db):  # so that no call begins meanwhile
            if not self._open_calls():
                _remove(self._file)
                return
        with _Store(self.repo, self._file) as store, staging.begin(store):
            self._prune(store, keep_latest=False)

    def _open_calls(self) -> dict[str, float]:
        """When each began."""
        query = "SELECT id, started FROM calls WHERE ended IS NULL AND session = ?"
        return dict(self.db.execute(query, (self.session,)))

    def _prune(self, store: sqlite3.Connection, keep_latest: bool) -> None:
        """Drop the snapshots of calls that have ended, and the texts that only they had."""
        open_calls = self._open_calls()
        taken = {call for (call,) in store.execute("SELECT call FROM snapshots")}
        if any(call not in taken and time.time() - started < _BEGINNING for call, started in open_calls.items()):
            return  # that call is building on the latest snapshot that it saw
        ended = taken - open_calls.keys()
        if keep_latest:
            query = "SELECT call, max(rowid) FROM snapshots WHERE scan GROUP BY worktree"
            ended -= {call for call, _ in store.execute(query)}
        if not ended:
            return
        unused: set[str] = set()
        needed: set[str] = set()
        for call, texts in store.execute("SELECT call, texts FROM snapshots"):
            (unused if call in ended else needed).update(texts.split())
        store.executemany("DELETE FROM texts WHERE id = ?", [(name,) for name in unused - needed])
        store.executemany("DELETE FROM snapshots WHERE call = ?", [(call,) for call in ended])


def drop_abandoned(repo: Repo, db: sqlite3.Connection, seconds: float) -> None:
    """Delete the snapshots of sessions that have no open call, and no turn that has shown life in so many seconds."""
    files = _stored(repo)
    if not files:
        return
    query = """SELECT id FROM sessions WHERE ended IS NULL AND abs(seen - ?) < ?
        UNION SELECT session FROM calls WHERE ended IS NULL"""
    with staging.begin(db):  # so that no call begins meanwhile
        alive = {_name(session) for (session,) in db.execute(query, (time.time(), seconds))}
        for file in files:
            if os.path.basename(file).removesuffix(".db") not in alive:
                _remove(file)


def redact(repo: Repo, change: Callable[[str], str]) -> None:
    """Apply `change` to each line that running turns' snapshots hold."""
    for file in _stored(repo):
        with _Store(repo, file) as store, staging.begin(store):
            for name, data in store.execute("SELECT id, data FROM texts").fetchall():
                text = zlib.decompress(data).decode(errors="surrogateescape")
                if change(text) != text:
                    kept = "\n".join(map(change, text.split("\n"))).encode(errors="surrogateescape")
                    store.execute("UPDATE texts SET data = ? WHERE id = ?", (staging.pack_text(kept), name))
            for call, encoded in store.execute("SELECT call, details FROM snapshots").fetchall():
                details = jsonl.loads(encoded)
                details["text"] = change(details["text"])
                store.execute("UPDATE snapshots SET details = ? WHERE call = ?", (jsonl.dumps(details), call))


def _read(repo: Repo, paths: list[str], known: Files, named: Callable[[str], bool]) -> tuple[Files, dict[str, bytes]]:
    """The files as they are now, and by id the packed pieces of text that `known` lacks."""
    files: Files = {}
    unread = []
    for path in paths:
        now = working_tree.signature(repo, path)
        entry = known.get(path)
        if entry and entry[3] and tuple(entry[:3]) == now:
            files[path] = entry
        else:
            files[path] = (*now, "")
            unread.append(path)
    unread.sort(key=lambda path: (named(path), files[path][0]), reverse=True)  # the likeliest to be changed first

    texts: dict[str, bytes] = {}
    room = working_tree.READ_LIMIT
    deadline = time.monotonic() + _SECONDS
    for count, path in enumerate(unread):
        if room <= 0 or (count >= _LEAST_FILES and time.monotonic() > deadline):
            break
        data = working_tree.read(repo, path)
        if data is None:
            continue
        room -= len(data)
        stored = known[path][3] if path in known else ""
        names = []
        for piece in _pieces(data):
            name = staging.text_id(piece)
            names.append(name)
            if name not in stored and name not in texts:
                texts[name] = staging.pack_text(piece)
        files[path] = (*files[path][:3], " ".join(names))
    return files, texts


def _pieces(data: bytes) -> Iterator[bytes]:
    """A text in pieces of whole lines. An empty text has one."""
    start = 0
    while end := data.find(b"\n", start + _PIECE) + 1:
        yield data[start:end]
        start = end
    yield data[start:]


def _name(session: str) -> str:
    return digest(session.encode(errors="replace"))


def _stored(repo: Repo) -> list[str]:
    folder = state.path(repo, _FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.endswith(".db")]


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
