"""Builds what is shared apart from the local refs: the remote's own tip, plus what it may have."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from prov.git import history, refs
from prov.git.repo import Repo
from prov.store import backfilled, conversations, index_queries, notes
from prov.store.conversations import ConversationTurn
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, BadNote, Note, Quote
from prov.store.note_json import decode_all, encode
from prov.store.note_merge import merge
from prov.store.remote_refs import Copies
from prov.store.shareable import Shareable
from prov.sync import received
from prov.sync.gate import Gate, Held, note_texts, turn_texts
from prov.sync.incoming import markers_note


class Plan:
    """What to change in one of the remote's refs."""

    def __init__(self) -> None:
        self.files: dict[str, bytes | str | None] = {}  # by path: new content, the id of a blob, or None to delete
        self.sent: dict[str, str] = {}  # the path of each commit's note, or of each turn
        self.held: list[Held] = []
        self.waiting: set[str] = set()  # commits that the code's remote lacks
        self.withheld: set[str] = set()  # other people's commits, whose notes came from another remote
        self.deferred: set[str] = set()  # commits whose notes have gained by a backfill, which waits for `prov push`
        self.markers = 0  # how many are sent

    def contents(self, repo: Repo) -> Iterator[tuple[str, bytes | None]]:
        """Each commit or turn that is sent, with its file; None if that is deleted."""
        values = {name: self.files[path] for name, path in self.sent.items()}
        blobs = repo.objects([value for value in values.values() if isinstance(value, str)])
        for name, value in values.items():
            yield name, next(blobs) if isinstance(value, str) else value


# Notes


def versions(data: bytes | None) -> list[Note]:
    """The notes in a blob: one, several that git has joined, or none if it is another tool's or a newer prov's."""
    try:
        return decode_all(data or b"")
    except BadNote:
        return []


def own_format(data: bytes | None) -> Note | None:
    """The note in a blob, if it holds exactly one that this prov can read."""
    found = versions(data)
    return found[0] if len(found) == 1 else None


def of_notes(
    index: Index,
    copies: Copies,
    tip: str | None,
    code: Collection[str],
    gate: Gate | None = None,
    drop: Collection[str] = (),
    by_hand: bool = False,
) -> Plan:
    """What to add to the notes at `tip` of the remote with these `copies`, given the tips that the code's remote has.

    The remote's notes of the commits in `drop` are replaced by the local ones, or else deleted. Only a push
    `by_hand` sends what a backfill has added to the notes that are there.
    """
    planner = _NotesPlanner(index, tip, gate, drop)
    if not by_hand:
        planner.defer_backfilled()
    planner.withhold_received(copies)
    planner.add_notes(code)
    planner.add_deletions()
    planner.add_markers()
    return planner.plan


