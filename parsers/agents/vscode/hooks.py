"""VS Code's hook payloads as events. They come through the hooks of Claude Code and of Copilot CLI.

It gives every hook of an event the same payload, and recording that twice changes nothing.
"""

from __future__ import annotations

from parsers.agents.vscode import latest_rows
from parsers.tools import ParsedCall, Scene, session_context, text_of
from parsers.values import first, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Event, Json

# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    read_file view_image list_dir file_search grep_search semantic_search test_search search_workspace_symbols
    get_errors get_changed_files get_vscode_api read_project_structure read_notebook_cell_output
    copilot_getNotebookSummary fetch_webpage github_repo github_text_search tool_search session_store_sql
    get_terminal_output get_task_output kill_terminal terminal_selection terminal_last_command testFailure
    manage_todo_list memory resolve_memory_file_uri skill switch_agent task_complete create_directory
    vscode_askQuestions vscode_reviewPlan vscode_get_confirmation vscode_get_terminal_confirmation
    search_subagent explore_subagent execution_subagent
    """.split()
) | {latest_rows.LAUNCHER}
_LINES_COMPARED = 200  # of an edit's text, to tell whether it is on disk; each takes a search of the file


def _event_name(payload: Json) -> str:
    return first(payload, "hook_event_name", "hookEventName") or ""


def events(payload: Json) -> list[Event]:
    name = _event_name(payload)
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
            return [*latest_rows.words_of_turn(scene, string(payload, "transcript_path")), scene.event("stop")]
    return []


def reply(payload: Json, context: str) -> str:
    return session_context(_event_name(payload), context)


def _call(scene: Scene, payload: Json) -> ParsedCall:
    tool = string(payload, "tool_name")
    return scene.hooked_call(UNWATCHED_TOOLS, tool, payload.get("tool_input"), string(payload, "tool_use_id"))


def _prompt(scene: Scene, payload: Json) -> list[Event]:
    text = string(payload, "prompt").strip()
    if not text or text in latest_rows.tasks(string(payload, "transcript_path")):
        return scene.words("task", text)
    scene.turn = string(payload, "timestamp")
    return [scene.event("prompt", text=text)]


def _is_unsaved(call: ParsedCall) -> bool:
    """An edit goes to the editor's buffer, and may reach the disk only after its hook."""
    if not call.edits or call.unfamiliar:
        return False
    on_disk = "\n".join(text_of(edit.path) or "" for edit in call.edits)
    lines = call.text.split("\n", _LINES_COMPARED)[:_LINES_COMPARED]
    return not all(line.strip() in on_disk for line in lines)
