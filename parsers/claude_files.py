"""Where Claude Code keeps its transcripts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from parsers import formats
from parsers.claude_rows import LOOK_AHEAD
from parsers.jsonl import rows
from parsers.values import LOG_ENDINGS, changed, cwd_of, moment, string

FOLDER_NAME_LIMIT = 200
HOUSEKEEPING = ("agent-acompact", "agent-aprompt_suggestion")  # the harness's own side conversations


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    places = {form(root) for root in roots for form in (os.path.abspath, os.path.realpath)}
    found = []
    for project in _projects(places):
        for path in files_in(project):
            if changed(path, since) and _belongs(path, os.path.basename(project), places):
                with suppress(OSError):
                    found.append((os.path.basename(path).startswith("agent-"), _started(path), path))
    return (path for _, _, path in sorted(found))


def files_in(project: str) -> Iterator[str]:
    for folder, _, names in os.walk(project):
        for name in names:
            wanted = folder == project or name.startswith("agent-")
            if wanted and name.endswith(LOG_ENDINGS) and not name.startswith(HOUSEKEEPING):
                yield os.path.join(folder, name)


def _projects(places: set[str]) -> Iterator[str]:
    """The folders whose names may stand for one of these places, or for one below."""
    names = tuple(map(_folder_name, places))
    homes = (os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "~/.claude")
    for projects in {os.path.realpath(os.path.expanduser(home) + "/projects") for home in homes}:
        for project in next(os.walk(projects), ("", [], []))[1]:
            if project.startswith(names):
                yield os.path.join(projects, project)


def _belongs(path: str, project: str, places: set[str]) -> bool:
    """Names are ambiguous (app/v2, app-v2), so the rows decide, unless the file was moved into a worktree's folder."""
    own_folder = project in map(_folder_name, places)
    cwd = cwd_of(path)
    if not cwd:
        return own_folder and bool(formats.fault(path) or formats.is_foreign(path))
    if os.path.join(cwd, "").startswith(tuple(os.path.join(place, "") for place in places)):
        return True
    return own_folder and _folder_name(cwd) != project


def _started(path: str) -> float:
    first = next((row for row in islice(rows(path, {}), LOOK_AHEAD) if string(row, "cwd")), {})
    return moment(first.get("timestamp"))


def _folder_name(path: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)  # by UTF-16 unit
    return name[:FOLDER_NAME_LIMIT]
