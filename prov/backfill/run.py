"""One backfill: transcripts become staged changes, and the commits that hold their lines get notes.

The work is kept in `backfill.db`, so that a killed run goes on where it was. That file holds words, so it is removed
at the end; what stays is a digest of the inputs, which tells the next run that there is nothing to do.
"""

from __future__ import annotations

import fcntl
import json
import os
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from parsers import formats
from parsers.events import Edit, digest
from prov.attribution.backfill_history import BackfillHistory
from prov.attribution.changeset import Changeset
from prov.backfill import sources
from prov.backfill.places import Places
from prov.capture import transcripts
from prov.capture.hooked_calls import HookedCalls, StoredCall
from prov.capture.ids import agents_name
from prov.capture.live import withheld
from prov.capture.replay import replay
from prov.capture.transcript_edits import Listener
from prov.errors import ProvError
from prov.git import history
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.settle import settle
from prov.settle.note_maker import NoteMaker
from prov.settle.turn_lookup import TurnLookup
from prov.store import conversations, note_writer, notes, schema, state
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import Call, File, Note

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and of how much
WINDOW = 30 * 86400  # how long before a commit was authored its lines may have been written
_BATCH = 100  # commits for each save
_SAME_CALL = 120  # seconds between a hook's time for a call and the transcript's


@dataclass
class Report:
    transcripts: int = 0
    edits: int = 0
    lines: int = 0
    commits: list[str] = field(default_factory=list)  # those that gained lines
    other_authors: int = 0  # commits that may match, and were left alone
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # the cause, by path; they are not among the `transcripts`

    def skip(self, path: str, cause: str) -> None:
        if path not in self.unread:
            self.unread[path] = cause
            self.transcripts -= 1
            self.warnings.append(f"could not read {path}: {cause}")


class _Listener(Listener):
    """Stages every call in backfill's own database, and lists those that `prov.db` has too."""

    def __init__(self, repo: Repo, db: sqlite3.Connection, hooked: sqlite3.Connection) -> None:
        super().__init__(db, Places(repo).find)
        self.hooked = HookedCalls(hooked, db)

    def missed(self, call: StoredCall, edits: list[tuple[Repo, str, Edit]]) -> str:
        is_recorded = self.hooked.find(call)
        name = super().missed(call, edits)
        if is_recorded:
            self.db.execute("INSERT OR IGNORE INTO recorded (call) VALUES (?)", (name,))
        return name


def backfill(repo: Repo, paths: Sequence[str], cross_author: bool, dry_run: bool, progress: Progress) -> Report:
    if withheld():
        raise ProvError("PROV_RECORD or PROV_RECORD_PROMPTS is off, so prov reads no transcripts; unset it to backfill")
    if problem := Redactor(repo).problem():
        raise ProvError(problem)
    if not state.writable(repo):
        raise ProvError(f"{repo.common} is read-only; run `prov backfill` where it can be written")
    index, found = Index(repo), sources.find(repo, paths)
    report = Report(len({source.path for source in found}), warnings=settle(index))
    me = "" if cross_author else _me(repo)
    inputs = [me, *sorted(repo.git("rev-parse", *history.LIVE[:-1], "--revs-only", "HEAD").split()), *map(repr, found)]

    def stamp(*more: object) -> str:
        return digest(repr((inputs, more)).encode(errors="replace"))

    with _alone(repo):
        if not found:
            return report
        if state.read(repo, "backfilled") == stamp(notes.tips(index)):
            for path, cause in json.loads(state.read(repo, "backfilled.unread") or "{}").items():
                report.skip(path, cause)
            return report
        hooked = staging.connect(repo)
        markers = index.markers() | Markers.staged(hooked)
        db = _workspace(repo, "" if dry_run else digest(repr([s[:2] for s in found]).encode(errors="replace")), markers)
        db.execute("CREATE TABLE IF NOT EXISTS recorded (call TEXT PRIMARY KEY)")
        is_final = not report.warnings
        is_final &= _read(repo, _Listener(repo, db, hooked), found, report, progress)
        for done, total in replay(repo, db):
            progress("Ordering edits", done, total)
        report.edits = db.execute("SELECT count(*) FROM changes").fetchone()[0]
        staged = BackfillHistory(db, index)
        staged.advance(lambda done: progress("Tracing lines", done, report.edits))
        commits = _candidates(repo, db)
        own = [commit for commit in commits if cross_author or commit.author_email.lower() == me]
        report.other_authors = len(commits) - len(own)
        _note_all(staged, own, hooked, dry_run, report, progress)
        if not dry_run:
            conversations.write(index, db)
            db.close()
            state.drop_backfill(repo)
            state.write(repo, "backfilled.unread", json.dumps(report.unread))
            state.write(repo, "backfilled", stamp(notes.tips(index)) if is_final else "")
    return report


