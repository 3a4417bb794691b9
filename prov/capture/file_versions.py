"""The texts that git has of a file from around the time of an edit. They stand in for those that a transcript lacks."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache

from prov.capture.programs import covers
from prov.git import history, partial_clone, working_tree
from prov.git.history import Touched
from prov.git.repo import Repo
from prov.match.text import split

NEAREST = 3  # versions that are tried on each side of an edit
_COMMITTED_WITHIN = 2 * 86400  # seconds; a later deletion from a folder is likelier of a file that came since


class FileVersions:
    """What git has held of some files since a time. Texts have LF line ends, and a missing one is empty."""

    def __init__(self, repo: Repo, paths: set[str], since: float) -> None:
        self._repo = repo
        self._paths = paths
        self._since = since
        self._text = lru_cache(maxsize=16)(self._read)

    @cached_property
    def _touched(self) -> list[Touched]:
        """Oldest first."""
        return list(history.touched(self._repo, self._since))[::-1]

    @cached_property
    def _deletions(self) -> list[Touched]:
        return [change for change in self._touched if not change.new_blob]

    @cached_property
    def _commits(self) -> dict[str, list[Touched]]:
        """By path, the commits that changed it, oldest first."""
        commits: dict[str, list[Touched]] = {}
        for change in self._touched:
            if change.path in self._paths:
                commits.setdefault(change.path, []).append(change)
        return {path: sorted(changes, key=_time) for path, changes in commits.items()}  # ties keep git's order

    def _read(self, name: str) -> bytes:
        if not name:
            return b""
        with partial_clone.skip_if_missing():
            return _with_lf(next(self._repo.objects([name], working_tree.FILE_LIMIT)))
        return b""

    def earlier(self, path: str, time: float, written: bytes) -> list[bytes]:
        """The texts that a file may have had before an edit that wrote `written`, latest first."""
        commits = self._commits.get(path, [])
        first_later = self._first_later(commits, time, written)
        names = []
        if first_later < len(commits):
            names.append(commits[first_later].old_blob)
        names += [commit.new_blob for commit in reversed(commits[:first_later][-NEAREST:])]
        return [self._text(name) for name in dict.fromkeys(names or [f"HEAD:{path}"])]

    def deleted_within(self, pattern: str, time: float) -> dict[str, bytes]:
        """By path, the last texts of the files that a word of `rm` covers, and that commits deleted soon after."""
        soon = (change for change in self._deletions if time - 1 < change.time < time + _COMMITTED_WITHIN)
        inside = [change for change in soon if covers(pattern, change.path)]
        return {change.path: self._text(change.old_blob) for change in reversed(inside)}

    def _first_later(self, commits: list[Touched], time: float, written: bytes) -> int:
        """The index of the first commit after an edit.

        Commit times are whole seconds, so one of the edit's own second is later if it has what was `written`.
        """
        first_later = bisect_right(commits, time, key=_time)
        for index in reversed(range(first_later)):
            if commits[index].time + 1 <= time:
                break
            text = self._text(commits[index].new_blob)
            if all(line.strip() in text for line in split(written)):
                first_later = index
        return first_later

    def later(self, path: str, time: float) -> Iterator[tuple[bytes, bytes]]:
        """The file before and after each of its next commits, then in HEAD and in the working tree.

        A commit of the same second may have come first, so it is tried last.
        """
        commits = self._commits.get(path, [])
        first_later = bisect_right(commits, time, key=_time)
        for commit in commits[first_later : first_later + NEAREST]:
            yield self._text(commit.old_blob), self._text(commit.new_blob)
        yield self._text(f"HEAD:{path}"), _with_lf(working_tree.read(self._repo, path))
        for commit in reversed(commits[:first_later][-NEAREST:]):
            if commit.time + 1 > time:
                yield self._text(commit.old_blob), self._text(commit.new_blob)


def _time(commit: Touched) -> int:
    return commit.time


def _with_lf(text: bytes | None) -> bytes:
    return (text or b"").replace(b"\r\n", b"\n")
