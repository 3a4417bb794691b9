"""An origin as users get it: its status, and its JSON."""

from __future__ import annotations

import time
from enum import StrEnum
from typing import TYPE_CHECKING

from prov.model import HUMAN, Origin
from prov.reasons.titles import title
from prov.store.note import Call, Quote, Turn

if TYPE_CHECKING:
    from prov.query.answers import BriefOriginJson, OriginJson, ReasonJson

_BRIEF_PROMPT = 200  # characters; `prov blame --json` repeats the prompt for every line


class Status(StrEnum):
    """Who wrote a line. Screens list the statuses in this order."""

    AGENT = "agent"
    EDITED = "edited"
    HUMAN = "human"
    UNKNOWN = "unknown"

    @staticmethod
    def of(origin: Origin) -> Status:
        if origin.by_agent:
            return Status.EDITED if origin.edited else Status.AGENT
        return Status.HUMAN if origin == HUMAN else Status.UNKNOWN


def timestamp(seconds: float) -> str | None:
    """ISO 8601, in UTC. None for 0, which stands for a time that is not known."""
    if not seconds:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def reason_json(quote: Quote) -> ReasonJson:
    return {"text": quote.text, "speaker": quote.speaker, "turn": quote.turn, "kind": quote.kind}


def brief_origin_json(origin: Origin, turn: Turn, call: Call) -> BriefOriginJson:
    """With the prompt clipped, and without the context and the reasoning."""
    return {
        "agent": turn.agent,
        "model": call.model or None,
        "session": turn.session,
        "turn": turn.id,
        "tool": call.tool or None,
        "tool_use_id": call.id.partition("@")[0],
        "timestamp": timestamp(call.time),
        "prompt": turn.prompt and turn.prompt[:_BRIEF_PROMPT],
        "title": title(turn) or None,
        "evidence": "recovered" if origin.recovered else call.evidence,
        "reformatted": origin.reformatted,
    }


def origin_json(origin: Origin, turn: Turn, call: Call, reasons: list[ReasonJson]) -> OriginJson:
    return {
        **brief_origin_json(origin, turn, call),
        "prompt": turn.prompt,
        "also": list(turn.also),
        "reasons": reasons,
        "context": turn.context or None,
        "reasoning": call.reasoning or None,
        "branch": turn.branch or None,
        "removed": turn.removed or None,
    }
