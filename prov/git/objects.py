"""Git's object store: what no ref reaches, and taking chosen objects out of it."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from prov.git import history
from prov.git.repo import Repo
from prov.git.run import OFFLINE, as_lines, split

# The objects as they are on this disk: none fetched, and none swapped by `git replace`.
_AS_STORED = OFFLINE | {"GIT_NO_REPLACE_OBJECTS": "1"}
_WALK = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any")


def size(repo: Repo) -> int:
    """How many bytes the objects take on disk."""
    counts = dict(row.split(": ", 1) for row in repo.git("count-objects", "-v").split("\n"))
    return 1024 * (int(counts["size"]) + int(counts["size-pack"]))


def unreachable(repo: Repo) -> dict[str, str]:
    """The type of each object that no ref, reflog or index reaches."""
    args = ("fsck", "--unreachable", "--connectivity-only", "--no-progress")
    found = {}
    any_damage = range(64)  # fsck's status lists the kinds of damage that it saw
    for row in split(repo.stream(*args, env=_AS_STORED, ok=any_damage)):
        if row.startswith(b"unreachable "):
            _, kind, oid = row.decode().split()
            found[oid] = kind
    # fsck names too many. It stops at what a partial clone has fetched, and before git 2.41 it reads only one index.
    for row in split(repo.stream(*_WALK, "--all", "--reflog", "--indexed-objects", env=_AS_STORED)):
        found.pop(row.decode(), None)
    return found


def held_by(repo: Repo, roots: Collection[str]) -> set[str]:
    """These commits, trees or tags, with the trees and blobs in them. Parents are not followed."""
    rows = split(repo.stream(*_WALK, "--no-walk", "--stdin", stdin=as_lines(roots), env=_AS_STORED))
    return {row.decode() for row in rows}


def erase(repo: Repo, doomed: set[str]) -> None:
    """Take objects out of the store, loose or packed. Nothing may reach them."""
    folder = repo.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    _drop_shallow(repo, doomed)
    had_graph = False
    if doomed:
        had_graph = _remove(folder, "info/commit-graph*")  # it may name doomed commits
    for listing in glob.glob(f"{glob.escape(folder)}/pack/*.idx"):
        packed = _packed(repo, listing)
        if doomed.isdisjoint(packed):
            continue
        _remove(folder, "pack/multi-pack-index*")  # both name packs, and `git gc` makes them again
        _remove(folder, "info/packs")
        kept = [oid for oid in packed if oid not in doomed]
        _repack(repo, listing.removesuffix(".idx"), kept)
    for listing in glob.glob(f"{glob.escape(folder)}/pack/*.erased"):
        _remove_pack(listing.removesuffix(".erased"))
    for oid in doomed:
        with suppress(FileNotFoundError):
            os.unlink(f"{folder}/{oid[:2]}/{oid[2:]}")
    if had_graph:
        repo.git("commit-graph", "write", "--reachable", "--no-progress")


def _drop_shallow(repo: Repo, doomed: set[str]) -> None:
    """As `git prune` does. `git fetch --unshallow` fails if the file `shallow` names a commit that is gone."""
    if doomed.isdisjoint(history.shallow(repo)):
        return
    path = os.path.join(repo.common, "shallow")
    with open(path + ".lock", "xb") as draft:  # git's own lock on the file
        kept = sorted(set(history.shallow(repo)) - doomed)
        draft.write(as_lines(kept))
    os.replace(path + ".lock", path)
    if not kept:
        os.unlink(path)  # an empty file would still make the clone a shallow one


def _remove(folder: str, pattern: str) -> bool:
    """Delete the files and folders that match. Returns whether there were any."""
    paths = glob.glob(f"{glob.escape(folder)}/{pattern}")
    for path in paths:
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    return bool(paths)


def _packed(repo: Repo, listing: str) -> list[str]:
    """A pack's objects in the order of their offsets, which git chose so that history reads fast."""
    with open(listing, "rb") as file:
        pack_index = file.read()
    by_offset = []
    for row in split(repo.stream("show-index", stdin=pack_index)):
        offset, oid, *_ = row.split()
        by_offset.append((int(offset), oid.decode()))
    return [oid for _, oid in sorted(by_offset)]


def _repack(repo: Repo, pack: str, kept: list[str]) -> None:
    """Write the kept objects to new packs, and only then hide the old one from git by renaming its index."""
    base = os.path.join(os.path.dirname(pack), "pack")
    args = ("-c", "core.fsync=pack,pack-metadata", "pack-objects", "-q", "--delta-base-offset", base)
    names = repo.git(*args, stdin=as_lines(kept)).split() if kept else []
    for name in names:
        for mark in (".keep", ".promisor"):
            if os.path.exists(pack + mark):
                shutil.copyfile(pack + mark, f"{base}-{name}{mark}")
    os.replace(pack + ".idx", pack + ".erased")


def _remove_pack(pack: str) -> None:
    """The renamed index goes last, so that a killed run leaves it to show what is unfinished."""
    came_again = os.path.exists(pack + ".idx")  # a fetch after a kill can bring the very same pack
    for path in glob.glob(glob.escape(pack) + ".*"):
        if not came_again and not path.endswith(".erased"):
            os.unlink(path)
    os.unlink(pack + ".erased")
