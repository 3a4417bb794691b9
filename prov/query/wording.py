"""How answers are put into words, on every screen and page."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from prov.match.text import runs
from prov.query.describe import Status

if TYPE_CHECKING:
    from prov.query.answers import DeclarationJson

SHORT_TURN = 8  # characters of an id; two turns hardly ever share so many

_CONTROLS = (*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0))  # all but tab and newline
_REORDERING_MARKS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_SURROGATES = range(0xD800, 0xE000)  # alone, they stand for bytes that were not UTF-8
_REPLACEMENTS = dict.fromkeys((*_CONTROLS, *_REORDERING_MARKS, *_SURROGATES), "\ufffd") | {ord("\r"): ""}
_CLIP_LOOKAHEAD = 20  # times the length asked for; a huge text is not split whole, and spaces seldom shrink one more

# What stands in for the prompt of a line that no agent wrote.
NOBODY = {
    Status.HUMAN: "A person wrote this: prov was recording, and no recorded agent did.",
    Status.UNKNOWN: "No provenance: there is no record of how this was written, or it is kept private.",
}
# Why a prompt is missing, by the kind of marker that removed it.
_REMOVED = {
    "quiet": "not recorded (PROV_RECORD_PROMPTS=0)",
    "off": "not recorded (PROV_RECORD=0)",
    "redacted": "redacted",
    "private": "marked private",
}
# The unusual kinds of evidence, in full.
EVIDENCE = {
    "recovered": "recovered by content after a rewrite",
    "backfilled": "backfilled from a transcript",
    "imported": "imported from another tool's notes",
}


def plain(text: str) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return text if text.isprintable() else text.translate(_REPLACEMENTS)


def clip(text: str, length: int) -> str:
    """The text on one line of at most `length` characters."""
    line = " ".join(text[: length * _CLIP_LOOKAHEAD].split())
    if len(line) <= length:
        return line
    return line[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    """Such as `1 line` or `1,200 lines`."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def dotted(*facts: str | None) -> str:
    """Those of the facts that are known, on one line."""
    return " · ".join(fact for fact in facts if fact)


def some(items: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def short_turn(turn: str) -> str:
    """A turn's id as screens give it, and as `prov show` takes it: without a mark that a shell would expand."""
    if turn.startswith("?"):  # the rest is a call's id, whose start may be the same for all
        return turn[1:]
    return turn.removeprefix("~")[:SHORT_TURN]


def unusual_evidence(evidence: str) -> str:
    """An origin's `evidence`; empty for `recorded`, which goes without saying."""
    return "" if evidence == "recorded" else evidence


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def local_timestamp(timestamp: str | None) -> str:
    """An answer's `timestamp` as `local_time` gives it; empty if it has none."""
    from datetime import datetime  # `prov log` needs none, and should start fast

    return local_time(datetime.fromisoformat(timestamp).timestamp()) if timestamp else ""


def time_span(first: str | None, last: str | None) -> str:
    """From one of an answer's timestamps to another, such as `2027-01-04 09:30 to 11:05`."""
    start = local_timestamp(first)
    end = local_timestamp(last)
    if not start or start == end:
        return end
    date, _, _ = start.partition(" ")
    return f"{start} to {end.removeprefix(date).lstrip()}"


def day(timestamp: str | None) -> str:
    """The local date of an answer's `timestamp`; empty if it has none."""
    return local_timestamp(timestamp).partition(" ")[0]


def line_range(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def ranges(numbers: Sequence[int]) -> str:
    """Line numbers, such as `1-3, 7`."""
    return ", ".join(line_range(run[0], run[-1]) for run in runs(numbers))


def prompt_of(answer: Mapping[str, object]) -> str:
    """The `prompt` of any answer that has one, or why it is missing."""
    if answer["prompt"]:
        return str(answer["prompt"])
    reason = _REMOVED.get(str(answer.get("removed")), "not recorded")
    return f"(the prompt was {reason})"


def context_texts(context: str | None) -> list[str]:
    """An answer's `context` in the parts that screens cut one by one."""
    if not context:
        return []
    from prov.privacy import context_parts  # most prompts have no context, and `prov log` should start fast

    return [part.text for part in context_parts.parse(context)]


def declaration(declared: Sequence[DeclarationJson]) -> str:
    """What a commit says of agents, from an answer's `declared`."""
    phrases = []
    for each in declared:
        preposition = "in" if each["in"] == "message" else "as"
        phrases.append(f"{each['agent']} {preposition} its {each['in']}")
    return f"The commit names {' and '.join(phrases)}."
