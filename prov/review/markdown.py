"""A timeline as a pull request's comment.

Nobody's words are ever read as Markdown here. They stand, escaped, in `<pre>` or in code spans, where GitHub makes no
mention, reference, link or image of them. Bots read a comment's source, so `@name` and `/command` are hidden there too.
"""

from __future__ import annotations

import html
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import quote

from prov.privacy import context_parts
from prov.review.changes import STATUSES

MARK = "<!-- prov: prompts -->"
LIMIT = 65_536  # GitHub counts characters; counting bytes is on the safe side of every way to do that
_COLUMNS = 100
_OPEN = 12  # prompts in view; in a longer timeline, those with fewer lines are folded
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_Json = Mapping[str, Any]


class _Room(NamedTuple):
    """How many rows or files each part of an entry may take."""

    prompt: int
    context: int
    reasoning: int
    files: int


_ROOMS = (_Room(12, 6, 10, 8), _Room(8, 4, 4, 5), _Room(5, 4, 0, 3), _Room(3, 2, 0, 1))


def render(timeline: _Json) -> str:
    """Too long a timeline gives up detail first, and then the prompts with the fewest lines."""
    ranked = sorted(
        [*timeline["prompts"], *timeline["superseded"]], key=lambda entry: (entry["earlier"], -entry["lines"])
    )
    kept = min(len(ranked), LIMIT // 100)
    rooms = iter(_ROOMS)
    while True:
        room = next(rooms, None)
        kept = kept if room else kept * 9 // 10
        blocks = _blocks(timeline, {entry["turn"] for entry in ranked[:kept]}, room or _ROOMS[-1])
        if len((text := "\n\n".join(blocks) + "\n").encode()) <= LIMIT:
            return text


def shares(totals: Mapping[str, int]) -> str:
    return ", ".join(f"{percent(totals[name], totals['total'])} {name}" for name in STATUSES if totals[name])


def percent(part: int, whole: int) -> str:
    """Never 0% of something, nor 100% of less than all."""
    share = round(100 * part / (whole or 1))
    return "<1%" if part and not share else ">99%" if share == 100 and part < whole else f"{share}%"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _blocks(timeline: _Json, kept: set[str], room: _Room) -> Iterator[str]:
    totals, generated = timeline["totals"], timeline["generated"]
    yield f"{MARK}\n## Prompts behind this change"
    summary = f"**{_count(totals['total'], 'line')} added** in {_count(len(timeline['commits']), 'commit')}"
    summary += f": {html.escape(shares(totals))}." if totals["total"] else "."
    yield summary + (f" Not counted: {_count(len(generated), 'generated file')}." if generated else "")
    if not timeline["prompts"]:
        yield "No shared prompt wrote any of these lines."
    own = [entry for entry in timeline["prompts"] if not entry["earlier"]]
    live = [(number, entry) for number, entry in enumerate(own, 1) if entry["turn"] in kept]
    largest = sorted(live, key=lambda each: -each[1]["lines"])
    fold = _OPEN if len(live) > _OPEN + 3 else len(live)
    if fold < len(live):
        yield f"The {fold} largest of {_count(len(own), 'prompt')}, in the order they were given:"
    url, smaller = timeline["blob_url"], sorted(largest[fold:])
    yield from (_entry(f"**{n}.** ", entry, room, url) for n, entry in sorted(largest[:fold]))
    yield from _folded(
        _count(len(smaller), "smaller prompt"), [_entry(f"**{n}.** ", e, _ROOMS[-1], url) for n, e in smaller]
    )
    for others, title in (
        (timeline["superseded"], "{} that later work superseded"),
        (timeline["prompts"][len(own) :], "{} from before this change, which moves or edits those lines"),
    ):
        brief = [_entry("", entry, _ROOMS[-1], None) for entry in others if entry["turn"] in kept]
        yield from _folded(title.format(_count(len(brief), "prompt")), brief)
    if left := len(timeline["prompts"]) + len(timeline["superseded"]) - len(kept):
        yield f"Left out to fit: the {_count(left, 'prompt')} with the fewest lines. `prov pr --json` has all."
    yield f"<sub>As of {timeline['head'][:8]}. For any one line, run `prov log FILE:LINE`.</sub>"


def _folded(summary: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *blocks, "</details>"] if blocks else []


def _entry(label: str, entry: _Json, room: _Room, blob_url: str | None) -> str:
    lines, written = entry["lines"], entry["written"]
    size = _count(lines, "line") if lines == written else f"{lines:,} of {_count(written, 'line')} left"
    facts = [
        (size if written else "replaced before a commit") + (f", {entry['edited']:,} edited" * bool(entry["edited"])),
        " ".join(_code(name, 40) for name in (entry["agent"], *entry["models"][:2]) if name.strip()),
        (entry["timestamp"] or "")[:10],
        entry["evidence"] if entry["evidence"] != "recorded" else "",
    ]
    said = "\n\nThen: ".join([entry["prompt"] or "", *entry["also"]]).strip()
    blocks = [label + " · ".join(filter(None, facts))]
    if entry["context"]:
        first, *rest = context_parts.parse(entry["context"])
        before, proposal = context_parts.split_at(rest, context_parts.Heading.PROPOSAL)
        parts = [context_parts.join(half) for half in ([first, *before], proposal) if half]
        rows = [row for part in parts for row in _rows(part, room.context // len(parts))]
        blocks.append(f"<blockquote>\n\n{_pre(rows)}\n\n</blockquote>")
    absent = "redacted" if entry["removed"] == "redacted" else "not recorded"
    blocks.append(_pre(_rows(said, room.prompt)) if said else f"*The prompt was {absent}.*")
    largest = sorted(entry["files"], key=lambda file: -file["lines"])
    files = [f"- {_file(file, blob_url)}" for file in largest[: room.files]]
    files += [f"- and {_count(len(largest) - room.files, 'more file')}"] if len(largest) > room.files else []
    blocks += ["\n".join(files)] if files else []
    if room.reasoning and entry["reasoning"]:
        blocks += _folded("Reasoning", [_pre(_rows("\n".join(entry["reasoning"]), room.reasoning))])
    return "\n\n".join(blocks)


def _file(file: _Json, blob_url: str | None) -> str:
    spans = [str(first) if first == last else f"{first}-{last}" for first, last in file["ranges"]]
    name = _code(file["path"], 200)
    if blob_url:
        first, last = max(file["ranges"], key=lambda span: span[1] - span[0])
        name = f"[{name}]({blob_url}/{quote(os.fsencode(file['path']))}#L{first}-L{last})"
    return f"{name} {', '.join(spans[:6])}{', …' * (len(spans) > 6)}"


def _rows(text: str, most: int) -> list[str]:
    """Wrapped here, since GitHub does not wrap `<pre>`."""
    shown = text[: most * _COLUMNS * 4]
    lines = _UNSAFE.sub("\ufffd", shown.replace("\r\n", "\n")).expandtabs(4).split("\n")
    rows = list(
        islice((row for line in lines for row in textwrap.wrap(line, _COLUMNS, break_on_hyphens=False)), most + 1)
    )
    if rows and (len(rows) > most or len(shown) < len(text)):
        rows = rows[:most]
        rows[-1] += " …"
    return rows


def _pre(rows: list[str]) -> str:
    escaped = html.escape("\n".join(rows), quote=False)
    return (
        "<pre>" + re.sub(r"(?m)@|^/|``|!\[", lambda found: f"&#{ord(found[0][0])};{found[0][1:]}", escaped) + "</pre>"
    )


def _code(text: str, most: int) -> str:
    text = " ".join(_UNSAFE.sub("\ufffd", text[:most]).split()).replace("@", "@\u200b") or "\ufffd"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"
