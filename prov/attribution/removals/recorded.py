"""The removals that recorded calls have made.

A call's own diff says which lines it deleted, and its earlier text is aligned with the parent's to number them. It does
not get the lines that something shows to have come back: a later recorded text or `git restore`, a commit, or the loss
of what it wrote in their place. Nor those that a note gives it already, which is then the evidence.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property

from prov.attribution.candidates import LazyText
from prov.attribution.records import Scope
from prov.attribution.removals.deleted import DeletedLines, telling
from prov.attribution.removals.noted import NotedRemovals, locate
from prov.attribution.staged import StagedEdits
from prov.capture.shell import Command
from prov.git import history
from prov.match.diff import Diff, between
from prov.match.follow import follow
from prov.match.text import key, runs, weight
from prov.store import index_queries
from prov.store.traced_changes import StagedChange, TouchedKeys
from prov.tuning import COMMON, MOST_DESTINATIONS, MOST_VERSIONS, MOVE_LOOK_BACK


class RecordedRemovals:
    """For one file of one change, which leaves it with this `text`."""

    def __init__(
        self, deleted: DeletedLines, text: LazyText, staged: StagedEdits, scope: Scope, notes: NotedRemovals
    ) -> None:
        self._deleted = deleted
        self._text = text
        self._records = staged.records
        self._git = staged.versions.git
        self._index = staged.index
        self._notes = notes
        self._scope = scope
        self._discards = cache(lambda command, path: Command(command).discards(path))
        self._kept: dict[StagedChange, frozenset[int]] = {}

    @cached_property
    def _changes(self) -> list[StagedChange]:
        window = self._records.window(self._scope)
        names = (self._deleted.path, self._deleted.diff.old_path)
        changes = self._records.changes.of_file(*names, window, MOST_VERSIONS)
        changes += self._records.changes.inferred_deletions(*names, window)
        return sorted(changes, key=lambda change: (change.worktree != window.worktree, -change.id))

    @cached_property
    def _touched(self) -> dict[StagedChange, TouchedKeys]:
        return {change: self._read_touched(change) for change in self._changes}

    def _read_touched(self, change: StagedChange) -> TouchedKeys:
        touched = self._records.touched(change)
        if touched.added or touched.removed:
            return touched
        return TouchedKeys(removed=tuple(map(key, self._diff(change).removed().values())))  # it is only inferred

    def give(self) -> None:
        """Give lines to the calls that deleted them: this worktree's first, and the latest first."""
        if not self._deleted.unexplained():
            return
        for change, keys in self._relevant().items():
            if self._deleted.unexplained():
                self._give_to(change, keys)

    def _relevant(self) -> dict[StagedChange, set[int]]:
        """The changes that removed an unexplained line, or what an earlier one made of it; with those lines' keys."""
        sought = {key(self._deleted.removed[number]) for number in self._deleted.unexplained()}
        found = {}
        for change in sorted(self._changes):
            touched = self._touched[change]
            if keys := sought.intersection(touched.removed):
                found[change] = keys
                sought.update(touched.added)
        return {change: found[change] for change in self._changes if change in found}

    def _give_to(self, change: StagedChange, keys: set[int]) -> None:
        deleted = self._deleted
        diff = self._diff(change)
        rows = self._deleted_rows(change, diff)
        removed = diff.removed()
        if keys.isdisjoint(key(removed[row]) for row in rows):
            return
        numbers = deleted.numbers_of(self._records.data(change.before))
        stretches = [[numbers[row] for row in run if row in numbers] for run in runs(rows)]
        claimed = {number for stretch in stretches if self._stands(change, stretch) for number in stretch}
        if claimed.isdisjoint(deleted.unexplained()):
            return
        written = {key(line) for line in diff.added().values() if weight(line) >= COMMON} - set(deleted.text.keys)
        surviving = written & self._keys_added
        if not surviving and self._is_undone(change, written):
            return
        later_versions = self._later_versions(change, surviving)
        returned = deleted.still_in(later_versions, claimed) | deleted.absent_since(change.started, claimed, self._git)
        deleted.give(claimed - self._noted(change), change.call, returned)

    def _diff(self, change: StagedChange) -> Diff:
        return between(change.path, self._records.data(change.before), self._records.data(change.after))

    def _deleted_rows(self, change: StagedChange, diff: Diff) -> set[int]:
        """The lines of its earlier text that a call deleted, and that its turn did not move to another file."""
        removed = set(self._touched[change].removed)
        nearby = self._records.changes.elsewhere_in_turn(change, MOVE_LOOK_BACK)
        shared = Counter({other: len(removed.intersection(self._records.touched(other).added)) for other in nearby})
        destinations = [self._diff(other) for other, count in shared.most_common(MOST_DESTINATIONS) if count]
        rows = follow([diff, *destinations], parent=None)[0].deleted
        if change.earned is None:
            return rows
        # Someone else may have been at the file, so the call gets only what its own lines took the place of.
        earned = set(map(int, change.earned.split()))
        replaced = (old for old, new in diff.replacements() if new and earned.issuperset(new))
        return rows & {row for old in replaced for row in old}

    def _stands(self, change: StagedChange, stretch: Sequence[int]) -> bool:
        """Whether most of a stretch that a call deleted is gone, but for what later calls have written again."""
        deleted = self._deleted
        if deleted.is_mostly_removed(stretch):
            return True
        rewritten = {each for later in self._later(change) for each in self._touched[later].added}
        rest = [number for number in telling(deleted.text, stretch) if deleted.text.keys[number] not in rewritten]
        return deleted.is_mostly_removed(rest)

    def _later(self, change: StagedChange) -> list[StagedChange]:
        """The file's later changes in the same worktree and branch."""
        place = (change.worktree, change.branch)
        return [other for other in self._changes if other.id > change.id and (other.worktree, other.branch) == place]

    @cached_property
    def _keys_added(self) -> set[int]:
        commit = self._deleted.change
        return {each for path in commit.diffs for each in commit.added_weights(path)}

    def _is_undone(self, change: StagedChange, written: set[int]) -> bool:
        """For a call of whose `written` lines none is here, if it wrote any."""
        if written and not self._is_replaced(change, written):
            return True
        commands = self._records.changes.git_commands_after(change, self._scope.until)
        return any(self._discards(command, change.path) for command in commands)

    def _is_replaced(self, change: StagedChange, written: set[int]) -> bool:
        """Whether the lines that a call wrote are missing because they were changed again, and not undone."""
        if any(not written.isdisjoint(self._touched[later].removed) for later in self._later(change)):
            return True
        since = between(change.path, self._records.data(change.after), b"\n".join(self._text().lines[1:]))
        predecessors = follow([since])[0].predecessors.values()
        return any(before.old_key in written for before in predecessors if before)

    def _later_versions(self, change: StagedChange, surviving: set[int]) -> list[frozenset[int]]:
        """The keys of the texts that later calls left. One without the call's `surviving` lines saw them stashed."""
        versions = [self._keys_after(later) for later in self._later(change)]
        return [keys for keys in versions if not surviving or not surviving.isdisjoint(keys)]

    def _keys_after(self, change: StagedChange) -> frozenset[int]:
        """Those of the lines that are removed or added here, which a change's later text has."""
        if change not in self._kept:
            self._kept[change] = self._records.keys(change.after) & self._keys_changed
        return self._kept[change]

    @cached_property
    def _keys_changed(self) -> set[int]:
        return self._keys_added | set(map(key, self._deleted.removed.values()))

    def _noted(self, change: StagedChange) -> set[int]:
        """The lines that other commits' notes give to this call. A reset makes a commit's work pending again."""
        deleted = self._deleted
        commits = index_queries.commits_removing(self._index, change.call) - {deleted.change.commit.id}
        headers = list(self._index.headers(commits).values())
        if commits and not commits.isdisjoint(self._git.withdrawn(change.branch)):
            live = history.ancestors(self._index.repo, commits, deleted.change.first_parent, "--branches", "--remotes")
            headers = [header for header in headers if header.commit in live or self._notes.is_rewritten(header)]
        found = set()
        for header in headers:
            for noted in self._notes.files_of(header, deleted):
                located = locate(deleted, noted).items()
                found |= {number for removal, numbers in located if removal.call == change.call for number in numbers}
        return found
