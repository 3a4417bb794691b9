"""Codex's stored conversations: the rollout files under `$CODEX_HOME`.

Beside `offset`, a cursor holds:

    thread, session  the rollout's own id, and that of the thread in which a person typed
    subagent         the same as `thread`, if it is a subagent's
    fork, copying    whether it is a fork; and while it repeats its parent's rows, the time of the last one
    cwd, model       the last that a row named
    task, prompted   the id of what Codex is working on, and whether a person's message has started that
    turn             the turn that events belong to
    plan             the offset of a plan that is not reported yet
    pending          the calls that await their results
    answered         whether the model has answered in this thread
    records, total   whether each response has a row with its tokens, and the thread's input so far
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from parsers import formats, torn
from parsers.agents.codex import calls, usage
from parsers.agents.codex.hooks import DELEGATED, INJECTED, NOTIFICATION, typed
from parsers.events import IMAGE, PLAN_HEADING, Event
from parsers.jsonl import Torn
from parsers.log_files import home, logs, placed_rows, row_at
from parsers.pending import Pending
from parsers.tools import Scene
from parsers.values import at, mapping, moment, prose, string

if TYPE_CHECKING:
    from parsers.events import Json

_COPY_SECONDS = 1  # a fork writes its copy of the parent's rows in one burst
_DEEPEST = 16  # subagents within subagents; only a damaged rollout, which names itself, goes further
_UUID_LENGTH = 36
_PLAN = re.compile(r"<proposed_plan>(.*)</proposed_plan>", re.S)


def find(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    found = [path for path in _rollouts(since=since) if formats.may_be_within(path, roots)]
    found.sort(key=lambda path: (os.path.basename(path), path))  # a name starts with its time
    found.sort(key=lambda path: bool(_parent(_opening(path))))
    return iter(found)


def _rollouts(thread: str = "", since: float = 0) -> list[str]:
    folder = home("CODEX_HOME", "~/.codex")
    name = f"rollout-*{thread}"
    return logs(folder, f"sessions/**/{name}", since) + logs(folder, f"archived_sessions/**/{name}", since)


def _opening(path: str) -> Json:
    """What a rollout's first row says about its thread."""
    return mapping(row_at(path), "payload")


def _parent(meta: Json) -> str:
    return string(meta, "parent_thread_id") or string(meta, "source", "subagent", "thread_spawn", "parent_thread_id")


def _root(meta: Json) -> str:
    """The thread in which a person typed. Older rollouts name only their parent."""
    thread = string(meta, "id")
    for _ in range(_DEEPEST):
        parent = _parent(meta)
        if not parent:
            break
        session = string(meta, "session_id")
        if session not in ("", thread):
            return session
        is_safe_in_pattern = parent.replace("-", "").isalnum()
        found = _rollouts(parent) if is_safe_in_pattern else []
        thread = parent
        meta = _opening(found[0]) if found else {}
    return thread


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    for place, row in placed_rows(transcript, cursor):
        if not cursor.get("thread"):
            if isinstance(row, Torn):
                row = _salvaged_opening(row, transcript)
            if row.get("type") == "session_meta":
                _open_thread(mapping(row, "payload"), cursor)
        time = moment(torn.field(row, "timestamp") if isinstance(row, Torn) else row.get("timestamp"))
        if not cursor.get("thread") or _is_copied(row, time, cursor):
            continue
        _track_settings(row, place, cursor)
        scene = Scene(
            cursor["session"],
            turn=cursor.get("turn", ""),
            subagent=cursor.get("subagent", ""),
            model=cursor.get("model", ""),
            cwd=cursor.get("cwd", ""),
            transcript=transcript,
            time=time,
        )
        yield from _row(scene, row, place, cursor)


def _salvaged_opening(row: Torn, transcript: str) -> Json:
    """The first row is long, but names the thread near its start. So does the file's name, at its end."""
    meta = {name: torn.field(row, name) for name in ("id", "cwd", "session_id", "parent_thread_id", "forked_from_id")}
    meta["id"] = meta["id"] or os.path.basename(transcript).removesuffix(".jsonl")[-_UUID_LENGTH:]
    return {"type": "session_meta", "timestamp": torn.field(row, "timestamp"), "payload": meta}


def _open_thread(meta: Json, cursor: Json) -> None:
    is_subagent = _parent(meta) or at(meta, "source", "subagent")
    cursor["thread"] = string(meta, "id")
    cursor["session"] = _root(meta)
    cursor["cwd"] = string(meta, "cwd")
    cursor["subagent"] = cursor["thread"] if is_subagent else ""
    cursor["fork"] = bool(meta.get("forked_from_id"))


def _is_copied(row: Json, time: float, cursor: Json) -> bool:
    """Whether a row is one of the parent's, which a fork may open with. Copies bear the fork's time."""
    if cursor.get("copying") and not time:
        return True
    data = mapping(row, "payload")
    thread = cursor["thread"]
    turn = string(data, "turn_id")
    starts_forks_task = cursor["fork"] and data.get("type") == "task_started"
    if row.get("type") == "session_meta" and string(data, "id") != thread:
        cursor["fork"] = True
        is_copy = True
    elif starts_forks_task and _uuid_time(turn) and _uuid_time(thread):
        is_copy = _uuid_time(turn) < _uuid_time(thread)
    elif cursor.get("copying"):
        is_copy = time - cursor["copying"] < _COPY_SECONDS
    else:
        return False
    cursor["copying"] = time if is_copy else 0
    return bool(cursor["copying"])


def _uuid_time(uuid: str) -> str:
    """The digits of time that a version 7 UUID starts with; empty for any other id."""
    return uuid[:13] if uuid[14:15] == "7" else ""


