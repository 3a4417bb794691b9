"""Where Claude Code keeps its transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from parsers import formats
from parsers.agents.claude.resume import project_name
from parsers.agents.claude.rows import LOOK_AHEAD
from parsers.jsonl import rows
from parsers.log_files import LOG_ENDINGS, changed, cwd_of, spellings
from parsers.values import moment, string

_SUBAGENT = "agent-"
_HOUSEKEEPING = ("agent-acompact", "agent-aprompt_suggestion")  # the harness's own side conversations


class _Found(NamedTuple):
    """A transcript. They sort in the order to read them in."""

    is_subagent: bool
    started: float
    path: str


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    places = spellings(roots)
    found = []
    for project in _projects(places):
        for path in files_in(project):
            if changed(path, since) and _belongs(path, os.path.basename(project), places):
                with suppress(OSError):
                    found.append(_Found(is_subagents(path), _started(path), path))
    return (each.path for each in sorted(found))


def is_subagents(transcript: str) -> bool:
    return os.path.basename(transcript).startswith(_SUBAGENT)


def files_in(project: str) -> Iterator[str]:
    """The transcripts in a folder, and the subagents' below it."""
    for folder, _, names in os.walk(project):
        for name in names:
            is_wanted = folder == project or name.startswith(_SUBAGENT)
            if is_wanted and name.endswith(LOG_ENDINGS) and not name.startswith(_HOUSEKEEPING):
                yield os.path.join(folder, name)


def _projects(places: set[str]) -> Iterator[str]:
    """The folders whose names may stand for one of these places, or for one below."""
    names = tuple(project_name(place) for place in places)
    homes = (os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "~/.claude")
    stores = {os.path.realpath(os.path.expanduser(home) + "/projects") for home in homes}
    for store in stores:
        for project in _subfolders(store):
            if project.startswith(names):
                yield os.path.join(store, project)


def _subfolders(folder: str) -> list[str]:
    for _, names, _ in os.walk(folder):
        return names
    return []


def _belongs(path: str, project: str, places: set[str]) -> bool:
    """Names are ambiguous (app/v2, app-v2), so the rows decide, unless the file was moved into a worktree's folder."""
    is_own_folder = any(project == project_name(place) for place in places)
    cwd = cwd_of(path)
    if not cwd:
        return is_own_folder and bool(formats.fault(path) or formats.is_foreign(path))
    prefixes = tuple(os.path.join(place, "") for place in places)
    if os.path.join(cwd, "").startswith(prefixes):
        return True
    return is_own_folder and project_name(cwd) != project


def _started(path: str) -> float:
    for row in islice(rows(path, {}), LOOK_AHEAD):
        if string(row, "cwd"):
            return moment(row.get("timestamp"))
    return 0
