"""Where `claude --resume` finds a conversation. `prov log` loads this, so it imports no reader of transcripts."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from parsers.log_files import cwd_of, home

_FOLDER_NAME_LIMIT = 200  # characters, after which Claude Code cuts a project's name


def project_name(path: str) -> str:
    """A folder's path, with a dash for each UTF-16 unit that is no letter or digit."""
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)
    return name[:_FOLDER_NAME_LIMIT]


def folder(session: str, likely: Sequence[str]) -> str | None:
    """Current releases find it from any folder, and older ones only from its own. So name that, unless it is gone."""
    store = os.path.join(home("CLAUDE_CONFIG_DIR", "~/.claude"), "projects")
    try:
        projects = os.listdir(store)
    except OSError:
        return None
    for project in projects:
        transcript = os.path.join(store, project, f"{session}.jsonl")
        if os.path.isfile(transcript):
            own = [place for place in likely if project_name(place) == project]
            started = own[0] if own else cwd_of(transcript)
            return started if os.path.isdir(started) else ""
    return None
