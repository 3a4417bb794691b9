"""`prov install` and `prov uninstall` as a whole: one plan each, made in full or not at all."""

import glob
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from parsers.hook_settings import HookSettings
from prov.capture import unexplained
from prov.errors import ProvError
from prov.git import config, guard
from prov.git import remote as git_remote
from prov.git.repo import Repo
from prov.install import agenthooks, githooks, skills, upkeep, wiring
from prov.install.agents import AGENTS
from prov.install.changes import Changes
from prov.settle import outages
from prov.store import db as staging
from prov.store import erasure, state
from prov.store.index import Index
from prov.store.lock import locked, transferring
from prov.sync import background
from prov.sync import settings as sharing

_TRANSCRIPTS = "prov.transcripts"
_FETCH = "prov.fetch"


class Installed(NamedTuple):
    changed: bool
    agents: list[agenthooks.Wired]
    git_hooks: str | None  # their folder
    problems: list[str]  # what the user must still do before git runs them
    skills: dict[str, bool]  # by path, whether prov's own copy is there


def _named(names: Sequence[str]) -> list[HookSettings]:
    return [agent for agent in AGENTS.values() if agent.name in names or "all" in names]


def _chosen(names: Sequence[str], repo: Repo | None) -> list[HookSettings]:
    return _named(names) or [agent for agent in AGENTS.values() if agent.present(repo.root if repo else None)]


@contextmanager
def _rewiring(
    repo: Repo | None, installed: Sequence[HookSettings] = (), removed: Sequence[HookSettings] = ()
) -> Iterator[None]:
    """Around a change to agents' hooks, which would hide that they had been missing."""
    if repo and state.since(repo) is not None and state.writable(repo):
        with locked(repo):
            try:
                outages.look(Index(repo), staging.connect(repo), restore=False)
            except (ProvError, sqlite3.Error) as error:
                state.gap(repo, f"prov could not tell whether hooks had been missing: {state.describe(error)}")
            yield
            _remember(repo, installed, removed)
    else:
        yield
        if repo and state.since(repo) is not None and state.writable(repo):
            outages.forget(repo)
            wiring.forget(repo)
            _remember(repo, installed, removed)


def _remember(repo: Repo, installed: Sequence[HookSettings], removed: Sequence[HookSettings]) -> None:
    wiring.remember(repo, [agent.name for agent in installed], [agent.name for agent in removed])
    outages.hooks_restored(repo)


def _here() -> Repo | None:
    return Repo.holding(os.getcwd())


def adoptable_here() -> Repo | None:
    """The clone around the current folder, unless user-level hooks are to stay out of it."""
    repo = _here()
    if not repo or not state.writable(repo) or os.path.exists(state.path(repo, "off")):
        return None
    try:
        return repo if git_remote.names(repo) else None
    except ProvError:  # git will not open it, as when it is another account's
        return None


def install(
    repo: Repo,
    names: Sequence[str],
    shared: bool = False,
    transcripts: bool | None = None,
    trailer: bool | None = None,
    with_skills: bool = False,
) -> Installed:
    """Set a repository up for the named agents, or for those that are present. None leaves a setting as it is."""
    changes = Changes()
    agents = _chosen(names, repo)
    add_hooks = agenthooks.add_shared if shared else agenthooks.add_personal
    wired = [add_hooks(changes, agent, repo) for agent in agents]
    placed = skills.add(changes, agents or _named(["all"]), repo, shared=shared) if with_skills else {}
    if trailer is not None:
        changes.configure(repo, "prov.trailer", str(trailer).lower())
    if transcripts is not None:
        changes.configure(repo, _TRANSCRIPTS, str(transcripts).lower())
    if state.since(repo) is None:
        changes.then(lambda: unexplained.start_recording(repo), lambda: state.remove(repo, "since"))
    with _rewiring(repo, installed=agents), upkeep.Lock(repo):
        githooks.plan(changes, repo, githooks.recording(repo, trailer))
        changed = changes.apply()
        state.remove(repo, "unchained")
        githooks.remember(repo)
    state.resume(repo)
    return Installed(changed, wired, githooks.folder(repo), githooks.problems(repo), placed)


