"""The shapes of the answers that the command line, the servers and the reviews share.

Each `...Json` type is printed as it is, so its keys are public; `docs/commands.md` describes them.
"""

import time
from enum import StrEnum
from typing import NotRequired, TypedDict

from prov.model import HUMAN, Origin
from prov.store.note import Call, Turn

_BRIEF_PROMPT = 200  # characters; `prov blame --json` repeats the prompt for every line


class Status(StrEnum):
    """Who wrote a line. Screens list the statuses in this order."""

    AGENT = "agent"
    EDITED = "edited"
    HUMAN = "human"
    UNKNOWN = "unknown"

    @staticmethod
    def of(origin: Origin) -> "Status":
        if origin.by_agent:
            return Status.EDITED if origin.edited else Status.AGENT
        return Status.HUMAN if origin == HUMAN else Status.UNKNOWN


class Action(StrEnum):
    """What happened to a line in one step of its history."""

    WROTE = "wrote"
    CHANGED = "changed"
    MOVED = "moved"
    REFORMATTED = "reformatted"


class BriefOriginJson(TypedDict):
    """The tool call that wrote a line."""

    agent: str
    model: str | None
    session: str
    turn: str
    tool: str | None
    tool_use_id: str
    timestamp: str | None
    prompt: str | None
    evidence: str  # recorded, recovered, backfilled or imported
    reformatted: bool


class OriginJson(BriefOriginJson):
    """The tool call that wrote a line, with all that was said about it."""

    also: list[str]  # what the person added while the turn ran
    context: str | None
    reasoning: str | None
    branch: str | None
    removed: str | None  # the kind of marker that took the turn's words


class LinkJson(TypedDict):
    """A pull request or an issue."""

    number: int | None
    label: str  # `#12`, `!12`, `owner/name#12` or `ABC-12`
    url: str | None
    title: str | None


class LinksJson(TypedDict):
    pull_request: LinkJson | None
    issue: LinkJson | None


# An agent that a commit names, and where: as its author or committer, or in its message.
DeclarationJson = TypedDict("DeclarationJson", {"agent": str, "in": str})


class VersionJson(TypedDict):
    """One step in a line's history."""

    what: Action
    commit: str | None
    author: str | None  # the commit's
    by_person: bool
    timestamp: str | None
    text: str | None  # None for a version that was never committed
    origin: OriginJson | None


class EditJson(TypedDict):
    """The last change to an `edited` line."""

    commit: str | None
    author: str | None
    by_person: bool
    timestamp: str | None
    original: str | None  # what the agent wrote, if git still has that


class _LineJson(TypedDict):
    line: int
    text: str
    commit: str | None
    status: Status


class BlameLineJson(_LineJson):
    origin: BriefOriginJson | None


class LogLineJson(_LineJson, LinksJson):
    origin: OriginJson | None
    symbol: str | None
    declared: NotRequired[list[DeclarationJson] | None]  # for an `unknown` line
    edit: NotRequired[EditJson]
    history: NotRequired[list[VersionJson]]


class LogJson(TypedDict):
    path: str
    lines: list[LogLineJson]


class HitJson(TypedDict):
    """A turn that a search found."""

    turn: str
    agent: str
    session: str
    timestamp: str | None
    prompt: str | None
    context: str | None
    excerpt: str
    evidence: str
    commits: list[str]  # newest first
    files: list[str]


class PendingPromptJson(TypedDict):
    lines: int
    origin: BriefOriginJson


class PendingFileJson(TypedDict):
    """An uncommitted file, with how many lines it adds and how many of those are agents'."""

    path: str
    added: int
    agent: int
    prompts: list[PendingPromptJson]


def timestamp(seconds: float) -> str | None:
    """ISO 8601, in UTC. None for 0, which stands for a time that is not known."""
    if not seconds:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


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
        "evidence": "recovered" if origin.recovered else call.evidence,
        "reformatted": origin.reformatted,
    }


def origin_json(origin: Origin, turn: Turn, call: Call) -> OriginJson:
    return {
        **brief_origin_json(origin, turn, call),
        "prompt": turn.prompt,
        "also": list(turn.also),
        "context": turn.context or None,
        "reasoning": call.reasoning or None,
        "branch": turn.branch or None,
        "removed": turn.removed or None,
    }
