"""What has become of recorded work in git: committed here or elsewhere, withdrawn by a reset, or stashed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from prov.git import history, partial_clone, reflog, working_tree
from prov.match.text import Text, weight
from prov.store import index_queries
from prov.store.index import Index
from prov.tuning import DISTINCTIVE, MOST_STASHES


class Stash(NamedTuple):
    """One file in one stash."""

    keys: set[int]
    added: set[int]  # the keys of the distinctive lines that it adds
    base: set[int]  # and of those in the file that it was made from


class GitState:
    """Each question goes to git once."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.repo = index.repo
        self.time = cache(self._time)
        self.stashes = cache(self._stashes)
        self.keys_lately = lru_cache(maxsize=64)(self._keys_lately)
        self._withdrawn = cache(lambda branch: reflog.withdrawn(self.repo, branch))
        self._is_ancestor: dict[tuple[str, str], bool] = {}  # by commit and tip

    @cached_property
    def branch(self) -> str:
        return working_tree.branch(self.repo)

    def noted(self, calls: Collection[str], path: str, branch: str, but: str) -> dict[str, tuple[int, str]]:
        """The most lines of a file that a commit gives each call, and that commit.

        A commit that a reset has withdrawn from this branch or the given one does not count: its work is pending again.
        """
        noted = self.index.lines_noted(calls, path, [but])
        if not noted:
            return {}
        withdrawn = self.withdrawn(branch)
        return self.index.lines_noted(calls, path, [but, *withdrawn]) if withdrawn else noted

    def withdrawn(self, branch: str) -> list[str]:
        """The commits that a reset has taken off this branch, or off the given one."""
        return [commit for each in {self.branch, branch or self.branch} for commit in self._withdrawn(each)]

    def committed(self, calls: Iterable[str], base: Callable[[], str]) -> set[str]:
        """Those of the calls that are in a commit's history."""
        commits_by_call = index_queries.commits_writing(self.index, calls)
        tip = base() if commits_by_call else ""
        if not tip:
            return set()
        commits = set().union(*commits_by_call.values())
        if unsure := {commit for commit in commits if (commit, tip) not in self._is_ancestor}:
            ancestors = history.ancestors(self.repo, unsure, tip)
            self._is_ancestor |= {(commit, tip): commit in ancestors for commit in unsure}
        in_history = {commit for commit in commits if self._is_ancestor[commit, tip]}
        return {call for call, noted_in in commits_by_call.items() if noted_in & in_history}

    def texts(self, names: list[str]) -> list[Text]:
        """Of blobs, by any name that git knows. None at all if it cannot have them."""
        with partial_clone.skip_if_missing():
            return [Text.of(data or b"") for data in self.repo.objects(names, history.FILE_LIMIT)]
        return []

    def _time(self, commit: str) -> int:
        """When a commit was made; 0 for none."""
        found = history.commits(self.repo, [commit]) if commit else {}
        return max((each.committed for each in found.values()), default=0)

    def _keys_lately(self, commit: str, path: str, commits: int) -> set[int]:
        """The keys that a file has had in the last few commits."""
        if not commit:
            return set()
        texts = self.texts([f"{commit}~{back}:{path}" for back in range(commits)])
        return {key for text in texts for key in text.keys[1:-1]}

    @cached_property
    def _stashed_blobs(self) -> dict[str, list[tuple[str, str]]]:
        return history.stashed(self.repo)

    def _stashes(self, path: str) -> list[Stash]:
        pairs = self._stashed_blobs.get(path, [])[:MOST_STASHES]
        texts = self.texts([blob for pair in pairs for blob in pair])
        stashes = []
        for base, stashed in zip(texts[::2], texts[1::2], strict=True):
            in_base = _distinctive_keys(base)
            stashes.append(Stash(set(stashed.keys), _distinctive_keys(stashed) - in_base, in_base))
        return stashes


def _distinctive_keys(text: Text) -> set[int]:
    return {key for key, line in zip(text.keys, text.lines, strict=True) if weight(line) >= DISTINCTIVE}
