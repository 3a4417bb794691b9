"""The engine's answers, cut down to what an agent should pay for."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection
from itertools import groupby
from typing import Any

from prov.match.text import runs as runs_of
from prov.query import declared, lineage
from prov.query.engine import Engine, Line, Source
from prov.query.why import why as full_answer

Json = dict[str, Any]
SIZE = 12_000  # characters of JSON in one result
_CUTS = ((2000, 50), (600, 20), (200, 10))  # the longest text and the longest inner list, tried in this order
_ROWS = 100


def why(engine: Engine, source: Source, numbers: Collection[int] | None) -> Json:
    """`prov log --json`, with one row for each run of like lines. For a whole file, only agents' runs are listed.

    Those include the unknown runs whose commits declare an agent.
    """
    lines = engine.blame(source, numbers)
    declarations = declared.of_lines(engine, lines)
    runs = [list(run) for _, run in groupby(lines, lambda line: (line.origin, line.commit))]
    runs = [run for run in runs if numbers is not None or run[0].origin.by_agent or run[0].number in declarations]
    shown = runs[:_ROWS]
    heads = [next((line for line in run if line.text.strip()), run[0]).number for run in shown]
    rows: list[Json] = [dict(row) for row in full_answer(engine, source, heads).json["lines"]]
    told = set()
    for row, run in zip(rows, shown, strict=True):
        row |= {"line": run[0].number, "end": run[-1].number}
        if origin := row["origin"]:
            words = origin["turn"], origin["reasoning"]
            row["origin"] = {"turn": origin["turn"], "same_as_above": True} if words in told else origin
            told.add(words)
    counts = dict(Counter(line.status for line in lines))
    return fitted({"path": source.path, "counts": counts, "lines": rows}, "lines", len(runs) - len(shown))


def line_history(engine: Engine, source: Source, number: int) -> Json:
    [line] = engine.blame(source, [number])
    versions = lineage.history_of(engine, line)
    return fitted({"path": source.path, "line": number, "history": versions}, "history")


def file_history(engine: Engine, source: Source) -> Json:
    """The turns whose lines the file still has, newest first."""
    turns: dict[str, list[Line]] = {}
    for line in engine.blame(source):
        if line.origin.by_agent:
            turns.setdefault(engine.words(line.origin.call)[0].id, []).append(line)
    newest = sorted(turns.values(), key=lambda lines: -engine.words(lines[0].origin.call)[0].time)
    rows = [
        {
            "ranges": [[run.start, run[-1]] for run in runs_of(line.number for line in lines)],
            "edited": sum(line.status == "edited" for line in lines),
            "commits": list(dict.fromkeys(line.commit for line in lines if line.commit)),
            "origin": engine.describe(lines[0].origin),
        }
        for lines in newest[:_ROWS]
    ]
    return fitted({"path": source.path, "history": rows}, "history", len(newest) - len(rows))


def fitted(answer: Json, name: str, omitted: int = 0) -> Json:
    """The answer within `SIZE`: with shorter texts, and then without the last items of the list `name`."""
    for length, count in _CUTS:
        rest = _cut(answer | {name: []}, length, count)
        items = [_cut(item, length, count) for item in answer[name]]
        room, kept = SIZE - len(encode(rest)) - 50, []
        for item in items:
            if (room := room - len(encode(item)) - 1) < 0:
                break
            kept.append(item)
        if len(kept) == len(items):
            break
    omitted += len(items) - len(kept) + answer.get("omitted", 0)
    return {**rest, name: kept} | ({"omitted": omitted} if omitted else {})


def encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _cut(value: Any, length: int, count: int) -> Any:
    if isinstance(value, str):  # a path that is not UTF-8 cannot be sent as it is
        return value[:length].encode(errors="replace").decode() + "…" * (len(value) > length)
    if isinstance(value, list):
        more = [f"… {len(value) - count} more"] if len(value) > count else []
        return [_cut(each, length, count) for each in value[:count]] + more
    if isinstance(value, dict):
        return {name: _cut(each, length, count) for name, each in value.items()}
    return value
