"""Cursor's hook payloads as events.

A transcript has no ids or results, so hooks do not point to it: they report the agent's words themselves. They say
neither which repository a prompt is about nor whose subagent a conversation is; `prov.capture.workspace` finds out.
"""

from __future__ import annotations

import os

from parsers.events import Event, Response
from parsers.jsonl import dumps
from parsers.tools import ParsedCall, Scene
from parsers.values import items, number, required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json

# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    Read Grep Glob List LS SemanticSearch ReadLints Fetch WebFetch WebSearch ListMcpResources
    AskQuestion TodoWrite SwitchMode Await
    """.split()
)
LAUNCHERS = ("Task", "Subagent")  # watched, since their hooks tell which turn a subagent belongs to
TOOL_EVENTS = ("preToolUse", "postToolUse", "postToolUseFailure")
HOOK_FILE = ".cursor/hooks.json"  # in a project, and under HOME
PROJECT_VARIABLE = "CURSOR_PROJECT_DIR"
NEUTRAL_REPLY = "{}"  # Cursor takes silence for a failure. This gives no verdict, so its own approvals stand.


def _event_name(payload: Json) -> str:
    """Cursor's own name for the event, even if a payload for Claude Code's hooks has that agent's."""
    name = string(payload, "hook_event_name")
    return "beforeSubmitPrompt" if name == "UserPromptSubmit" else name[:1].lower() + name[1:]


def events(payload: Json) -> list[Event]:
    scene = _scene(payload)
    name = _event_name(payload)
    if not name:
        raise ValueError("the payload has no hook_event_name")
    if name in TOOL_EVENTS:
        return _tool_events(name, scene, payload)
    if name in ("subagentStart", "subagentStop"):
        return _subagent_events(name, scene, payload)
    match name:
        case "sessionStart":
            return [scene.in_turn("").event("start")]
        case "beforeSubmitPrompt":
            return scene.words("prompt", string(payload, "prompt"))
        case "afterAgentThought":
            return scene.words("think", string(payload, "text"))
        case "afterAgentResponse":
            text = string(payload, "text").strip()
            return [Event("say", scene, text=text, response=_response(payload))] if text else []
        case "stop":
            return [Event("stop", scene, response=_response(payload))]
        case "sessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _response(payload: Json) -> Response | None:
    """The whole turn's tokens, if they are given. They come with its reply, and again at its end."""
    if not number(payload, "input_tokens"):
        return None
    cached = number(payload, "cache_read_tokens")
    fresh = number(payload, "input_tokens") - cached
    name = string(payload, "generation_id") or "turn"
    return Response(name, input=fresh, cached=cached, output=number(payload, "output_tokens"))


def _scene(payload: Json) -> Scene:
    session = string(payload, "conversation_id") or required(payload, "session_id")
    roots = [root for root in items(payload, "workspace_roots") if os.path.isabs(string(root))]
    first_root = roots[0] if roots else ""
    turn = string(payload, "generation_id")
    return Scene(
        session,
        turn="" if turn == session else turn,  # a subagent's start and stop name no turn
        model=string(payload, "model_id") or string(payload, "model"),
        cwd=string(payload, "cwd") or first_root,
        roots=roots,
    )


def _subagent_events(name: str, scene: Scene, payload: Json) -> list[Event]:
    scene.subagent = _id(payload, "tool_call_id") or _id(payload, "subagent_id") or "subagent"
    if name == "subagentStop":
        return [scene.event("stop")]
    return _launch(scene, string(payload, "task"))


def _launch(scene: Scene, task: str) -> list[Event]:
    return [scene.event("spawn"), *scene.words("task", task)]


def _tool_events(name: str, scene: Scene, payload: Json) -> list[Event]:
    call = _call(scene, payload)
    if call.tool in LAUNCHERS:
        scene.subagent = call.id
        return _launch(scene, string(call.args, "prompt")) if name == "preToolUse" else []
    if name == "preToolUse":
        return [*scene.words("say", call.message()), *scene.before(call)]
    milliseconds = payload.get("duration")
    seconds = milliseconds / 1000 if isinstance(milliseconds, int | float) else None
    return scene.after(call, ok=name == "postToolUse", seconds=seconds)


def _call(scene: Scene, payload: Json) -> ParsedCall:
    tool = string(payload, "tool_name")
    return scene.hooked_call(UNWATCHED_TOOLS, tool, payload.get("tool_input"), _id(payload, "tool_use_id"))


def _id(payload: Json, name: str) -> str:
    return "-".join(string(payload, name).split())  # it can hold a newline


def reply(payload: Json, context: str) -> str:
    if context and _event_name(payload) == "sessionStart":
        return f'{{"additional_context": {dumps(context)}}}'
    return NEUTRAL_REPLY


def project_folders(payload: Json) -> list[object]:
    """Cursor starts user-level hooks outside the project."""
    return [payload.get("cwd"), *items(payload, "workspace_roots"), os.environ.get(PROJECT_VARIABLE)]


def are_installed(payload: Json) -> bool:
    """Whether prov's hooks are in Cursor's own files, for the workspace that a payload names."""
    from parsers.log_files import holds  # only a payload for Claude Code's hooks needs it

    roots = items(payload, "workspace_roots")
    workspace = string(roots[0]) if roots else ""
    files = [os.path.join(folder, HOOK_FILE) for folder in (workspace, os.path.expanduser("~"))]
    # Cursor's payload does not reach a command without the braces, which the first release left out.
    return any(holds(file, b" hook cursor ", b'; }"') for file in files)
