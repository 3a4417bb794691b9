"""Taking words back after they were stored. Each removal leaves a marker, so that nothing brings them back."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from prov.capture import snapshots
from prov.errors import ProvError
from prov.git import refs
from prov.privacy import approval
from prov.privacy.redact import Redactor
from prov.removal import scrub
from prov.removal.scrub import Change
from prov.settle import settle, sharing
from prov.settle.own_markers import recorded_here
from prov.settle.run import catch_up
from prov.store import conversations, erasure, note_writer, notes, state, unknown_fields, user_markers
from prov.store import db as staging
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Marker, Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_json import decode_all
from prov.sync import background, outgoing, transfer

GONE = "[REDACTED:custom]"
_COPIES = (notes.REMOTE, notes.PULLED, conversations.REMOTE, conversations.PULLED)
_DISTINCTIVE = 20  # characters; a shorter message, such as "yes", is removed from its own turn alone


class Removed(NamedTuple):
    turns: list[str]
    commits: list[str]
    dropped: list[str]  # commits whose notes held the text in a format that prov does not write
    on_remote: bool  # whether the remote's refs held it when they were last fetched
    transcripts: list[str]  # the agents' own files that hold it


def turns_of(index: Index, commits: Iterable[str]) -> list[str]:
    return sorted({name for _, note in notes.load(index, commits, indexing=True) if note for name in note.turns})


def on_remote(index: Index, turn_ids: Iterable[str]) -> bool:
    """Whether the remote, when it was last fetched, had the note of a commit with any of these turns."""
    query = "SELECT oid FROM uses JOIN notes ON notes.id = note WHERE turn = ?"
    commits = {oid for name in turn_ids for (oid,) in index.db.execute(query, (name,))}
    tip = index.repo.resolve(notes.REMOTE)
    return any(notes.annotated(path) in commits for path, _ in refs.changed_files(index.repo, None, tip))


def make_private(index: Index, turn_ids: Iterable[str]) -> list[str]:
    """As if these turns' prompts had said `# prov:private`. Returns the commits whose notes changed."""
    repo = index.repo
    _need_erasable(index)
    settle(index)
    with transfer.alone(repo), locked(repo):
        db = catch_up(index)[1].db
        new = []
        for name in turn_ids:
            row = db.execute("SELECT session, time FROM turns WHERE id = ?", (name,)).fetchone()
            if not ((turn := index.turn(name)) or row):
                raise ProvError(f"there is no turn {name!r}; `prov log FILE:LINE --json` names each line's turn")
            session, when = turn[2:4] if turn else row
            new.append(Marker(name, "private", session, when))
            # A bare "yes" hides nothing unless the request that it answered goes too.
            if turn and (turn.context or approval.of(turn.prompt or "") is not approval.Approval.NONE):
                for earlier in reversed([each for each in conversations.read(index, session) if each.time < when]):
                    if index.turn(earlier.id):
                        break
                    new.append(Marker(earlier.id, "private", session, earlier.time))
        user_markers.add(recorded_here(index, db, Markers(new)).all.values())
        with staging.begin(db):
            Markers(new).stage(db)
        before, markers = index.markers(), Markers.staged(db)
        changed = note_writer.save(index, {}, markers)
        conversations.apply_markers(index, {marker.session for marker in markers.since(before)})
        erasure.forget(index)
    background.start(repo, "push")
    return changed


def matching(pattern: str, fixed: bool = False) -> Callable[[str], str]:
    """What removes a pattern. A pasted secret is found even if its characters mean something in a pattern."""
    try:
        found = [re.compile(each, re.MULTILINE) for each in (re.escape(pattern), *[pattern] * (not fixed))]
    except (re.error, OverflowError, RecursionError) as error:
        raise ProvError(f"the pattern is not a regular expression ({error}); add --fixed to take it as text") from None
    if not pattern.strip() or found[-1].search(""):
        raise ProvError("the pattern matches empty text, so it would match everywhere; give the text to remove")

    def change(text: str) -> str:
        for each in found:
            if each.search(text):
                parts = re.split(r"(\[REDACTED:[a-z0-9-]+\])", text)
                parts[::2] = (each.sub(lambda match: match[0] and GONE, part) for part in parts[::2])
                text = "".join(parts)
        return text

    return change


