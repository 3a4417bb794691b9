"""Finds the turns that answer a question. In reading order:

| question  | what was typed, as terms                                  |
| documents | the words and code of a turn that the asker may read      |
| changes   | that code, from git or from staged edits                  |
| update    | which conversations the search index must read again      |
| ranking   | the order of the hits                                     |
| passages  | each hit's best passage                                   |
| lines     | where its lines are now                                   |
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from prov.git import history
from prov.match.text import runs
from prov.query.answers import FormerLinesJson, HitJson, HitLinesJson, HitRemovalJson, timestamp
from prov.query.deleted_counts import CallAndPath, deleted_counts
from prov.query.engine import Engine
from prov.query.search import question, ranking, update
from prov.query.search.lines import Finder, Prints
from prov.query.search.ranking import Ranked
from prov.reasons.titles import title
from prov.store import search_sources
from prov.store.lock import searching
from prov.store.search import Filter, SearchIndex
from prov.store.search_sources import Use

USUAL_LIMIT = 10


def search(
    engine: Engine,
    words: str,
    path: str = "",
    agent: str = "",
    since: float = 0,
    limit: int = USUAL_LIMIT,
    announce: Callable[[int], None] = lambda _: None,
) -> list[HitJson]:
    """The best turns first. Quotes ask for a phrase, and nothing else that is typed is syntax.

    `announce` is told how many conversations have to be indexed first, if any do.
    A shared engine searches what a local agent may read, which includes unpushed work, so the hits are not to publish.
    """
    asked = question.parse(words)
    within = Filter(path, agent, since, asked.phrases, _earlier_names(engine, path))
    with searching(engine.repo), closing(SearchIndex(engine.repo, shared=engine.shared)) as index:
        update.run(engine, index, announce)
        ranked = ranking.rank(index, asked, within, limit)
    uses = _live_uses(engine, [each.document.turn.id for each in ranked])
    finder = Finder(engine)
    deleted = _deleted(engine, ranked, [use for own in uses.values() for use in own])
    return [_hit(engine, finder, each, uses[each.document.turn.id], deleted) for each in ranked]


def _earlier_names(engine: Engine, path: str) -> set[str]:
    """Those that a file had before it was renamed. A folder has none."""
    if not path or not engine.head or not engine.blob(engine.head, path):
        return set()
    return {name for _, name in history.revisions(engine.repo, engine.head, path, since=0)}


def _deleted(engine: Engine, ranked: list[Ranked], uses: list[Use]) -> Counter[CallAndPath]:
    noted = [((call, use.path), lines) for use in uses for call, lines in zip(use.calls, use.removed, strict=True)]
    return deleted_counts(engine, noted, {edit.path for each in ranked for edit in each.document.staged})


def _live_uses(engine: Engine, turns: Sequence[str]) -> dict[str, list[Use]]:
    """Of a turn's commits, only those on a branch, if any is. The others were amended or rebased away."""
    uses = search_sources.uses(engine.index, turns)
    with_several = [turn for turn, own in uses.items() if len({use.commit for use in own}) > 1]
    reachable = history.reachable(engine.repo, {use.commit for turn in with_several for use in uses[turn]})
    for turn in with_several:
        uses[turn] = [use for use in uses[turn] if use.commit in reachable] or uses[turn]
    return uses


def _hit(engine: Engine, finder: Finder, ranked: Ranked, uses: list[Use], deleted: Counter[CallAndPath]) -> HitJson:
    document, best = ranked
    turn = document.turn
    lines, former_lines = _lines(engine, finder, ranked, uses)
    return {
        "turn": turn.id,
        "agent": turn.agent,
        "session": turn.session,
        "timestamp": timestamp(turn.time),
        "title": title(turn) or None,
        "prompt": turn.prompt,
        "context": turn.context or None,
        "excerpt": best.passage.text,
        "speaker": best.passage.kind.name.lower(),
        "evidence": document.evidence,
        "commits": list(dict.fromkeys(use.commit for use in uses)),
        "files": sorted(document.paths),
        "lines": lines,
        "former_lines": former_lines,
        "removed": _removed(ranked, uses, deleted),
    }


def _lines(
    engine: Engine, finder: Finder, ranked: Ranked, uses: list[Use]
) -> tuple[list[HitLinesJson], list[FormerLinesJson]]:
    """Where a turn's lines are now; and where they were, in the files that have none of them left."""
    written = sorted(_written(engine, ranked, uses), key=lambda each: -ranked.best.paths.get(each[0], 0))
    numbers: dict[str, set[int]] = defaultdict(set)  # both are by the file's present name
    committed: dict[str, list[FormerLinesJson]] = defaultdict(list)
    for path, prints, commit in written:
        if not prints:
            continue
        name, found = finder.find(path, prints, commit)
        numbers[name] |= found
        if commit:
            longest = max(runs(prints), key=len)
            committed[name].append({"commit": commit, "path": path, "start": longest[0], "end": longest[-1]})

    present: list[HitLinesJson] = [
        {"path": path, "start": run[0], "end": run[-1]} for path, own in numbers.items() for run in runs(own)
    ]
    gone = (own for name, own in committed.items() if not numbers[name])
    return present, [max(own, key=lambda run: run["end"] - run["start"]) for own in gone]


def _written(engine: Engine, ranked: Ranked, uses: list[Use]) -> Iterator[tuple[str, Prints, str | None]]:
    """The path, the lines and the commit of each thing that a turn wrote."""
    for use in uses:
        file = search_sources.file_of(engine.index, use)
        if not file.prints:
            file = engine.index.files(use.note)[use.path]  # which works them out, for another tool's note
        prints = {number: mark.key for number, mark in file.marks().items() if mark.origin.call in use.calls}
        yield use.path, prints, use.commit
    for edit in ranked.document.staged:
        yield edit.path, dict(edit.prints), None


def _removed(ranked: Ranked, uses: list[Use], deleted: Counter[CallAndPath]) -> list[HitRemovalJson]:
    changes = {(call, use.path) for use in uses for call in use.calls}
    changes |= {(edit.call, edit.path) for edit in ranked.document.staged}
    counts: Counter[str] = Counter()
    for call, path in sorted(changes):
        counts[path] += deleted[call, path]
    return [{"path": path, "count": count} for path, count in counts.most_common() if count]
