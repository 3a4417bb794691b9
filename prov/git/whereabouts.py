"""Where in the working tree a file, or some of its lines, may have gone since a commit."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prov.git.repo import Repo
from prov.git.run import split


class Occurrence(NamedTuple):
    path: str
    line: int
    text: bytes  # the whole line


def renames(repo: Repo, commit: str) -> dict[str, str]:
    """The present name of each file that git takes to have been renamed."""
    return _renames(repo, "diff-index", commit)


def renames_in(repo: Repo, commit: str) -> dict[str, str]:
    """The new name of each file that one commit renamed."""
    return _renames(repo, "diff-tree", "-r", "--no-commit-id", commit)


def _renames(repo: Repo, command: str, *args: str) -> dict[str, str]:
    fields = repo.git(command, "-M", "--diff-filter=R", "--name-status", "-z", *args, "--").split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def deleting_commit(repo: Repo, path: str, since: str, tip: str) -> str:
    """The first commit after `since` that took a path away, by deleting or renaming the file. Empty if none did."""
    options = ("--ignore-missing", "--full-history", "--no-merges", "--no-renames", "--no-follow", "--diff-filter=D")
    found = repo.git("log", "--no-show-signature", "-s", "--format=%H", *options, tip, f"^{since}", "--", path).split()
    return found[-1] if found else ""


def occurrences(repo: Repo, texts: Collection[bytes]) -> Iterator[Occurrence]:
    """The lines that hold any of these texts, in the text files that git does not ignore."""
    if not texts:
        return
    options = ("--untracked", "--no-recurse-submodules", "--no-color", "--no-column", "--no-textconv", "-FInz")
    patterns = [argument for text in texts for argument in ("-e", os.fsdecode(text))]
    rows = split(repo.stream("grep", *options, *patterns, ok=(0, 1)))
    for row in rows:
        while row.count(b"\0") < 2:  # a file's name may hold a newline
            row += b"\n" + next(rows)
        path, number, text = row.split(b"\0", 2)
        yield Occurrence(os.fsdecode(path), int(number), text)
