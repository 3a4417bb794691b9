"""Lines, grouped by the prompt that wrote them."""

from __future__ import annotations

from collections.abc import Iterable

from prov.git.history import Commit
from prov.match.text import runs
from prov.model import Origin
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.review.answers import CommitJson, PromptFileJson, PromptJson
from prov.review.changes import LineOrigins

_Numbers = dict[str, list[int]]  # of lines, by path


def prompts(engine: Engine, lines: LineOrigins, calls: Iterable[str] = ()) -> list[PromptJson]:
    """The turns behind `lines`, and those of `calls` even if they have none, oldest first."""
    places: dict[Origin, _Numbers] = {Origin(call): {} for call in calls}
    for path, origins in lines.items():
        for number, origin in origins.items():
            if origin.by_agent:
                places.setdefault(origin, {}).setdefault(path, []).append(number)

    by_turn: dict[str, list[Origin]] = {}
    for origin in sorted(places, key=lambda origin: (engine.call(origin.call).time, origin)):
        by_turn.setdefault(engine.turn(origin.call).id, []).append(origin)
    turns = sorted(by_turn.values(), key=lambda origins: engine.turn(origins[0].call).time)
    return [_prompt(engine, turn, places) for turn in turns]


def _prompt(engine: Engine, origins: list[Origin], places: dict[Origin, _Numbers]) -> PromptJson:
    """`origins` are one turn's, oldest first. Those that have no line speak for it only if none has."""
    origins = [origin for origin in origins if places[origin]] or origins
    calls = [engine.call(origin.call) for origin in origins]
    first = engine.describe_call(origins[0])
    own = [places[origin] for origin in origins]
    edited = [places[origin] for origin in origins if origin.edited]
    return {
        "turn": first["turn"],
        "agent": first["agent"],
        "session": first["session"],
        "prompt": first["prompt"],
        "also": first["also"],
        "context": first["context"],
        "branch": first["branch"],
        "removed": first["removed"],
        "evidence": first["evidence"],
        "timestamp": timestamp(engine.turn(origins[0].call).time or calls[0].time),
        "models": _distinct(call.model for call in calls),
        "reasoning": _distinct(call.reasoning for call in calls),
        "lines": _count(own),
        "edited": _count(edited),
        "files": _files(own),
    }


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text for text in texts if text))


def _count(places: Iterable[_Numbers]) -> int:
    return sum(len(numbers) for place in places for numbers in place.values())


def _files(places: Iterable[_Numbers]) -> list[PromptFileJson]:
    by_path: _Numbers = {}
    for place in places:
        for path, numbers in place.items():
            by_path.setdefault(path, []).extend(numbers)
    files: list[PromptFileJson] = []
    for path, numbers in sorted(by_path.items()):
        ranges = [[run[0], run[-1]] for run in runs(numbers)]
        files.append({"path": path, "lines": len(numbers), "ranges": ranges})
    return files


def commit_json(engine: Engine, commit: Commit) -> CommitJson:
    return {
        "id": commit.id,
        "subject": engine.shareable().redacted(commit.subject) if engine.shared else commit.subject,
        "author": commit.author,
        "timestamp": timestamp(commit.authored),
    }
