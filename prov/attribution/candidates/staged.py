"""The provider for the texts that hooks have recorded.

Evidence is found by content, so it follows the text through stashes, resets and worktrees. What git has made of it
since only sets how much of it must be there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from math import inf
from operator import attrgetter

from prov.attribution.candidates import Candidate
from prov.attribution.candidates.selection import Offer, unlike, useful
from prov.attribution.claims import Claim, best_claims
from prov.attribution.git_state import GitState
from prov.attribution.records import Records, Scope, Version
from prov.match.text import GAP, Text, weight
from prov.model import ALTERED
from prov.store import db as staging
from prov.store.index import Index
from prov.store.traced_changes import AddedKeys, StagedChange
from prov.tuning import (
    COMMON,
    DISTINCTIVE,
    IN_TRANSIT_COMMITS,
    IN_TRANSIT_COMMITS_GONE,
    LATEST_OTHER_BYTES,
    LATEST_OTHER_CHANGES,
    MOST_EXCERPTS,
    MOST_OTHER_CHANGES,
    MOST_OTHER_FILES,
    MOST_VERSIONS,
)

Names = tuple[str, str]  # a file's path, and its path before a rename


class StagedVersions:
    def __init__(self, records: Records, index: Index) -> None:
        self.records = records
        self.index = index
        self.git = GitState(index)
        self._recent: list[AddedKeys] | None = None
        self._recent_keys: set[int] = set()

    def candidates(self, names: Names, text: Text, wanted: Iterable[int], scope: Scope) -> list[Candidate]:
        """The staged texts that can explain the wanted lines of a text, likeliest first."""
        return useful(text, wanted, partial(self._offers, names, text, scope))

    def recognise(
        self, path: str, text: Text, rows: Collection[int], scope: Scope, previous: Candidate | None = None
    ) -> dict[int, Claim]:
        """The claims of recorded calls on some rows of a whole text, which a person or git may have touched since.

        `previous` is a version that it is known to come from.
        """

        def offers(keys: set[int]) -> Iterator[Offer]:
            if previous:
                yield Offer(previous.text, lambda: previous)
            yield from self._offers((path, path), text, scope._replace(is_whole=True), keys)

        likeliest = previous.text if previous else next(iter(self.latest_texts(path, scope, 1)), Text([]))
        candidates = useful(text, unlike(text, likeliest).intersection(rows), offers)
        claims = best_claims(text, rows, candidates)
        return {
            row: claim for row, claim in claims.items() if claim.origin and (claim.is_sure or claim.kind != ALTERED)
        }

    def latest_texts(self, path: str, scope: Scope, most: int) -> list[Text]:
        changes = self.records.changes.of_file(path, path, self.records.window(scope), most)
        return [self.records.text(change.after) for change in changes]

    def _offers(self, names: Names, text: Text, scope: Scope, keys: set[int]) -> Iterator[Offer]:
        """`keys` are those that are still sought. The set shrinks as offers are taken."""
        changes = self._changes_of(names, scope)
        for version in self._own_versions(changes, text, scope, keys):
            yield Offer(self.records.text(version.text_id), partial(self._own_candidate, version, scope))

        # A file that has been renamed since may have had yet another name in between.
        is_latest_here = bool(changes) and changes[0].path == names[0]
        missing = keys - self.records.keys(changes[0].after) if is_latest_here else keys
        telling = {key for key in missing if weight(text.lines[text.rows_of[key][0]]) >= COMMON}
        if not telling:
            return
        keys_now = cache(lambda path: Counter(Text.of(scope.read_file(path)).keys[1:-1]))
        for change, shared in self._in_other_files(telling, names, scope):
            sought = shared & keys
            if sought and not sought <= keys_now(change.path).keys():
                read = partial(self._moved_candidate, change, text, keys_now(change.path), scope)
                yield Offer(self.records.text(change.after), read)

    def _changes_of(self, names: Names, scope: Scope) -> list[StagedChange]:
        window = self.records.window(scope)
        changes = self.records.changes.of_file(*names, window, MOST_VERSIONS)
        if len(changes) < MOST_VERSIONS or scope.below != inf:
            return changes
        return list(dict.fromkeys(changes + self.records.changes.excerpts_of_file(*names, window, MOST_EXCERPTS)))

    def _own_versions(self, changes: list[StagedChange], text: Text, scope: Scope, keys: set[int]) -> Iterator[Version]:
        """One with this very text; then the latest; then those around each change that touched a sought line."""
        if not changes:
            return
        text_id = staging.text_id(b"\n".join(text.lines[1:]))
        for change in changes:
            if text_id in (change.before, change.after):
                yield Version(change, is_after=change.after == text_id)
                break
        for change in changes:
            touched = self.records.touched(change)
            has_added = not keys.isdisjoint(touched.added)
            has_removed = not keys.isdisjoint(touched.removed)
            if has_added or change is changes[0]:
                yield Version(change, is_after=True)
            if has_removed or (has_added and scope.is_whole):
                yield Version(change, is_after=False)

    def _in_other_files(self, keys: set[int], names: Names, scope: Scope) -> Iterator[tuple[StagedChange, set[int]]]:
        """Changes of other files that had lines with some of these keys, and which."""
        window = self.records.window(scope)
        latest = self.records.changes.of_other_files(*names, window, LATEST_OTHER_CHANGES, 10 * LATEST_OTHER_CHANGES)
        size = 0
        for change in latest:
            size += len(self.records.data(change.after))
            if size > LATEST_OTHER_BYTES:
                break
            yield change, keys & self.records.keys(change.after)
        yield from self._written_in_other_files(keys, names, scope)

    def _written_in_other_files(
        self, keys: set[int], names: Names, scope: Scope
    ) -> Iterator[tuple[StagedChange, set[int]]]:
        recent = self.load_recent(inf) if self._recent is None else self._recent
        if keys.isdisjoint(self._recent_keys):
            return
        for added in recent:
            shared = keys.intersection(added.keys) if added.path not in names else set()
            if shared and (change := self.records.changes.by_id(added.change, self.records.window(scope))):
                yield change, shared

    def load_recent(self, until: float) -> list[AddedKeys]:
        """Look for moved code among the changes that were the latest at that time."""
        self._recent = self.records.changes.latest_added(until, MOST_OTHER_CHANGES)
        self._recent_keys = {key for added in self._recent for key in added.keys}
        return self._recent

    def forget_recent(self) -> None:
        self._recent = None

    def _own_candidate(self, version: Version, scope: Scope) -> Candidate:
        """A version of the same file."""
        candidate = self._candidate(version, scope)
        if scope.is_whole:
            expected = self.git.committed(candidate.maybe_abandoned, scope.base)
            others = {call: work for call, work in candidate.maybe_abandoned.items() if call not in expected}
            return candidate._replace(maybe_abandoned=others, expected=expected)
        # What was edited here since the last commit comes from that commit, whatever work is in it.
        change = version.change
        is_pending = change.call not in candidate.maybe_abandoned and not self._is_away(version, scope)
        if is_pending and change.branch == self.git.branch and change.started >= self.git.time(scope.base()):
            return candidate._replace(maybe_abandoned={}, is_later=True)
        return candidate

    def _moved_candidate(
        self, change: StagedChange, text: Text, stayed: Counter[int], scope: Scope
    ) -> Candidate | None:
        """A version of another file, which now has the keys that have `stayed`.

        Committed work is expected from there only if that file had it until lately.
        """
        version = Version(change, is_after=True)
        keys = self.records.keys(change.after)
        shared = keys.intersection(text.keys)
        commits = IN_TRANSIT_COMMITS if stayed or scope.is_whole else IN_TRANSIT_COMMITS_GONE
        had_lately = self.git.keys_lately(scope.base(), change.path, commits)

        is_mostly_here = 2 * (len(shared) - 2) > len(keys) - 2  # both count the file's two ends
        if not stayed and is_mostly_here and (had_lately or self._is_uncommitted(change, scope)):
            return self._own_candidate(version, scope)  # under its former name

        candidate = self._candidate(version, scope)
        in_transit = (shared & had_lately) - stayed.keys()
        if text.weigh(text.rows_of[key][0] for key in in_transit) >= DISTINCTIVE:
            candidate = candidate._replace(maybe_abandoned={})
        elif committed := self.git.committed(candidate.maybe_abandoned, scope.base):
            origins = {row: origin for row, origin in candidate.origins.items() if origin.call not in committed}
            candidate = candidate._replace(origins=origins)
        candidate = _without_copies(candidate, stayed)
        return candidate if candidate.origins else None

    def _is_uncommitted(self, change: StagedChange, scope: Scope) -> bool:
        return change.started >= self.git.time(scope.base()) > 0 and not self.git.committed([change.call], scope.base)

    def _candidate(self, version: Version, scope: Scope) -> Candidate:
        """Work that was committed, stashed or done in another worktree may no longer be what is being edited here."""
        change = version.change
        text = self.records.text(version.text_id)
        origins = self.records.origins(version)
        sizes = Counter(map(attrgetter("call"), origins.values()))
        noted = self.git.noted(sizes, change.path, change.branch, but=scope.commit)
        maybe_abandoned = {call: commit for call, (lines, commit) in noted.items() if 2 * lines > sizes[call]}
        if sizes and self._is_away(version, scope):
            away = sizes.keys() - self._calls_under_stashes(version, scope)
            maybe_abandoned = dict.fromkeys(away, "") | maybe_abandoned
        count_missing = partial(self._count_missing, change.path, scope)
        return Candidate(text, origins, version.label, maybe_abandoned=maybe_abandoned, count_missing=count_missing)

    def _is_away(self, version: Version, scope: Scope) -> bool:
        """Whether a version is another worktree's, or has gone into a stash, perhaps with a few more changes."""
        if version.change.worktree != scope.worktree:
            return True
        keys = self.records.keys(version.text_id)
        stashes = self.git.stashes(version.change.path)
        return any(keys == stash.keys or not keys.isdisjoint(stash.added) for stash in stashes)

    def _calls_under_stashes(self, version: Version, scope: Scope) -> set[str]:
        """The lines that a stash was made on top of did not go with it."""
        if version.change.worktree != scope.worktree:
            return set()
        in_bases = {key for stash in self.git.stashes(version.change.path) for key in stash.base}
        keys = self.records.text(version.text_id).keys
        return {origin.call for row, origin in self.records.origins(version).items() if keys[row] in in_bases}

    def _count_missing(self, path: str, scope: Scope, commit: str) -> int:
        """How many agents' lines a commit has in its other files that are not in them now."""
        header = self.index.headers([commit]).get(commit)
        if header is None:
            return 0
        others = [(name, file) for name, file in self.index.files(header.id).items() if name != path and file.prints]
        missing = 0
        for name, file in others[:MOST_OTHER_FILES]:
            missing += len(set(file.prints).difference(Text.of(scope.read_file(name)).keys))
        return missing


def _without_copies(candidate: Candidate, stayed: Counter[int]) -> Candidate:
    """Another file's text as a source of moved lines. A line that has `stayed` there was copied, and is new work."""
    text = candidate.text
    copied = {
        key for key, rows in text.rows_of.items() if stayed[key] >= len(rows) and weight(text.lines[rows[0]]) >= COMMON
    }
    keys = [GAP if key in copied else key for key in text.keys]
    origins = {row: origin for row, origin in candidate.origins.items() if keys[row] != GAP}
    return candidate._replace(text=Text(keys, text.lines), origins=origins, same_file=False, is_partial=True)
