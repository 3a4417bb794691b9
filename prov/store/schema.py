"""The tables of `prov.db` and of the index.

To change `prov.db`, add a function with `@migration` below the others, and never rename or edit a released one.
sqlite-utils runs each once and records it. `PRAGMA user_version` counts them, so that a hook can tell that none is due
without loading sqlite-utils, and an older prov can tell that it must keep out. For the same reason, whatever only a
migration needs is imported where it is used.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable

    from sqlite_utils import Database

    Migration = Callable[[Database], None]

MIGRATIONS: list[Migration] = []


def migration(function: Migration) -> Migration:
    MIGRATIONS.append(function)
    return function


def version() -> int:
    """That of a `prov.db` which is up to date."""
    return len(MIGRATIONS)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def upgrade(connection: sqlite3.Connection) -> None:
    """Run the migrations that are due, all or none. Of many processes that come at once, one does the work."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if version_of(connection) >= version():
            return
        database = _database(connection)
        from sqlite_utils import Migrations

        migrations = Migrations("prov")
        for function in MIGRATIONS:
            migrations()(function)
        migrations.apply(database)
        connection.execute(f"PRAGMA user_version = {version()}")


def _database(connection: sqlite3.Connection) -> Database:
    if sys.flags.no_site:  # as in a hook
        import site

        site.main()
    from sqlite_utils import Database

    return Database(connection, execute_plugins=False, recursive_triggers=False)


@migration
def create_tables(db: Database) -> None:
    if version_of(db.conn):
        return  # the first release made them, and kept no record of migrations
    db.executescript("""
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, agent TEXT, worktree TEXT, branch TEXT, model TEXT,
        started REAL, seen REAL, ended TEXT,  -- why it ended; NULL while it lasts
        turn TEXT  -- the running turn
    ) WITHOUT ROWID;
    CREATE TABLE turns (id TEXT PRIMARY KEY, session TEXT, time REAL, prompt TEXT, detail TEXT);
    CREATE INDEX turns_session ON turns (session, time);
    -- kind is steer, say, think or tool
    CREATE TABLE messages (
        id TEXT PRIMARY KEY, session TEXT, turn TEXT, subagent TEXT, time REAL,
        kind TEXT, text TEXT, call TEXT, model TEXT
    );
    CREATE INDEX messages_turn ON messages (turn, time);
    CREATE INDEX messages_call ON messages (call) WHERE call != '';
    -- the turn that a subagent, or a turn under another name, belongs to
    CREATE TABLE bindings (session TEXT, name TEXT, turn TEXT, PRIMARY KEY (session, name)) WITHOUT ROWID;
    CREATE TABLE transcripts (path TEXT PRIMARY KEY, adapter TEXT, session TEXT, cursor TEXT) WITHOUT ROWID;
    CREATE TABLE markers (
        turn TEXT, kind TEXT, session TEXT, time REAL, revision INTEGER, PRIMARY KEY (turn, kind)
    ) WITHOUT ROWID;
    CREATE TABLE calls (
        id TEXT PRIMARY KEY, name TEXT,  -- the agent's own id, which may repeat
        session TEXT, turn TEXT, subagent TEXT, tool TEXT, command TEXT, model TEXT, worktree TEXT, branch TEXT,
        started REAL, ended REAL,
        snapshot BLOB,  -- the files before the call, while it is open
        heard INTEGER DEFAULT 0  -- whether the transcript had caught up when its words went into notes
    );
    CREATE INDEX calls_name ON calls (session, name);
    CREATE INDEX calls_ended ON calls (ended);
    CREATE TABLE texts (id TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE snapshots (worktree TEXT PRIMARY KEY, snapshot BLOB);  -- the latest, which spares reading files again
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, call TEXT, path BLOB, before TEXT, after TEXT,
        earned TEXT,  -- the only lines that the call earns; NULL for all that differ
        traced BLOB,  -- the origins of both texts, once `settle` has worked them out
        born BLOB, gone BLOB,  -- the keys of the lines that it added and removed
        UNIQUE (call, path)
    );
    -- edits that a transcript tells of, until they become changes; a text that it lacks is NULL
    CREATE TABLE told (call TEXT, path BLOB, before TEXT, after TEXT, rest BLOB);
    CREATE INDEX changes_path ON changes (path);
    CREATE INDEX changes_pending ON changes (id) WHERE traced IS NULL;
    """)


@migration
def store_json(db: Database) -> None:
    """`changes.traced`, `told.rest` and `calls.snapshot` become JSON. Only calls that are open now have the last."""
    from prov.store import unmarshal

    db.execute("CREATE TABLE snapshot_texts (call TEXT, text TEXT)")  # what those calls' snapshots need
    unmarshal.rewrite(db.conn)


@migration
def drop_copies_of_unchanged_files(db: Database) -> None:
    """Snapshots have databases of their own; see `store.snapshots`."""
    db.executescript("""
    DROP TABLE snapshots;
    DELETE FROM texts WHERE id IN (
        SELECT id FROM texts EXCEPT SELECT text FROM snapshot_texts
        EXCEPT SELECT before FROM changes EXCEPT SELECT after FROM changes
        EXCEPT SELECT before FROM told EXCEPT SELECT after FROM told
    );
    """)