def _track_settings(row: Json, place: int, cursor: Json) -> None:
    """Keep what later rows need of this one."""
    data = mapping(row, "payload")
    if row.get("type") == "turn_context":
        for name in ("cwd", "model"):
            if string(data, name):
                cursor[name] = data[name]
    if _plan(data):
        cursor["plan"] = place


def _row(scene: Scene, row: Json, place: int, cursor: Json) -> Iterator[Event]:
    data = mapping(row, "payload")
    if isinstance(row, Torn):
        yield from _torn(scene, row, cursor)
    elif row.get("type") == "session_meta" and scene.subagent and not data.get("session_id"):
        yield scene.event("spawn")  # newer rollouts name the turn when the task starts
    elif row.get("type") == "event_msg":
        yield from _shown(scene, mapping(data, "item") or data, cursor)
    elif row.get("type") == "token_usage_record":
        yield from usage.recorded(scene, data, cursor)
    elif row.get("type") == "response_item":
        usage.track_answer(data, cursor)
        yield from calls.exchanged(scene, data, place, cursor)


def _torn(scene: Scene, row: Torn, cursor: Json) -> Iterator[Event]:
    """If the lost row may have been a prompt, what follows belongs to no earlier one."""
    kinds = set(torn.types(row))
    if kinds.intersection(calls.OUTPUTS):
        Pending(cursor).abandon()
    if "task_started" in kinds:
        cursor["task"] = torn.field(row, "turn_id")
    elif kinds & {"task_complete", "turn_aborted"}:
        cursor["task"] = ""
    may_be_prompt = kinds <= {"event_msg", "item_completed"} or bool(kinds & {"user_message", "UserMessage"})
    task = cursor.get("task", "")
    has_prompt = task and cursor.get("prompted")
    if may_be_prompt and not scene.subagent and not has_prompt:
        cursor["turn"] = task or torn.turn_name(scene.session, cursor)
        yield scene.in_turn(cursor["turn"]).event("wake", text=torn.words(row))


def _shown(scene: Scene, item: Json, cursor: Json) -> Iterator[Event]:
    """An item that Codex shows to the user. Of each pair of names, the second is that of older releases."""
    match item.get("type"):
        case "task_started":
            yield from _start_task(scene, item, cursor)
        case "task_complete" | "turn_aborted" if not scene.subagent:
            yield from _end_task(scene, item, cursor)
        case "UserMessage" | "user_message" if scene.subagent:  # newer releases encrypt a subagent's task
            yield from scene.words("task", typed(_text(item)))
        case "UserMessage" | "user_message":
            yield from _user_message(scene, _text(item), cursor)
        case "AgentMessage" | "agent_message":
            yield from scene.words("say", _text(item))
        case "Reasoning" | "agent_reasoning" | "agent_reasoning_raw_content":
            yield from scene.words("think", prose(item.get("summary_text") or item.get("raw_content") or item))
        case "token_count":
            yield from usage.counted(scene, mapping(item, "info"), cursor)
        case _:
            yield from calls.finished(scene, item, cursor)


def _text(item: Json) -> str:
    return prose(item.get("content") or item.get("message"))


def _start_task(scene: Scene, item: Json, cursor: Json) -> Iterator[Event]:
    cursor["task"] = string(item, "turn_id")
    cursor["prompted"] = False
    if scene.subagent:
        cursor["turn"] = string(item, "root_turn_id")
        yield scene.in_turn(cursor["turn"]).event("spawn")


def _end_task(scene: Scene, item: Json, cursor: Json) -> Iterator[Event]:
    cursor["task"] = ""
    last_words = string(item, "last_agent_message")
    if "plan" in cursor:
        yield from _report_plan(scene, cursor)
        last_words = ""  # a row of their own has them
    yield scene.event("stop", text=last_words)


def _user_message(scene: Scene, message: str, cursor: Json) -> Iterator[Event]:
    """A message in the person's role. A task that no person started goes on with the last one that a person did."""
    task = cursor.get("task", "")
    joins_turn = bool(task) and cursor.get("prompted", task == cursor.get("turn"))
    if message.startswith(INJECTED):
        if task and not joins_turn:
            yield from _notified(scene, message, cursor)
        return
    if not joins_turn:
        yield from _report_plan(scene, cursor)
        Pending(cursor).abandon()
    cursor["turn"] = task
    cursor["prompted"] = True
    if not message.startswith(DELEGATED):
        yield scene.in_turn(task).event("steer" if joins_turn else "prompt", text=typed(message) or IMAGE)


def _notified(scene: Scene, message: str, cursor: Json) -> Iterator[Event]:
    """A subagent's end starts a task, for the prompt that launched the subagent."""
    subagent = calls.subagent_in(message) if message.startswith(NOTIFICATION) else ""
    if subagent:
        cursor["turn"] = cursor["task"]
        yield scene.in_turn(cursor["turn"]).event("wake", task=subagent)


def _plan(data: Json) -> str:
    """What the agent proposes in plan mode: an item of its own, or else a block in the model's message."""
    if at(data, "item", "type") == "Plan":
        return string(data, "item", "text").strip()
    if data.get("role") != "assistant":
        return ""
    found = _PLAN.search(prose(data.get("content")))
    return found[1].strip() if found else ""


def _report_plan(scene: Scene, cursor: Json) -> Iterator[Event]:
    """A plan is reported last in its turn, since it is what the next prompt accepts."""
    if "plan" in cursor:
        row = row_at(scene.transcript, cursor.pop("plan"))
        yield from scene.words("say", PLAN_HEADING + _plan(mapping(row, "payload")))
