"""Chooses which of an agent's files gets prov's hooks, so that nothing personal ever shows in `git status`."""

import os
from typing import NamedTuple

from parsers.hook_settings import HookSettings
from prov import encoding
from prov.git import listing, visibility
from prov.git.repo import Repo
from prov.install import settings
from prov.install.agents import Invocation
from prov.install.changes import Changes
from prov.store import state


class Wired(NamedTuple):
    """Where an agent's hooks went, and what the user should know about them."""

    agent: str
    path: str
    notes: list[str]


def _project_files(agent: HookSettings) -> list[str]:
    return [name for name in (agent.personal_file, agent.project_file) if name]


def project_paths(agent: HookSettings, repo: Repo) -> list[str]:
    """The files in a worktree from which the agent takes hooks, the one that overrides the other first."""
    return [os.path.join(repo.root, name) for name in _project_files(agent)]


def paths(agent: HookSettings, repo: Repo | None) -> list[str]:
    """All the files from which the agent takes hooks, the one that overrides the others first."""
    in_project = project_paths(agent, repo) if repo else []
    return [*in_project, agent.user_path()]


def borrowers_path(user_path: str) -> str:
    """The list, beside a user-level hook file, of the repositories that use it in place of a file of their own."""
    return f"{user_path}.prov"


def _hooks(changes: Changes, agent: HookSettings, path: str) -> list[settings.Hook]:
    return settings.hooks(agent, path, changes.read(path))


def _add(changes: Changes, agent: HookSettings, path: str, invocation: Invocation) -> None:
    recent = not invocation.is_from_path() and agent.is_recent()  # a teammate may have any release
    changes.write(path, settings.including(agent, path, changes.read(path), invocation, recent=recent))


def _remove(changes: Changes, agent: HookSettings, path: str) -> None:
    changes.write(path, settings.without(agent, path, changes.read(path)))


def _wired(changes: Changes, agent: HookSettings, path: str, remark: str = "") -> Wired:
    notes = [settings.refusal(agent, changes.read(path) or ""), remark, agent.advice]
    if path != agent.user_path():
        notes.append(agent.project_advice)
    return Wired(agent.name, path, [note for note in notes if note])


def is_projects(tree: Repo, name: str, *, personal: bool) -> bool:
    """Whether git would show a change to this file, and hiding it is not prov's to do.

    An untracked file is the project's too, unless it is `personal`: one that its agent means to stay uncommitted.
    """
    path = os.path.realpath(os.path.join(tree.root, name))
    owner = Repo.holding(os.path.dirname(path))
    if not owner or owner.common != tree.common:
        return False
    is_linked = path != os.path.join(tree.root, name)
    if is_linked and not os.path.exists(path):
        return True
    if visibility.is_reincluded(owner, path):
        return True
    if personal and not is_linked:
        return listing.is_tracked(owner, path)
    return visibility.is_tracked_or_unignored(owner, path)


def is_local_file_projects(agent: HookSettings, tree: Repo) -> bool:
    """Whether the file that a personal install would write is the project's."""
    return is_projects(tree, agent.local_file(), personal=bool(agent.personal_file))


def _borrow(changes: Changes, agent: HookSettings, repo: Repo, *, wanted: bool) -> None:
    """Start or stop using the user-level file for one repository. The last one to leave cleans up."""
    path = agent.user_path()
    listed = (changes.read(borrowers_path(path)) or "").splitlines()
    if not wanted and repo.common not in listed:
        return
    borrowers = {folder for folder in listed if os.path.isdir(folder)}
    if wanted:
        borrowers.add(repo.common)
    else:
        borrowers.discard(repo.common)
    changes.write(borrowers_path(path), "".join(f"{folder}\n" for folder in sorted(borrowers)) or None)

    is_global_install = any(hook.invocation.adopts for hook in _hooks(changes, agent, path))
    if is_global_install:
        return
    if borrowers:
        _add(changes, agent, path, Invocation(state.BOOT, adopts=False))
    else:
        _remove(changes, agent, path)


