"""Who deleted the lines that a commit deletes: what its own note says, and what others' notes add to that."""

from __future__ import annotations

from prov.attribution.changeset import Changeset
from prov.attribution.lines import NoteEvidence
from prov.git.history import Commit
from prov.match.diff import Diff
from prov.store.index import Index
from prov.store.note import Removal


class CommitRemovals:
    def __init__(self, index: Index, commit: Commit, by_parent: list[list[Diff]]) -> None:
        self._index = index
        self._header = index.headers([commit.id]).get(commit.id)
        self.change = Changeset(index, commit, by_parent, self._header.sources.split() if self._header else ())
        self._evidence = NoteEvidence(self.change)

    def of_file(self, path: str) -> list[Removal]:
        """Where two name one line, the later is right."""
        header = self._header
        own = self._index.files(header.id, path).get(path) if header else None
        is_final = header and header.complete and not header.sources
        recovered = () if is_final else self._evidence.removals(path)
        return [*recovered, *(own.removals if own else ())]
