"""How screens and pages put the answers about a turn or a conversation into words."""

from __future__ import annotations

from collections.abc import Iterable

from prov.query.follow.answers import LineCountsJson, OutcomeJson, TurnCommitJson, TurnJson
from prov.query.wording import count, dotted

REACH = {"head": "", "branch": "on another branch", "none": "on no branch"}
SHALLOW = "This clone is shallow, so more may be alive: run `git fetch --unshallow`."
PARTIAL_TURN = "Only what notes hold of this turn is here, and not the conversation."
PARTIAL_SESSION = "Only what notes hold is here: the turns behind commits, and passages that they quote from others."


def is_only_quoted(turn: TurnJson) -> bool:
    return turn["partial"] and turn["evidence"] is None


def work(outcome: OutcomeJson) -> str:
    """Such as `wrote 40 lines, 31 alive · deleted 3 lines`. Empty if nothing was changed."""
    totals = outcome["totals"]
    wrote = f"wrote {count(totals['written'], 'line')}, {totals['alive']:,} alive" if totals["written"] else ""
    deleted = f"deleted {count(totals['deleted'], 'line')}" if totals["deleted"] else ""
    changed = f"changed {count(len(outcome['files']), 'file')}" if outcome["files"] else ""
    return dotted(wrote, deleted) or changed


def alive(totals: LineCountsJson, commits: Iterable[TurnCommitJson]) -> str:
    """Such as `31 of 40 lines, 2 edited since`."""
    facts = [f"{totals['alive']:,} of {count(totals['written'], 'line')}"]
    if any(commit["reach"] == "branch" for commit in commits):
        facts[0] += " on this branch"
    if totals["edited"]:
        facts.append(f"{totals['edited']:,} edited since")
    if totals["uncommitted"]:
        facts.append(f"{totals['uncommitted']:,} not committed yet")
    return ", ".join(facts)
