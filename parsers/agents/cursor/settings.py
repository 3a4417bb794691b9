"""Where Cursor keeps its hooks, and which of its events prov needs."""

from parsers.agents.cursor.hooks import HOOK_FILE, NEUTRAL_REPLY, PROJECT_VARIABLE, TOOL_EVENTS, UNWATCHED_TOOLS
from parsers.hook_settings import Dialect, HookSettings, Json, all_tools_but, events, with_matcher

_EVENTS = (
    "sessionStart sessionEnd beforeSubmitPrompt preToolUse postToolUse postToolUseFailure afterAgentThought "
    "afterAgentResponse subagentStart subagentStop stop"
)


def _entry(command: str, matcher: str, seconds: int) -> Json:
    return with_matcher(matcher, {"command": command, "timeout": seconds})


SETTINGS = HookSettings(
    name="cursor",
    title="Cursor",
    programs=("cursor", "cursor-agent"),
    home=".cursor",
    user_file="hooks.json",
    project_file=HOOK_FILE,
    events=events(_EVENTS) | dict.fromkeys(TOOL_EVENTS, all_tools_but(UNWATCHED_TOOLS)),
    entry=_entry,
    header={"version": 1},
    editor_project_variable=PROJECT_VARIABLE,
    dialect=Dialect(
        prompt="beforeSubmitPrompt",
        before="preToolUse",
        after="postToolUse",
        shell="Shell",
        keys={"session_id": "conversation_id", "prompt_id": "generation_id"},
        runner="bash",
        here_document=True,
        fields={"cursor_version": "0"},
        neutral_reply=NEUTRAL_REPLY,
    ),
    advice="Cursor support follows its documentation and is untested against the real program.",
)
