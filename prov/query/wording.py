"""How answers are put into words, on every screen and page."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Any

import parsers
from prov.match.text import runs

# Control characters and the marks that reorder text. Lone surrogates stand for bytes that were not UTF-8.
_UNSAFE = (*range(9), *range(11, 32), *range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = dict.fromkeys((*_UNSAFE, *range(0xD800, 0xE000)), "\ufffd") | {13: ""}
NOBODY = {
    "human": "A person wrote this: prov was recording, and no recorded agent did.",
    "unknown": "No provenance: there is no record of how this was written, or it is kept private.",
}
_REMOVED = {
    "quiet": "not recorded (PROV_RECORD_PROMPTS=0)",
    "off": "not recorded (PROV_RECORD=0)",
    "redacted": "redacted",
    "private": "marked private",
}
EVIDENCE = {
    "recovered": "recovered by content after a rewrite",
    "backfilled": "backfilled from a transcript",
    "imported": "imported from another tool's notes",
}


def plain(text: str) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return text if text.isprintable() else text.translate(_VISIBLE)


def clip(text: str, length: int) -> str:
    """The text on one line of at most `length` characters."""
    line = " ".join(text[: length * 20].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def ranges(numbers: Sequence[int]) -> str:
    return ", ".join(str(run.start) if len(run) == 1 else f"{run.start}-{run[-1]}" for run in runs(numbers))


def prompt_of(origin: dict[str, Any]) -> str:
    return str(origin["prompt"] or f"(the prompt was {_REMOVED.get(origin.get('removed') or '', 'not recorded')})")


def declaration(declared: Sequence[dict[str, str]]) -> str:
    """What a commit says of agents, from an answer's `declared`."""
    named = (f"{each['agent']} {'in' if each['in'] == 'message' else 'as'} its {each['in']}" for each in declared)
    return f"The commit names {' and '.join(named)}."


def resume_command(agent: str, session: str) -> str:
    import shlex

    adapters = [parsers.agent(name) for name in parsers.AGENTS if agent.startswith(name)]
    known = adapters and adapters[0].RESUME and session and not session.startswith("-")
    return adapters[0].RESUME.format(session=shlex.quote(session)) if known else ""


def context_parts(context: str) -> list[str]:
    return re.split(r"\n\n(?=The request: |The agent proposed: |Earlier request: |The agent had said: )", context)
