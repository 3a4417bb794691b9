"""The results of the `why` and `history` tools: the engine's answers, with nothing said twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, TypedDict

from prov.match.text import runs
from prov.mcp.size import Json, fitted
from prov.query import declared, lineage
from prov.query.answers import DeletedJson, LogLineJson, OriginJson, Status
from prov.query.code import describe_lines
from prov.query.engine import Engine, Line, Source
from prov.query.reason_words import MOST_REASONS, merged
from prov.query.why import why as full_answer

_MOST_ROWS = 100  # more never fit in a result
_LEADING = ("title", "prompt", "reasons")  # of an origin


class _TurnJson(TypedDict):
    """A turn, and the lines of a file that it wrote."""

    ranges: list[list[int]]  # each as its first and last line
    edited: int
    commits: list[str]
    origin: OriginJson


def why(engine: Engine, source: Source, numbers: Collection[int] | None) -> Json:
    """`prov log --json`, with one row for each run of like lines. For a whole file, only agents' runs are listed.

    Those include the unknown runs whose commits declare an agent.
    """
    lines = engine.blame(source, numbers)
    groups = [list(group) for _, group in groupby(lines, lambda line: (line.origin, line.commit))]
    if numbers is None:
        declarations = declared.of_lines(engine, lines)
        groups = [group for group in groups if group[0].origin.by_agent or group[0].number in declarations]
    shown = groups[:_MOST_ROWS]
    answer = full_answer(engine, source, [_representative(group).number for group in shown])
    rows = answer.json["lines"]
    origins = describe_lines(engine, source, [line for group in shown for line in group])
    for row, group in zip(rows, shown, strict=True):
        row["origin"] = origins[group[0].origin]  # with the reasons for all of its lines, and not for that one
    result = {
        "path": source.path,
        "counts": Counter(line.status.value for line in lines),
        "lines": _run_rows(rows, shown),
    }
    if advice := engine.fetch_advice(lines):
        result["fetch_advice"] = advice
    return fitted(result, "lines", omitted=len(groups) - len(shown))


def _representative(lines: Sequence[Line]) -> Line:
    """The first that is not blank, if any is not."""
    for line in lines:
        if line.text.strip():
            return line
    return lines[0]


def _run_rows(rows: Sequence[LogLineJson], groups: Sequence[Sequence[Line]]) -> list[Json]:
    """Each group's row, with its extent."""
    extents = [{"line": group[0].number, "end": group[-1].number} for group in groups]
    return _said_once({**row, **extent} for row, extent in zip(rows, extents, strict=True))


def _said_once(rows: Iterable[Mapping[str, Any]]) -> list[Json]:
    """An origin whose words an earlier row has given only refers to that, and adds its reasons if they differ.

    A commit's message, too, is in the first of its rows alone.
    """
    results = []
    reasons_of: dict[object, object] = {}  # by an origin's other words
    commits = set()
    for row in rows:
        result = dict(row)
        if origin := row["origin"]:
            words = (origin["turn"], origin["reasoning"])
            if words not in reasons_of:
                result["origin"] = {name: origin[name] for name in _LEADING} | origin
                reasons_of[words] = origin["reasons"]
            elif reasons_of[words] == origin["reasons"]:
                result["origin"] = {"turn": origin["turn"], "same_as_above": True}
            else:
                result["origin"] = {"turn": origin["turn"], "same_as_above": True, "reasons": origin["reasons"]}
        elif row["commit"] in commits:
            result.pop("commit_message", None)
        else:
            commits.add(row["commit"])
        results.append(result)
    return results


def removals(answer: DeletedJson) -> Json:
    return fitted({**answer, "removals": _said_once(answer["removals"])}, "removals")


def line_history(engine: Engine, source: Source, number: int) -> Json:
    [line] = engine.blame(source, [number])
    versions = lineage.history_of(engine, line)
    for version in versions:
        version.pop("removal", None)  # it repeats the version's text and origin
    return fitted({"path": source.path, "line": number, "history": versions}, "history")


def file_history(engine: Engine, source: Source) -> Json:
    """The turns whose lines the file still has, newest first."""
    by_turn: dict[str, list[Line]] = {}
    for line in engine.blame(source):
        if turn := engine.turn_of(line.origin):
            by_turn.setdefault(turn.id, []).append(line)
    groups = sorted(by_turn.values(), key=lambda lines: engine.turn(lines[0].origin.call).time, reverse=True)
    rows = [_turn_row(engine, source, lines) for lines in groups[:_MOST_ROWS]]
    return fitted({"path": source.path, "history": rows}, "history", omitted=len(groups) - len(rows))


def _turn_row(engine: Engine, source: Source, lines: Sequence[Line]) -> _TurnJson:
    origins = [origin for origin in describe_lines(engine, source, lines).values() if origin]
    reasons = merged(origin["reasons"] for origin in origins)[:MOST_REASONS]
    return {
        "ranges": [[run[0], run[-1]] for run in runs(line.number for line in lines)],
        "edited": sum(line.status is Status.EDITED for line in lines),
        "commits": list(dict.fromkeys(line.commit for line in lines if line.commit)),
        "origin": {**origins[0], "reasons": reasons},
    }
