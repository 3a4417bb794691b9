"""Where Codex keeps its hooks, and which of its events prov needs."""

from parsers.agents.codex import trust
from parsers.hook_settings import HookSettings, SettingsQuirk, events

_SESSION_EVENTS = "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd"

SETTINGS = HookSettings(
    name="codex",
    title="Codex",
    programs=("codex",),
    home=".codex",
    home_variable="CODEX_HOME",
    user_file="hooks.json",
    project_file=".codex/hooks.json",
    # It has no matchers: they cannot say "all but", and each change to one would cost the user's trust.
    events=events(f"{_SESSION_EVENTS} PreToolUse PostToolUse Interrupt"),
    timeouts={"SessionEnd": 3, "Interrupt": 3},
    first_events=events(_SESSION_EVENTS, PreToolUse="apply_patch|Bash", PostToolUse="apply_patch|Bash"),
    refuses=(SettingsQuirk.COMMENTS, SettingsQuirk.BYTE_ORDER_MARK),
    trust=trust,
    advice="Codex silently skips hooks until you trust them: start it, trust the project, and approve prov's "
    "hooks in /hooks.",
    project_advice="Codex loads no project hooks in a worktree that you add later: run `prov install` again there, "
    "or use --global.",
)
