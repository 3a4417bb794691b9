"""Lines, grouped by the prompt that wrote them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prov.git.history import Commit
from prov.match.text import runs
from prov.model import Origin
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.review.changes import Lines


def prompts(engine: Engine, lines: Lines, calls: Iterable[str] = ()) -> list[dict[str, Any]]:
    """The turns behind `lines`, and those of `calls` even if they have none, oldest first. Each is:

    `turn`, `agent`, `session`, `timestamp`, `prompt` (None if not recorded), `also`, `context`, `branch`, `removed`
    and `evidence`, as in an origin; `models` and `reasoning`, as lists; `lines` and, of those, `edited`, as counts; and
    `files`: `[{"path", "lines", "ranges": [[first, last], ...]}]`.
    """
    places: dict[Origin, dict[str, list[int]]] = {Origin(call): {} for call in calls}
    for path, origins in lines.items():
        for number, origin in origins.items():
            places.setdefault(origin, {}).setdefault(path, []).append(number)
    turns: dict[str, list[Origin]] = {}
    for origin in sorted((o for o in places if o.by_agent), key=lambda o: (engine.words(o.call)[1].time, o)):
        turns.setdefault(engine.words(origin.call)[0].id, []).append(origin)

    def entry(origins: list[Origin]) -> dict[str, Any]:
        origins = [origin for origin in origins if places[origin]] or origins
        files: dict[str, list[int]] = {}
        for origin in origins:
            for path, numbers in places[origin].items():
                files.setdefault(path, []).extend(numbers)
        made = [engine.words(origin.call)[1] for origin in origins]
        described = dict(engine.describe_call(origins[0]))
        same = ("turn", "agent", "session", "prompt", "also", "context", "branch", "removed", "evidence")
        return {name: described[name] for name in same} | {
            "timestamp": timestamp(engine.words(origins[0].call)[0].time or made[0].time),
            "models": list(dict.fromkeys(call.model for call in made if call.model)),
            "reasoning": list(dict.fromkeys(call.reasoning for call in made if call.reasoning)),
            "lines": sum(map(len, files.values())),
            "edited": sum(len(numbers) for origin in origins if origin.edited for numbers in places[origin].values()),
            "files": [
                {"path": path, "lines": len(numbers), "ranges": [[run[0], run[-1]] for run in runs(numbers)]}
                for path, numbers in sorted(files.items())
            ],
        }

    return [entry(origins) for origins in sorted(turns.values(), key=lambda each: engine.words(each[0].call)[0].time)]


def about(engine: Engine, commit: Commit) -> dict[str, Any]:
    return {
        "id": commit.id,
        "subject": engine.shareable().redacted(commit.subject) if engine.shared else commit.subject,
        "author": commit.author,
        "timestamp": timestamp(commit.authored),
    }
