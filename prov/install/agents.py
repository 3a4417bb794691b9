"""The agents that prov can wire up: where each keeps its hooks, and which events prov needs. One entry each."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]
_TIMEOUT = 30  # seconds; only a backstop, since the hook has a shorter deadline of its own


def _grouped(command: str, matcher: str, **fields: object) -> Json:
    hook = {"type": "command", "command": command, "timeout": _TIMEOUT, **fields}
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}


class Agent(NamedTuple):
    name: str
    title: str
    programs: tuple[str, ...]
    home: str  # its folder under HOME
    home_variable: tuple[str, str]  # an environment variable that moves it, and the folder's path from there
    user_file: str  # under that folder
    project_file: str
    events: Mapping[str, str]  # event -> matcher; none if the agent takes a plugin rather than commands
    entry: Callable[[str, str], Json] = _grouped  # (command, matcher) -> an item of the event's list
    personal_file: str = ""  # if it has a project file that is not meant to be committed
    header: Mapping[str, object] = {}  # what the file must hold beside "hooks"
    names_event: bool = False  # whether the command must say which event it is for
    replies: Mapping[str, str] = {}  # event -> what must be printed even when prov is gone
    off_switches: Mapping[tuple[str, ...], object] = {}  # settings that stop every hook
    advice: str = ""  # for any install
    project_advice: str = ""  # for hooks in a project's file

    def folder(self) -> str:
        moved = os.environ.get(self.home_variable[0])
        return os.path.join(moved, self.home_variable[1]) if moved else os.path.expanduser(f"~/{self.home}")

    def user_path(self) -> str:
        return os.path.join(self.folder(), self.user_file)

    def present(self, root: str | None) -> bool:
        """Whether it is installed on this machine, or has left settings in the project."""
        project = os.path.join(root, os.path.dirname(self.project_file)) if root else ""
        return any(map(os.path.isdir, (self.folder(), project))) or any(map(shutil.which, self.programs))

    def argv(self, program: list[str], adopt: bool, event: str = "") -> list[str]:
        return [*program, "hook", self.name, *[event] * self.names_event, *["--adopt"] * adopt]

    def command(self, program: list[str], adopt: bool, event: str) -> str:
        """A shell command that succeeds even when prov is gone, because a failing hook blocks several agents."""
        otherwise = f"echo {shlex.quote(self.replies[event])}" if event in self.replies else "true"
        return f"{shlex.join(self.argv(program, adopt, event))} 2>/dev/null || {otherwise}"


def _events(names: str, **matchers: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "") | matchers


_ALLOW = '{"permission": "allow"}'
_TABLE = (
    Agent(
        name="claude",
        title="Claude Code",
        programs=("claude",),
        home=".claude",
        home_variable=("CLAUDE_CONFIG_DIR", ""),
        user_file="settings.json",
        project_file=".claude/settings.json",
        personal_file=".claude/settings.local.json",
        events=_events(
            "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd",
            PreToolUse="Bash|mcp__.*",
            PostToolUse="Write|Edit|MultiEdit|NotebookEdit|Bash|mcp__.*",
            PostToolUseFailure="Bash",
        ),
        off_switches={("disableAllHooks",): True},
    ),
    Agent(
        name="codex",
        title="Codex",
        programs=("codex",),
        home=".codex",
        home_variable=("CODEX_HOME", ""),
        user_file="hooks.json",
        project_file=".codex/hooks.json",
        events=_events(
            "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd",
            PreToolUse="apply_patch|Bash",
            PostToolUse="apply_patch|Bash",
        ),
        advice="Codex silently skips hooks until you trust them: start it, trust the project, and approve prov's "
        "hooks in /hooks.",
        project_advice="It loads no project hooks in a worktree that you add later: run `prov install` again there, "
        "or use --global.",
    ),
    Agent(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        home=".gemini",
        home_variable=("GEMINI_CLI_HOME", ".gemini"),
        user_file="settings.json",
        project_file=".gemini/settings.json",
        events=_events(
            "SessionStart BeforeAgent AfterAgent SessionEnd",
            BeforeTool="run_shell_command",
            AfterTool="write_file|replace|run_shell_command",
        ),
        entry=lambda command, matcher: _grouped(command, matcher, name="prov", timeout=_TIMEOUT * 1000),
        off_switches={("hooksConfig", "enabled"): False, ("hooksConfig", "disabled"): "prov"},
        project_advice="Gemini CLI loads these hooks only when started at the top of a trusted repository; "
        "--global covers subdirectories too.",
    ),
    Agent(
        name="opencode",
        title="OpenCode",
        programs=("opencode",),
        home=".config/opencode",
        home_variable=("XDG_CONFIG_HOME", "opencode"),
        user_file="plugins/prov.js",
        project_file=".opencode/plugins/prov.js",
        events={},
    ),
    Agent(
        name="copilot",
        title="Copilot CLI",
        programs=("copilot",),
        home=".copilot",
        home_variable=("COPILOT_HOME", ""),
        user_file="hooks/prov.json",
        project_file=".github/hooks/prov.json",
        events=_events(
            "sessionStart userPromptSubmitted preToolUse postToolUse postToolUseFailure subagentStart agentStop "
            "sessionEnd"
        ),
        entry=lambda command, _: {"type": "command", "bash": command, "timeoutSec": _TIMEOUT},
        header={"version": 1},
        names_event=True,
        off_switches={("disableAllHooks",): True},
        project_advice="Copilot CLI runs these hooks once you trust the folder.",
    ),
    Agent(
        name="cursor",
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        home=".cursor",
        home_variable=("", ""),
        user_file="hooks.json",
        project_file=".cursor/hooks.json",
        events=_events(
            "sessionStart sessionEnd beforeSubmitPrompt preToolUse postToolUse postToolUseFailure afterAgentThought "
            "afterAgentResponse subagentStart stop"
        ),
        entry=lambda command, _: {"command": command, "timeout": _TIMEOUT},
        header={"version": 1},
        replies={"beforeSubmitPrompt": '{"continue": true}', "preToolUse": _ALLOW, "subagentStart": _ALLOW},
        advice="Cursor support follows its documentation and is untested against the real program.",
    ),
)
AGENTS = {agent.name: agent for agent in _TABLE}
