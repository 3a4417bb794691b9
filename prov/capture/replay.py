"""Turns the edits that transcripts report into changes, in the order in which they were made.

A transcript often lacks the file around an edit. The last edit's text or one of git's versions then stands in for it.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prov.capture import sed_deletions
from prov.capture.credit import explained_lines
from prov.capture.file_versions import NEAREST, FileVersions
from prov.git import working_tree
from prov.git.repo import Repo
from prov.match.text import key, runs, split, weight
from prov.store import db as staging
from prov.store.changes import ChangeTable, PackedChange
from prov.store.transcript_edits import EditQueue, QueuedEdit, Replacement
from prov.tuning import COMMON, DISTINCTIVE

_PROGRESS_STEP = 50  # edits
_LOOK_BACK = 86400  # seconds before the first edit from which commits are read


class _Texts(NamedTuple):
    """A file before and after an edit."""

    before: bytes
    after: bytes
    credited: list[int] | None = None  # the only lines that the call is credited with; None for all that differ


def replay(repo: Repo, db: sqlite3.Connection) -> Iterator[tuple[int, int]]:
    """Turn every queued edit into a change, yielding how many are done, and of how many."""
    queue = EditQueue(db)
    entries = queue.entries()
    if not entries:
        return
    paths = {entry.path for entry in entries}
    ignored = _ignored(repo, paths)
    replayer = _Replayer(db, FileVersions(repo, paths, entries[0].time - _LOOK_BACK))
    for done, entry in enumerate(entries):
        edit = queue.load(entry)
        if edit.path in ignored:
            queue.delete(edit)
        else:
            replayer.replay(edit)
        if done % _PROGRESS_STEP == 0:
            yield done, len(entries)
    staging.drop_unused_texts(db)  # such as those of ignored files


def _ignored(repo: Repo, paths: set[str]) -> set[str]:
    """Git refuses to check a path that leads through a symbolic link."""
    real = []
    for path in paths:
        absolute = os.path.join(repo.root, path)
        if os.path.realpath(absolute) == absolute:
            real.append(path)
    return working_tree.ignored(repo, real)


class _Replayer:
    def __init__(self, db: sqlite3.Connection, versions: FileVersions) -> None:
        self._db = db
        self._queue = EditQueue(db)
        self._changes = ChangeTable(db)
        self._versions = versions
        # A call moves a file by deleting it and then editing it under its new name.
        self._deleting_call = ""
        self._deleted_text = b""

    def replay(self, edit: QueuedEdit) -> None:
        """Take an edit off the queue, and save its change if one can be made out."""
        if edit.before_id and edit.after_id and not edit.call_text:
            with staging.begin(self._db):
                if edit.before_id != edit.after_id:
                    self._queue.save_as_change(edit)
                self._queue.delete(edit)
            return
        texts = None if self._is_rm(edit) else self._reconstruct(edit)
        if texts and not texts.after:
            self._deleting_call = edit.call
            self._deleted_text = texts.before
        change = PackedChange(edit.path, texts.before, texts.after, texts.credited) if texts else None
        inferred = [] if texts else self._inferred_deletions(edit)
        with staging.begin(self._db):
            if change:
                self._changes.save(edit.call, change)
            for each in inferred:
                self._changes.save_inferred(edit.call, each)
            self._queue.delete(edit)

    def _is_rm(self, edit: QueuedEdit) -> bool:
        """Whether a command left no text, and the transcript does not say what was there."""
        return bool(edit.call_text) and not edit.before_id and self._queue.text(edit.after_id) == b""

    def _inferred_deletions(self, edit: QueuedEdit) -> list[PackedChange]:
        return self._removed(edit) if self._is_rm(edit) else self._deleted_by_sed(edit)

    def _removed(self, edit: QueuedEdit) -> list[PackedChange]:
        """What `rm` took, as the commits after it show. The path that it was given may be a folder or a pattern."""
        texts = self._versions.deleted_within(edit.path, edit.time)
        if not texts:
            texts[edit.path] = self._versions.earlier(edit.path, edit.time, b"")[0]
        for path in texts:
            for change in self._changes.latest(path, edit.time, 1, since=edit.time - _LOOK_BACK):
                texts[path] = change.after()
        return [PackedChange(path, text, b"") for path, text in texts.items()]

    def _deleted_by_sed(self, edit: QueuedEdit) -> list[PackedChange]:
        """From the likeliest text of which a plain `sed` deletes lines that a later version lacks."""
        if sed_deletions.after(edit.call_text, edit.path, b"") is None:
            return []
        edited = [change.after() for change in self._changes.latest(edit.path, edit.time, 1)]
        for old, new in self._versions.later(edit.path, edit.time):
            for before in (*edited, old):
                after = sed_deletions.after(edit.call_text, edit.path, before) or b""
                deleted = _keys(before) - _keys(after)
                if deleted and deleted.isdisjoint(_keys(new)):
                    return [PackedChange(edit.path, before, after)]
        return []

    def _reconstruct(self, edit: QueuedEdit) -> _Texts | None:
        before = self._queue.text(edit.before_id)
        after = self._queue.text(edit.after_id)
        latest = [change.after() for change in self._changes.latest(edit.path, edit.time, NEAREST)]
        if after is not None and before is not None:
            texts = _Texts(before, after)
        elif after is not None:
            texts = _overwritten(after, [*latest, *self._versions.earlier(edit.path, edit.time, after)])
        elif edit.replacements and before is not None:
            texts = self._edited(edit, [before])
        elif edit.replacements:
            moved = [self._deleted_text] if self._deleting_call == edit.call else []
            texts = self._edited(edit, moved + latest)
        elif edit.call_text:
            return _written_by_command(edit.call_text, latest, self._versions.later(edit.path, edit.time))
        else:
            return None
        is_deletion = edit.call_text and sed_deletions.after(edit.call_text, edit.path, texts.before) == texts.after
        return texts if is_deletion else _only_explained(texts, edit.call_text)

    def _edited(self, edit: QueuedEdit, known: list[bytes]) -> _Texts:
        """Whole texts in which the replacements fit, `known` ones before git's; or else the replacements alone."""
        if texts := _first_fit(known, edit.replacements):
            return texts
        written = b"\n".join(replacement.new for replacement in edit.replacements)
        if texts := _first_fit(self._versions.earlier(edit.path, edit.time, written), edit.replacements):
            return texts
        later = [after for _, after in self._versions.later(edit.path, edit.time)]
        before = b""
        after = b""
        for replacement in edit.replacements:
            start, end = _rest_of_lines(replacement.new, later)
            before += start + replacement.old + end
            after += start + replacement.new + end
        return _Texts(before, after)


