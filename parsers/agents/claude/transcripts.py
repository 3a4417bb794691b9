"""Claude Code's stored conversations, in today's layout and the older ones: their turns, messages and subagents."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from parsers import torn
from parsers.agents.claude import calls, queued, usage
from parsers.agents.claude.files import files_in
from parsers.agents.claude.position import ReadingPosition
from parsers.agents.claude.rows import (
    blocks_of,
    is_from_person,
    may_be_prompt,
    results_of,
    subagent_of,
    text_of,
    unwrapped,
)
from parsers.agents.claude.vocabulary import (
    HARNESS,
    INTERRUPTED,
    LOCAL,
    NOTIFICATIONS,
    SLASH_COMMAND,
    element,
    finished_task,
    spoken,
    typed,
)
from parsers.events import IMAGE, Event, ToolCall, derived_id
from parsers.ids import looks_random
from parsers.jsonl import Torn, rows
from parsers.log_files import placed_rows
from parsers.pending import Pending
from parsers.values import mapping, moment, string

if TYPE_CHECKING:
    from parsers.events import Json


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    return Reader(transcript, cursor).events()


class Reader:
    """One pass over a transcript. `ReadingPosition` describes its cursor."""

    def __init__(self, path: str, cursor: Json, *, reads_others: bool = True) -> None:
        self.path = path
        self.cursor = cursor
        self.position = ReadingPosition(path, cursor)
        self.reads_others = reads_others  # whether it may look in other transcripts for a subagent's turn

    def events(self) -> Iterator[Event]:
        for place, row in placed_rows(self.path, self.cursor):
            self.position.place = place
            yield from list(self._row(row))  # so that the cursor is whole whenever the caller can see it

    def _row(self, row: Json) -> Iterator[Event]:
        if isinstance(row, Torn):
            return self._torn(row)
        match row.get("type"):
            case "assistant":
                return self._assistant(row)
            case "user":
                return self._user(row)
            case "progress" if string(row, "data", "type") == "agent_progress":
                return self._relayed(row)
            case "queue-operation":
                return queued.operation(self.position, row)
            case "attachment" if not subagent_of(row):
                return queued.attachment(self.position, row)
            case "system" if not subagent_of(row):
                return self._system(row)
            case "cost-state":
                return usage.of_cost_state(self.position, row)
        return iter(())

    def _system(self, row: Json) -> Iterator[Event]:
        if row.get("subtype") == "local_command":
            self._drop_slash_command()
        elif row.get("subtype") in ("stop_hook_summary", "turn_duration"):
            yield from self._stop(row)

    # Lost rows

    def _torn(self, row: Torn) -> Iterator[Event]:
        """If the lost row may have been a prompt, what follows belongs to no earlier one. Results name their turn."""
        if '"tool_result"' in row.text or '"tool_use_id"' in row.text:
            Pending(self.cursor).abandon(torn.field(row, "agentId"))
        if not may_be_prompt(row) or not self.cursor.get("turn"):
            return
        following = self._next_user_row()
        turn = string(following, "promptId") if results_of(following) else ""
        if not looks_random(turn):
            turn = torn.turn_name(self.cursor.get("session", ""), self.cursor)
        elif turn == self.cursor.get("stated"):
            return  # the same turn goes on
        self._drop_slash_command()
        stand_in = _naming({"timestamp": torn.field(row, "timestamp") or following.get("timestamp")}, turn)
        self._start_turn(stand_in, is_prompted=False)
        yield self.position.event("wake", stand_in, torn.words(row))

    def _next_user_row(self) -> Json:
        for row in self.position.ahead(self.cursor["offset"]):
            if row.get("type") == "user" and not subagent_of(row):
                return row
        return {}

    # Subagents

    def _relayed(self, outer: Json) -> Iterator[Event]:
        """Older releases repeat a subagent's rows inside its parent's transcript."""
        row = unwrapped(outer)
        call = string(outer, "parentToolUseID")
        known_turn = self.cursor.get("agents", {}).get(subagent_of(row))
        turn = self.cursor.get("tasks", {}).get(call, known_turn or self.cursor.get("turn", ""))
        if turn != known_turn:
            yield from self._spawn(row, turn, call, string(outer, "data", "prompt"))
        if row.get("type") == "assistant":
            yield from self._assistant(row)
        else:
            yield from calls.results(self.position, row)

    def _spawn(self, row: Json, turn: str, call: str, task: str) -> Iterator[Event]:
        self.position.remember("agents", subagent_of(row), turn)
        context = self.position.context(row)
        context.model = ""
        yield Event("spawn", context, call=ToolCall(call))
        if task:
            yield Event("task", context, text=task)

    def _launch(self, row: Json, task: str) -> Iterator[Event]:
        """A subagent is given its task, or a further one."""
        meta_path = self.path.removesuffix(".jsonl") + ".meta.json"
        meta = next(rows(meta_path, {}), {}) if os.path.isfile(meta_path) else {}
        call = string(meta, "toolUseId")
        turn = string(row, "promptId") or self.cursor.get("turn", "")
        if self.reads_others:
            if call and meta.get("spawnDepth", 1) != 1:  # its launcher may have outlived its own turn
                turn = _turn_of_launch(self.path, call, turn)
            elif not turn:  # older releases do not say
                turn = _turn_in_parent(self.path, row)
        return self._spawn(row, turn, call, task)

    # The model's rows

    def _assistant(self, row: Json) -> Iterator[Event]:
        self.position.keep(row)
        message = mapping(row, "message")
        subagent = subagent_of(row)
        if message.get("model") == "<synthetic>":  # an API error, or a stand-in for a missing answer
            if not subagent:
                yield from self._stop(row)
        elif subagent:
            if subagent not in self.cursor.get("agents", {}):
                yield from self._launch(row, "")
            yield from self._blocks(row)
        else:
            yield from self._slash_command_prompt("")
            self.cursor["open"] = True
            self._track_last_word(row)
            yield from self._blocks(row)
            if message.get("stop_reason") == "end_turn" and self.cursor.get("said") == self.position.place:
                yield from self._stop(row)

    def _track_last_word(self, row: Json) -> None:
        for block in blocks_of(row):
            if block.get("type") == "tool_use":
                self.cursor["busy"] = True
            elif block.get("type") == "text":
                self.cursor["busy"] = False
                if string(block, "text").strip():
                    self.cursor["said"] = self.position.place

    def _blocks(self, row: Json) -> Iterator[Event]:
        for index, block in enumerate(blocks_of(row)):
            match block.get("type"):
                case "thinking" if thought := string(block, "thinking").strip():
                    yield self.position.event("think", row, thought)
                case "text" if text := string(block, "text").strip():
                    yield self.position.event("say", row, text)
                case "tool_use" if string(block, "id"):
                    yield from calls.begin(self.position, row, block, index)
        yield from usage.of_response(self.position, row)

    # Rows in the person's role

    def _user(self, row: Json) -> Iterator[Event]:
        kinds = [block.get("type") for block in blocks_of(row)]
        text = typed(text_of(row)) if "text" in kinds else ""
        is_typed = bool(text) and _is_persons(row, text)
        if "tool_result" in kinds:
            yield from calls.results(self.position, row)
            if is_typed and not subagent_of(row):
                yield self.position.event("steer", row, text)
        elif not subagent_of(row):
            yield from self._message(row, text, has_image="image" in kinds)
        elif is_typed:
            yield from self._launch(row, text)

    def _message(self, row: Json, text: str, *, has_image: bool) -> Iterator[Event]:
        """A message in the main conversation, from the person or from the harness."""
        is_expansion = "command" in self.cursor and row.get("isMeta") and not text.startswith(LOCAL)
        if text.startswith(INTERRUPTED):
            yield from self._stop(row)
        elif is_expansion:
            yield from self._slash_command_prompt(text)
        elif not _is_persons(row, text) or not (text or has_image):
            yield from self._from_harness(row, text)
        elif text.startswith(SLASH_COMMAND):
            self.cursor["command"] = self.position.place
        else:
            self._drop_slash_command()
            yield self._prompt(row, text or IMAGE)

    def _from_harness(self, row: Json, text: str) -> Iterator[Event]:
        if text.startswith(LOCAL):
            self._drop_slash_command()
        if text.startswith("<local-command-"):
            return
        if text.startswith(NOTIFICATIONS):
            turn = string(row, "turnPromptId") or string(row, "promptId")
            yield from self._wake(row, turn, element(text, "tool-use-id"), finished_task(text))
        else:
            yield from self._wake(row, string(row, "turnPromptId"), "", "")

    def _wake(self, row: Json, turn: str, call: str, task: str) -> Iterator[Event]:
        """A row that the harness wrote starts a turn if it names a new one, or tells an idle agent of a task's end."""
        if looks_random(turn):
            if turn == self.cursor.get("turn"):
                return
        elif (call or task) and not self.position.is_busy():
            row = _naming(row, self._own_id(row))
        else:
            return
        self._start_turn(row, is_prompted=False)
        yield Event("wake", self.position.context(row), call=ToolCall(call), task=task)

    def _own_id(self, row: Json) -> str:
        name = string(row, "uuid")
        return name if looks_random(name) else derived_id(self.cursor.get("session", ""), str(self.position.place))

    def _drop_slash_command(self) -> None:
        """The waiting slash command, if any, turns out to be a local one."""
        self.cursor.pop("command", None)

    def _slash_command_prompt(self, expansion: str) -> Iterator[Event]:
        """The waiting slash command, if any, turns out to be for the model."""
        if "command" in self.cursor:
            row = self.position.earlier(self.cursor.pop("command"))
            event = self._prompt(row, spoken(text_of(row)))
            event.detail = expansion
            yield event

    # Turns

    def _prompt(self, row: Json, text: str) -> Event:
        turn = self._turn_of(row)
        if turn == self.cursor.get("prompted") and looks_random(turn) and not self._has_answered():
            return self.position.event("steer", row, text)
        self._start_turn(row, is_prompted=True)
        return self.position.event("prompt", row, text)

    def _has_answered(self) -> bool:
        return "said" in self.cursor and not self.position.is_busy()

    def _turn_of(self, row: Json) -> str:
        """The id of the turn that a row starts. A fork overwrites the `promptId` of every row that it copies."""
        stated = string(row, "promptId")
        if stated == self.cursor.get("stated") and self._has_answered():
            stated = ""
        return string(row, "turnPromptId") or stated or string(row, "uuid")

    def _start_turn(self, row: Json, *, is_prompted: bool) -> None:
        cursor = self.cursor
        cursor["turn"] = self._turn_of(row)
        cursor["prompted"] = cursor["turn"] if is_prompted else ""
        Pending(cursor).abandon()

        stated = string(row, "promptId")
        own = string(row, "turnPromptId")
        is_copied = own and stated and own != stated
        cursor["stated"] = stated
        cursor["origin"] = self._original_session() if is_copied else ""
        cursor.pop("said", None)

        is_from_queue = cursor.pop("dequeued", None)
        if is_prompted and not is_from_queue:
            cursor.pop("queue", None)  # typed at an idle agent, so what is left was lost with an earlier process

    def _original_session(self) -> str:
        """The session that a copied turn was held in, which only the model's rows name."""
        for row in self.position.ahead(self.position.place):
            if row.get("type") == "assistant":
                return string(row, "requestSessionId")
        return ""

    def _stop(self, row: Json) -> Iterator[Event]:
        if not self.cursor.pop("open", None):
            return
        said = self.position.earlier(self.cursor["said"]) if "said" in self.cursor else {}
        context = self.position.context(row)
        context.model = string(said, "message", "model")
        yield Event("stop", context, text=text_of(said))


