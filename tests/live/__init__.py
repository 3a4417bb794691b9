"""The real agent programs, run offline against a scripted model.

    agent = live.start("codex", repo)
    agent.ask("Add a limit", {"think": "...", "calls": [agent.write("limit.py", "LIMIT = 1\\n")]})

Each run has a scratch HOME, an empty environment, a dummy key, telemetry off, and no network but loopback.
`npm install --prefix tests/live` gets the programs; `PROV_TEST_AGENTS` may name another `node_modules`.
"""

import importlib
import os
import pkgutil
import shutil
import subprocess
from pathlib import Path

import pytest

from live import programs
from live.program import HERE, UNSHARE
from live.program import tool as tool

PROGRAMS = {
    module.name: importlib.import_module(f"live.programs.{module.name}").PROGRAM
    for module in pkgutil.iter_modules(programs.__path__)
}


def start(name, repo):
    """The agent, set up in the repository's scratch HOME. Without it the test is skipped, or fails in CI."""
    binary = Path(os.environ.get("PROV_TEST_AGENTS") or HERE / "node_modules").absolute() / ".bin" / name
    if not binary.exists() or not shutil.which("node"):
        lack = f"{name} is not installed: run `npm install --prefix tests/live`, or set PROV_TEST_AGENTS"
    elif not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        lack = f"real agents run only in a network namespace, and `{' '.join(UNSHARE)}` does not work here"
    else:
        return PROGRAMS[name](binary, repo)
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(lack)