def by_rules(index: Index) -> Callable[[str], str]:
    """What removes all that the upload gate would hold back."""
    redactor = Redactor(index.repo)
    if problem := redactor.problem():
        raise ProvError(problem)
    return redactor


def redact_text(index: Index, turn_id: str, text: str) -> Removed:
    """Remove one message of a turn, and its copies in other turns."""
    if not (text := text.strip()):
        raise ProvError("there is no text to remove; choose a message")
    alone = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")

    def change(turn: str, said: str) -> str:
        if len(text) < _DISTINCTIVE:
            return alone.sub(GONE, said) if turn == turn_id else said
        said = said.replace(text, GONE)
        clipped = len(text) > 200 and "…" in said and (text[:200] in said or text[-200:] in said)
        return GONE if clipped else said  # a context or a reasoning holds only one end of a long message

    done = redact(index, change)
    background.start(index.repo, "push")
    return done


def redact(index: Index, change: Change, sources: bool = False, dry_run: bool = False) -> Removed:
    """Apply `change` to all words on this machine, and with `sources` to the staged copies of files too."""
    repo = index.repo
    _need_erasable(index)
    settle(index)
    with transfer.alone(repo), locked(repo):
        db = catch_up(index)[1].db
        found, transcripts = scrub.in_transcripts(repo, db, change)
        found |= scrub.in_staging(db, change)
        for turn in chain(conversations.own(index), conversations.fetched(index)):
            if any(change(turn.id, text) != text for text in turn.texts()):
                found[turn.id] = turn.session
        for _, note in notes.load(index, notes.noted(index), indexing=True):
            found |= _holding(note, change) if note else {}
        unreadable = _foreign(index, notes.SHARED, change)
        dropped = sorted(unreadable | _foreign(index, notes.REMOTE, change))
        stale = [ref for ref, tip in refs.tips(repo, *_COPIES).items() if _ever_held(index, tip, change)]
        before = index.markers() | Markers.staged(db)
        revisions = {name: 1 + getattr(before.all.get((name, "redacted")), "revision", 0) for name in found}
        markers = before | Markers(Marker(n, "redacted", found[n], time.time(), revisions[n]) for n in found)
        touched = note_writer.marked(index, before, markers)
        revised = {
            oid: _revised(before.local(note), change, revisions)
            for oid, note in notes.load(index, touched)
            if note and note.turns.keys() & found.keys()
        }
        done = Removed(sorted(found), sorted(revised), dropped, bool(stale), transcripts)
        if dry_run:
            return done
        own_markers = recorded_here(index, db, Markers(markers.since(before)))
        versions = [turn.local(before) for turn in conversations.own(index, found.values())]
        versions += [turn.shared(before) for turn in conversations.fetched(index, found.values())]
        said = [
            turn.reworded(partial(change, turn.id))._replace(revision=revisions[turn.id])
            for turn in versions
            if turn and turn.id in found
        ]
        scrub.staging(db, change, markers.since(before), sources)
        if sources:
            snapshots.redact(repo, lambda text: change("", text))
        note_writer.save(index, dict.fromkeys(unreadable) | revised, markers, replace=True)
        fullest: dict[str, conversations.ConversationTurn] = {}
        for turn in said:
            fullest[turn.id] = conversations.fullest([turn, fullest.get(turn.id)]) or turn
        conversations.save(index, fullest.values())
        conversations.apply_markers(index, found.values())  # after a killed run, a turn may have no version left
        user_markers.add(own_markers.all.values())  # only now, or a killed run would lose these turns' other words
        erasure.forget(index, stale)
        notes.refresh(index, rebuild=True)
        scrub.files(index, db)
    return done


