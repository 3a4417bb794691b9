"""Each commit's added lines as records for other tools, with private turns left out."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from prov.match.text import runs
from prov.model import Origin
from prov.query.answers import timestamp
from prov.query.engine import Engine
from prov.review import changes
from prov.review.shared import shared

_ORIGIN = ("agent", "model", "session", "turn", "tool", "tool_use_id", "timestamp", "evidence")
_WORDS = ("prompt", "context", "reasoning")
_CONTRIBUTORS = {"agent": "ai", "edited": "mixed", "human": "human", "unknown": "unknown"}
_PROVIDERS = {"anthropic": r"claude-", "openai": r"gpt-|codex-|o\d", "google": r"gemini-"}


def _by_commit(engine: Engine, revisions: str | None) -> Iterator[list[dict[str, Any]]]:
    span = changes.span(engine.repo, *changes.ends(revisions))
    engine = shared(engine, span.head)
    generated: dict[str, bool] = {}
    for commit, lines, _ in changes.added(engine, span.commits):
        new = lines.keys() - generated.keys()
        generated |= dict.fromkeys(new, False) | dict.fromkeys(changes.generated(engine.repo, new), True)
        rows = []
        for path, origins in sorted(lines.items()):
            groups: dict[Origin, list[int]] = {}
            for number, origin in sorted(origins.items()):
                groups.setdefault(origin._replace(reformatted=False, earlier=()), []).append(number)
            for origin, numbers in groups.items():
                described = dict(engine.describe(origin) or {})
                row = {"commit": commit.id, "author": commit.author, "authored": timestamp(commit.authored or 1)}
                place = {"path": path, "generated": generated[path], "status": changes.status(origin)}
                size = {"lines": len(numbers), "ranges": [{"start": r[0], "end": r[-1]} for r in runs(numbers)]}
                rows.append({**row, **place, **size, **{name: described.get(name) for name in (*_ORIGIN, *_WORDS)}})
        if rows:
            yield rows


def rows(engine: Engine, revisions: str | None) -> Iterator[dict[str, Any]]:
    """One for each commit, file, tool call and status, oldest first. All have the same fields."""
    for some in _by_commit(engine, revisions):
        yield from some


def traces(engine: Engine, revisions: str | None) -> Iterator[dict[str, Any]]:
    """An Agent Trace record for each commit. A commit's id is always the same, so loading it twice does no harm."""
    tool = {"name": "prov", "version": version("git-prov")}
    for some in _by_commit(engine, revisions):
        files: dict[str, dict[tuple[str, str, str], dict[str, Any]]] = {}
        turns = {}
        for row in some:
            conversation = files.setdefault(row["path"], {}).setdefault(
                (row["turn"], row["model"], row["status"]), _conversation(row)
            )
            conversation["ranges"] += [{"start_line": r["start"], "end_line": r["end"]} for r in row["ranges"]]
            conversation["ranges"].sort(key=lambda each: each["start_line"])
            if row["turn"]:
                turns[conversation["url"]] = {name: row[name] for name in ("agent", "session", "prompt", "evidence")}
        yield {
            "version": "0.1.0",
            "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"urn:prov:commit:{some[0]['commit']}")),
            "timestamp": some[0]["authored"],
            "vcs": {"type": "git", "revision": some[0]["commit"]},
            "tool": tool,
            "files": [{"path": path, "conversations": list(each.values())} for path, each in files.items()],
            "metadata": {"prov": {"turns": turns}},
        }


def _conversation(row: dict[str, Any]) -> dict[str, Any]:
    contributor = {"type": _CONTRIBUTORS[row["status"]]}
    if model := row["model"]:
        provider = next((f"{name}/" for name, start in _PROVIDERS.items() if re.match(start, model)), "")
        contributor["model_id"] = (provider + model)[:250]
    url = {"url": f"urn:prov:turn:{quote(row['turn'], safe='')}"} if row["turn"] else {}
    return {**url, "contributor": contributor, "ranges": []}
