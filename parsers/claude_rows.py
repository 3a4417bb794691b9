"""What a single row of Claude Code's transcripts says. Any field may have any shape."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from parsers import torn
from parsers.claude import NOTIFICATIONS, element, mapping, mappings, string, typed
from parsers.jsonl import Torn, rows
from parsers.values import prose

if TYPE_CHECKING:
    from parsers.events import Json

LOOK_AHEAD = 200  # rows
DETAIL_LIMIT = 200
INTERRUPTED = "[Request interrupted"
LOCAL = ("<local-command-", "Caveat: The messages below", "<bash-input>", "<bash-stdout>", "<bash-stderr>")
HARNESS = (*LOCAL, *NOTIFICATIONS, INTERRUPTED, "This session is being continued from", "Stop hook feedback:")
SUMMARY_KEYS = ("command", "file_path", "notebook_path", "pattern", "path", "url", "query", "skill", "description")
_LAUNCHED = re.compile(r"(?:^agentId|[Rr]unning in background with ID|backgrounded by user with ID): ([\w-]+)", re.M)
_NOT_PROMPTS = re.compile(r'"(?:isSidechain|isMeta|isCompactSummary)":\s*true|"(?:tool_use_id|model)":|"role":\s*"a')


def arguments_of(transcript: str, call: str) -> Json:
    """The arguments that the model gave a recent call; none if they are not written yet."""
    try:
        for row in rows(transcript, {"offset": max(os.path.getsize(transcript) - (4 << 20), 0)}):
            if arguments := mapping(tool_use(row, call), "input"):
                return arguments
    except OSError:
        pass
    return {}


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


def implied_use(result: Json) -> Json:
    """The request behind a file tool's result, for when the request's own row is lost."""
    arguments: Json = {"file_path": string(result, "filePath")}
    if "newString" in result:
        names = {"oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}
        return {"name": "Edit", "input": arguments | {own: result.get(name) for name, own in names.items()}}
    if result.get("type") in ("create", "update") and "content" in result:
        return {"name": "Write", "input": arguments | {"content": result["content"]}}
    return {}


def launched_task(block: Json, result: Json) -> str:
    """The id of the subagent or background command that a result announces. Older releases only say it in words."""
    if task := string(result, "backgroundTaskId") or string(result, "agentId"):
        return task
    found = _LAUNCHED.search(prose(block.get("content")))
    return found[1] if found else ""


def may_be_prompt(row: Torn) -> bool:
    return set(torn.types(row)) <= {"user", "text", "image", "document", "base64"} and not _NOT_PROMPTS.search(row.text)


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
