"""Lefthook rewrites its hooks whenever its settings change, even mid-commit, so prov enters by its local ones."""

import glob
import os
import re
from collections.abc import Iterable

from prov.git.repo import Repo
from prov.install.changes import BOM, Changes

SUFFIX = ".prov"  # of the scripts that Lefthook is told to run
_LOCAL = "lefthook-local.yml"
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


def calls(changes: Changes, tree: Repo, hook: str) -> bool:
    return any(hook + SUFFIX in (changes.read(file) or "") for file in _files(tree, "lefthook-local"))


def entry(hook: str) -> str:
    run = f'\'f="$(git rev-parse --git-path hooks)/{hook}{SUFFIX}"; [ ! -x "$f" ] || "$f" {{0}}\''
    return f"{hook}:\n  commands:\n    prov:\n      run: {run}\n      use_stdin: true\n"


def register(changes: Changes, tree: Repo, hooks: Iterable[str]) -> None:
    """Have Lefthook run prov's script for exactly these hooks, as far as that takes no change to the user's lines."""
    files = _files(tree, "lefthook-local")
    path = files[0] if files else os.path.join(tree.root, _LOCAL)
    name, old = os.path.relpath(path, tree.root), changes.read(path)
    if not path.endswith((".yml", ".yaml")) or (files and tree.git("ls-files", "--", name)):
        return
    text = _BLOCK.sub("", old or "")
    if free := [hook for hook in hooks if not _mentions(changes, files, hook)]:
        opening = re.match(rf"{BOM}?(?:(?:#.*\n|\s)*---.*\n)?", text)  # a second YAML document would be ignored
        at = opening.end() if opening else 0
        changes.write(path, text[:at] + _START + "".join(map(entry, free)) + _END + text[at:])
    elif text != (old or ""):
        changes.write(path, text or None)
    changes.exclude(tree, name, hidden=bool(free))
