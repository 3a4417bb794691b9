"""What only the end of VS Code's transcript tells. It is saved before each hook."""

from __future__ import annotations

from parsers.jsonl import loads
from parsers.values import at, moment, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from parsers.events import Event
    from parsers.tools import Scene

LAUNCHER = "runSubagent"
_READ = 1 << 20  # bytes
_MOST_MESSAGES = 20  # of a turn; the hook has to record each


def tasks(transcript: str) -> set[str]:
    """The prompts that a model wrote for subagents."""
    return {string(row, "data", "arguments", "prompt").strip() for row in _rows_holding(transcript, LAUNCHER)}


def words_of_turn(scene: Scene, transcript: str) -> list[Event]:
    """The latest of what the agent has said and thought since the person's last message."""
    given_tasks = tasks(transcript)
    events: list[Event] = []
    for row in _rows_holding(transcript, '.message"'):
        text = string(row, "data", "content").strip()
        if at(row, "type") == "user.message" and text not in given_tasks:
            events = []
        elif at(row, "type") == "assistant.message":
            then = scene.at_time(moment(at(row, "timestamp")))
            events += then.words("think", string(row, "data", "reasoningText"))
            events += then.words("say", text)
    return events[-_MOST_MESSAGES:]


def _rows_holding(transcript: str, text: str) -> list[Any]:
    try:
        with open(transcript, "rb") as file:
            size = file.seek(0, 2)
            file.seek(max(size - _READ, 0))
            lines = file.read().split(b"\n")
    except (OSError, ValueError):
        return []
    rows = []
    for line in lines:
        if text.encode() not in line:
            continue
        try:
            rows.append(loads(line))
        except ValueError:
            pass  # the first line may be the end of a row
    return rows
