"""The prompts behind one commit."""

from __future__ import annotations

from typing import Any

from prov.git import history
from prov.query import links
from prov.query.engine import Engine
from prov.review import changes
from prov.review.prompts import about, prompts


def summary(engine: Engine, commit: str) -> dict[str, Any]:
    """For any name of a commit:

    `commit` (the full id), `subject`, `author`, `timestamp`, `parents`; `pull_request` and `issue` as `links.find`
    gives them; `totals`, the added lines as `{"agent", "edited", "human", "unknown", "total"}`; `files`, the same
    counts with a `path`; and `prompts` as `prompts.prompts` gives them, with line numbers that count in this commit,
    and `earlier` as in a timeline.
    """
    [found] = history.commits(engine.repo, [engine.repo.commit(commit)]).values()
    engine.ask_about(found.id)
    [(_, lines, _)] = changes.added(engine, [found])
    origins = [origin for each in lines.values() for origin in each.values()]
    calls = {origin.call for origin in origins if origin.by_agent}
    calls -= changes.older(engine, changes.Span(next(iter(found.parents), None), found.id, [found]), calls)
    own = {engine.words(call)[0].id for call in calls}
    entries = [entry | {"earlier": entry["turn"] not in own} for entry in prompts(engine, lines)]
    turn = engine.words(min(calls))[0] if calls else None
    header = about(engine, found)
    return {
        "commit": header.pop("id"),
        **header,
        "parents": found.parents,
        **links.find(engine, found.id, turn),
        "totals": changes.totals(origins),
        "files": [{"path": path, **changes.totals(each.values())} for path, each in sorted(lines.items())],
        "prompts": sorted(entries, key=lambda entry: entry["earlier"]),
    }
