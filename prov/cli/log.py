"""The screen of `prov log`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from prov.cli import output
from prov.cli.output import LABEL, field, link_fields, paint
from prov.errors import ProvError
from prov.git.history import Commit
from prov.privacy import context_parts
from prov.query.answers import Status
from prov.query.definitions import definition
from prov.query.engine import Engine, Line
from prov.query.target import Target
from prov.query.why import why
from prov.query.wording import (
    EVIDENCE,
    NOBODY,
    clip,
    count,
    declaration,
    local_time,
    plain,
    prompt_of,
    ranges,
    resume_command,
)

_CODE_LINES, _PROMPT_LINES, _OTHER_LINES = 8, 10, 5
_SPEAKERS = {"steer": ("Person", "bold"), "think": ("Thinking", "dim"), "tool": ("Tool", "dim")}


def show(place: str, rev: str | None = None, full: bool = False, history: bool = False, as_json: bool = False) -> None:
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    source = engine.source(path, rev)
    numbers = definition(engine, source, target.symbol) if target.symbol else target.lines
    if history and (numbers is None or len(numbers) > 1):
        raise ProvError(f"--history follows one line; give it as {target.file}:LINE")
    lines, answer = why(engine, source, numbers, history=history)
    if as_json:
        output.print_json(answer)
    else:
        screen = _Screen(engine, lines, answer["lines"], full)
        output.page(
            engine.repo, screen.overview(target.file) if numbers is None and not full else screen.detail(target.file)
        )


class _Screen:
    def __init__(self, engine: Engine, lines: list[Line], rows: list[Any], full: bool) -> None:
        self.engine, self.lines, self.full = engine, lines, full
        self.rows = {row["line"]: row for row in rows}

    def _groups(self) -> list[list[Line]]:
        """The lines of each turn, and those of each other status by what their commits declare."""
        groups: dict[str, list[Line]] = {}
        for line in self.lines:
            row = self.rows[line.number]
            name = row["origin"]["turn"] if row["origin"] else f"{line.status} {row.get('declared')}"
            groups.setdefault(name, []).append(line)
        return list(groups.values())

    def overview(self, file: str) -> Iterator[str]:
        groups = [group for group in self._groups() if group[0].origin.by_agent]
        statuses = [line.status for line in self.lines]
        shares = [f"{statuses.count(each):,} {each}" for each in Status if each in statuses]
        yield paint(file, "bold") + paint(f"  {count(len(statuses), 'line')}: {', '.join(shares) or 'empty'}", "dim")
        if not groups:
            yield from ("", "No recorded prompt wrote any line of this file.")
        for group in self._groups():
            if declared := self.rows[group[0].number].get("declared"):
                yield ""
                yield from field("Declared", declaration(declared), 3)
                yield from field("Lines", ranges([line.number for line in group]), 3)
        for group in sorted(groups, key=lambda group: -self.engine.words(group[0].origin.call)[1].time):
            origin, (_, call) = self.rows[group[0].number]["origin"], self.engine.words(group[0].origin.call)
            yield ""
            yield from field("Prompt", prompt_of(origin), 3, "bold")
            yield from field("Context", origin["context"] or "", 2)
            yield from field("Lines", ranges([line.number for line in group]), 3)
            commits = dict.fromkeys(line.commit[:8] if line.commit else "uncommitted" for line in group)
            yield from field("Agent", " · ".join([origin["agent"], local_time(call.time), ", ".join(commits)]), 2)

    def detail(self, file: str) -> Iterator[str]:
        commits = self.engine.commits(self.lines)
        for index, group in enumerate(self._groups()):
            row = self.rows[group[0].number]
            if index:
                yield from ("", paint("─" * output.width(), "dim"))
            place = clip(f"{file}:{ranges([line.number for line in group])}", output.width())
            symbols = {self.rows[line.number]["symbol"] for line in group if line.text.strip()}
            yield paint(place, "yellow") + (
                paint(f"  in {row['symbol']}", "dim") if symbols == {row["symbol"]} - {None} and symbols else ""
            )
            yield from self._code(group)
            yield ""
            if row["origin"]:
                yield from self._words(group)
            else:
                yield from field("Prompt", NOBODY[row["status"]])
            if row.get("declared"):
                yield from field("Declared", declaration(row["declared"]))
            yield from self._facts(group, commits)
            yield from self._history(row.get("history", ()))
            if self.full and row["origin"]:
                yield from self._conversation(row["origin"])

    def _code(self, group: list[Line]) -> Iterator[str]:
        shown = group if self.full or len(group) <= _CODE_LINES + 1 else group[:_CODE_LINES]
        digits = len(str(group[-1].number))
        for line in shown:
            text, room = line.text.expandtabs(4), output.width() - digits - 5
            cut = text if self.full or len(text) <= room else text[: room - 1] + "…"
            yield (paint(f"  {line.number:{digits}} │ ", "dim") + plain(cut)).rstrip()
        if len(shown) < len(group):
            yield paint(f"  {'':{digits}} │ … and {count(len(group) - len(shown), 'more line')}", "dim")

    def _words(self, group: list[Line]) -> Iterator[str]:
        origins = [self.rows[line.number]["origin"] for line in group]
        most = None if self.full else _OTHER_LINES
        yield from field("Prompt", prompt_of(origins[0]), None if self.full else _PROMPT_LINES, "bold")
        for text in origins[0]["also"]:
            yield from field("Then", text, most, "bold")
        for index, part in enumerate(context_parts.parse(origins[0]["context"] or "")):
            yield from field("" if index else "Context", part.text, most)
        said = list(dict.fromkeys(origin["reasoning"] for origin in origins if origin["reasoning"]))
        for text in said if self.full else said[:3]:
            yield from field("Reasoning", text, most)
        yield ""

    def _facts(self, group: list[Line], commits: dict[str, Commit]) -> Iterator[str]:
        row = self.rows[group[0].number]
        if origin := row["origin"]:
            call = self.engine.words(group[0].origin.call)[1]
            yield from field(
                "Agent",
                " · ".join(
                    filter(None, (origin["agent"], origin["model"], local_time(call.time) if call.time else ""))
                ),
            )
        names = list(dict.fromkeys(line.commit for line in group))
        for index, name in enumerate(names if self.full else names[:4]):
            commit = commits.get(name or "")
            text = f"{commit.id[:8]} {commit.subject} ({commit.author})" if commit else "not committed yet"
            yield from field("" if index else "Commit", text, 2)
        yield from link_fields([self.rows[line.number] for line in group], len(group) if self.full else 2)
        edited = [line for line in group if line.status == "edited"]
        notes = ["edited" if len(edited) == len(group) else "agent" if origin else row["status"]]
        notes += [f"{count(len(edited), 'line')} edited since"] if 0 < len(edited) < len(group) else []
        notes += ["reformatted since"] if any(line.origin.reformatted for line in group) else []
        notes += [EVIDENCE[origin["evidence"]]] if origin and origin["evidence"] in EVIDENCE else []
        yield from field("Status", ", ".join(notes))
        for line in edited:
            if edit := self.rows[line.number].get("edit"):
                by = f"in {edit['commit'][:8]}" if edit["commit"] else "in the working tree"
                by = f"by {edit['author']} {by}" if edit["author"] else by
                yield from field(
                    "Edited", f"line {line.number} {by}" + ("; the agent wrote:" if edit["original"] else "")
                )
                yield from field("", edit["original"] or "", 3, "red")
        if origin and (command := resume_command(origin["agent"], origin["session"])):
            yield paint(f"{'Resume':{LABEL}}", "dim") + paint(command, "cyan")

    def _history(self, versions: Sequence[dict[str, Any]]) -> Iterator[str]:
        if versions:
            yield from ("", paint("History, newest first", "bold"))
        for version in versions:
            origin = version["origin"]
            person = version["author"] if version["by_person"] else None
            who = origin["agent"] if origin else person or "someone"
            when = ((origin or version)["timestamp"] or "")[:10]
            yield ""
            yield from field(
                (version["commit"] or "unsaved")[:8], f"{who} {version['what']} it" + (f" on {when}" if when else "")
            )
            yield from field("", prompt_of(origin) if origin else "", None if self.full else 3, "bold")
            yield from field("", version["text"] or "", 2, "dim")

    def _conversation(self, origin: dict[str, Any]) -> Iterator[str]:
        turns = self.engine.conversation(origin["session"])
        if turns:
            yield from ("", paint("Conversation", "bold"))
        for turn in turns:
            mark = "  ← wrote these lines" * (turn.id == origin["turn"])
            yield from ("", paint(local_time(turn.time), "dim") + paint(mark, "yellow"))
            yield from field("Person", turn.prompt or "(not recorded)", style="bold")
            for kind, text in turn.messages:
                label, style = _SPEAKERS.get(kind, ("Agent", ""))
                yield from field(label, text, style=style)
