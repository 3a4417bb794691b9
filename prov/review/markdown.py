"""A timeline as a pull request's comment.

Nobody's words are ever read as Markdown here. They stand, escaped, in `<pre>` or in code spans, where GitHub makes no
mention, reference, link or image of them. Bots read a comment's source, so `@name` and `/command` are hidden there too.
"""

from __future__ import annotations

import html
import os
import re
import textwrap
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from prov.privacy import context_parts
from prov.query.wording import count, dotted, line_range
from prov.review.answers import PromptFileJson, TimelineJson, TimelinePromptJson, TotalsJson, by_status

MARK = "<!-- prov: prompts -->"
LIMIT = 65_536  # GitHub counts characters; counting bytes is on the safe side of every way to do that
_SMALLEST_ENTRY = 100  # bytes, roughly, so that no more entries are tried than could ever fit
_COLUMNS = 100
_OPEN = 12  # prompts in view; in a longer timeline, those with fewer lines are folded
_FEWEST_FOLDED = 4  # fewer would save no room
_RANGES = 6  # of one file
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Room(NamedTuple):
    """How many rows or files each part of an entry may take."""

    prompt: int
    context: int
    reasoning: int
    files: int


_LEAST_ROOM = _Room(prompt=3, context=2, reasoning=0, files=1)
_ROOMS = (
    _Room(prompt=12, context=6, reasoning=10, files=8),
    _Room(prompt=8, context=4, reasoning=4, files=5),
    _Room(prompt=5, context=4, reasoning=0, files=3),
    _LEAST_ROOM,
)


def render(timeline: TimelineJson) -> str:
    """Too long a timeline gives up detail first, and then the prompts with the fewest lines."""
    entries = [*timeline["prompts"], *timeline["superseded"]]
    ranked = sorted(entries, key=lambda entry: (entry["earlier"], -entry["lines"]))
    for room, most in _ever_shorter(len(ranked)):
        kept = {entry["turn"] for entry in ranked[:most]}
        text = "\n\n".join(_blocks(timeline, kept, room)) + "\n"
        if len(text.encode()) <= LIMIT:
            break
    return text