class _NotesPlanner:
    def __init__(self, index: Index, tip: str | None, gate: Gate | None, drop: Collection[str]) -> None:
        repo = index.repo
        self.plan = Plan()
        self._index = index
        self._gate = gate
        self._drop = drop
        self._markers = index.markers()
        local_tip = refs.tip(repo, notes.SHARED)
        self._holder = notes.markers_object(repo)
        # Each side's notes, where the two differ.
        self._local = notes.differing(repo, tip, local_tip)
        self._remote = notes.differing(repo, local_tip, tip)
        self._public_file = markers_note(repo, tip) if self._holder in self._local else self._markers.encode()
        self._public = _readable_markers(self._public_file)
        self._unpublished = Markers(self._markers.since(self._public or Markers()))
        self._public_quotes: dict[str, tuple[Quote, ...]] = {}  # for each call of the deferred notes

    def defer_backfilled(self) -> None:
        """Keep the remote's version of those notes, and of their calls' quotes, which a rewritten commit has too."""
        repo = self._index.repo
        self.plan.deferred = backfilled.read(repo) & self._local.keys() & self._remote.keys()
        for data in repo.objects([self._remote[oid].blob for oid in self.plan.deferred], SIZE_LIMIT):
            for note in versions(data):
                self._public_quotes |= {name: call.quotes for name, call in note.calls.items()}

    def withhold_received(self, copies: Copies) -> None:
        """Pass on no note that someone else has shared on another remote. They chose its readers."""
        repo = self._index.repo
        lacking = self._local.keys() - self._remote.keys()
        foreign = lacking & received.from_others(repo, copies) if lacking else set()
        if foreign:
            me = refs.committer_email(repo)
            own = {commit.id for commit in history.commits(repo, foreign).values() if commit.author_email == me}
            self.plan.withheld = foreign - own

    def add_notes(self, code: Collection[str]) -> None:
        repo = self._index.repo
        changed = [oid for oid in self._local if self._is_changed(oid)]
        # A note that the remote has stays up to date, even when a squash has left its commit on no branch.
        new = set(changed) - self._remote.keys()
        self.plan.waiting = new - self.plan.withheld - history.contained(repo, new, code)
        staying = self.plan.waiting | self.plan.withheld
        due = [oid for oid in changed if oid not in staying]

        shareable = Shareable(self._index, self._markers, unpushed=staying.intersection)
        blobs = [side[oid].blob for oid in due for side in (self._local, self._remote) if oid in side]
        contents = repo.objects(blobs, SIZE_LIMIT)
        for oid in due:
            local_data = next(contents)
            remote_data = next(contents) if oid in self._remote else None
            self._add_note(oid, local_data, remote_data, shareable)

    def _is_changed(self, oid: str) -> bool:
        """Not if the note has only moved to another depth of fan-out."""
        if oid == self._holder:
            return False
        return oid not in self._remote or self._remote[oid].blob != self._local[oid].blob

    def _add_note(self, oid: str, local_data: bytes | None, remote_data: bytes | None, shareable: Shareable) -> None:
        local = own_format(local_data)
        if not local:
            return  # another tool's, or a newer prov's
        old = None
        if oid in self._remote and oid not in self._drop:
            remote_versions = versions(remote_data)
            if not remote_versions:
                return  # likewise
            # Notes that git joined on the remote have been sorted out here, so the local note replaces them.
            if len(remote_versions) == 1:
                old = remote_versions[0]

        local = shareable.note(self._with_public_quotes(local))
        if old and oid in self.plan.deferred:
            local = _with_redactions_of(old, local)
        note = self._to_send(oid, local, old)
        if not note:
            return
        content = encode(note)
        if len(content) > SIZE_LIMIT or (old and content == encode(old)):
            return
        self._put(oid, self._local[oid].blob if content == local_data else content)
        self.plan.sent[oid] = notes.fanned_out(oid)

    def _with_public_quotes(self, note: Note) -> Note:
        calls = dict(note.calls)
        for name in calls.keys() & self._public_quotes.keys():
            calls[name] = calls[name]._replace(quotes=self._public_quotes[name])
        return note._replace(calls=calls)

    def _to_send(self, oid: str, local: Note, old: Note | None) -> Note | None:
        """What the remote's note, `old`, is to become."""
        note = self._allowed(merge(old, local) if old else local)
        held = self._gate.stops(oid, note_texts(note), public=note_texts(old)) if self._gate else None
        if not held:
            return note
        self.plan.held.append(held)
        return self._allowed(old) if old else None  # a removal is never held back

    def _allowed(self, note: Note) -> Note:
        return self._markers.shared(self._unpublished.without_unknown_fields(note))

    def add_deletions(self) -> None:
        for oid in (self._remote.keys() & self._drop) - self.plan.sent.keys():
            self._put(oid, None)

    def add_markers(self) -> None:
        """Those of conversations with a shared note. The others stay here, since even they tell when someone worked."""
        uses = index_queries.uses_of_sessions(self._index, self._unpublished.sessions())
        staying = self.plan.waiting | self.plan.withheld
        shared_sessions = {use.session for use in uses if use.commit not in staying}
        going = Markers(marker for marker in self._unpublished if marker.session in shared_sessions)
        if not going.all:
            return
        self.plan.markers = len(going.all)
        if self._public:
            self._put(self._holder, (self._public | going).encode(replacing=self._public_file))
        else:
            self._put(self._holder, going.encode())

    def _put(self, oid: str, content: bytes | str | None) -> None:
        if oid in self._remote:
            self.plan.files[self._remote[oid].path] = None  # it may be at another depth
        self.plan.files[notes.fanned_out(oid)] = content


