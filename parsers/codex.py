"""OpenAI Codex: its hooks, and the rollout files under `$CODEX_HOME`."""

from __future__ import annotations

import os

from parsers import patches
from parsers.events import Edit
from parsers.jsonl import loads
from parsers.tools import Call, Scene, session_context
from parsers.values import (
    absolute,
    at,
    cwd_of,
    files,
    first,
    home,
    last_value,
    mapping,
    moment,
    placed_rows,
    prose,
    remember,
    required,
    row_at,
    string,
    within,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from parsers.events import Event, Json

NAME = "codex"
RESUME = "codex resume {session}"

# Messages in the person's role that Codex or another model wrote.
INJECTED = (
    "<subagent_notification",
    "<turn_aborted",
    "<user_shell_command",
    "<codex_internal_context",
    "<environment_context",
    "<hook_prompt",
)
DELEGATED = "<codex_delegation"
APPLIED = "Success. Updated the following files"
COPY_SECONDS = 1  # a fork writes its copy of the parent's rows in one burst


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    subagent, transcript = string(payload, "agent_id"), string(payload, "transcript_path")
    scene = Scene(
        required(payload, "session_id"),
        cwd=string(payload, "cwd"),
        transcript=transcript,
        model=string(payload, "model"),
        subagent=subagent,
        # A subagent has turns of its own. Its rollout names the person's turn that gave it its present task.
        turn=last_value(transcript, "root_turn_id") if subagent else string(payload, "turn_id"),
    )
    match required(payload, "hook_event_name"):
        case "PreToolUse" | "PostToolUse" as name if not payload.get("tool_target_is_remote"):
            # A patch sent through the shell begins twice, and only the inner call ends. The rollout knows the outer.
            id = string(payload, "parent_tool_use_id") or string(payload, "tool_use_id")
            call = scene.call(string(payload, "tool_name"), payload.get("tool_input"), id)
            return scene.before(call) if name == "PreToolUse" else scene.after(call)
        case "SubagentStart":
            return [scene.event("spawn", turn="")]  # so far its rollout may hold only a copy of its parent's
        case _ if subagent:
            return []
        case "SessionStart":
            return [scene.event("start")]
        case "UserPromptSubmit":
            return scene.words("prompt", _typed(string(payload, "prompt")))
        case "Stop" | "Interrupt":
            return [scene.event("stop", text=string(payload, "last_assistant_message"))]
        case "SessionEnd":
            return [scene.event("close", text=string(payload, "reason"))]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return session_context(payload.get("hook_event_name"), context)


def _typed(message: str) -> str:
    """What the person wrote. The editor extension puts open files and selections above it."""
    if message.lstrip().startswith((*INJECTED, DELEGATED)):
        return ""
    return message.rpartition("## My request for Codex:")[2].strip()


def _rollouts(thread: str = "", since: float = 0) -> list[str]:
    folder, name = home("CODEX_HOME", "~/.codex"), f"rollout-*{thread}.jsonl"
    return files(folder, f"sessions/**/{name}", since) + files(folder, f"archived_sessions/**/{name}", since)


def _parent(meta: Json) -> str:
    return string(meta, "parent_thread_id") or string(meta, "source", "subagent", "thread_spawn", "parent_thread_id")


def _root(meta: Json) -> str:
    """The thread in which a person typed. Older rollouts name only their parent."""
    thread = string(meta, "id")
    for _ in range(16):
        if not (parent := _parent(meta)):
            break
        if string(meta, "session_id") not in ("", thread):
            return string(meta, "session_id")
        found = _rollouts(parent) if parent.replace("-", "").isalnum() else []
        thread, meta = parent, mapping(row_at(found[0]), "payload") if found else {}
    return thread


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    found = []
    for path in _rollouts(since=since):
        if within(cwd_of(path), roots):
            found.append((bool(_parent(mapping(row_at(path), "payload"))), os.path.basename(path), path))
    return (path for _, _, path in sorted(found))


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        kind, data, time = row.get("type"), mapping(row, "payload"), moment(row.get("timestamp"))
        if kind == "session_meta" and not cursor.get("thread"):
            side = _parent(data) or at(data, "source", "subagent")
            cursor.update(thread=string(data, "id"), session=_root(data), cwd=string(data, "cwd"))
            cursor.update(subagent=cursor["thread"] if side else "", fork=bool(data.get("forked_from_id")))
        if not cursor.get("thread") or _copied(kind, data, time, cursor):
            continue
        if kind == "turn_context":
            cursor.update({name: string(data, name) for name in ("cwd", "model") if string(data, name)})
        shared = {name: cursor.get(name, "") for name in ("cwd", "model", "turn", "subagent")}
        scene = Scene(cursor["session"], time=time, transcript=transcript, **shared)
        if kind == "session_meta" and cursor["subagent"] and not data.get("session_id"):
            yield scene.event("spawn")  # newer rollouts name the turn when the task starts
        elif kind == "event_msg":
            yield from _happened(scene, mapping(data, "item") or data, cursor)
        elif kind == "response_item":
            yield from _exchanged(scene, data, place, cursor)


def _copied(kind: object, data: Json, time: float, cursor: Json) -> bool:
    """Whether a row is one of the parent's, which a fork may open with. Copies bear the fork's time."""
    thread, turn = cursor["thread"], string(data, "turn_id")
    if kind == "session_meta" and string(data, "id") != thread:
        cursor.update(fork=True, copying=time)
    elif cursor["fork"] and data.get("type") == "task_started" and turn[14:15] == thread[14:15] == "7":
        cursor["copying"] = time if turn[:13] < thread[:13] else 0  # a version 7 UUID starts with its time
    elif cursor.get("copying"):
        cursor["copying"] = time if time - cursor["copying"] < COPY_SECONDS else 0
    return bool(cursor.get("copying"))


def _happened(scene: Scene, item: Json, cursor: Json) -> Iterator[Event]:
    """A row that Codex shows to the user. Of each pair of names, the second is that of older releases."""
    match item.get("type"):
        case "task_started":
            cursor["task"] = string(item, "turn_id")
            if cursor["subagent"]:
                cursor["turn"] = string(item, "root_turn_id")
                yield scene.event("spawn", turn=cursor["turn"])
        case "task_complete" | "turn_aborted" if not cursor["subagent"]:
            cursor["task"] = ""
            yield scene.event("stop", text=string(item, "last_agent_message"))
        case "UserMessage" | "user_message" if not cursor["subagent"]:
            message = prose(item.get("content") or item.get("message"))
            if message.startswith(INJECTED):
                return  # a task that no person started goes on with the last one that a person did
            task = cursor.get("task", "")
            joins, cursor["turn"] = task and task == cursor.get("turn"), task
            if not message.startswith(DELEGATED):
                yield scene.event("steer" if joins else "prompt", text=_typed(message) or "[image]", turn=task)
        case "AgentMessage" | "agent_message":
            yield from scene.words("say", prose(item.get("content") or item.get("message")))
        case "Reasoning" | "agent_reasoning" | "agent_reasoning_raw_content":
            yield from scene.words("think", prose(item.get("summary_text") or item.get("raw_content") or item))
        case "FileChange" | "patch_apply_end":
            call = scene.call("apply_patch", {}, first(item, "call_id", "id") or "")
            call.edits, call.text = _changes(mapping(item, "changes"), call.cwd)
            yield from _finished(scene, call, item.get("success") is True or item.get("status") == "completed", cursor)
        case "CommandExecution" | "exec_command_end" if item.get("source") != "user_shell":
            from urllib.parse import unquote

            folder = string(item, "cwd")
            folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
            args = {"command": item.get("command"), "workdir": folder}
            call = scene.call("Bash", args, first(item, "call_id", "id") or "")
            _patched(call, string(item, "aggregated_output"))
            yield from _finished(scene, call, True, cursor)
        case "McpToolCall":
            call = scene.call(f"{string(item, 'server')}.{string(item, 'tool')}", item.get("arguments"))
            call.id = string(item, "id") or call.id
            if call.id not in cursor.get("open", {}):
                yield scene.begin(call)


def _finished(scene: Scene, call: Call, ok: bool, cursor: Json) -> Iterator[Event]:
    if cursor.get("open", {}).pop(call.id, None) is None:
        yield scene.begin(call)  # a call made from the model's JavaScript has no request of its own
    yield scene.end(call, ok)


def _changes(changes: Json, cwd: str) -> tuple[list[Edit], str]:
    """The edits of an applied patch, and the lines that it added."""
    edits, text = [], ""
    for name, change in changes.items():
        path, content, diff = absolute(name, cwd), string(change, "content"), string(change, "unified_diff")
        match at(change, "type"):
            case "add":
                edits.append(Edit(path, after=content))
                text += content
            case "delete":
                edits.append(Edit(path, content, ""))
            case "update":
                edits += patches.update(path, absolute(string(change, "move_path"), cwd), patches.hunks(diff))
                text += patches.added(f"{patches.BEGIN}\n{diff}")
    return [edit for edit in edits if edit.path], text


def _exchanged(scene: Scene, item: Json, place: int, cursor: Json) -> Iterator[Event]:
    """A row of the exchange with the model. In older rollouts, a request and its output are all that an edit leaves."""
    id = string(item, "call_id")
    match item.get("type"):
        case "function_call" | "custom_tool_call" | "local_shell_call":
            remember(cursor, "open", id, place)
            yield scene.begin(_request(scene, item))
        case "function_call_output" | "custom_tool_call_output" if id in cursor.get("open", {}):
            call = _request(scene, mapping(row_at(scene.shared["transcript"], cursor["open"].pop(id)), "payload"))
            output = prose(at(item, "output", "content") or item.get("output"))
            _patched(call, output)
            if call.edits or call.command:
                yield scene.end(call, APPLIED in output)


def _request(scene: Scene, item: Json) -> Call:
    try:
        args = loads(string(item, "arguments"))
    except ValueError:
        args = at(item, "input") or at(item, "action")
    return scene.call(string(item, "name") or "local_shell", args, string(item, "call_id"))


def _patched(call: Call, output: str) -> None:
    """Give a shell command the edits of the patch that it applied, if any."""
    before, found, _ = call.command.partition(patches.BEGIN)
    if found and APPLIED in output:
        import re

        folder = call.cwd
        for step in re.findall(r"""(?:^|[\n;&])\s*cd\s+("[^"]*"|'[^']*'|[^\s;&]+)""", before):
            folder = absolute(step.strip("\"'"), folder)
        call.edits = patches.edits(call.command, folder)
