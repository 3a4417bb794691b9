"""One pass of `settle`, once it is known that there is work."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Collection

from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions, Recent
from prov.attribution.staged import StagedEdits
from prov.capture import spelling, transcripts, unexplained
from prov.capture.calls import Calls
from prov.capture.watch import Watches
from prov.git import declared, history, working_tree
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.settle import expiry, has_unread_journal, outages, pending
from prov.settle.declared import names_unrecorded_agent
from prov.settle.journal import Work, has_complete_note
from prov.settle.note_maker import NoteMaker, uninterrupted
from prov.settle.turn_lookup import TurnLookup
from prov.store import conversations, doubts, gaps, index_queries, indexing, note_writer, notes, staged_turns, state
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import Note
from prov.store.note_merge import merge, with_unknown_of
from prov.sync import background

_TRANSCRIPT_LAG = 300  # seconds for which reads keep looking for a call's words


def catch_up(index: Index, paths: Collection[str] | None = None) -> tuple[StagedEdits, TurnLookup]:
    """The staged evidence, with all that is known by now of some files, or of all. The caller holds the lock."""
    repo = index.repo
    db = staging.connect(repo)
    has_all_markers = index.markers().all.keys() <= Markers.staged(db).all.keys()
    if not has_all_markers:
        with staging.begin(db):
            index.markers().stage(db)
    if paths is None or outages.is_due(repo, paths):
        outages.look(index, db)
    Watches(repo, db).look_at_all()
    Calls(repo, db).close_open()
    earliest = transcripts.top_up(repo, db)
    if earliest:
        _note_again(index, int(earliest) - 1)
    spelling.respell(repo, db)
    staged = StagedEdits(db, index, lambda path: working_tree.read(repo, path) or b"")
    staged.advance()
    gaps.take_in(repo)
    return staged, TurnLookup(db, index)


def _note_again(index: Index, since: int) -> None:
    """A commit may have been noted before its call was in the transcript, with an agent's lines as a person's."""
    if index.complete_since(since) and state.writable(index.repo):
        state.append(index.repo, "journal", f"again {since}\n")


def run(index: Index) -> None:
    """Note the commits that need it. A second pass takes in what the first, or a hook, has added to the journal."""
    repo = index.repo
    with locked(repo):
        indexing.refresh(index)
        if not pending(repo, working_tree.local_tips(repo)):
            return  # whoever held the lock has done it
        _settle(index)
        if index.writable and has_unread_journal(repo):
            _settle(index)


def _settle(index: Index) -> None:
    repo = index.repo
    request = _request_id(repo)
    began = time.time()
    earlier = EarlierVersions(index, Recent.of(repo))  # before the work is listed, so that none of these is newer
    work = Work(index)
    earlier.unsettled = work.unsettled()
    staged, words = catch_up(index)
    db = words.db
    unquoted = staged_turns.unquoted(db)
    unexplained.doubt_commits(repo, db, [commit.id for commit in work.commits if commit.id in work.applied])

    made = _note_commits(NoteMaker(staged, words, earlier, work.announced), work, earlier.unsettled)
    made = _with_new_words(index, words, unquoted, but=made) | made
    if not index.writable:
        return
    _save(index, made, db)
    staged_turns.mark_transcribed(db, index.commits_of(words.transcribed))
    staged_turns.mark_quoted(db, unquoted)
    work.mark_done()

    _clear_finished(work, db, began)
    if _awaits_words(index, db):
        state.write(repo, "due", "")
    elif request and _request_id(repo) == request:  # no hook has asked again meanwhile
        state.remove(repo, "due")
    expiry.now_and_then(index, db)


def _request_id(repo: Repo) -> int | None:
    """What changes each time that a hook asks for a pass, since it then replaces the file `due`."""
    try:
        return os.stat(state.path(repo, "due")).st_ino
    except OSError:
        return None


def _note_commits(maker: NoteMaker, work: Work, unsettled: set[str]) -> dict[str, Note]:
    """The notes to save. Each goes into the index at once, and out of `unsettled`, for the commits after it."""
    index = work.index
    made: dict[str, Note] = {}
    declarations = declared.of_commits(work.repo, [commit.id for commit in work.commits])
    for change in maker.changes(work.commits, work.sources):
        oid = change.commit.id
        note = _note(maker, work, change, declarations[oid])
        if note:
            made[oid] = note
            [(_, old)] = notes.load(index, [oid], indexing=True)
            with index.writing():
                index.put(oid, merge(note, old) if old else note)
        unsettled.discard(oid)
    for oid in (work.transient | work.announced_meanwhile()) & made.keys():
        del made[oid]
        with index.writing():
            index.put(oid, None)
    return made


def _note(maker: NoteMaker, work: Work, change: Changeset, declarations: list[declared.Declaration]) -> Note | None:
    """A commit's note; None if it is to have none."""
    commit = change.commit
    if commit.id in work.unrecorded:
        return None
    db = maker.staged.db
    until = work.evidence_ends(commit)
    unread = _unread_paths(change)
    hides_work = any(maker.staged.has(path) or doubts.has(db, path) for path in unread)
    note = maker.note(change, complete=_watched(work, change) and not hides_work, until=until)
    if note.complete and names_unrecorded_agent(declarations, change, note, db):
        note = maker.note(change, complete=not unread, until=until, by_person=False)
    note = _with_sources(work.index, note, work.sources.get(commit.id, []))
    return note if _is_worth_keeping(work, commit.id, note) else None


