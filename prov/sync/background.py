"""Starts the fetches and pushes that run detached, where git has no terminal to ask for a password on.

Every read runs `follow_fetch`, so this module must stay light. Its files in `<git-common-dir>/prov/`:

| sharing    | present while sharing is on                                            |
| subscribed | present while the notes of the code's remotes are fetched with the code |
| followed   | the time and checksum of the last FETCH_HEAD that has been acted on     |
| fetching   | present while a fetch runs that reads should wait for                   |
"""

import os
import time
import zlib
from collections.abc import Sequence

from prov.git import run
from prov.git.repo import Repo
from prov.store import lock, state

_PATIENCE = 3  # seconds for which a read waits for notes that are on their way


def is_sharing(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, "sharing"))


def is_subscribed(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, "subscribed"))


def follows(repo: Repo) -> bool:
    """Whether notes may be due after a `git fetch`."""
    return is_subscribed(repo) or is_sharing(repo)


def start_push(repo: Repo) -> None:
    """If notes are shared."""
    if is_sharing(repo) and state.writable(repo):
        run.detach([*state.BOOT, "push", "--background", repo.root])


def start_fetch(repo: Repo, names: Sequence[str]) -> None:
    run.detach([*state.BOOT, "fetch", "--background", repo.root, "--", *names])


def expect_notes(repo: Repo) -> None:
    """Have `await_notes` wait, until the next fetch ends."""
    state.write(repo, "fetching", "")


def await_notes(repo: Repo, seconds: float = _PATIENCE) -> None:
    """Wait until they have come, but no longer than `seconds` since they were asked for."""
    while True:
        try:
            age = abs(time.time() - os.path.getmtime(state.path(repo, "fetching")))
        except FileNotFoundError:
            return
        if age >= seconds:
            return
        time.sleep(0.01)


def follow_fetch(repo: Repo) -> None:
    """Fetch the notes after a `git fetch` that did not: of one branch, say, or in a partial clone."""
    if not follows(repo) or not state.writable(repo):
        return
    path, fetched = last_git_fetch(repo)
    seen, seen_checksum = _remembered(repo)
    if fetched > seen:
        from prov.sync import git_fetch

        text = _read(path)
        due = git_fetch.left_to_fetch(repo, text, age=time.time() - fetched / 1e9)
        if due and zlib.crc32(text) != seen_checksum:  # an editor that fetches every minute must not slow reads
            expect_notes(repo)
        _remember(repo, fetched, text)
        if due:
            start_fetch(repo, due)
    if not lock.held(repo):
        await_notes(repo)


def caught_up(repo: Repo) -> None:
    """Remember that the last `git fetch` needs no fetch of notes to follow it."""
    path, fetched = last_git_fetch(repo)
    _remember(repo, fetched, _read(path))


def last_git_fetch(repo: Repo) -> tuple[str, int]:
    """The newest FETCH_HEAD, and its time in nanoseconds; no path and 0 if there is none."""
    paths = {f"{folder}/FETCH_HEAD" for folder in (repo.git_dir, repo.common)}
    times = {path: os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)}
    return max(times.items(), key=lambda item: item[1], default=("", 0))


def _read(fetch_head: str) -> bytes:
    if not fetch_head:
        return b""
    with open(fetch_head, "rb") as file:
        return file.read()


def _remember(repo: Repo, fetched: int, text: bytes) -> None:
    state.write(repo, "followed", f"{fetched} {zlib.crc32(text)}")


def _remembered(repo: Repo) -> tuple[int, int]:
    fields = state.read(repo, "followed").split()
    if len(fields) != 2 or not all(field.isdecimal() for field in fields):
        return -1, -1
    return int(fields[0]), int(fields[1])
