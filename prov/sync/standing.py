"""What is known, without asking, of whether each remote has notes that are not here.

Each remote has a file `standing-*` in `<git-common-dir>/prov/`, so that news of one never overwrites another's.
An `unknown` answer reads them, and starts no process to do so.
"""

from __future__ import annotations

import json
import os
import zlib
from typing import Literal, NamedTuple

from prov.git.repo import Repo
from prov.store import state
from prov.sync import background

_PREFIX = "standing-"

# It has no notes; all of them are here; some are not; or prov has not heard from it since it last should have.
State = Literal["empty", "current", "behind", "unheard"]


class Standing(NamedTuple):
    remote: str  # without credentials
    state: State
    problem: str = ""  # why the last try failed

    @property
    def advice(self) -> str:
        """Empty unless notes may be missing."""
        if self.state in ("empty", "current"):
            return ""
        verb = "has" if self.state == "behind" else "may have"
        return f"{self.remote} {verb} notes that are not here; `prov fetch` gets them"

    @property
    def summary(self) -> str:
        if self.state == "empty":
            return f"{self.remote}: no notes there yet"
        if self.state == "current":
            return f"{self.remote}: its notes are here"
        return f"{self.advice} (the last try: {self.problem})" if self.problem else self.advice


def record(repo: Repo, standing: Standing) -> None:
    state.write(repo, _file(standing.remote), json.dumps(standing))


def of(repo: Repo, remote: str) -> Standing | None:
    return _read(repo, _file(remote))


def known(repo: Repo) -> list[Standing]:
    return sorted(filter(None, (_read(repo, name) for name in _files(repo))))


def forget(repo: Repo, but: list[str]) -> None:
    if not state.writable(repo):
        return
    for name in set(_files(repo)) - {_file(remote) for remote in but}:
        state.remove(repo, name)


def advice(repo: Repo, has_notes: bool) -> str:
    """How to get the notes that may be missing; empty if there is no sign of any."""
    if not state.writable(repo):
        return ""
    standings = known(repo)
    if standings:
        surest_first = sorted(standings, key=lambda each: each.state != "behind")
        return next((each.advice for each in surest_first if each.advice), "")
    is_fresh_clone = not has_notes and os.path.isdir(os.path.join(repo.common, "refs", "remotes"))
    if is_fresh_clone and not os.path.exists(state.path(repo, "off")):
        return Standing("The remote", "unheard").advice
    return ""


def _file(remote: str) -> str:
    return f"{_PREFIX}{zlib.crc32(os.fsencode(remote)):08x}"


def _files(repo: Repo) -> list[str]:
    if not os.access(repo.state, os.R_OK):
        return []
    return [name for name in os.listdir(repo.state) if name.startswith(_PREFIX) and not name.endswith(".tmp")]


def _read(repo: Repo, name: str) -> Standing | None:
    """Where fetching is left to the user, what was current is in doubt once git has fetched."""
    try:
        standing = Standing(*json.loads(state.read(repo, name)))
        recorded = os.stat(state.path(repo, name)).st_mtime_ns
    except (ValueError, TypeError, FileNotFoundError):
        return None
    if standing.state != "current" or background.follows(repo):
        return standing
    _, fetched = background.last_git_fetch(repo)
    return standing._replace(state="unheard") if fetched > recorded else standing
