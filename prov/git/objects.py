"""Git's object store: what no ref reaches, and taking chosen objects out of it."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from prov.git.repo import Repo
from prov.git.run import split

_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def size(repo: Repo) -> int:
    """How many bytes the objects take on disk."""
    counts = dict(row.split(": ", 1) for row in repo.git("count-objects", "-v").split("\n"))
    return 1024 * (int(counts["size"]) + int(counts["size-pack"]))


def unreachable(repo: Repo) -> dict[str, str]:
    """The type of each object that no ref, reflog or index reaches."""
    args = ("fsck", "--unreachable", "--connectivity-only", "--no-progress")
    found = {}
    for row in split(repo.stream(*args, env=_OFFLINE, ok=range(64))):  # its status lists the kinds of damage it saw
        if row.startswith(b"unreachable "):
            _, kind, oid = row.decode().split()
            found[oid] = kind
    return found


def held_by(repo: Repo, roots: Collection[str]) -> set[str]:
    """These commits, trees or tags, with the trees and blobs in them. Parents are not followed."""
    args = ("--objects", "--no-walk", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
    rows = split(repo.stream("rev-list", *args, stdin=_lines(roots), env=_OFFLINE))
    return {row.decode() for row in rows}


def erase(repo: Repo, doomed: set[str]) -> None:
    """Take objects out of the store, loose or packed. Nothing may reach them."""
    folder = repo.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    had_graph = bool(doomed) and _remove(folder, "info/commit-graph*")  # it may name doomed commits
    for listing in glob.glob(f"{glob.escape(folder)}/pack/*.idx"):
        held = _packed(repo, listing)
        if not doomed.isdisjoint(held):
            _remove(folder, "pack/multi-pack-index*")  # both name packs, and `git gc` makes them again
            _remove(folder, "info/packs")
            _repack(repo, listing.removesuffix(".idx"), [oid for oid in held if oid not in doomed])
    for listing in glob.glob(f"{glob.escape(folder)}/pack/*.erased"):
        _remove_pack(listing.removesuffix(".erased"))
    for oid in doomed:
        with suppress(FileNotFoundError):
            os.unlink(f"{folder}/{oid[:2]}/{oid[2:]}")
    if had_graph:
        repo.git("commit-graph", "write", "--reachable", "--no-progress")


def _lines(names: Collection[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _remove(folder: str, pattern: str) -> bool:
    """Whether anything matched."""
    paths = glob.glob(f"{glob.escape(folder)}/{pattern}")
    for path in paths:
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    return bool(paths)


def _packed(repo: Repo, listing: str) -> list[str]:
    with open(listing, "rb") as file:
        return [row.split()[1].decode() for row in split(repo.stream("show-index", stdin=file.read()))]


def _repack(repo: Repo, pack: str, kept: list[str]) -> None:
    """Write the kept objects to new packs, and only then hide the old one from git by renaming its index."""
    base = os.path.join(os.path.dirname(pack), "pack")
    args = ("-c", "core.fsync=pack,pack-metadata", "pack-objects", "-q", "--delta-base-offset", base)
    names = repo.git(*args, stdin=_lines(kept)).split() if kept else []
    for name in names:
        for mark in (".keep", ".promisor"):
            if os.path.exists(pack + mark):
                shutil.copyfile(pack + mark, f"{base}-{name}{mark}")
    os.replace(pack + ".idx", pack + ".erased")


def _remove_pack(pack: str) -> None:
    """The renamed index goes last, so that a killed run leaves it to show what is unfinished."""
    for path in glob.glob(glob.escape(pack) + ".*"):
        if not path.endswith(".erased"):
            os.unlink(path)
    os.unlink(pack + ".erased")
