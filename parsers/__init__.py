"""Outside formats in, typed values out. Nothing here imports from `prov`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Agent

AGENTS = ("claude", "codex", "gemini", "opencode", "copilot", "cursor", "vscode", "generic")


def agent(name: str) -> Agent:
    """The adapter that `prov hook NAME` uses."""
    if name not in AGENTS:
        raise ValueError(f"unknown agent {name!r}; choose from {', '.join(AGENTS)}")
    adapter: Agent = __import__(f"parsers.{name}", fromlist=["hook"])
    return adapter
