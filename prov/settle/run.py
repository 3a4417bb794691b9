"""One pass of `settle`, once it is known that there is work."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Collection
from functools import partial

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
from prov.settle.journal import Work
from prov.settle.note_maker import NoteMaker, uninterrupted
from prov.settle.turn_lookup import TurnLookup
from prov.store import conversations, doubts, gaps, note_writer, notes, state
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
    if not index.markers().all.keys() <= Markers.staged(db).all.keys():
        with staging.begin(db):
            index.markers().stage(db)
    if paths is None or outages.is_due(repo, paths):
        outages.look(index, db)
    Watches(repo, db).look_at_all()
    Calls(repo, db).close_open()
    if earliest := transcripts.top_up(repo, db):
        _note_again(index, int(earliest) - 1)
    spelling.respell(repo, db)
    staged = StagedEdits(db, index, lambda path: working_tree.read(repo, path) or b"")
    staged.advance()
    gaps.take_in(repo)
    return staged, TurnLookup(db, index)


def _note_again(index: Index, since: int) -> None:
    """A commit may have been noted before its call was in the transcript, with an agent's lines as a person's."""
    is_noted = index.db.execute("SELECT 1 FROM notes WHERE authored >= ? AND complete", (since,)).fetchone()
    if is_noted and state.writable(index.repo):
        state.append(index.repo, "journal", f"again {since}\n")


def _awaits_transcripts(repo: Repo) -> bool:
    """Without hooks, nothing says when a transcript has caught up with the last commit."""
    journal = state.path(repo, "journal")
    is_recent = os.path.exists(journal) and abs(time.time() - os.path.getmtime(journal)) < _TRANSCRIPT_LAG
    return is_recent and repo.flag("prov.transcripts")


def run(index: Index) -> None:
    repo = index.repo
    with locked(repo):
        notes.refresh(index)
        if not pending(repo, state.local_tips(repo)):
            return  # whoever held the lock has done it
        _settle(index)
        if index.writable and has_unread_journal(repo):
            _settle(index)


def _settle(index: Index) -> None:
    repo = index.repo
    due = state.path(repo, "due")
    stamp = os.path.exists(due) and os.stat(due).st_ino
    began = time.time()
    earlier = EarlierVersions(index, Recent.of(repo))  # before the work is listed, so that none of these is newer
    work = Work(index)
    earlier.unsettled = work.unsettled()
    staged, words = catch_up(index)
    unexplained.doubt_commits(repo, words.db, [commit.id for commit in work.commits if commit.id in work.applied])
    maker = NoteMaker(staged, words, earlier)
    made: dict[str, Note] = {}
    declarations = declared.of_commits(repo, [commit.id for commit in work.commits])
    for change in maker.changes(work.commits, work.sources):
        if note := _note(maker, work, change, declarations[change.commit.id]):
            [(oid, old)] = notes.load(index, [change.commit.id], indexing=True)
            made[oid] = note
            with index.writing():  # for the commits after it
                index.put(oid, merge(note, old) if old else note)
        earlier.unsettled.discard(change.commit.id)
    for oid in work.passing & made.keys():
        del made[oid]
        with index.writing():
            index.put(oid, None)
    made = _topped_up(index, words, made) | made
    if not index.writable:
        return
    _save(index, made, words.db)
    noted = index.commits_of(words.heard)
    with staging.begin(words.db):
        words.db.executemany("UPDATE calls SET heard = 1 WHERE id = ?", [(call,) for call in noted])
    work.done()
    _clear_finished(work, words.db, began)
    query = "SELECT id FROM calls WHERE NOT heard AND ended > ? AND session IN (SELECT session FROM transcripts)"
    unheard = [call for (call,) in words.db.execute(query, (time.time() - _TRANSCRIPT_LAG,))]
    if index.commits_of(unheard) or _awaits_transcripts(repo):
        state.write(repo, "due", "")
    elif stamp and os.stat(due).st_ino == stamp:  # no hook has asked again meanwhile
        state.remove(repo, "due")
    expiry.now_and_then(index, words.db)


def _clear_finished(work: Work, db: sqlite3.Connection, began: float) -> None:
    """Stop doubting the files whose work has been committed or dropped. An ignored file's is neither."""
    repo = work.repo
    whole = doubts.whole_files(db)
    try:
        ignored = working_tree.ignored(repo, [path for path in whole if any(working_tree.signature(repo, path))])
    except GitError:  # git refuses a path that has come to lie in a submodule or behind a link
        ignored = set()
    if whole == ignored and not state.read(repo, "doubted"):
        return
    unfinished = {path for _, path, _ in expiry.unfinished(repo)}
    if work.current():  # or else a file is clean only because of a commit that has no note yet
        gaps.narrow(repo, unfinished)
        doubts.clear_whole_files(db, unfinished | ignored, began)


