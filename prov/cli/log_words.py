"""What was said about some lines, on a terminal: the prompt, and then the passages that explain them.

Each function takes the origins of one turn's calls. What is on the screen already is not said again.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from prov.cli import output
from prov.cli.output import field, short
from prov.query import wording
from prov.query.wording import prompt_of

if TYPE_CHECKING:
    from prov.query.answers import OriginJson, ReasonJson

# Without --full, all this should fit on a screen.
_ROWS = 20
_PROMPT_ROWS = 5
_MOST_PROMPT_ROWS = 12
_STEER_ROWS = 4
_CONTEXT_ROWS = 4
_REASONS = 5
_VOICES = {"think": "agent, thinking", "task": "agent, to a subagent"}
_STYLE_OR_SPACE = re.compile(r"\x1b\[[\d;]*m|\s")


def fields(origins: Sequence[OriginJson], *, full: bool) -> list[str]:
    """Without `full`, a long prompt gets the rows that the reasons leave."""
    if full:
        return _all_fields(origins)
    rows = _short_fields(origins, _PROMPT_ROWS)
    spare = min(_ROWS - len(rows), _MOST_PROMPT_ROWS - _PROMPT_ROWS)
    return _short_fields(origins, _PROMPT_ROWS + spare) if spare > 0 else rows


def _all_fields(origins: Sequence[OriginJson]) -> list[str]:
    rows = _asked(origins[0], None)
    rows += _why(origins, _not_in(rows, _reasons(origins)))
    rows += output.labelled_once("Context", wording.context_texts(origins[0]["context"]))
    reasonings = {origin["reasoning"]: None for origin in origins if origin["reasoning"]}
    return [*rows, *output.labelled_once("Reasoning", reasonings)]


def _short_fields(origins: Sequence[OriginJson], prompt_rows: int) -> list[str]:
    origin = origins[0]
    rows = _asked(origin, prompt_rows)
    reasons = _not_in(rows, _reasons(origins))[:_REASONS]
    rows += _why(origins, reasons)
    untold = [part for part in wording.context_texts(origin["context"]) if not _is_told(part, origin, reasons)]
    return [*rows, *output.labelled_once("Context", untold, _CONTEXT_ROWS)]


def _asked(origin: OriginJson, most: int | None) -> list[str]:
    rows = list(field("Title", extra_title(origin), style="bold")) if extra_title(origin) else []
    rows += field("Prompt", prompt_of(origin), most, "bold")
    for text in origin["also"]:
        rows += field("Then", text, most and _STEER_ROWS, "bold")
    return rows


def _why(origins: Sequence[OriginJson], reasons: Iterable[ReasonJson]) -> Iterator[str]:
    if origins[0]["prompt"] and not _reasons(origins):
        return field("Why", "Nothing else that was said explains this.", style="dim")
    return output.labelled_once("Why", [_spoken(reason, origins[0]) for reason in reasons])


def brief_fields(origins: Sequence[OriginJson]) -> Iterator[str]:
    """For a list of turns: the prompt or a better title, and the best reason."""
    origin = origins[0]
    title = extra_title(origin)
    asked = list(field("Title" if title else "Prompt", title or prompt_of(origin), 3, "bold"))
    yield from asked
    for reason in _not_in(asked, _reasons(origins))[:1]:
        yield from field("Why", _spoken(reason, origin), 3)


def extra_title(origin: OriginJson) -> str:
    """The turn's title, if that is not just how its prompt starts."""
    title = origin["title"] or ""
    start = _bare((origin["prompt"] or "").lstrip("#>*- \t\n")[: 4 * len(title)])
    return "" if start.startswith(_bare(title.removesuffix("…"))) else title


def _reasons(origins: Sequence[OriginJson]) -> list[ReasonJson]:
    """Each once, and each call's best before any call's second."""
    ranks = zip_longest(*(origin["reasons"] for origin in origins))
    return list({reason["text"]: reason for rank in ranks for reason in rank if reason}.values())


def _not_in(rows: Iterable[str], reasons: Iterable[ReasonJson]) -> list[ReasonJson]:
    shown = _bare("".join(rows))
    return [reason for reason in reasons if _bare(reason["text"]) not in shown]


def _bare(text: str) -> str:
    """A text as it reads, however it is wrapped and coloured."""
    return _STYLE_OR_SPACE.sub("", text)


def _is_told(part: str, origin: OriginJson, reasons: Iterable[ReasonJson]) -> bool:
    """Whether a part of the context is only the title under a heading, or a reason comes from it."""
    _, _, body = part.partition(": ")
    return _bare(body) == _bare(origin["title"] or "") or any(reason["text"] in part for reason in reasons)


def _spoken(reason: ReasonJson, origin: OriginJson) -> str:
    """Such as `(person, in turn 4f2a91c0) The gateway bans fast keys.`"""
    voice = _VOICES.get(reason["kind"], reason["speaker"])
    if reason["turn"] != origin["turn"]:
        voice += f", in turn {short(reason['turn'])}"
    return f"({voice}) {' '.join(reason['text'].split())}"
