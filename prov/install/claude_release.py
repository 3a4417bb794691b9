"""Which release of Claude Code is on PATH, going by where its installers put it. The program is never run."""

import json
import re
import shutil
from pathlib import Path

_HAS_INTERRUPT = (2, 1, 358)  # the earliest that is known to
_VERSION = r"(\d+)\.(\d+)\.(\d+)"
_VERSIONED_PATH = re.compile(rf"/(?:claude/versions|claude-code[^/]*)/{_VERSION}")  # its own installer, and Homebrew


def knows_interrupt() -> bool:
    """A release that lacks an event warns of it at each start, or before 2.1.101 skips the whole settings file."""
    program = shutil.which("claude")
    if not program:
        return False
    path = Path(program).resolve()
    found = _VERSIONED_PATH.search(str(path)) or re.match(_VERSION, _npm_version(path))
    return found is not None and tuple(map(int, found.groups())) >= _HAS_INTERRUPT


def _npm_version(program: Path) -> str:
    for folder in program.parents:
        if folder.match("@anthropic-ai/claude-code"):
            try:
                return str(json.loads((folder / "package.json").read_bytes())["version"])
            except (OSError, ValueError, KeyError, TypeError):
                break
    return ""
