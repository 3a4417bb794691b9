"""One backfill: transcripts become staged changes, and the commits that hold their lines get notes.

The work is kept in `store.backfill`, so that a killed run goes on where it was. What stays afterwards is a digest of
the inputs, which tells the next run that there is nothing to do.
"""

from __future__ import annotations

import fcntl
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from parsers.events import digest
from prov.attribution.backfill_history import BackfillHistory
from prov.backfill import matching, sources
from prov.backfill.reading import TranscriptReader
from prov.backfill.report import Progress, Report
from prov.backfill.sources import TranscriptSource
from prov.capture.live import withheld
from prov.capture.replay import replay
from prov.errors import ProvError
from prov.git import history, inventory
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.settle import settle
from prov.store import conversations, indexing, notes, state
from prov.store import db as staging
from prov.store.backfill import BackfillStore
from prov.store.changes import ChangeTable
from prov.store.index import Index
from prov.store.markers import Markers

_EDITION = 3  # raise it when a backfill finds more than before, so that one is not skipped as a repeat


def backfill(repo: Repo, paths: Sequence[str], progress: Progress, *, cross_author: bool, dry_run: bool) -> Report:
    """Add to commits' notes from the transcripts at `paths`, or from all of this repository's.

    Only the user's own commits gain lines, unless `cross_author`. A `dry_run` reports the same and saves nothing.
    """
    _check_allowed(repo)
    index = Index(repo)
    found = sources.find(repo, paths)
    report = Report(transcripts=len({source.path for source in found}), warnings=settle(index))
    author = "" if cross_author else _own_email(repo)
    inputs = [str(_EDITION), author, *sorted(inventory.live_tips(repo)), *map(repr, found)]
    with _alone(repo):
        if not found:
            return report
        if state.read(repo, "backfilled") == _stamp(index, inputs):
            _repeat_unread(repo, report)
            return report

        hooked = staging.connect(repo)
        store = _open_store(index, hooked, found, dry_run=dry_run)
        was_settled = not report.warnings
        was_read = TranscriptReader(repo, store, hooked).read_all(found, report, progress)
        staged = _trace(index, store, report, progress)
        commits = _by_author(matching.candidates(repo, store), author, report)
        matcher = matching.Matcher(staged, store, hooked, report, progress)
        matcher.add_reasons(_without_others(repo, matcher.noted.commits, author), dry_run=dry_run)
        if dry_run:
            matcher.preview(commits)
        else:
            matcher.save(commits)
        report.unsent = len(notes.on_remotes(repo).intersection(report.commits + report.reasons))
        if dry_run:
            return report

        conversations.write(index, store.db)
        store.db.close()
        state.drop_backfill(repo)
        state.write(repo, "backfilled.unread", json.dumps(report.unread))
        state.write(repo, "backfilled", _stamp(index, inputs) if was_settled and was_read else "")
    return report


def _check_allowed(repo: Repo) -> None:
    if withheld():
        raise ProvError("PROV_RECORD or PROV_RECORD_PROMPTS is off, so prov reads no transcripts; unset it to backfill")
    if problem := Redactor(repo).problem():
        raise ProvError(problem)
    if not state.writable(repo):
        raise ProvError(f"{repo.common} is read-only; run `prov backfill` where it can be written")


def _own_email(repo: Repo) -> str:
    email = inventory.author_email(repo)
    if not email:
        raise ProvError("git does not know who you are; set user.email, or pass --cross-author")
    return email.lower()


@contextmanager
def _alone(repo: Repo) -> Iterator[None]:
    """Keep other backfills out."""
    state.make_folder(repo)
    with open(state.path(repo, "backfilling"), "ab", opener=state.private) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ProvError("another `prov backfill` is running here; wait for it to end") from None
        yield


def _digest(value: object) -> str:
    return digest(repr(value).encode(errors="replace"))


def _stamp(index: Index, inputs: list[str]) -> str:
    """A digest of all that a run's result depends on: its inputs, and the notes as they are now."""
    return _digest((inputs, (indexing.tips(index),)))


def _repeat_unread(repo: Repo, report: Report) -> None:
    """Report the transcripts that the last run could not read."""
    unread = json.loads(state.read(repo, "backfilled.unread") or "{}")
    for path, cause in unread.items():
        report.skip(path, cause)


def _open_store(
    index: Index, hooked: sqlite3.Connection, found: list[TranscriptSource], *, dry_run: bool
) -> BackfillStore:
    markers = index.markers() | Markers.staged(hooked)
    if dry_run:
        return BackfillStore.temporary(markers)
    job = _digest([(source.adapter, source.path) for source in found])
    return BackfillStore.for_job(index.repo, job, markers)


def _trace(index: Index, store: BackfillStore, report: Report, progress: Progress) -> BackfillHistory:
    """Turn the edits that were read into changes, and work out the origin of each of their lines."""
    for done, total in replay(index.repo, store.db):
        progress("Ordering edits", done, total)
    report.edits = ChangeTable(store.db).count()
    staged = BackfillHistory(store.db, index)
    staged.advance(lambda done: progress("Tracing lines", done, report.edits))
    return staged


def _without_others(repo: Repo, commits: list[str], email: str) -> list[str]:
    """Less those that are known to be by another author. The note of a commit that is gone still serves its squash."""
    present = history.commits(repo, commits).values() if email else ()
    others = {commit.id for commit in present if commit.author_email.lower() != email}
    return [commit for commit in commits if commit not in others]


def _by_author(commits: list[Commit], email: str, report: Report) -> list[Commit]:
    """The commits by this author, or all if `email` is empty. The report counts the others."""
    if not email:
        return commits
    own = [commit for commit in commits if commit.author_email.lower() == email]
    report.other_authors = len(commits) - len(own)
    return own
