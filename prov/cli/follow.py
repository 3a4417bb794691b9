"""The screens of `prov show TURN` and `prov show SESSION`."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence

from prov.cli import log_words, output, spent
from prov.cli.output import field, paint, short
from prov.query import reason_words, wording
from prov.query.follow import words
from prov.query.follow.answers import (
    AliveFileJson,
    ChangedFileJson,
    OutcomeJson,
    SessionAnswerJson,
    TurnAnswerJson,
    TurnCommitJson,
    TurnHeadingJson,
    TurnJson,
)
from prov.query.wording import count, short_turn

# What is shown without --full.
_PROMPT_ROWS = 12
_REPLY_ROWS = 12
_ITEMS = 8  # commits or files
_RANGES = 8  # of one file, if they fit on a row
_COMMITS_IN_BRIEF = 2
_SHORTEST_SUBJECT = 30  # columns


def turn(answer: TurnAnswerJson, *, full: bool) -> Iterator[str]:
    """Its words, what came of it, and the way on."""
    yield paint(f"turn {short_turn(answer['turn'])}", "yellow")
    yield from field("Agent", wording.dotted(answer["agent"] or "not recorded", ", ".join(answer["models"])))
    when = wording.local_timestamp(answer["timestamp"]) or "not recorded"
    branch = f"on {answer['branch']}" if answer["branch"] else ""
    yield from field("When", wording.dotted(when, branch, wording.EVIDENCE.get(answer["evidence"] or "")))
    if answer["private"]:
        yield from field("Private", "This turn stays on this machine.", style="red")
    if answer["partial"]:
        yield from field("Partial", words.PARTIAL_TURN, style="dim")
    yield ""
    yield from _words(answer, full=full)
    yield ""
    yield from _outcome(answer, full=full)
    yield from spent.whole(answer)
    yield ""
    yield from _neighbour("Before", answer["previous"])
    yield from _neighbour("After", answer["next"])
    if answer["session"]:
        yield from output.command_field("More", f"prov show {shlex.quote(answer['session'])}")
    yield from output.command_field("Resume", answer["resume"])


def session(answer: SessionAnswerJson, *, full: bool) -> Iterator[str]:
    """A list of its turns, and what came of them all."""
    turns = answer["turns"]
    yield paint(f"conversation {answer['session']}", "yellow")
    if answer["title"]:
        yield from field("Title", answer["title"], style="bold")
    models = dict.fromkeys(model for each in turns for model in each["models"])
    yield from field("Agent", wording.dotted(answer["agent"] or "not recorded", ", ".join(models)))
    span = wording.time_span(turns[0]["timestamp"], turns[-1]["timestamp"])
    yield from field("Turns", f"{len(turns):,}, {span}" if span else f"{len(turns):,}")
    if answer["partial"]:
        yield from field("Partial", words.PARTIAL_SESSION, style="dim")
    yield ""
    if full:
        yield from output.separated(map(_whole_turn, turns))
    else:
        yield from _turns_in_brief(turns)
    yield ""
    yield from _outcome(answer, full=full)
    yield from spent.whole(answer)
    yield ""
    yield paint("`prov show ID` opens a turn or a commit.", "dim")
    yield from output.command_field("Resume", answer["resume"])


def _words(turn: TurnJson, *, full: bool) -> Iterator[str]:
    """A turn that changed nothing has nothing to explain, so it gets no row that says "Why"."""
    if words.is_only_quoted(turn):
        yield from output.labelled_once("Quoted", [reason_words.spoken(each, turn["turn"]) for each in turn["reasons"]])
    elif full:
        yield from log_words.whole_fields([turn], ()) if turn["files"] else log_words.asked(turn, None)
        for message in turn["messages"]:
            whose = f"(subagent {message['subagent']}) " if message["subagent"] else ""
            yield from log_words.message(message["kind"], whose + message["text"])
    else:
        reply = list(field("Reply", turn["reply"], _REPLY_ROWS)) if turn["reply"] else []
        if turn["files"]:
            yield from log_words.short_fields([turn], _PROMPT_ROWS, elsewhere=reply)
        else:
            yield from log_words.asked(turn, _PROMPT_ROWS)
        yield from reply


def _whole_turn(turn: TurnJson) -> Iterator[str]:
    yield paint(f"turn {short_turn(turn['turn'])}", "yellow") + paint(
        f"  {wording.local_timestamp(turn['timestamp'])}", "dim"
    )
    yield from _words(turn, full=True)
    if outcome := _outcome_in_brief(turn):
        yield from field("Outcome", outcome)
    yield from spent.brief(turn)


def _turns_in_brief(turns: Iterable[TurnJson]) -> Iterator[str]:
    """A "yes" has the title of the request that it follows, which a list need not repeat."""
    previous_title = None
    for turn in turns:
        repeats = turn["prompt"] and turn["title"] == previous_title
        yield from _turn_in_brief(turn, wording.prompt_of(turn) if repeats else reason_words.title_of(turn))
        previous_title = turn["title"]


def _turn_in_brief(turn: TurnJson, title: str) -> Iterator[str]:
    if words.is_only_quoted(turn):
        title = f"(quoted) {title}"
    style = "bold" if turn["files"] else ""
    name = paint(f"{short_turn(turn['turn']):{output.LABEL - 1}} ", "yellow")
    yield name + paint(output.cut(title, output.field_width()), style)
    if outcome := _outcome_in_brief(turn):
        yield from field("", outcome, style="dim")


def _outcome_in_brief(turn: TurnJson) -> str:
    """Such as `wrote 40 lines, 31 alive · deleted 3 lines · 4f2a91c0`."""
    commits = wording.some([short(commit["id"]) for commit in turn["commits"]], _COMMITS_IN_BRIEF)
    return wording.dotted("private" if turn["private"] else "", words.work(turn), commits)


def _outcome(outcome: OutcomeJson, *, full: bool) -> Iterator[str]:
    if not outcome["files"]:
        yield from field("Changed", "No line is recorded as its work.")
        return
    commits = [_commit(commit, full=full) for commit in outcome["commits"]] or ["none here"]
    yield from _listed("Commits", commits, "commit", full=full)
    largest_first = sorted(outcome["files"], key=lambda file: -file["written"] - file["deleted"])
    yield from _listed("Changed", [_changed(file) for file in largest_first], "file", full=full)
    if outcome["totals"]["written"]:
        yield from field("Alive", words.alive(outcome["totals"], outcome["commits"]))
        most_first = sorted(outcome["alive"], key=lambda file: -file["lines"])
        yield from _listed("", [_place(file, full=full) for file in most_first], "file", full=full, style="cyan")
    if outcome["shallow"]:
        yield from field("", words.SHALLOW, style="dim")


def _listed(label: str, items: Sequence[str], noun: str, *, full: bool, style: str = "") -> Iterator[str]:
    fits = len(items) <= _ITEMS + 1  # the notice would take that one more row
    shown = items if full or fits else items[:_ITEMS]
    for item in shown:
        yield from field(label, item, style=style)
        label = ""
    if hidden := len(items) - len(shown):
        yield from field("", f"… and {count(hidden, f'more {noun}')}", style="dim")


def _commit(commit: TurnCommitJson, *, full: bool) -> str:
    about = ", ".join(filter(None, [commit["author"], words.REACH[commit["reach"]]]))
    name = short(commit["id"])
    room = max(output.field_width() - len(f"{name}  ({about})"), _SHORTEST_SUBJECT)
    return f"{name} {commit['subject'] if full else output.cut(commit['subject'], room)} ({about})"


def _changed(file: ChangedFileJson) -> str:
    counts = [f"{sign}{lines:,}" for sign, lines in (("+", file["written"]), ("-", file["deleted"])) if lines]
    return " ".join([file["path"], *counts])


def _place(file: AliveFileJson, *, full: bool) -> str:
    ranges = [wording.line_range(first, last) for first, last in file["ranges"]]
    shown = len(ranges) if full else _RANGES
    while not full and shown > 1 and len(file["path"]) + len(wording.some(ranges, shown)) >= output.field_width():
        shown -= 1
    return f"{file['path']}:{wording.some(ranges, shown)}"


def _neighbour(label: str, turn: TurnHeadingJson | None) -> Iterator[str]:
    if turn:
        yield from field(label, output.cut(f"{short_turn(turn['turn'])} {turn['title'] or ''}", output.field_width()))
