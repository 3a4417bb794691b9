"""How an agent describes its hook files, so that `prov install` and `prov doctor` need know no agent."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]


class SettingsQuirk(StrEnum):
    """What a settings file may hold that prov can read, and some agents cannot."""

    COMMENTS = "comments"
    BYTE_ORDER_MARK = "a byte order mark"


def with_matcher(matcher: str, entry: Json) -> Json:
    return {"matcher": matcher, **entry} if matcher else entry


def hook_group(command: str, matcher: str, timeout: int, **fields: object) -> Json:
    """The commonest form of an item in an event's list: a group of hooks, here with only one."""
    hook = {"type": "command", "command": command, "timeout": timeout, **fields}
    return with_matcher(matcher, {"hooks": [hook]})


def all_tools_but(*tools: Collection[str]) -> str:
    """A matcher for every other tool, whether the agent searches for it or matches it whole.

    Cursor rewrites Claude Code's matchers between the bars, which leaves this one intact.
    """
    names = sorted(name for group in tools for name in group)
    return f"^(?!(?:{'|'.join(names)})$).*"


def events(names: str, **matchers: str) -> dict[str, str]:
    """Event -> matcher. `names` are the events that have none, with spaces between them."""
    return dict.fromkeys(names.split(), "") | matchers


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
    neutral_reply: str = ""  # what every hook must print, if the agent takes silence for a failure


class HookFile(NamedTuple):
    """A file that holds prov's hooks, as an agent finds it in one worktree."""

    path: str
    values: Json
    commands: Collection[str]  # prov's
    root: str  # the worktree
    main_root: str  # the repository's main checkout


class TrustRecord(Protocol):
    """The record of an agent that skips a hook until the user trusts it. `folder` holds the agent's own files."""

    def record_path(self, folder: str) -> str: ...

    def switch(self, folder: str) -> str:
        """The setting that turns all its hooks off, in words; empty if none does."""

    def problem(self, folder: str, file: HookFile) -> str:
        """Why it would skip prov's hooks in this file, and what to do; empty if it would run them."""


class Script(NamedTuple):
    """The program that an agent loads in place of hook commands. `__PROV_ARGV__` in it stands for prov's command."""

    path: str
    first_release_sign: str = ""  # a text that only the one from prov's first release holds


class HookSettings(NamedTuple):
    """Where an agent keeps its hooks, and which ones prov needs."""

    name: str  # that of its module in `parsers/agents`
    title: str
    programs: tuple[str, ...]
    home: str  # its folder under HOME
    user_file: str  # under that folder
    project_file: str
    events: Mapping[str, str] = {}  # event -> matcher
    script: Script | None = None  # in place of `events`
    home_variable: str = ""  # an environment variable that moves its folder
    home_below_variable: str = ""  # the folder's path from where that variable points
    personal_file: str = ""  # if it has a project file that is not meant to be committed
    has_own_skills_folder: bool = False  # whether it reads `skills` beside its settings, rather than `.agents/skills`

    # The form of its hook files.
    entry: Callable[[str, str, int], Json] = hook_group  # (command, matcher, seconds) -> an item of an event's list
    timeouts: Mapping[str, int] = {}  # seconds, for events that allow less than usual
    header: Mapping[str, object] = {}  # what the file must hold beside "hooks"
    names_event: bool = False  # whether the command must say which event it is for
    # Set if an editor runs these hooks that appends a here-document to the command, and needs an answer even when prov
    # is gone: the environment variable in which it names the project.
    editor_project_variable: str = ""
    first_events: Mapping[str, str] = {}  # `events` as prov's first release wrote them, if those hooks still work
    recent_events: tuple[str, ...] = ()  # wanted too, but its older releases object to their names
    is_recent: Callable[[], bool] = lambda: False  # whether the release on this machine knows those

    # What decides whether it runs them.
    off_switches: Mapping[tuple[str, ...], object] = {}  # settings that stop every hook
    refuses: tuple[SettingsQuirk, ...] = ()  # what makes it give up on a hook file
    trust: TrustRecord | None = None
    # Whether one file's settings enable prov's plugin, which brings its own hooks; None if they do not say.
    enables_plugin: Callable[[Json], bool | None] | None = None

    dialect: Dialect = Dialect()
    advice: str = ""  # for any install
    project_advice: str = ""  # for hooks in a project's file

    def folder(self) -> str:
        """Where its own files are."""
        moved = os.environ.get(self.home_variable)
        if moved:
            return os.path.join(moved, self.home_below_variable)
        return os.path.expanduser(f"~/{self.home}")

    def user_path(self) -> str:
        return os.path.join(self.folder(), self.user_file)

    def local_file(self) -> str:
        """The project file that a personal install writes."""
        return self.personal_file or self.project_file

    def present(self, root: str | None) -> bool:
        """Whether it is installed on this machine, or has left settings in the project."""
        if os.path.isdir(self.folder()):
            return True
        if root and os.path.isdir(os.path.join(root, os.path.dirname(self.project_file))):
            return True
        return any(shutil.which(program) for program in self.programs)
