"""The full answer to "why is this here?", as `prov log --json` prints it and the servers return it.

Most queries need no history, so `lineage` is imported late.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from parsers.symbols import Symbol
from prov.query import commit_messages, declared, definitions, links
from prov.query.code import describe_lines
from prov.query.describe import Status
from prov.query.engine import Engine, Line, Source

if TYPE_CHECKING:
    from prov.query.answers import LogJson, LogLineJson

_EDITS_EXPLAINED = 20  # each costs a walk through history


class Why(NamedTuple):
    lines: list[Line]
    json: LogJson  # with one row for each of `lines`


def why(
    engine: Engine, source: Source, numbers: Collection[int] | None, *, history: bool = False, explain: bool = False
) -> Why:
    """The answer for the lines with these numbers, or for all.

    `history` adds every version of each line, and `explain` how it got its answer.
    """
    parse = definitions.start_parse(engine, source)
    lines = engine.blame(source, numbers)
    rows = _rows(engine, source, lines, parse.result)
    if history:
        _add_edits_and_history(engine, lines, rows)
    elif numbers is not None:
        _add_edits(engine, lines, rows)
    if numbers is not None:
        _add_commit_messages(engine, rows)
    if explain:
        _add_explanations(engine, source, lines, rows)
    answer: LogJson = {"path": source.path, "lines": rows}
    if advice := engine.fetch_advice(lines):
        answer["fetch_advice"] = advice
    return Why(lines, answer)


def _rows(engine: Engine, source: Source, lines: Sequence[Line], symbols: Sequence[Symbol]) -> list[LogLineJson]:
    if not lines:
        return []
    origins = describe_lines(engine, source, lines)
    symbol_names = definitions.innermost_names(symbols, lines[0].number, lines[-1].number)
    subjects = [(line.commit, engine.turn_of(line.origin)) for line in lines]
    found_links = links.find_all(engine, set(subjects))
    declarations = declared.of_lines(engine, lines)

    rows = []
    for line, subject in zip(lines, subjects, strict=True):
        linked = found_links[subject]
        row: LogLineJson = {
            "line": line.number,
            "text": line.text,
            "commit": line.commit,
            "status": line.status,
            "origin": origins[line.origin],
            "symbol": symbol_names.get(line.number),
            "pull_request": linked["pull_request"],
            "issue": linked["issue"],
        }
        if row["status"] is Status.UNKNOWN:
            row["declared"] = declarations.get(line.number)
        rows.append(row)
    return rows


def _add_commit_messages(engine: Engine, rows: Sequence[LogLineJson]) -> None:
    unrecorded = [row for row in rows if not row["origin"]]
    messages = commit_messages.of_commits(engine, {row["commit"] for row in unrecorded if row["commit"]})
    for row in unrecorded:
        row["commit_message"] = messages.get(row["commit"] or "")


def _add_explanations(engine: Engine, source: Source, lines: Sequence[Line], rows: Sequence[LogLineJson]) -> None:
    from prov.query.explain import explain  # it loads all of attribution, which a plain answer does not need

    for line, row in zip(lines, rows, strict=True):
        decisions = explain(engine, source, line)
        row["rule"] = decisions[0]["rule"]
        row["explanation"] = decisions


def _add_edits(engine: Engine, lines: Sequence[Line], rows: Sequence[LogLineJson]) -> None:
    """Say who changed each of the first edited lines."""
    edited = [(line, row) for line, row in zip(lines, rows, strict=True) if line.origin.edited]
    if not edited:
        return
    from prov.query import lineage

    for line, row in edited[:_EDITS_EXPLAINED]:
        row["edit"] = lineage.last_edit(engine, line)


def _add_edits_and_history(engine: Engine, lines: Sequence[Line], rows: Sequence[LogLineJson]) -> None:
    from prov.query import lineage

    for line, row in zip(lines, rows, strict=True):
        if line.origin.edited:
            row["edit"] = lineage.last_edit(engine, line)
        row["history"] = lineage.history_of(engine, line)
