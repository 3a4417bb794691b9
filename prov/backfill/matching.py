"""The last step of a backfill: finds the commits that hold the transcripts' lines, and adds those to their notes."""

from __future__ import annotations

import sqlite3
from bisect import bisect_left
from collections.abc import Iterable
from itertools import islice

from prov.attribution.backfill_history import BackfillHistory
from prov.attribution.changeset import Changeset
from prov.backfill.noted import SAME_MOMENT, NotedCalls
from prov.backfill.report import Progress, Report
from prov.capture.ids import agents_name
from prov.git import history
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.settle.note_maker import NoteMaker
from prov.settle.turn_lookup import TurnLookup
from prov.store import backfilled, indexing, note_writer, notes
from prov.store.backfill import BackfillStore
from prov.store.calls import CallTable
from prov.store.changes import ChangeTable
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import Call, File, Mark, Note, Removal

WINDOW = 30 * 86400  # how long before a commit was authored its lines may have been written
_BATCH = 100  # commits for each save


def candidates(repo: Repo, store: BackfillStore) -> list[Commit]:
    """The commits that change a file soon after a call did, or that add one, perhaps under a new name. Oldest first."""
    all_times: list[float] = []
    times_by_path: dict[str, list[float]] = {}
    for path, time in ChangeTable(store.db).paths_and_times():
        all_times.append(time)
        times_by_path.setdefault(path, []).append(time)
    if not all_times:
        return []

    # For each file of a commit, the times of the calls that may have written it.
    times_by_commit: dict[str, list[list[float]]] = {}
    for change in history.touched(repo, all_times[0] - 1):
        if change.path in times_by_path:
            times_by_commit.setdefault(change.commit, []).append(times_by_path[change.path])
        elif not change.old_blob:
            times_by_commit.setdefault(change.commit, []).append(all_times)

    skipped = store.finished() | history.shallow(repo)  # a shallow clone's first commit seems to add every line
    commits = history.commits(repo, [commit for commit in reversed(times_by_commit) if commit not in skipped])
    return [commit for commit in commits.values() if _follows_any(commit, times_by_commit[commit.id])]


def _follows_any(commit: Commit, sorted_times: Iterable[list[float]]) -> bool:
    """Whether any of the times lies in the commit's window."""
    start = commit.authored - WINDOW
    end = commit.committed + 1
    return any(bisect_left(times, start) < bisect_left(times, end) for times in sorted_times)


