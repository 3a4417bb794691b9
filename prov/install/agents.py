"""The agents that prov can wire up: where each keeps its hooks, and which events prov needs. One entry each."""

import os
import shlex
import shutil
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from parsers import unwatched
from parsers.claude import EDIT_TOOLS
from prov.install import claude_release

Json = dict[str, Any]
COMMENTS, MARK = "comments", "a byte order mark"
_TIMEOUT = 30  # seconds; only a backstop, since the hook has a shorter deadline of its own


def _matching(matcher: str, entry: Json) -> Json:
    return {"matcher": matcher, **entry} if matcher else entry


def _grouped(command: str, matcher: str, timeout: int, **fields: object) -> Json:
    return _matching(matcher, {"hooks": [{"type": "command", "command": command, "timeout": timeout, **fields}]})


def _all_but(*tools: Collection[str]) -> str:
    """A matcher for every other tool, whether the agent searches for it or matches it whole.

    Cursor rewrites Claude Code's matchers between the bars, which leaves this one intact.
    """
    names = sorted(name for group in tools for name in group)
    return f"^(?!(?:{'|'.join(names)})$).*"


def _leave_gap(git: str) -> str:
    """A shell command that does nothing in a repository where prov has no folder."""
    folder = f"$({git} rev-parse --path-format=absolute --git-common-dir 2>/dev/null || echo /dev/null)"
    return f'true 2>/dev/null >"{folder}/prov/gap.absent"'


class Dialect(NamedTuple):
    """Enough of an agent's payloads for `prov doctor` to play a prompt and a shell call."""

    prompt: str = "UserPromptSubmit"
    before: str = "PreToolUse"
    after: str = "PostToolUse"
    shell: str = "Bash"
    keys: Mapping[str, str] = {}  # Claude Code's name for a field -> this agent's; empty if it has none
    wrap: Callable[[str], object] = str  # a prompt, as the payload holds it
    runner: str = "sh"  # the shell in which it runs a hook's command
    here_document: bool = False  # whether it appends the payload to the command, rather than piping it
    fields: Mapping[str, object] = {}  # what all its payloads have


class Agent(NamedTuple):
    name: str
    title: str
    programs: tuple[str, ...]
    home: str  # its folder under HOME
    home_variable: tuple[str, str]  # an environment variable that moves it, and the folder's path from there
    user_file: str  # under that folder
    project_file: str
    events: Mapping[str, str]  # event -> matcher; none if the agent takes a plugin rather than commands
    entry: Callable[[str, str, int], Json] = _grouped  # (command, matcher, seconds) -> an item of an event's list
    timeouts: Mapping[str, int] = {}  # for events that allow less than usual
    personal_file: str = ""  # if it has a project file that is not meant to be committed
    header: Mapping[str, object] = {}  # what the file must hold beside "hooks"
    names_event: bool = False  # whether the command must say which event it is for
    serves_cursor: bool = False  # Cursor runs its hooks, and needs an answer even when prov is gone
    first_events: Mapping[str, str] = {}  # `events` as prov's first release wrote them, if those hooks still work
    recent_events: tuple[str, ...] = ()  # wanted too, but its older releases object to their names
    is_recent: Callable[[], bool] = lambda: False  # whether the release on this machine knows those
    off_switches: Mapping[tuple[str, ...], object] = {}  # settings that stop every hook
    refuses: tuple[str, ...] = ()  # what makes it give up on a hook file
    dialect: Dialect = Dialect()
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
        """A shell command that succeeds even when prov is gone, because a failing hook blocks several agents.

        It then leaves a gap (see `prov.store.gaps`).
        """
        run = f"{shlex.join(self.argv(program, adopt, event))} 2>/dev/null"
        if self.serves_cursor:  # it appends a here-document, which only braces pass on to prov
            leave_gap = _leave_gap('git -C "${CURSOR_PROJECT_DIR:-.}"')
            return f"{{ {run} || {{ {leave_gap}; echo '{{}}'; }}; }}"
        # The agent may use the person's own shell, such as fish.
        return f"{run} || /bin/sh -c '{_leave_gap('git')}; true'"

    def item(self, program: list[str], adopt: bool, event: str) -> Json:
        matcher = self.events.get(event, "")
        return self.entry(self.command(program, adopt, event), matcher, self.timeouts.get(event, _TIMEOUT))

    def first_item(self, program: list[str], adopt: bool, event: str) -> Json:
        """What prov's first release wrote for an event."""
        command = f"{shlex.join(self.argv(program, adopt, event))} 2>/dev/null || true"
        return self.entry(command, self.first_events[event], self.timeouts.get(event, _TIMEOUT))


def _events(names: str, **matchers: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "") | matchers