def _only_explained(texts: _Texts, call_text: str) -> _Texts:
    """Credit the call only with the lines that its text explains, if it has a text."""
    if not call_text or not texts.after:
        return texts
    explained = explained_lines(texts.before, texts.after, call_text, named=True)
    if texts.credited is not None:
        explained = sorted(set(explained) & set(texts.credited))
    return texts._replace(credited=explained)


def _keys(data: bytes) -> set[int]:
    return set(map(key, split(data)))


def _overwritten(after: bytes, candidates: list[bytes]) -> _Texts:
    """A whole-file write over the likeliest candidate. It is not credited with lines that only another one had."""
    new_keys = _keys(after)
    candidate_keys = [_keys(candidate) for candidate in candidates]

    def likeness(index: int) -> tuple[int, bool]:
        return len(new_keys & candidate_keys[index]), bool(candidate_keys[index])

    best = max(range(len(candidates)), key=likeness)
    in_others = set().union(*candidate_keys) - candidate_keys[best]
    lines = split(after)
    credited = []
    is_new = True
    for number, line in enumerate(lines, 1):
        if weight(line) >= COMMON:  # a common line goes with what precedes it
            is_new = key(line) not in in_others
        if is_new:
            credited.append(number)
    return _Texts(candidates[best], after, credited if len(credited) < len(lines) else None)


def _first_fit(candidates: Iterable[bytes], replacements: list[Replacement]) -> _Texts | None:
    for before in candidates:
        after = applied(before, replacements)
        if after is not None:
            return _Texts(before, after)
    return None


def _rest_of_lines(new: bytes, later: list[bytes]) -> tuple[bytes, bytes]:
    """What stands before and after a new text on its first and last lines, in a later version that has it once."""
    version = next((text for text in later if text.count(new) == 1), b"") if new else b""
    above, _, below = version.partition(new) if version else (b"", b"", b"")
    start = above.rpartition(b"\n")[2]
    if new.endswith(b"\n"):
        return start, b""
    return start, below.partition(b"\n")[0] + b"\n"


def applied(text: bytes, replacements: Iterable[tuple[int, bytes, bytes]]) -> bytes | None:
    """The text with each `Replacement` made, nearest to its line or else at the next place. None if one is absent."""
    at = 0
    lines_added = 0
    for line, old, new in replacements:
        if line:
            at = _line_start(text, line + lines_added)
        if old:
            at = _find(text, old, at, nearest=bool(line))
            if at < 0:
                return None
        elif not line:
            at = len(text)
        text = text[:at] + new + text[at + len(old) :]
        at += len(new)
        lines_added += new.count(b"\n") - old.count(b"\n")
    return text


def _line_start(text: bytes, number: int) -> int:
    """The offset of a line, or of the last if there are fewer."""
    rest = text.split(b"\n", max(number - 1, 0))[-1]
    return len(text) - len(rest)


def _find(text: bytes, wanted: bytes, at: int, *, nearest: bool) -> int:
    """The place that is nearest to `at`; or else the next one, and failing that the last. -1 if there is none."""
    following = text.find(wanted, at)
    preceding = text.rfind(wanted, 0, at + len(wanted))
    if following < 0:
        return preceding
    if nearest and preceding >= 0 and at - preceding < following - at:
        return preceding
    return following


def _written_by_command(command: str, latest: list[bytes], later: Iterable[tuple[bytes, bytes]]) -> _Texts | None:
    """The lines that a command explains and that turn up next in the file, as a text by themselves."""
    for old, new in later:
        lines = new.split(b"\n")
        explained = explained_lines(b"\n".join([old, *latest]), new, command, named=True)
        stretches = [[lines[number - 1] for number in run] for run in runs(explained)]
        if not old or len(stretches) != 1:  # a common line may be anyone's
            stretches = [stretch for stretch in stretches if sum(map(weight, stretch)) >= DISTINCTIVE]
        if stretches:
            return _Texts(b"", b"".join(b"\n".join(stretch) + b"\n" for stretch in stretches))
    return None
