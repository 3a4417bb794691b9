"""Removals, grouped by the turn that made them, as screens and pages list them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prov.match.text import runs
from prov.query.answers import OriginJson, RemovalJson
from prov.query.reason_words import overall


class DeletedFile(NamedTuple):
    """The lines that one turn deleted from one file."""

    path: str
    lines: int
    ranges: list[list[int]]  # each is [first, last], from before the change
    whole_file: bool  # the file went too
    code: list[tuple[int, str]]  # the first of the lines, each with its number


class DeletingTurn(NamedTuple):
    origin: OriginJson  # its first call, with the best reasons for all that the turn deleted
    lines: int
    files: list[DeletedFile]  # the one that lost most first


def deleting_turns(removals: Iterable[RemovalJson]) -> dict[str, DeletingTurn]:
    """By turn, in the order of their first removals."""
    by_turn: dict[str, list[tuple[OriginJson, RemovalJson]]] = {}
    for removal in removals:
        if origin := removal["origin"]:
            by_turn.setdefault(origin["turn"], []).append((origin, removal))
    return {turn: _turn(own) for turn, own in by_turn.items()}


def _turn(own: Sequence[tuple[OriginJson, RemovalJson]]) -> DeletingTurn:
    first, _ = own[0]
    reasons = overall((origin["reasons"], removal["lines"]) for origin, removal in own)
    by_path: dict[str, list[RemovalJson]] = {}
    for _, removal in own:
        by_path.setdefault(removal["path"], []).append(removal)
    files = sorted(map(_file, by_path.values()), key=lambda file: -file.lines)
    return DeletingTurn({**first, "reasons": reasons}, sum(file.lines for file in files), files)


def _file(removals: Sequence[RemovalJson]) -> DeletedFile:
    numbers = {number for removal in removals for number in _numbers(removal)}
    return DeletedFile(
        path=removals[0]["path"],
        lines=sum(removal["lines"] for removal in removals),
        ranges=[[run[0], run[-1]] for run in runs(numbers)],
        whole_file=any(removal["whole_file"] for removal in removals),
        code=sorted(line for removal in removals for line in _numbered(removal)),
    )


def _numbers(removal: RemovalJson) -> Iterable[int]:
    return (number for first, last in removal["ranges"] for number in range(first, last + 1))


def _numbered(removal: RemovalJson) -> Iterable[tuple[int, str]]:
    return zip(_numbers(removal), removal["text"], strict=False)  # a long removal has the text of its first lines only
