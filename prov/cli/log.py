"""The screen of `prov log`."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

import parsers
from prov.cli import output
from prov.cli.output import clip, count, paint, plain
from prov.errors import ProvError
from prov.git.history import Commit
from prov.lines.text import runs
from prov.query.engine import Engine, Line
from prov.query.why import Target, definition, why

_CODE_LINES, _PROMPT_LINES, _OTHER_LINES = 8, 10, 5
_LABEL = 11
NOBODY = {
    "human": "A person wrote this: prov was recording, and no recorded agent did.",
    "unknown": "No provenance: there is no record of how this was written, or it is kept private.",
}
_SPEAKERS = {"steer": ("Person", "bold"), "think": ("Thinking", "dim"), "tool": ("Tool", "dim")}
_REMOVED = {
    "quiet": "not recorded (PROV_RECORD_PROMPTS=0)",
    "off": "not recorded (PROV_RECORD=0)",
    "redacted": "redacted",
    "private": "marked private, so agents do not see it",
}
EVIDENCE = {
    "recovered": "recovered by content after a rewrite",
    "backfilled": "backfilled from a transcript",
    "imported": "imported from another tool's notes",
}


def show(place: str, rev: str | None = None, full: bool = False, history: bool = False, as_json: bool = False) -> None:
    target = Target.parse(place)
    engine, path = output.open_file(target.file)
    source = engine.source(path, rev)
    numbers = definition(engine, source, target.symbol) if target.symbol else target.lines
    if history and (numbers is None or len(numbers) > 1):
        raise ProvError(f"--history follows one line; give it as {target.file}:LINE")
    lines, answer = why(engine, source, numbers, history)
    if as_json:
        output.print_json(answer)
    else:
        screen = _Screen(engine, lines, answer["lines"], full)
        output.page(
            engine.repo, screen.overview(target.file) if numbers is None and not full else screen.detail(target.file)
        )


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def ranges(numbers: Sequence[int]) -> str:
    return ", ".join(str(run.start) if len(run) == 1 else f"{run.start}-{run[-1]}" for run in runs(numbers))


def field(label: str, text: str, most: int | None = None, style: str = "") -> Iterator[str]:
    """A labelled text, wrapped to the terminal and cut after `most` lines."""
    from textwrap import wrap

    width, rows = output.width() - _LABEL, []
    for paragraph in plain(text[: most * 400] if most else text).expandtabs(4).strip().split("\n"):
        rows += wrap(paragraph, width, break_on_hyphens=False) or ([] if most else [""])
    if most and len(rows) > most:
        rows[most - 1 :] = [clip(rows[most - 1], width - 22).rstrip(" …") + " … (--full shows all)"]
    for index, row in enumerate(rows):
        yield (paint(f"{'' if index else label:{_LABEL}}", "dim") + paint(row, style)).rstrip()


def link_fields(stories: Sequence[dict[str, Any]], most: int = 4) -> Iterator[str]:
    """The pull requests and issues of some lines. An address is never wrapped, so that it can be clicked."""
    for name, label in (("pull_request", "Pull req."), ("issue", "Issue")):
        links = {story[name]["label"]: story[name] for story in stories if story[name]}
        for index, link in enumerate(list(links.values())[:most]):
            yield from field(
                "" if index else label, clip(f"{link['label']} {link['title'] or ''}", output.width() - _LABEL)
            )
            if link["url"]:
                yield " " * _LABEL + paint(link["url"], "cyan")


def prompt_of(origin: dict[str, Any]) -> str:
    return str(origin["prompt"] or f"(the prompt was {_REMOVED.get(origin.get('removed') or '', 'not recorded')})")


def resume_command(agent: str, session: str) -> str:
    import shlex

    adapters = [parsers.agent(name) for name in parsers.AGENTS if agent.startswith(name)]
    known = adapters and adapters[0].RESUME and session and not session.startswith("-")
    return adapters[0].RESUME.format(session=shlex.quote(session)) if known else ""


class _Screen:
    def __init__(self, engine: Engine, lines: list[Line], rows: list[dict[str, Any]], full: bool) -> None:
        self.engine, self.lines, self.full = engine, lines, full
        self.rows = {row["line"]: row for row in rows}

    def _groups(self) -> list[list[Line]]:
        """The lines of each turn, and those of each other status."""
        groups: dict[str, list[Line]] = {}
        for line in self.lines:
            origin = self.rows[line.number]["origin"]
            groups.setdefault(origin["turn"] if origin else line.status, []).append(line)
        return list(groups.values())

    def overview(self, file: str) -> Iterator[str]:
        groups = [group for group in self._groups() if group[0].origin.by_agent]
        statuses = [line.status for line in self.lines]
        shares = [
            f"{statuses.count(each):,} {each}" for each in ("agent", "edited", "human", "unknown") if each in statuses
        ]
        yield paint(file, "bold") + paint(f"  {count(len(statuses), 'line')}: {', '.join(shares) or 'empty'}", "dim")
        if not groups:
            yield from ("", "No recorded prompt wrote any line of this file.")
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
        for index, part in enumerate(context_parts(origins[0]["context"] or "")):
            yield from field("" if index else "Context", part, most)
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
                by = f"by {edit['author']} in {edit['commit'][:8]}" if edit["commit"] else "in the working tree"
                yield from field(
                    "Edited", f"line {line.number} {by}" + ("; the agent wrote:" if edit["original"] else "")
                )
                yield from field("", edit["original"] or "", 3, "red")
        if origin and (command := resume_command(origin["agent"], origin["session"])):
            yield paint(f"{'Resume':{_LABEL}}", "dim") + paint(command, "cyan")

    def _history(self, versions: Sequence[dict[str, Any]]) -> Iterator[str]:
        if versions:
            yield from ("", paint("History, newest first", "bold"))
        for version in versions:
            origin = version["origin"]
            who = origin["agent"] if origin else version["author"] or "someone"
            when = ((origin or version)["timestamp"] or "")[:10]
            yield ""
            yield from field(
                (version["commit"] or "unsaved")[:8], f"{who} {version['what']} it" + (f" on {when}" if when else "")
            )
            yield from field("", prompt_of(origin) if origin else "", None if self.full else 3, "bold")
            yield from field("", version["text"] or "", 2, "dim")

    def _conversation(self, origin: dict[str, Any]) -> Iterator[str]:
        from prov.store import conversations

        turns = conversations.read(self.engine.index, origin["session"], self.engine.shared)
        if turns:
            yield from ("", paint("Conversation", "bold"))
        for turn in turns:
            mark = "  ← wrote these lines" * (turn.id == origin["turn"])
            yield from ("", paint(local_time(turn.time), "dim") + paint(mark, "yellow"))
            yield from field("Person", turn.prompt or "(not recorded)", style="bold")
            for kind, text in turn.messages:
                label, style = _SPEAKERS.get(kind, ("Agent", ""))
                yield from field(label, text, style=style)


def context_parts(context: str) -> list[str]:
    import re

    return re.split(r"\n\n(?=Earlier request: |The agent had said: )", context)
