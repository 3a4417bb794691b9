"""The screens of `prov log`: an overview of a file's prompts, and the details of some lines."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from prov.cli import log_words, output
from prov.cli.output import field, paint, short
from prov.git.history import Commit
from prov.query import commit_messages, wording
from prov.query.describe import Status
from prov.query.engine import Engine, Line
from prov.query.resume import resume_command
from prov.query.why import Why
from prov.query.wording import clip, count, local_time, plain, prompt_of
from prov.reasons import titles

if TYPE_CHECKING:
    from prov.query.answers import DecisionJson, EditJson, LogLineJson, OriginJson, VersionJson

# Without --full, the details of one prompt should fit on a screen.
CODE_LINES = 8
_OTHER_ROWS = 5
_MESSAGE_ROWS = 16  # of a commit
_COMMITS = 4
_LINKS = 2

_NOTES = {"complete": "which prov watched", "partial": "which prov did not fully watch", "none": "which has no note"}


class _Group:
    """The lines of one turn; or, if no agent wrote them, those with one status and one declaration."""

    def __init__(self, first: LogLineJson) -> None:
        self.first = first
        self.origin = first["origin"]
        self.declared = first.get("declared")
        self.lines: list[Line] = []
        self.rows: list[LogLineJson] = []  # one for each line

    def ranges(self) -> str:
        return wording.ranges([line.number for line in self.lines])

    def origins(self) -> list[OriginJson]:
        """One for each of the turn's calls."""
        by_line = zip(self.lines, self.rows, strict=True)
        return list({line.origin.call: row["origin"] for line, row in by_line if row["origin"]}.values())

    def call_time(self, engine: Engine) -> float:
        return engine.call(self.lines[0].origin.call).time


def _groups(answer: Why) -> list[_Group]:
    """In the order of their first lines."""
    groups: dict[object, _Group] = {}
    for line, row in zip(answer.lines, answer.json["lines"], strict=True):
        key = row["origin"]["turn"] if row["origin"] else (row["status"], repr(row.get("declared")))
        if key not in groups:
            groups[key] = _Group(row)
        groups[key].lines.append(line)
        groups[key].rows.append(row)
    return list(groups.values())


def overview(engine: Engine, file: str, answer: Why) -> Iterator[str]:
    """The file's counts, what its commits declare, and then its prompts, newest first."""
    yield paint(file, "bold") + paint(f"  {_counts(answer.lines)}", "dim")
    groups = _groups(answer)
    prompted = [group for group in groups if group.origin]
    if not prompted:
        yield ""
        yield "No recorded prompt wrote any line of this file."
    for group in groups:
        if group.declared:
            yield ""
            yield from field("Declared", wording.declaration(group.declared), 3)
            yield from field("Lines", group.ranges(), 3)
    for group in sorted(prompted, key=lambda group: group.call_time(engine), reverse=True):
        yield ""
        yield from _prompt_in_brief(engine, group)
    yield from _fetch_advice(answer.json.get("fetch_advice", ""))


def _fetch_advice(advice: str) -> Iterator[str]:
    if advice:
        yield ""
        yield from field("Missing", advice, style="yellow")


def _counts(lines: Sequence[Line]) -> str:
    """Such as `12 lines: 9 agent, 3 human`."""
    counts = Counter(line.status for line in lines)
    shares = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
    return f"{count(len(lines), 'line')}: {shares or 'empty'}"


def _prompt_in_brief(engine: Engine, group: _Group) -> Iterator[str]:
    assert group.origin is not None
    yield from log_words.brief_fields(group.origins())
    yield from field("Lines", group.ranges(), 3)
    commits = dict.fromkeys(short(line.commit) if line.commit else "uncommitted" for line in group.lines)
    facts = [group.origin["agent"], local_time(group.call_time(engine)), ", ".join(commits)]
    yield from field("Agent", " · ".join(facts), 2)


