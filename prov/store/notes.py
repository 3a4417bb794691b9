"""Notes, in their ref and in the private store: finding them and reading them.

`note_writer` is the one path that writes them. Every query comes through here, so it loads the importer only at need.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cache, partial, reduce
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from prov.git import refs
from prov.git.repo import Repo
from prov.store import copies, remote_refs, state
from prov.store.index import Index
from prov.store.index_rows import AWAITED
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_json import decode_all
from prov.store.note_merge import merge

if TYPE_CHECKING:
    from prov.store.imported import Importer

SHARED = "refs/notes/prompts"
PRIVATE = "private"  # stands for the private store, wherever a ref is named
OWN = (SHARED, PRIVATE)
GIT_AI = "refs/notes/ai"  # only ever read
INDEXED = (*OWN, GIT_AI)
MESSAGE = "Update prov's notes"
MARKERS_SIZE_LIMIT = 8 * SIZE_LIMIT  # one note holds the whole team's markers
BATCH = 2000  # notes that are held in memory at once


class Entry(NamedTuple):
    """Where a ref has a note."""

    path: str
    blob: str  # in the private store, a digest


class Stored(NamedTuple):
    """What is kept under a commit's id: its note, and any that git has copied there from other commits."""

    note: Note | None
    copies: list[Note]


# Where notes are


def fanned_out(oid: str, depth: int = 1) -> str:
    """The path of an object's note, below `depth` folders of two digits."""
    folders = [oid[at : at + 2] for at in range(0, 2 * depth, 2)]
    return "/".join([*folders, oid[2 * depth :]])


def annotated(path: str) -> str | None:
    """The object that a file of a notes ref is about, at any depth of fan-out."""
    oid = path.replace("/", "")
    is_id = len(oid) in (40, 64) and not oid.strip("0123456789abcdef")
    return oid if is_id else None


def markers_object(repo: Repo) -> str:
    """The object whose note holds the markers: the empty tree, which every repository has."""
    return refs.empty_tree(repo)


def differing(repo: Repo, old: str | None, new: str | None) -> dict[str, Entry]:
    """By object, the notes that the commit `new` of a notes ref has, and `old` has not. None stands for no commit."""
    found = {}
    for path, blob in refs.changed_files(repo, old, new):
        oid = annotated(path)
        if oid and blob:
            found[oid] = Entry(path, blob)
    return found


def on_remotes(repo: Repo) -> set[str]:
    """The commits that have a note on a remote, as far as is known without asking."""
    return {oid for tip in remote_refs.notes_tips(repo).values() for oid in differing(repo, None, tip)}


def entries(index: Index, oid: str, among: Container[str] = OWN) -> dict[str, Entry]:
    """For each ref that has a note on `oid`, where it is."""
    rows = index.db.execute("SELECT ref, path, blob FROM entries WHERE oid = ?", (oid,))
    return {ref: Entry(path, blob) for ref, path, blob in rows if ref in among}


def holders(index: Index, blob: str) -> list[str]:
    """The commits whose shareable note is this very blob."""
    return [oid for (oid,) in index.db.execute("SELECT oid FROM entries WHERE blob = ? AND ref = ?", (blob, SHARED))]


def noted(index: Index) -> list[str]:
    """Every commit that has a note."""
    return [oid for (oid,) in index.db.execute("SELECT oid FROM notes")]


# Reading them


def read(repo: Repo, oid: str, data: bytes | None) -> Note:
    """A commit's note in someone else's notes ref. Raises BadNote."""
    versions = _decoded(data)
    if len(versions) > 1:
        versions, _ = copies.partition(repo, oid, versions)
    return reduce(merge, versions) if versions else Note({}, {}, {})


def _decoded(data: bytes | None) -> list[Note]:
    if data is None:
        raise BadNote(f"it is missing, or larger than {SIZE_LIMIT >> 20} MB")
    return decode_all(data)


