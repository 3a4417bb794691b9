"""A timeline as a pull request's comment. Everybody's words go through `inert`."""

from __future__ import annotations

import html
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from prov.privacy import context_parts
from prov.query import commit_messages, reason_words
from prov.query.answers import ReasonJson, WordsJson
from prov.query.wording import count, day, dotted, line_range, unusual_evidence
from prov.review import inert
from prov.review.answers import PromptFileJson, TimelineJson, TimelinePromptJson, TotalsJson, UnrecordedJson, by_status
from prov.review.deleting_turns import DeletedFile, DeletingTurn, deleting_turns

MARK = "<!-- prov: prompts -->"
LIMIT = 65_536  # GitHub counts characters; counting bytes is on the safe side of every way to do that
_SMALLEST_ENTRY = 100  # bytes, roughly, so that no more entries are tried than could ever fit
_OPEN = 12  # prompts in view; in a longer timeline, those with fewer lines are folded
_OPEN_DELETIONS = 3
_FEWEST_FOLDED = 4  # fewer would save no room
_RANGES = 6  # of one file
_REASON_ROWS = 4  # more than the longest passage takes
_DELETION_REASONS = 2  # of a prompt that is listed already
_TITLE_LENGTH = 100
_PATH_LENGTH = 200
_MESSAGES = 10  # of commits


class _Room(NamedTuple):
    """How many rows, reasons or files each part of an entry may take."""

    prompt: int
    context: int
    reasons: int
    files: int


class _Listed(NamedTuple):
    """The prompts that a comment has listed for what they wrote."""

    numbers: Mapping[str, int]  # by turn
    text: str


_LEAST_ROOM = _Room(prompt=3, context=2, reasons=1, files=1)
_ROOMS = (
    _Room(prompt=8, context=6, reasons=3, files=8),
    _Room(prompt=6, context=4, reasons=2, files=5),
    _Room(prompt=4, context=4, reasons=1, files=3),
    _LEAST_ROOM,
)


def render(timeline: TimelineJson) -> str:
    """Too long a timeline gives up detail first, and then the prompts with the fewest lines."""
    deleting = deleting_turns(timeline["removals"])
    ranked = _ranked(timeline, deleting)
    for room, most in _ever_shorter(len(ranked)):
        text = "\n\n".join(_blocks(timeline, deleting, set(ranked[:most]), room, len(ranked) - most)) + "\n"
        if len(text.encode()) <= LIMIT:
            break
    return text


def _ranked(timeline: TimelineJson, deleting: Mapping[str, DeletingTurn]) -> list[str]:
    """The turns, by how many lines they wrote or deleted. Those from before the change come last."""
    sizes = Counter({turn: each.lines for turn, each in deleting.items()})
    earlier = set()
    for entry in [*timeline["prompts"], *timeline["superseded"]]:
        sizes[entry["turn"]] += entry["lines"]
        if entry["earlier"] and entry["turn"] not in deleting:
            earlier.add(entry["turn"])
    return sorted(sizes, key=lambda turn: (turn in earlier, -sizes[turn]))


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


def _blocks(
    timeline: TimelineJson, deleting: Mapping[str, DeletingTurn], kept: set[str], room: _Room, left_out: int
) -> Iterator[str]:
    """The comment's paragraphs, with only the `kept` turns."""
    yield f"{MARK}\n## Prompts behind this change"
    yield _summary(timeline)
    if not timeline["prompts"] and not deleting:
        yield "No shared prompt wrote any of these lines."
    own = [entry for entry in timeline["prompts"] if not entry["earlier"]]
    earlier = [entry for entry in timeline["prompts"] if entry["earlier"]]
    own_blocks = list(_own_prompts(own, kept, room, timeline["blob_url"]))
    yield from own_blocks
    listed = _Listed({entry["turn"]: number for number, entry in enumerate(own, 1)}, html.unescape("".join(own_blocks)))
    yield from _deletions([turn for name, turn in deleting.items() if name in kept], listed, room)
    yield from _other_prompts(timeline["superseded"], kept, "that later work superseded")
    yield from _other_prompts(earlier, kept, "from before this change, which moves or edits those lines")
    yield from _messages(timeline["unrecorded"], room)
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


def _deletions(turns: list[DeletingTurn], listed: _Listed, room: _Room) -> Iterator[str]:
    """Those that deleted most come first."""
    if not turns:
        return
    largest_first = sorted(turns, key=lambda turn: -turn.lines)
    in_view = _OPEN_DELETIONS if len(turns) >= _OPEN_DELETIONS + _FEWEST_FOLDED else len(turns)
    yield "### Deleted"
    for turn in largest_first[:in_view]:
        yield _deletion(turn, listed, room)
    smaller = [_deletion(turn, listed, _LEAST_ROOM) for turn in largest_first[in_view:]]
    yield from _folded(count(len(smaller), "smaller deletion"), smaller)