class Details:
    """For each group of lines: the code, what was said, and the facts."""

    def __init__(self, engine: Engine, file: str, *, full: bool) -> None:
        self.engine = engine
        self.file = file
        self.full = full

    def _limit(self, most: int) -> int | None:
        return None if self.full else most

    def screen(self, answer: Why) -> Iterator[str]:
        commits = self.engine.commits(answer.lines)
        for index, group in enumerate(_groups(answer)):
            if index:
                yield ""
                yield paint("─" * output.width(), "dim")
            yield from self._group(group, commits)
        yield from _fetch_advice(answer.json.get("fetch_advice", ""))

    def _group(self, group: _Group, commits: Mapping[str, Commit]) -> Iterator[str]:
        yield self._heading(group)
        yield from code([(line.number, line.text) for line in group.lines], len(group.lines), full=self.full)
        yield ""
        if group.origin:
            yield from log_words.fields(group.origins(), full=self.full)
            yield ""
            yield from self._agent(group, group.origin)
        else:
            yield from field("Prompt", wording.NOBODY[group.first["status"]])
        if group.declared:
            yield from field("Declared", wording.declaration(group.declared))
        yield from self._commits(group, commits)
        yield from output.link_fields(group.rows, len(group.rows) if self.full else _LINKS)
        yield from field("Status", _status(group))
        for row in group.rows:
            if "edit" in row:
                yield from _edit(row["line"], row["edit"])
        if group.origin:
            yield from _follow(self.engine, group.origin)
        yield from _explanation(group.first.get("explanation", []))
        yield from self._history(group.first.get("history", []))
        if group.origin and self.full:
            yield from self._conversation(group.origin)

    def _heading(self, group: _Group) -> str:
        """The lines' place, with their symbol if they all lie in one."""
        place = paint(clip(f"{self.file}:{group.ranges()}", output.width()), "yellow")
        symbol = group.first["symbol"]
        symbols = {row["symbol"] for row in group.rows if row["text"].strip()}
        if symbol is not None and symbols == {symbol}:
            return place + paint(f"  in {symbol}", "dim")
        return place

    def _agent(self, group: _Group, origin: OriginJson) -> Iterator[str]:
        time = group.call_time(self.engine)
        when = local_time(time) if time else None
        yield from field("Agent", wording.dotted(origin["agent"], origin["model"], when))

    def _commits(self, group: _Group, commits: Mapping[str, Commit]) -> Iterator[str]:
        ids = list(dict.fromkeys(line.commit for line in group.lines))
        messages = {row["commit"]: row.get("commit_message") or "" for row in group.rows}
        label = "Commit"
        for commit_id in ids[: self._limit(_COMMITS)]:
            commit = commits.get(commit_id or "")
            yield from field(label, _commit_line(commit, is_dated=not group.origin), 2)
            body = commit_messages.body(messages[commit_id])
            yield from field("", body, self._limit(_MESSAGE_ROWS if len(ids) == 1 else _OTHER_ROWS))
            label = ""

    def _history(self, versions: Sequence[VersionJson]) -> Iterator[str]:
        if not versions:
            return
        yield ""
        yield paint("History, newest first", "bold")
        for version in versions:
            origin = version["origin"]
            yield ""
            yield from field(short(version["commit"] or "unsaved"), _who_did_what(version))
            if origin:
                yield from field("", log_words.extra_title(origin) or prompt_of(origin), self._limit(3), "bold")
            yield from field("", version["text"] or "", 2, "dim")

    def _conversation(self, origin: OriginJson) -> Iterator[str]:
        """The turn that wrote the lines, whole, among the titles of the others."""
        turns = self.engine.conversation(origin["session"])
        own = next((turn for turn in turns if turn.id == origin["turn"]), None)
        if own:
            yield ""
            yield paint(f"The turn, from {local_time(own.time)}", "bold")
            yield from field("Person", own.prompt or "(not recorded)", style="bold")
            for message in own.messages:
                yield from log_words.message(message.kind, message.text)
        if any(turn is not own for turn in turns):
            yield ""
            yield paint("Its conversation", "bold") + paint("  `prov show ID` opens a turn", "dim")
            for turn in turns:
                text = titles.of_prompt(turn.prompt or "(not recorded)")
                yield from field(wording.short_turn(turn.id), text, 1, "yellow" if turn is own else "")


