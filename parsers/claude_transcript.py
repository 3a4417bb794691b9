"""Claude Code's stored conversations, in today's layout and the older ones.

A row often needs an earlier one: a result its call, a delivery its queued message. The cursor is saved and must hold no
words, so it keeps the offsets of those rows, and they are read again when needed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from parsers import claude_edits, torn, unfamiliar
from parsers.claude import EDIT_TOOLS, IMAGE, NOTIFICATIONS, element, finished_task, mapping, string, typed
from parsers.claude_files import files_in
from parsers.claude_rows import (
    HARNESS,
    INTERRUPTED,
    LOCAL,
    LOOK_AHEAD,
    blocks_of,
    implied_use,
    launched_task,
    may_be_prompt,
    spoken,
    subagent_of,
    summary,
    unwrapped,
)
from parsers.events import Event, derived_id, from_fields
from parsers.ids import looks_random
from parsers.jsonl import Torn, rows
from parsers.pending import Pending
from parsers.values import moment, placed_rows, prose

if TYPE_CHECKING:
    from parsers.events import Json, Kind

REMEMBERED = 128  # subagents and queued messages, each
LAUNCHERS = ("Bash", "Task", "Agent")
REJECTED = "The user doesn't want to"
NEVER_RAN = (REJECTED, "<tool_use_error>", "Permission ", "Claude requested permissions", "PreToolUse:")


class Reader:
    """One pass over a transcript.

    Beside `offset`, the cursor holds the running `turn`, whether it is `open`, and whether it is `busy` with a call;
    the `origin` session of rows that a fork copied; the `pending` calls; the turns of `tasks` and `agents`; and the
    offsets of the `queue`, of messages `delivered` from it, of a slash `command` whose nature the next row shows, and
    of what the agent last `said`.
    """

    def __init__(self, path: str, cursor: Json, consults: bool = True) -> None:
        self.path, self.cursor = path, cursor
        self.consults = consults  # whether it may read other transcripts
        self.at = 0  # where the current row starts
        self.recent: tuple[int, Json] = (-1, {})  # the model's last row, which is the one most often needed again

    def events(self) -> Iterator[Event]:
        for place, row in placed_rows(self.path, self.cursor):
            self.at = place
            yield from list(self._row(row))  # so that the cursor is whole whenever the caller can see it

    def _row(self, row: Json) -> Iterator[Event]:
        kind = row.get("type")
        if isinstance(row, Torn):
            yield from self._torn(row)
        elif kind == "progress" and mapping(row, "data").get("type") == "agent_progress":
            yield from self._relayed(row)
        elif kind == "assistant":
            yield from self._assistant(row)
        elif kind == "user":
            yield from self._user(row)
        elif kind == "queue-operation":
            yield from self._queue(row)
        elif subagent_of(row):
            return
        elif kind == "attachment":
            yield from self._attachment(row)
        elif kind == "system" and row.get("subtype") == "local_command":
            self.cursor.pop("command", None)
        elif kind == "system" and row.get("subtype") in ("stop_hook_summary", "turn_duration"):
            yield from self._stop(row)

    def _torn(self, row: Torn) -> Iterator[Event]:
        """If the lost row may have been a prompt, what follows belongs to no earlier one. Results name their turn."""
        if '"tool_result"' in row.text or '"tool_use_id"' in row.text:
            Pending(self.cursor).abandon(torn.field(row, "agentId"))
        if not may_be_prompt(row) or not self.cursor.get("turn"):
            return
        ahead = islice(rows(self.path, {"offset": self.cursor["offset"]}), LOOK_AHEAD)
        answer = next((each for each in ahead if each.get("type") == "user" and not subagent_of(each)), {})
        is_result = any(block.get("type") == "tool_result" for block in blocks_of(mapping(answer, "message")))
        stated = string(answer, "promptId") if is_result else ""
        if not looks_random(stated):
            stated = ""
        elif stated == self.cursor.get("stated"):
            return
        name = stated or torn.turn_name(self.cursor.get("session", ""), self.cursor)
        self.cursor.pop("command", None)
        time = torn.field(row, "timestamp") or answer.get("timestamp")
        yield self._start("wake", {"turnPromptId": name, "promptId": name, "timestamp": time}, text=torn.words(row))

    def _event(self, kind: Kind, row: Json, **fields: Any) -> Event:
        subagent, cursor = subagent_of(row), self.cursor
        turn = cursor.get("agents", {}).get(subagent, "") if subagent else cursor.get("turn", "")
        cursor["session"] = string(row, "sessionId") or cursor.get("session", "")
        session = cursor.get("origin") or cursor["session"] or os.path.basename(self.path).removesuffix(".jsonl")
        cursor["cwd"] = cwd = string(row, "cwd") or cursor.get("cwd", "")
        fields = {"turn": turn, "model": string(mapping(row, "message"), "model"), **fields}
        time = moment(row.get("timestamp"))
        return from_fields(kind, session, cwd=cwd, time=time, transcript=self.path, subagent=subagent, **fields)

    def _remember(self, table: str, key: str, value: object) -> None:
        held = self.cursor.setdefault(table, {})
        held.pop(key, None)
        held[key] = value
        if len(held) > REMEMBERED:
            del held[next(iter(held))]

    def _earlier(self, offset: int) -> Json:
        if offset == self.recent[0]:
            return self.recent[1]
        return unwrapped(next(rows(self.path, {"offset": offset}), {}))

    def _relayed(self, outer: Json) -> Iterator[Event]:
        """Older releases repeat a subagent's rows inside its parent's transcript."""
        row, call = unwrapped(outer), string(outer, "parentToolUseID")
        known = self.cursor.get("agents", {}).get(subagent_of(row))
        turn = self.cursor.get("tasks", {}).get(call, known or self.cursor.get("turn", ""))
        if turn != known:
            yield self._spawn(row, turn, call, string(mapping(outer, "data"), "prompt"))
        if row.get("type") == "assistant":
            yield from self._assistant(row)
        else:
            yield from self._results(row)

    def _spawn(self, row: Json, turn: str, call: str, task: str) -> Event:
        self._remember("agents", subagent_of(row), turn)
        return self._event("spawn", row, call=call, text=task, model="")

    def _launch(self, row: Json, task: str) -> Event:
        """A subagent is given its task, or a further one."""
        folder, meta_path = os.path.dirname(self.path), self.path.removesuffix(".jsonl") + ".meta.json"
        meta = next(rows(meta_path, {}), {}) if os.path.isfile(meta_path) else {}
        call, turn = string(meta, "toolUseId"), string(row, "promptId") or self.cursor.get("turn", "")
        if call and meta.get("spawnDepth", 1) != 1 and self.consults:  # its launcher may have outlived its own turn
            others = (path for path in files_in(folder) if path != self.path)
            turn = next((_turns(path)[1][call] for path in others if call in _turns(path)[1]), turn)
        elif not turn:  # older releases do not say, so it is the turn that was running in the parent
            beside = os.path.join(folder, string(row, "sessionId"))
            parent = (os.path.dirname(folder) if folder.endswith("/subagents") else beside) + ".jsonl"
            if self.consults and os.path.isfile(parent):
                now = moment(row.get("timestamp"))
                turn = next((turn for time, turn in reversed(_turns(parent)[0]) if time <= now), "")
        return self._spawn(row, turn, call, task)

    def _assistant(self, row: Json) -> Iterator[Event]:
        message, main = mapping(row, "message"), not subagent_of(row)
        self.recent = self.at, row
        if message.get("model") == "<synthetic>":  # an API error, or a stand-in for a missing answer
            if main:
                yield from self._stop(row)
            return
        if main:
            yield from self._command("")
            self.cursor["open"] = True
        elif subagent_of(row) not in self.cursor.get("agents", {}):
            yield self._launch(row, "")
        for index, block in enumerate(blocks_of(message)):
            kind = block.get("type")
            if main and kind in ("text", "tool_use"):
                self.cursor["busy"] = kind == "tool_use"
            if kind == "thinking" and (text := string(block, "thinking").strip()):
                yield self._event("think", row, text=text)
            elif kind == "text" and (text := string(block, "text").strip()):
                yield self._event("say", row, text=text)
                if main:
                    self.cursor["said"] = self.at
            elif kind == "tool_use" and string(block, "id"):
                yield from self._begin(row, block, index)
        if main and message.get("stop_reason") == "end_turn" and self.cursor.get("said") == self.at:
            yield from self._stop(row)

    def _begin(self, row: Json, block: Json, index: int) -> Iterator[Event]:
        tool, call, arguments = string(block, "name"), string(block, "id"), mapping(block, "input")
        if tool == "ExitPlanMode" and string(arguments, "plan"):  # the person reads it, and answers it
            yield self._event("say", row, text=arguments["plan"])
        command = string(arguments, "command") if tool == "Bash" else ""
        event = self._event("begin", row, tool=tool, call=call, command=command, detail=summary(arguments))
        Pending(self.cursor).add(call, self.at, index=index, turn=event.turn, subagent=event.subagent)
        if tool in ("Task", "Agent"):
            self._remember("tasks", call, event.turn)
        yield event

    def _use(self, request: Json) -> Json:
        """The block that made a pending call."""
        blocks = blocks_of(mapping(self._earlier(request["place"]), "message"))
        return blocks[request["index"]] if request["index"] < len(blocks) else {}

    def _answered(self, row: Json, call: str, result: Json) -> Json | None:
        """The request that a result answers: the oldest with its id and, if the id may repeat, with its file."""
        pending = Pending(self.cursor)
        requests = pending.named(call, subagent_of(row))
        name = os.path.basename(string(result, "filePath"))
        if name and not looks_random(call):
            requests = [
                each for each in requests if string(mapping(self._use(each), "input"), "file_path").endswith(name)
            ]
        if not requests:
            return None
        pending.remove(requests[0])
        return requests[0]

    def _results(self, row: Json) -> Iterator[Event]:
        blocks = [block for block in blocks_of(mapping(row, "message")) if block.get("type") == "tool_result"]
        result = mapping(row, "toolUseResult") if len(blocks) == 1 else {}
        for block in blocks:
            failed = block.get("is_error")
            yield from self._end(row, block, result)
            if failed and not subagent_of(row) and (answer := prose(block.get("content"))).startswith(REJECTED):
                reason = answer.partition("the user said:\n")[2].partition("\n\nNote: The user's next message")[0]
                if reason := typed(reason):
                    yield self._event("steer", row, text=reason)

    def _end(self, row: Json, block: Json, result: Json) -> Iterator[Event]:
        call = string(block, "tool_use_id")
        request = self._answered(row, call, result)
        use = self._use(request) if request else implied_use(result)
        tool = string(use, "name")
        arguments = mapping(use, "input")
        event = self._event("end", row, tool=tool, call=call)
        if request:
            asked = self._earlier(request["place"])
            asking = from_fields(
                "begin", "", cwd=string(asked, "cwd"), model=string(mapping(asked, "message"), "model")
            )
            event.model = asking.model
            event.cwd = asking.cwd or event.cwd
            event.turn = request["turn"]
            event.call.began = moment(asked.get("timestamp"))
        if tool in LAUNCHERS and (task := launched_task(block, result)):
            yield self._event("detach", row, turn=event.turn, task=task)
        answer = prose(block.get("content"))
        if tool == "Bash":
            refused = block.get("is_error") and (row.get("toolDenialKind") or answer.startswith(NEVER_RAN))
            if not refused or row.get("toolCallEnded") == "stopped_during_run":
                event.call.command, event.call.edits = (
                    string(arguments, "command"),
                    claude_edits.of_shell(result, event.cwd),
                )
                event.call.background = bool(arguments.get("run_in_background") or result.get("backgroundTaskId"))
                yield event
        elif block.get("is_error"):
            return
        elif tool not in EDIT_TOOLS:
            event.call.edits, event.text = unfamiliar.written(arguments, event.cwd)
            event.call.unfamiliar = True
            if event.call.edits:
                yield event
        else:
            if not result and answer.startswith("File created"):  # all that a subagent's rows tell
                result = {"type": "create"}
            if edit := claude_edits.of_tool(tool, arguments, result, event.cwd):
                event.call.edits = [edit]
                event.text = claude_edits.proposal(arguments) if result.get("userModified") else ""
                yield event

    def _user(self, row: Json) -> Iterator[Event]:
        message = mapping(row, "message")
        kinds = [block.get("type") for block in blocks_of(message)]
        text = typed(prose(message.get("content"))) if "text" in kinds else ""
        origin = mapping(row, "origin").get("kind", "human")
        human = origin == "human" and not (row.get("isMeta") or row.get("isCompactSummary") or text.startswith(HARNESS))
        if "tool_result" in kinds:
            yield from self._results(row)
            if human and text and not subagent_of(row):
                yield self._event("steer", row, text=text)
        elif subagent_of(row):
            if human and text:
                yield self._launch(row, text)
        elif text.startswith(INTERRUPTED):
            yield from self._stop(row)
        elif "command" in self.cursor and row.get("isMeta") and not text.startswith(LOCAL):
            yield from self._command(text)
        elif human and text.startswith(("<command-message>", "<command-name>")):
            self.cursor["command"] = self.at
        elif human and (text or "image" in kinds):
            self.cursor.pop("command", None)
            yield self._start("prompt", row, text=text or IMAGE)
        else:
            if text.startswith(LOCAL):
                self.cursor.pop("command", None)
            if not text.startswith("<local-command-"):
                yield from self._wake(row, text)

    def _wake(self, row: Json, text: str) -> Iterator[Event]:
        """A row that the harness wrote starts a turn if it names a new one, or tells an idle agent of a task's end."""
        notifies = text.startswith(NOTIFICATIONS)
        call = element(text, "tool-use-id") if notifies else ""
        task = finished_task(text) if notifies else ""
        turn = string(row, "turnPromptId") or (string(row, "promptId") if notifies else "")
        if turn and turn != self.cursor.get("turn") and looks_random(turn):
            yield self._start("wake", row, call=call, task=task)
        elif not looks_random(turn) and (call or task) and not (self.cursor.get("open") and self.cursor.get("busy")):
            name = string(row, "uuid")
            if not looks_random(name):
                name = derived_id(self.cursor.get("session", ""), str(self.at))
            yield self._start("wake", row | {"turnPromptId": name, "promptId": name}, call=call, task=task)

    def _command(self, expansion: str) -> Iterator[Event]:
        """The waiting slash command turns out to be for the model, not a local one."""
        if "command" in self.cursor:
            row = self._earlier(self.cursor.pop("command"))
            text = spoken(prose(mapping(row, "message").get("content")))
            yield self._start("prompt", row, text=text, detail=expansion)

    def _start(self, kind: Kind, row: Json, **fields: Any) -> Event:
        cursor, stated, own = self.cursor, string(row, "promptId"), string(row, "turnPromptId")
        # A fork overwrites the `promptId` of every row that it copies.
        answered = "said" in cursor and not (cursor.get("open") and cursor.get("busy"))
        repeated = stated == cursor.get("stated") and answered
        turn = own or ("" if repeated else stated) or string(row, "uuid")
        if kind == "prompt" and turn == cursor.get("prompted") and looks_random(turn) and not answered:
            return self._event("steer", row, **fields)
        cursor["turn"] = turn
        cursor["prompted"] = turn if kind == "prompt" else ""
        Pending(cursor).abandon()
        cursor["stated"], cursor["origin"] = stated, self._origin() if own and stated and own != stated else ""
        cursor.pop("said", None)
        if not cursor.pop("dequeued", None) and kind == "prompt":
            cursor.pop("queue", None)  # typed at an idle agent, so what is left was lost with an earlier process
        return self._event(kind, row, **fields)

    def _origin(self) -> str:
        """The session that a copied turn was held in, which only the model's rows name."""
        ahead = islice(rows(self.path, {"offset": self.at}), LOOK_AHEAD)
        return next((string(row, "requestSessionId") for row in ahead if row.get("type") == "assistant"), "")

    def _stop(self, row: Json) -> Iterator[Event]:
        if self.cursor.pop("open", None):
            said = mapping(self._earlier(self.cursor["said"]), "message") if "said" in self.cursor else {}
            yield self._event("stop", row, text=prose(said.get("content")), model=string(said, "model"))

    def _queue(self, row: Json) -> Iterator[Event]:
        """Older releases record a message sent mid-turn only here: `remove` hands the oldest one to the model."""
        queue, operation = self.cursor.setdefault("queue", []), row.get("operation")
        if operation == "enqueue":
            queue[:] = [*queue, self.at][-REMEMBERED:]
        elif operation == "popAll":
            queue.clear()
        elif operation == "dequeue":
            self.cursor["dequeued"] = True
            del queue[:1]
        elif operation == "remove" and queue:
            named = (at for at in queue if "content" in row and self._earlier(at).get("content") == row["content"])
            queue.remove(offset := next(named, queue[0]))
            if "reason" not in row and (text := self._queued(offset)):
                self._remember("delivered", str(offset), True)
                yield self._event("steer", row, text=text)

    def _queued(self, offset: int) -> str:
        return spoken(prose(self._earlier(offset).get("content")))

    def _attachment(self, row: Json) -> Iterator[Event]:
        attachment = mapping(row, "attachment")
        if attachment.get("type") != "queued_command" or attachment.get("commandMode", "prompt") != "prompt":
            return
        if attachment.get("isMeta") or mapping(attachment, "origin").get("kind", "human") != "human":
            return
        text, delivered = spoken(prose(attachment.get("prompt"))), self.cursor.get("delivered", {})
        if twin := next((at for at in delivered if self._queued(int(at)) == text), None):
            del delivered[twin]
        elif text:
            yield self._event("steer", row, text=text)


def _turns(transcript: str) -> tuple[list[tuple[float, str]], dict[str, str]]:
    """When each turn started, and the turn of each call that launched a subagent."""
    return _scanned(transcript, os.path.getsize(transcript))


@lru_cache(maxsize=512)
def _scanned(transcript: str, size: int) -> tuple[list[tuple[float, str]], dict[str, str]]:
    reader = Reader(transcript, {}, consults=False)
    starts = [(event.time, event.turn) for event in reader.events() if event.kind in ("prompt", "wake")]
    return starts, reader.cursor.get("tasks", {})
