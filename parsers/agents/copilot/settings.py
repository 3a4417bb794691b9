"""Where Copilot CLI keeps its hooks, and which of its events prov needs."""

from parsers.agents.copilot.hooks import PROJECT_FILE, TOOL_EVENTS, UNWATCHED_TOOLS, USER_FILE
from parsers.hook_settings import Dialect, HookSettings, Json, all_tools_but, events, with_matcher

_EVENTS = (
    "sessionStart userPromptSubmitted preToolUse postToolUse postToolUseFailure subagentStart agentStop sessionEnd"
)


def _entry(command: str, matcher: str, seconds: int) -> Json:
    return with_matcher(matcher, {"type": "command", "bash": command, "timeoutSec": seconds})


SETTINGS = HookSettings(
    name="copilot",
    title="Copilot CLI",
    programs=("copilot",),
    home=".copilot",
    home_variable="COPILOT_HOME",
    user_file=USER_FILE,
    project_file=PROJECT_FILE,
    events=events(_EVENTS) | dict.fromkeys(TOOL_EVENTS, all_tools_but(UNWATCHED_TOOLS)),
    entry=_entry,
    header={"version": 1},
    names_event=True,
    first_events=events(_EVENTS),
    off_switches={("disableAllHooks",): True},
    dialect=Dialect(
        prompt="userPromptSubmitted",
        before="preToolUse",
        after="postToolUse",
        shell="bash",
        keys={"hook_event_name": "", "session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolArgs"},
        runner="bash",
    ),
    project_advice="Copilot CLI runs these hooks once you trust the folder.",
)
