"""Takes a contributor's notes from their fork. Anyone can write there, so a note may speak only of its own commit.

Left behind are the notes of other commits, the conversations, and the markers, which could take the team's words away.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from prov.errors import ProvError
from prov.git import history
from prov.git.history import Commit
from prov.git.remote import Remote
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.match.diff import Diff
from prov.match.text import key
from prov.store import indexing, note_writer, notes
from prov.store.index import Index
from prov.store.markers import Markers
from prov.store.note import SHORT_ID, SIZE_LIMIT, BadNote, File, Note
from prov.sync import incoming, remotes, transfer

_TOTAL_LIMIT = 8 * SIZE_LIMIT  # bytes of notes, for one pull request


def has_notes(repo: Repo, name: str, attended: bool = False) -> bool:
    try:
        return bool(Remote(repo, name, "fetch", attended=attended).tips(notes.SHARED))
    except GitError as error:
        raise transfer.FetchError(name, error) from None


def fetch(index: Index, name: str, commits: Collection[str], attended: bool = False) -> list[str]:
    """Bring the remote's notes of those of these commits that have none here. Returns warnings."""
    repo = index.repo
    warnings = indexing.refresh(index)
    wanted = [oid for oid in commits if not notes.entries(index, oid)]
    if not wanted or not has_notes(repo, name, attended):
        return warnings
    skipped: dict[str, str] = {}
    with transfer.alone(repo):
        try:
            tip = Remote(repo, name, "fetch", attended=attended).fetch(notes.SHARED, transfer.SCRATCH)
        except GitError as error:
            raise transfer.FetchError(name, error) from None
        offered = dict(_read(repo, name, tip, wanted, skipped))
    noted = list(history.commits(repo, offered).values())
    paths = {path for note in offered.values() for path in note.files}
    taken = {}
    for commit, by_parent in zip(noted, history.diffs(repo, noted, paths.__contains__, as_blame=True), strict=True):
        taken[commit.id] = _with_known_words(index, _confined(offered[commit.id], commit, by_parent))
    note_writer.save(index, taken)
    return warnings + notes.warn(repo, skipped)


def _read(repo: Repo, name: str, tip: str, commits: list[str], skipped: dict[str, str]) -> Iterator[tuple[str, Note]]:
    """Each note, less what the contributor has taken back. They are looked up by path, since the tree may be vast."""
    try:
        markers = Markers.decode(incoming.markers_note(repo, tip))
    except BadNote as error:
        raise ProvError(f"took no notes from {remotes.shown(name)}: their markers are unreadable ({error})") from None
    places = [(oid, place) for oid in commits for place in incoming.places(tip, oid)]
    contents = repo.objects([place for _, place in places], SIZE_LIMIT, large=b"too large")
    total = 0
    for (oid, _), data in zip(places, contents, strict=True):
        if not data:
            continue
        total += len(data)
        if total > _TOTAL_LIMIT:
            raise ProvError(f"took no notes from {remotes.shown(name)}: they are over {_TOTAL_LIMIT >> 20} MB")
        try:
            yield oid, markers.shared(notes.read(repo, oid, data).without_unknown())
        except BadNote as error:
            skipped[oid] = str(error)


def _confined(note: Note, commit: Commit, by_parent: list[list[Diff]]) -> Note:
    """The note, as far as it is about what its commit changed. All that can be read from the commit is."""
    files = {}
    first, *others = [{diff.path: diff for diff in diffs} for diffs in by_parent]
    for path in note.files.keys() & first.keys():
        if all(path in other for other in others):
            files[path] = _confined_file(note.files[path], first[path], [other[path] for other in others])
    parent = commit.parents[0][:SHORT_ID] if commit.parents else ""
    return note._replace(files=files, authored=commit.authored, parent=parent, sources=()).pruned()


def _confined_file(file: File, diff: Diff, against_other_parents: list[Diff]) -> File:
    added = diff.added()
    new = set(added).intersection(*(other.added() for other in against_other_parents))
    marks = {}
    for number, mark in file.marks().items():
        if number in new:
            marks[number] = mark._replace(key=key(added[number]) if mark.key else 0, kept="")
    removed = diff.removed()
    removals = tuple(each for each in file.removals if all(number in removed for number in each.numbers))
    renamed = diff.old_path if file.renamed and diff.old_path != diff.path else ""
    return File.of(marks, diff.blob, renamed)._replace(removals=removals)


def _with_known_words(index: Index, note: Note) -> Note:
    """A turn or a call that is known here keeps its words. A fuller copy would replace them in every answer."""
    calls = {name: index.call(name) or call for name, call in note.calls.items()}
    turns = {call.turn: index.turn(call.turn) or note.turns[call.turn] for call in calls.values()}
    return note._replace(turns=turns, calls=calls)
