"""Where Claude Code keeps its transcripts, and what a single row of one says. Any field may have any shape."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from parsers.claude import NOTIFICATIONS, element, mapping, mappings, string, typed
from parsers.jsonl import rows
from parsers.values import changed, cwd_of, moment

if TYPE_CHECKING:
    from parsers.events import Json

LOOK_AHEAD = 200  # rows
DETAIL_LIMIT = 200
FOLDER_NAME_LIMIT = 200
INTERRUPTED = "[Request interrupted"
LOCAL = ("<local-command-", "Caveat: The messages below", "<bash-input>", "<bash-stdout>", "<bash-stderr>")
HARNESS = (*LOCAL, *NOTIFICATIONS, INTERRUPTED, "This session is being continued from", "Stop hook feedback:")
SUMMARY_KEYS = ("command", "file_path", "notebook_path", "pattern", "path", "url", "query", "skill", "description")
HOUSEKEEPING = ("agent-acompact", "agent-aprompt_suggestion")  # the harness's own side conversations


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    places = {form(root) for root in roots for form in (os.path.abspath, os.path.realpath)}
    names, below = tuple(map(_folder_name, places)), tuple(os.path.join(place, "") for place in places)
    homes = (os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "~/.claude")
    found = []
    for projects in {os.path.realpath(os.path.expanduser(home) + "/projects") for home in homes}:
        for project in next(os.walk(projects), ("", [], []))[1]:
            for path in files_in(os.path.join(projects, project)) if project.startswith(names) else ():
                if not changed(path, since) or not (cwd := cwd_of(path)):
                    continue
                # Names are ambiguous (app/v2, app-v2), so the rows decide, unless the file was moved into a worktree's.
                moved = project in names and _folder_name(cwd) != project
                if os.path.join(cwd, "").startswith(below) or moved:
                    with suppress(OSError):
                        first = next((row for row in islice(rows(path, {}), LOOK_AHEAD) if string(row, "cwd")), {})
                        time = moment(first.get("timestamp"))
                        found.append((os.path.basename(path).startswith("agent-"), time, path))
    return (path for _, _, path in sorted(found))


def arguments_of(transcript: str, call: str) -> Json:
    """The arguments that the model gave a recent call; none if they are not written yet."""
    try:
        for row in rows(transcript, {"offset": max(os.path.getsize(transcript) - (4 << 20), 0)}):
            if arguments := mapping(tool_use(row, call), "input"):
                return arguments
    except OSError:
        pass
    return {}


def _folder_name(path: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)  # by UTF-16 unit
    return name[:FOLDER_NAME_LIMIT]


def files_in(project: str) -> Iterator[str]:
    for folder, _, names in os.walk(project):
        for name in names:
            wanted = folder == project or name.startswith("agent-")
            if wanted and name.endswith(".jsonl") and not name.startswith(HOUSEKEEPING):
                yield os.path.join(folder, name)


def unwrapped(row: Json) -> Json:
    if row.get("type") != "progress":
        return row
    data = mapping(row, "data")
    agent = string(data, "agentId") or string(row, "parentToolUseID")
    return {**row, **mapping(data, "message"), "isSidechain": True, "agentId": agent}


def subagent_of(row: Json) -> str:
    return (string(row, "agentId") or "sidechain") if row.get("isSidechain") else ""


def blocks_of(message: Json) -> list[Json]:
    """Content that is a plain string counts as one text block."""
    return [{"type": "text", "text": text}] if (text := string(message, "content")) else mappings(message, "content")


def tool_use(row: Json, call: str) -> Json:
    return next((block for block in blocks_of(mapping(row, "message")) if block.get("id") == call), {})


def spoken(text: str) -> str:
    """A message as the person typed it; empty if the harness wrote it."""
    text = typed(text)
    if text.startswith(("<command-message>", "<command-name>")):
        return f"/{element(text, 'command-name').removeprefix('/')} {element(text, 'command-args')}".strip()
    return "" if text.startswith(HARNESS) else text


def summary(arguments: Json) -> str:
    """It is cut between words only, since the redactor might not know half a secret."""
    values = [string(arguments, key) for key in SUMMARY_KEYS if string(arguments, key)]
    text = values[0] if "command" in arguments and values else " ".join(values)
    if len(text) > DETAIL_LIMIT:
        return " ".join([*text[:DETAIL_LIMIT].split()[:-1], "\u2026"])
    return " ".join(text.split())
