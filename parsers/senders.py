"""Which agent has called a hook. Several run each other's hook files, each with payloads of its own.

| hooks of    | also run by                   |
| Claude Code | Cursor, Copilot CLI, VS Code  |
| Copilot CLI | VS Code                       |
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json

# What only Copilot CLI, or only VS Code, puts in a payload that is shaped like Claude Code's.
_COPILOT_FIELDS = ("initial_prompt", "tool_result", "stop_reason", "parent_agent_id", "reason", "error")
_VSCODE_FIELDS = ("tool_use_id", "transcript_path", "hookEventName")


def sender(hook: str, payload: Json) -> str:
    """The adapter for a payload that came through `prov hook HOOK`."""
    if hook == "copilot" and ("hook_event_name" in payload or "hookEventName" in payload):
        return "vscode"  # Copilot's own payloads name no event
    if hook != "claude":
        return hook
    if "cursor_version" in payload:
        return "cursor"
    if "timestamp" not in payload or "prompt_id" in payload:
        return "claude"
    if any(field in payload for field in _COPILOT_FIELDS):
        return "copilot"
    if any(field in payload for field in _VSCODE_FIELDS):
        return "vscode"
    # With Copilot's hooks installed it hardly matters which this is, since both agents run those too.
    is_copilot = "COPILOT_CLI" in os.environ or has_own_hooks("copilot", payload)
    return "copilot" if is_copilot else "vscode"


def has_own_hooks(agent: str, payload: Json) -> bool:
    """Whether an agent that has run Claude Code's hook tells prov of the same event through its own."""
    from parsers.values import home, items, string

    if agent == "cursor":
        workspace = "".join(map(string, items(payload, "workspace_roots")[:1]))
        files = [os.path.join(folder, ".cursor/hooks.json") for folder in (workspace, os.path.expanduser("~"))]
        # Cursor's payload does not reach a command without the braces, which the first release left out.
        return any(_holds(file, b" hook cursor ", b'; }"') for file in files)
    if agent == "copilot":
        files = [
            os.path.join(_top(string(payload, "cwd")), ".github/hooks/prov.json"),
            os.path.join(home("COPILOT_HOME", "~/.copilot"), "hooks/prov.json"),
        ]
        return any(_holds(file, b" hook copilot ") for file in files)
    return False


def _top(folder: str) -> str:
    while not os.path.exists(os.path.join(folder, ".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _holds(path: str, *texts: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (OSError, ValueError):
        return False
    return all(text in data for text in texts)
