"""Where Claude Code keeps its hooks, and which of its events prov needs."""

import json
import re
import shutil
from pathlib import Path

from parsers.agents.claude.vocabulary import EDIT_TOOLS, UNWATCHED_TOOLS
from parsers.hook_settings import HookSettings, Json, SettingsQuirk, all_tools_but, events
from parsers.values import mapping

_HAS_INTERRUPT = (2, 1, 358)  # the earliest release that is known to
_VERSION = r"(\d+)\.(\d+)\.(\d+)"
_VERSIONED_PATH = rf"/(?:claude/versions|claude-code[^/]*)/{_VERSION}"  # its own installer, and Homebrew
_SESSION_EVENTS = "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd"


def _knows_interrupt() -> bool:
    """Whether the release on PATH has that event, going by where its installer put it. The program is never run.

    A release that lacks an event warns of it at each start, or before 2.1.101 skips the whole settings file.
    """
    program = shutil.which("claude")
    if not program:
        return False
    path = Path(program).resolve()
    found = re.search(_VERSIONED_PATH, str(path)) or re.match(_VERSION, _npm_version(path))
    if not found:
        return False
    version = tuple(int(number) for number in found.groups())
    return version >= _HAS_INTERRUPT


def _npm_version(program: Path) -> str:
    for folder in program.parents:
        if folder.match("@anthropic-ai/claude-code"):
            try:
                return str(json.loads((folder / "package.json").read_bytes())["version"])
            except (OSError, ValueError, KeyError, TypeError):
                break
    return ""


def _enables_plugin(settings: Json) -> bool | None:
    """The plugin counts from whichever marketplace."""
    for name, enabled in mapping(settings, "enabledPlugins").items():
        if name.startswith("prov@"):
            return bool(enabled)
    return None


SETTINGS = HookSettings(
    name="claude",
    title="Claude Code",
    programs=("claude",),
    home=".claude",
    home_variable="CLAUDE_CONFIG_DIR",
    user_file="settings.json",
    project_file=".claude/settings.json",
    personal_file=".claude/settings.local.json",
    has_own_skills_folder=True,
    events=events(
        _SESSION_EVENTS,
        PreToolUse=all_tools_but(UNWATCHED_TOOLS, EDIT_TOOLS),  # an edit's result has the earlier text
        PostToolUse=all_tools_but(UNWATCHED_TOOLS),
        PostToolUseFailure=all_tools_but(UNWATCHED_TOOLS, EDIT_TOOLS),
    ),
    editor_project_variable="CURSOR_PROJECT_DIR",  # Cursor runs these hooks too
    first_events=events(
        _SESSION_EVENTS,
        PreToolUse="Bash|mcp__.*",
        PostToolUse="Write|Edit|MultiEdit|NotebookEdit|Bash|mcp__.*",
        PostToolUseFailure="Bash",
    ),
    recent_events=("Interrupt",),
    is_recent=_knows_interrupt,
    off_switches={("disableAllHooks",): True},
    refuses=(SettingsQuirk.COMMENTS,),
    enables_plugin=_enables_plugin,
)
