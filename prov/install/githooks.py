"""Gets prov's scripts run by git, beside whatever hooks a repository has or gets later.

Where the hooks folder is the repository's own, each script takes its hook's place there. Any other folder (global,
tracked, Husky's) is left alone: prov's own folder goes in front of it, through an included setting that leaves the
user's `core.hooksPath` as it is. It does not go in front everywhere, because pre-commit refuses to install while that
setting has a value, and a tool that asks git for the folder would find every hook's name taken.
"""

import os
import re
import shlex
from collections.abc import Mapping
from functools import partial

from prov.git import config, guard
from prov.git.repo import Repo
from prov.install import lefthook, scripts, slots, upkeep
from prov.install.changes import EXECUTABLE, Changes, FileContent
from prov.install.scripts import CHAINED, END, HOOKS, START
from prov.store import state

Parts = Mapping[str, str]  # by a hook's name, what prov does in it

_FRONT = "prov-hooks"
_INCLUDED = f"{_FRONT}/config"
# Forwarded even if the user has no such hook yet. The others are slow to stand in for, or matter by merely existing.
_USUAL = (
    "applypatch-msg pre-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg pre-rebase post-checkout "
    "pre-auto-gc sendemail-validate pre-receive update post-receive post-update"
)
_RARE = (
    "reference-transaction post-index-change push-to-checkout proc-receive p4-changelist p4-prepare-changelist "
    "p4-post-changelist p4-pre-submit"
)
_EVERY_HOOK = tuple(dict.fromkeys([*HOOKS, *_USUAL.split(), *_RARE.split()]))
_IN_PLACE = (*HOOKS, "post-checkout")


def folder(repo: Repo) -> str:
    """Where git looks for hooks now."""
    return config.hooks_folder(repo)


def _usual_folder(repo: Repo) -> str:
    """Where git would look without prov."""
    values = [value for value in config.hooks_paths(repo) if not value.endswith(f"/{_FRONT}")]
    return os.path.realpath(os.path.join(repo.root, values[-1])) if values else _default_folder(repo)


def _default_folder(repo: Repo) -> str:
    return os.path.realpath(os.path.join(repo.common, "hooks"))


def _front(repo: Repo) -> str:
    return os.path.join(repo.common, _FRONT)


def recording(repo: Repo, trailer: bool | None = None, program: list[str] = state.BOOT) -> Parts:
    """The trailer's hook is there only if it was asked for, so that it costs other commits nothing."""
    if trailer is None:
        trailer = repo.flag("prov.trailer")
    return {name: scripts.part(name, program) for name in HOOKS if trailer or name != "commit-msg"}


def guarding(repo: Repo) -> Parts:
    """What is due where prov does not record."""
    return scripts.GUARD_ALONE if guard.present(repo) else {}


def uses_lfs(repo: Repo) -> bool:
    stores = os.path.isdir(os.path.join(repo.common, "lfs", "objects")) or repo.config("lfs.storage")
    return bool(stores and repo.config("filter.lfs.clean"))


def plan(changes: Changes, repo: Repo, parts: Parts) -> None:
    """Have git run exactly these parts. Given none, nothing of prov's stays."""
    usual = _usual_folder(repo)
    for hooks in filter(os.path.isdir, {usual, _default_folder(repo), _front(repo)}):
        for name in HOOKS:
            changes.put(os.path.join(hooks, name + lefthook.SUFFIX), None)
    if not parts:
        _leave_front(changes, repo, usual)
        _leave_place(changes, repo, usual)
        used = usual
    elif _fits_in_place(changes, repo, usual, parts):
        _leave_front(changes, repo, usual)
        _take_place(changes, repo, usual, parts)
        used = usual
    else:
        _leave_place(changes, repo, usual)
        _take_front(changes, repo, usual, parts)
        used = _front(repo)
    _offer_to_lefthook(changes, repo, used, parts)
    _set_guard(changes, repo, wanted=bool(parts))


