"""The prompts behind one commit."""

from __future__ import annotations

from prov.git import history
from prov.git.history import Commit
from prov.model import Origin
from prov.query import commit_messages, links
from prov.query.engine import Engine
from prov.review import changes, removals, spending
from prov.review.answers import CommitPromptJson, SummaryJson, totals
from prov.review.prompts import commit_json, prompts, texts_at


def summary(engine: Engine, revision: str) -> SummaryJson:
    """`revision` is any name of a commit."""
    [commit] = history.commits(engine.repo, [engine.repo.commit(revision)]).values()
    engine.ask_about(commit.id)
    lines = changes.added_by(engine, commit)
    origins = changes.every_origin(lines)
    own = own_calls(engine, commit, origins)
    own_turns = {engine.turn(call).id for call in own}
    found = prompts(engine, lines, texts_at(engine, commit.id, lines))
    entries: list[CommitPromptJson] = [{**prompt, "earlier": prompt["turn"] not in own_turns} for prompt in found]
    any_own_turn = engine.turn(min(own)) if own else None
    header = commit_json(engine, commit)
    return {
        "commit": commit.id,
        "subject": header["subject"],
        "commit_message": commit_messages.of_commits(engine, [commit.id])[commit.id],
        "author": header["author"],
        "timestamp": header["timestamp"],
        "parents": commit.parents,
        **links.find(engine, commit.id, any_own_turn),
        "totals": totals(origins),
        "files": [{"path": path, **totals(file.values())} for path, file in sorted(lines.items())],
        "prompts": sorted(entries, key=lambda entry: entry["earlier"]),
        "removals": removals.of_commit(engine, commit),
        **spending.total(engine, changes.alone(commit), {call: [commit.id] for call in own}),
    }


def own_calls(engine: Engine, commit: Commit, origins: list[Origin]) -> set[str]:
    """The calls behind these origins, less those whose lines the commit only moved or edited."""
    calls = {origin.call for origin in origins if origin.by_agent}
    return calls - changes.older_calls(engine, changes.alone(commit), calls)
