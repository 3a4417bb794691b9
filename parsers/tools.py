"""Tool calls as events. Agents have the same few tools under different names, so one table serves them all."""

from __future__ import annotations

import _json
import os

from parsers import patches, unfamiliar, unwatched
from parsers.events import Edit, Event, derived_id, from_fields
from parsers.values import absolute, at, first, items, mapping, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from parsers.events import Kind

SHELL = {"bash", "shell", "run_shell_command", "exec_command", "shell_command", "local_shell", "container.exec"}
SHELL |= {"run_in_terminal"}
PATCH = {"apply_patch", "applypatch", "patch"}
FILE = {"write", "write_file", "create", "edit", "multiedit", "replace", "strreplace", "str_replace", "delete"}
FILE |= {"create_file", "replace_string_in_file"}
_READ_LIMIT = 8 << 20  # bytes
DETAIL_LIMIT = 200

quoted = _json.encode_basestring_ascii


class Call:
    """What a call's arguments say it does: the `command` it runs or the `edits` it asks for, and the `text` written."""

    def __init__(self, tool: str, args: Any, cwd: str, id: str = "") -> None:
        self.tool, self.args, self.cwd, self.id = tool, args, cwd, id
        self.command = self.text = ""
        self.edits: list[Edit] = []
        self.unfamiliar = False  # only a hook's call can be; see `Scene.hooked_call`
        self.amended = False  # a person changed it before accepting it, and `text` is what the agent had proposed
        self.background = _is_background(args)
        name = tool.lower()
        if name == "str_replace_editor":  # older Copilot: one tool, with the action as an argument
            name = string(args, "command")
        self.action = name
        if name in SHELL:
            self.command = _command(at(args, "command") or at(args, "cmd"))
            self.cwd = absolute(first(args, "workdir", "dir_path", "working_directory") or "", cwd) or cwd
            self.text = patches.added(self.command)
        elif name in PATCH:
            patch = string(args) or first(args, "patchText", "input", "patch", "command") or ""
            self.edits, self.text = patches.edits(patch, cwd), patches.added(patch)
        elif name in FILE and (path := absolute(first(args, "file_path", "filePath", "path") or "", cwd)):
            whole = "" if name == "delete" else first(args, "content", "contents", "file_text")
            parts = [
                (0, first(each, "old_string", "oldString", "old_str") or "", new)
                for each in items(args, "edits") or [args]
                if (new := first(each, "new_string", "newString", "new_str")) is not None
            ]
            self.edits = [Edit(path, after=whole, parts=parts)]
            self.text = whole or "\n".join(new for _, _, new in parts)
            self._take_proposal()

    def _take_proposal(self) -> None:
        """Gemini CLI puts a person's version in place of the agent's, and keeps that beside it."""
        proposed = string(self.args, "ai_proposed_content")
        if at(self.args, "modified_by_user") is True and proposed != self.text:
            self.amended = True
            self.text = proposed or "\n"  # an empty text would mean that nothing was changed

    def may_write(self) -> bool:
        return bool(self.command or self.edits or self.unfamiliar)

    def key(self) -> str:
        """The arguments in a form that is the same in a hook and in a transcript, which may add or resolve some."""
        if self.edits:
            return repr([(edit.path.rpartition("/")[2], edit.after, edit.parts) for edit in self.edits])
        return self.command or repr(sorted(mapping(self.args).items()))

    def detail(self) -> str:
        """One line, with none of the text that is written. It is cut between words, so redaction sees whole ones."""
        paths = [edit.path.removeprefix(self.cwd + "/") for edit in self.edits]
        values = paths or [self.command or " ".join(filter(None, map(string, mapping(self.args).values())))]
        line = " ".join(values).strip().partition("\n")[0]
        return line if len(line) <= DETAIL_LIMIT else line[:DETAIL_LIMIT].rpartition(" ")[0] + " …"


def _is_background(args: Any) -> bool:
    return at(args, "is_background") is True or at(args, "isBackground") is True or at(args, "mode") == "async"


