"""Gemini CLI: its hooks, and the chats under `~/.gemini/tmp`. Hooks name no call, turn or model."""

from __future__ import annotations

import os

from parsers import torn, unfamiliar, unwatched
from parsers.events import Edit, derived_id
from parsers.ids import looks_random
from parsers.jsonl import LINE_LIMIT, Torn, loads, rows
from parsers.tools import Call, Scene, quoted, session_context
from parsers.values import absolute, at, files, home, items, logs, moment, prose, remember, required, string, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from parsers.events import Event, Json

NAME = "gemini-cli"
RESUME = "gemini --resume {session}"

# Messages in the person's role that the CLI wrote, and what it appends to those that a person wrote.
INJECTED = ("<session_context>", "<state_snapshot>", "System: ", "I ran the following shell command:")
APPENDED = ("--- Content from referenced files ---", "<hook_context>")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    scene = Scene(
        required(payload, "session_id"), cwd=string(payload, "cwd"), transcript=string(payload, "transcript_path")
    )
    match required(payload, "hook_event_name"):
        case "SessionStart":
            return [scene.event("start", transcript="")]  # after a resume it names the wrong file
        case "BeforeAgent":
            return scene.words("prompt", _typed(string(payload, "prompt")))
        case "BeforeTool":
            return scene.before(_hooked_call(scene, payload))
        case "AfterTool":
            call = _hooked_call(scene, payload)
            ok = not at(payload, "tool_response", "error")
            exact = not call.unfamiliar and _take_contents(call, at(payload, "tool_response", "returnDisplay"))
            return [scene.end(call, ok)] if exact else scene.after(call, ok)
        case "AfterAgent":
            return [scene.event("stop", text=string(payload, "prompt_response"))]
        case "SessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def _hooked_call(scene: Scene, payload: Json) -> Call:
    return scene.hooked_call(unwatched.GEMINI, string(payload, "tool_name"), payload.get("tool_input"))


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return session_context(payload.get("hook_event_name"), context)


def pending_command(payload: Json) -> tuple[str, str]:
    """The shell command that is about to run, if any, and its folder. Git's hooks will be off for it."""
    if payload.get("hook_event_name") != "BeforeTool" or payload.get("tool_name") != "run_shell_command":
        return "", ""
    arguments = payload.get("tool_input")
    return string(arguments, "command"), os.path.join(string(payload, "cwd"), string(arguments, "dir_path"))


def refuse(reason: str) -> str:
    """The reply that stops a tool. An exit status would not do, since the hook's command always succeeds."""
    return f'{{"decision": "deny", "reason": {quoted(reason)}}}'


def _typed(message: str) -> str:
    for mark in APPENDED:
        message = message.partition(mark)[0].strip()
    return "" if message.startswith(INJECTED) or message == "Please continue." else message


def _take_contents(call: Call, shown: Any) -> bool:
    """Replace what an edit asked for with the whole file before and after, if the result has them."""
    path = absolute(string(shown, "filePath"), call.cwd) or "".join(edit.path for edit in call.edits)
    if not path or not isinstance(at(shown, "newContent"), str):
        return False
    call.edits = [Edit(path, string(shown, "originalContent"), shown["newContent"])]
    return True


def _hashed(folder: str) -> str:
    from hashlib import sha256

    return sha256(folder.encode(errors="replace")).hexdigest()


