"""The conversations that led to commits: one file for each turn, however many commits refer to it.

They are kept in the private store. Only those that someone has shared are in git, in the copies of the remote's ref.
"""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from parsers.events import digest
from prov.git import refs
from prov.store import db as staging
from prov.store import index_queries, remote_refs, staged_usage
from prov.store.index import Index
from prov.store.index_rows import EACH, each
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, VERSION, BadNote, Turn
from prov.store.note_json import checked, checked_text, read_usage, usage_json
from prov.store.usage import Usage, fuller

SHARED = "refs/prov/conversations"  # on the remote
_BATCH = 500  # turns that are written in one transaction
_MOST_FOLDERS = 100  # on one command line
_ROUNDING = 0.001  # seconds; notes store times to the millisecond


class Message(NamedTuple):
    kind: str  # steer (the person's), say, think, task or tool
    text: str
    subagent: int = 0  # whose it is, or whose task, counting from 1 in each turn; 0 outside any, or if not known


class ConversationTurn(NamedTuple):
    """`prompt` is None if it was not recorded, or was removed."""

    id: str
    time: float
    prompt: str | None
    messages: tuple[Message, ...]
    times: tuple[float, ...]  # one for each message
    session: str
    revision: int = 0
    usage: Usage = Usage()

    @property
    def path(self) -> str:
        return f"{folder(self.session)}/{digest(self.id.encode())}"

    @property
    def heading(self) -> Turn:
        """The turn without its words, as markers are asked about it."""
        return Turn(self.id, "", self.session, self.time, revision=self.revision)

    def texts(self) -> list[str]:
        return [self.prompt or "", *(message.text for message in self.messages)]

    def reworded(self, change: Callable[[str], str]) -> ConversationTurn:
        messages = tuple(message._replace(text=change(message.text)) for message in self.messages)
        return self._replace(prompt=self.prompt and change(self.prompt), messages=messages)

    def local(self, markers: Markers) -> ConversationTurn | None:
        """As it may be kept on this machine."""
        return None if markers.removed(self.heading) else self

    def shared(self, markers: Markers) -> ConversationTurn | None:
        """As others may see it."""
        heading = self.heading
        if markers.removed(heading) or markers.private(heading):
            return None
        messages = []
        times = []
        for message, time in zip(self.messages, self.times, strict=True):
            if message.kind == "steer" or not markers.may_repeat_private(heading, time):
                messages.append(message)
                times.append(time)
        return self._replace(messages=tuple(messages), times=tuple(times))


def folder(session: str) -> str:
    """Where a conversation's turns are, in the private store and in a ref."""
    name = digest(session.encode(errors="replace"))
    return f"{name[:2]}/{name[2:]}"


