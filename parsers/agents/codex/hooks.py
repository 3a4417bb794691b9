"""Codex's hook payloads as events."""

from __future__ import annotations

from parsers.log_files import last_value
from parsers.tools import Scene, session_context
from parsers.values import required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Event, Json

_SUBAGENT_TOOLS = """
    spawn_agent wait_agent followup_task send_message send_input interrupt_agent resume_agent close_agent
    list_agents list_agent_models
""".split()
# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    view_image web_search tool_search list_mcp_resources list_mcp_resource_templates read_mcp_resource
    update_plan request_user_input request_user_input_async send_message_to_user_async clocksleep clockcurr_time
    """.split()
).union(
    ["exec", "wait"],  # a script's calls have hooks of their own
    _SUBAGENT_TOOLS,
    ["collaboration" + name for name in _SUBAGENT_TOOLS],  # a hook puts a tool's namespace before its name
)

# Messages in the person's role that Codex or another model wrote.
NOTIFICATION = "<subagent_notification"
INJECTED = (
    NOTIFICATION,
    "<turn_aborted",
    "<user_shell_command",
    "<codex_internal_context",
    "<environment_context",
    "<hook_prompt",
)
DELEGATED = "<codex_delegation"


def events(payload: Json) -> list[Event]:
    scene = _scene(payload)
    name = required(payload, "hook_event_name")
    match name:
        case "PreToolUse" | "PostToolUse":
            return _tool_events(name, scene, payload)
        case "SubagentStart":
            return [scene.in_turn("").event("spawn")]  # so far its rollout may hold only a copy of its parent's
        case _ if scene.subagent:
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


def _scene(payload: Json) -> Scene:
    subagent = string(payload, "agent_id")
    transcript = string(payload, "transcript_path")
    return Scene(
        required(payload, "session_id"),
        # A subagent has turns of its own. Its rollout names the person's turn that gave it its present task.
        turn=last_value(transcript, "root_turn_id") if subagent else string(payload, "turn_id"),
        subagent=subagent,
        model=string(payload, "model"),
        cwd=string(payload, "cwd"),
        transcript=transcript,
    )


def _tool_events(name: str, scene: Scene, payload: Json) -> list[Event]:
    if payload.get("tool_target_is_remote"):
        return []
    # A patch sent through the shell begins twice, and only the inner call ends. The rollout knows the outer.
    call_id = string(payload, "parent_tool_use_id") or string(payload, "tool_use_id")
    call = scene.hooked_call(UNWATCHED_TOOLS, string(payload, "tool_name"), payload.get("tool_input"), call_id)
    return scene.before(call) if name == "PreToolUse" else scene.after(call)


def reply(payload: Json, context: str) -> str:
    return session_context(payload.get("hook_event_name"), context)


def typed(message: str) -> str:
    """What the person wrote. The editor extension puts open files and selections above it."""
    if message.lstrip().startswith((*INJECTED, DELEGATED)):
        return ""
    return message.rpartition("## My request for Codex:")[2].strip()