def _set_guard(changes: Changes, repo: Repo, wanted: bool) -> None:
    """Newer gits also run hooks that their settings name. No tool displaces those, and older gits ignore them.

    Git refuses an event that has no command, so the command is set first and removed last.
    """
    if wanted:
        changes.configure(repo, "hook.prov-guard.command", scripts.GUARD_COMMAND)
        changes.configure(repo, "hook.prov-guard.event", "pre-push")
    else:
        changes.configure(repo, "hook.prov-guard.event", None)
        changes.configure(repo, "hook.prov-guard.command", None)


def _fits_in_place(changes: Changes, repo: Repo, usual: str, parts: Parts) -> bool:
    if os.path.dirname(usual) != os.path.realpath(repo.common):
        return False
    if os.path.exists(usual) and not os.access(usual, os.W_OK):
        return False
    for tree in repo.worktrees():  # they share the folder, so each must come to the same answer
        if _has_own_folder(tree):
            return False
        if os.path.isdir(os.path.join(tree.root, ".husky")):  # the next `npm install` will turn git away from here
            return False
    return all(slots.can_take(changes, usual, name) for name in parts)


def _has_own_folder(tree: Repo) -> bool:
    """Whether a worktree sets `core.hooksPath` for itself, which outranks the repository's settings."""
    return bool(config.worktree_values(tree, "core.hooksPath"))


def _take_place(changes: Changes, repo: Repo, usual: str, parts: Parts) -> None:
    wanted = dict(parts)
    # Git LFS stops at the first hook that is taken, so it never adds this one either.
    checkout = changes.read(slots.path(changes, usual, "post-checkout"))
    if uses_lfs(repo) and (checkout is None or slots.is_ours(checkout)):
        wanted["post-checkout"] = ""
    for name in _IN_PLACE:
        if name in wanted:
            slots.take(changes, usual, name, scripts.script(name, wanted[name]))
        else:
            slots.give_back(changes, usual, name)


def _leave_place(changes: Changes, repo: Repo, usual: str) -> None:
    for hooks in filter(os.path.isdir, {usual, _default_folder(repo)}):
        for name in _IN_PLACE:
            slots.give_back(changes, hooks, name)


def _take_front(changes: Changes, repo: Repo, usual: str, parts: Parts) -> None:
    """Make prov's folder the one that git uses, forwarding to `usual`."""
    front = _front(repo)
    for name in _EVERY_HOOK:
        if name in _RARE.split() and not os.path.exists(os.path.join(usual, name)):
            slots.give_back(changes, front, name)
        elif slots.can_take(changes, front, name):
            slots.take(changes, front, name, scripts.script(name, parts.get(name, ""), forward=True))
            if slots.has_lefthook(changes, usual, name) and slots.has_lefthook(changes, front, name):
                changes.put(os.path.join(front, name + CHAINED), None)  # it would run twice
    quoted = re.sub(r'["\\]', r"\\\g<0>", front)
    changes.write(os.path.join(repo.common, _INCLUDED), f'[core]\n\thooksPath = "{quoted}"\n')
    # The setting holds an absolute path. Tied to this place, it lapses in a moved copy, whose own hooks then run.
    here = re.sub(r"[][*?\\]", r"\\\g<0>", repo.common)
    _include(changes, repo, [f"includeif.gitdir:{here}{inside}.path" for inside in ("", "/worktrees/")])


def _leave_front(changes: Changes, repo: Repo, usual: str) -> None:
    """Take prov's folder away. Hooks that tools have put there go where they would have gone without it."""
    front = _front(repo)
    for name in _EVERY_HOOK:
        slots.give_back(changes, front, name)
        theirs = changes.get(os.path.join(front, name))
        if theirs and not changes.get(os.path.join(usual, name)):
            changes.put(os.path.join(usual, name), theirs)
            changes.put(os.path.join(front, name), None)
    changes.write(os.path.join(repo.common, _INCLUDED), None)
    _include(changes, repo, [])


def _include(changes: Changes, repo: Repo, keys: list[str]) -> None:
    """Have exactly these settings include prov's own."""
    existing = config.local_names(repo, r"^includeif\.", f"^{_INCLUDED}$")
    for key in dict.fromkeys([*existing, *keys]):
        changes.configure(repo, key, _INCLUDED if key in keys else None)
    for tree in repo.worktrees():
        _include_in_worktree(changes, tree, wanted=bool(keys) and _has_own_folder(tree))


