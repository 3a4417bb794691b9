"""Tells whether each agent that was wired up would still run prov's hooks, and puts back a file that prov made.

An agent counts as wired up from when its hooks are first seen, however they came, until `prov uninstall` names it.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from parsers.hook_settings import HookSettings
from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.install import agenthooks, settings
from prov.install.agent_setup import AgentSetup
from prov.install.agents import AGENTS, Invocation
from prov.install.changes import Changes
from prov.settle.outages import Missing, Wiring
from prov.store import state

_FILE = "wiring"


@dataclass
class Record:
    """What `prov/wiring` holds."""

    # Each wired agent's own folder. A variable may move it, and git's hooks may run without that variable.
    folders: dict[str, str] = field(default_factory=dict)
    created: list[str] = field(default_factory=list)  # WORKTREE:NAME of each file that held prov's hooks alone

    @classmethod
    def load(cls, repo: Repo) -> Record:
        try:
            return cls(**json.loads(state.read(repo, _FILE)))
        except (ValueError, TypeError):
            return cls()

    def save(self, repo: Repo) -> None:
        text = json.dumps(asdict(self))
        if state.writable(repo) and text != state.read(repo, _FILE):
            state.write(repo, _FILE, text)


def remember(repo: Repo, installed: Iterable[str] = (), removed: Iterable[str] = ()) -> None:
    """Take note of an install or an uninstall of some agents. The caller holds the lock."""
    record = Record.load(repo)
    for name in installed:
        record.folders[name] = AGENTS[name].folder()
    for name in removed:
        record.folders.pop(name, None)
        ending = ":" + AGENTS[name].local_file()
        record.created = [entry for entry in record.created if not entry.endswith(ending)]
    _update(record, repo.worktrees())
    record.save(repo)


def forget(repo: Repo) -> None:
    state.remove(repo, _FILE)


def _update(record: Record, worktrees: list[Repo]) -> None:
    """Add to the record what the settings show now."""
    repo = worktrees[0]
    for agent in AGENTS.values():
        setups = [AgentSetup(agent, worktree, agent.folder()) for worktree in worktrees]
        is_hidden = _is_hidden(repo, agent)
        if is_hidden or _borrows_user_file(setups[0]) or any(setup.is_wired() for setup in setups):
            record.folders.setdefault(agent.name, agent.folder())
        if is_hidden:
            created = [_created_entry(setup) for setup in setups if _holds_only_provs_hooks(setup)]
            record.created = sorted({*record.created, *created})


def _is_hidden(repo: Repo, agent: HookSettings) -> bool:
    """Whether `prov install` has listed the agent's file in `info/exclude`, as any version does until an uninstall."""
    try:
        return Changes().is_excluded(repo, agent.local_file())
    except (ProvError, OSError):
        return False


def _borrows_user_file(setup: AgentSetup) -> bool:
    return setup.worktree.common in setup.text(agenthooks.borrowers_path(setup.user_path)).splitlines()


def _created_entry(setup: AgentSetup) -> str:
    return f"{setup.worktree.worktree}:{setup.agent.local_file()}"


def _holds_only_provs_hooks(setup: AgentSetup) -> bool:
    """Whether the agent's file in the worktree holds prov's hooks and nothing else."""
    path = setup.paths[0]
    if os.path.islink(path) or not setup.hooks(path):
        return False
    return settings.without(setup.agent, path, setup.text(path)) is None


def inspect(worktrees: list[Repo], db: sqlite3.Connection, *, restore: bool) -> Wiring:
    """The state of the hooks in a repository's worktrees. Without `restore`, nothing at all is written."""
    repo = worktrees[0]
    record = Record.load(repo)
    _update(record, worktrees)
    missing = []
    last_changes: dict[str, float] = {}
    for name, agent in AGENTS.items():
        if name not in record.folders:
            continue
        folders = dict.fromkeys([record.folders[name], agent.folder()])
        for worktree in worktrees:
            setups = [AgentSetup(agent, worktree, folder) for folder in folders]
            last_changes[name] = max(last_changes.get(name, 0), *(setup.last_change() for setup in setups))
            if all(setup.problem(db) for setup in setups):
                missing.append(_missing(setups[0], db, record, restore=restore))
    if restore:
        record.save(repo)
    return Wiring(missing + _missing_around(repo, db), last_changes)


def _missing(setup: AgentSetup, db: sqlite3.Connection, record: Record, *, restore: bool) -> Missing:
    agent = setup.agent
    root = setup.worktree.root
    if restore and _may_restore(setup, record) and _restore(setup):
        done = f"{agent.local_file()} was gone, and prov has restored it as `prov install` made it"
        return Missing(agent.name, root, f"{agent.title}: {done}; restart the agent if it is running", restored=True)
    problem = setup.problem(db).replace(root + "/", "")
    return Missing(agent.name, root, f"{agent.title}: {problem}")


def _may_restore(setup: AgentSetup, record: Record) -> bool:
    """Whether the hooks are missing only because a file that prov made is wholly gone."""
    if setup.is_wired() or setup.switch():
        return False
    if _created_entry(setup) not in record.created or not _is_hidden(setup.worktree, setup.agent):
        return False
    path = os.path.join(setup.worktree.root, setup.agent.local_file())
    return not os.path.lexists(path) and os.path.realpath(path) == path


def _restore(setup: AgentSetup) -> bool:
    """Write the agent's file again, unless git has a use for its name. Returns whether it did."""
    agent = setup.agent
    worktree = setup.worktree
    path = os.path.join(worktree.root, agent.local_file())
    try:
        is_stashed = agent.local_file() in history.stashed(worktree)  # `git stash pop` fails if the file is back
        if is_stashed or agenthooks.is_local_file_projects(agent, worktree):
            return False
        text = settings.including(agent, path, None, Invocation(state.BOOT, adopts=False))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except (ProvError, OSError):
        return False
    return True


def _missing_around(repo: Repo, db: sqlite3.Connection) -> list[Missing]:
    """A submodule is recorded through the hooks of the repository around it."""
    outer = Repo.holding(os.path.dirname(repo.root))
    if not outer or not repo.common.startswith(outer.common + "/") or state.since(outer) is None:
        return []
    return [
        each._replace(root=repo.root, problem=f"in {outer.root}, {each.problem}")
        for each in inspect([outer], db, restore=False).missing
    ]