def install_global(
    names: Sequence[str], transcripts: bool | None = None, fetch: bool | None = None, with_skills: bool = False
) -> Installed:
    changes = Changes()
    agents = _chosen(names, None)
    wired = [agenthooks.add_global(changes, agent) for agent in agents]
    if not wired:
        raise ProvError("found no agent on this machine; name yours with --agent")
    if transcripts is not None:
        _set_everywhere(changes, _TRANSCRIPTS, str(transcripts).lower())
    if fetch is not None:
        _set_everywhere(changes, _FETCH, None if fetch else "false")
    placed = skills.add(changes, agents, None) if with_skills else {}
    with _rewiring(_here(), installed=agents):
        return Installed(changes.apply(), wired, git_hooks=None, problems=[], skills=placed)


def consent(repo: Repo | None) -> str:
    """The user's answer about transcripts, for one repository or for all; empty if there is none yet."""
    if repo:
        return repo.config(_TRANSCRIPTS)
    return config.global_value(_TRANSCRIPTS) or ""


def _set_everywhere(changes: Changes, name: str, value: str | None) -> None:
    old = config.global_value(name)
    if old != value:
        changes.then(lambda: config.set_global(name, value), lambda: config.set_global(name, old))


def uninstall(repo: Repo, names: Sequence[str], shared: bool = False) -> tuple[bool, list[str]]:
    """Remove the named agents' hooks or, given none, all but the guard on any notes.

    Returns whether anything changed, and the files that were kept.
    """
    changes = Changes()
    kept = []
    for agent in _named(names or ["all"]):
        kept += agenthooks.remove(changes, agent, repo, shared=shared)
    if names:
        with _rewiring(repo, removed=_named(names)):
            return changes.apply(), kept
    skills.remove(changes, _named(["all"]), repo, shared)
    if sharing.is_enabled(repo):
        changes.then(lambda: sharing.disable(repo), lambda: None)
    if not os.path.exists(state.path(repo, "off")):
        changes.then(lambda: state.stop(repo), lambda: None)
    with locked(repo):  # a settle that is still running may write the first note
        return _withdraw(changes, repo), kept


def _withdraw(changes: Changes, repo: Repo) -> bool:
    """Apply the changes, leaving no git hook of prov's but the guard, and that only if there are refs to guard."""
    with upkeep.Lock(repo):
        githooks.plan(changes, repo, githooks.guarding(repo))
        changed = changes.apply()
        upkeep.forget(repo)
    if changed and githooks.uses_lfs(repo) and shutil.which("git-lfs"):
        config.install_lfs_hooks(repo)  # their names are free now
    return changed


def uninstall_global(names: Sequence[str]) -> bool:
    changes = Changes()
    for agent in _named(names or ["all"]):
        agenthooks.remove_global(changes, agent)
    if not names:
        _set_everywhere(changes, _TRANSCRIPTS, None)
        _set_everywhere(changes, _FETCH, None)
        skills.remove(changes, _named(["all"]), None)
    with _rewiring(_here(), removed=_named(names or ["all"])):
        changed = changes.apply()
    repo = adoptable_here()
    if repo and not names and state.since(repo) is None and background.is_subscribed(repo):
        sharing.disable(repo)  # `prov install --global` was run here, and no agent has been since
        with locked(repo):
            _withdraw(Changes(), repo)
    return changed


def purge(repo: Repo) -> None:
    """Delete all that prov recorded here. Only the mark that keeps user-level hooks out stays."""
    with transferring(repo), locked(repo):  # a settle that is still running would write notes again
        erasure.forget(Index(repo), stale=guard.present(repo))
        _withdraw(Changes(), repo)
        for key in config.local_names(repo, r"^prov\."):
            repo.configure(key, None)
        for path in glob.glob(glob.escape(repo.state) + ".db*") + glob.glob(glob.escape(repo.state) + "/*"):
            if os.path.isdir(path):
                shutil.rmtree(path)
            elif path != state.path(repo, "off"):
                os.unlink(path)
