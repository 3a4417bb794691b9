"""Moves private notes and conversations out of the refs in which prov 0.1.0 kept them, into the private store.

Each step can be repeated, and the refs go last, so a run that is killed loses nothing and the next one finishes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prov.errors import ProvError
from prov.git import refs
from prov.git.repo import Repo
from prov.store import erasure_log, state
from prov.store.private import Kind, PrivateStore

OLD_REFS: dict[str, Kind] = {
    "refs/notes/prompts-private": "note",
    "refs/prov/conversations": "turn",
    "refs/prov/conversations-private": "turn",
}


def move_out(store: PrivateStore, tips: Mapping[str, str]) -> None:
    """Copy, verify, and then delete the old refs among `tips`. The caller holds the lock.

    Where `.git` is read-only they stay, and the store has its copy in memory.
    """
    repo = store.repo
    old = {ref: tips[ref] for ref in OLD_REFS if ref in tips}
    for ref, tip in old.items():
        store.add(OLD_REFS[ref], _files(repo, ref, tip))
    if not state.writable(repo):
        return
    store.check()
    for ref, tip in old.items():
        for name, data in _files(repo, ref, tip):
            if data not in store.versions(OLD_REFS[ref], name):
                raise ProvError(f"{ref} could not be copied to {store.path}, so it stays; check the disk")
    erasure_log.add(repo, refs.past_tips(repo, old))
    refs.delete_if_unmoved(repo, old)


def _files(repo: Repo, ref: str, tip: str) -> Iterator[tuple[str, bytes]]:
    """The name in the store, and the content, of each file of a ref."""
    blobs = {path: blob for path, blob in refs.changed_files(repo, None, tip) if blob}
    for path, data in zip(blobs, repo.objects(list(blobs.values())), strict=True):
        if data is None:
            raise ProvError(f"git has lost {path} of {ref}; run `git fsck`, or delete that ref to go on without it")
        is_note = OLD_REFS[ref] == "note"
        name = path.replace("/", "") if is_note else path  # a note is named by its commit, without git's fan-out
        yield name, data
