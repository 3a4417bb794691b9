"""The screen of `prov pr`: the comment's brief and timeline, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli import log_words, output
from prov.cli.output import field, paint, short
from prov.query import commit_messages, reason_words, usage
from prov.query.wording import count, dotted, line_range, prompt_of
from prov.review import outline, spending
from prov.review.answers import PlaceJson, TimelineJson
from prov.review.outline import Name, Point, Quoted
from prov.review.steps import Lines, Step, earlier_titles, steps

_PROMPT_ROWS = 5
_RANGE_ROWS = 2
_REASONS = 3
_FILES = 6
_EARLIER = 5  # prompts
_MESSAGES = 10  # of commits
_MESSAGE_ROWS = 8
_BULLET = "  • "


def screen(timeline: TimelineJson, *, full: bool) -> Iterator[str]:
    blocks = [list(_heading(timeline))]
    for heading, points in outline.sections(timeline):
        blocks.append([paint(heading, "yellow"), *(row for point in points for row in _point(point, timeline["head"]))])
    if every_step := steps(timeline):
        blocks.append([paint(f"Timeline of {count(len(every_step), 'prompt')}", "yellow")])
    blocks += [list(_step(step, full=full)) for step in every_step]
    blocks += [list(_earlier(timeline, full=full)), list(_messages(timeline, full=full))]
    return output.separated(filter(None, blocks))


def _heading(timeline: TimelineJson) -> Iterator[str]:
    yield paint(f"{short(timeline['base'] or '')}..{short(timeline['head'])}", "yellow")
    yield from field("Change", outline.size(timeline))
    if lack := outline.lack(timeline):
        yield from field("", lack)
    else:
        yield from output.labelled_once(
            "Tokens", filter(None, [spending.words(timeline), usage.lead_up_words(timeline)])
        )


def _point(point: Point, head: str) -> Iterator[str]:
    rows = output.wrapped("".join(map(_part, point.parts)), output.width() - len(_BULLET))
    margin = " " * len(_BULLET)
    yield _BULLET + output.hanging(rows, len(_BULLET))
    if point.place:  # never wrapped, so that it can be copied
        yield margin + _place(point.place, head)


def _part(part: str | Quoted | Name) -> str:
    if isinstance(part, Quoted):
        return f"“{part.text}”"
    return part.text if isinstance(part, Name) else part


def _place(place: PlaceJson, head: str) -> str:
    text = paint(f"{place['path']}:{line_range(place['start'], place['end'])}", "cyan")
    return text if place["commit"] == head else text + paint(f" in {short(place['commit'])}", "dim")


def _step(step: Step, *, full: bool) -> Iterator[str]:
    words = step.words
    rows = None if full else _PROMPT_ROWS
    said = list(field("Commit" if step.is_titled_by_commit else "Plan", step.title, style="bold")) if step.title else []
    if step.repeats:
        said += field("Prompt", f"The same request as in {step.repeats}.")
    if step.asked or not words["prompt"]:
        said += field(
            "" if step.title else "Prompt", step.asked or prompt_of(words), rows, "" if step.title else "bold"
        )
    if step.proposal:
        said += field("Proposed", step.proposal, rows)
    said += output.labelled_once("Then", filter(None, [step.answer, *words["also"]]), rows)
    reasons = reason_words.not_in("".join(said), step.reasons)[: None if full else _REASONS]
    yield from field(f"{step.number}.", step.facts, style="dim")
    yield from said
    yield from output.labelled_once("Why", [reason_words.spoken(reason, words["turn"]) for reason in reasons])
    yield from field("Agent", dotted(*step.makers))
    if step.spent:
        yield from field("Tokens", step.spent)
    yield from _files("Wrote", step.wrote, "cyan", full=full)
    yield from _files("Deleted", step.deleted, "red", full=full)
    yield from log_words.more(words["turn"])


def _files(label: str, files: Sequence[Lines], style: str, *, full: bool) -> Iterator[str]:
    shown = files if full else files[:_FILES]
    for file in shown:
        ranges = ", ".join(line_range(first, last) for first, last in file.ranges)
        text = f"{file.path} (the file is gone)" if file.is_gone else f"{file.path}:{ranges}"
        yield from field(label, text, None if full else _RANGE_ROWS, style)
        label = ""
    if hidden := {file.path for file in files} - {file.path for file in shown}:
        yield from field("", f"… and {count(len(hidden), 'more file')}", style="dim")


def _earlier(timeline: TimelineJson, *, full: bool) -> Iterator[str]:
    titled = list(earlier_titles(timeline["prompts"]).items())
    if titled:
        yield paint("From before this change, which moves or edits their lines", "yellow")
    for title, entry in titled if full else titled[:_EARLIER]:
        yield from field(count(entry["lines"], "line"), title)
    if len(titled) > _EARLIER and not full:
        yield from field("", f"… and {len(titled) - _EARLIER:,} more", style="dim")


def _messages(timeline: TimelineJson, *, full: bool) -> Iterator[str]:
    unrecorded = timeline["unrecorded"] if full else timeline["unrecorded"][:_MESSAGES]
    if unrecorded:
        yield paint("Commits with lines that no shared prompt wrote", "yellow")
    for each in unrecorded:
        message = each["commit_message"]
        yield from field(short(each["commit"]), f"{commit_messages.subject(message)} ({count(each['lines'], 'line')})")
        if explanation := commit_messages.explanation(message):
            yield from field("", explanation, None if full else _MESSAGE_ROWS, "dim")
