"""A branch's brief in words. A comment and a terminal say the same, and each sets the parts of a line its own way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prov.query.wording import count, day, dotted
from prov.review.answers import (
    AskedJson,
    LookFirstJson,
    OverwrittenJson,
    PlaceJson,
    PointJson,
    QuoteJson,
    RemovedJson,
    TimelineJson,
    TotalsJson,
    by_status,
)

_NAMES = 3  # of the things that one point says are gone
_MANY_UNKNOWN = 20  # lines of a file
_BOLD = re.compile(r"(?<![\w*`])\*\*(?=[^\s*])([^*]+)(?<=\S)\*\*")


class Quoted(NamedTuple):
    """Somebody's words."""

    text: str


class Name(NamedTuple):
    """Of a definition or a file."""

    text: str


class Point(NamedTuple):
    parts: list[str | Quoted | Name]  # a plain `str` is never a user's text
    place: PlaceJson | None


class Section(NamedTuple):
    heading: str
    points: list[Point]


def quoted(text: str) -> Quoted:
    """On one line, and without the marks that made some of it bold."""
    return Quoted(_BOLD.sub(r"\1", " ".join(text.split())))


def size(timeline: TimelineJson) -> str:
    """Such as `120 lines added (90% agent, 10% human) and 4 removed, in 2 commits`."""
    totals = timeline["totals"]
    text = f"{count(totals['total'], 'line')} added"
    if totals["total"]:
        text += f" ({shares(totals)})"
    if timeline["removed_lines"]:
        text += f" and {timeline['removed_lines']:,} removed,"
    text += f" in {count(len(timeline['commits']), 'commit')}"
    if timeline["generated"]:
        text += f", besides {count(len(timeline['generated']), 'generated file')}"
    return text


def lack(timeline: TimelineJson) -> str:
    """What to say if the branch has no prompt of its own."""
    own = [entry for entry in timeline["prompts"] + timeline["superseded"] if not entry["earlier"]]
    return "" if own or timeline["removals"] else "No prompt for this change was recorded and shared."


def shares(totals: TotalsJson) -> str:
    counts = by_status(totals).items()
    return ", ".join(f"{percent(lines, totals['total'])} {status}" for status, lines in counts if lines)


def percent(part: int, whole: int) -> str:
    """Never 0% of something, nor 100% of less than all."""
    share = round(100 * part / (whole or 1))
    if part and share == 0:
        return "<1%"
    if part < whole and share == 100:
        return ">99%"
    return f"{share}%"


def sections(timeline: TimelineJson) -> list[Section]:
    """Those that have something to say."""
    brief = timeline["summary"]
    every = [
        Section("Asked", list(map(_asked, brief["asked"]))),
        Section("Decisions", [Point(_attributed(each["quote"]), each["place"]) for each in brief["decisions"]]),
        Section("Where the person corrected the agent", list(map(_correction, brief["corrections"]))),
        Section("Removed", list(map(_removed, brief["removed"]))),
        Section("Overwrites earlier decisions", list(map(_overwritten, brief["overwritten"]))),
        Section("Look first", list(map(_look_first, brief["look_first"]))),
    ]
    return [section for section in every if section.points]


def _said(quote: QuoteJson | None) -> list[str | Quoted | Name]:
    return [quoted(quote["text"])] if quote else []


def _attributed(quote: QuoteJson | None, remark: str = "") -> list[str | Quoted | Name]:
    return [quoted(quote["text"]), f" ({quote['speaker']}{remark})"] if quote else []


def _asked(point: AskedJson) -> Point:
    aim = [": ", *_said(point["aim"])] if point["aim"] else []
    return Point([*_said(point["quote"]), *aim], point["place"])


def _correction(point: PointJson) -> Point:
    by_hand = f"Changed {point['lines']:,} of the agent's lines by hand"
    return Point(_said(point["quote"]) or [by_hand], point["place"])


def _removed(point: RemovedJson) -> Point:
    gone = [*(path.rpartition("/")[2] for path in point["files"]), *point["names"]]
    lines = count(point["lines"], "line")
    parts: list[str | Quoted | Name] = [f"{lines}, with ", *_listed(gone, _NAMES)] if gone else [lines]
    if point["quote"]:
        parts += [": ", *_attributed(point["quote"], "" if point["turn"] else f" {point['commit'][:8]}")]
    return Point(parts, point["place"])


def _overwritten(point: OverwrittenJson) -> Point:
    facts = dotted(day(point["timestamp"]), count(point["lines"], "line"))
    return Point(_attributed(point["quote"], f", {facts}"), point["place"])


def _look_first(file: LookFirstJson) -> Point:
    removed = f" \u2212{file['removed']:,}" if file["removed"] else ""
    facts = [f"+{file['added']:,}{removed} in the file"]
    if file["prompts"] > 1:
        facts.append(f"from {file['prompts']} prompts")
    if file["unknown"] >= max(_MANY_UNKNOWN, file["added"] / 4):
        facts.append(f"{file['unknown']:,} lines with no record")
    names = list(_listed([name.rpartition(".")[2] or name for name in file["names"]], _NAMES))
    return Point([*names, ": " if names else "", ", ".join(facts)], file["place"])


def _listed(names: Sequence[str], most: int) -> Iterator[str | Name]:
    for number, name in enumerate(names[:most]):
        if number:
            yield ", "
        yield Name(name)
    if len(names) > most:
        yield f" and {len(names) - most:,} more"


class ShortPaths:
    """Gives each path as its last parts, as few as tell it from the change's other files."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, set[str]] = {}
        for path in paths:
            self._by_name.setdefault(path.rpartition("/")[2], set()).add(path)

    def __call__(self, path: str) -> str:
        parts = path.split("/")
        others = self._by_name.get(parts[-1], set()) - {path}
        endings = ("/".join(parts[start:]) for start in reversed(range(len(parts))))
        return next((end for end in endings if not any(f"/{other}".endswith(f"/{end}") for other in others)), path)
