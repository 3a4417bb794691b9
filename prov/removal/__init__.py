"""Taking words back after they were stored. Each removal leaves a marker, so that nothing brings them back.

The order of the steps matters throughout: a run may be killed at any point, and the next one must finish the job.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple

from prov.errors import ProvError
from prov.privacy import approval
from prov.removal import in_notes, rewrites, scrub
from prov.removal.rewrites import by_rules as by_rules
from prov.removal.rewrites import matching as matching
from prov.settle import settle, sharing
from prov.settle.own_markers import recorded_here
from prov.settle.run import catch_up
from prov.store import (
    conversations,
    erasure,
    index_queries,
    indexing,
    note_writer,
    notes,
    remote_refs,
    snapshots,
    staged_turns,
    staged_words,
    state,
    user_markers,
)
from prov.store import db as staging
from prov.store.conversations import ConversationTurn
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Marker, Markers
from prov.store.note import Note, Turn
from prov.store.staged_words import Rewrite
from prov.sync import background, transfer


class Removed(NamedTuple):
    turns: list[str]
    commits: list[str]
    dropped: list[str]  # commits whose notes held the text in a format that prov does not write
    on_remote: bool  # whether the remote's refs held it when they were last fetched
    transcripts: list[str]  # the agents' own files that hold it


def turns_of(index: Index, commits: Iterable[str]) -> list[str]:
    """The turns that these commits' notes name."""
    turns: set[str] = set()
    for _, note in notes.load(index, commits, indexing=True):
        if note:
            turns.update(note.turns)
    return sorted(turns)


def on_remote(index: Index, turn_ids: Iterable[str]) -> bool:
    """Whether the remote, when it was last fetched, had the note of a commit with any of these turns."""
    commits = index_queries.commits_of_turns(index, turn_ids)
    return not commits.isdisjoint(notes.on_remotes(index.repo))


@contextmanager
def _removing(index: Index) -> Iterator[sqlite3.Connection]:
    """Bring everything up to date, and keep all other writers and transfers out. Yields the staging database."""
    repo = index.repo
    if not state.writable(repo):
        raise ProvError(f"{repo.common} is read-only; run this where it can be written")
    if erasure.must_wait(repo):
        raise ProvError("a `git notes merge` is under way; finish it with `prov notes-resolve` first")
    settle(index)
    with transfer.alone(repo), locked(repo):
        _, words = catch_up(index)
        yield words.db


# Making turns private


def make_private(index: Index, turn_ids: Iterable[str]) -> list[str]:
    """As if these turns' prompts had said `# prov:private`. Returns the commits whose notes changed."""
    with _removing(index) as db:
        new = Markers(marker for name in turn_ids for marker in _private_markers(index, db, name))
        user_markers.add(recorded_here(index, db, new).all.values())
        with staging.begin(db):
            new.stage(db)
        before = index.markers()
        markers = Markers.staged(db)
        changed = note_writer.save(index, {}, markers)
        conversations.apply_markers(index, {marker.session for marker in markers.since(before)})
        erasure.forget(index)
    background.start_push(index.repo)
    return changed


def _private_markers(index: Index, db: sqlite3.Connection, name: str) -> Iterator[Marker]:
    noted = index.turn(name)
    turn = noted or staged_turns.turn(db, name)
    if not turn:
        raise ProvError(f"there is no turn {name!r}; `prov log FILE:LINE --json` names each line's turn")
    yield Marker(name, "private", turn.session, turn.time)
    if not noted or not _leans_on_earlier_turns(noted):
        return
    # A bare "yes" hides nothing unless the request that it answered goes too: all since the last turn that wrote lines.
    earlier_turns = [earlier for earlier in conversations.read(index, turn.session) if earlier.time < turn.time]
    for earlier in reversed(earlier_turns):
        if index.turn(earlier.id):
            return
        yield Marker(earlier.id, "private", turn.session, earlier.time)


def _leans_on_earlier_turns(turn: Turn) -> bool:
    return bool(turn.context) or approval.of(turn.prompt or "") is not approval.Approval.NONE


# Removing a text


class _Found(NamedTuple):
    """Where a text is."""

    turns: dict[str, str]  # each one's session
    transcripts: list[str]
    local_notes: set[str]  # the commits whose notes must go whole; see `in_notes.beyond_markers`
    remote_notes: set[str]  # likewise
    stale_refs: list[str]  # the copies of the remote's refs that have it in their history


def redact_text(index: Index, turn_id: str, text: str) -> Removed:
    """Remove one message of a turn, and its copies in other turns."""
    removed = redact(index, rewrites.of_message(turn_id, text))
    background.start_push(index.repo)
    return removed


