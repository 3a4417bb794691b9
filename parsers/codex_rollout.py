"""OpenAI Codex's stored conversations: the rollout files under `$CODEX_HOME`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from urllib.parse import unquote

from parsers import patches, torn, unfamiliar
from parsers.codex import DELEGATED, INJECTED, typed
from parsers.events import PLAN_HEADING, Edit, Event
from parsers.jsonl import Torn, loads
from parsers.pending import Pending
from parsers.tools import Call, Scene
from parsers.values import (
    absolute,
    at,
    first,
    home,
    logs,
    mapping,
    may_be_within,
    moment,
    placed_rows,
    prose,
    row_at,
    string,
)

if TYPE_CHECKING:
    from parsers.events import Json

APPLIED = "Success. Updated the following files"
COPY_SECONDS = 1  # a fork writes its copy of the parent's rows in one burst
NOTIFICATION = "<subagent_notification"
_SUBAGENT = re.compile(r'"(?:agent_id|agent_path|task_name)"\s*:\s*"([^"\s]+)"')
_PLAN = re.compile(r"<proposed_plan>(.*)</proposed_plan>", re.S)


def _rollouts(thread: str = "", since: float = 0) -> list[str]:
    folder, name = home("CODEX_HOME", "~/.codex"), f"rollout-*{thread}"
    return logs(folder, f"sessions/**/{name}", since) + logs(folder, f"archived_sessions/**/{name}", since)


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


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    found = []
    for path in _rollouts(since=since):
        if may_be_within(path, roots):
            found.append((bool(_parent(mapping(row_at(path), "payload"))), os.path.basename(path), path))
    return (path for _, _, path in sorted(found))


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        if isinstance(row, Torn) and not cursor.get("thread"):
            row = _salvaged_opening(row, transcript)
        kind = row.get("type")
        data = mapping(row, "payload")
        time = moment(torn.field(row, "timestamp") if isinstance(row, Torn) else row.get("timestamp"))
        if kind == "session_meta" and not cursor.get("thread"):
            side = _parent(data) or at(data, "source", "subagent")
            cursor.update(thread=string(data, "id"), session=_root(data), cwd=string(data, "cwd"))
            cursor.update(subagent=cursor["thread"] if side else "", fork=bool(data.get("forked_from_id")))
        if not cursor.get("thread") or (cursor.get("copying") and not time) or _copied(kind, data, time, cursor):
            continue
        if kind == "turn_context":
            cursor.update({name: string(data, name) for name in ("cwd", "model") if string(data, name)})
        shared = {name: cursor.get(name, "") for name in ("cwd", "model", "turn", "subagent")}
        scene = Scene(cursor["session"], time=time, transcript=transcript, **shared)
        if _plan(data):
            cursor["plan"] = place
        if isinstance(row, Torn):
            yield from _torn(scene, row, cursor)
        elif kind == "session_meta" and cursor["subagent"] and not data.get("session_id"):
            yield scene.event("spawn")  # newer rollouts name the turn when the task starts
        elif kind == "event_msg":
            yield from _happened(scene, mapping(data, "item") or data, cursor)
        elif kind == "response_item":
            yield from _exchanged(scene, data, place, cursor)


def _salvaged_opening(row: Torn, transcript: str) -> Json:
    """The first row is long, but names the thread near its start. So does the file's name, at its end."""
    data = {name: torn.field(row, name) for name in ("id", "cwd", "session_id", "parent_thread_id", "forked_from_id")}
    data["id"] = data["id"] or os.path.basename(transcript).removesuffix(".jsonl")[-36:]
    return {"type": "session_meta", "timestamp": torn.field(row, "timestamp"), "payload": data}


def _torn(scene: Scene, row: Torn, cursor: Json) -> Iterator[Event]:
    """If the lost row may have been a prompt, what follows belongs to no earlier one."""
    kinds = set(torn.types(row))
    if kinds & {"function_call_output", "custom_tool_call_output"}:
        Pending(cursor).abandon()
    if kinds & {"task_started", "task_complete", "turn_aborted"}:
        cursor["task"] = torn.field(row, "turn_id") if "task_started" in kinds else ""
    may_be_prompt = kinds <= {"event_msg", "item_completed"} or bool(kinds & {"user_message", "UserMessage"})
    task = cursor.get("task", "")
    if may_be_prompt and not cursor["subagent"] and not (task and cursor.get("prompted")):
        cursor["turn"] = task or torn.turn_name(scene.session, cursor)
        yield scene.event("wake", turn=cursor["turn"], text=torn.words(row))


def _plan(data: Json) -> str:
    """What the agent proposes in plan mode: an item of its own, or else a block in the model's message."""
    if at(data, "item", "type") == "Plan":
        return string(data, "item", "text").strip()
    found = _PLAN.search(prose(data.get("content"))) if data.get("role") == "assistant" else None
    return found[1].strip() if found else ""


