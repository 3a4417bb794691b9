"""Each agent's tools that need no watching. A call of any other tool may write anywhere in the tree.

A tool is here if it writes nothing in the working tree, or if it only launches or waits for subagents: their calls
have hooks of their own, and must not seem to overlap it. `prov install` makes its matchers from these tables.
"""

from __future__ import annotations


def _names(*groups: str) -> frozenset[str]:
    return frozenset(" ".join(groups).split())


CLAUDE = _names(
    "Read Glob Grep LS LSP NotebookRead WebFetch WebSearch ToolSearch",
    "ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool",
    "AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet TaskList TaskUpdate ReportFindings",
    "CronCreate CronDelete CronList ScheduleWakeup PushNotification ReadNotifications",
    "EnterWorktree ExitWorktree",  # what git checks out is nobody's work
    "Agent Task Workflow Skill SendMessage ListAgents TaskOutput TaskStop BashOutput KillShell",
)

_CODEX_SUBAGENTS = _names(
    "spawn_agent wait_agent followup_task send_message send_input interrupt_agent resume_agent close_agent",
    "list_agents list_agent_models",
)
CODEX = _names(
    "view_image web_search tool_search list_mcp_resources list_mcp_resource_templates read_mcp_resource",
    "update_plan request_user_input request_user_input_async send_message_to_user_async clocksleep clockcurr_time",
    "exec wait",  # a script's calls have hooks of their own
    *_CODEX_SUBAGENTS,
    *("collaboration" + name for name in _CODEX_SUBAGENTS),  # a hook puts a tool's namespace before its name
)

GEMINI = _names(
    "read_file read_many_files glob grep_search search_file_content list_directory google_web_search web_fetch",
    "get_internal_docs list_mcp_resources read_mcp_resource list_background_processes read_background_output",
    "ask_user activate_skill enter_plan_mode exit_plan_mode update_topic write_todos",
    "invoke_agent delegate_to_agent complete_task generalist codebase_investigator cli_help",
)

# prov/install/opencode.js has a copy, so that it starts no process for these.
OPENCODE = _names(
    "read glob grep list lsp webfetch websearch codesearch",
    "question skill todoread todowrite plan_enter plan_exit invalid",
    "task",
)

COPILOT = _names(
    "view glob grep rg web_fetch web_search fetch_copilot_cli_documentation sql session_store_sql",
    "ask_user skill report_intent update_todo task_complete list_bash read_bash stop_bash",
    "task list_agents read_agent write_agent",
)

CURSOR_LAUNCHERS = _names("Task Subagent")  # their hooks tell which turn a subagent belongs to
CURSOR = _names(
    "Read Grep Glob List LS SemanticSearch ReadLints Fetch WebFetch WebSearch ListMcpResources",
    "AskQuestion TodoWrite SwitchMode Await",
)

VSCODE_LAUNCHER = "runSubagent"
VSCODE = _names(
    "read_file view_image list_dir file_search grep_search semantic_search test_search search_workspace_symbols",
    "get_errors get_changed_files get_vscode_api read_project_structure read_notebook_cell_output",
    "copilot_getNotebookSummary fetch_webpage github_repo github_text_search tool_search session_store_sql",
    "get_terminal_output get_task_output kill_terminal terminal_selection terminal_last_command testFailure",
    "manage_todo_list memory resolve_memory_file_uri skill switch_agent task_complete create_directory",
    "vscode_askQuestions vscode_reviewPlan vscode_get_confirmation vscode_get_terminal_confirmation",
    "search_subagent explore_subagent execution_subagent",
    VSCODE_LAUNCHER,
)

_PROV_SERVER = ("mcp__prov__", "mcp__plugin_prov_prov__", "mcp_prov_", "prov_", "prov-")
_PROV_TOOLS = ("why", "history", "search", "context", "sessions")


def holds(table: frozenset[str], tool: str) -> bool:
    """Whether a tool is in an agent's table, or is one of prov's own, which only read."""
    return tool in table or any(tool == server + name for server in _PROV_SERVER for name in _PROV_TOOLS)
