"""Compares lines by their words: what a formatter has wrapped anew, and what a person has altered."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from prov.match.text import squash, weight

_WORD = re.compile(rb"[\w\x80-\xff]+")
_COMMENT = re.compile(rb"[#/*]*")
_LONGEST_STATEMENT = 400  # lines
_MOST_WORDS = 6000
_RIVALS = 100


class Group(NamedTuple):
    parts: dict[int, dict[int, int]]  # new line -> old line -> how many characters they share
    old: range


def core(line: bytes) -> bytes:
    """The line without any of the punctuation that formatters add and remove. `()` is a call, and stays."""
    return squash(line).replace(b"()", b"\1").translate(None, b'(){},;"\\')


def _depth(line: bytes) -> int:
    return line.count(b"(") + line.count(b"{") - line.count(b")") - line.count(b"}")


def rewrapped(new: Sequence[bytes], old: Sequence[bytes]) -> Iterator[Group]:
    """Groups of new lines that spell the same as a group of old lines, with other line breaks."""
    new_cores, old_cores = list(map(core, new)), list(map(core, old))
    starts: dict[bytes, list[int]] = {}
    for index, each in enumerate(old_cores):
        starts.setdefault(each[:1], []).append(index)
    taken: set[int] = set()
    at = 0
    while at < len(new):
        first, step = new_cores[at], 1
        rivals = (
            index
            for index in (starts.get(first[:1], ()) if first else ())
            if index not in taken and (first.startswith(old_cores[index]) or old_cores[index].startswith(first))
        )
        for old_at, _ in zip(rivals, range(_RIVALS), strict=False):
            pieces = _spell_alike(
                new_cores[at : at + _LONGEST_STATEMENT], old_cores[old_at : old_at + _LONGEST_STATEMENT]
            )
            if pieces is None:
                continue
            mine, theirs = pieces
            for lines, cores, start, own, others in (
                (new, new_cores, at, mine, old[old_at : old_at + len(theirs)]),
                (old, old_cores, old_at, theirs, new[at : at + len(mine)]),
            ):  # take in the closing brackets that were put on lines of their own
                unclosed = sum(map(_depth, lines[start : start + len(own)])) - sum(map(_depth, others))
                while (row := start + len(own)) < len(lines) and not cores[row] and unclosed * _depth(lines[row]) < 0:
                    unclosed += _depth(lines[row])
                    own.append(b"")
            rows = range(old_at, old_at + len(theirs))
            if len(mine) + len(theirs) > 2 and taken.isdisjoint(rows):
                taken.update(rows)
                step = len(mine)
                yield Group(dict(enumerate(_overlaps(mine, theirs, old_at), at)), rows)
                break
        at += step


def _spell_alike(new: Sequence[bytes], old: Sequence[bytes]) -> tuple[list[bytes], list[bytes]] | None:
    """The shortest starts of the two lists that join to the same string."""
    marker = _COMMENT.match(new[0])[0]  # type: ignore[index]  # a wrapped comment repeats its marker
    mine, theirs, spelt, old_spelt = [new[0]], [old[0]], new[0], old[0]
    while spelt != old_spelt:
        if old_spelt.startswith(spelt) and len(mine) < len(new):
            mine.append(new[len(mine)].removeprefix(marker))
            spelt, old_spelt = mine[-1], old_spelt[len(spelt) :]
        elif spelt.startswith(old_spelt) and len(theirs) < len(old):
            theirs.append(old[len(theirs)].removeprefix(marker))
            spelt, old_spelt = spelt[len(old_spelt) :], theirs[-1]
        else:
            return None
    return mine, theirs


def _overlaps(mine: list[bytes], theirs: list[bytes], first: int) -> Iterator[dict[int, int]]:
    spans = [(end - len(piece), end) for piece, end in zip(theirs, accumulate(map(len, theirs)), strict=True)]
    last = {first: 0}
    for piece, end in zip(mine, accumulate(map(len, mine)), strict=True):
        shared = {first + n: min(end, stop) - max(end - len(piece), start) for n, (start, stop) in enumerate(spans)}
        last = {row: size for row, size in shared.items() if size > 0} or {max(last): 0}
        yield last


def similar(new: Sequence[bytes], old: Sequence[bytes], least: float) -> Iterator[tuple[int, int, int, bool]]:
    """(new line, old line, shared weight, whether it is an untouched piece of the old line), in order."""
    mine = [(word, index) for index, line in enumerate(new) for word in _WORD.findall(line[:2000])]
    theirs = [(word, index) for index, line in enumerate(old) for word in _WORD.findall(line[:2000])]
    if max(len(mine), len(theirs)) > _MOST_WORDS or {w for w, _ in mine}.isdisjoint(w for w, _ in theirs):
        return
    from difflib import SequenceMatcher

    shared: Counter[tuple[int, int]] = Counter()
    matcher = SequenceMatcher(None, [w for w, _ in mine], [w for w, _ in theirs], autojunk=len(theirs) > 600)
    for at, old_at, size in matcher.get_matching_blocks():
        for (word, index), (_, old_index) in zip(mine[at : at + size], theirs[old_at : old_at + size], strict=True):
            shared[index, old_index] += weight(word)
    best = {index: old_index for (index, old_index), _ in reversed(shared.most_common())}
    heirs: dict[int, list[int]] = {}
    for index in sorted(best):
        heirs.setdefault(best[index], []).append(index)
    for old_index, indexes in heirs.items():
        size = weight(old[old_index][:2000])
        whole = range(indexes[0], indexes[-1] + 1)  # an altered line may have been wrapped as well
        if len(indexes) > 1 and len(whole) <= 2 * len(indexes):
            kept = sum(shared[index, old_index] for index in whole)
            if kept >= 16 and 2 * kept >= 0.7 * (size + sum(weight(new[index]) for index in whole)):
                for index in whole:
                    yield index, old_index, kept, core(new[index]) in core(old[old_index])
                continue
        index = max(indexes, key=lambda each: shared[each, old_index])
        kept = shared[index, old_index]
        extended = kept == size >= 8  # such as by a comment
        if kept and (extended or 2 * kept >= least * (size + weight(new[index][:2000]))):
            yield index, old_index, kept, False
