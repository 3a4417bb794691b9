"""Deletes the history of prov's refs from the object store. `git gc --prune` would take the user's lost work too."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Collection
from contextlib import suppress

from prov.git import history, refs
from prov.git.repo import Repo
from prov.git.run import split
from prov.store import conversations, notes, state
from prov.store.index import Index
from prov.store.lock import locked

_SUBJECT = "Update prov's "
_OWN = (*notes.REFS, conversations.SHARED, conversations.PRIVATE)
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def orphan(repo: Repo, commit: str) -> str:
    """A commit with the same files, and no history."""
    body = (
        f"tree {repo.git('rev-parse', commit + '^{tree}')}\n"
        f"author {(who := refs.signature(repo))}\ncommitter {who}\n\n{_SUBJECT}notes\n"
    )
    return repo.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=os.fsencode(body))


def forget(index: Index, stale: Collection[str] = ()) -> None:
    """Leave prov's refs with their present files alone, delete the `stale` refs, and erase what only they held."""
    repo = index.repo
    with locked(repo):
        tips = refs.tips(repo, *_OWN, "refs/prov/")
        old = {*tips.values(), *(repo.git("rev-list", "-g", *tips, "--").split() if tips else ())}
        old.update(state.read(repo, "replaced").split())
        moves = {ref: orphan(repo, tips[ref]) for ref in _OWN if ref in tips} | dict.fromkeys(stale)
        refs.update(repo, moves)
        if logged := [ref for ref in tips if moves.get(ref, True) and _has_log(repo, ref)]:
            repo.git("reflog", "expire", "--expire=all", "--expire-unreachable=all", *logged)
        notes.refresh(index)
        _erase(repo, _abandoned(repo, old))
        state.remove(repo, "replaced")


def _has_log(repo: Repo, ref: str) -> bool:
    return bool(repo.git("rev-list", "-g", "-1", ref, "--"))


def _abandoned(repo: Repo, old: set[str]) -> set[str]:
    """The objects of prov's commits that no ref, reflog or index reaches."""
    args = ("fsck", "--unreachable", "--connectivity-only", "--no-progress")
    rows = (row.decode(errors="replace").split() for row in split(repo.stream(*args, env=_OFFLINE, ok=range(64))))
    lost = {row[2]: row[1] for row in rows if row[:1] == ["unreachable"]}
    found = history.commits(repo, (oid for oid, kind in lost.items() if kind == "commit"))
    ours = old | {oid for oid, commit in found.items() if commit.subject.startswith(_SUBJECT)}
    walk = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
    held = {row.decode() for row in split(repo.stream(*walk, stdin="".join(f"{oid}\n" for oid in ours).encode()))}
    return (held & lost.keys()) - {refs.empty_tree(repo), refs.blob_id(b"", len(refs.empty_tree(repo)))}


def _erase(repo: Repo, doomed: set[str]) -> None:
    if not doomed:
        return
    folder = repo.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    for cache in ("pack/multi-pack-index*", "info/commit-graph*", "info/packs"):  # they name objects; gc remakes them
        for path in glob.glob(f"{glob.escape(folder)}/{cache}"):
            (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
    for listing in glob.glob(f"{glob.escape(folder)}/pack/*.idx"):
        with open(listing, "rb") as file:
            held = [row.split()[1].decode() for row in split(repo.stream("show-index", stdin=file.read()))]
        if not doomed.isdisjoint(held):
            _repack(repo, listing.removesuffix(".idx"), [oid for oid in held if oid not in doomed])
    for oid in doomed:
        with suppress(FileNotFoundError):
            os.unlink(f"{folder}/{oid[:2]}/{oid[2:]}")


def _repack(repo: Repo, pack: str, kept: list[str]) -> None:
    """The new packs are whole before the old one goes."""
    base, request = os.path.join(os.path.dirname(pack), "pack"), "".join(f"{oid}\n" for oid in kept).encode()
    for name in repo.git("pack-objects", "-q", "--delta-base-offset", base, stdin=request).split() if kept else ():
        for mark in (".keep", ".promisor"):
            if os.path.exists(pack + mark):
                shutil.copyfile(pack + mark, f"{base}-{name}{mark}")
    for path in sorted(glob.glob(glob.escape(pack) + ".*"), key=lambda path: not path.endswith(".idx")):
        os.unlink(path)
