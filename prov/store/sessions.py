"""The agents' sessions in `prov.db`, and how far each of their transcripts has been read."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event


class SessionTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def turn_and_model(self, session: str) -> tuple[str, str]:
        """The turn that is running, and the latest model. Either may be empty."""
        row = self._db.execute("SELECT turn, model FROM sessions WHERE id = ?", (session,)).fetchone()
        return (row[0], row[1]) if row else ("", "")

    def had_started(self, session: str, time: float) -> bool:
        query = "SELECT 1 FROM sessions WHERE id = ? AND started <= ?"
        return bool(self._db.execute(query, (session, time)).fetchone())

    def active(self, now: float, seconds: float) -> list[str]:
        """The sessions that have an open call, or have not ended and had an event within so many seconds."""
        query = """SELECT id FROM sessions WHERE ended IS NULL AND abs(seen - ?) < ?
            UNION SELECT session FROM calls WHERE ended IS NULL"""
        return [session for (session,) in self._db.execute(query, (now, seconds))]

    def save(self, event: Event, *, worktree: str, branch: str, model: str, ended: str | None, turn: str) -> None:
        """Add or update a hook's session. `ended` says why it is over, and `turn` is the one that is running."""
        query = """INSERT INTO sessions (id, agent, worktree, branch, model, started, seen, ended, turn)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE
            SET worktree = ?3, branch = ?4, model = ?5, seen = ?6, ended = ?7, turn = ?8"""
        self._db.execute(query, (event.session, event.agent, worktree, branch, model, event.time, ended, turn))

    def save_unhooked(self, event: Event) -> None:
        """Add or update a transcript's session, unless a hook has reported it."""
        query = """INSERT INTO sessions (id, agent, worktree, branch, model, started, seen, ended, turn)
            VALUES (?1, ?2, '', '', ?3, ?4, ?4, 'unhooked', '')
            ON CONFLICT (id) DO UPDATE SET seen = max(seen, ?4) WHERE ended = 'unhooked'"""
        self._db.execute(query, (event.session, event.agent, event.model, event.time))


class TranscriptTable:
    """A transcript's `position` is JSON that `capture.transcripts` writes."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, path: str, adapter: str, session: str) -> None:
        """List a transcript as unread, unless it is listed."""
        query = "INSERT OR IGNORE INTO transcripts (path, adapter, session, cursor) VALUES (?, ?, ?, '{}')"
        self._db.execute(query, (path, adapter, session))

    def position_and_session(self, path: str) -> tuple[str, str]:
        row = self._db.execute("SELECT cursor, session FROM transcripts WHERE path = ?", (path,)).fetchone()
        return (row[0], row[1]) if row else ("{}", "")

    def save(self, path: str, adapter: str, session: str, position: str) -> None:
        query = "REPLACE INTO transcripts (path, adapter, session, cursor) VALUES (?, ?, ?, ?)"
        self._db.execute(query, (path, adapter, session, position))

    def of_recent_sessions(self, now: float, seconds: float) -> dict[str, str]:
        """The adapter for each transcript whose session has changed files, within so many seconds of the latest one.

        A parent's comes before its subagents', whose files lie below it.
        """
        query = """SELECT path, adapter FROM transcripts WHERE session IN (
            SELECT id FROM sessions WHERE seen > (SELECT min(max(seen), ?) FROM sessions) - ? AND EXISTS (
                SELECT 1 FROM calls JOIN changes ON call = calls.id WHERE session = sessions.id)
        ) ORDER BY length(path)"""
        return dict(self._db.execute(query, (now, seconds)).fetchall())