def redact(index: Index, rewrite: Rewrite, sources: bool = False, dry_run: bool = False) -> Removed:
    """Apply `rewrite` to all words on this machine, and with `sources` to the staged copies of files too."""
    with _removing(index) as db:
        found = _find(index, db, rewrite)
        before = index.markers() | Markers.staged(db)
        revisions = {name: _next_revision(before, name) for name in found.turns}
        markers = before | Markers(
            Marker(name, "redacted", session, time.time(), revisions[name]) for name, session in found.turns.items()
        )
        revised_notes = _revised_notes(index, rewrite, revisions, before, markers)
        removed = Removed(
            turns=sorted(found.turns),
            commits=sorted(revised_notes),
            dropped=sorted(found.local_notes | found.remote_notes),
            on_remote=bool(found.stale_refs),
            transcripts=found.transcripts,
        )
        if dry_run:
            return removed
        sessions = set(found.turns.values())
        own_markers = recorded_here(index, db, Markers(markers.since(before)))
        revised_turns = _revised_turns(index, sessions, rewrite, revisions, before)

        staged_words.redact(db, rewrite, markers.since(before), sources=sources)
        if sources:
            snapshots.redact(index.repo, partial(rewrite, ""))
        note_writer.save(index, dict.fromkeys(found.local_notes) | revised_notes, markers, replace=True)
        conversations.save(index, revised_turns)
        conversations.apply_markers(index, sessions)  # after a run that was killed, a turn may have no version left
        user_markers.add(own_markers.all.values())  # only now, or a killed run would lose these turns' other words
        erasure.forget(index, found.stale_refs)
        indexing.refresh(index, rebuild=True)
        scrub.leftovers(index, db)
    return removed


def _find(index: Index, db: sqlite3.Connection, rewrite: Rewrite) -> _Found:
    repo = index.repo
    turns, transcripts = scrub.in_transcripts(repo, db, rewrite)
    turns |= staged_words.turns_holding(db, rewrite)
    for turn in chain(conversations.own(index), conversations.fetched(index)):
        if in_notes.turn_holds(turn, rewrite):
            turns[turn.id] = turn.session
    for _, note in notes.load(index, notes.noted(index), indexing=True):
        if note:
            turns |= in_notes.turns_holding(note, rewrite)
    local_notes = in_notes.beyond_markers(repo, notes.SHARED, rewrite)
    remote_notes = {oid for ref in remote_refs.notes_tips(repo) for oid in in_notes.beyond_markers(repo, ref, rewrite)}
    copies = remote_refs.tips(repo)
    stale_refs = [ref for ref, tip in copies.items() if in_notes.ever_held(repo, tip, rewrite)]
    return _Found(turns, transcripts, local_notes, remote_notes, stale_refs)


def _next_revision(markers: Markers, turn: str) -> int:
    last = markers.all.get((turn, "redacted"))
    return last.revision + 1 if last else 1


def _revised_notes(
    index: Index, rewrite: Rewrite, revisions: Mapping[str, int], before: Markers, markers: Markers
) -> dict[str, Note]:
    """By commit, the new version of each note that has or quotes any of the turns in `revisions`."""
    revised = {}
    for oid, note in notes.load(index, note_writer.marked(index, before, markers)):
        if note and not revisions.keys().isdisjoint(in_notes.speaking_turns(note)):
            revised[oid] = in_notes.revised(before.local(note), rewrite, revisions)
    return revised


def _revised_turns(
    index: Index, sessions: set[str], rewrite: Rewrite, revisions: Mapping[str, int], before: Markers
) -> list[ConversationTurn]:
    """The new version of each turn in `revisions`, made from the fullest copy that is stored or fetched."""
    versions = [turn.local(before) for turn in conversations.own(index, sessions)]
    versions += [turn.shared(before) for turn in conversations.fetched(index, sessions)]
    fullest: dict[str, ConversationTurn] = {}
    for turn in versions:
        if turn and turn.id in revisions:
            revised = turn.reworded(partial(rewrite, turn.id))._replace(revision=revisions[turn.id])
            fullest[turn.id] = conversations.fullest([revised, fullest.get(turn.id)]) or revised
    return list(fullest.values())


# On the remote


def replace_remote(index: Index, remote: str, attended: bool, dropped: Collection[str] = ()) -> transfer.Pushed:
    """Replace the remote's refs with ones that have no history, and forget the old ones here."""
    pushed = sharing.push(index, remote, attended=attended, replace=True, drop=dropped)
    with transfer.alone(index.repo):
        came_back = [oid for oid, note in notes.load(index, dropped) if not note]  # the push began with a fetch
        note_writer.save(index, dict.fromkeys(came_back), replace=True)
        erasure.forget(index, remote_refs.pulled_tips(index.repo))
    return pushed
