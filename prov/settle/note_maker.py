"""Makes a commit's note from all the evidence there is."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import takewhile

from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions, Recent
from prov.attribution.staged import StagedEdits
from prov.attribution.survival import Known
from prov.attribution.versions import Scope
from prov.attribution.witness import Witness
from prov.blame.common import label
from prov.blame.origins import Origins, by_place
from prov.blame.positions import locate
from prov.git import history, working_tree
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.match.align import HELD
from prov.match.text import Text
from prov.model import CARRIED, HUMAN, UNKNOWN, Origin, Predecessor
from prov.privacy.redact import looks_secret
from prov.settle.turn_lookup import TurnLookup
from prov.store import gaps, state
from prov.store.db import text_id
from prov.store.index import Index
from prov.store.note import File, Mark, Note, named_calls


def origins_of(
    change: Changeset,
    path: str,
    text: Callable[[], Text],
    staged: StagedEdits,
    scope: Scope,
    witness: Witness | None,
    stepping: bool = True,
) -> dict[int, Origin]:
    """The origin of each line that a change may have written.

    The lines that nothing explains are a person's as far as the `witness` vouches for them, and otherwise unknown.
    """
    if not witness:
        return _unwitnessed(change, path, _explained(change, path, text, staged, scope, UNKNOWN, stepping))
    origins = _explained(change, path, text, staged, scope, HUMAN, stepping)
    return witness.checked(change, path, text, origins, scope)


def _unwitnessed(change: Changeset, path: str, origins: dict[int, Origin]) -> dict[int, Origin]:
    return origins | {number: origins[number].unwitnessed() for number in change.new_lines(path, origins)}


def _explained(
    change: Changeset,
    path: str,
    text: Callable[[], Text],
    staged: StagedEdits,
    scope: Scope,
    author: Origin,
    stepping: bool,
) -> dict[int, Origin]:
    """`author` gets the lines that nothing explains."""

    def versions(text: Callable[[], Text], wanted: set[int]) -> list[Known]:
        return staged.versions(path, text(), wanted, scope, change.diffs[path].old_path)

    said = change.decide(path, text, versions, partial(_had, staged, scope, change.commit.parents))
    origins = {n: each or author for n, each in said.items() if not isinstance(each, Predecessor)}
    steps = {n: each for n, each in said.items() if isinstance(each, Predecessor)}
    # A line's committed versions are in their own notes, so only those since need naming.
    followed = change.followed[path].lines
    revised = {n: step for n, origin in origins.items() if origin.earlier and (step := followed.get(n))}
    if not stepping:
        return origins | {n: origins[n]._replace(earlier=()) for n in revised}
    try:
        carried = Origins(change.index).through(steps | revised, change.commit.parents, author)
    except GitError:
        carried = dict.fromkeys(steps | revised, UNKNOWN)  # a partial clone that may not fetch
    for number in revised:
        earlier = takewhile(carried.pop(number).call.__ne__, origins[number].earlier)
        origins[number] = origins[number]._replace(earlier=tuple(earlier))
    return origins | {n: CARRIED if origin == UNKNOWN else origin for n, origin in carried.items()}


def _had(
    staged: StagedEdits, scope: Scope, parents: Sequence[str], steps: Mapping[int, Predecessor]
) -> dict[int, tuple[Origin, int]]:
    """The committed calls that the lines of these steps come from, and how surely. `git blame` would cost far more."""
    found: dict[int, tuple[Origin, int]] = {}
    for (parent, path), group in by_place(steps, parents).items():
        data = next(staged.repo.objects([f"{parent}:{path}"], history.FILE_LIMIT)) or b""
        lines = {step.line for step in group.values()}
        if (origins := staged.identical(os.fsencode(path), text_id(data), scope)) is not None:
            held = {line: (origins[line], HELD) for line in lines & origins.keys()}
        else:
            text = Text.of(data)
            claims = staged.recognise(path, text, {line for line in lines if line < len(text.keys) - 1}, scope)
            held = {line: (c.origin.after(c.kind), c.hold) for line, c in claims.items() if c.origin}
        found |= {number: held[step.line] for number, step in group.items() if step.line in held}
    committed = staged.standing.committed({origin.call for origin, _ in found.values()}, scope.base)
    return {number: each for number, each in found.items() if each[0].call in committed}


def uninterrupted(repo: Repo, commit: Commit, paths: Iterable[str]) -> bool:
    """Whether no edit went unrecorded in these files, nor at all between a commit and its parent."""
    if gaps.doubted(repo, paths):
        return False
    if (gap := state.number(repo, "gap")) is None:
        return True
    parents = history.commits(repo, commit.parents[:1]).values()
    return gap < min((parent.committed for parent in parents), default=0) or gap > commit.committed + 60


def earlier_versions(index: Index, recent: Recent | None = None) -> EarlierVersions:
    return EarlierVersions(index, lambda commit, path, lines: Origins(index).at(commit, path, lines), recent)


class NoteMaker:
    def __init__(self, staged: StagedEdits, words: TurnLookup, earlier: EarlierVersions | None = None) -> None:
        self.witness = Witness(staged, earlier or earlier_versions(staged.index))
        self.staged, self.words, self.index, self.repo = staged, words, staged.index, staged.index.repo
        self._ahead: Sequence[Commit] = ()
        self._filters: dict[str, bool] = {}

    def changes(self, commits: Sequence[Commit], sources: Mapping[str, Iterable[str]]) -> Iterator[Changeset]:
        """One at a time, so that each sees the notes made before it."""

        def matters(path: str) -> bool:
            return self.staged.has(path) or self.index.has(path)

        self._ahead = commits[1:]
        for commit, by_parent in zip(commits, history.diffs(self.repo, commits, matters, as_blame=True), strict=True):
            yield Changeset(self.index, commit, by_parent, sources.get(commit.id, ()))

    def note(
        self,
        change: Changeset,
        complete: bool,
        since: float = 0,
        until: float = float("inf"),
        stepping: bool = True,
        by_person: bool = True,
    ) -> Note:
        """`since` and `until` limit the recorded calls that count, by when they started.

        Without `stepping`, moved and altered lines are left out, for blame to follow; such a note is not `complete`.
        Without `by_person`, no new line is a person's, and nor is any edit.
        """
        commit = change.commit
        witness = self.witness if complete else None

        @cache
        def current() -> bool:
            """Whether it was made just now, here. It may then hold only one end of a move that the tree shows whole."""
            return until == float("inf") and bool(history.ancestors(self.repo, [commit.id], "HEAD"))

        def holds(path: str) -> bytes:
            if current():
                return working_tree.read(self.repo, path) or b""
            return next(self.repo.objects([f"{commit.id}:{path}"], history.FILE_LIMIT)) or b""

        scope = Scope(
            self.repo.worktree, cache(holds), lambda: "".join(commit.parents[:1]), False, commit.id, since, until
        )
        diffs = [diff for diff in change.diffs.values() if diff.blob and diff.hunks]
        files, implied = {}, (HUMAN,) if complete else (UNKNOWN, CARRIED)
        for diff, data in zip(diffs, self.repo.objects([d.blob for d in diffs], history.FILE_LIMIT), strict=True):
            text = cache(lambda data=data: Text.of(data or b""))
            origins = origins_of(change, diff.path, text, self.staged, scope, witness, stepping) if data else {}
            if not by_person:
                origins = _unwitnessed(change, diff.path, origins)
            added, marks = change.followed[diff.path].added, {}
            kept = self._positions(commit.id, diff.path, origins.keys() - added)
            for number, origin in origins.items():
                if number in kept or (number in added and origin not in implied):
                    secret = looks_secret(text().lines[number].decode(errors="replace"))
                    marks[number] = Mark(origin, 0 if secret else text().keys[number], kept.get(number, ""))
            if marks:
                files[diff.path] = File.of(marks, diff.blob)
        for path in self._filtered(files):
            files[path] = files[path]._replace(prints=())
        for diff in change.diffs.values():
            if diff.path != diff.old_path and self.index.has(diff.old_path):
                files[diff.path] = files.get(diff.path, File([]))._replace(renamed=diff.old_path)
        turns, calls = self.words.of(named_calls(files))
        return Note(files, turns, calls, commit.authored, "".join(commit.parents[:1]), complete)

    def _positions(self, commit: str, path: str, lines: set[int]) -> dict[int, str]:
        try:
            located = locate(self.index, commit, path, lines, asked=False) if lines else {}
        except GitError:
            return {}  # a partial clone that may not fetch
        return {number: label(position) for number, (position, _) in located.items()}

    def _filtered(self, paths: Collection[str]) -> list[str]:
        """The files that git runs through a filter, such as git-crypt. A fingerprint could give their text away."""
        if new := set(paths) - self._filters.keys():
            # Asked for the coming commits too, since git loads its whole index each time.
            new, self._ahead = new | history.paths(self.repo, self._ahead), ()
            filtered = working_tree.filtered(self.repo, new)
            self._filters |= {path: path in filtered for path in new}
        return [path for path in paths if self._filters[path]]
