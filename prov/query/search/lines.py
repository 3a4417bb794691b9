"""Finds a turn's lines in the working tree, by their fingerprints.

Blame would also follow lines that were edited, or moved to another file. But it takes up to seconds for each file,
and a screen of hits names dozens.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from prov.git import partial_clone, whereabouts, working_tree
from prov.match.text import key, runs, split, weight
from prov.query.engine import Engine
from prov.tuning import DISTINCTIVE

_CACHE_KIND = "renamed"
_FILES_KEPT = 100
_MOST_RENAMES = 20  # of one file

Prints = Mapping[int, int]  # by line number


class _Fate(NamedTuple):
    """What history says of a path that the working tree lacks."""

    commit: str = ""  # that took it away
    name: str = ""  # that this gave the file, unless it deleted it
    head: str = ""  # up to which no commit did
    is_in_head: bool = False


class _File:
    def __init__(self, data: bytes) -> None:
        self.lines = split(data)
        self.prints = dict(enumerate(map(key, self.lines), 1))
        self.numbers: dict[int, list[int]] = defaultdict(list)  # by fingerprint
        for number, fingerprint in self.prints.items():
            self.numbers[fingerprint].append(number)


class Finder:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._repo = engine.repo
        self._file = lru_cache(maxsize=_FILES_KEPT)(self._read)

    def find(self, path: str, prints: Prints, commit: str | None) -> tuple[str, set[int]]:
        """The file's present name, and the present numbers of lines that a commit or an uncommitted edit left in it."""
        name = path
        with partial_clone.skip_if_missing():
            name = self._present_name(path, commit)
        return name, _present_numbers(prints, self._file(name))

    def _read(self, path: str) -> _File:
        return _File((working_tree.is_inside(path) and working_tree.read(self._repo, path)) or b"")

    def _exists(self, path: str) -> bool:
        return working_tree.signature(self._repo, path) != working_tree.NO_FILE

    def _present_name(self, path: str, commit: str | None) -> str:
        head = self._engine.head
        for _ in range(_MOST_RENAMES):
            if self._exists(path) or not head:
                break
            fate = self._fate(path, commit or head, head)
            if fate.is_in_head:
                return self._uncommitted_renames.get(path, path)
            if not fate.name:
                break
            path = fate.name
            commit = fate.commit
        return path

    def _fate(self, path: str, since: str, head: str) -> _Fate:
        """That a commit took the path away stays true. That none did holds only for this HEAD."""
        index = self._engine.index
        cached = index.cached(_CACHE_KIND, path, since)
        if cached and _Fate(*cached).head in ("", head):
            return _Fate(*cached)
        if commit := whereabouts.deleting_commit(self._repo, path, since, head):
            fate = _Fate(commit=commit, name=whereabouts.renames_in(self._repo, commit).get(path, ""))
        else:
            fate = _Fate(head=head, is_in_head=bool(self._engine.blob(head, path)))
        index.cache([(_CACHE_KIND, path, since, None, fate)], None)
        return fate

    @cached_property
    def _uncommitted_renames(self) -> dict[str, str]:
        return whereabouts.renames(self._repo, self._engine.head) if self._engine.head else {}


def _present_numbers(prints: Prints, file: _File) -> set[int]:
    """Each anchor brings the lines around it, as far as they still stand together."""
    found: set[int] = set()
    for old, new in _anchors(prints, file):
        if new in found:
            continue
        for step in (-1, 1):
            offset = 0
            while old + offset in prints and prints[old + offset] == file.prints.get(new + offset):
                found.add(new + offset)
                offset += step
    return found


def _anchors(prints: Prints, file: _File) -> Iterator[tuple[int, int]]:
    """The old and new numbers of lines that are surely the same. A common line is never known by its text alone."""
    written = Counter(prints.values())
    seen: Counter[int] = Counter()
    for run in runs(prints):
        if all(prints[number] == file.prints.get(number) for number in run):
            yield run[0], run[0]
        size = 0  # the weight of the lines just above that the file has just above too
        above = None
        for old in run:
            places = file.numbers.get(prints[old], [])
            rank = seen[prints[old]]
            seen[prints[old]] += 1
            if not rank < len(places) <= written[prints[old]]:
                continue
            new = places[rank]
            size = weight(file.lines[new - 1]) + (size if above == new - old else 0)
            above = new - old
            if size >= DISTINCTIVE:
                yield old, new