def _deletion(turn: DeletingTurn, listed: _Listed, room: _Room) -> str:
    origin = turn.origin
    size = f"**{count(turn.lines, 'line')}**"
    if number := listed.numbers.get(origin["turn"]):
        reasons = reason_words.not_in(listed.text, origin["reasons"])[: min(room.reasons, _DELETION_REASONS)]
        blocks = [f"{size} by prompt {number}, {inert.code(reason_words.title_of(origin), _TITLE_LENGTH)}"]
        blocks += _reasons(reasons, origin["turn"])
    else:
        facts = _made(origin["agent"], [origin["model"] or ""], origin["timestamp"], origin["evidence"])
        blocks = [dotted(size, facts), *_words(origin, room)]
    return "\n\n".join([*blocks, _list([_deleted_file(file) for file in turn.files], room.files)])


def _deleted_file(file: DeletedFile) -> str:
    return f"{inert.code(file.path, _PATH_LENGTH)} {'is gone' if file.whole_file else _ranges(file.ranges)}"


def _messages(unrecorded: Sequence[UnrecordedJson], room: _Room) -> list[str]:
    """For lines that no prompt wrote, what their commits' messages say."""
    telling = [each for each in unrecorded if commit_messages.explanation(each["commit_message"])][:_MESSAGES]
    blocks = []
    for each in telling:
        message = each["commit_message"]
        text = f"{commit_messages.subject(message)}\n{commit_messages.explanation(message)}"
        blocks.append(
            f"{count(each['lines'], 'line')} in {each['commit'][:8]}\n\n{inert.pre(inert.wrapped(text, room.prompt))}"
        )
    return _folded(f"{count(len(blocks), 'commit message')}, for lines that no shared prompt wrote", blocks)


def _entry(entry: TimelinePromptJson, room: _Room, blob_url: str | None) -> str:
    blocks = [_facts(entry), *_words(entry, room)]
    if entry["files"]:
        largest_first = sorted(entry["files"], key=lambda file: -file["lines"])
        blocks.append(_list([_file(file, blob_url) for file in largest_first], room.files))
    return "\n\n".join(blocks)


def _words(words: WordsJson, room: _Room) -> Iterator[str]:
    """The title, the prompt, the reasons, and what is still untold of the context."""
    if title := reason_words.extra_title(words):
        yield f"**{inert.code(title, _TITLE_LENGTH)}**"
    asked = inert.wrapped("\n\nThen: ".join([words["prompt"] or "", *words["also"]]).strip(), room.prompt)
    why_missing = "redacted" if words["removed"] == "redacted" else "not recorded"
    yield inert.pre(asked) if asked else f"*The prompt was {why_missing}.*"
    reasons = reason_words.not_in("".join(asked), words["reasons"])[: room.reasons]
    yield from _reasons(reasons, words["turn"])
    if untold := reason_words.untold_context(words, reasons):
        yield _context("\n\n".join(untold), room.context)
    if lack := reason_words.lack(words):
        yield f"*{lack}*"


def _reasons(reasons: Sequence[ReasonJson], turn: str) -> list[str]:
    texts = [reason_words.spoken(reason, turn) for reason in reasons]
    rows = [row for text in texts for row in inert.wrapped(text, _REASON_ROWS, indent="  ")]
    return [f"Why:\n\n{inert.pre(rows)}"] if rows else []


def _facts(entry: TimelinePromptJson) -> str:
    size = _size(entry["lines"], entry["written"])
    if entry["edited"]:
        size += f", {entry['edited']:,} edited"
    return dotted(size, _made(entry["agent"], entry["models"], entry["timestamp"], entry["evidence"]))


def _made(agent: str, models: Sequence[str], timestamp: str | None, evidence: str) -> str:
    makers = [inert.code(name, 40) for name in (agent, *models[:2]) if name.strip()]
    return dotted(" ".join(makers), day(timestamp), unusual_evidence(evidence))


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
    rows = [row for half in halves for row in inert.wrapped(half, most_rows // len(halves))]
    return f"<blockquote>\n\n{inert.pre(rows)}\n\n</blockquote>"


def _list(files: Sequence[str], most: int) -> str:
    items = [f"- {file}" for file in files[:most]]
    if len(files) > most:
        items.append(f"- and {count(len(files) - most, 'more file')}")
    return "\n".join(items)


def _file(file: PromptFileJson, blob_url: str | None) -> str:
    """Its name, linked to its longest range, and its first ranges."""
    name = inert.code(file["path"], _PATH_LENGTH)
    if blob_url:
        first, last = max(file["ranges"], key=lambda ends: ends[1] - ends[0])
        name = f"[{name}]({blob_url}/{quote(os.fsencode(file['path']))}#L{first}-L{last})"
    return f"{name} {_ranges(file['ranges'])}"


def _ranges(ranges: Sequence[Sequence[int]]) -> str:
    shown = [line_range(first, last) for first, last in ranges[:_RANGES]]
    if len(ranges) > _RANGES:
        shown.append("…")
    return ", ".join(shown)
