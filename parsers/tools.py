"""Tool calls as events. Agents have the same few tools under different names, so one table serves them all."""

from __future__ import annotations

import os

from parsers import patches, unfamiliar
from parsers.events import Context, Edit, Event, Response, ToolCall, derived_id
from parsers.jsonl import dumps
from parsers.values import absolute, at, first, items, mapping, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from parsers.events import Kind, Part

SHELL_TOOLS = {
    "bash",
    "container.exec",
    "exec_command",
    "local_shell",
    "run_in_terminal",
    "run_shell_command",
    "shell",
    "shell_command",
}
PATCH_TOOLS = {"apply_patch", "applypatch", "patch"}
FILE_TOOLS = {
    "create",
    "create_file",
    "delete",
    "edit",
    "multiedit",
    "replace",
    "replace_string_in_file",
    "str_replace",
    "strreplace",
    "write",
    "write_file",
}
# The tools that show the person a plan or a closing message, each with the argument that holds it.
_MESSAGE_ARGUMENTS = {"createplan": "plan", "exit_plan_mode": "summary", "task_complete": "summary"}
# Plan mode writes its plan to a file of the agent's own: what such a path holds, and what follows that.
_PLAN_FILES = (
    ("/.gemini/tmp/", "/plans/"),
    ("/.copilot/session-state/", "/plan.md"),
    ("/.local/share/opencode", "/plans/"),
    ("/.opencode", "/plans/"),
)
# prov's own MCP tools only read. Each agent puts the server's name before a tool's in its own way.
_PROV_SERVER = ("mcp__prov__", "mcp__plugin_prov_prov__", "mcp_prov_", "prov_", "prov-")
_PROV_TOOLS = ("why", "history", "search", "context", "sessions")
_READ_LIMIT = 8 << 20  # bytes; prov records no larger file
_DETAIL_LIMIT = 200  # characters


class ParsedCall:
    """What a call's arguments say it does: the `command` it runs or the `edits` it asks for, and the `text` written."""

    def __init__(self, tool: str, args: Any, cwd: str) -> None:
        self.id = ""
        self.tool = tool
        self.args = args
        self.cwd = cwd
        self.command = ""
        self.edits: list[Edit] = []
        self.text = ""
        self.unfamiliar = False  # see `ToolCall`
        self.amended = False  # a person changed it before accepting it, and `text` is what the agent had proposed
        self.background = _is_background(args)

        self.action = tool.lower()
        if self.action == "str_replace_editor":  # one tool, with the action as an argument
            self.action = string(args, "command")
        if self.action in SHELL_TOOLS:
            self._parse_command()
        elif self.action in PATCH_TOOLS:
            self._parse_patch()
        elif self.action in FILE_TOOLS:
            self._parse_file_edit()

    def _parse_command(self) -> None:
        self.command = _command_line(at(self.args, "command") or at(self.args, "cmd"))
        folder = first(self.args, "workdir", "dir_path", "working_directory") or ""
        self.cwd = absolute(folder, self.cwd) or self.cwd
        self.text = patches.added(self.command)

    def _parse_patch(self) -> None:
        patch = string(self.args) or first(self.args, "patchText", "input", "patch", "command") or ""
        self.edits = patches.edits(patch, self.cwd)
        self.text = patches.added(patch)

    def _parse_file_edit(self) -> None:
        path = absolute(first(self.args, "file_path", "filePath", "path") or "", self.cwd)
        if not path:
            return
        whole = "" if self.action == "delete" else first(self.args, "content", "contents", "file_text")
        parts = _replacements(self.args)
        self.edits = [Edit(path, after=whole, parts=parts)]
        self.text = whole or "\n".join(new for _, _, new in parts)

    def writes(self) -> bool:
        """Whether it runs a command, or names files that it writes."""
        return bool(self.command or self.edits)

    def message(self) -> str:
        """The plan or the closing message that it puts before the person; empty for most calls."""
        if self.action in _MESSAGE_ARGUMENTS:
            return string(self.args, _MESSAGE_ARGUMENTS[self.action])
        is_plan = bool(self.edits) and all(_is_plan_file(edit.path) for edit in self.edits)
        return self.text if is_plan else ""

    def guess_edits(self) -> None:
        """For a call in a transcript whose tool prov does not know, take the files and text in its arguments."""
        if self.writes():
            return
        self.unfamiliar = True
        self.edits, self.text = unfamiliar.written(self.args, self.cwd)

    def mark_created(self) -> None:
        """Record that its files did not exist before it."""
        for edit in self.edits:
            edit.before = ""

    def key(self) -> str:
        """The arguments in a form that is the same in a hook and in a transcript, which may add or resolve some."""
        if self.edits:
            return repr([(os.path.basename(edit.path), edit.after, edit.parts) for edit in self.edits])
        return self.command or repr(sorted(mapping(self.args).items()))

    def detail(self) -> str:
        """One line, with none of the text that is written. It is cut between words, so redaction sees whole ones."""
        if self.edits:
            words = [edit.path.removeprefix(self.cwd + "/") for edit in self.edits]
        elif self.command:
            words = [self.command]
        else:
            words = [value for value in mapping(self.args).values() if string(value)]
        line = " ".join(words).strip().partition("\n")[0]
        if len(line) <= _DETAIL_LIMIT:
            return line
        return line[:_DETAIL_LIMIT].rpartition(" ")[0] + " …"


