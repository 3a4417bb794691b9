"""The screens of `prov show` and `prov annotate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prov.cli import output
from prov.cli.output import field, paint, short
from prov.query import wording
from prov.query.wording import clip, count, prompt_of
from prov.review.answers import (
    CommitPromptJson,
    HunkJson,
    PromptFileJson,
    PromptJson,
    SummaryJson,
    TotalsJson,
    by_status,
)

# What is shown of each prompt without --full.
_PROMPT_ROWS = 8
_EARLIER_PROMPT_ROWS = 3
_HUNK_PROMPT_ROWS = 4
_OTHER_ROWS = 3
_RANGE_ROWS = 2
_FILES = 8


def commit(summary: SummaryJson, *, full: bool) -> Iterator[str]:
    """A commit's own prompts, and then those of earlier commits."""
    yield paint(short(summary["commit"]), "yellow") + " " + paint(summary["subject"], "bold")
    yield from field("Author", f"{summary['author']} · {wording.local_timestamp(summary['timestamp'])}")
    yield from field("Change", _counts(summary["totals"]))
    yield from output.link_fields([{"pull_request": summary["pull_request"], "issue": summary["issue"]}])
    if not summary["prompts"]:
        yield ""
        yield _no_prompt(summary)
    in_earlier = False
    for entry in summary["prompts"]:
        if entry["earlier"] and not in_earlier:
            in_earlier = True
            yield ""
            yield paint("From earlier commits, whose lines this one moves or edits", "yellow")
        yield ""
        yield from _commit_words(entry, full=full)
        yield from _agent(entry)
        yield from _written(entry, full=full)


def _no_prompt(summary: SummaryJson) -> str:
    sentence = "No recorded prompt wrote any line of this commit."
    if len(summary["parents"]) <= 1:
        return sentence
    merge = short(summary["commit"])
    return f"{sentence} For what it merged: prov pr {merge}^..{merge}"


def _commit_words(entry: CommitPromptJson, *, full: bool) -> Iterator[str]:
    if full:
        yield from _words(entry, None)
        for text in entry["reasoning"]:
            yield from field("Reasoning", text)
    elif entry["earlier"]:
        yield from _words(entry, _EARLIER_PROMPT_ROWS)
    else:
        yield from _words(entry, _PROMPT_ROWS)
        if entry["reasoning"]:
            yield from field("Reasoning", entry["reasoning"][0], _OTHER_ROWS)


def _written(entry: PromptJson, *, full: bool) -> Iterator[str]:
    """How many lines a prompt wrote, and where."""
    size = count(entry["lines"], "line")
    yield from field("Wrote", f"{size}, {entry['edited']:,} edited since" if entry["edited"] else size)
    shown = entry["files"] if full else entry["files"][:_FILES]
    for file in shown:
        yield from field("", f"{file['path']}:{_ranges(file)}", None if full else _RANGE_ROWS, "cyan")
    if hidden := len(entry["files"]) - len(shown):
        yield from field("", f"… and {count(hidden, 'more file')}", style="dim")


def hunks(found: Sequence[HunkJson], *, full: bool) -> Iterator[str]:
    """Each hunk of a diff with its prompts, under the name of its file."""
    seen_turns: set[str] = set()
    previous_file = None
    for hunk in found:
        file = (hunk["path"], hunk["commit"])
        if file != previous_file:
            if previous_file:
                yield ""
            where = f"  in {short(hunk['commit'])}" if hunk["commit"] else ""
            yield paint(hunk["path"], "yellow") + paint(where, "dim")
        previous_file = file
        yield from _hunk(hunk, seen_turns, full=full)


def _hunk(hunk: HunkJson, seen_turns: set[str], *, full: bool) -> Iterator[str]:
    """A prompt is printed once in full, and after that by its first line."""
    numbers, closing, _ = hunk["header"].partition(" @@")  # git adds the name of a function
    yield paint(numbers + closing, "cyan") + paint(f"  {_counts(hunk['totals'])}", "dim")
    if not hunk["found"]:
        yield from field("", "This repository does not have this version of the file; fetch its branch.")
    for entry in hunk["prompts"]:
        if entry["turn"] in seen_turns:
            yield from field("Prompt", clip(prompt_of(entry), output.field_width()))
        else:
            yield from _words(entry, None if full else _HUNK_PROMPT_ROWS)
            yield from _agent(entry)
        yield from field("Lines", _ranges(entry["files"][0]), None if full else _RANGE_ROWS)
        seen_turns.add(entry["turn"])


def _words(entry: PromptJson, prompt_rows: int | None) -> Iterator[str]:
    """What the person said, and its context. With None, nothing is cut."""
    yield from field("Prompt", prompt_of(entry), prompt_rows, "bold")
    for text in entry["also"]:
        yield from field("Then", text, prompt_rows, "bold")
    parts = wording.context_texts(entry["context"])
    yield from output.labelled_once("Context", parts, _OTHER_ROWS if prompt_rows else None)


def _agent(entry: PromptJson) -> Iterator[str]:
    models = ", ".join(entry["models"])
    when = wording.local_timestamp(entry["timestamp"])
    yield from field("Agent", wording.dotted(entry["agent"], models, when, wording.unusual_evidence(entry["evidence"])))


def _counts(totals: TotalsJson) -> str:
    shares = ", ".join(f"{lines:,} {status}" for status, lines in by_status(totals).items() if lines)
    return f"{count(totals['total'], 'line')} added: {shares}" if shares else "no lines added"


def _ranges(file: PromptFileJson) -> str:
    return ", ".join(wording.line_range(first, last) for first, last in file["ranges"])
