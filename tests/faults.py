"""What the tests of faults share."""

import json
import subprocess
import sys
import time
from pathlib import Path

from prov.store import state


def rows(repo, file="app.py"):
    return json.loads(repo.prov("blame", file, "--json"))["lines"]


def said(repo, name, file="app.py"):
    """The (status, prompt) pairs of the lines that only this function has."""
    lines = rows(repo, file)
    start = next(at for at, row in enumerate(lines) if row["text"].startswith(f"def {name}("))
    return {(row["status"], (row["origin"] or {}).get("prompt")) for row in lines[start : start + 3]}


def errors(repo):
    path = repo.path / ".git/prov/errors"
    return path.read_text() if path.exists() else ""


def quiet(repo):
    """Wait until no `settle` that a hook started is left, so that a fault does not race with one."""
    end = time.monotonic() + 120
    while any(
        "--background" in line and str(repo.world.root) in line
        for line in subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, text=True).stdout.split("\n")
    ):
        assert time.monotonic() < end, "a background process does not end"
        time.sleep(0.05)


def sound(repo):
    """Git has nothing of prov's in its way."""
    repo.git("fsck", "--no-dangling")
    git = repo.path / ".git"
    assert [*git.rglob("*.lock"), *git.glob("fast_import_crash_*")] == []


HOOK = [*state.BOOT, "hook", "claude"]
PYTHON = [sys.executable, "-I"]
CAPTURES = Path(__file__).parent / "captures"
UNKNOWN, HUMAN = {("unknown", None)}, {("human", None)}