def _is_persons(row: Json, text: str) -> bool:
    return is_from_person(row) and not row.get("isCompactSummary") and not text.startswith(HARNESS)


def _naming(row: Json, turn: str) -> Json:
    """A copy of a row that says it starts this turn."""
    return row | {"turnPromptId": turn, "promptId": turn}


class _Turns(NamedTuple):
    starts: list[tuple[float, str]]  # when each turn started, and its id
    of_launches: dict[str, str]  # the turn of each call that launched a subagent


def _turn_of_launch(transcript: str, call: str, default: str) -> str:
    """The turn of the call by which another subagent launched this transcript's."""
    for path in files_in(os.path.dirname(transcript)):
        if path != transcript and call in _turns(path).of_launches:
            return _turns(path).of_launches[call]
    return default


def _turn_in_parent(transcript: str, row: Json) -> str:
    """The turn that was running in a subagent's parent at the time of a row."""
    folder = os.path.dirname(transcript)
    if folder.endswith("/subagents"):
        parent = os.path.dirname(folder) + ".jsonl"
    else:
        parent = os.path.join(folder, string(row, "sessionId")) + ".jsonl"
    if not os.path.isfile(parent):
        return ""
    now = moment(row.get("timestamp"))
    for started, turn in reversed(_turns(parent).starts):
        if started <= now:
            return turn
    return ""


def _turns(transcript: str) -> _Turns:
    return _scan_turns(transcript, os.path.getsize(transcript))


@lru_cache(maxsize=512)
def _scan_turns(transcript: str, size: int) -> _Turns:
    """`size` is only for the cache, so that a transcript that has grown is read again."""
    reader = Reader(transcript, {}, reads_others=False)
    starts = [(event.time, event.turn) for event in reader.events() if event.kind in ("prompt", "wake")]
    return _Turns(starts, reader.cursor.get("tasks", {}))
