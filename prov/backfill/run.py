"""One backfill: transcripts become staged changes, and the commits that hold their lines get notes.

The work is kept in `backfill.db`, so that a killed run goes on where it was. That file holds words, so it is removed
at the end; what stays is a digest of the inputs, which tells the next run that there is nothing to do.
"""

from __future__ import annotations

import fcntl
import os
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from parsers import stores
from parsers.events import digest
from prov.backfill import sources
from prov.backfill.places import Places
from prov.backfill.tracing import Past
from prov.blame.change import Change
from prov.capture import transcripts
from prov.capture.live import withheld
from prov.capture.replay import replay
from prov.capture.told import Listener
from prov.errors import ProvError
from prov.git import history
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.settle import settle
from prov.settle.attribute import Noter
from prov.settle.words import Words
from prov.store import conversations, notes, schema, state
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import File, Note

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and of how much
WINDOW = 30 * 86400  # how long before a commit was authored its lines may have been written
_BATCH = 100  # commits for each save


@dataclass
class Report:
    transcripts: int = 0
    edits: int = 0
    lines: int = 0
    commits: list[str] = field(default_factory=list)  # those that gained lines
    other_authors: int = 0  # commits that may match, and were left alone
    warnings: list[str] = field(default_factory=list)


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
        if not found or state.read(repo, "backfilled") == stamp(notes.tips(index)):
            return report
        hooked = staging.connect(repo)
        markers = index.markers() | Markers.staged(hooked)
        recorded = {_bare(name) for (name,) in hooked.execute("SELECT id FROM calls")}
        db = _workspace(repo, "" if dry_run else digest(repr([s[:2] for s in found]).encode(errors="replace")), markers)
        _read(repo, db, found, report, progress)
        for done, total in replay(repo, db):
            progress("Ordering edits", done, total)
        report.edits = db.execute("SELECT count(*) FROM changes").fetchone()[0]
        staged = Past(db, index)
        staged.advance(lambda done: progress("Tracing lines", done, report.edits))
        commits = _candidates(repo, db)
        own = [commit for commit in commits if cross_author or commit.author_email.lower() == me]
        report.other_authors = len(commits) - len(own)
        _note_all(staged, own, recorded, dry_run, report, progress)
        if not dry_run:
            conversations.write(index, db)
            db.close()
            state.drop_backfill(repo)
            state.write(repo, "backfilled", "" if report.warnings else stamp(notes.tips(index)))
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


def _read(repo: Repo, db: sqlite3.Connection, found: list[sources.Source], report: Report, progress: Progress) -> None:
    listener = Listener(db, Places(repo).find)
    seen: dict[str, set[int]] = {}
    for done, source in enumerate(found):
        progress("Reading transcripts", done, len(found))
        seen = {source.path: seen.get(source.path, set())}
        if source.blobs and db.execute("SELECT 1 FROM finished WHERE name = ?", (source.stamp,)).fetchone():
            continue
        try:
            with sources.opened(repo, source, seen[source.path]) as (adapter, path):
                if adapter and os.path.isfile(path) and (cause := stores.fault(path)):
                    raise ProvError(cause)
                if adapter:
                    transcripts.read(repo, db, adapter, path, listener)
        except sqlite3.Error:
            raise
        except Exception as error:  # one odd transcript must not cost the others
            report.warnings.append(f"could not read {source.path}: {state.describe(error)}")
        else:
            db.execute("INSERT OR IGNORE INTO finished (name) VALUES (?)", (source.stamp,))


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
    staged: Past, commits: list[Commit], recorded: set[str], dry_run: bool, report: Report, progress: Progress
) -> None:
    index, db = staged.index, staged.db
    noter = Noter(staged, Words(db, index, "backfilled"))
    changes = enumerate(noter.changes(commits, {}))
    for start in range(0, len(commits), len(commits) if dry_run and commits else _BATCH):
        made: dict[str, Note] = {}
        with locked(index.repo):
            notes.refresh(index)
            index.writing()  # later commits must see the notes so far, but only `save` may make them last
            try:
                for done, change in changes if dry_run else islice(changes, _BATCH):
                    progress("Matching commits", done, len(commits))
                    staged.revisit(change.commit.committed + 1)
                    if note := _note(noter, change, recorded):
                        made[change.commit.id] = note
                        report.lines += note.lines()
                        if not index.headers([change.commit.id]):
                            index.put(change.commit.id, note)
            finally:
                index.db.rollback()
            report.commits += made
            if not dry_run:
                if made:
                    notes.save(index, made, Markers.staged(db))
                names = [(commit.id,) for commit in commits[start : start + _BATCH]]
                db.executemany("REPLACE INTO finished (name) VALUES (?)", names)


def _note(noter: Noter, change: Change, recorded: set[str]) -> Note | None:
    """What the transcripts add to a commit's note. Where hooks saw a call, what was made of it then stands."""
    commit, index, db = change.commit, noter.index, noter.words.db
    note = noter.note(change, False, commit.authored - WINDOW, commit.committed + 1, stepping=False)
    header = index.headers([commit.id]).get(commit.id)
    told = {name for name in note.calls if db.execute("SELECT 1 FROM calls WHERE id = ?", (name,)).fetchone()}
    if header and notes.entries(index, commit.id):
        noted = (call for name in told if (call := index.call(name)))
        told -= {call.id for call in noted if call.evidence == "recorded"} | {n for n in told if _bare(n) in recorded}
    # Commit times are whole seconds. A call of the same second with no line intact may be what altered the commit.
    intact = {run.origin.call for file in note.files.values() for run in file.runs if not run.origin.edited}
    told = {name for name in told if name in intact or note.calls[name].time < commit.committed}
    files = {}
    for path, file in note.files.items():
        old = index.files(header.id, path).get(path) if header else None
        taken = {
            number
            for number, mark in (old.marks() if old else {}).items()
            if (call := index.call(mark.origin.call)) and call.evidence != "imported"
        }
        marks = {
            number: mark._replace(origin=mark.origin._replace(recovered=False))
            for number, mark in file.marks().items()
            if mark.origin.call in told and number not in taken
        }
        if marks or file.renamed:
            files[path] = File.of(marks, file.blob, file.renamed)
    return note._replace(files=files).pruned() if any(file.runs for file in files.values()) else None


def _bare(call: str) -> str:
    """A call's id without what tells its repeats apart, which hooks and transcripts count differently."""
    return call.rpartition(".")[0] if call.startswith("~") and "." in call else call
