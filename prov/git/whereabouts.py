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
    fields = repo.git("diff-index", "-M", "--diff-filter=R", "--name-status", "-z", commit, "--").split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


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
