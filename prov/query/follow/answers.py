"""The shapes of the answers of `prov show TURN` and `prov show SESSION`. Their keys are public."""

from __future__ import annotations

from typing import Literal, TypedDict

from prov.query.answers import UsageJson, WordsJson

Reach = Literal["head", "branch", "none"]  # HEAD has a commit, only another branch or a tag has, or nothing has


class TurnCommitJson(TypedDict):
    id: str
    subject: str
    author: str
    timestamp: str | None
    reach: Reach


class ChangedFileJson(TypedDict):
    """A file as it was named then, with counts of lines."""

    path: str
    written: int
    deleted: int  # with no line put in their place


class AliveFileJson(TypedDict):
    """Lines that are in the working tree now."""

    path: str
    lines: int
    ranges: list[list[int]]  # each is [first, last]


class LineCountsJson(TypedDict):
    written: int
    deleted: int
    alive: int  # of those written
    edited: int  # of those alive
    uncommitted: int  # likewise


class OutcomeJson(TypedDict):
    """What came of a turn, or of a whole conversation."""

    commits: list[TurnCommitJson]  # oldest first
    files: list[ChangedFileJson]
    alive: list[AliveFileJson]
    totals: LineCountsJson
    shallow: bool  # the clone is, and lacks some of the history, so more lines may be alive


class MessageJson(TypedDict):
    kind: str  # steer (the person's), say, think, task or tool
    text: str
    subagent: int | None  # whose it is, or whose task, counting from 1 in each turn
    timestamp: str | None


class TurnHeadingJson(TypedDict):
    turn: str
    title: str | None
    timestamp: str | None


class TurnJson(WordsJson, OutcomeJson, UsageJson):
    """A turn of which notes have only quotes has those as its `reasons`, and no `prompt`."""

    timestamp: str | None
    models: list[str]
    branch: str | None
    evidence: str | None  # as in an origin; None if the turn changed nothing
    reply: str | None  # the agent's last message
    messages: list[MessageJson]  # all that followed the prompt
    private: bool
    partial: bool  # only what notes hold of it is here


class _ConversationJson(TypedDict):
    session: str
    agent: str | None
    resume: str | None  # a command, if one will work here


class TurnAnswerJson(TurnJson, _ConversationJson):
    kind: Literal["turn"]
    previous: TurnHeadingJson | None
    next: TurnHeadingJson | None


class SessionAnswerJson(OutcomeJson, UsageJson, _ConversationJson):
    kind: Literal["session"]
    title: str | None
    partial: bool  # some turn is
    turns: list[TurnJson]  # oldest first
