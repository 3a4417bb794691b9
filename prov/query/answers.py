"""The shapes of the answers that the command line, the servers and the reviews share.

Each `...Json` type is printed as it is, so its keys are public; `docs/commands.md` describes them.
Building the types takes time, so what a warm `prov log` or `prov blame` loads imports them for type checking only.
"""

from enum import StrEnum
from typing import NotRequired, TypedDict

from prov.query.describe import Status as Status
from prov.query.describe import timestamp as timestamp


class Action(StrEnum):
    """What happened to a line in one step of its history."""

    WROTE = "wrote"
    CHANGED = "changed"
    MOVED = "moved"
    REFORMATTED = "reformatted"
    DELETED = "deleted"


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
    title: str | None  # the turn's
    evidence: str  # recorded, recovered, backfilled or imported
    reformatted: bool


class ReasonJson(TypedDict):
    """A passage of the conversation that explains some lines, word for word."""

    text: str
    speaker: str  # person or agent
    turn: str  # in which it was said
    kind: str  # prompt, steer, say, think or task


class WordsJson(TypedDict):
    """What was said about some lines of one turn. An `OriginJson` has these fields, and so has a review's prompt."""

    turn: str
    title: str | None
    prompt: str | None
    also: list[str]
    reasons: list[ReasonJson]  # the best first
    context: str | None
    removed: str | None


class OriginJson(BriefOriginJson):
    """The tool call that wrote a line, with all that was said about it."""

    also: list[str]  # what the person added while the turn ran
    reasons: list[ReasonJson]  # the best first
    context: str | None
    reasoning: str | None
    branch: str | None
    removed: str | None  # the kind of marker that took the turn's words


class TokensJson(TypedDict):
    input: int  # all that was not read from the cache, so with what was written to it
    cached: int  # read from the cache
    output: int  # with the reasoning


class AmountJson(TypedDict):
    """Each is None where it is not known."""

    tokens: TokensJson | None
    cost: float | None  # in US dollars, as the agent reports it or by the user's prices


class ModelAmountJson(AmountJson):
    model: str | None


class GapsJson(TypedDict):
    partial: bool  # `tokens` leaves some out
    cost_partial: bool  # `cost` does


class LeadUpJson(AmountJson, GapsJson):
    """The turns just before some others that changed no file."""


class UsageDetailJson(GapsJson):
    turns: int
    uncounted: int  # of `turns`, those whose tokens are not known, or only in part
    models: list[ModelAmountJson]  # the one with the most tokens first
    lead_up: LeadUpJson | None  # not included: the turns just before these that changed no file


class UsageJson(AmountJson):
    """What some turns cost, from `usage.total`. `usage.words` words any answer that has these fields."""

    usage: UsageDetailJson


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
    removal: NotRequired["RemovalJson"]  # if it is `deleted`: the line's earlier life, or the lines that it replaced


class EditJson(TypedDict):
    """The last change to an `edited` line."""

    commit: str | None
    author: str | None
    by_person: bool
    timestamp: str | None
    original: str | None  # what the agent wrote, if git still has that


class EvidenceJson(TypedDict):
    """A text that might have explained a line, and what became of its claim."""

    source: str
    counts: bool
    rule: str
    meaning: str
    prompt: str | None  # the one that it would give the line


class DecisionJson(TypedDict):
    """How a line was attributed in one commit, or in the working tree."""

    commit: str | None
    path: str
    line: int
    note: str  # complete, partial or none
    rule: str
    meaning: str
    evidence: list[EvidenceJson]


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
    commit_message: NotRequired[str | None]  # for a line with no origin, unless a whole file is asked about
    edit: NotRequired[EditJson]
    history: NotRequired[list[VersionJson]]
    rule: NotRequired[str]
    explanation: NotRequired[list[DecisionJson]]


class RemovalJson(TypedDict):
    """The lines of one file that one call deleted in one commit; or, with no `origin`, those that have no record."""

    path: str  # as the commit's first parent has it
    ranges: list[list[int]]  # each is [first, last], in that parent
    lines: int
    text: list[str]  # of those lines, read from git; of a long removal, only the first
    whole_file: bool  # the commit deleted the file
    commit: str | None  # None if uncommitted
    subject: str | None  # the commit's, as are the next two
    author: str | None
    timestamp: str | None
    origin: OriginJson | None
    commit_message: str | None  # where there is no origin


class LogJson(TypedDict):
    path: str
    lines: list[LogLineJson]
    fetch_advice: NotRequired[str]  # if a remote may have notes that explain `unknown` lines


class HitLinesJson(TypedDict):
    """Consecutive lines that a turn wrote, where they are now."""

    path: str
    start: int
    end: int  # the last line


class FormerLinesJson(HitLinesJson):
    """Consecutive lines that a turn wrote, as a commit has them."""

    commit: str


class HitRemovalJson(TypedDict):
    """How many lines a turn deleted from a file."""

    path: str
    count: int


class DeletedJson(LogJson):
    """The answer about code that is gone. It has no `lines`."""

    removals: list[RemovalJson]  # newest first
    more: bool  # there are older ones


class HitJson(TypedDict):
    """A turn that a search found."""

    turn: str
    agent: str
    session: str
    timestamp: str | None
    title: str | None
    prompt: str | None
    context: str | None
    excerpt: str  # the passage that matches best
    speaker: str  # of the excerpt: person or agent; or commit, for a commit's message; or code
    evidence: str
    commits: list[str]  # newest first; none for uncommitted work
    files: list[str]  # as they were named then
    lines: list[HitLinesJson]  # the file that matches best first
    former_lines: list[FormerLinesJson]  # for each file that has none of `lines`, the longest run
    removed: list[HitRemovalJson]


class PendingPromptJson(TypedDict):
    lines: int
    origin: BriefOriginJson


class PendingFileJson(TypedDict):
    """An uncommitted file, with how many lines it adds and how many of those are agents'."""

    path: str
    added: int
    agent: int
    prompts: list[PendingPromptJson]