def add_global(changes: Changes, agent: HookSettings) -> Wired:
    """Put hooks in the user's own file that record in every repository."""
    _add(changes, agent, agent.user_path(), Invocation(state.BOOT, adopts=True))
    return _wired(changes, agent, agent.user_path())


def add_shared(changes: Changes, agent: HookSettings, repo: Repo) -> Wired:
    """Put hooks in the project's file, for the team to commit."""
    path = os.path.join(repo.root, agent.project_file)
    _add(changes, agent, path, Invocation(["prov"], adopts=True))
    changes.exclude(repo, agent.project_file, hidden=False)
    _borrow(changes, agent, repo, wanted=False)
    remark = "Commit this file. It runs `prov` from PATH, and does nothing where there is none."
    return _wired(changes, agent, path, remark)


def add_personal(changes: Changes, agent: HookSettings, repo: Repo) -> Wired:
    """Put hooks for one repository where git does not show them: in a hidden project file, or else the user's."""
    name = agent.local_file()
    path = os.path.join(repo.root, name)
    if any(hook.invocation.is_from_path() for hook in _hooks(changes, agent, path)):
        return _wired(changes, agent, path)

    user_hooks = _hooks(changes, agent, agent.user_path())
    if user_hooks:  # they fire here too; a second set would run twice
        _remove_personal(changes, agent, repo)
        if user_hooks[0].invocation.adopts:
            return add_global(changes, agent)
        _borrow(changes, agent, repo, wanted=True)
        return _wired(changes, agent, agent.user_path())

    free = [tree for tree in repo.worktrees() if not is_local_file_projects(agent, tree)]
    if repo not in free:
        _borrow(changes, agent, repo, wanted=True)
        why = f"{name} is the project's, so the hooks are in your own file. They record only where prov is installed."
        return _wired(changes, agent, agent.user_path(), why)
    for tree in free:
        _add(changes, agent, os.path.join(tree.root, name), Invocation(state.BOOT, adopts=False))
    changes.exclude(repo, name, hidden=True)
    return _wired(changes, agent, path)


def remove_global(changes: Changes, agent: HookSettings) -> None:
    """Repositories that were installed one by one keep their hooks."""
    if changes.read(borrowers_path(agent.user_path())):
        _add(changes, agent, agent.user_path(), Invocation(state.BOOT, adopts=False))
    else:
        _remove(changes, agent, agent.user_path())


def remove(changes: Changes, agent: HookSettings, repo: Repo, *, shared: bool = False) -> list[str]:
    """Take the hooks out of every worktree. Returns the files that keep them because the team has committed them.

    With `shared`, those go too, in this worktree.
    """
    kept = []
    for name in _project_files(agent):
        for tree in repo.worktrees():
            path = os.path.join(tree.root, name)
            may_stay = not (shared and tree is repo) and _has_shared_hooks(changes, agent, path)
            if not may_stay or not _has_committed_hooks(agent, tree, name):
                _remove(changes, agent, path)
            elif tree is repo:
                kept.append(name)
        changes.exclude(repo, name, hidden=False)
    _borrow(changes, agent, repo, wanted=False)
    return kept


def _remove_personal(changes: Changes, agent: HookSettings, repo: Repo) -> None:
    """Take the hooks out of every worktree, save those that are meant for the team."""
    for name in _project_files(agent):
        for tree in repo.worktrees():
            path = os.path.join(tree.root, name)
            if not _has_shared_hooks(changes, agent, path):
                _remove(changes, agent, path)
        changes.exclude(repo, name, hidden=False)


def _has_shared_hooks(changes: Changes, agent: HookSettings, path: str) -> bool:
    found = _hooks(changes, agent, path)
    return bool(found) and found[0].invocation.adopts


def _has_committed_hooks(agent: HookSettings, tree: Repo, name: str) -> bool:
    committed = next(tree.objects([f"HEAD:{name}"])) or b""
    return bool(settings.hooks(agent, os.path.join(tree.root, name), encoding.decode(committed)))
