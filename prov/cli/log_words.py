"""What was said about some lines, on a terminal: the prompt, and then the passages that explain them.

Each function takes the origins of one turn's calls. What is on the screen already is not said again.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from prov.cli import output
from prov.cli.output import field
from prov.query import reason_words, wording
from prov.query.reason_words import MOST_REASONS, spoken
from prov.query.reason_words import extra_title as extra_title
from prov.query.wording import prompt_of

if TYPE_CHECKING:
    from prov.query.answers import OriginJson, ReasonJson, WordsJson

# Without --full, all this should fit on a screen.
_ROWS = 20
_PROMPT_ROWS = 5
_MOST_PROMPT_ROWS = 12
_STEER_ROWS = 4
_CONTEXT_ROWS = 4

# The label and the style of each kind of message in a conversation. The other kinds are the agent's replies.
_SPEAKERS = {"steer": ("Person", "bold"), "think": ("Thinking", "dim"), "tool": ("Tool", "dim"), "task": ("Task", "")}


def fields(origins: Sequence[OriginJson], *, full: bool) -> list[str]:
    """Without `full`, a long prompt gets the rows that the reasons leave."""
    if full:
        return _all_fields(origins)
    rows = short_fields(origins, _PROMPT_ROWS)
    spare = min(_ROWS - len(rows), _MOST_PROMPT_ROWS - _PROMPT_ROWS)
    return short_fields(origins, _PROMPT_ROWS + spare) if spare > 0 else rows


def _all_fields(origins: Sequence[OriginJson]) -> list[str]:
    reasonings = {origin["reasoning"]: None for origin in origins if origin["reasoning"]}
    return whole_fields(origins, reasonings)


def whole_fields(origins: Sequence[WordsJson], reasonings: Iterable[str]) -> list[str]:
    rows = asked(origins[0], None)
    rows += _why(origins, _not_in(rows, _reasons(origins)))
    rows += output.labelled_once("Context", wording.context_texts(origins[0]["context"]))
    return [*rows, *output.labelled_once("Reasoning", reasonings)]


def short_fields(origins: Sequence[WordsJson], prompt_rows: int, elsewhere: Sequence[str] = ()) -> list[str]:
    """`elsewhere` are other rows of the same screen."""
    origin = origins[0]
    rows = asked(origin, prompt_rows)
    reasons = _not_in([*rows, *elsewhere], _reasons(origins))[:MOST_REASONS]
    rows += _why(origins, reasons)
    untold = reason_words.untold_context(origin, reasons)
    return [*rows, *output.labelled_once("Context", untold, _CONTEXT_ROWS)]


def asked(origin: WordsJson, most: int | None) -> list[str]:
    rows = list(field("Title", extra_title(origin), style="bold")) if extra_title(origin) else []
    rows += field("Prompt", prompt_of(origin), most, "bold")
    for text in origin["also"]:
        rows += field("Then", text, most and _STEER_ROWS, "bold")
    return rows


def _why(origins: Sequence[WordsJson], reasons: Iterable[ReasonJson]) -> Iterator[str]:
    if not _reasons(origins):
        return field("Why", reason_words.lack(origins[0]), 2, "dim")
    return output.labelled_once("Why", [spoken(reason, origins[0]["turn"]) for reason in reasons])


def more(turn: str) -> Iterator[str]:
    """The command that opens a turn."""
    name = wording.short_turn(turn)
    is_one_word = re.fullmatch(r"\w[\w@.-]*", name)  # a teammate's note may hold any id, and this gets pasted
    return output.command_field("More", f"prov show {name}" if is_one_word else None)


def message(kind: str, text: str) -> Iterator[str]:
    """One of a conversation's, whole."""
    label, style = _SPEAKERS.get(kind, ("Agent", ""))
    return field(label, text, style=style)


def brief_fields(origins: Sequence[WordsJson]) -> Iterator[str]:
    """For a list of turns: the prompt or a better title, and the best reason."""
    origin = origins[0]
    title = extra_title(origin)
    rows = list(field("Title" if title else "Prompt", title or prompt_of(origin), 3, "bold"))
    yield from rows
    for reason in _not_in(rows, _reasons(origins))[:1]:
        yield from field("Why", spoken(reason, origin["turn"]), 3)


def _reasons(origins: Sequence[WordsJson]) -> list[ReasonJson]:
    return reason_words.merged(origin["reasons"] for origin in origins)


def _not_in(rows: Iterable[str], reasons: Iterable[ReasonJson]) -> list[ReasonJson]:
    return reason_words.not_in("".join(rows), reasons)
