"""Lines, grouped by the prompt that wrote them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from prov.git.history import Commit
from prov.match.text import runs, split
from prov.model import Origin
from prov.query import commit_messages, usage
from prov.query.answers import ReasonJson, timestamp
from prov.query.code import code_at
from prov.query.engine import Engine
from prov.query.reason_words import MOST_REASONS, merged, overall
from prov.review.answers import CommitJson, PromptFileJson, PromptJson, UnrecordedJson
from prov.review.changes import LineOrigins

FileTexts = Iterable[tuple[str, Sequence[bytes]]]  # each path with all its lines
_Numbers = dict[str, list[int]]  # of lines, by path
_Reasons = Mapping[tuple[Origin, str], list[ReasonJson]]  # by origin and path


def texts_at(engine: Engine, commit: str, lines: LineOrigins) -> Iterator[tuple[str, list[bytes]]]:
    """Those of the files in which agents wrote some of `lines`, one at a time."""
    paths = [path for path, origins in lines.items() if any(origin.by_agent for origin in origins.values())]
    blobs = engine.repo.objects([f"{commit}:{path}" for path in paths])
    for path, data in zip(paths, blobs, strict=True):
        yield path, split(data or b"")


def prompts(engine: Engine, lines: LineOrigins, texts: FileTexts, calls: Iterable[str] = ()) -> list[PromptJson]:
    """The turns behind `lines`, and those of `calls` even if they have none, oldest first."""
    places: dict[Origin, _Numbers] = {Origin(call): {} for call in calls}
    reasons = {}
    for path, text in texts:
        for origin, numbers in _agents_lines(lines[path]).items():
            places.setdefault(origin, {})[path] = numbers
            reasons[origin, path] = engine.reasons(origin.call, code_at(path, text, numbers))

    by_turn: dict[str, list[Origin]] = {}
    for origin in sorted(places, key=lambda origin: (engine.call(origin.call).time, origin)):
        by_turn.setdefault(engine.turn(origin.call).id, []).append(origin)
    turns = sorted(by_turn.values(), key=lambda origins: engine.turn(origins[0].call).time)
    return [_prompt(engine, turn, places, reasons) for turn in turns]


def _agents_lines(origins: Mapping[int, Origin]) -> dict[Origin, list[int]]:
    numbers: dict[Origin, list[int]] = {}
    for number, origin in sorted(origins.items()):
        if origin.by_agent:
            numbers.setdefault(origin, []).append(number)
    return numbers


def _prompt(engine: Engine, origins: list[Origin], places: dict[Origin, _Numbers], reasons: _Reasons) -> PromptJson:
    """`origins` are one turn's, oldest first. Those that have no line speak for it only if none has."""
    origins = [origin for origin in origins if places[origin]] or origins
    calls = [engine.call(origin.call) for origin in origins]
    first = engine.describe_call(origins[0])
    own = [places[origin] for origin in origins]
    edited = [places[origin] for origin in origins if origin.edited]
    files = _files({origin: places[origin] for origin in origins}, reasons)
    return {
        "turn": first["turn"],
        "agent": first["agent"],
        "session": first["session"],
        "title": first["title"],
        "prompt": first["prompt"],
        "also": first["also"],
        "reasons": overall((file["reasons"], file["lines"]) for file in files) if files else first["reasons"],
        "context": first["context"],
        "branch": first["branch"],
        "removed": first["removed"],
        "evidence": first["evidence"],
        "timestamp": timestamp(engine.turn(origins[0].call).time or calls[0].time),
        "models": _distinct(call.model for call in calls),
        "reasoning": _distinct(call.reasoning for call in calls),
        "lines": _count(own),
        "edited": _count(edited),
        "files": files,
        **usage.total(engine, [engine.turn(origins[0].call)]),
    }


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(text for text in texts if text))


def _count(places: Iterable[_Numbers]) -> int:
    return sum(len(numbers) for place in places for numbers in place.values())


def _files(places: Mapping[Origin, _Numbers], reasons: _Reasons) -> list[PromptFileJson]:
    by_path: dict[str, dict[Origin, list[int]]] = {}
    for origin, place in places.items():
        for path, numbers in place.items():
            by_path.setdefault(path, {})[origin] = numbers
    return [_file(path, by_path[path], reasons) for path in sorted(by_path)]


def _file(path: str, numbers: Mapping[Origin, list[int]], reasons: _Reasons) -> PromptFileJson:
    every_number = [number for own in numbers.values() for number in own]
    from_top = sorted(numbers, key=numbers.__getitem__)  # as `prov log` has them
    return {
        "path": path,
        "lines": len(every_number),
        "ranges": [[run[0], run[-1]] for run in runs(every_number)],
        "reasons": merged(reasons[origin, path] for origin in from_top)[:MOST_REASONS],
    }


def unrecorded(engine: Engine, counts: Counter[str]) -> list[UnrecordedJson]:
    """`counts` has, by commit, the number of lines that no recorded prompt wrote."""
    messages = commit_messages.of_commits(engine, counts)
    return [
        {"commit": commit, "commit_message": messages[commit], "lines": lines} for commit, lines in counts.most_common()
    ]


def commit_json(engine: Engine, commit: Commit) -> CommitJson:
    return {
        "id": commit.id,
        "subject": engine.shareable().redacted(commit.subject) if engine.shared else commit.subject,
        "author": commit.author,
        "timestamp": timestamp(commit.authored),
    }
