"""Keeps an edit that went unrecorded from being taken for a person's.

A gap starts as an empty file, which even a full disk has room for. From then on every file is in doubt, until `settle`
narrows that down to those with uncommitted work. A file leaves the list once it is clean, so no clock is trusted.
"""

from __future__ import annotations

import fcntl
import os
import time

from parsers.events import digest
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from prov.git.repo import Repo

_ALL = "*"  # in the file `doubted`, in place of the digests of paths
# What `prov doctor` says of a gap, by how its file's name starts. Any other gap has logged its own cause.
_CAUSES = {
    "gap.hook": "a hook was killed, so an edit may not be on record",
    "gap.absent": "prov was missing while its hooks remained, so edits may not be on record",
    state.FOREIGN_GAP: "an agent worked here under another account, so its edits are not on record",
}
# `install.wiring.inspect`, which lies above `settle.outages` that calls it. The entry point puts it here.
hook_inspectors: list[Callable[..., Any]] = []


def _name(path: str) -> str:
    return digest(os.fsencode(path))


def _abandoned(path: str) -> bool:
    """Whether no hook at work has this gap's file locked; see `state.Attempt`."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return os.fstat(file.fileno()).st_nlink > 0
    except (BlockingIOError, FileNotFoundError):
        return False  # its hook is still at work, or has just ended


def _new(repo: Repo) -> list[str]:
    """The names of the gaps' files that `take_in` has not seen."""
    names = os.listdir(repo.state) if os.access(repo.state, os.R_OK) else []
    found = [name for name in names if name.startswith("gap.") and _abandoned(state.path(repo, name))]
    if os.path.exists(state.path(repo, state.FOREIGN_GAP)):
        found.append(state.FOREIGN_GAP)
    return found


def take_in(repo: Repo) -> None:
    """Put every file in doubt if there is a new gap. The caller holds the lock."""
    if not state.writable(repo):
        return
    names = _new(repo)
    if not names:
        return
    state.write(repo, "doubted", _ALL)
    state.write(repo, "gap", str(int(time.time())))
    for name in names:
        for prefix, cause in _CAUSES.items():
            if name.startswith(prefix):
                state.log_error(repo, cause)
        state.remove(repo, name)


def doubted(repo: Repo, paths: Iterable[str]) -> bool:
    """Whether any of these files may hold an agent's lines that are not on record."""
    if repo.state in state.unwritten_gaps or _new(repo):
        return True
    names = set(state.read(repo, "doubted").split())
    if not names:
        return False
    return _ALL in names or any(_name(path) in names for path in paths)


def narrow(repo: Repo, unfinished: Iterable[str]) -> None:
    """Keep only files with `unfinished` work in doubt. The caller holds the lock, and has noted every commit."""
    names = set(state.read(repo, "doubted").split())
    kept = {_name(path) for path in unfinished}
    if _ALL not in names:
        kept &= names
    state.write(repo, "doubted", "\n".join(kept))
