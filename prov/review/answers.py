"""The shapes of the answers about commits and branches. A `...Json` type is printed as it is: its keys are public."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import TypedDict

from prov.model import Origin
from prov.query.answers import AmountJson, LinksJson, OriginJson, ReasonJson, RemovalJson, Status, UsageJson


class TotalsJson(TypedDict):
    """Counts of lines."""

    agent: int
    edited: int
    human: int
    unknown: int
    total: int


class FileTotalsJson(TotalsJson):
    path: str


class PromptFileJson(TypedDict):
    """A prompt's lines in one file."""

    path: str
    lines: int
    ranges: list[list[int]]  # each is [first, last]
    reasons: list[ReasonJson]  # for these lines


class PromptJson(UsageJson):
    """A turn, with the lines that it wrote. Its words are as in an `OriginJson`."""

    turn: str
    agent: str
    session: str
    title: str | None
    prompt: str | None
    also: list[str]
    reasons: list[ReasonJson]  # the best of its files'
    context: str | None
    branch: str | None
    removed: str | None
    evidence: str
    timestamp: str | None
    models: list[str]
    reasoning: list[str]
    lines: int
    edited: int  # of `lines`
    files: list[PromptFileJson]


class CommitPromptJson(PromptJson):
    earlier: bool  # the prompt is older than the commit or branch, which only moved or edited its lines


class TimelinePromptJson(CommitPromptJson):
    written: int  # how many lines it wrote, of which `lines` are left
    commits: list[str]  # oldest first


class CommitJson(TypedDict):
    id: str
    subject: str
    author: str
    timestamp: str | None


class UnrecordedJson(TypedDict):
    """A commit with lines that no recorded prompt wrote. Its message is the best reason for them that there is."""

    commit: str
    commit_message: str
    lines: int


class SummaryJson(LinksJson, UsageJson):
    """The lines that one commit adds. Line numbers count in that commit."""

    commit: str
    subject: str
    commit_message: str
    author: str
    timestamp: str | None
    parents: list[str]
    totals: TotalsJson
    files: list[FileTotalsJson]
    prompts: list[CommitPromptJson]  # oldest first, but the `earlier` ones last
    removals: list[RemovalJson]  # those that agents made, oldest first


class PlaceJson(TypedDict):
    """Consecutive lines of a file in one commit."""

    commit: str
    path: str
    start: int
    end: int  # the last line
    url: str | None


class QuoteJson(TypedDict):
    """Word for word. It ends in `…` if it is cut inside a sentence."""

    text: str
    speaker: str  # person or agent; plan, for one that the person handed over; or commit, for a commit's message


class PointJson(TypedDict):
    """One line of a branch's brief."""

    turn: str | None  # whose lines it is about
    quote: QuoteJson | None
    lines: int
    place: PlaceJson | None  # the most telling of them


class AskedJson(PointJson):
    aim: QuoteJson | None  # where the quote is a plan's title, the plan's first paragraph of prose


class RemovedJson(PointJson):
    commit: str  # that deleted most of the lines
    files: list[str]  # that are gone
    names: list[str]  # of the definitions that are gone from other files


class OverwrittenJson(PointJson):
    title: str | None
    timestamp: str | None


class LookFirstJson(TypedDict):
    """A file, with the counts that speak for it."""

    place: PlaceJson
    names: list[str]  # of the definitions with the most new lines
    added: int
    removed: int
    prompts: int
    unknown: int  # of the added lines


class BriefJson(TypedDict):
    """What a reviewer should know of a branch. Any part may be empty."""

    asked: list[AskedJson]
    decisions: list[PointJson]
    corrections: list[PointJson]  # one with no quote is of lines that a person changed by hand
    removed: list[RemovedJson]
    overwritten: list[OverwrittenJson]
    look_first: list[LookFirstJson]


class TimelineCommitJson(CommitJson):
    parents: list[str]


class TimelineJson(UsageJson):
    """The lines that a branch adds. Line numbers count in `head`."""

    base: str | None  # the merge base
    head: str
    commits: list[TimelineCommitJson]  # oldest first
    summary: BriefJson
    totals: TotalsJson
    removed_lines: int  # as git counts them
    files: list[FileTotalsJson]
    generated: list[str]  # the paths that are left out
    blob_url: str | None  # `/PATH#L1` can be added to it
    prompts: list[TimelinePromptJson]  # oldest first, but the `earlier` ones last
    superseded: list[TimelinePromptJson]  # those with no line left
    unrecorded: list[UnrecordedJson]  # the one with the most such lines first
    removals: list[RemovalJson]  # what agents deleted of `base`, oldest first


class HunkDeletionJson(TypedDict):
    """The lines of a hunk that one call deleted; or, with no `origin`, those that one commit did with no record."""

    ranges: list[list[int]]  # each is [first, last], in the old side
    lines: int
    commit: str | None  # None if uncommitted
    origin: OriginJson | None
    commit_message: str | None  # where there is no origin


class HunkJson(TypedDict):
    path: str
    header: str
    start: int  # in the new side
    end: int
    found: bool  # whether this repository has the new side
    commit: str | None  # where it has it, unless that is uncommitted
    totals: TotalsJson  # of the added lines
    prompts: list[PromptJson]
    unrecorded: list[UnrecordedJson]
    deleted: list[HunkDeletionJson]  # not the lines that were only altered or moved


class Period(StrEnum):
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class SurvivalJson(TypedDict):
    written: int
    surviving: int
    rate: float | None  # from 0 to 1


class AgedSurvivalJson(SurvivalJson):
    """Of the lines that are at least so many days old, those that were still there at that age."""

    days: int


class GroupJson(TotalsJson):
    """The lines of a folder, a period, an agent or a model."""

    name: str


class MakerJson(GroupJson, AmountJson):
    """The lines and the tokens of an agent or a model."""

    survival: SurvivalJson
    survival_by_age: list[AgedSurvivalJson]


class ShareJson(GroupJson, UsageJson):
    """The lines and the tokens of some commits, such as one author's."""


class PullRequestJson(ShareJson):
    """Its `name` is such as `#12`; or `none`, for the commits of no pull request."""

    number: int | None
    title: str | None


class GeneratedJson(TypedDict):
    files: int
    lines: int


class StatsJson(UsageJson):
    base: str | None
    head: str
    since: str | None
    commits: int
    totals: TotalsJson
    generated: GeneratedJson  # left out of the rest
    survival: SurvivalJson
    survival_by_age: list[AgedSurvivalJson]
    agents: list[MakerJson]
    models: list[MakerJson]
    authors: list[ShareJson]
    pull_requests: list[PullRequestJson]
    folders: list[GroupJson]  # "." is the top one
    period: Period
    periods: list[GroupJson]  # oldest first, by when the lines were committed


def totals(origins: Iterable[Origin]) -> TotalsJson:
    """`origins` has one for each line, or is a Counter of them."""
    counts: Counter[Status] = Counter()
    for origin, count in Counter(origins).items():
        counts[Status.of(origin)] += count
    return totals_of(counts)


def totals_of(counts: Counter[Status]) -> TotalsJson:
    return {
        "agent": counts[Status.AGENT],
        "edited": counts[Status.EDITED],
        "human": counts[Status.HUMAN],
        "unknown": counts[Status.UNKNOWN],
        "total": counts.total(),
    }


def by_status(totals: TotalsJson) -> dict[Status, int]:
    """In the order in which screens list them."""
    return {status: totals[status.value] for status in Status}
