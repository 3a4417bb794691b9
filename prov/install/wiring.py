"""Tells whether each agent that was wired up would still run prov's hooks, and puts back a file that prov made.

An agent counts as wired up from when its hooks are first seen, however they came, until `prov uninstall` names it.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import parsers
from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.install import agenthooks, settings
from prov.install.agents import AGENTS, Agent, Json
from prov.install.changes import Changes
from prov.settle.outages import Missing, Wiring, may_list_transcripts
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


class Setup:
    """One agent's settings, as it would find them in one worktree with its own files in `folder`."""

    def __init__(self, agent: Agent, worktree: Repo, folder: str) -> None:
        self.agent = agent
        self.worktree = worktree
        self.folder = folder
        self.user_path = os.path.join(folder, agent.user_file)
        self.paths = agenthooks.paths(agent, worktree)[:-1]
        main_checkout, git_folder = os.path.split(worktree.common)
        if agent.personal_file and worktree.worktree and git_folder == ".git":  # a linked worktree loads that one too
            self.paths.insert(1, os.path.join(main_checkout, agent.personal_file))
        self.paths.append(self.user_path)
        self._files = Changes()

    def text(self, path: str) -> str:
        try:
            return self._files.read(path) or ""
        except (ProvError, OSError):
            return ""

    def _values(self, path: str) -> Json:
        try:
            return settings.parse(path, self.text(path))
        except ProvError:
            return {}

    def hooks(self, path: str) -> list[settings.Hook]:
        try:
            return settings.hooks(self.agent, path, self.text(path))
        except (ProvError, ValueError):
            return []  # nor can the agent read them

    def has_plugin(self) -> bool:
        """Whether Claude Code's settings enable prov's plugin, from whichever marketplace."""
        if self.agent.name != "claude":
            return False
        for path in self.paths:
            plugins = self._values(path).get("enabledPlugins")
            if not isinstance(plugins, dict):
                continue
            for name, enabled in plugins.items():
                if name.startswith("prov@"):
                    return bool(enabled)
        return False

    def is_wired(self) -> bool:
        return any(map(self.hooks, self.paths)) or self.has_plugin()

    def last_change(self) -> float:
        return max(map(_changed, self.paths))

    def switch(self) -> str:
        """The setting that turns the hooks off, in words; empty if none does."""
        for keys, off in self.agent.off_switches.items():
            for path in self.paths:
                value: Any = self._values(path)
                for key in keys:
                    value = value.get(key) if isinstance(value, dict) else None
                if value == off or (isinstance(value, list) and off in value):
                    return f"{'.'.join(keys)} in {path} turns the hooks off; remove it"
                if isinstance(value, bool):
                    break  # it overrides the files after it
        return ""

    def problem(self, db: sqlite3.Connection) -> str:
        """Why the agent would not run the hooks, and what to do; empty if it would."""
        if switch := self.switch():
            return f"{switch}, which `prov install` leaves to you"
        if self.has_plugin():
            return ""
        problems = [self._file_problem(path, db) for path in self.paths if self.hooks(path)]
        if not problems:
            return f"its hooks are missing; {self._advice()}"
        return problems[0] if all(problems) else ""

    def _advice(self) -> str:
        return f"run `prov install`, or `prov uninstall --agent {self.agent.name}` if you do not use it here"

    def _file_problem(self, path: str, db: sqlite3.Connection) -> str:
        # Not every event: an earlier prov asked for fewer.
        dialect = self.agent.dialect
        needed = {dialect.prompt, dialect.before, dialect.after}.intersection(self.agent.events)
        if not needed <= {hook.event for hook in self.hooks(path)}:
            return f"{path} has lost some of its hooks; {self._advice()}"
        if refusal := settings.refusal(self.agent, self.text(path)):
            return f"{path}: {refusal} Then run `prov install`"
        return self._distrust(path, db) if self.agent.name == "codex" else ""

    def _distrust(self, path: str, db: sqlite3.Connection) -> str:
        """Why Codex skips these hooks, unless it has run them all the same, as a flag can make it do."""
        changed = max(_changed(path), _changed(os.path.join(self.folder, "config.toml")))
        query = "SELECT 1 FROM sessions WHERE agent = ? AND seen >= ? AND ended IS NOT 'unhooked'"
        if db.execute(query, (parsers.agent(self.agent.name).NAME, changed)).fetchone():
            return ""
        from prov.install import codex_trust  # it loads a TOML parser

        commands = {hook.command for hook in self.hooks(path)}
        try:
            problem = codex_trust.switch(self.folder)
            if not problem and self._may_have_run_unseen():
                problem = codex_trust.problem(self.folder, self.worktree, path, self._values(path), commands)
        except (OSError, ValueError, AttributeError, TypeError):
            problem = f"{self.folder}/config.toml cannot be understood; fix it"
        return f"{problem}, which `prov install` leaves to you" if problem else ""

    def _may_have_run_unseen(self) -> bool:
        """Many never trust hooks in a project where they do not use the agent. Its transcripts show if they do."""
        if may_list_transcripts(self.worktree) or not os.path.isdir(self.folder):
            return False
        return not all(name.startswith(self.agent.user_file) for name in os.listdir(self.folder))


