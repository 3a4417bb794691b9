"""Claude Code's hook payloads as events. What only some tools need is imported when one of those is called."""

from __future__ import annotations

from parsers.agents.claude.vocabulary import EDIT_TOOLS, NOTIFICATIONS, UNWATCHED_TOOLS, element, finished_task, typed
from parsers.events import IMAGE, Context, Event, ToolCall
from parsers.values import mapping, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json, Kind

_LONGEST_DURATION = 1e12  # milliseconds; JSON can hold a number that no float does


def events(payload: Json) -> list[Event]:
    name = string(payload, "hook_event_name")
    context = _context(payload)
    if not name or not context.session:
        raise ValueError("the payload has no hook_event_name or no session_id")
    match name:
        case "SessionStart":
            return [Event("start", context)]
        case "UserPromptSubmit":
            return [_prompt(context, typed(string(payload, "prompt")))]
        case "SubagentStart" if context.subagent:
            context.turn = string(payload, "prompt_id")
            return [Event("spawn", context)]
        case "PreToolUse" | "PostToolUse" | "PostToolUseFailure":
            return _tool_events(name, context, payload)
        case "Stop":
            return [Event("stop", context, text=string(payload, "last_assistant_message"))]
        case "StopFailure" | "Interrupt":
            return [Event("stop", context)]
        case "SessionEnd":
            return [Event("close", context, text=string(payload, "reason"))]
    return []


def _context(payload: Json) -> Context:
    subagent = string(payload, "agent_id")
    transcript = string(payload, "transcript_path")
    if subagent and transcript:
        transcript = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{subagent}.jsonl"
    return Context(
        string(payload, "session_id"),
        # A background subagent's calls carry the newest prompt's id; only its launch names its own turn.
        turn="" if subagent else string(payload, "prompt_id"),
        subagent=subagent,
        model=string(payload, "model"),
        cwd=string(payload, "cwd"),
        transcript=transcript,
    )


def _prompt(context: Context, text: str) -> Event:
    if text.startswith(NOTIFICATIONS):
        return Event("wake", context, call=ToolCall(element(text, "tool-use-id")), task=finished_task(text))
    return Event("prompt", context, text=text or IMAGE)


def _tool_events(name: str, context: Context, payload: Json) -> list[Event]:
    event = _call_event(name, context, payload)
    found = [event] if event else []
    if payload.get("is_interrupt") is True and not context.subagent:  # no Stop follows
        found.append(Event("stop", context))
    return found


def _call_event(name: str, context: Context, payload: Json) -> Event | None:
    """A call's start or end, if the call can change files."""
    tool = string(payload, "tool_name")
    if not tool:
        raise ValueError("the payload names no tool")
    kind: Kind = "begin" if name == "PreToolUse" else "end"
    call = ToolCall(string(payload, "tool_use_id"), tool, seconds=_seconds(payload))
    if tool == "Bash":
        return _shell_event(kind, context, call, payload)
    if tool not in EDIT_TOOLS:
        return _other_event(name, Event(kind, context, call=call), payload)
    if name == "PostToolUse":
        return _edit_event(context, call, payload)
    return None


def _seconds(payload: Json) -> float | None:
    duration = payload.get("duration_ms")
    if isinstance(duration, int | float) and 0 <= duration < _LONGEST_DURATION:
        return duration / 1000
    return None


def _shell_event(kind: Kind, context: Context, call: ToolCall, payload: Json) -> Event:
    arguments = mapping(payload, "tool_input")
    response = mapping(payload, "tool_response")
    call.command = string(arguments, "command")
    call.background = bool(arguments.get("run_in_background") or response.get("backgroundTaskId"))
    return Event(kind, context, call=call, task=string(response, "backgroundTaskId"))


def _edit_event(context: Context, call: ToolCall, payload: Json) -> Event | None:
    from parsers.agents.claude import edits

    arguments = mapping(payload, "tool_input")
    response = mapping(payload, "tool_response")
    edit = edits.of_tool(call.tool, arguments, response, context.cwd)
    if not edit:
        return None
    call.edits = [edit]
    if not response.get("userModified"):
        return Event("end", context, call=call)
    from parsers.agents.claude import rows

    # The hook's arguments may be the ones that the person approved; the transcript has the model's own.
    proposed = rows.arguments_of(context.transcript, string(payload, "tool_use_id"))
    return Event("end", context, call=call, text=edits.proposal(proposed or arguments))


def _other_event(name: str, event: Event, payload: Json) -> Event | None:
    """Complete the event of an MCP tool, or of a new one, from its arguments; None if it needs no watching."""
    from parsers.tools import Scene

    scene = Scene("", cwd=string(payload, "cwd"))
    parsed = scene.hooked_call(UNWATCHED_TOOLS, string(payload, "tool_name"), payload.get("tool_input"))
    found = scene.before(parsed) if name == "PreToolUse" else scene.after(parsed, ok=name == "PostToolUse")
    if not found:
        return None
    [generic] = found
    event.text = generic.text
    event.call.command = generic.call.command
    event.call.edits = generic.call.edits
    event.call.unfamiliar = generic.call.unfamiliar
    event.call.background = generic.call.background
    return event
