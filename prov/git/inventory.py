"""What a backfill asks of a repository: who works in it, where it starts and ends, and what other tools keep in it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prov.git import history
from prov.git.repo import Repo


class TreeEntry(NamedTuple):
    path: str
    blob: str
    size: int


def author_email(repo: Repo) -> str:
    """The address that the user's next commit would have as its author's; empty if git knows none."""
    identity = repo.git("var", "GIT_AUTHOR_IDENT", ok=(0, 128))
    return identity.partition("<")[2].partition(">")[0]


def root_commits(repo: Repo) -> list[str]:
    """The ancestors of HEAD that have no parent."""
    return repo.git("rev-list", "--max-parents=0", "HEAD").split()


def live_tips(repo: Repo) -> list[str]:
    """What the branches, remote branches, tags and HEAD point at."""
    refs = [revision for revision in history.LIVE if revision != "HEAD"]
    return repo.git("rev-parse", *refs, "--revs-only", "HEAD").split()  # `--revs-only` passes over an unborn HEAD


def tree_entries(repo: Repo, tip: str) -> list[TreeEntry]:
    """The files of a commit or a tree. There are none if `tip` is a blob, as a ref's may be."""
    listing = repo.git("ls-tree", "-r", "-l", "-z", "--full-tree", tip, ok=(0, 128))
    entries = []
    for row in filter(None, listing.split("\0")):
        about, _, path = row.partition("\t")
        _mode, _type, blob, size = about.split()
        if size.isdecimal():  # a submodule has "-"
            entries.append(TreeEntry(path, blob, int(size)))
    return entries


def stream_blob(repo: Repo, blob: str) -> Iterator[bytes]:
    """A blob's content in chunks, for one that may be too large to hold."""
    return repo.stream("cat-file", "blob", blob)
