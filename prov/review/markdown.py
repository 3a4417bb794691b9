"""A branch as a pull request's comment: its brief in view, and its timeline in a fold.

Everybody's words go through `inert`.
"""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prov.query import commit_messages, reason_words, usage
from prov.query.wording import clip, count, dotted, line_range
from prov.review import inert, outline, spending
from prov.review.answers import PlaceJson, TimelineJson, UnrecordedJson
from prov.review.outline import Name, Point, Quoted, ShortPaths
from prov.review.places import place
from prov.review.steps import Lines, Step, earlier_titles, steps

MARK = "<!-- prov: prompts -->"
LIMIT = 65_536  # GitHub counts characters; counting bytes is on the safe side of every way to do that
_BREAK = "\n\n"
_QUOTE_LENGTH = 300  # characters; more than the longest passage
_NAME_LENGTH = 60
_PATH_LENGTH = 200
_LONGEST_URL = 1000  # so that the brief fits, whatever the paths
_EARLIER = 5  # prompts
_MESSAGES = 10  # of commits


class _Room(NamedTuple):
    """How many rows, reasons, files or ranges each part of a step may take."""

    prompt: int
    reasons: int
    files: int
    ranges: int


_LEAST_ROOM = _Room(prompt=2, reasons=1, files=1, ranges=1)
_ROOMS = (_Room(prompt=6, reasons=3, files=4, ranges=3), _Room(prompt=4, reasons=2, files=3, ranges=1), _LEAST_ROOM)


def render(timeline: TimelineJson) -> str:
    """Too long a timeline gives up detail first, and then the prompts with the fewest lines."""
    largest_first = sorted(steps(timeline), key=lambda step: -step.size)
    comment = _Comment(timeline, _usual_makers(largest_first))
    total = len(largest_first)
    for room in _ROOMS:
        space = LIMIT - len(comment.text({}, total, room).encode())
        kept = {}
        for step in largest_first:
            block = comment.step(step, room)
            space -= len(block.encode()) + len(_BREAK)
            if space < 0:
                break
            kept[step.number] = block
        if len(kept) == total:
            break
    return comment.text(kept, total, room)


def _usual_makers(every_step: Sequence[Step]) -> list[str]:
    """The agent and models of most steps, which the timeline names once."""
    counts = Counter(tuple(step.makers) for step in every_step)
    return list(max(counts, key=counts.__getitem__, default=()))


class _Comment:
    def __init__(self, timeline: TimelineJson, usual_makers: list[str]) -> None:
        self._timeline = timeline
        self._usual_makers = usual_makers
        paths = [each["path"] for each in timeline["files"]] + [each["path"] for each in timeline["removals"]]
        self._short = ShortPaths(paths)

    def text(self, kept: Mapping[int, str], total: int, room: _Room) -> str:
        """`kept` has the texts of some of the `total` steps, by number."""
        folds = [*self._timeline_fold(kept, total), *_messages(self._timeline["unrecorded"], room)]
        return "\n".join([*self._in_view(), *folds]) + "\n"

    def _in_view(self) -> Iterator[str]:
        """Three rows, and those of the brief. Each of the two folds shows one more."""
        timeline = self._timeline
        yield MARK
        yield "### Prompts behind this change"
        sentences = [f"{outline.size(timeline)}, as of {timeline['head'][:8]}."]
        if lack := outline.lack(timeline):
            sentences.append(lack)
        elif spent := spending.words(timeline):
            sentences.append(f"Tokens: {spent}.")
        yield html.escape(" ".join(sentences))
        for heading, points in outline.sections(timeline):
            yield f"#### {heading}"
            yield from map(self._point, points)

    def _point(self, point: Point) -> str:
        text = "".join(map(_part, point.parts))
        return f"- {text} — {self._link(point.place)}" if point.place else f"- {text}"

    def _link(self, where: PlaceJson, *, with_path: bool = True) -> str:
        """Without an address, the path is given whole."""
        url = where["url"] if len(where["url"] or "") <= _LONGEST_URL else None
        label = line_range(where["start"], where["end"])
        if with_path:
            path = self._short(where["path"]) if url else where["path"]
            label = inert.code(f"{path[-_PATH_LENGTH:]}:{label}", 2 * _PATH_LENGTH)
        return f"[{label}]({url})" if url else label

    def _timeline_fold(self, kept: Mapping[int, str], total: int) -> list[str]:
        blocks = [f"By {_makers(self._usual_makers)}, unless a prompt names another."] if self._usual_makers else []
        blocks += [kept[number] for number in sorted(kept)]
        if left_out := total - len(kept):
            blocks.append(f"Left out to fit: the {count(left_out, 'prompt')} with the fewest lines.")
        blocks += self._earlier()
        if not blocks:
            return []
        if total and (lead_up := usage.lead_up_words(self._timeline)):
            blocks.append(f"Tokens: {spending.words(self._timeline) or 'not known'}, {lead_up}.")
        blocks.append("<sub>For any one line, run `prov log FILE:LINE`. `prov pr --json` has all of this.</sub>")
        return _fold(f"Timeline of {count(total, 'prompt')}" if total else "Earlier prompts", blocks)

    def step(self, step: Step, room: _Room) -> str:
        makers = "" if step.makers == self._usual_makers else _makers(step.makers)
        blocks = [f"**{step.number}.** {dotted(step.facts, makers, step.spent)}", _title(step)]
        asked = inert.wrapped(step.asked, room.prompt)
        if asked:
            blocks.append(inert.pre(asked))
        items = list(_said(step, "".join(asked), room))
        if step.wrote:
            items.append(f"Wrote {self._files(step.wrote, room)}")
        if step.deleted:
            items.append(f"Deleted {self._files(step.deleted, room)}")
        return _BREAK.join(filter(None, [*blocks, "\n".join(f"- {item}" for item in items)]))

    def _files(self, files: Sequence[Lines], room: _Room) -> str:
        text = "; ".join(self._file(file, room) for file in files[: room.files])
        more = {file.path for file in files} - {file.path for file in files[: room.files]}
        return f"{text}; and {count(len(more), 'more file')}" if more else text

    def _file(self, file: Lines, room: _Room) -> str:
        """Its longest ranges."""
        ranges = sorted(sorted(file.ranges, key=lambda ends: ends[0] - ends[1])[: room.ranges])
        places = [place(self._timeline["blob_url"], file.commit, file.path, *ends) for ends in ranges]
        links = [self._link(each, with_path=each is places[0]) for each in places]
        if len(file.ranges) > len(ranges):
            links.append("…")
        return ", ".join(links) + (", which is gone" if file.is_gone else "")

    def _earlier(self) -> list[str]:
        earlier = [entry for entry in self._timeline["prompts"] if entry["earlier"]]
        if not earlier:
            return []
        items = []
        for title, entry in list(earlier_titles(earlier).items())[:_EARLIER]:
            file = max(entry["files"], key=lambda each: each["lines"])
            lines = Lines(self._timeline["head"], file["path"], file["ranges"], file["lines"])
            items.append(f"- {_quote(title)} ({count(entry['lines'], 'line')}) — {self._file(lines, _LEAST_ROOM)}")
        heading = f"It also moves or edits the lines of {count(len(earlier), 'prompt')} from before this change"
        ending = "." if not items else ":" if len(items) == len(earlier) else ", such as:"
        return ["\n".join([heading + ending, *items])]


