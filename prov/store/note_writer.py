"""The one path that writes notes. It redacts each, and splits it into what may be shared and what stays private."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from itertools import islice

from prov.git import refs
from prov.git.repo import Repo
from prov.privacy.redact import Redactor
from prov.store import erasure_log, index_queries, indexing, notes, state
from prov.store.index import Index
from prov.store.lock import locked
from prov.store.markers import Markers
from prov.store.note import SIZE_LIMIT, Note
from prov.store.note_json import encode
from prov.store.note_merge import merge

_CUT_TEXT = 500  # characters that are kept of each text, in a note that is too large


def save(
    index: Index, given: Mapping[str, Note | None], markers: Markers | None = None, replace: bool = False
) -> list[str]:
    """Merge notes, by commit, and markers into the store. Returns the commits whose notes changed.

    With `replace`, a note overwrites the one that is there, and None deletes it. New markers apply to older notes too.
    """
    with locked(index.repo):
        indexing.refresh(index)
        before = index.markers()
        markers = before | (markers or Markers())
        draft = _Draft(index, markers, new_markers=Markers(markers.since(before)))
        commits = [*given, *(marked(index, before, markers) - given.keys())]
        skipped: dict[str, str] = {}
        for commit, old in notes.load(index, commits, skipped):
            if replace:
                draft.replace(commit, given.get(commit, old), old)
            elif commit not in skipped:  # perhaps a newer prov wrote it
                draft.merge(commit, given.get(commit, old), old)
        changed = list(draft.changed)
        draft.write()
        indexing.refresh(index)
    return changed


def marked(index: Index, before: Markers, markers: Markers) -> set[str]:
    """The commits that new markers may concern."""
    new = Markers(markers.since(before))
    if not new.all:
        return set()
    found = {use.commit for use in index_queries.uses_of_sessions(index, new.sessions())}
    found |= index_queries.commits_of_turns(index, [marker.turn for marker in new])
    # The index has only the turns that wrote lines. A later prov's note may hold others.
    for commit, note in notes.load(index, index.flagged("unknown fields")):
        if note and new.without_unknown_fields(note) is not note:
            found.add(commit)
    return found


def redaction(repo: Repo) -> Callable[[str], str]:
    """What is done to words as they are stored. A bad pattern must not erase those that are already kept."""
    redactor = Redactor(repo)
    if redactor.problem():
        return lambda text: text
    return redactor


class _Draft:
    """The files that one `save` changes. `markers` are all that there are, the `new_markers` included."""

    def __init__(self, index: Index, markers: Markers, new_markers: Markers) -> None:
        self.changed: dict[str, None] = {}  # the commits, in order
        self._index = index
        self._markers = markers
        self._new_markers = new_markers
        self._redact = cache(redaction(index.repo))
        self._shared: dict[str, bytes | None] = {}  # by path
        self._private: dict[str, bytes | None] = {}  # by commit

    def replace(self, commit: str, note: Note | None, old: Note | None) -> None:
        self._plan_erasure(old)
        self._put(commit, note and self._cleaned(note))

    def merge(self, commit: str, note: Note | None, old: Note | None) -> None:
        if not (note and old):
            self.replace(commit, note, old)
            return
        self._plan_erasure(old)
        if note is not old:
            note = merge(note, old)
        note = self._cleaned(note)
        if _only_imported(note, old) and self._markers.shared(note) == note:
            return  # another tool's note stays in its own format
        self._put(commit, note)

    def _plan_erasure(self, old: Note | None) -> None:
        if old and self._new_markers.shared(self._new_markers.without_unknown_fields(old)) is not old:
            erasure_log.add(self._index.repo)  # the ref's history holds words that have now been taken back

    def _cleaned(self, note: Note) -> Note:
        note = self._new_markers.without_unknown_fields(note)
        return self._markers.local(note).reworded(self._redact)

    def _put(self, commit: str, note: Note | None) -> None:
        """The private store has the whole note, where that differs from what may be shared."""
        whole = None
        shared = None
        if note:
            whole = _encode_within_limit(self._index.repo, note)
            shared = _encode_within_limit(self._index.repo, self._markers.shared(note))
        self._put_shared(commit, shared)
        self._put_private(commit, None if whole == shared else whole)

    def _put_shared(self, oid: str, data: bytes | None) -> None:
        entry = notes.entries(self._index, oid).get(notes.SHARED)
        old_blob = entry.blob if entry else None
        new_blob = refs.blob_id(data, len(oid)) if data else None
        if new_blob == old_blob:
            return
        if entry:
            self._shared[entry.path] = None  # it may be at another depth
        if data:
            self._shared[notes.fanned_out(oid)] = data
        self.changed[oid] = None

    def _put_private(self, commit: str, data: bytes | None) -> None:
        has_private = notes.PRIVATE in notes.entries(self._index, commit)
        old_versions = self._index.private.versions("note", commit) if has_private else []
        new_versions = [data] if data else []
        if new_versions != old_versions:
            self._private[commit] = data
            self.changed[commit] = None

    def write(self) -> None:
        """In an order in which a kill loses no private word, and leaves no marker that the notes have yet to obey."""
        repo = self._index.repo
        private = self._index.private
        holder = notes.markers_object(repo) if self._markers.all else ""
        markers_note = self._markers.encode()
        if holder:
            self._put_shared(holder, markers_note)
        private.replace("note", self._private)
        if self._shared:
            tip = indexing.indexed_tips(self._index).get(notes.SHARED)
            parents = [tip] if tip else []
            refs.commit_files(repo, notes.SHARED, parents, self._shared, notes.MESSAGE)
        # With their own copy of the markers, private words stay private whatever becomes of the ref.
        if holder and private.versions("note", holder) != [markers_note]:
            private.replace("note", {holder: markers_note})


def _only_imported(note: Note, old: Note) -> bool:
    """Whether `old` is a version 1 note, to which `note` adds no line and from which it takes no word."""
    is_version_1 = bool(old.files) and not any(file.blob or file.renamed for file in old.files.values())
    return is_version_1 and note.files == old.files and note.turns == old.turns and note.calls == old.calls


def _encode_within_limit(repo: Repo, note: Note) -> bytes:
    """The note within the size limit, since one blob that a host refuses would block every later push."""
    data = encode(note)
    if len(data) <= SIZE_LIMIT:
        return data
    state.log_error(repo, f"a note passed {SIZE_LIMIT >> 20} MB, so its fingerprints were left out and its words cut")
    note = note.without_unknown()
    note = note._replace(files={path: file.without_fingerprints() for path, file in note.files.items()})
    note = note.reworded(lambda text: text[:_CUT_TEXT])
    data = encode(note)
    while len(data) > SIZE_LIMIT:
        first_half = dict(islice(note.files.items(), len(note.files) // 2))
        note = note._replace(files=first_half, complete=False)
        data = encode(note)
    return data
