"""Reads one agent's settings as the agent would, to tell whether it would run prov's hooks."""

import os
import sqlite3

import parsers
from parsers.hook_settings import HookFile, HookSettings, Json, TrustRecord
from parsers.values import at, items
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.install import agenthooks, settings
from prov.install.changes import Changes
from prov.settle.outages import may_list_transcripts
from prov.store import health

_LEFT_TO_YOU = "which `prov install` leaves to you"


class AgentSetup:
    """One agent's settings, as it would find them in one worktree with its own files in `folder`."""

    def __init__(self, agent: HookSettings, worktree: Repo, folder: str) -> None:
        self.agent = agent
        self.worktree = worktree
        self.folder = folder
        self.user_path = os.path.join(folder, agent.user_file)
        self.paths = [*agenthooks.project_paths(agent, worktree), self.user_path]  # the one that overrides first
        main_checkout, git_folder = os.path.split(worktree.common)
        if agent.personal_file and worktree.worktree and git_folder == ".git":  # a linked worktree loads that one too
            self.paths.insert(1, os.path.join(main_checkout, agent.personal_file))
        self._files = Changes()

    def text(self, path: str) -> str:
        """Empty if the file cannot be read."""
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

    def hook_file(self, path: str) -> HookFile:
        return HookFile(
            path=path,
            values=self._values(path),
            commands={hook.command for hook in self.hooks(path)},
            root=self.worktree.root,
            main_root=os.path.dirname(self.worktree.common),
        )

    def has_plugin(self) -> bool:
        """Whether the settings enable prov's plugin. The first file that says either way decides."""
        if not self.agent.enables_plugin:
            return False
        for path in self.paths:
            is_enabled = self.agent.enables_plugin(self._values(path))
            if is_enabled is not None:
                return is_enabled
        return False

    def is_wired(self) -> bool:
        return any(self.hooks(path) for path in self.paths) or self.has_plugin()

    def last_change(self) -> float:
        return max(_change_time(path) for path in self.paths)

    def switch(self) -> str:
        """The setting that turns the hooks off, in words; empty if none does."""
        for keys, off in self.agent.off_switches.items():
            for path in self.paths:
                value = at(self._values(path), *keys)
                if value == off or off in items(value):
                    return f"{'.'.join(keys)} in {path} turns the hooks off; remove it"
                if isinstance(value, bool):
                    break  # it overrides the files after it
        return ""

    def problem(self, db: sqlite3.Connection) -> str:
        """Why the agent would not run the hooks, and what to do; empty if it would."""
        if switch := self.switch():
            return f"{switch}, {_LEFT_TO_YOU}"
        if self.has_plugin():
            return ""
        problems = [self._file_problem(path, db) for path in self.paths if self.hooks(path)]
        if not problems:
            return f"its hooks are missing; {self._advice()}"
        return problems[0] if all(problems) else ""  # one sound file is enough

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
        if self.agent.trust:
            return self._distrust(self.agent.trust, path, db)
        return ""

    def _distrust(self, trust: TrustRecord, path: str, db: sqlite3.Connection) -> str:
        """Why the agent skips these hooks, unless it has run them all the same, as a flag can make it do."""
        record = trust.record_path(self.folder)
        changed = max(_change_time(path), _change_time(record))
        if health.has_hooked_session(db, parsers.agent(self.agent.name).NAME, since=changed):
            return ""
        try:
            problem = trust.switch(self.folder)
            if not problem and self._may_have_run_unseen():
                problem = trust.problem(self.folder, self.hook_file(path))
        except (OSError, ValueError, AttributeError, TypeError):
            problem = f"{record} cannot be understood; fix it"
        return f"{problem}, {_LEFT_TO_YOU}" if problem else ""

    def _may_have_run_unseen(self) -> bool:
        """Many never trust hooks in a project where they do not use the agent. Its transcripts show if they do."""
        if may_list_transcripts(self.worktree) or not os.path.isdir(self.folder):
            return False
        has_only_provs_files = all(name.startswith(self.agent.user_file) for name in os.listdir(self.folder))
        return not has_only_provs_files


def _change_time(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0
