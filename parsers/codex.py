"""OpenAI Codex's hooks. `codex_rollout` reads its transcripts, and loads on demand."""

from __future__ import annotations

from parsers import unwatched
from parsers.tools import Scene, session_context
from parsers.values import (
    last_value,
    required,
    string,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json

NAME = "codex"
RESUME = "codex resume {session}"

# Messages in the person's role that Codex or another model wrote.
INJECTED = (
    "<subagent_notification",
    "<turn_aborted",
    "<user_shell_command",
    "<codex_internal_context",
    "<environment_context",
    "<hook_prompt",
)
DELEGATED = "<codex_delegation"


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    subagent, transcript = string(payload, "agent_id"), string(payload, "transcript_path")
    scene = Scene(
        required(payload, "session_id"),
        cwd=string(payload, "cwd"),
        transcript=transcript,
        model=string(payload, "model"),
        subagent=subagent,
        # A subagent has turns of its own. Its rollout names the person's turn that gave it its present task.
        turn=last_value(transcript, "root_turn_id") if subagent else string(payload, "turn_id"),
    )
    match required(payload, "hook_event_name"):
        case "PreToolUse" | "PostToolUse" as name if not payload.get("tool_target_is_remote"):
            # A patch sent through the shell begins twice, and only the inner call ends. The rollout knows the outer.
            id = string(payload, "parent_tool_use_id") or string(payload, "tool_use_id")
            call = scene.hooked_call(unwatched.CODEX, string(payload, "tool_name"), payload.get("tool_input"), id)
            return scene.before(call) if name == "PreToolUse" else scene.after(call)
        case "SubagentStart":
            return [scene.event("spawn", turn="")]  # so far its rollout may hold only a copy of its parent's
        case _ if subagent:
            return []
        case "SessionStart":
            return [scene.event("start")]
        case "UserPromptSubmit":
            return scene.words("prompt", typed(string(payload, "prompt")))
        case "Stop" | "Interrupt":
            return [scene.event("stop", text=string(payload, "last_assistant_message"))]
        case "SessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return session_context(payload.get("hook_event_name"), context)


def typed(message: str) -> str:
    """What the person wrote. The editor extension puts open files and selections above it."""
    if message.lstrip().startswith((*INJECTED, DELEGATED)):
        return ""
    return message.rpartition("## My request for Codex:")[2].strip()


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    from parsers import codex_rollout

    return codex_rollout.find(roots, since)


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    from parsers import codex_rollout

    return codex_rollout.read(transcript, cursor)
