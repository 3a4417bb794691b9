"""Gemini CLI's stored conversations, under `~/.gemini/tmp`.

Beside `offset`, a cursor holds:

    session, subagent  the main conversation's id, and the chat's own if it is a subagent's
    root, cwd          the folder that its project is marked with, or else the one found for an older chat
    size               that of an older chat when it was last read
    seen               hashes of the parts of messages that have been reported
    lost               the running turn, if its prompt is lost
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from parsers import formats, torn
from parsers.agents.gemini.hooks import exact_edit, take_proposal, typed
from parsers.events import Event, Response, derived_id
from parsers.ids import looks_random
from parsers.jsonl import DOCUMENT_LIMIT, Torn, loads, rows
from parsers.log_files import files, home, logs, remember, within
from parsers.tools import ParsedCall, Scene
from parsers.values import at, items, mapping, moment, number, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

_HASH_LENGTH = 64  # of SHA-256, by which older releases name a project
_OLDER_CHAT = rb'\s*\{(?:[^\n{]{0,2000}"messages":|\s*[\r\n][^{]{0,2000}"messages":)'
_FINISHED = ("success", "error", "cancelled")


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    projects = {path: _marked_root(path) for path in files(home("GEMINI_CLI_HOME", "~"), ".gemini/tmp/*")}
    has_older = any(len(os.path.basename(path)) == _HASH_LENGTH and not root for path, root in projects.items())
    hashes = _hashes_near(roots) if has_older else set()
    for project, root in projects.items():
        if within(root, roots) or os.path.basename(project) in hashes:
            for pattern in ("chats/*", "chats/*/*"):
                yield from files(project, f"{pattern}.json", since)
                yield from logs(project, pattern, since)


def folder_of_chat(pattern: str, likely: Sequence[str]) -> str | None:
    """The folder in which the chat with such a name was started; None if either is gone."""
    by_hash = {_hashed(folder): folder for folder in likely}
    for chat in files(home("GEMINI_CLI_HOME", "~"), f".gemini/tmp/*/chats/{pattern}.json*"):
        project = os.path.dirname(os.path.dirname(chat))
        folder = _marked_root(project) or by_hash.get(os.path.basename(project), "")
        if chat.endswith((".json", ".jsonl")) and os.path.isdir(folder):
            return folder
    return None


def _hashed(folder: str) -> str:
    return sha256(folder.encode(errors="replace")).hexdigest()


def _hashes_near(roots: Sequence[str]) -> set[str]:
    """The names that older releases give to projects in these folders, or up to two levels below."""
    folders = list(roots)
    for root in roots:
        folders += files(root, "*/") + files(root, "*/*/")
    return {_hashed(folder.rstrip("/")) for folder in folders}


def _marked_root(project: str) -> str:
    """The folder in which a project's sessions started. Older releases name the project by its hash instead."""
    try:
        with open(os.path.join(project, ".project_root"), encoding="utf-8", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


def is_older_chat(head: bytes) -> bool:
    return bool(re.match(_OLDER_CHAT, head))


def _older_rows(transcript: str, cursor: Json) -> Iterable[Any]:
    """The rows of an older chat: one JSON object, rewritten at each message."""
    with open(transcript, "rb") as file:
        data = file.read(DOCUMENT_LIMIT)
    if cursor.get("size") == len(data):
        return []
    try:
        chat = loads(data)
    except ValueError:  # still being written
        return []
    cursor["size"] = len(data)
    cursor["cwd"] = _folder_with_hash(string(chat, "projectHash"), data)
    return [chat, *items(chat, "messages")]


def _folder_with_hash(wanted: str, chat: bytes) -> str:
    """An older chat holds only a hash of its folder. Try the current one, the paths in the chat, and their parents."""
    mentioned = {path.decode(errors="replace") for path in re.findall(rb'[" ](/[^"\\]{1,400})', chat)}
    folders = set()
    for path in {os.getcwd(), *mentioned}:
        folders |= {path[: cut.start()] for cut in re.finditer("/|$", path)}
    return next((folder for folder in folders if _hashed(folder) == wanted), "")


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    is_older = formats.is_document(formats.head_of(transcript))
    found = _older_rows(transcript, cursor) if is_older else rows(transcript, cursor, torn=True)
    for row in found:
        if "session" in cursor:
            yield from _row(_scene(row, transcript, cursor), row, cursor)
        else:
            yield from _opening(row, transcript, cursor)


def _opening(row: Any, transcript: str, cursor: Json) -> Iterator[Event]:
    """Take the chat's identity from a row, if it is the one that gives it."""
    if isinstance(row, Torn):
        row = {name: torn.field(row, name) for name in ("sessionId", "startTime", "kind")}
        row["sessionId"] = row["sessionId"] or os.path.basename(transcript).removesuffix(".jsonl")
    if not string(row, "sessionId"):
        return
    folder = os.path.dirname(transcript)
    is_subagent = row.get("kind") == "subagent"
    is_below_parent = is_subagent and os.path.basename(folder) != "chats"
    cursor["session"] = os.path.basename(folder) if is_below_parent else row["sessionId"]
    cursor["subagent"] = row["sessionId"] if is_subagent else ""
    project = os.path.join(folder, "../.." if is_below_parent else "..")
    cursor["root"] = _marked_root(os.path.normpath(project))
    scene = _scene(row, transcript, cursor)
    if is_subagent:
        yield scene.event("spawn")
    else:
        yield from _row(scene, row, cursor)


def _scene(row: Any, transcript: str, cursor: Json) -> Scene:
    return Scene(
        cursor["session"],
        subagent=cursor["subagent"],
        model=string(row, "model"),
        cwd=cursor["root"] or cursor.get("cwd", ""),
        transcript=transcript,
        time=moment(at(row, "timestamp") or at(row, "startTime")),
    )


def _row(scene: Scene, row: Any, cursor: Json) -> Iterator[Event]:
    if at(row, "type") == "gemini":
        yield from _answer(scene.in_turn(cursor.get("lost", "")), row, cursor)
    elif at(row, "type") == "user":
        yield from _request(scene, row, cursor)
    elif isinstance(row, Torn) and not scene.subagent and _may_be_prompt(row):  # what follows has no earlier prompt
        cursor["lost"] = torn.turn_name(scene.session, cursor)
        yield scene.in_turn(cursor["lost"]).event("wake", text=torn.words(row))


def _may_be_prompt(row: Torn) -> bool:
    changes_heading = row.text.startswith('{"$')
    is_result = '"functionResponse"' in row.text
    return torn.field(row, "type") in ("", "user") and not changes_heading and not is_result


def _request(scene: Scene, row: Json, cursor: Json) -> Iterator[Event]:
    """A person's prompt, or a subagent's task."""
    text = typed(prose(row.get("displayContent") or row.get("content")))
    if text and _first_sight(cursor, row, "prompt", text):
        cursor.pop("lost", None)
        yield scene.event("task" if scene.subagent else "prompt", text=text)


def _first_sight(cursor: Json, message: Json, aspect: str, content: str) -> bool:
    """Mark an aspect of a message as seen, and say whether it was new. A message is written again whenever it grows."""
    name = string(message, "id")
    key = derived_id(name, string(message, "timestamp"), aspect, "" if looks_random(name) else content)
    was_seen = name and key in cursor.get("seen", {})
    remember(cursor, "seen", key, 1)
    return not was_seen


def _answer(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    thoughts = [prose([at(each, "subject"), at(each, "description")]) for each in items(message, "thoughts")]
    if thoughts and _first_sight(cursor, message, "think", thoughts[0]):
        yield from scene.words("think", "\n\n".join(thoughts))
    visible = [block for block in items(message, "content") if not at(block, "thought")]
    text = prose(visible or string(message, "content"))
    if text and _first_sight(cursor, message, "say", text):
        yield from scene.words("say", text)
    yield from _tool_calls(scene, message, cursor)
    if mapping(message, "tokens"):
        yield scene.usage(_response(message))


def _response(message: Json) -> Response:
    """Gemini's input includes the cache, and not the results of its own tools. Its output leaves out the thoughts."""
    tokens = mapping(message, "tokens")
    name = string(message, "id")
    cached = number(tokens, "cached")
    return Response(
        name if looks_random(name) else derived_id(name, string(message, "timestamp")),
        input=number(tokens, "input") - cached + number(tokens, "tool"),
        cached=cached,
        output=number(tokens, "output") + number(tokens, "thoughts"),
    )


def _tool_calls(scene: Scene, message: Json, cursor: Json) -> Iterator[Event]:
    for position, use in enumerate(items(message, "toolCalls")):
        call = scene.call(string(use, "name"), at(use, "args"))
        take_proposal(call)
        which = f"{position} {string(use, 'id')}"
        if _first_sight(cursor, message, f"begin {which}", call.id):
            yield from scene.words("say", call.message())
            yield scene.begin(call)
        if at(use, "status") in _FINISHED and _first_sight(cursor, message, f"end {which}", call.id):
            yield from _end(scene, call, use)
            yield from _subagents_events(scene, use)


def _end(scene: Scene, call: ParsedCall, use: Json) -> Iterator[Event]:
    exact = exact_edit(call, use.get("resultDisplay"))
    if exact:
        call.edits = [exact]
    elif "Successfully created" in str(use.get("result")):
        call.mark_created()
    if call.amended:  # without both texts, this is what limits it to the lines that it proposed
        call.unfamiliar = any(edit.before is None for edit in call.edits)
    call.guess_edits()
    if call.writes():
        yield scene.end(call, ok=use["status"] == "success", began=scene.time, ended=moment(use.get("timestamp")))


def _subagents_events(scene: Scene, use: Json) -> Iterator[Event]:
    """Hooks never name a subagent's chat, so it is read with its parent's."""
    name = os.path.basename(string(use, "agentId"))
    chat = os.path.join(os.path.dirname(scene.transcript), scene.session, f"{name}.jsonl")
    if name and not scene.subagent and os.path.isfile(chat) and chat != scene.transcript:
        yield from read(chat, {})
