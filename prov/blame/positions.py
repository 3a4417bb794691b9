"""Which commit added each line, from `git blame`, and cached: a position never changes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from prov.git import history
from prov.git.history import Blamed, Position
from prov.git.run import GitError
from prov.match.text import runs
from prov.store.index import Index

# The cache's kinds: revisions that users have asked for, and those that were only passed through.
_ASKED = "asked"
_STEPPED = "stepped"
_KEPT_REVISIONS = 4  # asked ones, of each file
_MOST_RANGES = 200  # on a command line


class Located(NamedTuple):
    position: Position
    time: int  # of its commit


class _Span(NamedTuple):
    """Consecutive lines that one commit added."""

    start: int
    size: int
    commit: str
    path: str
    line: int  # of the first, in that commit
    time: int

    @classmethod
    def of(cls, blamed: Blamed) -> _Span:
        return cls(blamed.start, blamed.size, *blamed.position, blamed.time or 0)


def locate(index: Index, commit: str, path: str, lines: Collection[int], asked: bool) -> dict[int, Located]:
    """`asked` says that a user wants this revision, and will likely want its other lines and its successors too."""
    kind = _ASKED if asked else _STEPPED
    spans = _cached(index, _ASKED, path, commit) or _cached(index, kind, path, commit)
    found = _expand(spans, lines)
    if len(found) == len(lines):
        return found

    earlier = index.cached_commits(_ASKED, path)
    if not spans and earlier:
        spans = _since(index, commit, path, [] if asked else runs(lines)[:_MOST_RANGES], base=earlier[0])
        found = _expand(spans, lines)
    if missing := runs(set(lines) - found.keys()):
        if (asked and earlier) or len(missing) > _MOST_RANGES:
            spans = []
            missing = []  # the whole file
        spans = sorted([*spans, *map(_Span.of, history.blame(index.repo, commit, path, missing))])
        found = _expand(spans, lines)

    outdated = [old for old in earlier[_KEPT_REVISIONS:] if old != commit] if asked else []
    index.cache([(kind, path, commit, None, spans), *((kind, path, old, None, None) for old in outdated)], None)
    return found


def _cached(index: Index, kind: str, path: str, commit: str) -> list[_Span]:
    return list(map(_Span._make, index.cached(kind, path, commit) or ()))


def _since(index: Index, commit: str, path: str, lines: list[range], base: str) -> list[_Span]:
    """What can be had by walking back only as far as a revision that is cached. No `lines` stand for all."""
    try:
        found = list(history.blame(index.repo, commit, path, lines, since=base))
    except GitError:
        return []  # that revision has been pruned
    known = _cached(index, _ASKED, path, base)
    starts = [span.start for span in known]
    spans: list[_Span] = []
    for blamed in found:
        if blamed.time is not None:
            spans.append(_Span.of(blamed))
        elif (blamed.position.commit, blamed.position.path) == (base, path):
            spans += _carried_over(blamed, known, starts)
    return sorted(spans)


def _carried_over(blamed: Blamed, known: list[_Span], starts: list[int]) -> Iterator[_Span]:
    """The spans of lines that are unchanged since the revision whose spans are `known`."""
    old = range(blamed.position.line, blamed.position.line + blamed.size)
    first = max(bisect_right(starts, old.start) - 1, 0)
    for span in known[first : bisect_right(starts, old.stop - 1)]:
        shared = range(max(span.start, old.start), min(span.start + span.size, old.stop))
        if shared:
            start = blamed.start + shared.start - old.start
            yield _Span(start, len(shared), span.commit, span.path, span.line + shared.start - span.start, span.time)


def _expand(spans: list[_Span], lines: Iterable[int]) -> dict[int, Located]:
    starts = [span.start for span in spans]
    found = {}
    for number in lines:
        if after := bisect_right(starts, number):
            start, size, commit, path, line, time = spans[after - 1]
            if number < start + size:
                found[number] = Located(Position(commit, path, line + number - start), time)
    return found
