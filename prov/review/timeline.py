"""A branch as a timeline of intent: each prompt, with those of its lines that are still there at the end."""

from __future__ import annotations

from collections import Counter

from prov.query.engine import Engine
from prov.review import changes, losses, removals, spending
from prov.review.answers import TimelineJson, TimelinePromptJson, totals
from prov.review.branch import Branch, numbers_of
from prov.review.brief import brief
from prov.review.brief.work import Work
from prov.review.changes import CommitRange, LineOrigins
from prov.review.prompts import commit_json, prompts, texts_at, unrecorded
from prov.review.shared import expect_calls, shared
from prov.review.written import Written, written


def timeline(engine: Engine, base: str, head: str = "HEAD") -> TimelineJson:
    """What `git diff BASE...HEAD` adds, as others may see it (see `store.shareable`)."""
    commits = changes.commit_range(engine.repo, base, head)
    engine = shared(engine, commits.head)
    branch = Branch(engine, commits)
    wrote = written(engine, commits)
    wanted = {file.path: numbers_of(file.added) for file in branch.files if file.added}
    lines: LineOrigins = {}
    without_prompt: Counter[str] = Counter()  # lines, by commit
    for path, found in changes.blamed(engine, branch.head, wanted):
        lines[path] = {number: line.origin for number, line in found.items()}
        without_prompt.update(line.commit for line in found.values() if not line.origin.by_agent)

    expect_calls(engine, [*wrote.commits, *(origin.call for origin in changes.every_origin(lines))])
    entries = _entries(engine, commits, lines, wrote)
    by_calls = removals.on_branch(branch)
    removed = removals.described(engine, by_calls)
    return {
        "base": commits.base,
        "head": branch.head,
        "commits": [{**commit_json(engine, commit), "parents": commit.parents} for commit in branch.commits],
        "summary": brief(Work(branch, lines, entries, removed), losses.of_branch(branch, by_calls)),
        "totals": totals(changes.every_origin(lines)),
        "removed_lines": sum(file.removed for file in branch.files),
        "files": [{"path": path, **totals(file.values())} for path, file in lines.items()],
        "generated": sorted(branch.generated),
        "blob_url": branch.blob_url,
        "prompts": [entry for entry in entries if entry["lines"]],
        "superseded": [entry for entry in entries if not entry["lines"]],
        "unrecorded": unrecorded(engine, without_prompt),
        "removals": removed,
        **spending.total(engine, commits, wrote.commits),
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
