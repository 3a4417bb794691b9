"""Which calls began after a commit that has no note yet, so that a late `settle` never credits them with it.

A commit's own date cannot say: it is in whole seconds, and can be set to anything. So while the journal has unread
lines, each call leaves its starting time beside the journal's length, in the file `starts`.
"""

from __future__ import annotations

import os

from prov.git.repo import Repo
from prov.store import state


def add(repo: Repo, started: float) -> None:
    try:
        journal = os.stat(state.path(repo, "journal"))
    except FileNotFoundError:
        return
    if journal.st_mtime < started and journal.st_size != state.number(repo, "settled"):
        state.append(repo, "starts", f"{journal.st_size} {started!r}\n")


def read(repo: Repo) -> dict[int, float]:
    """For each length that the journal has had, when the first call began."""
    starts: dict[int, float] = {}
    for line in state.read(repo, "starts").splitlines():
        try:
            length, started = line.split()
            starts.setdefault(int(length), float(started))
        except ValueError:  # a full disk has cut the line short
            continue
    return starts


def clear(repo: Repo) -> None:
    state.remove(repo, "starts")
