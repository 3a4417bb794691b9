"""The files that git tracks and those that agents have just made, which are all that the server may read."""

from __future__ import annotations

import os
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from prov.git import listing
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.query.new_files import new_files

_PAST = "0"  # the character after "/"


class FolderItem(NamedTuple):
    name: str
    path: str
    files: int  # how many a folder holds; 0 for a file


class Tree:
    """A sorted list, so that opening a folder costs its own entries, not the repository's."""

    def __init__(self, modes: dict[str, str], new: frozenset[str] = frozenset()) -> None:
        self.modes = modes | dict.fromkeys(new, "")  # by path
        self.new = new  # not tracked, and so without a mode
        self.paths = sorted(self.modes)
        self.entries = lru_cache(maxsize=64)(self._entries)

    def _entries(self, folder: str) -> list[FolderItem]:
        """Folders first. Empty if there is no such folder."""
        prefix = f"{folder}/" if folder else ""
        found = []
        at = bisect_left(self.paths, prefix)
        while at < len(self.paths) and self.paths[at].startswith(prefix):
            name, slash, _ = self.paths[at][len(prefix) :].partition("/")
            files = bisect_left(self.paths, prefix + name + _PAST, at) - at if slash else 0
            found.append(FolderItem(name, prefix + name, files))
            at += files or 1
        return sorted(found, key=lambda entry: (not entry.files, entry.name.casefold()))

    def has(self, path: str) -> bool:
        """Whether there is such a file or folder."""
        return not path or path in self.modes or bool(self.entries(path))

    def matching(self, words: list[str]) -> list[str]:
        """The paths that hold every word, those with the last word in their name first."""
        found = self.paths
        for word in map(str.casefold, words):
            found = [path for path in found if word in path.casefold()]
        last = words[-1].casefold()
        return sorted(found, key=lambda path: (last not in path.rpartition("/")[2].casefold(), len(path)))


def tracked(repo: Repo, commit: str | None = None) -> Tree:
    """The files of a commit, or of git's index."""
    index = os.path.join(repo.git_dir, "index")
    if commit or not os.path.exists(index):
        return _read(repo, commit, version=None)
    status = os.stat(index)
    return _read(repo, None, version=(status.st_ino, status.st_mtime_ns, status.st_size))


def working(engine: Engine) -> Tree:
    """The files of the working tree."""
    tree = tracked(engine.repo)
    new = new_files(engine, tree.modes)
    return _with_new(tree, new) if new else tree


@lru_cache(maxsize=1)
def _with_new(tree: Tree, new: frozenset[str]) -> Tree:
    return Tree(tree.modes, new)


@lru_cache(maxsize=3)
def _read(repo: Repo, commit: str | None, version: object) -> Tree:
    """`version` only keys the cache: it changes when the index does."""
    return Tree(listing.modes(repo, commit))
