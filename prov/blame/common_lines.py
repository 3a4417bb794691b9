"""Corrects `git blame` on common lines.

When code is moved or replaced, git's diff pairs `}` and blank lines with whichever equal lines are at hand, and blame
then gives them to the wrong commit. A commit's note names those positions. Without a note, neighbours tell.
"""

from __future__ import annotations

from collections.abc import Mapping

from prov.attribution.blame import Place
from prov.blame.positions import Located
from prov.git import history
from prov.git.history import Position
from prov.store.index import Index
from prov.tuning import ADOPTION_REACH


def label(position: Position) -> str:
    """A position, as a note names it."""
    return f"{position.commit[:12]}:{position.line}:{position.path.encode(errors='replace').decode()}"


def corrections(index: Index, commit: str, positions: Mapping[int, Position]) -> dict[int, Position]:
    """For the lines whose position a note in `commit`'s history corrects, their place in the latest such note."""
    numbers = {label(position): number for number, position in positions.items()}
    rows = sorted(index.kept(numbers))
    if not rows:
        return {}
    ancestors = _ancestors(index, {noted for _, noted, _, _ in rows}, commit)
    found: dict[int, Position] = {}
    for name, noted, path, line in rows:
        number = numbers[name]
        if noted not in ancestors:
            continue
        if number not in found or not history.is_ancestor(index.repo, noted, found[number].commit):
            found[number] = Position(noted, path, line)
    return found


def _ancestors(index: Index, commits: set[str], tip: str) -> set[str]:
    """Those of the commits that the tip contains. That never changes, so it is cached."""
    is_ancestor: dict[str, bool] = index.cached("ancestors", "", tip) or {}
    if unsure := commits - is_ancestor.keys():
        ancestors = history.ancestors(index.repo, unsure, tip)
        is_ancestor |= {commit: commit in ancestors for commit in unsure}
        index.cache([("ancestors", "", tip, None, is_ancestor)], None)
    return {commit for commit in commits if is_ancestor[commit]}


def adopted(
    number: int, key: int, located: Mapping[int, Located], mispaired: Mapping[Place, Mapping[int, int]]
) -> Position:
    """A line's position: in the newest commit that brought it along with a neighbour, if there is one.

    `mispaired` has the keys of the lines that each commit wrote, though its diff calls them unchanged.
    """
    own = located[number]
    offers = []
    for distance in range(1, ADOPTION_REACH + 1):
        for near in (number - distance, number + distance):
            if near not in located:
                continue
            position, time = located[near]
            if time < own.time or position.commit == own.position.commit:
                continue
            line = position.line + number - near
            if mispaired[position.commit, position.path].get(line) == key:
                offers.append(Located(position._replace(line=line), time))
    return max(offers, key=lambda offer: offer.time, default=own).position