def _unread_paths(change: Changeset) -> list[str]:
    """The changed files whose diffs have no lines, as for a binary or a huge one."""
    return [path for path, diff in change.diffs.items() if diff.blob and not diff.hunks]


def _with_sources(index: Index, note: Note, sources: list[str]) -> Note:
    """Name the rewritten commits that have no note yet, and take over the unknown fields of those that have."""
    noted = index.headers(sources)
    note = note._replace(sources=tuple(source for source in sources if source not in noted))
    for _, source_note in notes.load(index, index.flagged("unknown fields", among=sources)):
        if source_note:
            note = with_unknown_of(note, source_note)
    return note


def _is_worth_keeping(work: Work, oid: str, note: Note) -> bool:
    if oid in work.published:  # it is ours only if it holds work that no commit has yet
        elsewhere = {call for call, commits in work.index.commits_of(note.calls).items() if commits - {oid}}
        return bool(note.calls.keys() - elsewhere)
    return bool(note.complete or note.files or note.sources)


def _watched(work: Work, change: Changeset) -> bool:
    """Whether prov saw all the work that went into a commit, so that the lines it cannot explain are a person's."""
    commit = change.commit
    if commit.id in work.published:
        return False
    if has_complete_note(work.index, commit.id):
        return True  # it is being noted again, with more evidence
    if not _sources_watched(change, set(work.sources.get(commit.id, ()))):
        return False
    paths = (path for diff in change.diffs.values() for path in (diff.path, diff.old_path))
    return uninterrupted(work.repo, commit, paths)


def _sources_watched(change: Changeset, sources: set[str]) -> bool:
    """Whether prov saw the work in the commits, if any, that this one was made from. A hook reported `sources`."""
    if sources:
        complete = [header for header in change.sources if header.complete]
        return len(complete) >= len(sources) or _is_amended(change)
    if change.is_rewritten:
        originals = change.unannounced_sources
        return bool(originals) and all(header.complete for header in originals)
    return True


def _is_amended(change: Changeset) -> bool:
    """Whether a commit only adds work in the tree to its source, whose lines are then known one by one."""
    if len(change.source_ids) != 1:
        return False
    sources = history.commits(change.index.repo, change.source_ids).values()
    return any(source.parents == change.commit.parents for source in sources)


def _with_new_words(index: Index, words: TurnLookup, turns: Collection[str], but: Collection[str]) -> dict[str, Note]:
    """Older notes, with the words that have come since: late from a transcript, or said later in these turns."""
    commits_by_call = index.commits_of(staged_turns.newly_transcribed(words.db))
    commits = index_queries.commits_of_turns(index, turns).union(*commits_by_call.values()).difference(but)
    updated = {}
    for oid, note in notes.load(index, commits):
        if note:
            turns, calls = words.of(note.calls)
            updated[oid] = note._replace(turns=note.turns | turns, calls=note.calls | calls)
    return updated


def _save(index: Index, made: dict[str, Note], db: sqlite3.Connection) -> None:
    """Write the notes and their conversations, and send on those that were completed after their commit's push."""
    repo = index.repo
    before = index.markers()
    changed = note_writer.save(index, made, Markers.staged(db))
    newly_marked = {marker.session for marker in index.markers().since(before)}
    turns = conversations.apply_markers(index, newly_marked)
    turns += conversations.write(index, db)
    if not background.is_sharing(repo):
        return
    commits = set(changed) | index_queries.commits_of_turns(index, turns)
    if commits and commits - history.outside(repo, commits, "--remotes"):
        background.start_push(repo)


def _clear_finished(work: Work, db: sqlite3.Connection, began: float) -> None:
    """Stop doubting the files whose work has been committed or dropped. An ignored file's is neither."""
    repo = work.repo
    whole = doubts.whole_files(db)
    try:
        existing = [path for path in whole if any(working_tree.signature(repo, path))]
        ignored = working_tree.ignored(repo, existing)
    except GitError:  # git refuses a path that has come to lie in a submodule or behind a link
        ignored = set()
    if whole == ignored and not state.read(repo, "doubted"):
        return
    unfinished = {file.path for file in expiry.unfinished(repo)}
    if work.is_current():  # or else a file is clean only because of a commit that has no note yet
        gaps.narrow(repo, unfinished)
        doubts.clear_whole_files(db, unfinished | ignored, began)


def _awaits_words(index: Index, db: sqlite3.Connection) -> bool:
    """Whether a transcript may yet catch up with a note."""
    repo = index.repo
    now = time.time()
    if index.commits_of(staged_turns.awaiting_transcript(db, since=now - _TRANSCRIPT_LAG)):
        return True
    # Without hooks, nothing says when a transcript has caught up with the last commit.
    journal = state.path(repo, "journal")
    is_recent = os.path.exists(journal) and abs(now - os.path.getmtime(journal)) < _TRANSCRIPT_LAG
    return is_recent and repo.flag("prov.transcripts")