def _proposed(scene: Scene, cursor: Json) -> Iterator[Event]:
    """A plan is told last in its turn, since it is what the next prompt accepts."""
    if "plan" in cursor:
        row = row_at(scene.shared["transcript"], cursor.pop("plan"))
        yield from scene.words("say", PLAN_HEADING + _plan(mapping(row, "payload")))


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
            cursor["prompted"] = False
            if cursor["subagent"]:
                cursor["turn"] = string(item, "root_turn_id")
                yield scene.event("spawn", turn=cursor["turn"])
        case "task_complete" | "turn_aborted" if not cursor["subagent"]:
            cursor["task"] = ""
            last_words = string(item, "last_agent_message")
            if "plan" in cursor:
                yield from _proposed(scene, cursor)
                last_words = ""  # a row of their own has told them
            yield scene.event("stop", text=last_words)
        case "UserMessage" | "user_message" if not cursor["subagent"]:
            yield from _addressed(scene, prose(item.get("content") or item.get("message")), cursor)
        case "AgentMessage" | "agent_message":
            yield from scene.words("say", prose(item.get("content") or item.get("message")))
        case "Reasoning" | "agent_reasoning" | "agent_reasoning_raw_content":
            yield from scene.words("think", prose(item.get("summary_text") or item.get("raw_content") or item))
        case "FileChange" | "patch_apply_end":
            call = scene.call("apply_patch", {}, first(item, "call_id", "id") or "")
            call.edits, call.text = _changes(mapping(item, "changes"), call.cwd)
            yield from _finished(scene, call, item.get("success") is True or item.get("status") == "completed", cursor)
        case "CommandExecution" | "exec_command_end" if item.get("source") != "user_shell":
            folder = string(item, "cwd")
            folder = unquote(folder.removeprefix("file://")) if folder.startswith("file://") else folder
            args = {"command": item.get("command"), "workdir": folder}
            call = scene.call("Bash", args, first(item, "call_id", "id") or "")
            _patched(call, string(item, "aggregated_output"))
            yield from _finished(scene, call, True, cursor)
        case "McpToolCall":
            call = scene.call(f"{string(item, 'server')}.{string(item, 'tool')}", item.get("arguments"))
            call.id = string(item, "id") or call.id
            call.edits, call.text = unfamiliar.written(call.args, call.cwd)
            ok = item.get("status") != "failed" and not item.get("error")
            yield from _finished(scene, call, ok, cursor, by_guess=True)


def _addressed(scene: Scene, message: str, cursor: Json) -> Iterator[Event]:
    """A message in the person's role. A task that no person started goes on with the last one that a person did."""
    task = cursor.get("task", "")
    joins = bool(task) and cursor.get("prompted", task == cursor.get("turn"))
    finished = _SUBAGENT.search(message) if message.startswith(NOTIFICATION) else None
    if finished and task and not joins:
        cursor["turn"] = task
        yield scene.event("wake", turn=task, task=finished[1])
    if message.startswith(INJECTED):
        return
    if not joins:
        yield from _proposed(scene, cursor)
        Pending(cursor).abandon()
    cursor["turn"] = task
    cursor["prompted"] = True
    if not message.startswith(DELEGATED):
        yield scene.event("steer" if joins else "prompt", text=typed(message) or "[image]", turn=task)


def _finished(scene: Scene, call: Call, ok: bool, cursor: Json, by_guess: bool = False) -> Iterator[Event]:
    request = next((each for each in Pending(cursor).named(call.id) if not each.get("finished")), {})
    if request:
        request["finished"] = True
    else:
        yield scene.begin(call)  # a call made from the model's JavaScript has no request of its own
    if call.edits or not by_guess:
        yield scene.end(call, ok, began=request.get("time", 0), unfamiliar=by_guess)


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
            Pending(cursor).add(id, place, time=scene.shared["time"])
            yield scene.begin(_request(scene, item))
        case "function_call_output" | "custom_tool_call_output":
            request = Pending(cursor).take(id)
            if request and not request.get("finished"):
                yield from _answered(scene, request, prose(at(item, "output", "content") or item.get("output")))


def _answered(scene: Scene, request: Json, output: str) -> Iterator[Event]:
    call = _request(scene, mapping(row_at(scene.shared["transcript"], request["place"]), "payload"))
    _patched(call, output)
    if call.edits or call.command:
        yield scene.end(call, APPLIED in output, began=request["time"])
    elif call.tool.endswith("spawn_agent") and (launched := _SUBAGENT.search(output)):
        yield scene.event("detach", task=launched[1])
    else:
        call.edits, call.text = unfamiliar.written(call.args, call.cwd)
        if call.edits:
            yield scene.end(call, unfamiliar=True, began=request["time"])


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
        folder = call.cwd
        for step in re.findall(r"""(?:^|[\n;&])\s*cd\s+("[^"]*"|'[^']*'|[^\s;&]+)""", before):
            folder = absolute(step.strip("\"'"), folder)
        call.edits = patches.edits(call.command, folder)