def _include_in_worktree(changes: Changes, tree: Repo, wanted: bool) -> None:
    included = os.path.relpath(os.path.join(tree.common, _INCLUDED), tree.git_dir)
    add = partial(config.add_to_worktree, tree, "include.path", included)
    remove = partial(config.remove_from_worktree, tree, "include.path", included)
    present = included in config.worktree_values(tree, "include.path")
    if wanted and not present:
        changes.then(add, remove)
    elif present and not wanted:
        changes.then(remove, add)


def _offer_to_lefthook(changes: Changes, repo: Repo, used: str, parts: Parts) -> None:
    names = [name for name in parts if slots.has_lefthook(changes, used, name) or lefthook.wants(changes, repo, name)]
    for name in names:
        entry = FileContent(scripts.stand_in(name, parts[name]), EXECUTABLE)
        changes.put(os.path.join(used, name + lefthook.SUFFIX), entry)
    for tree in repo.worktrees():
        lefthook.register(changes, tree, names)


def remember(repo: Repo) -> None:
    """Tell `upkeep` which files decide whether the hooks stay in order."""
    used = folder(repo)
    paths = [os.path.join(repo.common, name) for name in ("config", "lfs")]
    paths += [os.path.expanduser(name) for name in ("~/.gitconfig", "~/.config/git/config")]
    paths += [os.path.join(repo.root, name) for name in (".husky", "lefthook.yml", lefthook.LOCAL)]
    paths += [config.worktree_file(repo), used, _usual_folder(repo)]
    paths += [os.path.join(used, name) for name in (_EVERY_HOOK if used == _front(repo) else HOOKS)]
    upkeep.remember(repo, paths)


def repair(repo: Repo, writing: bool = False, program: list[str] | None = None) -> None:
    """Add the hooks that are due, or put them back.

    Unless given a `program`, they go on naming the prov that installed them. If that one is gone, so are the agents'
    hooks, and git's must keep saying so.
    """
    with upkeep.Lock(repo):
        repo.forget_config()
        if upkeep.records(repo):
            parts = recording(repo, program=program or _installed_program(repo) or state.BOOT)
        else:
            parts = scripts.GUARD_ALONE if writing else guarding(repo)
        if not parts:
            return
        changes = Changes()
        plan(changes, repo, parts)
        changes.apply()
        remember(repo)


def _program(script: str) -> list[str]:
    """The command by which one of prov's scripts starts prov."""
    found = re.search(r"set -- (.*) (?:settle|push) --background", script)
    return shlex.split(found[1]) if found else []


def _installed_program(repo: Repo) -> list[str]:
    for hooks in (_front(repo), _usual_folder(repo), _default_folder(repo)):
        for name in HOOKS:
            program = _program(Changes().read(os.path.join(hooks, name)) or "")
            if program:
                return program
    return []


def script(repo: Repo, name: str) -> str:
    """prov's part of a hook as it is installed, without any lines that a user has added."""
    changes = Changes()
    text = changes.read(slots.path(changes, folder(repo), name)) or ""
    return START + text.partition(START)[2].partition(END)[0] + END


def problems(repo: Repo) -> list[str]:
    """Why git would not run prov's scripts in this worktree, each with what to do about it."""
    changes = Changes()
    hooks = folder(repo)
    front = _front(repo)
    found: dict[str, list[str]] = {}
    for name in recording(repo):
        problem = _problem(changes, hooks, name, in_front=hooks == front)
        if problem:
            found.setdefault(problem, []).append(name)
    return [f"{', '.join(names)}: {problem}" for problem, names in found.items()]


def _problem(changes: Changes, hooks: str, name: str, in_front: bool) -> str:
    path = slots.path(changes, hooks, name)
    text = changes.read(path) or ""
    if in_front and not slots.can_take(changes, hooks, name):
        return f"another tool's hook in {hooks} cannot be renamed; move it to your hooks folder, and run `prov install`"
    if not slots.is_ours(text):
        return "missing; run `prov install`"
    if not os.access(path, os.X_OK):
        return "not executable; run `prov install`"
    program = _program(text)
    gone = scripts.missing(program) if program else None
    return f"{gone} is gone; run `prov install`" if gone else ""