def _ever_shorter(entries: int) -> Iterator[tuple[_Room, int]]:
    """The room for each entry, and how many entries to keep."""
    kept = min(entries, LIMIT // _SMALLEST_ENTRY)
    for room in _ROOMS:
        yield room, kept
    while kept:
        kept = kept * 9 // 10
        yield _LEAST_ROOM, kept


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


def _blocks(timeline: TimelineJson, kept: set[str], room: _Room) -> Iterator[str]:
    """The comment's paragraphs, with only the `kept` turns."""
    yield f"{MARK}\n## Prompts behind this change"
    yield _summary(timeline)
    if not timeline["prompts"]:
        yield "No shared prompt wrote any of these lines."
    own = [entry for entry in timeline["prompts"] if not entry["earlier"]]
    earlier = [entry for entry in timeline["prompts"] if entry["earlier"]]
    yield from _own_prompts(own, kept, room, timeline["blob_url"])
    yield from _other_prompts(timeline["superseded"], kept, "that later work superseded")
    yield from _other_prompts(earlier, kept, "from before this change, which moves or edits those lines")
    left_out = len(timeline["prompts"]) + len(timeline["superseded"]) - len(kept)
    if left_out:
        yield f"Left out to fit: the {count(left_out, 'prompt')} with the fewest lines. `prov pr --json` has all."
    yield f"<sub>As of {timeline['head'][:8]}. For any one line, run `prov log FILE:LINE`.</sub>"


def _summary(timeline: TimelineJson) -> str:
    totals = timeline["totals"]
    text = f"**{count(totals['total'], 'line')} added** in {count(len(timeline['commits']), 'commit')}"
    text += f": {html.escape(shares(totals))}." if totals["total"] else "."
    if timeline["generated"]:
        text += f" Not counted: {count(len(timeline['generated']), 'generated file')}."
    return text


def _own_prompts(own: list[TimelinePromptJson], kept: set[str], room: _Room, blob_url: str | None) -> Iterator[str]:
    """Numbered in the order they were given. Of many, only the largest are in view."""
    numbered = {number: entry for number, entry in enumerate(own, 1) if entry["turn"] in kept}
    largest_first = sorted(numbered, key=lambda number: -numbered[number]["lines"])
    in_view = len(numbered)
    if in_view >= _OPEN + _FEWEST_FOLDED:
        in_view = _OPEN
        yield f"The {in_view} largest of {count(len(own), 'prompt')}, in the order they were given:"
    for number in sorted(largest_first[:in_view]):
        yield f"**{number}.** " + _entry(numbered[number], room, blob_url)
    smaller = [
        f"**{number}.** " + _entry(numbered[number], _LEAST_ROOM, blob_url)
        for number in sorted(largest_first[in_view:])
    ]
    yield from _folded(count(len(smaller), "smaller prompt"), smaller)


def _other_prompts(entries: list[TimelinePromptJson], kept: set[str], description: str) -> list[str]:
    blocks = [_entry(entry, _LEAST_ROOM, blob_url=None) for entry in entries if entry["turn"] in kept]
    return _folded(f"{count(len(blocks), 'prompt')} {description}", blocks)


def _folded(summary: str, blocks: list[str]) -> list[str]:
    if not blocks:
        return []
    return [f"<details><summary>{summary}</summary>", *blocks, "</details>"]


def _entry(entry: TimelinePromptJson, room: _Room, blob_url: str | None) -> str:
    blocks = [_facts(entry)]
    if entry["context"]:
        blocks.append(_context(entry["context"], room.context))
    blocks.append(_prompt(entry, room.prompt))
    if entry["files"]:
        blocks.append(_files(entry["files"], room.files, blob_url))
    if room.reasoning and entry["reasoning"]:
        reasoning = _pre(_rows("\n".join(entry["reasoning"]), room.reasoning))
        blocks += _folded("Reasoning", [reasoning])
    return "\n\n".join(blocks)


def _facts(entry: TimelinePromptJson) -> str:
    size = _size(entry["lines"], entry["written"])
    if entry["edited"]:
        size += f", {entry['edited']:,} edited"
    makers = [_code(name, 40) for name in (entry["agent"], *entry["models"][:2]) if name.strip()]
    day = (entry["timestamp"] or "")[:10]
    evidence = "" if entry["evidence"] == "recorded" else entry["evidence"]
    return dotted(size, " ".join(makers), day, evidence)


def _size(left: int, written: int) -> str:
    if not written:
        return "replaced before a commit"
    if left == written:
        return count(left, "line")
    return f"{left:,} of {count(written, 'line')} left"


def _context(context: str, most_rows: int) -> str:
    """The agent's proposal gets half of the rows, so that a long request cannot crowd it out."""
    first, *rest = context_parts.parse(context)
    before, proposal = context_parts.split_at(rest, context_parts.Heading.PROPOSAL)
    halves = [context_parts.join(half) for half in ([first, *before], proposal) if half]
    rows = [row for half in halves for row in _rows(half, most_rows // len(halves))]
    return f"<blockquote>\n\n{_pre(rows)}\n\n</blockquote>"


def _prompt(entry: TimelinePromptJson, most_rows: int) -> str:
    said = "\n\nThen: ".join([entry["prompt"] or "", *entry["also"]]).strip()
    if said:
        return _pre(_rows(said, most_rows))
    reason = "redacted" if entry["removed"] == "redacted" else "not recorded"
    return f"*The prompt was {reason}.*"


def _files(files: list[PromptFileJson], most: int, blob_url: str | None) -> str:
    largest_first = sorted(files, key=lambda file: -file["lines"])
    items = [f"- {_file(file, blob_url)}" for file in largest_first[:most]]
    if len(files) > most:
        items.append(f"- and {count(len(files) - most, 'more file')}")
    return "\n".join(items)


def _file(file: PromptFileJson, blob_url: str | None) -> str:
    """Its name, linked to its longest range, and its first ranges."""
    name = _code(file["path"], 200)
    if blob_url:
        first, last = max(file["ranges"], key=lambda ends: ends[1] - ends[0])
        name = f"[{name}]({blob_url}/{quote(os.fsencode(file['path']))}#L{first}-L{last})"
    ranges = [line_range(first, last) for first, last in file["ranges"][:_RANGES]]
    if len(file["ranges"]) > _RANGES:
        ranges.append("…")
    return f"{name} {', '.join(ranges)}"


def _rows(text: str, most: int) -> list[str]:
    """Wrapped here, since GitHub does not wrap `<pre>`."""
    start = text[: most * _COLUMNS * 4]  # ample, even if much of it is spaces
    lines = _UNSAFE.sub("\ufffd", start.replace("\r\n", "\n")).expandtabs(4).split("\n")
    wrapped = (row for line in lines for row in textwrap.wrap(line, _COLUMNS, break_on_hyphens=False))
    rows = list(islice(wrapped, most + 1))
    is_cut = len(rows) > most or len(start) < len(text)
    if rows and is_cut:
        rows = rows[:most]
        rows[-1] += " …"
    return rows


def _pre(rows: list[str]) -> str:
    escaped = html.escape("\n".join(rows), quote=False)
    inert = re.sub(r"(?m)@|^/|``|!\[", _with_entity, escaped)
    return f"<pre>{inert}</pre>"


def _with_entity(found: re.Match[str]) -> str:
    """The same text to a reader, with its first character as a numeric entity."""
    text = found[0]
    return f"&#{ord(text[0])};{text[1:]}"


def _code(text: str, most: int) -> str:
    """A code span of at most so many characters, which no backtick in them can end."""
    safe = _UNSAFE.sub("\ufffd", text[:most])
    line = " ".join(safe.split()).replace("@", "@\u200b") or "\ufffd"
    longest_run = max(map(len, re.findall("`+", line)), default=0)
    fence = "`" * (longest_run + 1)
    pad = " " if longest_run else ""
    return f"{fence}{pad}{line}{pad}{fence}"