def _save(index: Index, made: dict[str, Note], db: sqlite3.Connection) -> None:
    """Write the notes and their conversations, and send on those that were completed after their commit's push."""
    before = index.markers()
    changed = note_writer.save(index, made, Markers.staged(db))
    turns = conversations.apply_markers(index, {marker.session for marker in index.markers().since(before)})
    turns += conversations.write(index, db)
    if background.on(index.repo):
        query = "SELECT oid FROM uses JOIN notes ON notes.id = note WHERE turn = ?"
        commits = {*changed, *(oid for turn in turns for (oid,) in index.db.execute(query, (turn,)))}
        if commits and commits - {commit.id for commit in history.log(index.repo, commits, "--not", "--remotes")}:
            background.later(index.repo, "push")


def _note(maker: NoteMaker, work: Work, change: Changeset, declarations: list[declared.Declaration]) -> Note | None:
    commit, index = change.commit, maker.index
    if commit.id in work.unrecorded:
        return None
    announced, sources = commit.id in work.announced, work.sources.get(commit.id, [])
    until = float("inf") if announced else commit.committed + 1
    unread = [path for path, diff in change.diffs.items() if diff.blob and not diff.hunks]
    hides_work = any(maker.staged.has(path) or doubts.has(maker.staged.db, path) for path in unread)
    note = maker.note(change, _watched(work, change) and not hides_work, until=until)
    if note.complete and names_unrecorded_agent(declarations, change, note, maker.staged.db):
        note = maker.note(change, complete=not unread, until=until, by_person=False)
    note = note._replace(sources=tuple(old for old in sources if old not in index.headers(sources)))
    for _, source in notes.load(index, index.flagged("unknown fields", among=sources)):
        note = with_unknown_of(note, source) if source else note
    if commit.id in work.published:  # it is ours only if it holds work that no commit has yet
        elsewhere = {call for call, oids in index.commits_of(note.calls).items() if oids - {commit.id}}
        return note if note.calls.keys() - elsewhere else None
    return note if note.complete or note.files or note.sources else None


def _watched(work: Work, change: Changeset) -> bool:
    """Whether prov saw all the work that went into a commit, so that the lines it cannot explain are a person's."""
    commit, repo = change.commit, work.repo
    if commit.id in work.published:
        return False
    if any(header.complete for header in work.index.headers([commit.id]).values()):
        return True  # it is being noted again, with more evidence
    if sources := set(work.sources.get(commit.id, ())):
        complete = [header for header in change.sources if header.complete]
        if len(complete) < len(sources) and not _is_amended(change):
            return False
    elif change.is_rewritten and not (
        change.unannounced_sources and all(header.complete for header in change.unannounced_sources)
    ):
        return False
    return uninterrupted(repo, commit, (path for diff in change.diffs.values() for path in (diff.path, diff.old_path)))


def _is_amended(change: Changeset) -> bool:
    """Whether a commit only adds work in the tree to its source, whose lines are then known one by one."""
    sources = history.commits(change.index.repo, change.source_ids).values()
    return len(change.source_ids) == 1 and [source.parents for source in sources] == [change.commit.parents]


def _topped_up(index: Index, words: TurnLookup, made: dict[str, Note]) -> dict[str, Note]:
    """Older notes, with the words that transcripts have supplied since."""
    query = """SELECT id FROM calls WHERE NOT heard AND ended > (SELECT max(ended) FROM calls) - 86400 AND EXISTS (
        SELECT 1 FROM messages WHERE call = calls.name AND call != '' AND session = calls.session)"""
    stale = index.commits_of(call for (call,) in words.db.execute(query).fetchall())
    found = notes.load(index, set().union(*stale.values()) - made.keys())
    return dict(map(partial(_reworded, words), ((oid, note) for oid, note in found if note)))


def _reworded(words: TurnLookup, entry: tuple[str, Note]) -> tuple[str, Note]:
    oid, note = entry
    turns, calls = words.of(note.calls)
    return oid, note._replace(turns=note.turns | turns, calls=note.calls | calls)