@migration
def mark_excerpts(db: Database) -> None:
    """Whether a change's texts are only a stretch of its file."""
    db.execute("ALTER TABLE changes ADD COLUMN excerpt INTEGER NOT NULL DEFAULT 0")


@migration
def watch_turns(db: Database) -> None:
    """See `capture.watch` and `store.doubts`."""
    db.executescript("""
    ALTER TABLE calls ADD COLUMN request TEXT;  -- a digest of its arguments, which tells calls with one name apart
    ALTER TABLE calls ADD COLUMN targets BLOB;  -- the files that a tool's arguments name, with a NUL between them
    CREATE TABLE watches (
        id INTEGER PRIMARY KEY, session TEXT, turn TEXT, worktree TEXT, root BLOB,
        started REAL, seen REAL, looked REAL, head TEXT, traces TEXT, stashes TEXT,
        UNIQUE (session, turn, worktree)
    );
    CREATE TABLE watched_files (watch INTEGER, path BLOB, signature TEXT, outline BLOB, PRIMARY KEY (watch, path));
    CREATE TABLE doubts (
        id INTEGER PRIMARY KEY, path BLOB, digest TEXT, time REAL,
        started REAL, added BLOB,  -- NULL for the whole file
        before BLOB, after BLOB,  -- only a file's latest doubts have these outlines
        UNIQUE (path, digest)
    );
    """)


@migration
def count_late_messages(db: Database) -> None:
    """How many messages a turn has gained since `settle` last brought its notes up to date."""
    db.executescript("""
    ALTER TABLE turns ADD COLUMN unquoted INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX turns_unquoted ON turns (id) WHERE unquoted > 0;
    """)


@migration
def mark_inferred_deletions(db: Database) -> None:
    """Whether a change is only what a transcript's `rm` or `sed` must have done; see `store.changes`."""
    db.execute("ALTER TABLE changes ADD COLUMN inferred INTEGER NOT NULL DEFAULT 0")


@migration
def count_tokens(db: Database) -> None:
    """See `store.responses`. A change in either table adds to `turns.unquoted`, as a message does."""
    db.executescript("""
    CREATE TABLE responses (
        id TEXT PRIMARY KEY, session TEXT, turn TEXT, subagent TEXT, time REAL, model TEXT,
        input INTEGER, cached INTEGER, output INTEGER, cost REAL, weight REAL, partial INTEGER
    ) WITHOUT ROWID;
    CREATE INDEX responses_turn ON responses (turn);
    -- dollars for a unit of a response's `weight`, in the turns that began up to a time
    CREATE TABLE rates (
        session TEXT, model TEXT, until REAL, rate REAL, PRIMARY KEY (session, model, until)
    ) WITHOUT ROWID;
    """)


def create_index(connection: sqlite3.Connection, index_version: int) -> None:
    """Make the tables of an empty index. It has no migrations, since it can be made anew from the notes."""
    db = _database(connection)
    db.executescript("""
    CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    -- the files of each notes ref
    CREATE TABLE entries (oid TEXT, ref TEXT, path TEXT, blob TEXT, PRIMARY KEY (oid, ref)) WITHOUT ROWID;
    CREATE INDEX entries_blob ON entries (blob);
    CREATE TABLE flags (flag TEXT, oid TEXT, PRIMARY KEY (flag, oid)) WITHOUT ROWID;
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY, oid TEXT UNIQUE, authored INTEGER, parent TEXT, complete INTEGER, sources TEXT
    );
    CREATE INDEX notes_parent ON notes (parent);
    CREATE INDEX notes_authored ON notes (authored);
    CREATE TABLE files (note INTEGER, path BLOB, authored INTEGER, lines INTEGER, prints BLOB, data TEXT, renamed BLOB);
    CREATE INDEX files_note ON files (note, path);
    CREATE INDEX files_path ON files (path, authored);
    CREATE INDEX files_authored ON files (authored) WHERE lines > 0;
    CREATE TABLE turns (id TEXT UNIQUE, agent TEXT, session TEXT, time REAL, data TEXT);
    CREATE INDEX turns_session ON turns (session);
    -- `stamp` changes with any note that names the session
    CREATE TABLE sessions (session TEXT PRIMARY KEY, stamp INTEGER) WITHOUT ROWID;
    CREATE TABLE calls (id TEXT PRIMARY KEY, data TEXT);
    CREATE TABLE uses (note INTEGER, path BLOB, call TEXT, turn TEXT, lines INTEGER, removed INTEGER);
    CREATE INDEX uses_note ON uses (note);
    CREATE INDEX uses_call ON uses (call);
    CREATE INDEX uses_turn ON uses (turn);
    CREATE TABLE kept (position TEXT, note INTEGER, path BLOB, line INTEGER);
    CREATE INDEX kept_position ON kept (position);
    CREATE INDEX kept_note ON kept (note);
    -- what blame has worked out; `time` is the commit's, where a note older than that can change the answer
    CREATE TABLE cache (kind TEXT, path BLOB, oid TEXT, time INTEGER, data TEXT, UNIQUE (kind, path, oid));
    CREATE INDEX cache_time ON cache (time) WHERE time IS NOT NULL;
    """)
    connection.execute(f"PRAGMA user_version = {index_version}")
