"""What has become of recorded work in git: committed here or elsewhere, withdrawn by a reset, or stashed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from prov.git import history, working_tree
from prov.git.run import GitError
from prov.match.text import DISTINCTIVE, Text, weight
from prov.store.index import Index

_STASHES = 20  # of one file


class Stash(NamedTuple):
    """The keys of a stashed file, of the distinctive lines that it adds, and of those in the file it was made from."""

    keys: set[int]
    added: set[int]
    base: set[int]


class Standing:
    """Each question goes to git once."""

    def __init__(self, index: Index) -> None:
        self.index, self.repo = index, index.repo
        self.time, self.stashes, self._withdrawn = cache(self._time), cache(self._stashes), cache(self._withdrawn_from)
        self.lately = lru_cache(maxsize=64)(self._lately)
        self._ancestors: dict[tuple[str, str], bool] = {}

    @cached_property
    def branch(self) -> str:
        return working_tree.branch(self.repo)

    def noted(self, calls: Collection[str], path: str, branch: str, but: str) -> dict[str, tuple[int, str]]:
        """The most lines of a file that a commit gives each call, and that commit. A withdrawn one does not count."""
        if not (noted := self.index.lines_noted(calls, path, [but])):
            return {}
        withdrawn = [commit for each in {self.branch, branch or self.branch} for commit in self._withdrawn(each)]
        return self.index.lines_noted(calls, path, [but, *withdrawn]) if withdrawn else noted

    def committed(self, calls: Iterable[str], base: Callable[[], str]) -> set[str]:
        """Those of the calls that are in a commit's history."""
        noted = self.index.commits_of(calls)
        if not (tip := base() if noted else ""):
            return set()
        if unsure := {commit for each in noted.values() for commit in each if (tip, commit) not in self._ancestors}:
            inside = history.ancestors(self.repo, unsure, tip)
            self._ancestors |= {(tip, commit): commit in inside for commit in unsure}
        return {call for call, commits in noted.items() if any(self._ancestors[tip, each] for each in commits)}

    def texts(self, names: list[str]) -> list[Text]:
        """Those that git has at hand."""
        with suppress(GitError):  # a partial clone that may not fetch
            return [Text.of(data or b"") for data in self.repo.objects(names, history.FILE_LIMIT)]
        return []

    def _time(self, commit: str) -> int:
        return max((each.committed for each in history.commits(self.repo, filter(None, [commit])).values()), default=0)

    def _lately(self, commit: str, path: str, commits: int) -> set[int]:
        """The keys that a file has had in the last few commits."""
        texts = self.texts([f"{commit}~{back}:{path}" for back in range(commits) if commit])
        return {key for text in texts for key in text.keys[1:-1]}

    def _withdrawn_from(self, branch: str) -> list[str]:
        """The commits that a branch lately had and has no more, as after a reset. Their work is pending again."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        tips = self.repo.git("rev-list", "--walk-reflogs", "-n20", "--ignore-missing", ref, "--", ok=(0, 128)).split()
        return [commit.id for commit in history.log(self.repo, [*tips, "^" + ref, "^HEAD"], "-n200")] if tips else []

    @cached_property
    def _stashed(self) -> dict[str, list[tuple[str, str]]]:
        return history.stashed(self.repo)

    def _stashes(self, path: str) -> list[Stash]:
        texts = self.texts([blob for pair in self._stashed.get(path, [])[:_STASHES] for blob in pair])
        pairs = zip(texts[::2], texts[1::2], strict=True)
        return [Stash(set(new.keys), _distinctive(new) - _distinctive(old), _distinctive(old)) for old, new in pairs]


def _distinctive(text: Text) -> set[int]:
    return {key for key, line in zip(text.keys, text.lines, strict=True) if weight(line) >= DISTINCTIVE}
