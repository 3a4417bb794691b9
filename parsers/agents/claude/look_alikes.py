"""Tells apart the two agents that call Claude Code's hooks with payloads shaped like its own, but with a timestamp."""

from __future__ import annotations

import os

import parsers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json

# What only Copilot CLI, or only VS Code, puts in such a payload.
_COPILOT_FIELDS = ("initial_prompt", "tool_result", "stop_reason", "parent_agent_id", "reason", "error")
_VSCODE_FIELDS = ("tool_use_id", "transcript_path", "hookEventName")


def sender(payload: Json) -> str:
    if any(field in payload for field in _COPILOT_FIELDS):
        return "copilot"
    if any(field in payload for field in _VSCODE_FIELDS):
        return "vscode"
    # With Copilot's hooks installed it hardly matters which this is, since both agents run those too.
    is_copilot = "COPILOT_CLI" in os.environ or parsers.agent("copilot").has_own_hooks(payload)
    return "copilot" if is_copilot else "vscode"
