"""What `settle` does for a repository that shares its notes. Every read runs this, so it must stay light.

Its files in `<git-common-dir>/prov/`:

| sharing  | present while sharing is on; the state of FETCH_HEAD when notes were last asked for |
| fetching | present while a fetch runs that reads should wait for                               |
| pulled   | the tip of the notes that `git fetch` brought, when they were last merged           |
"""

from __future__ import annotations

import os
import time
import zlib

from prov.git import run
from prov.git.repo import Repo
from prov.store import lock, state

_PATIENCE = 3  # seconds for which a read waits for notes that are on their way


def on(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, "sharing"))


def later(repo: Repo, command: str) -> None:
    """Run `prov push` or `prov fetch` detached."""
    if on(repo) and state.writable(repo):
        run.detach([*state.BOOT, command, "--background", repo.root])


def _last_fetch(repo: Repo) -> tuple[str, bool]:
    """When git last fetched and what it got, and whether that included notes."""
    paths = [path for folder in (repo.git_dir, repo.common) if os.path.exists(path := f"{folder}/FETCH_HEAD")]
    if not paths:
        return "0 0", False
    with open(max(paths, key=os.path.getmtime), "rb") as file:
        data = file.read()
        return f"{os.fstat(file.fileno()).st_mtime_ns} {zlib.crc32(data)}", b"'refs/notes/prompts'" in data


def caught_up(repo: Repo) -> None:
    state.write(repo, "sharing", _last_fetch(repo)[0])


def follow_fetch(repo: Repo) -> None:
    """Fetch the notes after a `git fetch` that did not: of another remote, of one branch, or in a partial clone."""
    if not on(repo) or not state.writable(repo):
        return
    (stamp, with_notes), seen = _last_fetch(repo), state.read(repo, "sharing") or "-1 -1"
    if int(stamp.split()[0]) > int(seen.split()[0]):
        state.write(repo, "sharing", stamp)
        if not (with_notes and repo.git("for-each-ref", "refs/prov/pulled")):
            if stamp.split()[1] != seen.split()[1]:  # an editor that fetches every minute must not slow reads
                state.write(repo, "fetching", "")
            later(repo, "fetch")
    while not lock.held(repo) and _fetching(repo):
        time.sleep(0.01)


def _fetching(repo: Repo) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(state.path(repo, "fetching"))) < _PATIENCE
    except FileNotFoundError:
        return False
