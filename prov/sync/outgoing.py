"""Builds what is shared apart from the local refs: the remote's own tip, plus what it may have. The gate is here."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import history, refs
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.store import conversations, notes, unknown_fields
from prov.store.conversations import ConversationTurn
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_json import decode_all, encode
from prov.store.note_merge import merge
from prov.store.shareable import Shareable
from prov.sync.incoming import markers_note

_EACH = "(SELECT value FROM json_each(?))"


class Held(NamedTuple):
    name: str  # a commit or a turn
    place: str
    kind: str


class Plan:
    """`files` holds new content, the id of a blob, or None to delete."""

    def __init__(self) -> None:
        self.files: dict[str, bytes | str | None] = {}
        self.sent: dict[str, str] = {}  # the path of each commit's note, or of each turn
        self.held: list[Held] = []
        self.waiting: set[str] = set()  # commits that the code's remote lacks
        self.markers = 0

    def contents(self, repo: Repo) -> Iterator[tuple[str, bytes | None]]:
        values = {name: self.files[path] for name, path in self.sent.items()}
        blobs = repo.objects([value for value in values.values() if isinstance(value, str)])
        return ((name, next(blobs) if isinstance(value, str) else value) for name, value in values.items())


class Gate:
    """Scans by today's rules, which may know more than those that the words were stored under."""

    def __init__(self, repo: Repo) -> None:
        self._redactor = Redactor(repo)
        if problem := self._redactor.problem():
            raise ProvError(problem)

    def stops(self, name: str, texts: Iterable[tuple[str, str]], public: Iterable[tuple[str, str]]) -> Held | None:
        known = {"", *(text for _, text in public)}
        for place, text in texts:
            if text not in known:
                known.add(text)
                for kind, _, _ in self._redactor.secrets(text):
                    if kind not in ("email", "home"):  # each author chooses whether to keep these
                        return Held(name, place, kind)
        return None


def note_texts(note: Note | None) -> Iterator[tuple[str, str]]:
    for turn in note.turns.values() if note else ():
        yield from (("prompt", text) for text in (turn.prompt or "", *turn.also))
        yield from (("context", turn.context), ("branch", turn.branch), ("issue", turn.issue))
    yield from (("reasoning", call.reasoning) for call in (note.calls.values() if note else ()))
    for part in note.unknown_parts() if note else ():
        yield from (("other text", text) for text in unknown_fields.texts(part))


def turn_texts(turn: ConversationTurn | None) -> list[tuple[str, str]]:
    return [("prompt", turn.prompt or ""), *turn.messages] if turn else []


def versions(data: bytes | None) -> list[Note]:
    """The notes in a blob: one, several that git has joined, or none if it is another tool's or a newer prov's."""
    try:
        return decode_all(data or b"")
    except BadNote:
        return []


def own_format(data: bytes | None) -> Note | None:
    found = versions(data)
    return found[0] if len(found) == 1 else None


def _differing(repo: Repo, old: str | None, new: str | None) -> dict[str, tuple[str, str]]:
    """The path and blob of each note that `new` has and `old` has not."""
    changes = refs.changed_files(repo, old, new)
    return {oid: (path, blob) for path, blob in changes if blob and (oid := notes.annotated(path))}


