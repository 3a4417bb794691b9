"""What a single row of Claude Code's transcripts says. Any field may have any shape."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from parsers import torn
from parsers.jsonl import Torn, rows
from parsers.values import mapping, mappings, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

LOOK_AHEAD = 200  # rows that are searched for one that should come soon
_RECENT = 4 << 20  # bytes at the end of a transcript in which a running call's request is looked for
_DETAIL_LIMIT = 200  # characters
_SUMMARY_KEYS = ("command", "file_path", "notebook_path", "pattern", "path", "url", "query", "skill", "description")
_LAUNCHED = re.compile(r"(?:^agentId|[Rr]unning in background with ID|backgrounded by user with ID): ([\w-]+)", re.M)
_PROMPT_TYPES = {"user", "text", "image", "document", "base64"}
_NOT_PROMPTS = re.compile(r'"(?:isSidechain|isMeta|isCompactSummary)":\s*true|"(?:tool_use_id|model)":|"role":\s*"a')


def arguments_of(transcript: str, call: str) -> Json:
    """The arguments that the model gave a recent call; none if they are not written yet."""
    try:
        start = max(os.path.getsize(transcript) - _RECENT, 0)
        for row in rows(transcript, {"offset": start}):
            arguments = mapping(_tool_use(row, call), "input")
            if arguments:
                return arguments
    except OSError:
        pass
    return {}


def _tool_use(row: Json, call: str) -> Json:
    for block in blocks_of(row):
        if block.get("id") == call:
            return block
    return {}


def unwrapped(row: Json) -> Json:
    """The subagent's row that a `progress` row relays; any other row as it is."""
    if row.get("type") != "progress":
        return row
    data = mapping(row, "data")
    agent = string(data, "agentId") or string(row, "parentToolUseID")
    return {**row, **mapping(data, "message"), "isSidechain": True, "agentId": agent}


def subagent_of(row: Json) -> str:
    """Empty for a row of the main conversation."""
    if not row.get("isSidechain"):
        return ""
    return string(row, "agentId") or "sidechain"


def blocks_of(row: Json) -> list[Json]:
    """The blocks of a row's message. Content that is a plain string counts as one text block."""
    message = mapping(row, "message")
    text = string(message, "content")
    return [{"type": "text", "text": text}] if text else mappings(message, "content")


def results_of(row: Json) -> list[Json]:
    return [block for block in blocks_of(row) if block.get("type") == "tool_result"]


def text_of(row: Json) -> str:
    return prose(mapping(row, "message").get("content"))


def is_from_person(entry: Json) -> bool:
    """Whether a row or an attachment says nothing against a person's having sent it."""
    return mapping(entry, "origin").get("kind", "human") == "human" and not entry.get("isMeta")


def implied_use(result: Json) -> Json:
    """The request behind a file tool's result, for when the request's own row is lost."""
    arguments: Json = {"file_path": string(result, "filePath")}
    if "newString" in result:
        arguments["old_string"] = result.get("oldString")
        arguments["new_string"] = result.get("newString")
        arguments["replace_all"] = result.get("replaceAll")
        return {"name": "Edit", "input": arguments}
    if result.get("type") in ("create", "update") and "content" in result:
        arguments["content"] = result["content"]
        return {"name": "Write", "input": arguments}
    return {}


def launched_task(block: Json, result: Json) -> str:
    """The id of the subagent or background command that a result announces. Older releases only say it in words."""
    task = string(result, "backgroundTaskId") or string(result, "agentId")
    if task:
        return task
    found = _LAUNCHED.search(prose(block.get("content")))
    return found[1] if found else ""


def may_be_prompt(row: Torn) -> bool:
    return set(torn.types(row)) <= _PROMPT_TYPES and not _NOT_PROMPTS.search(row.text)


def summary(arguments: Json) -> str:
    """A call's arguments in one line. It is cut between words only, since the redactor might not know half a secret."""
    values = [string(arguments, key) for key in _SUMMARY_KEYS if string(arguments, key)]
    text = values[0] if "command" in arguments and values else " ".join(values)
    if len(text) <= _DETAIL_LIMIT:
        return " ".join(text.split())
    whole_words = text[:_DETAIL_LIMIT].split()[:-1]
    return " ".join([*whole_words, "\u2026"])
