"""Starts fetches and pushes that nobody waits for, in a repository that shares its notes.

Every read runs `follow_fetch`, so this module must stay light. Its files in `<git-common-dir>/prov/`:

| sharing  | present while sharing is on; the state of FETCH_HEAD when notes were last asked for |
| fetching | present while a fetch runs that reads should wait for                               |
"""

import os
import time
import zlib
from typing import Literal, NamedTuple

from prov.git import refs, run
from prov.git.repo import Repo
from prov.store import lock, state

_PATIENCE = 3  # seconds for which a read waits for notes that are on their way


class _GitFetch(NamedTuple):
    """The last `git fetch`, as FETCH_HEAD shows it."""

    time: int  # in nanoseconds
    checksum: int  # of what it got
    has_notes: bool = False


def is_sharing(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, "sharing"))


def start(repo: Repo, command: Literal["fetch", "push"]) -> None:
    """Run `prov push` or `prov fetch` detached, if notes are shared."""
    if is_sharing(repo) and state.writable(repo):
        run.detach([*state.BOOT, command, "--background", repo.root])


def caught_up(repo: Repo) -> None:
    """Remember that the last `git fetch` needs no fetch of notes to follow it."""
    _remember(repo, _last_fetch(repo))


def follow_fetch(repo: Repo) -> None:
    """Fetch the notes after a `git fetch` that did not: of another remote, of one branch, or in a partial clone."""
    if not is_sharing(repo) or not state.writable(repo):
        return
    last = _last_fetch(repo)
    seen = _remembered(repo)
    if last.time > seen.time:
        _remember(repo, last)
        brought_notes = last.has_notes and refs.tips(repo, "refs/prov/pulled")
        if not brought_notes:
            if last.checksum != seen.checksum:  # an editor that fetches every minute must not slow reads
                state.write(repo, "fetching", "")
            start(repo, "fetch")
    while not lock.held(repo) and _is_fetching(repo):
        time.sleep(0.01)


def _last_fetch(repo: Repo) -> _GitFetch:
    paths = [f"{folder}/FETCH_HEAD" for folder in (repo.git_dir, repo.common)]
    existing = [path for path in paths if os.path.exists(path)]
    if not existing:
        return _GitFetch(0, 0)
    with open(max(existing, key=os.path.getmtime), "rb") as file:
        data = file.read()
        modified = os.fstat(file.fileno()).st_mtime_ns
    return _GitFetch(modified, zlib.crc32(data), has_notes=b"'refs/notes/prompts'" in data)


def _remember(repo: Repo, fetch: _GitFetch) -> None:
    state.write(repo, "sharing", f"{fetch.time} {fetch.checksum}")


def _remembered(repo: Repo) -> _GitFetch:
    text = state.read(repo, "sharing")
    if not text:
        return _GitFetch(-1, -1)  # sharing has only just been turned on
    modified, checksum = text.split()
    return _GitFetch(int(modified), int(checksum))


def _is_fetching(repo: Repo) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(state.path(repo, "fetching"))) < _PATIENCE
    except FileNotFoundError:
        return False
