"""Lefthook takes its hooks back whenever its settings change, even mid-commit.

Until prov has put its own scripts in front again, Lefthook runs them, as its local settings tell it to.
"""

import glob
import os
import re
from collections.abc import Iterable

from prov.git import listing
from prov.git.repo import Repo
from prov.install.changes import BOM, Changes

SUFFIX = ".prov"  # of the scripts that Lefthook is told to run
LOCAL = "lefthook-local.yml"
# Lefthook overwrites a hook that holds its name in capitals. It renames any other, and fails if it has done so before.
REPLACEABLE = "# LEFTHOOK may replace this file.\n"
_START = "# Written by `prov install`.\n"
_END = "# End of prov's part.\n"
_BLOCK = re.compile(f"{re.escape(_START)}.*?{re.escape(_END)}".replace("\\\n", r"\r?\n"), re.DOTALL)


def wrote(hook: str | None) -> bool:
    return "call_lefthook" in (hook or "")


def _files(tree: Repo, name: str) -> list[str]:
    """The settings files of this name, in each place and format that Lefthook reads."""
    files = []
    for prefix in ("", ".", ".config/"):
        for extension in ("y*ml", "toml", "json*"):
            files += glob.glob(f"{prefix}{name}.{extension}", root_dir=tree.root)
    return [os.path.join(tree.root, file) for file in files]


def _mentions(changes: Changes, files: Iterable[str], hook: str) -> bool:
    texts = (_BLOCK.sub("", changes.read(file) or "") for file in files)
    return any(re.search(rf'(?m)^[\ufeff\s"\[]*{hook}[":.\]]', text) for text in texts)


def wants(changes: Changes, tree: Repo, hook: str) -> bool:
    """Whether the project's settings make Lefthook take this hook, now or when it is next installed."""
    return _mentions(changes, _files(tree, "lefthook"), hook)


def _entry(hook: str, file: str) -> str:
    """Lefthook skips a command when no file is about to be pushed, unless it has `files` of its own that exist."""
    script = f"$(git rev-parse --git-path hooks)/{hook}{SUFFIX}"
    run = f': {{files}}; f="{script}"; [ ! -x "$f" ] || "$f" {{0}}'
    return f"{hook}:\n  commands:\n    prov:\n      files: echo {file}\n      run: '{run}'\n      use_stdin: true\n"


def register(changes: Changes, tree: Repo, hooks: Iterable[str]) -> None:
    """Have Lefthook run prov's script for exactly these hooks, as far as that takes no change to the user's lines."""
    files = _files(tree, "lefthook-local")
    path = files[0] if files else os.path.join(tree.root, LOCAL)
    name = os.path.relpath(path, tree.root)
    old = changes.read(path) or ""
    if not path.endswith((".yml", ".yaml")) or (files and listing.is_tracked(tree, name)):
        return
    free = [hook for hook in hooks if not _mentions(changes, files, hook)]
    new = _with_entries(_BLOCK.sub("", old), [_entry(hook, name) for hook in free])
    if new != old:
        changes.write(path, new or None)
    changes.exclude(tree, name, hidden=bool(free))


def _with_entries(text: str, entries: list[str]) -> str:
    """They go at the top, but after any `---`, since a second YAML document would be ignored."""
    if not entries:
        return text
    opening = re.match(rf"{BOM}?(?:(?:#.*\n|\s)*---.*\n)?", text)
    at = opening.end() if opening else 0
    return text[:at] + _START + "".join(entries) + _END + text[at:]