_CLAUDE_EVENTS = "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd"
_GEMINI_EVENTS = "SessionStart BeforeAgent AfterAgent SessionEnd"
_COPILOT_EVENTS = (
    "sessionStart userPromptSubmitted preToolUse postToolUse postToolUseFailure subagentStart agentStop sessionEnd"
)
_CURSOR_EVENTS = (
    "sessionStart sessionEnd beforeSubmitPrompt preToolUse postToolUse postToolUseFailure afterAgentThought "
    "afterAgentResponse subagentStart subagentStop stop"
)
_TOOL_EVENTS = ("preToolUse", "postToolUse", "postToolUseFailure")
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
        refuses=(COMMENTS,),
        serves_cursor=True,
        events=_events(
            _CLAUDE_EVENTS,
            PreToolUse=_all_but(unwatched.CLAUDE, EDIT_TOOLS),  # an edit's result has the earlier text
            PostToolUse=_all_but(unwatched.CLAUDE),
            PostToolUseFailure=_all_but(unwatched.CLAUDE, EDIT_TOOLS),
        ),
        recent_events=("Interrupt",),
        is_recent=claude_release.knows_interrupt,
        first_events=_events(
            _CLAUDE_EVENTS,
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
        # It has no matchers: they cannot say "all but", and each change to one would cost the user's trust.
        events=_events("SessionStart UserPromptSubmit SubagentStart Stop SessionEnd PreToolUse PostToolUse Interrupt"),
        first_events=_events(
            "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd",
            PreToolUse="apply_patch|Bash",
            PostToolUse="apply_patch|Bash",
        ),
        refuses=(COMMENTS, MARK),
        timeouts={"SessionEnd": 3, "Interrupt": 3},
        advice="Codex silently skips hooks until you trust them: start it, trust the project, and approve prov's "
        "hooks in /hooks.",
        project_advice="Codex loads no project hooks in a worktree that you add later: run `prov install` again there, "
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
            _GEMINI_EVENTS,
            BeforeTool=_all_but(unwatched.GEMINI, ("write_file", "replace")),  # their results have the earlier text
            AfterTool=_all_but(unwatched.GEMINI),
        ),
        first_events=_events(
            _GEMINI_EVENTS,
            BeforeTool="run_shell_command",
            AfterTool="write_file|replace|run_shell_command",
        ),
        entry=lambda command, matcher, seconds: _grouped(command, matcher, seconds * 1000, name="prov"),
        off_switches={("hooksConfig", "enabled"): False, ("hooksConfig", "disabled"): "prov"},
        refuses=(MARK,),
        dialect=Dialect("BeforeAgent", "BeforeTool", "AfterTool", "run_shell_command", runner="bash"),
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
        dialect=Dialect(
            *("message", "before", "after", "bash"),
            keys={"hook_event_name": "event", "session_id": "session", "prompt": "parts", "prompt_id": "turn"}
            | {"tool_name": "tool", "tool_input": "args", "tool_use_id": "call"},
            wrap=lambda text: [{"type": "text", "text": text}],
        ),
    ),
    Agent(
        name="copilot",
        title="Copilot CLI",
        programs=("copilot",),
        home=".copilot",
        home_variable=("COPILOT_HOME", ""),
        user_file="hooks/prov.json",
        project_file=".github/hooks/prov.json",
        events=_events(_COPILOT_EVENTS, **dict.fromkeys(_TOOL_EVENTS, _all_but(unwatched.COPILOT))),
        first_events=_events(_COPILOT_EVENTS),
        entry=lambda command, matcher, seconds: _matching(
            matcher, {"type": "command", "bash": command, "timeoutSec": seconds}
        ),
        header={"version": 1},
        names_event=True,
        off_switches={("disableAllHooks",): True},
        dialect=Dialect(
            *("userPromptSubmitted", "preToolUse", "postToolUse", "bash"),
            keys={"hook_event_name": "", "session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolArgs"},
            runner="bash",
        ),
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
        events=_events(_CURSOR_EVENTS, **dict.fromkeys(_TOOL_EVENTS, _all_but(unwatched.CURSOR))),
        entry=lambda command, matcher, seconds: _matching(matcher, {"command": command, "timeout": seconds}),
        header={"version": 1},
        serves_cursor=True,
        dialect=Dialect(
            *("beforeSubmitPrompt", "preToolUse", "postToolUse", "Shell"),
            keys={"session_id": "conversation_id", "prompt_id": "generation_id"},
            runner="bash",
            here_document=True,
            fields={"cursor_version": "0"},
        ),
        advice="Cursor support follows its documentation and is untested against the real program.",
    ),
)
AGENTS = {agent.name: agent for agent in _TABLE}
