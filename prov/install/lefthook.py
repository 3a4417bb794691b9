"""Lefthook takes its hooks back whenever its settings change, even mid-commit.

Until prov has put its own scripts in front again, Lefthook runs them, as its local settings tell it to.
"""

import glob
import os
import re
from collections.abc import Iterable

from prov.git.repo import Repo
from prov.install.changes import BOM, Changes

SUFFIX = ".prov"  # of the scripts that Lefthook is told to run
LOCAL = "lefthook-local.yml"
# Lefthook overwrites a hook that holds its name in capitals. It renames any other, and fails if it has done so before.
REPLACEABLE = "# LEFTHOOK may replace this file.\n"
_START, _END = "# Written by `prov install`.\n", "# End of prov's part.\n"
_BLOCK = re.compile(f"{re.escape(_START)}.*?{re.escape(_END)}".replace("\\\n", r"\r?\n"), re.DOTALL)


def wrote(hook: str | None) -> bool:
    return "call_lefthook" in (hook or "")


def _files(tree: Repo, name: str) -> list[str]:
    patterns = (f"{prefix}{name}.{kind}" for prefix in ("", ".", ".config/") for kind in ("y*ml", "toml", "json*"))
    return [os.path.join(tree.root, file) for each in patterns for file in glob.glob(each, root_dir=tree.root)]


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
    name, old = os.path.relpath(path, tree.root), changes.read(path)
    if not path.endswith((".yml", ".yaml")) or (files and tree.git("ls-files", "--", name)):
        return
    text = _BLOCK.sub("", old or "")
    if free := [hook for hook in hooks if not _mentions(changes, files, hook)]:
        opening = re.match(rf"{BOM}?(?:(?:#.*\n|\s)*---.*\n)?", text)  # a second YAML document would be ignored
        at = opening.end() if opening else 0
        entries = "".join(_entry(hook, name) for hook in free)
        changes.write(path, text[:at] + _START + entries + _END + text[at:])
    elif text != (old or ""):
        changes.write(path, text or None)
    changes.exclude(tree, name, hidden=bool(free))
