"""The first step of a backfill: reads each transcript's words and edits into backfill's own database."""

from __future__ import annotations

import os
import sqlite3

from parsers import formats
from prov.backfill import sources
from prov.backfill.places import Places
from prov.backfill.report import Progress, Report
from prov.backfill.sources import TranscriptSource
from prov.capture import transcripts
from prov.capture.hooked_calls import HookedCalls, TranscriptCall
from prov.capture.transcript_edits import EditStager, PlacedEdit
from prov.git.repo import Repo
from prov.store import state
from prov.store.backfill import BackfillStore


class TranscriptReader:
    """`hooked` is `prov.db`, which has the calls that hooks recorded."""

    def __init__(self, repo: Repo, store: BackfillStore, hooked: sqlite3.Connection) -> None:
        self._repo = repo
        self._store = store
        self._stager = _Stager(repo, store, hooked)

    def read_all(self, found: list[TranscriptSource], report: Report, progress: Progress) -> bool:
        """Read every transcript, and report those that cannot be. Returns whether reading again would give the same."""
        is_final = True
        causes: dict[str, str] = {}  # by path; empty for a transcript of which a copy was read
        last_path = None
        seen_rows: set[int] = set()
        for done, source in enumerate(found):
            progress("Reading transcripts", done, len(found))
            if source.path != last_path:  # a transcript's copies follow one another
                last_path = source.path
                seen_rows = set()
            try:
                if self._read(source, seen_rows):
                    causes[source.path] = ""
            except sqlite3.Error:
                raise
            except Exception as error:  # one odd transcript must not cost the others
                causes.setdefault(source.path, state.describe(error))
                is_final = is_final and _is_lasting(error, source)
        for path, cause in causes.items():
            if cause:
                report.skip(path, cause)
        return is_final

    def _read(self, source: TranscriptSource, seen_rows: set[int]) -> bool:
        """False for a copy that holds nothing new."""
        if source.blobs and self._store.is_finished(source.stamp):
            return True
        with sources.opened(self._repo, source, seen_rows) as file:
            if not file:
                return False
            if not transcripts.read(self._repo, self._store.db, file.adapter, file.path, self._stager, source.about):
                is_foreign = os.path.isfile(file.path) and formats.is_foreign(file.path)
                raise transcripts.Unreadable(formats.UNKNOWN if is_foreign else formats.NO_EVENTS)
        self._store.mark_finished([source.stamp])
        return True


def _is_lasting(error: Exception, source: TranscriptSource) -> bool:
    """Whether the error lies in the transcript's content, and so will recur until that changes."""
    if not isinstance(error, transcripts.Unreadable):
        return False
    return bool(source.blobs) or os.access(source.path, os.R_OK)


class _Stager(EditStager):
    """Stages every call in backfill's own database, and marks those that `prov.db` has too."""

    def __init__(self, repo: Repo, store: BackfillStore, hooked: sqlite3.Connection) -> None:
        super().__init__(store.db, Places(repo).find)
        self._store = store
        self._hooked = HookedCalls(hooked, pairs=store.db)

    def missed(self, call: TranscriptCall, edits: list[PlacedEdit]) -> str:
        is_recorded = self._hooked.find(call)
        call_id = super().missed(call, edits)
        if is_recorded:
            self._store.mark_recorded(call_id)
        return call_id
