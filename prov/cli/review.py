"""The screen of `prov show`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli import log_words, output, spent
from prov.cli.output import field, paint, short
from prov.query import commit_messages, reason_words, wording
from prov.query.answers import ReasonJson, WordsJson
from prov.query.wording import count
from prov.review.answers import PromptJson, SummaryJson, TotalsJson, by_status
from prov.review.deleting_turns import DeletingTurn, deleting_turns

# What is shown of each prompt without --full.
_PROMPT_ROWS = 5
_MESSAGE_ROWS = 16  # of a commit with lines that nothing else explains
_OTHER_ROWS = 4
_RANGE_ROWS = 2
_FILES = 8
_LATER_REASONS = 2  # of a turn that has had its say


def commit(summary: SummaryJson, *, full: bool) -> Iterator[str]:
    """A commit's own prompts, then those that only deleted, and then those of earlier commits."""
    yield from _heading(summary, full=full)
    deleting = deleting_turns(summary["removals"])
    if not summary["prompts"] and not deleting:
        yield ""
        yield _no_prompt(summary)
    for entry in summary["prompts"]:
        if not entry["earlier"]:
            yield ""
            yield from _own_prompt(entry, deleting.pop(entry["turn"], None), full=full)
            if summary["usage"]["turns"] > 1:
                yield from spent.brief(entry)
            yield from log_words.more(entry["turn"])
    for turn in deleting.values():
        yield ""
        yield from _deleting_prompt(turn, full=full)
    earlier = [entry for entry in summary["prompts"] if entry["earlier"]]
    if earlier:
        yield ""
        yield paint("From earlier commits, whose lines this one moves or edits", "yellow")
    for entry in earlier:
        yield ""
        yield from log_words.whole_fields([entry], entry["reasoning"]) if full else log_words.brief_fields([entry])
        yield from _agent(entry)
        yield from _written(entry, full=full)


def _heading(summary: SummaryJson, *, full: bool) -> Iterator[str]:
    totals = summary["totals"]
    is_explained = 0 < totals["total"] == totals["agent"] + totals["edited"]
    message_rows = _OTHER_ROWS if is_explained else _MESSAGE_ROWS
    yield paint(short(summary["commit"]), "yellow") + " " + paint(summary["subject"], "bold")
    yield from field("Author", f"{summary['author']} · {wording.local_timestamp(summary['timestamp'])}")
    if body := (commit_messages.body if full else commit_messages.explanation)(summary["commit_message"]):
        yield from field("Message", body, None if full else message_rows)
    yield from field("Change", _counts(totals))
    yield from spent.whole(summary)
    yield from output.link_fields([{"pull_request": summary["pull_request"], "issue": summary["issue"]}])


def _no_prompt(summary: SummaryJson) -> str:
    sentence = "No recorded prompt wrote any line of this commit."
    if len(summary["parents"]) <= 1:
        return sentence
    merge = short(summary["commit"])
    return f"{sentence} For what it merged: prov pr {merge}^..{merge}"


def _own_prompt(entry: PromptJson, deleting: DeletingTurn | None, *, full: bool) -> Iterator[str]:
    words = _words(entry, entry["reasoning"], None if full else _PROMPT_ROWS)
    yield from words
    yield from _agent(entry)
    yield from _written(entry, full=full)
    if deleting:
        yield from _deleted(deleting, full=full)
        untold = reason_words.not_in("".join(words), deleting.origin["reasons"])
        yield from _why(untold if full else untold[:_LATER_REASONS], entry["turn"])


def _deleting_prompt(turn: DeletingTurn, *, full: bool) -> Iterator[str]:
    origin = turn.origin
    yield from _words(origin, [origin["reasoning"]] if origin["reasoning"] else [], None if full else _PROMPT_ROWS)
    when = wording.local_timestamp(origin["timestamp"])
    evidence = wording.unusual_evidence(origin["evidence"])
    yield from field("Agent", wording.dotted(origin["agent"], origin["model"], when, evidence))
    yield from _deleted(turn, full=full)
    yield from log_words.more(origin["turn"])


def _written(entry: PromptJson, *, full: bool) -> Iterator[str]:
    """How many lines a prompt wrote, and where."""
    size = count(entry["lines"], "line")
    yield from field("Wrote", f"{size}, {entry['edited']:,} edited since" if entry["edited"] else size)
    places = [f"{file['path']}:{_ranges(file['ranges'])}" for file in entry["files"]]
    yield from _places(places, "cyan", full=full)


def _deleted(turn: DeletingTurn, *, full: bool) -> Iterator[str]:
    yield from field("Deleted", count(turn.lines, "line"))
    places = [
        f"{file.path} (the file is gone)" if file.whole_file else f"{file.path}:{_ranges(file.ranges)}"
        for file in turn.files
    ]
    yield from _places(places, "red", full=full)


def _places(places: Sequence[str], style: str, *, full: bool) -> Iterator[str]:
    shown = places if full else places[:_FILES]
    for place in shown:
        yield from field("", place, None if full else _RANGE_ROWS, style)
    if hidden := len(places) - len(shown):
        yield from field("", f"… and {count(hidden, 'more file')}", style="dim")


def _words(words: WordsJson, reasonings: Sequence[str], prompt_rows: int | None) -> list[str]:
    """With None, nothing is cut, and what the agent said just before its calls comes last."""
    if prompt_rows is None:
        return log_words.whole_fields([words], reasonings)
    return log_words.short_fields([words], prompt_rows)


def _why(reasons: Sequence[ReasonJson], turn: str) -> Iterator[str]:
    return output.labelled_once("Why", [reason_words.spoken(reason, turn) for reason in reasons])


def _agent(entry: PromptJson) -> Iterator[str]:
    models = ", ".join(entry["models"])
    when = wording.local_timestamp(entry["timestamp"])
    yield from field("Agent", wording.dotted(entry["agent"], models, when, wording.unusual_evidence(entry["evidence"])))


def _counts(totals: TotalsJson) -> str:
    shares = ", ".join(f"{lines:,} {status}" for status, lines in by_status(totals).items() if lines)
    return f"{count(totals['total'], 'line')} added: {shares}" if shares else "no lines added"


def _ranges(ranges: Sequence[Sequence[int]]) -> str:
    return ", ".join(wording.line_range(first, last) for first, last in ranges)
