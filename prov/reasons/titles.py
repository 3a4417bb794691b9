"""A turn's short name, for gutters and lists. It is made from the words that may be shown, so it is never stored."""

from __future__ import annotations

import re

from parsers.events import PLAN_HEADING
from prov.store.note import Turn

_LONGEST = 68  # characters
_SHORTEST = 6
_READ = 2000  # characters at the start of a text, in which its title is sought
_MARKS = ("prov:private", "prov:private session")


def title(turn: Turn) -> str:
    """A plan's heading, the request behind a "yes", or else the prompt's opening. Empty if it has no prompt."""
    if not turn.prompt:
        return ""
    return _opening(_subject(turn) if turn.context else turn.prompt)


def of_prompt(prompt: str) -> str:
    """The title of a turn of which nothing else is known."""
    from prov.privacy import context

    return _opening(context.plan_title(prompt) or prompt)


def _subject(turn: Turn) -> str:
    from prov.privacy import approval, context, context_parts  # most prompts have no context, and need none of these

    prompt = turn.prompt or ""
    if heading := context.plan_title(prompt):
        return heading
    if approval.of(prompt) is not approval.Approval.BARE:
        return prompt
    parts = {part.heading: part.body for part in context_parts.parse(turn.context)}
    request = parts.get(context_parts.Heading.REQUEST)
    proposal = parts.get(context_parts.Heading.PROPOSAL, "").removeprefix(PLAN_HEADING)
    return (request and of_prompt(request)) or proposal or prompt


def _can_be_title(line: str) -> bool:
    is_table_row = line.startswith("|")
    return any(map(str.isalnum, line)) and line not in _MARKS and not is_table_row


def _opening(text: str) -> str:
    """The first line with words in it, cut at the end of a sentence or a word if it is long."""
    lines = (line.strip("#>*- \t") for line in text[:_READ].splitlines())
    worded = filter(_can_be_title, lines)
    first = next(worded, text[:_READ])
    if first.endswith(":") or len(first) < _SHORTEST:  # as in "Two things to fix:", or "1. no"
        first += " " + next(worded, "")
    first = " ".join(first.split())
    if len(first) <= _LONGEST:
        return first
    sentences = re.match(r".{30,}(?<! \d)[.?!](?= )|.{10,}[。\uff1f\uff01]", first[:_LONGEST])
    if sentences:
        return sentences[0]
    start, _, _ = first[:_LONGEST].rpartition(" ")
    return (start if len(start) > _LONGEST // 2 else first[: _LONGEST - 1]) + "…"
