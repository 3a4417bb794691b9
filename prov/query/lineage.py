"""Every prompt and person that shaped one line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from prov.git import history
from prov.model import ALTERED, REFORMATTED, Origin, Predecessor
from prov.query.engine import Engine, Line, decode, timestamp

_LONGEST = 100


class Version(NamedTuple):
    """One thing that happened to a line. `text` is None for a version that was never committed."""

    what: str  # wrote, changed, moved or reformatted
    commit: str | None
    text: str | None
    origin: Origin | None = None  # None if no recorded call did it
    by_person: bool = False  # whether it is known that the commit's author did


def versions(engine: Engine, line: Line) -> Iterator[Version]:
    """Newest first."""
    for _ in range(_LONGEST):
        commit, origin = line.position.commit if line.position else None, line.origin
        step = _step(engine, line)
        before = _line_at(engine, *step) if step else None
        inherited = before is not None and before.origin.call == origin.call
        if step and step[1].kind != ALTERED and (inherited or not origin.by_agent):
            yield Version("reformatted" if step[1].kind == REFORMATTED else "moved", commit, line.text)
        else:
            calls = [] if inherited or not origin.by_agent else [origin.call, *origin.earlier]
            authors = ([None] if origin.edited or not calls else []) + [
                Origin(c, recovered=origin.recovered) for c in calls
            ]
            for rank, author in enumerate(authors):
                what = "changed" if before or rank < len(authors) - 1 else "wrote"
                yield Version(what, commit, None if rank else line.text, author, not author and origin.by_person)
        if before is None:
            return
        line = before


def _step(engine: Engine, line: Line) -> tuple[str, Predecessor] | None:
    if line.position is None:
        return line.step
    derived = engine.origins.derive([line.position[:2]])[line.position[:2]]
    step = derived.steps.get(line.position.line)
    return (derived.parents[step.parent], step) if step else None


def _line_at(engine: Engine, commit: str, step: Predecessor) -> Line | None:
    if not (blob := engine.blob(commit, step.path)):
        return None
    return Line(
        step.line, decode(blob[1][step.line - 1]), *engine.origins.at(commit, step.path, [step.line])[step.line]
    )


def as_json(engine: Engine, found: list[Version]) -> list[dict[str, Any]]:
    commits = history.commits(engine.repo, {version.commit for version in found if version.commit})
    return [
        {
            "what": version.what,
            "commit": version.commit,
            "author": commit.author if (commit := commits.get(version.commit or "")) else None,
            "by_person": version.by_person,
            "timestamp": timestamp(commit.authored) if commit else None,
            "text": version.text,
            "origin": version.origin and engine.describe(version.origin),
        }
        for version in found
    ]


def edit(engine: Engine, line: Line) -> dict[str, Any]:
    """For an edited line: who last changed it, in which commit, and what the agent wrote if git still has that."""
    change, original = None, None
    for version in versions(engine, line):
        if version.origin:
            original = version.text
            break
        change = change or (version if version.what == "changed" else None)
    [last] = as_json(engine, [change or Version("changed", line.commit, None)])
    return {
        "commit": last["commit"],
        "author": last["author"] if line.origin.by_person else None,
        "by_person": line.origin.by_person,
        "timestamp": last["timestamp"],
        "original": original,
    }
