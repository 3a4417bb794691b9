"""A branch under review, as one change from its base to its head. What takes diffs to work out is cached."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from parsers.events import digest
from prov.git.repo import FILE_LIMIT
from prov.match.diff import Diff
from prov.match.text import runs, split
from prov.query import links
from prov.query.engine import Engine
from prov.review import changes
from prov.review.answers import PlaceJson
from prov.review.changes import CommitRange
from prov.review.places import place
from prov.review.written import cache_time, cache_view

Ranges = list[list[int]]  # each is [first, last]


class ChangedFile(NamedTuple):
    path: str
    added: Ranges
    removed: int  # lines, as git counts them


class Branch:
    """`engine` must be the shared one of its head."""

    def __init__(self, engine: Engine, commits: CommitRange) -> None:
        self.engine = engine
        self.base = commits.base or commits.head
        self.head = commits.head
        self.commits = commits.commits
        self._texts: dict[str, list[bytes]] = {}
        self._generation = engine.index.meta("generation")

    @cached_property
    def _every_diff(self) -> list[Diff]:
        return changes.net_diffs(self.engine.repo, self.base, self.head)

    @cached_property
    def _every_file(self) -> list[ChangedFile]:
        def compute() -> list[ChangedFile]:
            return [ChangedFile(diff.path, ranges_of(diff.added()), len(diff.removed())) for diff in self._every_diff]

        files = map(ChangedFile._make, self._cached("branch files", self.base, compute))
        return sorted(file for file in files if file.added or file.removed)

    @cached_property
    def generated(self) -> set[str]:
        return changes.generated(self.engine.repo, [file.path for file in self._every_file])

    @cached_property
    def files(self) -> list[ChangedFile]:
        """Without the generated ones, by path."""
        return [file for file in self._every_file if file.path not in self.generated]

    @property
    def diffs(self) -> list[Diff]:
        """Without those of generated files. A warm query needs none."""
        return [diff for diff in self._every_diff if diff.path not in self.generated]

    @cached_property
    def blob_url(self) -> str | None:
        forge = links.forge(self.engine.repo)
        return forge.url(f"blob/{self.head}") if forge else None

    def place(self, commit: str, path: str, lines: range) -> PlaceJson:
        return place(self.blob_url, commit, path, lines[0], lines[-1])

    def texts(self, commit: str, paths: Iterable[str]) -> dict[str, list[bytes]]:
        """The lines of some files, read by one process."""
        names = {path: f"{commit}:{path}" for path in paths}
        missing = [name for name in names.values() if name not in self._texts]
        for name, data in zip(missing, self.engine.repo.objects(missing, FILE_LIMIT), strict=True):
            self._texts[name] = split(data or b"")
        return {path: self._texts[name] for path, name in names.items()}

    def remembered(self, kind: str, compute: Callable[[], object]) -> Any:
        """A value as JSON gives it back, kept until a note, a marker or a rule of redaction changes.

        It must hold no words of a conversation, since those can be taken back.
        """
        depends_on = [self.base, sorted(self.generated), cache_view(self.engine), self._redaction]
        return self._cached(kind, digest(ascii(depends_on).encode()), compute)

    @cached_property
    def _redaction(self) -> str:
        return self.engine.shareable().redactor.signature()

    def _cached(self, kind: str, name: str, compute: Callable[[], object]) -> Any:
        value = self.engine.index.cached(kind, name, self.head)
        if value is None:
            value = compute()
            time = max(map(cache_time, self.commits), default=0)
            self.engine.index.cache([(kind, name, self.head, time, value)], self._generation)
        return value


def ranges_of(numbers: Iterable[int]) -> Ranges:
    return [[run[0], run[-1]] for run in runs(numbers)]


def numbers_of(ranges: Iterable[Sequence[int]]) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]
