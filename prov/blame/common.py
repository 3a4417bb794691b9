"""Corrects `git blame` on common lines.

When code is moved or replaced, git's diff pairs `}` and blank lines with whichever equal lines are at hand, and blame
then gives them to the wrong commit. A commit's note names those positions. Without a note, neighbours tell.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from prov.blame.positions import Located
from prov.git import history
from prov.git.history import Position
from prov.store.index import Index

REACH = 6  # how far a common line may stand from a line that it came with


def label(position: Position) -> str:
    return f"{position.commit[:12]}:{position.line}:{position.path.encode(errors='replace').decode()}"


def corrections(index: Index, commit: str, positions: Mapping[int, Position]) -> dict[int, Position]:
    """For the lines whose position a note in `commit`'s history corrects, their place in the latest such note."""
    numbers = {label(position): number for number, position in positions.items()}
    rows = index.kept(numbers)
    if not rows:
        return {}
    ancestors: dict[str, bool] = index.cached("ancestors", "", commit) or {}
    if unsure := {row[1] for row in rows} - ancestors.keys():
        inside = history.ancestors(index.repo, unsure, commit)
        ancestors |= {oid: oid in inside for oid in unsure}
        index.cache([("ancestors", "", commit, None, ancestors)], None)
    found: dict[int, Position] = {}
    for name, *place in sorted(rows):
        position, number = Position(*place), numbers[name]  # type: ignore[arg-type]
        if ancestors[position.commit] and not (number in found and _precedes(index, position, found[number])):
            found[number] = position
    return found


def _precedes(index: Index, one: Position, other: Position) -> bool:
    return index.repo.git("merge-base", one.commit, other.commit, ok=(0, 1)) == one.commit


def adopted(
    number: int, key: int, located: Mapping[int, Located], kept: Callable[[tuple[str, str]], Mapping[int, int]]
) -> Position:
    """A line's position: in the newest commit that brought it along with a neighbour, if there is one."""
    best, own_time = located[number]
    best_time = own_time - 0.5
    for distance in range(1, REACH + 1):
        for near in (number - distance, number + distance):
            position, time = located.get(near, (best, -1))
            line = position.line + number - near
            if (
                time > best_time
                and position.commit != located[number][0].commit
                and kept(position[:2]).get(line) == key
            ):
                best, best_time = position._replace(line=line), time
    return best
