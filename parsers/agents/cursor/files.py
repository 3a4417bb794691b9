"""Where Cursor keeps its chats, and what a chat's place tells of it.

They are under `~/.cursor/projects/PROJECT/agent-transcripts`. A chat is `ID.jsonl` or `ID/ID.jsonl`, and a subagent's
is `PARENT/subagents/ID.jsonl`.
"""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parsers import formats
from parsers.log_files import files, logs, spellings

_CHATS = ("agent-transcripts/*", "agent-transcripts/*/*", "agent-transcripts/*/subagents/*")
_PATH = re.compile(r'"(?:path|working_directory|target_directory)":\s*"(/[^"\\]*)"')
_DEEPEST = 32  # folders; one whose name has no letter or digit adds nothing to a project's name, and may be a loop


class Identity(NamedTuple):
    session: str
    subagent: str
    time: float  # the chat began no later than this


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    """The chats of workspaces in these folders, and those of other workspaces that name a file in them."""
    places = spellings(roots)
    for project in files(os.path.expanduser("~/.cursor/projects"), "*"):
        chats = [path for pattern in _CHATS for path in logs(project, pattern, since)]
        if chats and not _is_within(project, places):
            chats = [path for path in chats if _mentions(path, places)]
        parents = [parent_chat(path) for path in chats]
        yield from dict.fromkeys(path for path in parents + chats if path)


def _slug(path: str) -> str:
    """A folder as a project's name. Some releases give a dash to each other character, and some to each run of them."""
    return re.sub("[^A-Za-z0-9]+", "-", path).strip("-")


def _is_within(project: str, places: set[str]) -> bool:
    name = _slug(os.path.basename(project))
    return any(_folder_named(name, place) for place in places)


def _folder_named(project: str, folder: str = "/", depth: int = _DEEPEST) -> str:
    """A folder that a project's name stands for, in or below `folder`; empty if there is none."""
    name = _slug(folder)
    if name == project:
        return folder
    if not depth or (name and not project.startswith(name + "-")):
        return ""
    try:
        entries = sorted(os.listdir(folder))
    except OSError:
        return ""
    for entry in entries:
        found = _folder_named(project, os.path.join(folder, entry), depth - 1)
        if found:
            return found
    return ""


def _mentions(path: str, places: set[str]) -> bool:
    """Whether a chat has a JSON string that starts with one of these folders."""
    starts = set()
    for place in places:
        starts.add(json.dumps(place + "/").removesuffix('"'))
        starts.add(json.dumps(place + "/", ensure_ascii=False).removesuffix('"'))
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return any(text.find(start.encode(errors="replace")) >= 0 for start in starts)
    except (OSError, ValueError):  # just moved, or empty
        return False


def parent_chat(path: str) -> str:
    """The chat that launched this one; empty if it is no subagent's, or the parent is gone."""
    folder, _, name = os.path.dirname(path).rpartition("/")
    if name != "subagents":
        return ""
    for parent in (f"{folder}/{os.path.basename(folder)}.jsonl", f"{folder}.jsonl"):
        if os.path.isfile(parent):
            return parent
    return ""


def workspace(path: str) -> str:
    """The folder that the agent worked in. The project's name is ambiguous, so the chat's own paths come first."""
    store, is_in_store, _ = path.rpartition("/agent-transcripts/")
    if not is_in_store:
        return ""
    project = _slug(os.path.basename(store))
    named: list[str] = _PATH.findall(formats.head_of(path).decode(errors="replace"))
    for folder in dict.fromkeys(named):
        while len(_slug(folder)) > len(project):
            folder = os.path.dirname(folder)
        if _slug(folder) == project:
            return folder
    return _folder_named(project)


def identity(path: str) -> Identity:
    """A chat began no later than its last change, or than its own folder's."""
    name = os.path.basename(path).removesuffix(".jsonl")
    folder = os.path.dirname(path)
    status = os.stat(path)
    times = [status.st_mtime, getattr(status, "st_birthtime", status.st_mtime)]
    if os.path.basename(folder) == name:
        times.append(os.path.getmtime(folder))
    if os.path.basename(folder) == "subagents":
        return Identity(session=os.path.basename(os.path.dirname(folder)), subagent=name, time=min(times))
    return Identity(session=name, subagent="", time=min(times))
