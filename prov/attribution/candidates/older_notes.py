"""The provider for notes that nothing links to this commit, such as those of a branch that a host has squashed.

Such a note may as well be an abandoned branch's. Four rules can show that it is this commit's past; see
`_is_ancestor`. A note that meets none is offered as maybe abandoned, and must prove itself line by line in `trust`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from prov.attribution.candidates import Candidate, LazyText
from prov.attribution.candidates.notes import NotedFile, as_candidates
from prov.attribution.changeset import BLOB_PREFIX, Changeset
from prov.git import history, partial_clone, refs
from prov.match.diff import applied
from prov.match.text import key, weight
from prov.store.index import unpack_file
from prov.store.note import unpack
from prov.tuning import (
    COMMON,
    DISTINCTIVE,
    MOST_BRANCH_COMMITS,
    MOST_NOTES,
    MOST_OF_A_NOTE,
    MOST_PATHS,
    SOME_OF_A_NOTE,
    UNMISTAKABLE,
)


class _SameWork(NamedTuple):
    """What belongs with the notes that are surely here."""

    sessions: set[str]
    notes: set[int]  # on the same line of commits


class OlderNotes:
    def __init__(self, change: Changeset) -> None:
        self.change = change
        self.index = change.index
        self._related = cache(self._find_related)

    def candidates(self, path: str, text: LazyText, wanted: set[int]) -> list[Candidate]:
        change = self.change
        wanted = wanted & change.line_maps[path].predecessors.keys()
        if not wanted:
            return []
        keys = change.keys_with_words(path, wanted)
        linked = {header.id for header in change.sources or change.unannounced_sources}
        found: list[NotedFile] = []
        are_ancestors: list[bool] = []
        for noted in self._related(path):
            if noted.header.id in linked:
                continue
            is_restored = self._is_restored(path, noted)
            if keys.isdisjoint(noted.file.prints) and not is_restored:
                continue
            is_ancestor = is_restored or self._is_ancestor(path, noted)
            if is_ancestor or keys <= set(noted.file.prints) or self.share(noted.file.prints) >= SOME_OF_A_NOTE:
                found.append(noted)
                are_ancestors.append(is_ancestor)
        candidates = as_candidates(change, path, text, found[:MOST_NOTES], recovered=True)
        return list(map(self._unlinked, candidates, found, are_ancestors))

    def _unlinked(self, candidate: Candidate, noted: NotedFile, is_ancestor: bool) -> Candidate:
        calls = () if is_ancestor else (origin.call for origin in candidate.origins.values())
        return candidate._replace(
            is_unlinked=True,
            maybe_abandoned=dict.fromkeys(calls, ""),
            count_missing=lambda work: self._count_in_untouched_files(noted),
        )

    def _find_related(self, path: str) -> list[NotedFile]:
        """The older notes of a file that have its text, or a line that this change adds, under any name it has had."""
        change = self.change
        added = change.added_weights(path).keys()
        blob = change.diffs[path].blob[:BLOB_PREFIX]
        own = {header.id for header in self.index.headers([change.commit.id]).values()}
        names = list(dict.fromkeys((path, change.diffs[path].old_path)))
        found = []
        for name in names:  # it grows as renames turn up
            for note, prints, data, earlier_name in self.index.history(name, change.commit.committed):
                if earlier_name and earlier_name not in names:
                    names.append(earlier_name)
                is_related = (blob and blob in data) or not added.isdisjoint(unpack(prints))
                if is_related and note not in own and note not in self.successors:
                    found.append(NotedFile(self.index.header(note), name, unpack_file(prints, data)))
        if not change.git_ai_has_noted(change.commit.id):
            return found
        return [noted for noted in found if noted.file.blob or not change.git_ai_has_noted(noted.header.commit)]

    @cached_property
    def successors(self) -> set[int]:
        """The notes that are no newer than this commit by the clock, and yet come after it."""
        commit = self.change.commit
        same_second = {header.commit: header.id for header in self.index.headers_at(commit.committed)}
        if not commit.id or not same_second.keys() - {commit.id}:
            return set()
        later = history.ids(self.index.repo, [*same_second, "^" + commit.id], "--ancestry-path")
        return {same_second[oid] for oid in later if oid in same_second}

    def _is_restored(self, path: str, noted: NotedFile) -> bool:
        """Rule 1: the change brings a file back to what it was in a noted ancestor, as the revert of a revert does."""
        parent = self.change.first_parent
        if not parent or not noted.is_blob(self.change.diffs[path].blob):
            return False
        return bool(history.ancestors(self.index.repo, [noted.header.commit], parent))

    def _is_ancestor(self, path: str, noted: NotedFile) -> bool:
        return self._is_mostly_here(noted) or self.is_same_work(noted) or self._is_same_patch(path, noted)

    def _is_mostly_here(self, noted: NotedFile) -> bool:
        """Rule 2: most of all that the note attributes is in this change, with enough of it to rule out chance."""
        if self.share(noted.file.prints) < MOST_OF_A_NOTE:
            return False
        prints = {each for file in self.index.files(noted.header.id).values() for each in file.prints}
        weight_here = sum(self._added_anywhere.get(each, 0) for each in prints)
        return self.share(prints) >= MOST_OF_A_NOTE and weight_here >= UNMISTAKABLE

    def is_same_work(self, noted: NotedFile) -> bool:
        """Rule 3: it shares a conversation or a branch with a note that is here. Later commits replaced the rest."""
        work = self._same_work
        if noted.header.id in work.notes:
            return True
        return bool(work.sessions) and not work.sessions.isdisjoint(self.index.sessions(noted.header.id))

    @cached_property
    def _same_work(self) -> _SameWork:
        paths = list(self.change.diffs)[:MOST_PATHS]
        related = [(path, noted) for path in paths for noted in self._related(path)]
        sure = {noted.header.id for _, noted in related if self._is_mostly_here(noted)}
        if not sure:
            sure = {
                noted.header.id for path, noted in related[:MOST_BRANCH_COMMITS] if self._is_same_patch(path, noted)
            }
        sessions = {session for note in sure for session in self.index.sessions(note)}
        return _SameWork(sessions, self.index.kin(sure))

    def _is_same_patch(self, path: str, noted: NotedFile) -> bool:
        """Rule 4: this change's hunks, applied where the note's branch began, give exactly the noted file.

        That proves a change which is too short for its fingerprints to, such as one line that a host squashed.
        """
        if not self._may_be_same_patch(path, noted):
            return False
        diff = self.change.diffs[path]
        bases = [f"{parent}:{noted.path}" for parent in self.index.parents(noted.header.id, MOST_BRANCH_COMMITS)]
        with partial_clone.skip_if_missing():
            texts = set(filter(None, self.index.repo.objects(bases, history.FILE_LIMIT)))
            return any(noted.is_blob(refs.blob_id(applied(diff, text), len(diff.blob))) for text in texts)
        return False

    def _may_be_same_patch(self, path: str, noted: NotedFile) -> bool:
        diff = self.change.diffs[path]
        added = self.change.added_weights(path)
        prints = set(noted.file.prints)
        if not noted.file.blob or not prints <= self._added_anywhere.keys():
            return False
        if all(added.get(each, 0) < COMMON for each in prints):
            return False
        removed = diff.removed().values()
        if sum(added.values()) + sum(map(weight, removed)) < DISTINCTIVE or self._count_in_untouched_files(noted):
            return False
        # Two people may well add the same import, so a change that only adds must touch no file beyond the note's.
        return bool(removed) or len(self.change.diffs) <= len(self.index.files(noted.header.id))

    def _count_in_untouched_files(self, noted: NotedFile) -> int:
        """How many agents' lines the note has in other files, which this change leaves alone."""
        files = self.index.files(noted.header.id).items()
        return sum(len(file.prints) for name, file in files if name != noted.path and name not in self.change.diffs)

    def share(self, prints: Iterable[int]) -> float:
        """How much of a note's work this change adds. Common lines count neither for nor against."""
        added = self._added_anywhere
        keys = set(prints)
        telling = [each for each in keys if added.get(each, COMMON) >= COMMON] or keys
        return sum(each in added for each in telling) / max(len(telling), 1)

    @cached_property
    def _added_anywhere(self) -> dict[int, int]:
        """By key, the weight of each line that the change adds to any file."""
        return {key(line): weight(line) for diff in self.change.diffs.values() for line in diff.added().values()}
