"""The released prov, unpacked from this repository's history, for tests of what an upgrade must keep."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from world import Skipped

COMMIT = "195c78d"
PROJECT = Path(__file__).parent.parent
PACKAGES = ("prov", "parsers")


def unpack(folder: Path) -> Path:
    """Put the released code in a new folder, and return its `prov` program."""
    archive = subprocess.run(["git", "-C", PROJECT, "archive", COMMIT, *PACKAGES], capture_output=True)
    if archive.returncode:
        raise Skipped(f"this copy of the project lacks commit {COMMIT}")
    try:
        os.waitpid(os.posix_spawnp("true", ["true"], {}, setsid=True), 0)
    except NotImplementedError:
        raise Skipped("the released prov does not run on a Python whose posix_spawn lacks setsid") from None
    program = folder / "bin/prov"
    program.parent.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    command = shlex.join([sys.executable, "-I", "-S", str(folder / "prov/boot.py")])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    return program


def upgrade(program: Path) -> None:
    """Replace the code behind an unpacked program with today's, in place, as a package manager does."""
    for package in PACKAGES:
        installed = program.parent.parent / package
        shutil.rmtree(installed)
        shutil.copytree(PROJECT / package, installed)
