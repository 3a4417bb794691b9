"""The removals that other commits' notes give a change. Any clone has this much.

A note numbers its removed lines in its own commit's parent. They are found again through that text where git still has
it, and otherwise by their fingerprints.
"""

from __future__ import annotations

from collections.abc import Iterator

from prov.attribution.candidates.notes import NotedFile
from prov.attribution.candidates.older_notes import OlderNotes
from prov.attribution.changeset import Changeset
from prov.attribution.git_state import GitState
from prov.attribution.removals.deleted import DeletedLines, read
from prov.git import history
from prov.store import index_queries
from prov.store.index import Header
from prov.store.note import Removal
from prov.tuning import DISTINCTIVE, MOST_NOTES, MOST_OF_A_NOTE

Located = dict[Removal, list[int]]  # the numbers that each removal's lines have now


class NotedRemovals:
    def __init__(self, change: Changeset, older: OlderNotes) -> None:
        self.change = change
        self.index = change.index
        self._older = older
        self._git = GitState(change.index)
        self._sources = change.sources or change.unannounced_sources

    def from_rewritten(self, deleted: DeletedLines) -> None:
        """Take what the commits that were amended, rebased or picked into this one had deleted."""
        if not deleted.unexplained():
            return
        for header in sorted(self._sources, key=lambda each: (-each.authored, -each.id)):
            for noted in self.files_of(header, deleted):
                later_versions = self._later_versions(noted)
                for removal, numbers in locate(deleted, noted).items():
                    deleted.give(numbers, removal.call, deleted.still_in(later_versions, numbers))

    def files_of(self, header: Header, deleted: DeletedLines) -> Iterator[NotedFile]:
        """A note's removals from the file, under either of its names."""
        for path in dict.fromkeys((deleted.path, deleted.diff.old_path)):
            file = self.index.files(header.id, path).get(path)
            if file and file.removals:
                yield NotedFile(header, path, file)

    def _later_versions(self, noted: NotedFile) -> list[set[int]]:
        """The file's keys in the commits that came after this one, and have gone into the change with it."""
        later = self._squashed_after(noted.header) | self._amended_from(noted.header)
        return [set(text.keys) for text in self._git.texts([f"{commit}:{noted.path}" for commit in later])]

    def _squashed_after(self, header: Header) -> set[str]:
        sources = self.change.source_ids
        if len(sources) < 2:
            return set()
        return set(history.ids(self.index.repo, [*sources, "^" + header.commit], "--ancestry-path")) & set(sources)

    def _amended_from(self, header: Header) -> set[str]:
        """Where no hook has named the sources, each version of the original commit is among them."""
        alike = {
            other.commit
            for other in self.change.unannounced_sources
            if other.id > header.id and other.parent == header.parent
        }
        return alike - history.ancestors(self.index.repo, alike, self.change.first_parent)

    def from_unlinked(self, deleted: DeletedLines) -> None:
        """Take what a branch had deleted, if a host has squashed or rebased it into this change."""
        if not deleted.unexplained():
            return
        for noted in self._unlinked(deleted):
            may_be_here = self._older.is_same_work(noted) or self._is_mostly_here(deleted, noted)
            if may_be_here and not self._is_in_history(noted):
                for removal, numbers in locate(deleted, noted).items():
                    self._give_unless_undone(deleted, removal.call, numbers)

    def _unlinked(self, deleted: DeletedLines) -> list[NotedFile]:
        """The older notes with removals from the file, newest first. This commit's earlier versions are not."""
        commit = self.change.commit
        linked = {header.id for header in self._sources}
        found = []
        for path in dict.fromkeys((deleted.path, deleted.diff.old_path)):
            for note, file in index_queries.removals_from(self.index, path, commit.committed, MOST_NOTES):
                header = self.index.header(note)
                if header.commit != commit.id and note not in linked and not self.is_rewritten(header):
                    found.append(NotedFile(header, path, file))
        return [noted for noted in found if noted.header.id not in self._older.successors]

    def is_rewritten(self, header: Header) -> bool:
        """Whether a note's commit is known to be an earlier version of this one, however many amends ago."""
        change = self.change
        if header in self._sources:
            return True
        return bool(change.sources) and header.authored == change.commit.authored

    def _is_in_history(self, noted: NotedFile) -> bool:
        """What an ancestor deleted can be deleted again only after it has been brought back."""
        return bool(history.ancestors(self.index.repo, [noted.header.commit], self.change.first_parent))

    def _is_mostly_here(self, deleted: DeletedLines, noted: NotedFile) -> bool:
        """Whether this change does most of what a note's commit did, and enough to rule out chance."""
        size = sum(removal.size for removal in noted.file.removals)
        if len(deleted.numbers) < MOST_OF_A_NOTE * size:
            return False
        found = deleted.numbers & {number for removal in noted.file.removals for number in deleted.find(removal)}
        if len(found) < MOST_OF_A_NOTE * size or deleted.text.weigh(found) < DISTINCTIVE:
            return False
        files = self.index.files(noted.header.id)
        worked_on = {path for path, file in files.items() if file.prints or file.removals}
        prints = [each for file in files.values() for each in file.prints]
        has_added_lines = not prints or self._older.share(prints) >= MOST_OF_A_NOTE
        if not has_added_lines:
            return False
        repo = self.index.repo
        worked_on |= history.paths(repo, list(history.commits(repo, [noted.header.commit]).values()))
        return worked_on <= {path for diff in self.change.diffs.values() for path in (diff.path, diff.old_path)}

    def _give_unless_undone(self, deleted: DeletedLines, call: str, numbers: list[int]) -> None:
        stored = self.index.call(call)
        if stored and deleted.is_mostly_removed(numbers):
            deleted.give(numbers, call, deleted.absent_since(stored.time, numbers, self._git))


def locate(deleted: DeletedLines, noted: NotedFile) -> Located:
    """Where a note's removed lines are in the text that `deleted` counts in."""
    parent = noted.header.parent
    data = read(deleted.change, f"{parent}:{noted.file.renamed or noted.path}") if parent.isalnum() else b""
    if not data:
        return _by_fingerprint(deleted, noted)
    numbers = deleted.numbers_of(data)
    return {removal: [numbers[old] for old in removal.numbers if old in numbers] for removal in noted.file.removals}


def _by_fingerprint(deleted: DeletedLines, noted: NotedFile) -> Located:
    return {removal: list(deleted.find(removal)) for removal in noted.file.removals}
