"""Makes a commit's note from the origins that attribution gives its lines."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from math import inf

from prov.attribution.candidates import LazyText
from prov.attribution.changeset import Changeset
from prov.attribution.earlier_versions import EarlierVersions
from prov.attribution.lines import Attribution
from prov.attribution.records import Scope
from prov.attribution.staged import StagedEdits
from prov.attribution.witness import Witness
from prov.blame.common_lines import label
from prov.blame.origins import Origins
from prov.blame.positions import locate
from prov.encoding import decode
from prov.git import history, partial_clone, working_tree
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.match.text import Text
from prov.model import CARRIED, HUMAN, UNKNOWN, Origin
from prov.privacy.redact import looks_secret
from prov.settle.turn_lookup import TurnLookup
from prov.store import gaps, state
from prov.store.note import File, Mark, Note, named_calls

_LATE_GAP = 60  # seconds after a commit in which a hook may still report a failure that came before it
_NO_OBJECT = ":"


def _is_secret(line: bytes) -> bool:
    return looks_secret(decode(line))


def uninterrupted(repo: Repo, commit: Commit, paths: Iterable[str]) -> bool:
    """Whether no edit went unrecorded in these files, nor at all between a commit and its parent."""
    if gaps.doubted(repo, paths):
        return False
    last_gap = state.number(repo, "gap")
    if last_gap is None:
        return True
    first_parent = history.commits(repo, commit.parents[:1]).values()
    start = min((parent.committed for parent in first_parent), default=0)
    return not start <= last_gap <= commit.committed + _LATE_GAP


class NoteMaker:
    def __init__(
        self, staged: StagedEdits, words: TurnLookup, earlier: EarlierVersions | None = None, fresh: Container[str] = ()
    ) -> None:
        """`fresh` are the commits that git has just made here."""
        self.staged = staged
        self.words = words
        self.index = staged.index
        self.repo = staged.index.repo
        self.witness = Witness(staged, earlier or EarlierVersions(staged.index))
        self._fresh = fresh
        self._coming: Sequence[Commit] = ()
        self._is_filtered: dict[str, bool] = {}

    def changes(self, commits: Sequence[Commit], sources: Mapping[str, Iterable[str]]) -> Iterator[Changeset]:
        """One at a time, so that each sees the notes made before it."""

        def matters(path: str) -> bool:
            return self.staged.has(path) or self.index.has(path)

        self._coming = commits[1:]
        for commit, by_parent in zip(commits, history.diffs(self.repo, commits, matters, as_blame=True), strict=True):
            yield Changeset(self.index, commit, by_parent, sources.get(commit.id, ()))

    def note(
        self,
        change: Changeset,
        complete: bool,
        since: float = 0,
        until: float = inf,
        stepping: bool = True,
        by_person: bool = True,
    ) -> Note:
        """`since` and `until` limit the recorded calls that count, by when they started.

        Without `stepping`, moved and altered lines are left out, for blame to follow; such a note is not `complete`.
        Without `by_person`, no new line is a person's, and nor is any edit.
        """
        attribution = self.attribution(change, since, until, stepping)
        witness = self.witness if complete and by_person else None
        diffs = [diff for diff in change.diffs.values() if diff.hunks]
        blobs = self.repo.objects([diff.blob or _NO_OBJECT for diff in diffs], history.FILE_LIMIT)
        files = {}
        for diff, data in zip(diffs, blobs, strict=True):
            text = cache(partial(Text.of, data or b""))
            origins = attribution.origins(diff.path, text, witness) if data else {}
            marks = self._marks(change, diff.path, text, origins, complete) if data else {}
            removals = attribution.removals(diff.path, text, _is_secret)
            if marks or removals:
                files[diff.path] = File.of(marks, diff.blob)._replace(removals=removals)

        for path in self._filtered(files):
            files[path] = files[path].without_fingerprints()
        for diff in change.diffs.values():
            file = files.get(diff.path, File([]))
            if diff.path != diff.old_path and (file.removals or self.index.has(diff.old_path)):
                files[diff.path] = file._replace(renamed=diff.old_path)
        turns, calls = self.words.of(named_calls(files))
        return Note(files, turns, calls, change.commit.authored, change.first_parent, complete)

    def attribution(
        self, change: Changeset, since: float = 0, until: float = inf, stepping: bool = True
    ) -> Attribution:
        commit = change.commit

        @cache
        def is_current() -> bool:
            """Such a commit may hold only one end of a move that the tree shows whole."""
            return commit.id in self._fresh and bool(history.ancestors(self.repo, [commit.id], "HEAD"))

        @cache
        def read_file(path: str) -> bytes:
            if is_current():
                return working_tree.read(self.repo, path) or b""
            return next(self.repo.objects([f"{commit.id}:{path}"], history.FILE_LIMIT)) or b""

        scope = Scope(
            self.repo.worktree, read_file, lambda: change.first_parent, commit=commit.id, since=since, until=until
        )
        return Attribution(change, self.staged, scope, Origins(self.index) if stepping else None)

    def _marks(
        self, change: Changeset, path: str, text: LazyText, origins: Mapping[int, Origin], complete: bool
    ) -> dict[int, Mark]:
        """What the note must say of a file: all but the added lines whose origin it implies by its silence."""
        implied = (HUMAN,) if complete else (UNKNOWN, CARRIED)
        added = change.line_maps[path].added
        blamed_at = self._blame_positions(change.commit.id, path, origins.keys() - added)
        marks = {}
        for number, origin in origins.items():
            if number in blamed_at or (number in added and origin not in implied):
                is_secret = _is_secret(text().lines[number])
                marks[number] = Mark(origin, 0 if is_secret else text().keys[number], blamed_at.get(number, ""))
        return marks

    def _blame_positions(self, commit: str, path: str, lines: set[int]) -> dict[int, str]:
        """Where `git blame` will put lines that git's diff has paired with older ones by chance."""
        if not lines:
            return {}
        with partial_clone.skip_if_missing():
            located = locate(self.index, commit, path, lines, asked=False)
            return {number: label(each.position) for number, each in located.items()}
        return {}

    def _filtered(self, paths: Collection[str]) -> list[str]:
        """The files that git runs through a filter, such as git-crypt. A fingerprint could give their text away."""
        if unasked := set(paths) - self._is_filtered.keys():
            # Asked for the coming commits too, since git loads its whole index each time.
            unasked |= history.paths(self.repo, self._coming)
            self._coming = ()
            filtered = working_tree.filtered(self.repo, unasked)
            self._is_filtered |= {path: path in filtered for path in unasked}
        return [path for path in paths if self._is_filtered[path]]