def _is_plan_file(path: str) -> bool:
    return path.endswith(".md") and any(name in path.partition(folder)[2] for folder, name in _PLAN_FILES)


def _is_background(args: Any) -> bool:
    return at(args, "is_background") is True or at(args, "isBackground") is True or at(args, "mode") == "async"


def _command_line(value: Any) -> str:
    """A command that is given as a string, as a list of words, or as `["bash", "-c", COMMAND]`."""
    words = [word for word in items(value) if isinstance(word, str)]
    if len(words) == 3 and words[1] in ("-c", "-lc"):
        return words[2]
    return string(value) or " ".join(words)


def _replacements(args: Any) -> list[Part]:
    parts = []
    for step in items(args, "edits") or [args]:
        old = first(step, "old_string", "oldString", "old_str") or ""
        new = first(step, "new_string", "newString", "new_str")
        if new is not None:
            parts.append((0, old, new))
    return parts


def _is_provs(tool: str) -> bool:
    return any(tool == server + name for server in _PROV_SERVER for name in _PROV_TOOLS)


def text_of(path: str) -> str | None:
    """A file as it is now; None unless it is a text of a size that prov records."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _READ_LIMIT:
            return None
        with open(path, encoding="utf-8") as file:
            return file.read()
    except (OSError, ValueError):
        return None


class Scene(Context):
    """A context that makes its own events."""

    def in_turn(self, turn: str) -> Scene:
        """A copy for another turn."""
        scene = self._copy()
        scene.turn = turn
        return scene

    def at_time(self, time: float) -> Scene:
        """A copy for another time. A time of 0 is unknown, and changes nothing."""
        scene = self._copy()
        scene.time = time or self.time
        return scene

    def _copy(self) -> Scene:
        scene = Scene(self.session)
        vars(scene).update(vars(self))
        return scene

    def event(self, kind: Kind, *, text: str = "", task: str = "") -> Event:
        return Event(kind, self, text=text, task=task)

    def words(self, kind: Kind, text: str) -> list[Event]:
        """The event for a message; none if it is blank."""
        text = text.strip()
        return [self.event(kind, text=text)] if text else []

    def usage(self, response: Response) -> Event:
        return Event("usage", self, response=response)

    def call(self, tool: str, args: Any, id: str = "") -> ParsedCall:
        call = ParsedCall(tool, args, self.cwd)
        call.id = id or derived_id(self.session, tool, call.key())
        return call

    # Calls in transcripts

    def begin(self, call: ParsedCall) -> Event:
        event = self._about("begin", call)
        event.detail = call.detail()
        return event

    def end(self, call: ParsedCall, *, ok: bool = True, began: float = 0, ended: float = 0) -> Event:
        """A call's end. A tool that failed wrote nothing, but a shell command that failed may have."""
        if not ok and not call.command:
            return self._about("end", call)
        event = self.at_time(ended)._about("end", call)
        event.call.edits = call.edits
        event.call.unfamiliar = call.unfamiliar
        event.call.background = call.background
        event.call.began = began
        event.call.failed = not ok
        is_exact = bool(call.edits) and all(edit.is_exact() for edit in call.edits)
        if call.amended or not is_exact:
            event.text = call.text
        return event

    def _about(self, kind: Kind, call: ParsedCall) -> Event:
        scene = self._copy()
        scene.cwd = call.cwd
        return Event(kind, scene, call=ToolCall(call.id, call.tool, command=call.command))

    # Calls in hooks

    def hooked_call(self, unwatched: Collection[str], tool: str, args: Any, id: str = "") -> ParsedCall:
        """A call that a hook reports. It is unfamiliar, and may write anywhere, unless prov can read it.

        `unwatched` are the agent's tools that need no watching. They write nothing in the working tree, or only launch
        or wait for subagents: the calls of those have hooks of their own, and must not seem to overlap the launch.
        """
        if not tool:
            raise ValueError("the payload names no tool")
        call = self.call(tool, args, id)
        is_known = call.writes() or call.action in unwatched or tool in unwatched or _is_provs(tool)
        if not is_known:
            call.unfamiliar = True
            call.edits = unfamiliar.targets(tool, args, call.cwd)
            call.text = unfamiliar.text(args)
        return call

    def before(self, call: ParsedCall) -> list[Event]:
        """What a hook reports before a call."""
        if not call.writes() and not call.unfamiliar:
            return []
        event = self.begin(call)
        event.text = call.text
        event.call.edits = [Edit(edit.path) for edit in call.edits]
        event.call.unfamiliar = call.unfamiliar
        return [event]

    def after(self, call: ParsedCall, *, ok: bool = True, seconds: float | None = None) -> list[Event]:
        """What a hook reports after a call. Tools match loosely and run formatters, so only the disk is believed.

        A tool that failed may have been refused, so it is credited only with the lines that its arguments hold.
        """
        if not call.writes() and not call.unfamiliar:
            return []
        call.edits = [Edit(edit.path) for edit in call.edits]
        event = self.end(call, ok=ok)
        if ok or call.command:
            event.call.seconds = seconds
        return [event]


def session_context(event: object, context: str) -> str:
    """The reply by which a SessionStart hook gives the model some text, in the form that several agents share."""
    if event != "SessionStart" or not context:
        return ""
    return f'{{"hookSpecificOutput": {{"hookEventName": "SessionStart", "additionalContext": {dumps(context)}}}}}'
