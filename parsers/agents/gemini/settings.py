"""Where Gemini CLI keeps its hooks, and which of its events prov needs."""

from parsers.agents.gemini.hooks import UNWATCHED_TOOLS
from parsers.hook_settings import Dialect, HookSettings, Json, SettingsQuirk, all_tools_but, events, hook_group

_SESSION_EVENTS = "SessionStart BeforeAgent AfterAgent SessionEnd"


def _entry(command: str, matcher: str, seconds: int) -> Json:
    return hook_group(command, matcher, seconds * 1000, name="prov")


SETTINGS = HookSettings(
    name="gemini",
    title="Gemini CLI",
    programs=("gemini",),
    home=".gemini",
    home_variable="GEMINI_CLI_HOME",
    home_below_variable=".gemini",
    user_file="settings.json",
    project_file=".gemini/settings.json",
    events=events(
        _SESSION_EVENTS,
        BeforeTool=all_tools_but(UNWATCHED_TOOLS, ("write_file", "replace")),  # their results have the earlier text
        AfterTool=all_tools_but(UNWATCHED_TOOLS),
    ),
    entry=_entry,
    first_events=events(
        _SESSION_EVENTS,
        BeforeTool="run_shell_command",
        AfterTool="write_file|replace|run_shell_command",
    ),
    off_switches={("hooksConfig", "enabled"): False, ("hooksConfig", "disabled"): "prov"},
    refuses=(SettingsQuirk.BYTE_ORDER_MARK,),
    dialect=Dialect(
        prompt="BeforeAgent", before="BeforeTool", after="AfterTool", shell="run_shell_command", runner="bash"
    ),
    project_advice="Gemini CLI loads these hooks only when started at the top of a trusted repository; "
    "--global covers subdirectories too.",
)