def _me(repo: Repo) -> str:
    if not (email := repo.git("var", "GIT_AUTHOR_IDENT", ok=(0, 128)).partition("<")[2].partition(">")[0]):
        raise ProvError("git does not know who you are; set user.email, or pass --cross-author")
    return email.lower()


@contextmanager
def _alone(repo: Repo) -> Iterator[None]:
    state.make_folder(repo)
    with open(state.path(repo, "backfilling"), "ab", opener=state.private) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ProvError("another `prov backfill` is running here; wait for it to end") from None
        yield


def _workspace(repo: Repo, job: str, markers: Markers) -> sqlite3.Connection:
    """The database of an unfinished run of the same job, unless words have been removed since; or else a new one."""
    path = state.path(repo, "backfill.db") if job else ""
    if job:
        try:
            db = staging.open_file(path)
            same = state.read(repo, "backfill.job") == job and db.execute("PRAGMA quick_check").fetchone() == ("ok",)
            if same and schema.version_of(db) <= schema.version():
                schema.upgrade(db)  # an earlier prov may have begun it
                if markers.all.items() <= Markers.staged(db).all.items():
                    return db
            db.close()
        except sqlite3.DatabaseError:
            pass
        state.drop_backfill(repo)
    db = staging.open_file(path)
    db.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA secure_delete = OFF")  # all of it goes in the end
    schema.upgrade(db)
    with staging.begin(db):
        db.execute("CREATE TABLE finished (name TEXT PRIMARY KEY)")  # stored transcripts, and commits
        markers.stage(db)
    if job:
        state.write(repo, "backfill.job", job)
    return db


def _read(repo: Repo, listener: Listener, found: list[sources.Source], report: Report, progress: Progress) -> bool:
    """Read every transcript, and name those that cannot be. Returns whether reading again would give the same."""
    is_final = True
    seen: dict[str, set[int]] = {}
    causes: dict[str, str] = {}  # empty for a transcript of which a copy was read
    for done, source in enumerate(found):
        progress("Reading transcripts", done, len(found))
        seen = {source.path: seen.get(source.path, set())}
        try:
            if _read_one(repo, listener, source, seen[source.path]):
                causes[source.path] = ""
        except sqlite3.Error:
            raise
        except Exception as error:  # one odd transcript must not cost the others
            causes.setdefault(source.path, state.describe(error))
            is_final &= isinstance(error, transcripts.Unreadable) and (
                bool(source.blobs) or os.access(source.path, os.R_OK)
            )
    for path, cause in causes.items():
        if cause:
            report.skip(path, cause)
    return is_final


def _read_one(repo: Repo, listener: Listener, source: sources.Source, seen: set[int]) -> bool:
    """False for a copy that holds nothing new."""
    db = listener.db
    if source.blobs and db.execute("SELECT 1 FROM finished WHERE name = ?", (source.stamp,)).fetchone():
        return True
    with sources.opened(repo, source, seen) as opened:
        if not opened:
            return False
        adapter, path = opened
        if not transcripts.read(repo, db, adapter, path, listener, source.about):
            is_foreign = os.path.isfile(path) and formats.is_foreign(path)
            raise transcripts.Unreadable(formats.UNKNOWN if is_foreign else formats.NO_EVENTS)
    db.execute("INSERT OR IGNORE INTO finished (name) VALUES (?)", (source.stamp,))
    return True