def load(
    index: Index, commits: Iterable[str], skipped: dict[str, str] | None = None, indexing: bool = False
) -> Iterator[tuple[str, Note | None]]:
    """Each commit's note, its private part included. Unreadable ones are left out, with the reason in `skipped`.

    git-ai's notes are taken in only for `indexing`, so that they are never copied into prov's refs.
    """
    for commit, stored in load_stored(index, commits, skipped, indexing=indexing):
        yield commit, stored.note


def load_stored(
    index: Index, commits: Iterable[str], skipped: dict[str, str] | None = None, indexing: bool = False
) -> Iterator[tuple[str, Stored]]:
    """As `load`, with the notes that git has copied from other commits kept apart."""
    remaining = iter(commits)
    among = INDEXED if indexing else OWN
    while batch := {commit: entries(index, commit, among) for commit in islice(remaining, BATCH)}:
        yield from _Batch(index, batch, {} if skipped is None else skipped).load(indexing)


class _Batch:
    """Reads the notes of many commits with one git process. `entries` has them by commit, and then by ref."""

    def __init__(self, index: Index, entries: dict[str, dict[str, Entry]], skipped: dict[str, str]) -> None:
        self._index = index
        self._entries = entries
        self._skipped = skipped
        self._importer: Callable[[], Importer] = cache(partial(_importer, index.repo, list(entries)))
        in_git = [entry.blob for by_ref in entries.values() for ref, entry in by_ref.items() if ref != PRIVATE]
        self._blobs = index.repo.objects(in_git, SIZE_LIMIT)

    def load(self, indexing: bool) -> Iterator[tuple[str, Stored]]:
        for commit in self._entries:
            yield commit, self._stored(commit, indexing)

    def _stored(self, commit: str, indexing: bool) -> Stored:
        own: list[Note] = []
        copied: list[Note] = []
        is_imported = False
        for ref, entry in self._entries[commit].items():
            data = self._next_content(ref, commit)
            try:
                if data and (ref == GIT_AI or _is_version_1(data)):
                    own.append(self._importer().read(commit, data, git_ai=ref == GIT_AI))
                    is_imported = True
                else:
                    its_own, others = self._own_and_copied(commit, entry.blob, _decoded(data))
                    own += its_own
                    copied += others
            except BadNote as error:
                self._skipped[commit] = str(error)
        if not own:
            return Stored(None, copied)
        note = reduce(merge, own)
        if indexing and is_imported and not note.authored:
            note = note._replace(authored=AWAITED)
        return Stored(note, copied)

    def _next_content(self, ref: str, commit: str) -> bytes | None:
        if ref == PRIVATE:
            return b"\n".join(self._index.private.versions("note", commit))
        return next(self._blobs)

    def _own_and_copied(self, commit: str, blob: str, versions: list[Note]) -> tuple[list[Note], list[Note]]:
        """Checking takes git, so it is done only where notes are joined, or one is there twice."""
        query = "SELECT 1 FROM entries WHERE blob = ? AND oid != ?"
        is_repeated = self._index.db.execute(query, (blob, commit)).fetchone()
        if len(versions) > 1 or is_repeated:
            return copies.partition(self._index.repo, commit, versions)
        return versions, []


def _is_version_1(data: bytes) -> bool:
    """Whether a note is mattfogel/prov's, which shares the ref."""
    if data.startswith(b'{"version":2,'):
        return False
    return bool(re.search(rb'[{,]\s*"version"\s*:\s*1\s*[,}]', data))


def _importer(repo: Repo, commits: list[str]) -> Importer:
    from prov.store.imported import Importer

    return Importer(repo, commits)


def warn(repo: Repo, skipped: Mapping[str, str]) -> list[str]:
    """One warning for all the notes that could not be read. `skipped` has the reason for each."""
    if not skipped:
        return []
    commit, reason = next(iter(skipped.items()))
    warning = f"skipped the note of {commit[:12]} ({reason})"
    if len(skipped) > 1:
        warning += f", and {len(skipped) - 1:,} more"
    state.log_error(repo, warning)
    return [warning]
