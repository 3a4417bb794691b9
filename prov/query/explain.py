"""How a line got its answer: which evidence was weighed, and which rule decided.

Notes hold answers and not their reasons, so the line's commit is attributed again, with a `Trace`.
"""

from __future__ import annotations

from functools import cache, partial

from prov.attribution.changeset import Changeset
from prov.attribution.rules import Finding, Rule, Trace
from prov.git import history
from prov.git.history import Position
from prov.model import CARRIED, UNKNOWN, Origin, Predecessor
from prov.query.answers import DecisionJson, EvidenceJson
from prov.query.describe import Status
from prov.query.engine import Engine, Line, Source
from prov.query.worktree import Worktree
from prov.settle.note_maker import NoteMaker
from prov.settle.run import catch_up
from prov.store.lock import locked

_MOST_STEPS = 10
_CONTINUING = (Rule.MOVED, Rule.REFORMATTED, Rule.ALTERED, Rule.HANDED_ON)


def explain(engine: Engine, source: Source, line: Line) -> list[DecisionJson]:
    """The decision in the line's own commit, and then in each commit that it was only moved or changed from."""
    if line.position:
        decision, before = _in_commit(engine, line.position, line.origin)
    else:
        decision, before = _in_worktree(engine, source, line)
    decisions = [decision]
    while before and decision["rule"] in _CONTINUING and len(decisions) < _MOST_STEPS:
        parent, predecessor = before
        found = engine.origins.at(parent, predecessor.path, [predecessor.line])[predecessor.line]
        decision, before = _in_commit(engine, found.position, found.origin)
        decisions.append(decision)
    return decisions


def _in_worktree(engine: Engine, source: Source, line: Line) -> tuple[DecisionJson, tuple[str, Predecessor] | None]:
    trace = Trace(line.number)
    tree = Worktree(engine.index, engine.head, {source.path: source.data})
    again = tree.origins(source.path, trace).get(line.number)
    position = Position("", source.path, line.number)
    return _decision(engine, position, "none", trace, _is_same(again, line.origin)), line.step


def _in_commit(
    engine: Engine, position: Position, origin: Origin
) -> tuple[DecisionJson, tuple[str, Predecessor] | None]:
    """The decision, and the parent commit with the line in it that this one continues."""
    commit_id, path, number = position
    header = engine.index.headers([commit_id]).get(commit_id)
    is_complete = bool(header and header.complete)
    with locked(engine.repo):
        maker = NoteMaker(*catch_up(engine.index))
    commit = history.commits(engine.repo, [commit_id])[commit_id]
    (by_parent,) = history.diffs(engine.repo, [commit], path.__eq__)
    change = Changeset(engine.index, commit, by_parent, header.sources.split() if header else ())

    trace = Trace(number)
    again = None
    before = None
    if path in change.diffs:
        # Recorded calls count only for a commit that has a note, and only those that were made by then.
        attribution = maker.attribution(change, until=commit.committed + 1 if header else 0)
        text = cache(partial(change.text, path))
        again = attribution.origins(path, text, maker.witness if is_complete else None, trace).get(number)
        if predecessor := change.line_maps[path].predecessors.get(number):
            before = commit.parents[predecessor.parent], predecessor
    note = "complete" if is_complete else "partial" if header else "none"
    return _decision(engine, position, note, trace, _is_same(again, origin)), before


def _is_same(again: Origin | None, answer: Origin) -> bool:
    if again is None or again == CARRIED:
        return answer == UNKNOWN
    return again.call == answer.call and Status.of(again) == Status.of(answer)


def _decision(engine: Engine, position: Position, note: str, trace: Trace, is_reproduced: bool) -> DecisionJson:
    rule = (trace.rule or Rule.NOT_WATCHED) if is_reproduced else Rule.NOTE
    if rule == Rule.NOT_WATCHED and position.commit and note == "none":
        rule = Rule.NO_NOTE
    findings = [finding for finding in trace.findings if not finding.origin or engine.may_show(finding.origin)]
    return {
        "commit": position.commit or None,
        "path": position.path,
        "line": position.line,
        "note": note,
        "rule": rule,
        "meaning": rule.meaning,
        "evidence": [_evidence(engine, finding) for finding in findings],
    }


def _evidence(engine: Engine, finding: Finding) -> EvidenceJson:
    turn = engine.turn_of(finding.origin) if finding.origin else None
    return {
        "source": finding.evidence,
        "counts": finding.counts,
        "rule": finding.rule,
        "meaning": finding.rule.meaning,
        "prompt": turn.prompt if turn else None,
    }
