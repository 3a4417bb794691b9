"""The conversations that led to commits: one file for each turn, however many commits refer to it.

They are kept in the private store. Only those that someone has shared are in git, in the copies of the remote's ref.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from parsers.events import digest
from prov.git import refs
from prov.store import db as staging
from prov.store import notes
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, VERSION, BadNote, Turn, checked

SHARED = "refs/prov/conversations"  # on the remote
REMOTE = "refs/prov/remote/conversations"  # the team's, as prov last fetched them
PULLED = "refs/prov/pulled/conversations"  # the team's, as `git fetch` last did
_BATCH = 500


class Message(NamedTuple):
    kind: str  # steer (the person's), say, think or tool
    text: str


class ConversationTurn(NamedTuple):
    """`prompt` is None if it was not recorded, or was removed."""

    id: str
    time: float
    prompt: str | None
    messages: tuple[Message, ...]
    times: tuple[float, ...]  # one for each message
    session: str
    revision: int = 0

    @property
    def path(self) -> str:
        return f"{folder(self.session)}/{digest(self.id.encode())}"

    @property
    def heading(self) -> Turn:
        return Turn(self.id, "", self.session, self.time, revision=self.revision)

    def texts(self) -> list[str]:
        return [self.prompt or "", *(message.text for message in self.messages)]

    def reworded(self, change: Callable[[str], str]) -> ConversationTurn:
        messages = tuple(Message(kind, change(text)) for kind, text in self.messages)
        return self._replace(prompt=self.prompt and change(self.prompt), messages=messages)

    def local(self, markers: Markers) -> ConversationTurn | None:
        """As it may be kept on this machine."""
        return None if markers.removed(self.heading) else self

    def shared(self, markers: Markers) -> ConversationTurn | None:
        """As others may see it."""
        if markers.removed(self.heading) or markers.private(self.heading):
            return None
        kept = [
            (message, time)
            for message, time in zip(self.messages, self.times, strict=True)
            if message.kind == "steer" or not markers.hushed(self.heading, time)
        ]
        return self._replace(messages=tuple(each[0] for each in kept), times=tuple(each[1] for each in kept))


def folder(session: str) -> str:
    name = digest(session.encode(errors="replace"))
    return f"{name[:2]}/{name[2:]}"


def encode(turn: ConversationTurn) -> bytes:
    rows = [[*message, time] for message, time in zip(turn.messages, turn.times, strict=True)]
    head = {"version": VERSION, "turn": turn.id, "session": turn.session, "time": turn.time, "revision": turn.revision}
    while True:
        body = head | {"prompt": turn.prompt, "messages": rows}
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"
        if len(data) <= SIZE_LIMIT or not rows:
            return data
        del rows[len(rows) // 4 : len(rows) * 3 // 4 + 1]  # a long turn's start and end say the most


def decode(data: bytes | None) -> ConversationTurn | None:
    """None for anything but a well-formed turn of this version."""

    def word(value: object) -> str:
        return checked(value, str).encode(errors="replace").decode()

    try:
        body = json.loads(data or b"")
        if body["version"] != VERSION:
            return None
        return ConversationTurn(
            word(body["turn"]),
            checked(body["time"], float),
            None if body["prompt"] is None else word(body["prompt"]),
            tuple(Message(word(kind), word(text)) for kind, text, _ in body["messages"]),
            tuple(checked(row[2], float) for row in body["messages"]),
            word(body["session"]),
            checked(body["revision"], int),
        )
    except (BadNote, ValueError, TypeError, LookupError, RecursionError):
        return None


def fullest(versions: Iterable[ConversationTurn | None]) -> ConversationTurn | None:
    """The latest revision, then the one that says most, then the first."""
    return max(filter(None, versions), key=lambda t: (t.revision, bool(t.prompt), len(t.messages)), default=None)


def own(index: Index, sessions: Iterable[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns in the private store: all of them, or those of some sessions. Save nothing while reading."""
    prefixes = [""] if sessions is None else {folder(session) + "/" for session in sessions}
    for prefix in prefixes:
        for _, files in groupby(index.private.files("turn", prefix), key=lambda file: file[0]):
            if turn := fullest(decode(data) for _, data in files):
                yield turn


