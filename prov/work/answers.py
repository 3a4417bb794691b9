"""The shapes of the answers about the work in hand. A `...Json` type is printed as it is: its keys are public."""

from __future__ import annotations

from typing import Literal, TypedDict

from prov.query.answers import LinkJson, OriginJson, Status

SideName = Literal["ours", "theirs"]
SessionState = Literal["working", "idle", "silent", "ended"]


class BranchJson(TypedDict):
    branch: str | None  # None if HEAD is detached
    issue: LinkJson | None


class TurnJson(TypedDict):
    agent: str
    session: str
    timestamp: str | None
    prompt: str
    context: str | None
    decided: str | None  # the agent's last message in the turn or, where only the note is at hand, its last reasoning
    files: list[str]


class SubjectJson(TypedDict):
    commit: str
    subject: str


class ContextJson(BranchJson):
    turns: list[TurnJson]  # oldest first
    omitted: int  # how many turns are left out after the first
    commits: list[SubjectJson]  # newest first


class HandoffJson(ContextJson):
    head: str | None
    unpushed: int | None  # commits; None if there is no remote branch
    uncommitted: list[str]


class SessionJson(TypedDict):
    session: str
    title: str | None
    agent: str
    model: str | None
    source: str  # `local` if this clone has its record; or else the notes' evidence: recorded, backfilled or imported
    state: SessionState  # `silent` if only notes have it, since they record no end
    ended: str | None  # why
    current: bool  # it is the one that asks
    worktree: str | None  # None once that is removed, or if only notes have it
    branch: str | None
    issue: str | None
    started: str | None
    last_activity: str | None
    prompt: str | None
    files: list[str]  # the most recently changed first
    overlap: list[str]  # those that another live conversation has changed too
    last_commit: str | None  # of the commits that hold its lines, the newest on any branch
    last_pushed: str | None  # and the newest on a remote's
    author: str | None  # of `last_commit`


class SideCommitJson(SubjectJson):
    author: str


class SideJson(TypedDict):
    commit: str | None
    absent: bool  # this side has no such file
    commits: list[SideCommitJson]  # its own latest commits to the file


class IntentJson(TypedDict):
    """One side's lines in a conflict that come from one turn or one commit."""

    status: Status
    commit: str | None
    author: str | None
    subject: str | None
    origin: OriginJson | None
    text: list[str]


class ConflictJson(TypedDict):
    ours: list[IntentJson]
    theirs: list[IntentJson]
    start: int | None  # the lines of its markers; None if the file has none
    end: int | None


class ConflictedFileJson(TypedDict):
    path: str
    ours: SideJson
    theirs: SideJson
    conflicts: list[ConflictJson]