def _changed(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0


def _personal_file(agent: Agent) -> str:
    return agent.personal_file or agent.project_file


def _is_hidden(repo: Repo, agent: Agent) -> bool:
    """Whether `prov install` has listed the agent's file in `info/exclude`, as any version does until an uninstall."""
    try:
        return Changes().is_excluded(repo, _personal_file(agent))
    except (ProvError, OSError):
        return False


def _learn(record: Record, worktrees: list[Repo]) -> None:
    """Add to the record what the settings show now."""
    repo = worktrees[0]
    for agent in AGENTS.values():
        setups = [Setup(agent, worktree, agent.folder()) for worktree in worktrees]
        is_hidden = _is_hidden(repo, agent)
        is_borrowed = repo.common in setups[0].text(f"{setups[0].user_path}.prov").splitlines()
        if not (is_hidden or is_borrowed or any(setup.is_wired() for setup in setups)):
            continue
        record.folders.setdefault(agent.name, agent.folder())
        if is_hidden:
            record.created = sorted({*record.created, *(_entry(setup) for setup in setups if _is_all_ours(setup))})


def _entry(setup: Setup) -> str:
    return f"{setup.worktree.worktree}:{_personal_file(setup.agent)}"


def _is_all_ours(setup: Setup) -> bool:
    """Whether the agent's file in the worktree holds prov's hooks and nothing else."""
    path = setup.paths[0]
    if os.path.islink(path) or not setup.hooks(path):
        return False
    return settings.without(setup.agent, path, setup.text(path)) is None


def remember(repo: Repo, installed: Iterable[str] = (), removed: Iterable[str] = ()) -> None:
    """Take note of an install or an uninstall of some agents. The caller holds the lock."""
    record = Record.load(repo)
    for name in installed:
        record.folders[name] = AGENTS[name].folder()
    for name in removed:
        record.folders.pop(name, None)
        record.created = [each for each in record.created if not each.endswith(":" + _personal_file(AGENTS[name]))]
    _learn(record, repo.worktrees())
    record.save(repo)


def forget(repo: Repo) -> None:
    state.remove(repo, _FILE)


def inspect(worktrees: list[Repo], db: sqlite3.Connection, restore: bool) -> Wiring:
    """The state of the hooks in a repository's worktrees. Without `restore`, nothing at all is written."""
    repo = worktrees[0]
    record = Record.load(repo)
    _learn(record, worktrees)
    missing = []
    wired = {}
    for agent in (agent for agent in AGENTS.values() if agent.name in record.folders):
        folders = dict.fromkeys([record.folders[agent.name], agent.folder()])
        setups = [[Setup(agent, worktree, folder) for folder in folders] for worktree in worktrees]
        wired[agent.name] = max(setup.last_change() for each in setups for setup in each)
        for each in setups:
            if all(setup.problem(db) for setup in each):
                missing.append(_missing(each[0], db, record, restore))
    if restore:
        record.save(repo)
    return Wiring(missing + _missing_around(repo, db), wired)


def _missing(setup: Setup, db: sqlite3.Connection, record: Record, restore: bool) -> Missing:
    agent = setup.agent
    root = setup.worktree.root
    if restore and not setup.is_wired() and not setup.switch() and _restore(setup, record):
        done = f"{_personal_file(agent)} was gone, and prov has restored it as `prov install` made it"
        return Missing(agent.name, root, f"{agent.title}: {done}; restart the agent if it is running", restored=True)
    return Missing(agent.name, root, f"{agent.title}: {setup.problem(db).replace(root + '/', '')}")


def _restore(setup: Setup, record: Record) -> bool:
    """Write a file again that prov made, and that is wholly gone. Returns whether it did."""
    agent = setup.agent
    worktree = setup.worktree
    name = _personal_file(agent)
    path = os.path.join(worktree.root, name)
    if _entry(setup) not in record.created or not _is_hidden(worktree, agent):
        return False
    if os.path.lexists(path) or os.path.realpath(path) != path:
        return False
    try:
        # `git stash pop` fails if a file that it holds is back.
        if name in history.stashed(worktree) or agenthooks.is_projects(worktree, name, bool(agent.personal_file)):
            return False
        text = settings.including(agent, path, None, state.BOOT, adopt=False)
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