def of_notes(
    index: Index, tip: str | None, code: Collection[str], gate: Gate | None = None, drop: Collection[str] = ()
) -> Plan:
    """What to add to the remote's notes at `tip`, given the commits that the code's remote has."""
    repo, plan, markers = index.repo, Plan(), index.markers()
    local, holder = refs.tips(repo, notes.SHARED).get(notes.SHARED), refs.empty_tree(repo)
    mine, theirs = _differing(repo, tip, local), _differing(repo, local, tip)
    new = [oid for oid, (_, blob) in mine.items() if oid != holder and blob != theirs.get(oid, ("", ""))[1]]
    # A note that the remote has stays up to date, even when a squash has left its commit on no branch.
    unknown = {oid for oid in new if oid not in theirs}
    plan.waiting = unknown - history.contained(repo, unknown, code)
    due = [oid for oid in new if oid not in plan.waiting]
    blobs = repo.objects([side[oid][1] for oid in due for side in (mine, theirs) if oid in side], SIZE_LIMIT)

    shareable = Shareable(index, markers, plan.waiting.intersection)

    def put(oid: str, content: bytes | str | None) -> None:
        plan.files |= ({theirs[oid][0]: None} if oid in theirs else {}) | {notes.fanned_out(oid): content}

    public_file = markers_note(repo, tip) if holder in mine else markers.encode()
    public = _readable_markers(public_file)
    unpublished = Markers(markers.since(public or Markers()))
    for oid in due:
        data = next(blobs)
        note = own_format(data)
        remote_versions = versions(next(blobs)) if oid in theirs else []
        if not note or (oid in theirs and not remote_versions and oid not in drop):
            continue  # another tool's, or a newer prov's
        # Notes that git joined on the remote have been healed here, so the local note replaces them.
        old = remote_versions[0] if len(remote_versions) == 1 and oid not in drop else None
        note = shareable.note(note)
        note = markers.shared(unpublished.without_quotes(merge(old, note) if old else note))
        if held := gate and gate.stops(oid, note_texts(note), note_texts(old)):
            plan.held.append(held)
            if not old:
                continue
            note = markers.shared(unpublished.without_quotes(old))  # a removal is never held back
        if len(content := encode(note)) <= SIZE_LIMIT and not (old and content == encode(old)):
            put(oid, mine[oid][1] if content == data else content)
            plan.sent[oid] = notes.fanned_out(oid)
    for oid in (theirs.keys() & drop) - plan.sent.keys():
        put(oid, None)
    sessions = _published(index, {marker.session for marker in unpublished.all.values()}, plan.waiting)
    going = Markers(marker for marker in unpublished.all.values() if marker.session in sessions)
    if going.all:
        plan.markers = len(going.all)
        put(holder, (public | going).encode(replacing=public_file) if public else going.encode())
    return plan


def _readable_markers(data: bytes) -> Markers | None:
    try:
        return Markers.decode(data)
    except BadNote:
        return None


def _noted(index: Index, sessions: Iterable[str]) -> list[tuple[str, str, float, str]]:
    """(session, turn, its time, commit) wherever a note names a turn of these sessions."""
    query = f"""SELECT DISTINCT session, turns.id, time, oid FROM turns
        JOIN uses ON uses.turn = turns.id JOIN notes ON notes.id = uses.note WHERE session IN {_EACH}"""
    return index.db.execute(query, (json.dumps(list(sessions)),)).fetchall()


def _published(index: Index, sessions: Iterable[str], waiting: Collection[str]) -> set[str]:
    """The others' markers stay here, since even they tell when someone worked."""
    return {session for session, _, _, oid in _noted(index, sessions) if oid not in waiting}


def of_conversations(index: Index, tip: str | None, unsent: Collection[str], share: bool, gate: Gate) -> Plan:
    """What to change in the remote's conversations. Unless the user has chosen to `share`, only removals."""
    repo, plan, markers = index.repo, Plan(), index.markers()
    for turn in conversations.stored(index, tip, {marker.session for marker in markers.all.values()}):
        if (allowed := turn.shared(markers)) != turn:
            plan.files[turn.path], plan.sent[turn.id] = allowed and conversations.encode(allowed), turn.path
    remote_blobs = {path: blob for path, blob in refs.changed_files(repo, None, tip) if blob}
    id_length = len(refs.empty_tree(repo))
    changed = []
    for whole in conversations.own(index):
        allowed = whole.shared(markers) if share or whole.path in remote_blobs else None
        if allowed and remote_blobs.get(whole.path) != refs.blob_id(conversations.encode(allowed), id_length):
            changed.append(allowed)

    def with_remote_versions() -> Iterator[tuple[ConversationTurn, ConversationTurn | None]]:
        blobs = repo.objects([remote_blobs[turn.path] for turn in changed if turn.path in remote_blobs], SIZE_LIMIT)
        for turn in changed:
            if turn.path not in remote_blobs:
                yield turn, None
            elif old := conversations.decode(next(blobs)):  # a newer prov's is left as it is
                yield turn, old

    work: dict[str, dict[float, bool]] = {}  # for each noted turn of a session, whether its note is shared
    for session, _, time, oid in _noted(index, {turn.session for turn in changed}):
        work.setdefault(session, {})[time] = oid not in unsent or work.get(session, {}).get(time, False)
    for turn, old in with_remote_versions():
        # A turn that changed nothing goes with the next one that did.
        led_to = min(((t, out) for t, out in work.get(turn.session, {}).items() if t > turn.time - 0.002), default=None)
        if not (share or turn.revision > old.revision if old else share and led_to and led_to[1]):
            continue
        new = conversations.fullest(each and each.shared(markers) for each in (old, turn))
        if new and new != old:
            if held := gate.stops(turn.id, turn_texts(new), turn_texts(old)):
                plan.held.append(held._replace(place="conversation"))
            else:
                plan.files[turn.path], plan.sent[turn.id] = conversations.encode(new), turn.path
    return plan
