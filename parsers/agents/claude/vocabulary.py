"""What Claude Code's hooks, transcripts and settings share: its tools' names, and the tags that it puts in messages."""

from __future__ import annotations

EDIT_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# See `Scene.hooked_call`.
UNWATCHED_TOOLS = frozenset(
    """
    Read Glob Grep LS LSP NotebookRead WebFetch WebSearch ToolSearch
    ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool
    AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet TaskList TaskUpdate ReportFindings
    CronCreate CronDelete CronList ScheduleWakeup PushNotification ReadNotifications
    Agent Task Workflow Skill SendMessage ListAgents TaskOutput TaskStop BashOutput KillShell
    """.split()
) | {"EnterWorktree", "ExitWorktree"}  # what git checks out is nobody's work

# How the messages start that are in the person's role, but not a person's.
NOTIFICATIONS = (
    "<task-notification>",
    "<agent-notification>",
    "<bash-notification>",
    "<teammate-message",
    '{"task_id"',
)
INTERRUPTED = "[Request interrupted"
LOCAL = ("<local-command-", "Caveat: The messages below", "<bash-input>", "<bash-stdout>", "<bash-stderr>")
HARNESS = (*LOCAL, *NOTIFICATIONS, INTERRUPTED, "This session is being continued from", "Stop hook feedback:")

SLASH_COMMAND = ("<command-message>", "<command-name>")
_INJECTED = ("system-reminder", "system_instruction", "ide_opened_file", "ide_selection", "ide_diagnostics")


def element(text: str, tag: str) -> str:
    """What stands between the first `<tag>` and its `</tag>`."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def finished_task(notification: str) -> str:
    """The id of the subagent or background command that a notification is about."""
    if notification.startswith('{"task_id"'):
        return notification.partition(":")[2].partition('"')[2].partition('"')[0]
    return element(notification, "task-id") or element(notification, "agent-id") or element(notification, "shell-id")


def typed(text: str) -> str:
    """A message without what the harness put into it. Pasted text stays, without its wrapper."""
    if "<" in text:
        for tag in _INJECTED:
            text = _without(text, f"<{tag}>", f"</{tag}>")
        text = _without(text, '<pasted_content id="', ">")
        text = _without(text, "</pasted_content", ">")
    return text.strip()


def spoken(text: str) -> str:
    """A message as the person typed it; empty if the harness wrote it."""
    text = typed(text)
    if text.startswith(SLASH_COMMAND):
        name = element(text, "command-name").removeprefix("/")
        return f"/{name} {element(text, 'command-args')}".strip()
    return "" if text.startswith(HARNESS) else text


def _without(text: str, opening: str, closing: str) -> str:
    """A text less each stretch from `opening` to `closing`. One that is never closed stays."""
    start, *rest = text.split(opening)
    kept = [start]
    for part in rest:
        _, is_closed, after = part.partition(closing)
        kept.append(after if is_closed else opening + part)
    return "".join(kept)
