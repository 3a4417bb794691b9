"""Notices when git's hooks need attention: another tool has replaced them, or an older prov wrote them.

Agents' hooks ask at every event, so the usual answer starts no process and imports nothing. It compares the files that
decide which hooks git runs with a record of them, made when the hooks were last put in order.
"""

from __future__ import annotations

import os

from prov.errors import ProvError
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from prov.git.repo import Repo

_FORM = 3  # raise it when the scripts change in a way that installed ones should follow


def records(repo: Repo) -> bool:
    """Whether git's hooks should record. An adopted repository waits for its first recorded edit."""
    return state.since(repo) is not None and not os.path.exists(state.path(repo, "unchained"))


def _record_name(repo: Repo) -> str:
    return f"hooks-{repo.worktree}" if repo.worktree else "hooks"


def _describe(repo: Repo, paths: Iterable[str]) -> str:
    fields = [f"{_FORM} {records(repo)} {repo.root}"]
    for path in paths:
        try:
            changed = os.stat(path).st_ctime_ns
        except OSError:
            changed = 0
        fields += [path, str(changed)]
    return "\0".join(fields)


def remember(repo: Repo, paths: Iterable[str]) -> None:
    """The hooks are in order for as long as these files stay as they are."""
    state.write(repo, _record_name(repo), _describe(repo, paths))


def forget(repo: Repo) -> None:
    state.remove(repo, _record_name(repo))


def _in_order(repo: Repo) -> bool:
    record = state.read(repo, _record_name(repo))
    return record == _describe(repo, record.split("\0")[1::2])


def keep(repo: Repo, writing: bool = False) -> None:
    """Add or repair the hooks that are due. A failure is logged, and stops nothing.

    `writing` says that one of prov's refs is about to be written, so the guard is due even if there is none yet.
    """
    if not state.writable(repo) or _in_order(repo):
        return
    from prov.install import githooks

    try:
        githooks.repair(repo, writing)
    except (ProvError, OSError) as error:
        state.log_error(repo, f"git's hooks were not put in order: {error}")


def follow_move(repo: Repo) -> None:
    """The plugin finds prov again after a move or an upgrade. Have the git hooks that it installed do the same."""
    boot = state.read(repo, "boot")
    if not boot or os.path.exists(boot):
        return
    from prov.install import agenthooks, githooks
    from prov.install.agents import AGENTS
    from prov.install.changes import Changes

    files = [path for agent in AGENTS.values() for path in agenthooks.paths(agent, repo)]
    if any(boot in (Changes().read(path) or "") for path in files):
        return  # that agent goes unrecorded until `prov install`
    githooks.repair(repo, program=state.BOOT)
    state.resume(repo)


class Lock:
    """Held while hooks are planned and written, which several processes may set out to do at once."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo

    def __enter__(self) -> None:
        import fcntl

        state.make_folder(self.repo)
        self.file = os.open(state.path(self.repo, "hooking"), os.O_WRONLY | os.O_CREAT, state.OWNER_ONLY)
        fcntl.flock(self.file, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        os.close(self.file)