def code(lines: Sequence[tuple[int, str]], total: int, *, full: bool) -> Iterator[str]:
    """Lines with their numbers, and a notice if they are cut, or are not all of the `total`."""
    fits = total <= CODE_LINES + 1  # the notice would take that one more row
    shown = lines if full or fits else lines[:CODE_LINES]
    digits = len(str(lines[-1][0]))
    for number, line in shown:
        gutter = f"  {number:{digits}} │ "
        room = output.width() - len(gutter)
        text = line.expandtabs(4)
        if len(text) > room and not full:
            text = text[: room - 1] + "…"
        yield (paint(gutter, "dim") + plain(text)).rstrip()
    if len(shown) < total:
        yield paint(f"  {'':{digits}} │ … and {count(total - len(shown), 'more line')}", "dim")


def _commit_line(commit: Commit | None, *, is_dated: bool) -> str:
    if commit is None:
        return "not committed yet"
    about = f"{commit.author}, {local_time(commit.authored)}" if is_dated else commit.author
    return f"{short(commit.id)} {commit.subject} ({about})"


def _status(group: _Group) -> str:
    """Such as `agent, 2 lines edited since, backfilled from a transcript`."""
    if not group.origin:
        return group.first["status"]
    edited = sum(line.status is Status.EDITED for line in group.lines)
    notes: list[str] = [Status.EDITED if edited == len(group.lines) else Status.AGENT]
    if 0 < edited < len(group.lines):
        notes.append(f"{count(edited, 'line')} edited since")
    if any(line.origin.reformatted for line in group.lines):
        notes.append("reformatted since")
    if group.origin["evidence"] in wording.EVIDENCE:
        notes.append(wording.EVIDENCE[group.origin["evidence"]])
    return ", ".join(notes)


def _edit(number: int, edit: EditJson) -> Iterator[str]:
    who = f" by {edit['author']}" if edit["author"] else ""
    where = short(edit["commit"]) if edit["commit"] else "the working tree"
    sentence = f"line {number}{who} in {where}"
    if edit["original"]:
        yield from field("Edited", f"{sentence}; the agent wrote:")
        yield from field("", edit["original"], 3, "red")
    else:
        yield from field("Edited", sentence)


def _explanation(decisions: Sequence[DecisionJson]) -> Iterator[str]:
    for index, decision in enumerate(decisions):
        commit = decision["commit"]
        where = f"{short(commit)}, {_NOTES[decision['note']]}" if commit else "the working tree"
        heading = f"{'Before that,' if index else 'Decided as'} {decision['path']}:{decision['line']} in {where}"
        yield ""
        yield paint(clip(heading, output.width()), "bold")
        yield from field("Rule", f"{decision['rule']}: {decision['meaning']}")
        if not decision["evidence"]:
            yield from field("Evidence", "none was weighed")
        for evidence in decision["evidence"]:
            yield from field("Counts" if evidence["counts"] else "Set aside", evidence["source"])
            yield from field("", evidence["prompt"] or "", 2, "bold")
            yield from field("", f"{evidence['rule']}: {evidence['meaning']}", style="dim")


def _follow(engine: Engine, origin: OriginJson) -> Iterator[str]:
    yield from log_words.more(origin["turn"])
    yield from output.command_field("Resume", resume_command(engine, origin["agent"], origin["session"], os.getcwd()))


def _who_did_what(version: VersionJson) -> str:
    """Such as `claude-code changed it on 2026-12-01`."""
    origin = version["origin"]
    if origin:
        who = origin["agent"]
        day = wording.day(origin["timestamp"])
    else:
        who = version["author"] if version["by_person"] and version["author"] else "someone"
        day = wording.day(version["timestamp"])
    what = f"{count(version['removal']['lines'], 'line')} here" if "removal" in version else "it"
    sentence = f"{who} {version['what']} {what}"
    return f"{sentence} on {day}" if day else sentence