def fetched(index: Index, sessions: Collection[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns that the team has shared, as far as they have been fetched. One may come twice."""
    for tip in refs.tips(index.repo, REMOTE, PULLED).values():
        yield from stored(index, tip, sessions)


def stored(index: Index, tip: str | None, sessions: Iterable[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns in one commit of a conversations ref: all of them, or those of some sessions."""
    wanted = None if sessions is None else {folder(session) for session in sessions}
    if not tip or wanted == set():
        return
    few = sorted(wanted) if wanted and len(wanted) < 100 else []
    rows = (row.partition("\t") for row in index.repo.git("ls-tree", "-r", "-z", tip, "--", *few).split("\0"))
    blobs = [about.split()[2] for about, _, path in rows if path and (not wanted or path.rpartition("/")[0] in wanted)]
    yield from filter(None, map(decode, index.repo.objects(blobs, SIZE_LIMIT)))


def staged(db: sqlite3.Connection, turn: str) -> ConversationTurn:
    query = """SELECT time, prompt, session, (SELECT revision FROM markers WHERE turn = ?1 AND kind = 'redacted')
        FROM turns WHERE id = ?1"""
    time, prompt, session, revision = db.execute(query, (turn,)).fetchone()
    rows = db.execute("SELECT kind, text, time FROM messages WHERE turn = ? ORDER BY time, rowid", (turn,)).fetchall()
    messages, times = tuple(Message(*row[:2]) for row in rows), tuple(round(row[2], 3) for row in rows)
    return ConversationTurn(turn, time, prompt, messages, times, session, revision or 0)


def read(index: Index, session: str, shared_only: bool = False) -> list[ConversationTurn]:
    """A conversation, oldest turn first. With `shared_only`, it holds nothing that must stay on this machine."""
    db = staging.connect(index.repo)
    markers = index.markers() | Markers.staged(db)
    versions: dict[str, list[ConversationTurn | None]] = {}
    for turn in own(index, [session]):
        versions.setdefault(turn.id, []).append(turn)
    for turn in fetched(index, [session]):
        versions.setdefault(turn.id, []).append(turn.shared(markers))
    for (name,) in db.execute("SELECT id FROM turns WHERE session = ?", (session,)).fetchall():
        versions.setdefault(name, []).append(staged(db, name))
    db.close()
    turns = filter(None, map(fullest, versions.values()))
    allowed = (turn.shared(markers) if shared_only else turn.local(markers) for turn in turns)
    return sorted((turn for turn in allowed if turn and any(turn.texts())), key=lambda turn: (turn.time, turn.id))


def write(index: Index, db: sqlite3.Connection) -> list[str]:
    """Keep each conversation in a staging database, up to its last turn that a note names. Returns the turns written.

    It starts no process unless a turn is new or has grown.
    """
    rows = db.execute("SELECT id, session, time FROM turns").fetchall()
    query = "SELECT session, max(time) FROM turns WHERE id IN (SELECT value FROM json_each(?)) GROUP BY session"
    until = dict(index.db.execute(query, (json.dumps([row[0] for row in rows]),)))
    known = {session: json.loads(index.meta("conversation " + session, "{}")) for session in until}
    grown: dict[str, str] = {}
    for name, session, time in rows:
        if session in until and time <= until[session] + 0.001:
            (size,) = db.execute("SELECT count(*) FROM messages WHERE turn = ?", (name,)).fetchone()
            if known[session].get(name) != size:
                known[session][name], grown[name] = size, session
    if not grown or not index.writable:
        return []
    from prov.privacy.redact import Redactor

    if ((markers := Markers.staged(db)) | index.markers()).since(index.markers()):
        notes.save(index, {}, markers)  # a private turn may have changed no line, so no note has brought its marker
    redactor = Redactor(index.repo)
    written = save(index, (staged(db, name).reworded(str if redactor.problem() else redactor) for name in grown))
    with index.writing():
        for session in set(grown.values()):
            index.set_meta("conversation " + session, json.dumps(known[session]))
    return written


def save(index: Index, turns: Iterable[ConversationTurn], foreign: Markers | None = None) -> list[str]:
    """Merge turns into the private store, and return those that changed.

    What a marker has removed is not kept, and nor is what `foreign` markers, which are other people's, keep private.
    """
    changed = []
    remaining = iter(turns)
    with locked(index.repo):
        markers = index.markers()
        while batch := list(islice(remaining, _BATCH)):
            files: dict[str, bytes | None] = {}
            for new in batch:
                old = index.private.versions("turn", new.path)
                turn = fullest([new, *map(decode, old)]) or new
                allowed = turn.shared(foreign) if foreign else turn
                kept = allowed.local(markers) if allowed and any(allowed.texts()) else None
                data = encode(kept) if kept else None
                if old != ([data] if data else []):
                    files[new.path] = data
                    changed.append(new.id)
            index.private.replace("turn", files)
    return changed


def remark(index: Index, sessions: Iterable[str], foreign: Markers | None = None) -> list[str]:
    """Apply the markers afresh to the stored turns of some sessions."""
    return save(index, list(own(index, sessions)), foreign)