def _with_redactions_of(old: Note, local: Note) -> Note:
    """`old`, with nothing of `local` but the turns that have been redacted since."""
    in_both = old.turns.keys() & local.turns.keys()
    turns = {name: local.turns[name] for name in in_both if local.turns[name].revision > old.turns[name].revision}
    calls = {name: call for name, call in local.calls.items() if name in old.calls and call.turn in turns}
    return old._replace(turns=old.turns | turns, calls=old.calls | calls)


def _readable_markers(data: bytes) -> Markers | None:
    try:
        return Markers.decode(data)
    except BadNote:
        return None


# Conversations


def of_conversations(index: Index, tip: str | None, unsent: Collection[str], share: bool, gate: Gate) -> Plan:
    """What to change in the remote's conversations. Unless the user has chosen to `share`, only removals.

    `unsent` are the commits whose notes stay here.
    """
    plan = Plan()
    markers = index.markers()
    for turn in conversations.stored(index, tip, markers.sessions()):
        allowed = turn.shared(markers)
        if allowed != turn:
            _put_turn(plan, turn, allowed)

    remote_blobs = refs.files(index.repo, tip)
    changed = _changed_turns(index, markers, remote_blobs, share=share)
    shareable = Shareable(index, markers, unpushed=set(unsent).intersection)
    for turn, old in _with_remote_versions(index.repo, changed, remote_blobs):
        if old:
            is_due = share or turn.revision > old.revision
        else:
            is_due = share and shareable.led_to_pushed_work(turn.session, turn.time)
        if is_due:
            _add_turn(plan, turn, old, markers, gate)
    return plan


def _changed_turns(
    index: Index, markers: Markers, remote_blobs: Mapping[str, str], share: bool
) -> list[ConversationTurn]:
    """The stored turns, as others may see them, that differ from the remote's. Unless `share`, only those it has."""
    id_length = len(refs.empty_tree(index.repo))
    changed = []
    for whole in conversations.own(index):
        if not share and whole.path not in remote_blobs:
            continue
        allowed = whole.shared(markers)
        if allowed and remote_blobs.get(whole.path) != refs.blob_id(conversations.encode(allowed), id_length):
            changed.append(allowed)
    return changed


def _with_remote_versions(
    repo: Repo, turns: list[ConversationTurn], remote_blobs: Mapping[str, str]
) -> Iterator[tuple[ConversationTurn, ConversationTurn | None]]:
    contents = repo.objects([remote_blobs[turn.path] for turn in turns if turn.path in remote_blobs], SIZE_LIMIT)
    for turn in turns:
        if turn.path not in remote_blobs:
            yield turn, None
            continue
        old = conversations.decode(next(contents))
        if old:  # a newer prov's is left as it is
            yield turn, old


def _add_turn(plan: Plan, turn: ConversationTurn, old: ConversationTurn | None, markers: Markers, gate: Gate) -> None:
    new = conversations.fullest([old and old.shared(markers), turn.shared(markers)])
    if not new or new == old:
        return
    held = gate.stops(turn.id, turn_texts(new), public=turn_texts(old))
    if held:
        plan.held.append(held._replace(place="conversation"))
    else:
        _put_turn(plan, turn, new)


def _put_turn(plan: Plan, turn: ConversationTurn, new: ConversationTurn | None) -> None:
    plan.files[turn.path] = conversations.encode(new) if new else None
    plan.sent[turn.id] = turn.path
