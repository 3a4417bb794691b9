"""The rules that decide a line, by name. Search for `Rule.NAME` to find the one place that applies each."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from prov.model import Origin


class Rule(StrEnum):
    """Its value is the name that users see, and its `meaning` is in their words."""

    meaning: str

    def __new__(cls, name: str, meaning: str) -> Rule:
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.meaning = meaning
        return rule

    # `trust`: a claim counts
    CALL_SURVIVES = "call-survives", "A call wrote this line, and enough of that call's work is here."
    RUN_SURVIVES = "run-survives", "A call wrote this line, and most of the lines beside it are here too."
    CAME_WITH_BLOCK = "came-with-block", "This short line came from another file, with the block around it."
    IN_PLACE = "in-place", "Little else of the call's work is here, but this stands just where the call put it."
    OLDER_THAN_CALLS = "older-than-calls", "That version has this line, but no call wrote it."

    # `trust`: it does not
    COPY = "copy", "The line that the call wrote is elsewhere in the file, so this one is a copy."
    ABANDONED = "abandoned", "That work was committed, stashed or done elsewhere, and too little of it is here."
    CHANCE = "chance", "So little of the call's work is here that the line may be equal by chance."
    UNANCHORED = "unanchored", "The line is a common one, and nothing beside it ties it to that version."
    CAME_ALONE = "came-alone", "The line came with none of that note's other lines."
    FOUND_ELSEWHERE = "found-elsewhere", "A nearer version shows each such line of that call in another place."
    NO_MATCH = "no-match", "That version has no claim on this line."

    # `claims`
    RIVALS = "rivals", "Notes of different calls fit the line equally well."

    # `resolve`
    MOVED = "moved", "The change only moved this line, so it keeps its origin."
    REFORMATTED = "reformatted", "The change only reformatted this line, so it keeps its origin."
    ALTERED = "altered", "The change altered an older line, and no call's record holds the new text."
    ALTERED_RECORD = "altered-record", "The line is an altered form of one that a call wrote."
    SLID = "slid", "Git's diff puts this run a little higher or lower than the record does, which reads the same."
    OVERRULED = "overruled", "The diff pairs this line with an older one on slight evidence, and a record fits better."
    HANDED_ON = "handed-on", "A record took the equal line that the diff had paired, so this one is the older line."
    NO_RECORD = "no-record", "No recorded call explains this line."

    # `lines`. `settle.run` decides whether a commit was watched.
    REVERTED = "reverted", "The change takes the file back to an earlier text, so the line has its origin there."
    NOT_WATCHED = (
        "not-watched",
        "No record explains this line, and prov did not see all the work in its commit: a hook was missing or failed, "
        "or the commit was made elsewhere or rewrites one that prov did not see.",
    )

    # `witness`
    WATCHED = "watched", "No call wrote this line, and it came in while prov was watching and no agent was at work."
    BROUGHT_BY_GIT = "brought-by-git", "The file is just as another commit had it, so the line keeps its origin there."
    ALREADY_IN_GIT = "already-in-git", "Git already had this line, and it was not known to be a person's there."
    UNWITNESSED = "unwitnessed", "It came in during an agent's turn, or while prov was not watching its file."
    REPLACED_EQUAL = "replaced-equal", "The diff takes this for an agent's line, but it came in between turns."

    # `query.explain`
    NOTE = "note", "The commit's note says so. The evidence that it was made from is no longer all here."
    NO_NOTE = "no-note", "The commit is older than the install, or was made elsewhere or with recording off."


class Finding(NamedTuple):
    """What one rule said of a line."""

    rule: Rule
    evidence: str = ""  # which candidate it weighed, in words
    origin: Origin | None = None  # what that candidate claims
    counts: bool = False


class Trace:
    """Collects how one line is decided, for `--explain`. Line 0, which no file has, collects nothing."""

    def __init__(self, number: int = 0) -> None:
        self.number = number
        self.findings: list[Finding] = []
        self.rule: Rule | None = None  # the last to decide it

    def decided(self, number: int, rule: Rule) -> None:
        if number == self.number:
            self.rule = rule


NO_TRACE = Trace()