class Matcher:
    """`hooked` is `prov.db`, which has the calls that hooks recorded."""

    def __init__(
        self,
        staged: BackfillHistory,
        store: BackfillStore,
        hooked: sqlite3.Connection,
        report: Report,
        progress: Progress,
    ) -> None:
        self._staged = staged
        self._index = staged.index
        self._store = store
        self._transcript_calls = CallTable(store.db)
        self._hooked_calls = CallTable(hooked)
        self._report = report
        self._progress = progress
        transcribed = TurnLookup(store.db, staged.index, "backfilled")
        self._maker = NoteMaker(staged, transcribed)
        self.noted = NotedCalls(transcribed)

    def add_reasons(self, commits: list[str], *, dry_run: bool) -> None:
        """Give quotes to the calls that these commits' notes have already."""
        for start in range(0, len(commits), _BATCH):
            self._progress("Finding reasons", start, len(commits))
            with locked(self._index.repo):
                indexing.refresh(self._index)
                made = dict(self.noted.with_reasons(commits[start : start + _BATCH]))
                self._report.reasons += made
                if not dry_run:
                    self._write(made)

    def preview(self, commits: list[Commit]) -> None:
        """Report what the commits would gain, and save nothing."""
        if commits:
            with locked(self._index.repo):
                self._make_notes(enumerate(self._maker.changes(commits, {})), len(commits))

    def save(self, commits: list[Commit]) -> None:
        """Add to the commits' notes, a batch at a time, so that a killed run loses little."""
        changesets = enumerate(self._maker.changes(commits, {}))
        for start in range(0, len(commits), _BATCH):
            with locked(self._index.repo):
                made = self._make_notes(islice(changesets, _BATCH), len(commits))
                self._write(made)
                self._store.mark_finished(commit.id for commit in commits[start : start + _BATCH])

    def _write(self, made: dict[str, Note]) -> None:
        if made:
            backfilled.add(self._index.repo, made)
            note_writer.save(self._index, made, Markers.staged(self._store.db))

    def _make_notes(self, numbered: Iterable[tuple[int, Changeset]], total: int) -> dict[str, Note]:
        """By commit, what each gains. The caller holds the lock."""
        index = self._index
        made: dict[str, Note] = {}
        indexing.refresh(index)
        index.writing()  # later commits must see the notes so far, but only saving may make them last
        try:
            for done, changeset in numbered:
                commit = changeset.commit
                self._progress("Matching commits", done, total)
                self._staged.revisit(commit.committed + 1)
                note = self._additions(changeset)
                if not note:
                    continue
                made[commit.id] = note
                self._report.lines += note.lines()
                self._report.removed += sum(each.size for file in note.files.values() for each in file.removals)
                if not index.headers([commit.id]):
                    index.put(commit.id, note)
        finally:
            index.db.rollback()
        self._report.commits += made
        return made

    def _additions(self, changeset: Changeset) -> Note | None:
        """What the transcripts add to a commit's note; None if nothing."""
        commit = changeset.commit
        note = self._maker.note(changeset, False, commit.authored - WINDOW, commit.committed + 1, stepping=False)
        header = self._index.headers([commit.id]).get(commit.id)
        has_note = bool(header and notes.entries(self._index, commit.id))
        calls = self._new_calls(note, commit, has_note=has_note)
        note = self.noted.with_noted_removers(note)
        files = {}
        for path, file in note.files.items():
            noted_file = self._index.files(header.id, path).get(path) if header else None
            marks = self._new_marks(file, noted_file, calls)
            removals = _new_removals(file, noted_file)
            if marks or removals or file.renamed:
                files[path] = File.of(marks, file.blob, file.renamed)._replace(removals=removals)
        if not any(file.runs or file.removals for file in files.values()):
            return None
        return note._replace(files=files).pruned()

    def _new_calls(self, note: Note, commit: Commit, *, has_note: bool) -> list[Call]:
        """Those of a note's calls that come from transcripts, and may be added to the commit."""
        intact: set[str] = set()
        for file in note.files.values():
            intact.update(run.origin.call for run in file.runs if not run.origin.edited)
            intact.update(removal.call for removal in file.removals)
        calls = []
        for call_id, call in note.calls.items():
            if not self._transcript_calls.has(call_id):
                continue
            if has_note and self._was_recorded(call_id):
                continue  # where hooks saw a call, what was made of it then stands
            # Commit times are whole seconds. A call of the same second with no line intact may have altered the commit.
            if call_id in intact or call.time < commit.committed:
                calls.append(call)
        return calls

    def _was_recorded(self, call_id: str) -> bool:
        noted = self._index.call(call_id)
        if noted and noted.evidence == "recorded":
            return True
        return self._store.is_recorded(call_id)

    def _new_marks(self, file: File, noted_file: File | None, calls: list[Call]) -> dict[int, Mark]:
        """By line number, the marks that these calls add to what the commit's note has for a file."""
        noted_calls = self._calls_by_line(noted_file) if noted_file else {}
        expired = self._expired(noted_calls.values())
        new_ids = {call.id for call in calls if not any(_is_same(call, other) for other in expired)}
        marks = {}
        for number, mark in file.marks().items():
            if mark.origin.call in new_ids and number not in noted_calls:
                marks[number] = mark._replace(origin=mark.origin._replace(recovered=False))
        return marks

    def _calls_by_line(self, file: File) -> dict[int, Call]:
        """The calls that a note gives its lines. One imported from another tool's note gives way to a transcript."""
        calls = {}
        for number, mark in file.marks().items():
            call = self._index.call(mark.origin.call)
            if call and call.evidence != "imported":
                calls[number] = call
        return calls

    def _expired(self, calls: Iterable[Call]) -> list[Call]:
        """The recorded calls that only notes still have."""
        recorded = {call.id: call for call in calls if call.evidence == "recorded"}
        return [call for call in recorded.values() if not self._hooked_calls.has(call.id)]


def _new_removals(file: File, noted_file: File | None) -> tuple[Removal, ...]:
    """Those of lines that the commit's note gives to no call. It may be older than removals, whoever saw the call."""
    noted = {number for removal in (noted_file.removals if noted_file else ()) for number in removal.numbers}
    return tuple(removal for removal in file.removals if noted.isdisjoint(removal.numbers))


def _is_same(from_transcript: Call, noted: Call) -> bool:
    has_same_name = agents_name(from_transcript.id) == agents_name(noted.id)
    return has_same_name and abs(from_transcript.time - noted.time) < SAME_MOMENT
