"""VS Code's own agent, as its source describes it. It runs the hooks of Claude Code and of Copilot CLI.

It gives every hook of an event the same payload, and recording that twice changes nothing.
"""

from __future__ import annotations

from parsers import unwatched
from parsers.jsonl import loads
from parsers.tools import Call, Scene, session_context, text_of
from parsers.values import first, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json

NAME = "vscode"
RESUME = ""

_LATEST_ROWS = 1 << 20  # bytes at the end of a transcript that are searched for a subagent's task


def event_name(payload: Json) -> str:
    return first(payload, "hook_event_name", "hookEventName") or ""


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    name = event_name(payload)
    session = first(payload, "session_id", "sessionId")
    if not name or not session:
        raise ValueError("the payload has no hook_event_name or no session_id")
    scene = Scene(session, cwd=string(payload, "cwd"), model=string(payload, "model"))
    match name:
        case "SessionStart":
            return [scene.event("start")]
        case "UserPromptSubmit":
            return _prompt(scene, payload)
        case "PreToolUse":
            return scene.before(_call(scene, payload))
        case "PostToolUse":
            call = _call(scene, payload)
            call.background = call.background or _is_unsaved(call)
            return scene.after(call)
        case "Stop":
            return [scene.event("stop")]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return session_context(event_name(payload), context)


def _call(scene: Scene, payload: Json) -> Call:
    tool = string(payload, "tool_name")
    return scene.hooked_call(unwatched.VSCODE, tool, payload.get("tool_input"), string(payload, "tool_use_id"))


def _prompt(scene: Scene, payload: Json) -> list[Event]:
    text = string(payload, "prompt").strip()
    if not text or _is_task(text, string(payload, "transcript_path")):
        return []
    return [scene.event("prompt", text=text, turn=string(payload, "timestamp"))]


def _is_task(text: str, transcript: str) -> bool:
    """Whether a model wrote this prompt for a subagent. Only the transcript, saved before each hook, tells."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, 2) - _LATEST_ROWS, 0))
            lines = file.read().split(b"\n")
    except (OSError, ValueError):
        return False
    for line in lines:
        if unwatched.VSCODE_LAUNCHER.encode() not in line:
            continue
        try:
            if string(loads(line), "data", "arguments", "prompt").strip() == text:
                return True
        except ValueError:
            pass  # the first line may be the end of a row
    return False


def _is_unsaved(call: Call) -> bool:
    """An edit goes to the editor's buffer, and may reach the disk only after its hook."""
    if not call.edits or call.unfamiliar:
        return False
    on_disk = "\n".join(text_of(edit.path) or "" for edit in call.edits)
    return not all(line.strip() in on_disk for line in call.text.split("\n", 200)[:200])


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    return iter(())


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    return iter(())