def _marked(project: str) -> str:
    """The folder in which a project's sessions started. Older releases name the project by its hash instead."""
    try:
        with open(os.path.join(project, ".project_root"), encoding="utf-8", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    projects = {path: _marked(path) for path in files(home("GEMINI_CLI_HOME", "~"), ".gemini/tmp/*")}
    hashes: set[str] = set()
    if any(len(os.path.basename(path)) == 64 and not folder for path, folder in projects.items()):
        below = [folder for root in roots for depth in ("*/", "*/*/") for folder in files(root, depth)]
        hashes = {_hashed(folder.rstrip("/")) for folder in (*roots, *below)}
    for project, folder in projects.items():
        if within(folder, roots) or os.path.basename(project) in hashes:
            for pattern in ("chats/*", "chats/*/*"):
                yield from files(project, f"{pattern}.json", since)
                yield from logs(project, pattern, since)


def _whole(transcript: str, cursor: Json) -> Iterable[Any]:
    """The rows of an older chat: one JSON object, rewritten at each message."""
    import re

    with open(transcript, "rb") as file:
        data = file.read(2 * LINE_LIMIT)
    if cursor.get("size") == len(data):
        return []
    try:
        chat = loads(data)
    except ValueError:  # still being written
        return []
    # It holds only a hash of its folder: try the current one, the paths that it mentions, and their parents.
    paths = {os.getcwd(), *(path.decode(errors="replace") for path in re.findall(rb'[" ](/[^"\\]{1,400})', data))}
    folders = {path[: cut.start()] for path in paths for cut in re.finditer("/|$", path)}
    cursor.update(size=len(data), cwd=next((each for each in folders if _hashed(each) == chat.get("projectHash")), ""))
    return [chat, *items(chat, "messages")]


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    from parsers import formats

    folder = os.path.dirname(transcript)
    whole = formats.is_document(formats.head_of(transcript))
    for row in _whole(transcript, cursor) if whole else rows(transcript, cursor, torn=True):
        if isinstance(row, Torn) and "session" not in cursor:
            row = {name: torn.field(row, name) for name in ("sessionId", "startTime", "kind")}
            row["sessionId"] = row["sessionId"] or os.path.basename(transcript).removesuffix(".jsonl")
        opening = bool(string(row, "sessionId")) and "session" not in cursor
        if opening:
            side = row.get("kind") == "subagent"
            nested = side and os.path.basename(folder) != "chats"
            cursor["session"] = os.path.basename(folder) if nested else row["sessionId"]
            cursor["subagent"] = row["sessionId"] if side else ""
            cursor["root"] = _marked(os.path.normpath(os.path.join(folder, "../.." if nested else "..")))
        if "session" not in cursor:
            continue
        scene = Scene(
            cursor["session"],
            cwd=cursor["root"] or cursor.get("cwd", ""),
            time=moment(at(row, "timestamp") or at(row, "startTime")),
            transcript=transcript,
            subagent=cursor["subagent"],
            model=string(row, "model"),
        )
        if opening and cursor["subagent"]:
            yield scene.event("spawn")
        elif at(row, "type") == "gemini":
            scene.shared["turn"] = cursor.get("lost", "")
            yield from _answer(scene, row, cursor)
        elif not cursor["subagent"]:
            yield from _addressed(scene, row, cursor)


def _addressed(scene: Scene, row: Any, cursor: Json) -> Iterator[Event]:
    """A prompt, or a lost row that may have been one. What follows that belongs to no earlier prompt."""
    if isinstance(row, Torn) and _may_be_prompt(row):
        cursor["lost"] = torn.turn_name(scene.session, cursor)
        yield scene.event("wake", turn=cursor["lost"], text=torn.words(row))
    elif at(row, "type") == "user":
        text = _typed(prose(row.get("displayContent") or row.get("content")))
        if text and _new(cursor, row, "prompt", text):
            cursor.pop("lost", None)
            yield scene.event("prompt", text=text)


def _may_be_prompt(row: Torn) -> bool:
    is_other = row.text.startswith('{"$') or '"functionResponse"' in row.text  # the former changes the chat's heading
    return torn.field(row, "type") in ("", "user") and not is_other


def _new(cursor: Json, message: Any, aspect: str, content: str) -> bool:
    """A message is written again whenever it grows, so each aspect of it is reported once."""
    name = string(message, "id")
    key = derived_id(name, string(message, "timestamp"), aspect, "" if looks_random(name) else content)
    seen = name and key in cursor.get("seen", {})
    remember(cursor, "seen", key, 1)
    return not seen


def _answer(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    thoughts = [prose([at(each, "subject"), at(each, "description")]) for each in items(message, "thoughts")]
    if thoughts and _new(cursor, message, "think", thoughts[0]):
        yield from scene.words("think", "\n\n".join(thoughts))
    content = [each for each in items(message, "content") if not at(each, "thought")] or string(message, "content")
    if prose(content) and _new(cursor, message, "say", prose(content)):
        yield from scene.words("say", prose(content))
    for number, use in enumerate(items(message, "toolCalls")):
        call, status = scene.call(string(use, "name"), at(use, "args")), at(use, "status")
        which = f"{number} {string(use, 'id')}"
        if _new(cursor, message, f"begin {which}", call.id):
            yield scene.begin(call)
        if status not in ("success", "error", "cancelled") or not _new(cursor, message, f"end {which}", call.id):
            continue
        if not _take_contents(call, use.get("resultDisplay")) and "Successfully created" in str(use.get("result")):
            for edit in call.edits:
                edit.before = ""
        by_guess = not call.edits and not call.command
        if by_guess:
            call.edits, call.text = unfamiliar.written(call.args, call.cwd)
        elif call.amended:  # without both texts, this is what limits it to the lines that it proposed
            by_guess = any(edit.before is None for edit in call.edits)
        if call.edits or call.command:
            time = moment(use.get("timestamp")) or scene.shared["time"]
            yield scene.end(call, status == "success", time=time, began=scene.shared["time"], unfamiliar=by_guess)
        # Hooks never name a subagent's chat, so it is read with its parent's.
        name = os.path.basename(string(use, "agentId"))
        child = os.path.join(os.path.dirname(scene.shared["transcript"]), scene.session, f"{name}.jsonl")
        if name and not cursor["subagent"] and os.path.isfile(child) and child != scene.shared["transcript"]:
            yield from read(child, {})
