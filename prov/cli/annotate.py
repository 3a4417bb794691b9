"""The screen of `prov annotate`: the diff as it came, with each hunk's reasons above it and a mark beside each line."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from prov.cli import log_words, output
from prov.cli.output import field, paint, short
from prov.encoding import decode_line
from prov.query import commit_messages, reason_words, wording
from prov.query.answers import ReasonJson, Status, WordsJson
from prov.review.answers import HunkJson
from prov.review.branch import numbers_of
from prov.review.patch import Annotated, AnnotatedHunk
from prov.review.requests import only_accepts

_PROMPT_ROWS = 4
_MESSAGE_ROWS = 8
_REASONS = 3  # of one turn, for one hunk
_MARK = 5  # columns; a line's number has the rest of a label's
_TAB_SIZE = 4
_SIGN_STYLES = {"+": "green", "-": "red"}
_MARKS = {Status.HUMAN: "human", Status.UNKNOWN: "?"}
_KEY = "[1] prompt 1 wrote or deleted it · [1]* edited since · human · ? no record"
_NOT_FOUND = "This repository does not have this version of the file; fetch its branch."


def screen(diff: Annotated, *, full: bool) -> Iterator[str]:
    notes = _Notes(full=full)
    yield paint(_KEY, "dim") if diff.hunks else "The diff has no hunks."
    position = 0
    for hunk in diff.hunks:
        yield from _other_rows(diff.rows[position : hunk.row])
        yield paint(_readable(diff.rows[hunk.row]), "cyan")
        yield from notes.of(hunk.answer)
        yield from _code(hunk, notes.marks)
        position = hunk.row + 1 + len(hunk.lines)
    yield from _other_rows(diff.rows[position:])


def _readable(row: str) -> str:
    return decode_line(os.fsencode(row)).expandtabs(_TAB_SIZE)


def _other_rows(rows: Sequence[str]) -> Iterator[str]:
    """Commits' messages and files' headers, which alone tell of a new mode, a rename or a binary file."""
    for row in rows:
        if row.startswith("diff "):
            yield ""
        yield paint(_readable(row), "yellow" if row.startswith(("diff ", "commit ")) else "")


def _code(hunk: AnnotatedHunk, marks: dict[str, str]) -> Iterator[str]:
    """A deleted line has its old number, and any other its new one."""
    deleted = {
        number: marks[each["origin"]["turn"]] if each["origin"] else _MARKS[Status.UNKNOWN]
        for each in hunk.answer["deleted"]
        for number in numbers_of(each["ranges"])
    }
    for line in hunk.lines:
        if line.turn is not None:
            mark = marks[line.turn] + "*" * (line.status is Status.EDITED)
        elif line.status:
            mark = _MARKS[line.status]
        else:
            mark = deleted.get(line.number, "") if line.sign == "-" else ""
        gutter = f"{mark:{_MARK}}{line.number or '':{output.LABEL - _MARK - 1}} "
        yield paint(gutter, "dim") + paint(line.sign + _readable(line.text), _SIGN_STYLES.get(line.sign, ""))


class _Notes:
    """What stands above each hunk. What an earlier hunk has told of a turn or a commit is not said again."""

    def __init__(self, *, full: bool) -> None:
        self.marks: dict[str, str] = {}  # by turn
        self._full = full
        self._told: dict[str, str] = {}  # by turn or commit

    def of(self, hunk: HunkJson) -> Iterator[str]:
        if not hunk["found"]:
            yield from field("", _NOT_FOUND)
        turns: dict[str, tuple[WordsJson, str]] = {}
        reasons: dict[str, list[list[ReasonJson]]] = {}
        messages = {each["commit"]: each["commit_message"] for each in hunk["unrecorded"]}
        for entry in hunk["prompts"]:
            turns[entry["turn"]] = entry, _maker(entry["agent"], entry["models"], entry["timestamp"], entry["evidence"])
            reasons[entry["turn"]] = [entry["reasons"]]
        for each in hunk["deleted"]:
            if origin := each["origin"]:
                maker = _maker(origin["agent"], [origin["model"] or ""], origin["timestamp"], origin["evidence"])
                turns.setdefault(origin["turn"], (origin, maker))
                reasons.setdefault(origin["turn"], []).append(origin["reasons"])
            else:
                messages[each["commit"] or ""] = each["commit_message"] or ""
        for turn, (words, maker) in turns.items():
            rows = list(self._turn(words, maker, reason_words.merged(reasons[turn])))
            self._told[turn] = self._told.get(turn, "") + "".join(rows)
            yield from rows
        for commit, message in messages.items():
            yield from self._commit(commit, message)
            self._told[commit] = message

    def _turn(self, words: WordsJson, maker: str, reasons: list[ReasonJson]) -> Iterator[str]:
        turn = words["turn"]
        mark = self.marks.setdefault(turn, f"[{len(self.marks) + 1}]")
        if turn in self._told:
            rows = list(field(mark, output.cut(reason_words.title_of(words), output.field_width()), style="bold"))
            yield from rows
            yield from self._why(reason_words.not_in(self._told[turn] + "".join(rows), reasons), turn)
            return
        rows = list(field(mark, maker, style="dim"))
        rows += log_words.asked(words, None if self._full else _PROMPT_ROWS)
        yield from rows
        yield from self._why(reason_words.not_in("".join(rows), reasons), turn)
        if not reasons and (lack := reason_words.lack(words)):
            yield from field("Why", lack, style="dim")
        if self._full or only_accepts(words["prompt"] or ""):
            context = reason_words.untold_context(words, reasons)
            yield from output.labelled_once("Context", context, None if self._full else _PROMPT_ROWS)
        yield from log_words.more(turn)

    def _why(self, reasons: list[ReasonJson], turn: str) -> Iterator[str]:
        shown = reasons if self._full else reasons[:_REASONS]
        return output.labelled_once("Why", [reason_words.spoken(reason, turn) for reason in shown])

    def _commit(self, commit: str, message: str) -> Iterator[str]:
        yield from field("Commit", f"{short(commit)} {commit_messages.subject(message)}", 2, "bold")
        explanation = commit_messages.explanation(message)
        if explanation and commit not in self._told:
            yield from field("", explanation, None if self._full else _MESSAGE_ROWS)


def _maker(agent: str, models: Sequence[str], timestamp: str | None, evidence: str) -> str:
    when = wording.local_timestamp(timestamp)
    return wording.dotted(agent, ", ".join(models), when, wording.unusual_evidence(evidence))
