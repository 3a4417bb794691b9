"""Git's settings, where it matters which file holds them. `Repo.config` gives the value that is in force."""

from __future__ import annotations

import os

from prov.git.repo import Repo

_ANYWHERE = Repo("/", "", "")  # the user's settings need no repository
_FOUND_OR_NOT = (0, 1)
_STORED_ONLY = {"GIT_CONFIG_COUNT": "0", "GIT_CONFIG_PARAMETERS": ""}  # Gemini's shell turns hooks off through these


def entries(repo: Repo) -> list[tuple[str, str]]:
    """Every name and value, in the order that git reads them."""
    found = []
    for entry in repo.git("config", "-z", "--list").split("\0"):
        name, has_value, value = entry.partition("\n")
        found.append((name, value if has_value else "true"))  # as git reads a bare name
    return found


def local_value(repo: Repo, name: str) -> str | None:
    return repo.git("config", "--local", "--get", name, ok=_FOUND_OR_NOT) or None


def local_names(repo: Repo, name_pattern: str, value_pattern: str = "") -> list[str]:
    """The names in the repository's own file that match regular expressions, each once."""
    patterns = [name_pattern, value_pattern] if value_pattern else [name_pattern]
    names = repo.git("config", "--local", "-z", "--name-only", "--get-regexp", *patterns, ok=_FOUND_OR_NOT)
    return list(dict.fromkeys(name for name in names.split("\0") if name))


def global_value(name: str) -> str | None:
    return _ANYWHERE.git("config", "--global", name, ok=_FOUND_OR_NOT) or None


def set_global(name: str, value: str | None) -> None:
    """None removes the setting."""
    change = (name, value) if value else ("--unset", name)
    _ANYWHERE.git("config", "--global", *change)


def worktree_file(tree: Repo) -> str:
    """It holds the settings of one worktree alone, which outrank the repository's."""
    return os.path.join(tree.git_dir, "config.worktree")


def worktree_values(tree: Repo, name: str) -> list[str]:
    if not os.path.exists(worktree_file(tree)):
        return []
    return tree.git("config", "--file", worktree_file(tree), "--get-all", name, ok=_FOUND_OR_NOT).splitlines()


def add_to_worktree(tree: Repo, name: str, value: str) -> None:
    tree.git("config", "--file", worktree_file(tree), "--add", name, value)


def remove_from_worktree(tree: Repo, name: str, value: str) -> None:
    tree.git("config", "--file", worktree_file(tree), "--fixed-value", "--unset-all", name, value)


def hooks_folder(repo: Repo) -> str:
    """Where git looks for hooks, by its stored settings."""
    return repo.git("rev-parse", "--path-format=absolute", "--git-path", "hooks", env=_STORED_ONLY)


def hooks_paths(repo: Repo) -> list[str]:
    """Each stored value of `core.hooksPath`, with `~` expanded. The last is in force."""
    args = ("config", "-z", "--type=path", "--get-all", "core.hooksPath")
    values = repo.git(*args, env=_STORED_ONLY, ok=_FOUND_OR_NOT)
    return [value for value in values.split("\0") if value]


def install_lfs_hooks(repo: Repo) -> None:
    repo.git("lfs", "update", ok=(0, 2))  # 2: some hook's name is taken