def _candidates(repo: Repo, db: sqlite3.Connection) -> list[Commit]:
    """The commits that change a file soon after a call did, or that add one, perhaps under a new name. Oldest first."""
    times: dict[str, list[float]] = {}
    for name, time in db.execute("SELECT path, started FROM changes JOIN calls ON calls.id = call ORDER BY started"):
        times.setdefault(os.fsdecode(name), []).append(time)
        times.setdefault("", []).append(time)
    if not times:
        return []
    paths: dict[str, set[str]] = {}
    for oid, _, path, old, _ in history.touched(repo, times[""][0] - 1):
        if path in times or not old:
            paths.setdefault(oid, set()).add(path if path in times else "")
    # A shallow clone's first commit seems to add every line.
    finished = {name for (name,) in db.execute("SELECT name FROM finished")} | history.shallow(repo)

    def follows(commit: Commit, path: str) -> bool:
        return bisect_left(times[path], commit.authored - WINDOW) < bisect_left(times[path], commit.committed + 1)

    commits = history.commits(repo, [oid for oid in reversed(paths) if oid not in finished]).values()
    return [commit for commit in commits if any(follows(commit, path) for path in paths[commit.id])]


def _note_all(
    staged: BackfillHistory,
    commits: list[Commit],
    hooked: sqlite3.Connection,
    dry_run: bool,
    report: Report,
    progress: Progress,
) -> None:
    index, db = staged.index, staged.db
    maker = NoteMaker(staged, TurnLookup(db, index, "backfilled"))
    changes = enumerate(maker.changes(commits, {}))
    for start in range(0, len(commits), len(commits) if dry_run and commits else _BATCH):
        made: dict[str, Note] = {}
        with locked(index.repo):
            notes.refresh(index)
            index.writing()  # later commits must see the notes so far, but only `save` may make them last
            try:
                for done, change in changes if dry_run else islice(changes, _BATCH):
                    progress("Matching commits", done, len(commits))
                    staged.revisit(change.commit.committed + 1)
                    if note := _note(maker, change, hooked):
                        made[change.commit.id] = note
                        report.lines += note.lines()
                        if not index.headers([change.commit.id]):
                            index.put(change.commit.id, note)
            finally:
                index.db.rollback()
            report.commits += made
            if not dry_run:
                if made:
                    note_writer.save(index, made, Markers.staged(db))
                names = [(commit.id,) for commit in commits[start : start + _BATCH]]
                db.executemany("REPLACE INTO finished (name) VALUES (?)", names)


def _note(maker: NoteMaker, change: Changeset, hooked: sqlite3.Connection) -> Note | None:
    """What the transcripts add to a commit's note. Where hooks saw a call, what was made of it then stands."""
    commit, index, db = change.commit, maker.index, maker.words.db
    note = maker.note(change, False, commit.authored - WINDOW, commit.committed + 1, stepping=False)
    header = index.headers([commit.id]).get(commit.id)
    told = {name for name in note.calls if db.execute("SELECT 1 FROM calls WHERE id = ?", (name,)).fetchone()}
    if header and notes.entries(index, commit.id):
        noted = (call for name in told if (call := index.call(name)))
        told -= {call.id for call in noted if call.evidence == "recorded"}
        told -= {name for name in told if db.execute("SELECT 1 FROM recorded WHERE call = ?", (name,)).fetchone()}
    # Commit times are whole seconds. A call of the same second with no line intact may be what altered the commit.
    intact = {run.origin.call for file in note.files.values() for run in file.runs if not run.origin.edited}
    told = {name for name in told if name in intact or note.calls[name].time < commit.committed}
    files = {}
    for path, file in note.files.items():
        old = index.files(header.id, path).get(path) if header else None
        noted_calls = {number: index.call(mark.origin.call) for number, mark in (old.marks() if old else {}).items()}
        taken = {number: call for number, call in noted_calls.items() if call and call.evidence != "imported"}
        forgotten = _forgotten(hooked, {call.id: call for call in taken.values()}.values())
        new = {name for name in told if not any(_is_same(note.calls[name], call) for call in forgotten)}
        marks = {
            number: mark._replace(origin=mark.origin._replace(recovered=False))
            for number, mark in file.marks().items()
            if mark.origin.call in new and number not in taken
        }
        if marks or file.renamed:
            files[path] = File.of(marks, file.blob, file.renamed)
    return note._replace(files=files).pruned() if any(file.runs for file in files.values()) else None


def _forgotten(hooked: sqlite3.Connection, calls: Iterable[Call]) -> list[Call]:
    """The recorded calls that only notes still have."""
    staged = HookedCalls(hooked, hooked)
    return [call for call in calls if call.evidence == "recorded" and not staged.has(call.id)]


def _is_same(told: Call, noted: Call) -> bool:
    return agents_name(told.id) == agents_name(noted.id) and abs(told.time - noted.time) < _SAME_CALL
