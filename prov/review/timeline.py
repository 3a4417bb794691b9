"""A branch as a timeline of intent: each prompt, with those of its lines that are still there at the end."""

from __future__ import annotations

from typing import Any

from prov.query import links
from prov.query.engine import Engine
from prov.review import changes
from prov.review.prompts import about, prompts
from prov.review.shared import shared


def timeline(engine: Engine, base: str, head: str = "HEAD") -> dict[str, Any]:
    """What `git diff BASE...HEAD` adds, as others may see it (see `store.shareable`):

    `base` (the merge base) and `head`, as full ids; `commits`, oldest first, as `{"id", "subject", "author",
    "timestamp"}`; `totals` as `{"agent", "edited", "human", "unknown", "total"}`; `files`, the same counts with a
    `path`; `generated`, the paths left out; `blob_url`, to which `/PATH#L1` can be added, or None; and `prompts` and
    `superseded` (no line left), as `prompts.prompts` gives them, plus `written` (a count), `commits` (ids) and
    `earlier`: the prompt is older than the branch, which only moved or edited its lines. Those come last.
    Line numbers count in `head`.
    """
    span = changes.span(engine.repo, base, head)
    engine = shared(engine, span.head)
    written = changes.Written(engine, span)
    wanted = changes.net(engine.repo, span)
    generated = changes.generated(engine.repo, wanted)
    found = dict(changes.blamed(engine, span.head, {path: wanted[path] for path in sorted(wanted.keys() - generated)}))
    lines = {path: {number: each.origin for number, each in file.items()} for path, file in found.items()}

    counts: dict[str, int] = {}
    commits: dict[str, set[str]] = {}
    for call, ids in written.commits.items():
        turn = engine.words(call)[0].id
        counts[turn] = counts.get(turn, 0) + written.lines[call]
        commits.setdefault(turn, set()).update(ids)
    order = {commit.id: number for number, commit in enumerate(span.commits)}
    entries = prompts(engine, lines, written.commits)
    for entry in entries:
        entry["written"] = max(counts.get(entry["turn"], 0), entry["lines"])
        entry["commits"] = sorted(commits.get(entry["turn"], ()), key=order.__getitem__)
        entry["earlier"] = not entry["commits"]
    entries.sort(key=lambda entry: entry["earlier"])
    host = links.forge(engine.repo)
    return {
        "base": span.base,
        "head": span.head,
        "commits": [about(engine, commit) for commit in span.commits],
        "totals": changes.totals(origin for file in lines.values() for origin in file.values()),
        "files": [{"path": path, **changes.totals(file.values())} for path, file in lines.items()],
        "generated": sorted(generated),
        "blob_url": host and host.url(f"blob/{span.head}"),
        "prompts": [entry for entry in entries if entry["lines"]],
        "superseded": [entry for entry in entries if not entry["lines"]],
    }