def _command(value: Any) -> str:
    words = [word for word in items(value) if isinstance(word, str)]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else string(value) or " ".join(words)


def text_of(path: str) -> str | None:
    """A file as it is now; None unless it is a text of a size that prov records."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _READ_LIMIT:
            return None
        with open(path, encoding="utf-8") as file:
            return file.read()
    except (OSError, ValueError):
        return None


class Scene:
    """Makes the events of one hook call or transcript row, which share a session, a time, a folder and so on."""

    def __init__(self, session: str, **shared: Any) -> None:
        self.session, self.shared = session, shared

    def event(self, kind: Kind, **fields: Any) -> Event:
        return from_fields(kind, self.session, **self.shared | fields)

    def words(self, kind: Kind, text: str) -> list[Event]:
        return [self.event(kind, text=text.strip())] if text.strip() else []

    def call(self, tool: str, args: Any, id: str = "") -> Call:
        call = Call(tool, args, self.shared.get("cwd", ""), id)
        call.id = id or derived_id(self.session, tool, call.key())
        return call

    def hooked_call(self, table: frozenset[str], tool: str, args: Any, id: str = "") -> Call:
        """A call that a hook reports. It is unfamiliar unless prov can read it, or the agent's `table` has its tool."""
        if not tool:
            raise ValueError("the payload names no tool")
        call = self.call(tool, args, id)
        is_known = call.command or call.edits or call.action in table or unwatched.holds(table, tool)
        if not is_known:
            call.unfamiliar = True
            call.edits = unfamiliar.targets(tool, args, call.cwd)
            call.text = unfamiliar.text(args)
        return call

    def begin(self, call: Call, **fields: Any) -> Event:
        return self._about("begin", call, detail=call.detail(), **fields)

    def end(self, call: Call, ok: bool = True, **fields: Any) -> Event:
        """A call's end as a transcript tells it. A shell command that failed may still have written files."""
        if not ok and not call.command:
            return self._about("end", call)
        is_exact = call.edits and all(None not in (edit.before, edit.after) for edit in call.edits)
        text = "" if is_exact and not call.amended else call.text
        return self._about("end", call, edits=call.edits, text=text, background=call.background, **fields)

    def before(self, call: Call) -> list[Event]:
        """What a hook reports before a call."""
        if not call.may_write():
            return []
        paths = [Edit(edit.path) for edit in call.edits]
        return [self.begin(call, edits=paths, text=call.text, unfamiliar=call.unfamiliar)]

    def after(self, call: Call, ok: bool = True, **fields: Any) -> list[Event]:
        """What a hook reports after a call. Tools match loosely and run formatters, so only the disk is believed.

        A tool that failed may have been refused, so it earns only the lines that its arguments hold.
        """
        if not call.may_write():
            return []
        call.edits = [Edit(edit.path) for edit in call.edits]
        return [self.end(call, ok, unfamiliar=call.unfamiliar, **fields)]

    def _about(self, kind: Kind, call: Call, **fields: Any) -> Event:
        return self.event(kind, call=call.id, tool=call.tool, command=call.command, cwd=call.cwd, **fields)


def after_unseen_start(scene: Scene, call: Call) -> list[Event]:
    """The end of an edit that came through Claude Code's hooks, which skip the start of one.

    Undoing a replacement gives the earlier text, if the new text is in just one place.
    """
    for edit in call.edits:
        now = text_of(edit.path) if len(edit.parts) == 1 else None
        if now is None:
            continue
        _, old, new = edit.parts[0]
        if new and now.count(new) == 1:
            edit.before = now.replace(new, old)
            edit.after = now
    if call.edits and all(edit.before is not None for edit in call.edits):
        return [scene.end(call)]
    return scene.after(call)


def session_context(event: Any, context: str) -> str:
    """The reply by which a SessionStart hook of Codex, Gemini CLI or VS Code gives the model some text."""
    if event != "SessionStart" or not context:
        return ""
    return f'{{"hookSpecificOutput": {{"hookEventName": "SessionStart", "additionalContext": {quoted(context)}}}}}'
