"""What a commit's content says of a file where its own note does not: its diff, and other commits' notes.

That is slow to work out, so it is cached until a note as old as the commit changes.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from prov.attribution.blame import Place
from prov.git import history
from prov.match.text import key
from prov.model import Origin, Predecessor
from prov.store.index import Index

if TYPE_CHECKING:
    from prov.attribution.lines import NoteEvidence


class Derived(NamedTuple):
    """Of one file in one commit, by line number."""

    parents: list[str]
    predecessors: dict[int, Predecessor]
    recovered: dict[int, Origin]
    mispaired: dict[int, int]  # the keys of lines that it wrote, though git's diff calls them unchanged

    def to_json(self) -> list[Any]:
        return [self.parents, list(self.predecessors.items()), list(self.recovered.items()), self.mispaired]

    @classmethod
    def from_json(cls, fields: list[Any]) -> Derived:
        parents, predecessors, recovered, mispaired = fields
        return cls(
            parents,
            {number: Predecessor(*predecessor) for number, predecessor in predecessors},
            {number: Origin.from_json(origin) for number, origin in recovered},
            {int(number): line_key for number, line_key in mispaired.items()},
        )


def derive(index: Index, places: Iterable[Place], generation: object) -> dict[Place, Derived]:
    """`generation` is that of the notes, from before they were read."""
    found = {}
    missing: dict[str, list[str]] = {}  # paths, by commit
    for commit, path in dict.fromkeys(places):
        cached = index.cached("derived", path, commit)
        if cached is None:
            missing.setdefault(commit, []).append(path)
        else:
            found[commit, path] = Derived.from_json(cached)
    if missing:
        found |= _compute(index, missing, generation)
    return found


def _compute(index: Index, paths: dict[str, list[str]], generation: object) -> dict[Place, Derived]:
    # A query that finds all it needs in notes and the cache never loads the matcher.
    from prov.attribution.changeset import Changeset
    from prov.attribution.lines import NoteEvidence

    commits = list(history.commits(index.repo, paths).values())
    headers = index.headers(paths)
    all_paths = set().union(*paths.values())
    found = {}
    rows = []
    for commit, by_parent in zip(commits, history.diffs(index.repo, commits, all_paths.__contains__), strict=True):
        sources = headers[commit.id].sources.split() if commit.id in headers else ()
        evidence = NoteEvidence(Changeset(index, commit, by_parent, sources))
        for path in paths[commit.id]:
            derived = _of_file(evidence, path)
            found[commit.id, path] = derived
            rows.append(("derived", path, commit.id, commit.committed, derived.to_json()))
    index.cache(rows, generation)
    return found


def _of_file(evidence: NoteEvidence, path: str) -> Derived:
    change = evidence.change
    derived = Derived(change.commit.parents, {}, {}, {})
    if path not in change.diffs:
        return derived
    line_map = change.line_maps[path]
    derived.predecessors.update((number, before) for number, before in line_map.predecessors.items() if before)
    for number, (answer, _) in evidence.verdicts(path).items():
        if isinstance(answer, Predecessor):
            derived.predecessors[number] = answer
        elif answer:
            derived.recovered[number] = answer
        if number not in line_map.added:
            derived.mispaired[number] = key(change.line(path, number))
    return derived