def encode(turn: ConversationTurn) -> bytes:
    """The turn's file. If that is too large, messages are left out."""
    rows = list(zip(turn.messages, turn.times, strict=True))
    while True:
        body = {
            "version": VERSION,
            "turn": turn.id,
            "session": turn.session,
            "time": turn.time,
            "revision": turn.revision,
            "prompt": turn.prompt,
            "messages": [[message.kind, message.text, time] for message, time in rows],
        }
        if any(message.subagent for message, _ in rows):  # apart, since prov 0.1.0 takes rows of three only
            body["subagents"] = [message.subagent for message, _ in rows]
        if turn.usage.models:
            body["tokens"] = usage_json(turn.usage)
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"
        if len(data) <= SIZE_LIMIT or not rows:
            return data
        del rows[len(rows) // 4 : len(rows) * 3 // 4 + 1]  # a long turn's start and end say the most


def decode(data: bytes | None) -> ConversationTurn | None:
    """None for anything but a well-formed turn of this version."""
    try:
        body = json.loads(data or b"")
        if body["version"] != VERSION:
            return None
        rows = body["messages"]
        subagents = body.get("subagents", [0] * len(rows))
        return ConversationTurn(
            id=checked_text(body["turn"]),
            time=checked(body["time"], float),
            prompt=None if body["prompt"] is None else checked_text(body["prompt"]),
            messages=tuple(
                Message(checked_text(kind), checked_text(text), checked(subagent, int))
                for (kind, text, _), subagent in zip(rows, subagents, strict=True)
            ),
            times=tuple(checked(time, float) for _, _, time in rows),
            session=checked_text(body["session"]),
            revision=checked(body["revision"], int),
            usage=read_usage(body.get("tokens", [])),
        )
    except (BadNote, ValueError, TypeError, LookupError, RecursionError):
        return None


def fullest(versions: Iterable[ConversationTurn | None]) -> ConversationTurn | None:
    """The latest revision, then the one that says most, then the first. It gets the fullest count of tokens."""
    present = [turn for turn in versions if turn]
    if not present:
        return None
    return max(present, key=_fullness)._replace(usage=reduce(fuller, (turn.usage for turn in present)))


def _fullness(turn: ConversationTurn) -> tuple[int, ...]:
    return turn.revision, bool(turn.prompt), len(turn.messages), any(message.subagent for message in turn.messages)


def own(index: Index, sessions: Iterable[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns in the private store: all of them, or those of some sessions. Save nothing while reading."""
    prefixes = [""] if sessions is None else {folder(session) + "/" for session in sessions}
    for prefix in prefixes:
        for _, versions in groupby(index.private.files("turn", prefix), key=itemgetter(0)):
            turn = fullest(decode(data) for _, data in versions)
            if turn:
                yield turn


def fetched(index: Index, sessions: Collection[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns that the team has shared, as far as they have been fetched. One may come twice."""
    for tip in remote_refs.conversation_tips(index.repo).values():
        yield from stored(index, tip, sessions)


def stored(index: Index, tip: str | None, sessions: Iterable[str] | None = None) -> Iterator[ConversationTurn]:
    """The turns in one commit of a conversations ref: all of them, or those of some sessions."""
    if sessions is None:
        blobs = list(refs.files(index.repo, tip).values())
    else:
        blobs = _blobs_in(index, tip, {folder(session) for session in sessions})
    for data in index.repo.objects(blobs, SIZE_LIMIT):
        turn = decode(data)
        if turn:
            yield turn


def _blobs_in(index: Index, tip: str | None, folders: set[str]) -> list[str]:
    if not folders:
        return []
    pathspecs = sorted(folders) if len(folders) < _MOST_FOLDERS else []
    files = refs.files(index.repo, tip, pathspecs)
    return [blob for path, blob in files.items() if path.rpartition("/")[0] in folders]


def staged(db: sqlite3.Connection, turn: str) -> ConversationTurn:
    """A turn as the staging database has it."""
    query = """SELECT time, prompt, session, (SELECT revision FROM markers WHERE turn = ?1 AND kind = 'redacted')
        FROM turns WHERE id = ?1"""
    started, prompt, session, revision = db.execute(query, (turn,)).fetchone()
    query = "SELECT kind, text, subagent, time FROM messages WHERE turn = ? ORDER BY time, rowid"
    rows = db.execute(query, (turn,)).fetchall()
    subagents = dict.fromkeys(subagent for _, _, subagent, _ in rows if subagent)
    numbers = {subagent: number for number, subagent in enumerate(subagents, 1)}
    messages = tuple(Message(kind, text, numbers.get(subagent, 0)) for kind, text, subagent, _ in rows)
    times = tuple(round(time, 3) for *_, time in rows)
    return ConversationTurn(
        turn, started, prompt, messages, times, session, revision or 0, staged_usage.of_turn(db, turn)
    )


def read(index: Index, session: str, shared_only: bool = False) -> list[ConversationTurn]:
    """A conversation, oldest turn first. With `shared_only`, it holds nothing that must stay on this machine."""
    return read_several(index, [session], shared_only)


def read_several(index: Index, sessions: Collection[str], shared_only: bool) -> list[ConversationTurn]:
    """As `read`, for the turns of many conversations. One that a fork repeats comes once for each."""
    db = staging.connect(index.repo)
    markers = index.markers() | Markers.staged(db)
    versions: dict[tuple[str, str], list[ConversationTurn | None]] = defaultdict(list)
    for turn in own(index, sessions):
        versions[turn.session, turn.id].append(turn)
    for turn in fetched(index, sessions):
        versions[turn.session, turn.id].append(turn.shared(markers))
    query = f"SELECT session, id FROM turns WHERE session IN {EACH}"
    for session, name in db.execute(query, (each(sessions),)).fetchall():
        versions[session, name].append(staged(db, name))
    db.close()

    turns = []
    for whole in filter(None, map(fullest, versions.values())):
        allowed = whole.shared(markers) if shared_only else whole.local(markers)
        if allowed and any(allowed.texts()):
            turns.append(allowed)
    return sorted(turns, key=lambda turn: (turn.time, turn.id))


def write(index: Index, db: sqlite3.Connection) -> list[str]:
    """Keep each conversation in a staging database, up to its last turn that a note names. Returns the turns written.

    It starts no process unless a turn is new or has grown.
    """
    rows = db.execute("SELECT id, session, time FROM turns").fetchall()
    last_noted = index_queries.latest_times(index, [name for name, _, _ in rows])
    # By session and turn, a number that grows with its messages, tokens and cost, as it was when last written.
    sizes = {session: json.loads(index.meta("conversation " + session, "{}")) for session in last_noted}
    grown: dict[str, str] = {}  # each turn's session
    for name, session, time in rows:
        if session not in last_noted or time > last_noted[session] + _ROUNDING:
            continue
        (size,) = db.execute("SELECT count(*) FROM messages WHERE turn = ?", (name,)).fetchone()
        size += sum(tokens.total + tokens.cost for tokens in staged_usage.of_turn(db, name).models)
        if sizes[session].get(name) != size:
            sizes[session][name] = size
            grown[name] = session
    if not grown or not index.writable:
        return []
    written = _save_staged(index, db, grown)
    with index.writing():
        for session in set(grown.values()):
            index.set_meta("conversation " + session, json.dumps(sizes[session]))
    return written


def _save_staged(index: Index, db: sqlite3.Connection, turns: Iterable[str]) -> list[str]:
    from prov.store import note_writer  # it loads the redactor, which a query that only reads does without

    markers = Markers.staged(db)
    if (markers | index.markers()).since(index.markers()):
        note_writer.save(index, {}, markers)  # a private turn may have changed no line, so no note brought its marker
    redact = note_writer.redaction(index.repo)
    return save(index, (staged(db, name).reworded(redact) for name in turns))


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
                old_files = index.private.versions("turn", new.path)
                turn = fullest([new, *map(decode, old_files)]) or new
                data = _file_to_keep(turn, markers, foreign)
                new_files = [data] if data else []
                if new_files != old_files:
                    files[new.path] = data
                    changed.append(new.id)
            index.private.replace("turn", files)
    return changed


def _file_to_keep(turn: ConversationTurn, markers: Markers, foreign: Markers | None) -> bytes | None:
    allowed = turn.shared(foreign) if foreign else turn
    if not allowed or not any(allowed.texts()):
        return None
    kept = allowed.local(markers)
    return encode(kept) if kept else None


def apply_markers(index: Index, sessions: Iterable[str], foreign: Markers | None = None) -> list[str]:
    """Apply the markers afresh to the stored turns of some sessions. Returns those that changed."""
    return save(index, list(own(index, sessions)), foreign)
