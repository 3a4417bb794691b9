"""Puts together what a note says of a call: its prompt, the context that the prompt needs, and the reasoning."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator

from prov import encoding
from prov.capture.ids import turn_id
from prov.privacy import context
from prov.privacy.context import EARLIER_TURNS, Exchange
from prov.privacy.topic import ChangedCode
from prov.settle.quoting import StagedQuotes
from prov.store import db as staging
from prov.store import issues, staged_turns, staged_usage, usage
from prov.store.index import Index
from prov.store.note import Call, Turn
from prov.store.note_merge import fuller_call, fuller_turn
from prov.store.staged_turns import CallMessage, StagedCall

_REASONING_LIMIT = 2000  # characters; the end is kept, since it is nearest to the call
_CHANGES_READ = 20  # of a turn, to learn what its change is about
_LONGEST_LEAD_UP = 500  # turns


class TurnLookup:
    """Looks calls up in the staging database and in the notes, and keeps whichever says more."""

    def __init__(self, db: sqlite3.Connection, index: Index, evidence: str = "recorded") -> None:
        self.db = db
        self.index = index
        self.evidence = evidence
        self.transcribed: set[str] = set()  # of the calls looked up, those that the transcript has caught up with
        self._quotes = StagedQuotes(db)
        self._contexts: dict[str, str] = {}
        self._counted: dict[str, Turn] = {}

    def of(self, names: Iterable[str]) -> tuple[dict[str, Turn], dict[str, Call]]:
        """The turns and the calls, by id, for a note that names these calls."""
        turns: dict[str, Turn] = {}
        calls: dict[str, Call] = {}
        for name in names:
            if name in calls:
                continue
            found = self.find(name)
            if found:
                turn, calls[name] = found
                turns[turn.id] = fuller_turn(turn, turns.get(turn.id, turn))
        return turns, calls

    def find(self, name: str) -> tuple[Turn, Call] | None:
        """A call, with its turn."""
        staged = self.staged(name)
        noted = self._noted(name)
        if not staged or not noted:
            return staged or noted
        staged_turn, staged_call = staged
        noted_turn, noted_call = noted
        is_same_turn = noted_turn.id == staged_turn.id
        is_redacted = noted_turn.revision > 0
        has_better_evidence = noted_call.evidence == "recorded" and staged_call.evidence != "recorded"
        if is_redacted or has_better_evidence:
            return noted_turn.with_usage_of(staged_turn) if is_same_turn else noted_turn, noted_call
        if not is_same_turn:
            return staged
        return fuller_turn(noted_turn, staged_turn), fuller_call(noted_call, staged_call)

    def _noted(self, name: str) -> tuple[Turn, Call] | None:
        call = self.index.call(name)
        if not call:
            return None
        turn = self.index.turn(call.turn)
        return (turn, call) if turn else None

    def staged(self, name: str) -> tuple[Turn, Call] | None:
        """A call and its turn, from the staging database alone."""
        call = staged_turns.call(self.db, name)
        if not call:
            return None
        message = staged_turns.call_message(self.db, name, call)
        turn = self._turn_of(call, message) or "?" + name  # a call of no known turn has one to itself
        if message:
            self.transcribed.add(name)
            model = message.model or call.model
            before = staged_turns.messages_before(self.db, turn, message.subagent, message.time, message.rowid)
        else:
            model = call.model
            before = staged_turns.messages_before(self.db, turn, call.subagent, call.started, float("inf"))
        time = round(call.started, 3)
        heading = Turn(turn, call.agent or "", call.session, time, branch=call.branch)
        worded = self._with_words(heading).with_usage_of(self.counted(turn))
        found = Call(name, turn, time, model, call.tool, _reasoning(before), self.evidence)
        return worded, found._replace(quotes=self._quotes.of(worded, found))

    def _turn_of(self, call: StagedCall, message: CallMessage | None) -> str:
        """The transcript knows a call's turn best, unless the call is the main agent's and its hook named the turn."""
        if not message:
            return call.turn
        is_known = staged_turns.turn(self.db, message.turn) is not None
        if is_known and (message.subagent or not self._is_named_by_hook(call.session, call.turn)):
            return message.turn
        return call.turn or message.turn

    def _is_named_by_hook(self, session: str, turn: str) -> bool:
        """Whether the agent's hook itself gave this turn, and it is no other name for an earlier one."""
        if not turn or turn.startswith("~"):
            return False
        aliases = staged_turns.names_of_other_turns(self.db, session, turn)
        return all(turn_id(session, alias) != turn for alias in aliases)

    def _with_words(self, turn: Turn) -> Turn:
        turn = turn._replace(
            also=staged_turns.steers(self.db, turn.id),
            issue=issues.of_branch(self.index.repo, turn.branch),
            revision=staged_turns.revision(self.db, turn.id),
        )
        staged = staged_turns.turn(self.db, turn.id)
        if not staged:
            return turn
        turn = turn._replace(time=staged.time, prompt=staged.prompt)
        if not staged.prompt:
            return turn
        return turn._replace(context=self._context(turn, staged.expansion))

    def counted(self, turn: str) -> Turn:
        """A staged turn with nothing but its tokens, and those of its lead-up."""
        if turn not in self._counted:
            own = staged_usage.of_turn(self.db, turn)
            lead_up = usage.summed([staged_usage.of_turn(self.db, name) for name in self._lead_up(turn)])
            self._counted[turn] = Turn(turn, "", "", 0, usage=own, lead_up=lead_up)
        return self._counted[turn]

    def _lead_up(self, turn: str) -> Iterator[str]:
        """The turns just before one that changed no file. A note may be all that is left of a turn's changes."""
        staged = staged_turns.turn(self.db, turn)
        if not staged:
            return
        for name in staged_turns.turns_before(self.db, staged.session, turn, _LONGEST_LEAD_UP):
            if self.index.turn(name) or self._paths(staged.session, name):
                return
            yield name

    def _context(self, turn: Turn, expansion: str) -> str:
        if turn.id not in self._contexts:
            change = ChangedCode(self._paths(turn.session, turn.id), lambda: self._changed_lines(turn))
            prompt = turn.prompt or ""
            steered = bool(turn.also)
            self._contexts[turn.id] = context.compose(prompt, expansion, self._earlier(turn), change, steered)
        return self._contexts[turn.id]

    def _earlier(self, turn: Turn) -> Iterator[Exchange]:
        """The turns before one, latest first, as far back as their words were recorded."""
        for name, prompt in staged_turns.earlier_prompts(self.db, turn.session, turn.time, EARLIER_TURNS).items():
            if prompt is None:
                return
            yield Exchange(prompt, staged_turns.last_reply(self.db, name), self._paths(turn.session, name))

    def _paths(self, session: str, turn: str) -> frozenset[str]:
        return frozenset(change.path for change in staged_turns.changes(self.db, session, turn))

    def _changed_lines(self, turn: Turn) -> str:
        """The lines that a turn added or removed, in no useful order."""
        lines: set[bytes] = set()
        for change in staged_turns.changes(self.db, turn.session, turn.id)[:_CHANGES_READ]:
            old = staging.get_text(self.db, change.before) or b""
            new = staging.get_text(self.db, change.after) or b""
            lines |= set(old.split(b"\n")) ^ set(new.split(b"\n"))
        return encoding.decode(b"\n".join(sorted(lines)))


def _reasoning(before: list[tuple[str, str]]) -> str:
    """What the agent said and thought just before a run of calls, from the messages before one, latest first."""
    spoken: list[str] = []
    for kind, text in before:
        if kind in ("say", "think"):
            spoken.append(text)
        elif spoken or kind != "tool":
            break
    reasoning = "\n\n".join(reversed(spoken))
    if len(reasoning) > _REASONING_LIMIT:
        return "…" + reasoning[-_REASONING_LIMIT:]
    return reasoning
