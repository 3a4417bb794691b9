"""Which commit added each line, from `git blame`, and cached: a position never changes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable

from prov.git import history
from prov.git.history import Position
from prov.git.run import GitError
from prov.match.text import runs
from prov.store.index import Index

Located = tuple[Position, int]  # with the commit's time
_Span = tuple[int, int, str, str, int, int]  # first line, count, then the position of the first line and its time
_KEPT = 4  # cached revisions of a file
_MOST_RANGES = 200


def locate(index: Index, commit: str, path: str, lines: Collection[int], asked: bool) -> dict[int, Located]:
    """`asked` says that a user wants this revision, and will likely want its other lines and its successors too."""
    kind = "asked" if asked else "stepped"
    spans = _cached(index, "asked", path, commit) or _cached(index, kind, path, commit)
    found = _expand(spans, lines)
    if len(found) == len(lines):
        return found
    missing = runs(set(lines) - found.keys())
    earlier = index.cached_commits("asked", path)
    if not spans and earlier:
        spans = _since(index, commit, path, missing, earlier[0], whole=asked)
        found = _expand(spans, lines)
        missing = runs(set(lines) - found.keys())
    if missing:
        whole = (asked and bool(earlier)) or len(missing) > _MOST_RANGES
        fresh = history.blame(index.repo, commit, path, () if whole else missing)
        spans = sorted([(first, size, *place, time or 0) for first, size, place, time in fresh] + spans * (not whole))
        found = _expand(spans, lines)
    dropped = [(kind, path, old, None, None) for old in earlier[_KEPT:] if asked and old != commit]
    index.cache([(kind, path, commit, None, spans), *dropped], None)
    return found


def _cached(index: Index, kind: str, path: str, commit: str) -> list[_Span]:
    return [tuple(span) for span in index.cached(kind, path, commit) or ()]


def _since(index: Index, commit: str, path: str, lines: list[range], base: str, whole: bool) -> list[_Span]:
    """What can be had by walking back only as far as a revision that is cached."""
    known = _cached(index, "asked", path, base)
    starts = [span[0] for span in known]
    spans: list[_Span] = []
    try:
        blamed = list(history.blame(index.repo, commit, path, () if whole else lines[:_MOST_RANGES], since=base))
    except GitError:
        return []  # that revision has been pruned
    for first, size, place, time in blamed:
        if time is not None:
            spans.append((first, size, *place, time))
        elif place[:2] == (base, path):
            at = max(bisect_right(starts, place.line) - 1, 0)
            for start, count, oid, name, line, when in known[at : bisect_right(starts, place.line + size - 1)]:
                low, high = max(start, place.line), min(start + count, place.line + size)
                if low < high:
                    spans.append((first + low - place.line, high - low, oid, name, line + low - start, when))
    return sorted(spans)


def _expand(spans: list[_Span], lines: Iterable[int]) -> dict[int, Located]:
    starts = [span[0] for span in spans]
    found = {}
    for number in lines:
        if at := bisect_right(starts, number):
            start, count, commit, path, line, time = spans[at - 1]
            if number < start + count:
                found[number] = Position(commit, path, line + number - start), time
    return found