def _part(part: str | Quoted | Name) -> str:
    if isinstance(part, Quoted):
        return f"“{inert.prose(part.text)}”"
    if isinstance(part, Name):
        return inert.code(part.text, _NAME_LENGTH)
    return part


def _makers(names: Sequence[str]) -> str:
    return " ".join(inert.code(name, 40) for name in names[:3])


def _quote(text: str) -> str:
    return _part(outline.quoted(clip(text, _QUOTE_LENGTH)))


def _title(step: Step) -> str:
    if step.repeats:
        return f"The same request as in {step.repeats}."
    if not step.words["prompt"]:
        return f"*The prompt was {'redacted' if step.words['removed'] == 'redacted' else 'not recorded'}.*"
    if not step.title:
        return ""
    return f"{'Commit' if step.is_titled_by_commit else 'Plan'}: **{_quote(step.title)}**"


def _said(step: Step, shown: str, room: _Room) -> Iterator[str]:
    """What the person said besides the request, and the reasons that are not `shown` yet."""
    reasons = reason_words.not_in(" ".join([shown, step.answer, *step.words["also"]]), step.reasons)[: room.reasons]
    if step.proposal and not any(reason["text"] in step.proposal for reason in reasons):
        yield f"The agent proposed: {_quote(step.proposal)}"
    if step.answer:
        yield f"The person said: {_quote(step.answer)}"
    for text in step.words["also"][: room.prompt]:
        yield f"Then: {_quote(text)}"
    for reason in reasons:
        yield f"{_quote(reason['text'])} ({inert.prose(reason_words.voice(reason, step.words['turn']))})"
    if not step.reasons and (lack := reason_words.lack(step.words)):
        yield f"*{lack}*"


def _messages(unrecorded: Sequence[UnrecordedJson], room: _Room) -> list[str]:
    """For lines that no prompt wrote, what their commits' messages say."""
    telling = [each for each in unrecorded if commit_messages.explanation(each["commit_message"])][:_MESSAGES]
    blocks = []
    for each in telling:
        message = each["commit_message"]
        rows = inert.wrapped(f"{commit_messages.subject(message)}\n{commit_messages.explanation(message)}", room.prompt)
        blocks.append(f"{count(each['lines'], 'line')} in {each['commit'][:8]}\n\n{inert.pre(rows)}")
    return _fold(f"{count(len(blocks), 'commit message')}, for lines that no shared prompt wrote", blocks)


def _fold(summary: str, blocks: Sequence[str]) -> list[str]:
    return [_BREAK.join([f"<details><summary>{summary}</summary>", *blocks, "</details>"])] if blocks else []
