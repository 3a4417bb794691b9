"""The screens of `prov show` and `prov annotate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli import log_words, output, spent
from prov.cli.output import field, paint, short
from prov.query import commit_messages, reason_words, wording
from prov.query.answers import ReasonJson, WordsJson
from prov.query.wording import clip, count
from prov.review.answers import HunkJson, PromptJson, SummaryJson, TotalsJson, UnrecordedJson, by_status
from prov.review.deleting_turns import DeletingTurn, deleting_turns

# What is shown of each prompt without --full.
_PROMPT_ROWS = 5
_HUNK_PROMPT_ROWS = 4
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


def hunks(found: Sequence[HunkJson], *, full: bool) -> Iterator[str]:
    """Each hunk of a diff with its prompts, under the name of its file."""
    told: dict[str, str] = {}
    previous_file = None
    for hunk in found:
        file = (hunk["path"], hunk["commit"])
        if file != previous_file:
            if previous_file:
                yield ""
            where = f"  in {short(hunk['commit'])}" if hunk["commit"] else ""
            yield paint(hunk["path"], "yellow") + paint(where, "dim")
        previous_file = file
        yield from _hunk(hunk, told, full=full)


def _hunk(hunk: HunkJson, told: dict[str, str], *, full: bool) -> Iterator[str]:
    """`told` has what earlier hunks have shown of each turn and commit, which is not said again."""
    numbers, closing, _ = hunk["header"].partition(" @@")  # git adds the name of a function
    yield paint(numbers + closing, "cyan") + paint(f"  {_counts(hunk['totals'])}", "dim")
    if not hunk["found"]:
        yield from field("", "This repository does not have this version of the file; fetch its branch.")
    for entry in hunk["prompts"]:
        turn = entry["turn"]
        if turn in told:
            rows = list(_prompt_again(entry, told[turn]))
        else:
            rows = [*_words(entry, [], None if full else _HUNK_PROMPT_ROWS), *_agent(entry)]
        told[turn] = told.get(turn, "") + "".join(rows)
        yield from rows
        yield from field("Lines", _ranges(entry["files"][0]["ranges"]), None if full else _RANGE_ROWS)
    for each in hunk["unrecorded"]:
        yield from _message(each, is_told=each["commit"] in told, full=full)
        told[each["commit"]] = each["commit_message"]


def _prompt_again(entry: PromptJson, told: str) -> Iterator[str]:
    """Its title, and those reasons for this hunk that are new."""
    label = "Title" if reason_words.extra_title(entry) else "Prompt"
    yield from field(label, clip(reason_words.title_of(entry), output.field_width()))
    untold = reason_words.not_in(told, entry["reasons"])
    if untold:
        yield from _why(untold, entry["turn"])
    else:
        yield from field("Why", "As above." if entry["reasons"] else reason_words.lack(entry), 1, "dim")


def _message(unrecorded: UnrecordedJson, *, is_told: bool, full: bool) -> Iterator[str]:
    message = unrecorded["commit_message"]
    yield from field("Commit", f"{short(unrecorded['commit'])} {commit_messages.subject(message)}", 2)
    explanation = commit_messages.explanation(message)
    if explanation and not is_told:
        yield from field("", explanation, None if full else _MESSAGE_ROWS)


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
