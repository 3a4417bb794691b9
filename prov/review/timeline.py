"""A branch as a timeline of intent: each prompt, with those of its lines that are still there at the end."""

from __future__ import annotations

from collections import Counter

from prov.query import links
from prov.query.engine import Engine
from prov.review import changes, removals, spending
from prov.review.answers import TimelineJson, TimelinePromptJson, totals
from prov.review.changes import CommitRange, LineOrigins
from prov.review.prompts import commit_json, prompts, texts_at, unrecorded
from prov.review.shared import shared
from prov.review.written import Written, written


def timeline(engine: Engine, base: str, head: str = "HEAD") -> TimelineJson:
    """What `git diff BASE...HEAD` adds, as others may see it (see `store.shareable`)."""
    branch = changes.commit_range(engine.repo, base, head)
    engine = shared(engine, branch.head)
    wrote = written(engine, branch)
    added = changes.net(engine.repo, branch)
    generated = changes.generated(engine.repo, added)
    wanted = {path: added[path] for path in sorted(added.keys() - generated)}
    lines: LineOrigins = {}
    without_prompt: Counter[str] = Counter()  # lines, by commit
    for path, found in changes.blamed(engine, branch.head, wanted):
        lines[path] = {number: line.origin for number, line in found.items()}
        without_prompt.update(line.commit for line in found.values() if not line.origin.by_agent)

    entries = _entries(engine, branch, lines, wrote)
    forge = links.forge(engine.repo)
    return {
        "base": branch.base,
        "head": branch.head,
        "commits": [commit_json(engine, commit) for commit in branch.commits],
        "totals": totals(changes.every_origin(lines)),
        "files": [{"path": path, **totals(file.values())} for path, file in lines.items()],
        "generated": sorted(generated),
        "blob_url": forge.url(f"blob/{branch.head}") if forge else None,
        "prompts": [entry for entry in entries if entry["lines"]],
        "superseded": [entry for entry in entries if not entry["lines"]],
        "unrecorded": unrecorded(engine, without_prompt),
        "removals": removals.of_branch(engine, branch),
        **spending.total(engine, branch, wrote.commits),
    }


def _entries(engine: Engine, branch: CommitRange, lines: LineOrigins, wrote: Written) -> list[TimelinePromptJson]:
    """The branch's own prompts, then the earlier ones."""
    lines_of_turn: Counter[str] = Counter()
    commits_of_turn: dict[str, set[str]] = {}
    for call, commits in wrote.commits.items():
        turn = engine.turn(call).id
        lines_of_turn[turn] += wrote.lines[call]
        commits_of_turn.setdefault(turn, set()).update(commits)

    position = {commit.id: number for number, commit in enumerate(branch.commits)}
    entries: list[TimelinePromptJson] = []
    for prompt in prompts(engine, lines, texts_at(engine, branch.head, lines), wrote.commits):
        commits = sorted(commits_of_turn.get(prompt["turn"], ()), key=position.__getitem__)
        count = max(lines_of_turn[prompt["turn"]], prompt["lines"])
        entries.append({**prompt, "written": count, "commits": commits, "earlier": not commits})
    return sorted(entries, key=lambda entry: entry["earlier"])
