"""Chooses which of an agent's files gets prov's hooks, so that nothing personal ever shows in `git status`."""

import os
from typing import NamedTuple

from prov.git.repo import Repo
from prov.install import settings
from prov.install.agents import Agent
from prov.install.changes import Changes
from prov.store import state


class Wired(NamedTuple):
    agent: str
    path: str
    notes: list[str]


def paths(agent: Agent, repo: Repo | None) -> list[str]:
    """The files from which the agent takes hooks, the one that overrides the others first."""
    project = [os.path.join(repo.root, name) for name in (agent.personal_file, agent.project_file) if repo and name]
    return [*project, agent.user_path()]


def _hooks(changes: Changes, agent: Agent, path: str) -> list[settings.Hook]:
    return settings.hooks(agent, path, changes.read(path))


def _add(changes: Changes, agent: Agent, path: str, program: list[str], adopt: bool) -> None:
    recent = program != ["prov"] and agent.is_recent()  # a teammate may have any release
    changes.write(path, settings.including(agent, path, changes.read(path), program, adopt, recent))


def _remove(changes: Changes, agent: Agent, path: str) -> None:
    changes.write(path, settings.without(agent, path, changes.read(path)))


def _wired(changes: Changes, agent: Agent, path: str, *notes: str) -> Wired:
    gaps = agent.project_advice if path != agent.user_path() else ""
    refusal = settings.refusal(agent, changes.read(path) or "")
    return Wired(agent.name, path, [note for note in (refusal, *notes, agent.advice, gaps) if note])


def is_projects(tree: Repo, name: str, personal: bool) -> bool:
    """Whether git would show a change to this file, and hiding it is not prov's to do."""
    path = os.path.realpath(os.path.join(tree.root, name))
    if not (owner := Repo.holding(os.path.dirname(path))) or owner.common != tree.common:
        return False
    linked = path != os.path.join(tree.root, name)
    if linked and not os.path.exists(path):
        return True
    args = ("check-ignore", "-vz", "--no-index", "--stdin")
    rule = owner.git(*args, stdin=os.fsencode(path), env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1)).split("\0")
    if rule[2:] and rule[2].startswith("!"):  # .gitignore asks for the file, and outranks info/exclude
        return True
    untracked = ("--others", "--exclude-standard") if linked or not personal else ()
    return bool(owner.git("ls-files", "--cached", *untracked, "--", path))


def _borrow(changes: Changes, agent: Agent, repo: Repo, wanted: bool) -> None:
    """Use the user-level file for one repository. A list beside it tells the last one to leave to clean up."""
    path = agent.user_path()
    listed = (changes.read(f"{path}.prov") or "").splitlines()
    if not wanted and repo.common not in listed:
        return
    users = sorted({*filter(os.path.isdir, listed), repo.common} - (set() if wanted else {repo.common}))
    changes.write(f"{path}.prov", "".join(f"{user}\n" for user in users) or None)
    if any(hook.adopts for hook in _hooks(changes, agent, path)):
        return
    if users:
        _add(changes, agent, path, state.BOOT, adopt=False)
    else:
        _remove(changes, agent, path)


def add_global(changes: Changes, agent: Agent) -> Wired:
    _add(changes, agent, agent.user_path(), state.BOOT, adopt=True)
    return _wired(changes, agent, agent.user_path())


def add_shared(changes: Changes, agent: Agent, repo: Repo) -> Wired:
    path = os.path.join(repo.root, agent.project_file)
    _add(changes, agent, path, ["prov"], adopt=True)
    changes.exclude(repo, agent.project_file, hidden=False)
    _borrow(changes, agent, repo, wanted=False)
    return _wired(
        changes, agent, path, "Commit this file. It runs `prov` from PATH, and does nothing where there is none."
    )


def add_personal(changes: Changes, agent: Agent, repo: Repo) -> Wired:
    name = agent.personal_file or agent.project_file
    path = os.path.join(repo.root, name)
    if any(hook.program == ["prov"] for hook in _hooks(changes, agent, path)):
        return _wired(changes, agent, path)
    if user_hooks := _hooks(changes, agent, agent.user_path()):  # they fire here too; a second set would run twice
        remove(changes, agent, repo, personal_only=True)
        if user_hooks[0].adopts:
            return add_global(changes, agent)
        _borrow(changes, agent, repo, wanted=True)
        return _wired(changes, agent, agent.user_path())
    free = [tree for tree in repo.worktrees() if not is_projects(tree, name, bool(agent.personal_file))]
    if repo not in free:
        _borrow(changes, agent, repo, wanted=True)
        why = f"{name} is the project's, so the hooks are in your own file. They record only where prov is installed."
        return _wired(changes, agent, agent.user_path(), why)
    for tree in free:
        _add(changes, agent, os.path.join(tree.root, name), state.BOOT, adopt=False)
    changes.exclude(repo, name, hidden=True)
    return _wired(changes, agent, path)


def remove_global(changes: Changes, agent: Agent) -> None:
    """Repositories that were installed one by one keep their hooks."""
    if changes.read(f"{agent.user_path()}.prov"):
        _add(changes, agent, agent.user_path(), state.BOOT, adopt=False)
    else:
        _remove(changes, agent, agent.user_path())


def remove(changes: Changes, agent: Agent, repo: Repo, shared: bool = False, personal_only: bool = False) -> list[str]:
    """Take the hooks out of every worktree. Returns the files that keep them because the team has committed them."""
    kept = []
    for name in filter(None, (agent.personal_file, agent.project_file)):
        for tree in repo.worktrees():
            path = os.path.join(tree.root, name)
            found = _hooks(changes, agent, path)
            if found and found[0].adopts and not (shared and tree is repo):
                committed = next(tree.objects([f"HEAD:{name}"])) or b""
                if personal_only or settings.hooks(agent, path, committed.decode(errors="replace")):
                    kept += [name] * (tree is repo)
                    continue
            _remove(changes, agent, path)
        changes.exclude(repo, name, hidden=False)
    if not personal_only:
        _borrow(changes, agent, repo, wanted=False)
    return kept
