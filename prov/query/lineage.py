"""Every prompt and person that shaped one line, for `prov log --history`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prov.encoding import decode_line
from prov.git import history
from prov.git.history import Position
from prov.model import ALTERED, REFORMATTED, Origin, Predecessor
from prov.query import deleted
from prov.query.answers import Action, EditJson, RemovalJson, VersionJson, timestamp
from prov.query.code import code_at
from prov.query.engine import Engine, Line
from prov.reasons.terms import Code

_MOST_STEPS = 100  # back through one line's history; each runs `git blame`


class LineVersion(NamedTuple):
    """One thing that happened to a line. `text` is None for a version that was never committed."""

    what: Action
    commit: str | None
    text: str | None
    origin: Origin | None = None  # None if no recorded call did it
    by_person: bool = False  # whether it is known that the commit's author did
    place: Position | None = None  # for the first version, where its commit has the line
    line: Line | None = None  # for a call's version, what its commit made of the line


def history_of(engine: Engine, line: Line) -> list[VersionJson]:
    """Every version of a line, newest first; and then the deletions that came before it."""
    versions = list(_versions(engine, line))
    first = versions[-1]
    earlier = deleted.before_line(engine, first.place) if first.place else []
    return _as_json(engine, versions) + [_deletion(removal) for removal in earlier]


def _deletion(removal: RemovalJson) -> VersionJson:
    return {
        "what": Action.DELETED,
        "commit": removal["commit"],
        "author": removal["author"],
        "by_person": False,
        "timestamp": removal["timestamp"],
        "text": "\n".join(removal["text"]),
        "origin": removal["origin"],
        "removal": removal,
    }


def last_edit(engine: Engine, line: Line) -> EditJson:
    """For an edited line: who last changed it, in which commit, and what the agent wrote if git still has that."""
    change = None
    original = None
    for version in _versions(engine, line):
        if version.origin:
            original = version.text
            break
        if change is None and version.what is Action.CHANGED:
            change = version
    [described] = _as_json(engine, [change or LineVersion(Action.CHANGED, line.commit, None)])
    return {
        "commit": described["commit"],
        "author": described["author"] if line.origin.by_person else None,
        "by_person": line.origin.by_person,
        "timestamp": described["timestamp"],
        "original": original,
    }


def _versions(engine: Engine, line: Line) -> Iterator[LineVersion]:
    """Newest first, a commit at a time."""
    for _ in range(_MOST_STEPS):
        step = _step_back(engine, line)
        if step is None:
            yield from _versions_in_commit(line, None, None)
            return
        parent, predecessor = step
        previous = _line_at(engine, parent, predecessor)
        yield from _versions_in_commit(line, predecessor, previous)
        if previous is None:
            return
        line = previous


def _versions_in_commit(line: Line, predecessor: Predecessor | None, previous: Line | None) -> list[LineVersion]:
    """What happened between `previous`, the line in the parent commit, and `line`. Newest first."""
    commit = line.position.commit if line.position else None
    origin = line.origin
    inherited = previous is not None and previous.origin.call == origin.call
    has_own_call = origin.by_agent and not inherited

    if predecessor and predecessor.kind != ALTERED and not has_own_call:
        action = Action.REFORMATTED if predecessor.kind == REFORMATTED else Action.MOVED
        return [LineVersion(action, commit, line.text)]

    versions = _changes(commit, line, has_own_call=has_own_call)
    versions[0] = versions[0]._replace(text=line.text)  # only the newest reached the commit
    if previous is None:
        versions[-1] = versions[-1]._replace(what=Action.WROTE, place=line.position)
    return versions


def _changes(commit: str | None, line: Line, *, has_own_call: bool) -> list[LineVersion]:
    """One for each author of the line within a commit, newest first, without their texts."""
    origin = line.origin
    unrecorded = LineVersion(Action.CHANGED, commit, None, by_person=origin.by_person)
    if not has_own_call:
        return [unrecorded]
    calls = [Origin(call, recovered=origin.recovered) for call in (origin.call, *origin.earlier)]
    recorded = [LineVersion(Action.CHANGED, commit, None, call, line=line) for call in calls]
    return [unrecorded, *recorded] if origin.edited else recorded


def _step_back(engine: Engine, line: Line) -> tuple[str, Predecessor] | None:
    """The parent commit, and the line in it that this one continues."""
    if line.position is None:
        return line.step
    place = (line.position.commit, line.position.path)
    derived = engine.origins.derive([place])[place]
    predecessor = derived.predecessors.get(line.position.line)
    if predecessor is None:
        return None
    return derived.parents[predecessor.parent], predecessor


def _line_at(engine: Engine, commit: str, predecessor: Predecessor) -> Line | None:
    blob = engine.blob(commit, predecessor.path)
    if blob is None:
        return None
    number = predecessor.line
    text = decode_line(blob.lines[number - 1])
    found = engine.origins.at(commit, predecessor.path, [number])[number]
    return Line(number, text, found.commit, found.origin, found.position)


def _code(engine: Engine, line: Line | None) -> Code | None:
    """A line among its neighbours of the time, if a commit has them."""
    if line is None:
        return None
    place = line.position
    blob = engine.blob(place.commit, place.path) if place else None
    return code_at(place.path, blob.lines, [place.line]) if place and blob else Code.of("", [line.text])


def _as_json(engine: Engine, versions: Sequence[LineVersion]) -> list[VersionJson]:
    commits = history.commits(engine.repo, {version.commit for version in versions if version.commit})
    described: list[VersionJson] = []
    for version in versions:
        commit = commits.get(version.commit or "")
        described.append(
            {
                "what": version.what,
                "commit": version.commit,
                "author": commit.author if commit else None,
                "by_person": version.by_person,
                "timestamp": timestamp(commit.authored) if commit else None,
                "text": version.text,
                "origin": engine.describe(version.origin, _code(engine, version.line)) if version.origin else None,
            }
        )
    return described