def _need_erasable(index: Index) -> None:
    if not state.writable(index.repo):
        raise ProvError(f"{index.repo.common} is read-only; run this where it can be written")
    if erasure.must_wait(index.repo):
        raise ProvError("a `git notes merge` is under way; finish it with `prov notes-resolve` first")


def _holding(note: Note, change: Change) -> dict[str, str]:
    """The session of each turn whose words `change` alters. An unknown field may belong to any turn of its note."""
    if _in_unknown_fields(note, change):
        return {name: turn.session for name, turn in note.turns.items()}
    note = note.without_unknown()
    revised = _revised(note, change, dict.fromkeys(note.turns))
    names = {call.turn for name, call in note.calls.items() if revised.calls[name] != call}
    return {name: turn.session for name, turn in note.turns.items() if name in names or revised.turns[name] != turn}


def _in_unknown_fields(note: Note, change: Change) -> bool:
    texts = (text for part in note.unknown_parts() for text in unknown_fields.texts(part))
    return any(change("", text) != text for text in texts)


def _revised(note: Note, change: Change, revisions: dict[str, int] | dict[str, None]) -> Note:
    note = note.without_unknown()
    turns, calls = dict(note.turns), dict(note.calls)
    for name in note.turns.keys() & revisions.keys():
        own = Note({}, {name: turns[name]}, {key: call for key, call in calls.items() if call.turn == name})
        own = own.reworded(lambda text: change(name, text))  # noqa: B023
        turn = own.turns[name]
        turns[name] = turn._replace(revision=revisions[name] or turn.revision)
        calls |= own.calls
    return note._replace(turns=turns, calls=calls)


def _holds(data: bytes | None, change: Change) -> bool:
    """Whether one file of prov's refs holds the text."""
    if turn := conversations.decode(data):
        return any(change(turn.id, text) != text for text in turn.texts())
    try:
        return any(_holding(note, change) or _in_unknown_fields(note, change) for note in decode_all(data or b""))
    except BadNote:
        return scrub.in_json((data or b"").decode(errors="replace"), change) is not None


def _foreign(index: Index, ref: str, change: Change) -> set[str]:
    """The commits whose notes in a ref hold the text where no marker can reach it, since no turn of prov's has it."""
    files = refs.changed_files(index.repo, None, index.repo.resolve(ref))
    blobs = {oid: blob for path, blob in files if blob and (oid := notes.annotated(path))}
    blobs.pop(refs.empty_tree(index.repo), None)
    found = zip(blobs, index.repo.objects([*blobs.values()], 8 * SIZE_LIMIT), strict=True)
    return {oid for oid, data in found if not _has_turns(data) and _holds(data, change)}


def _has_turns(data: bytes | None) -> bool:
    return any(note.turns for note in outgoing.versions(data))


def _ever_held(index: Index, tip: str, change: Change) -> bool:
    return any(_holds(data, change) for data in _every_version(index, tip))


def _every_version(index: Index, tip: str) -> Iterator[bytes | None]:
    args = ("--objects", "--no-object-names", "--missing=allow-any", "--filter=object:type=blob")
    return index.repo.objects(index.repo.git("rev-list", *args, "--filter-provided-objects", tip).split(), SIZE_LIMIT)


def replace_remote(index: Index, remote: str, attended: bool, dropped: Collection[str] = ()) -> transfer.Pushed:
    """Replace the remote's refs with ones that have no history, and forget the old ones here."""
    done = sharing.push(index, remote, attended, replace=True, drop=dropped)
    with transfer.alone(index.repo):
        back = [oid for oid, note in notes.load(index, dropped) if not note]  # the push began with a fetch
        note_writer.save(index, dict.fromkeys(back), replace=True)
        erasure.forget(index, [notes.PULLED, conversations.PULLED])
    return done
