"""The lines that a change deletes from one file, and the calls that they have been given to so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from prov.attribution.changeset import Changeset
from prov.attribution.git_state import GitState
from prov.git import history, partial_clone
from prov.match.alignment import DOWN, UP
from prov.match.follow import continued_lines
from prov.match.text import Text, runs, runs_of, weight
from prov.store.note import Removal
from prov.tuning import COMMON, MOST_GIT_VERSIONS

_FINGERPRINTS = 1 << 24  # enough, since the lines must also be as many, and be deleted


class DeletedLines:
    """All line numbers count in the first parent's text."""

    def __init__(self, change: Changeset, path: str) -> None:
        self.change = change
        self.path = path
        self.diff = change.diffs[path]
        self.removed = self.diff.removed()  # as git's diff has it, with the lines that were moved or altered
        self.calls: dict[int, str] = {}

    @cached_property
    def numbers(self) -> set[int]:
        return self.change.line_maps[self.path].deleted if self.removed else set()

    @cached_property
    def data(self) -> bytes:
        return read(self.change, f"{self.change.first_parent}:{self.diff.old_path}")

    @cached_property
    def text(self) -> Text:
        return Text.of(self.data)

    def unexplained(self) -> set[int]:
        """The deleted lines with words that no call has yet."""
        return {number for number in self.numbers - self.calls.keys() if weight(self.removed[number])}

    def numbers_of(self, data: bytes) -> dict[int, int]:
        """For the lines of another version of the file, their numbers here."""
        return {old: number for number, old in continued_lines(data, self.data).items()}

    def find(self, removal: Removal) -> range:
        """The lines with a removal's fingerprint, where the most of them are deleted. Empty if none is."""
        size = removal.size
        starts = self._starts_near_deleted(size) if removal.fingerprint else ()
        places = [range(at, at + size) for at in starts if self._fingerprint(at, size) == removal.fingerprint]
        return max(places, key=lambda place: len(self.numbers.intersection(place)), default=range(0))

    def _starts_near_deleted(self, size: int) -> Iterator[int]:
        """Each line from which so many lines hold a deleted one."""
        reached = 1
        for run in self._runs:
            yield from range(max(reached, run.start - size + 1), min(run.stop, self.text.numbers.stop - size + 1))
            reached = run.stop

    @cached_property
    def _runs(self) -> list[range]:
        return runs(self.numbers)

    def _fingerprint(self, start: int, size: int) -> int:
        return (self._key_sums[start + size - 1] - self._key_sums[start - 1]) % _FINGERPRINTS

    @cached_property
    def _key_sums(self) -> list[int]:
        return list(accumulate(self.text.keys))

    def is_mostly_removed(self, numbers: Collection[int]) -> bool:
        """If most of what a call deleted is still there, it was undone, and whatever is gone went by another hand."""
        lines = telling(self.text, numbers)
        return 2 * len(self.removed.keys() & lines) >= len(lines) > 0

    def still_in(self, versions: Iterable[Collection[int]], numbers: Iterable[int]) -> set[int]:
        """Those of the lines that some version has, by its keys. A line that the file has twice proves nothing."""
        single = [number for number in numbers if len(self.text.rows_of[self.text.keys[number]]) == 1]
        return {number for keys in versions for number in single if self.text.keys[number] in keys}

    def absent_since(self, time: float, numbers: Collection[int], git: GitState) -> set[int]:
        """Those of the lines that the file has been without, in a commit since then. So they were brought back."""
        repo = self.change.index.repo
        parent = self.change.first_parent
        if git.time(parent) <= time:
            return set()
        names = history.latest(repo, parent, self.diff.old_path, MOST_GIT_VERSIONS, time)
        commits = history.commits(repo, [name.partition(":")[0] for name in names]).values()
        later = [f"{commit.id}:{self.diff.old_path}" for commit in commits if commit.authored > time]
        versions = [set(text.keys) for text in git.texts(later)]
        return {number for keys in versions for number in numbers if self.text.keys[number] not in keys}

    def give(self, numbers: Collection[int], call: str, returned: Collection[int] = ()) -> None:
        """Give a call those of the lines that are deleted, and are no other call's.

        The `returned` lines came back after the call, so it does not get them, nor the common lines beside them.
        """
        given = set(numbers).difference(returned)
        for direction in (DOWN, UP):
            for number in sorted(returned):
                number += direction
                while number in given and self.text.is_common(number):
                    given.remove(number)
                    number += direction
        for number in self._slid(given):
            self.calls.setdefault(number, call)

    def _slid(self, numbers: set[int]) -> set[int]:
        """Where git's diff has a deletion a little higher or lower, among equal lines, follow git."""
        keys = self.text.keys
        found = numbers & self.numbers
        spare = Counter(keys[number] for number in numbers - found)
        for run in runs(found):
            for number, direction in ((run.stop, DOWN), (run.start - 1, UP)):
                while number in self.numbers and number not in found and spare[keys[number]]:
                    spare[keys[number]] -= 1
                    found.add(number)
                    number += direction
        return found

    def removals(self, is_secret: Callable[[bytes], bool] = lambda line: False) -> tuple[Removal, ...]:
        """What the calls have been given, in order. A run with no word in it is only layout."""
        found = []
        for run, call in runs_of(self._enclosed() | self.calls).items():
            if self.text.weigh(run):
                has_secret = any(is_secret(self.text.lines[number]) for number in run)
                fingerprint = 0 if has_secret else self._fingerprint(run.start, len(run))
                found.append(Removal(run.start, len(run), call, fingerprint))
        return tuple(found)

    def _enclosed(self) -> dict[int, str]:
        """The call for short deleted lines that lie between two of its own."""
        found: dict[int, str] = {}
        for run in runs(self.numbers - self.calls.keys()):
            call = self.calls.get(run.start - 1)
            are_short = all(weight(self.removed[number]) < COMMON for number in run)
            if call and call == self.calls.get(run.stop) and are_short:
                found |= dict.fromkeys(run, call)
        return found


def telling(text: Text, numbers: Collection[int]) -> list[int]:
    """Those of the lines that are not short; or if all are, those that have a word."""
    long = [number for number in numbers if weight(text.lines[number]) >= COMMON]
    return long or [number for number in numbers if weight(text.lines[number])]


def read(change: Changeset, name: str) -> bytes:
    """A blob with LF line ends, as recorded texts have. It is empty if git does not have it."""
    with partial_clone.skip_if_missing():
        data = next(change.index.repo.objects([name], history.FILE_LIMIT))
        return (data or b"").replace(b"\r\n", b"\n")
    return b""
