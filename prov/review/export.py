"""Each commit's added lines as records for other tools, with private turns left out."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import groupby
from typing import NotRequired, TypedDict, cast
from urllib.parse import quote

from prov.match.text import runs
from prov.model import Origin
from prov.query import commit_messages, usage
from prov.query.answers import OriginJson, ReasonJson, Status, TokensJson, UsageDetailJson, timestamp
from prov.query.code import code_at
from prov.query.engine import Engine
from prov.query.reason_words import overall
from prov.review import changes
from prov.review.prompts import texts_at
from prov.review.shared import shared

_TRACE_VERSION = "0.1.0"
_MODEL_ID_LENGTH = 250  # the most that Agent Trace allows
_CONTRIBUTORS = {Status.AGENT: "ai", Status.EDITED: "mixed", Status.HUMAN: "human", Status.UNKNOWN: "unknown"}
_PROVIDERS = {"anthropic": r"claude-", "openai": r"gpt-|codex-|o\d", "google": r"gemini-"}


class _OriginColumns(TypedDict):
    """As in an `OriginJson`, or all None for lines that no agent wrote."""

    agent: str | None
    model: str | None
    session: str | None
    turn: str | None
    tool: str | None
    tool_use_id: str | None
    timestamp: str | None
    evidence: str | None
    title: str | None
    prompt: str | None
    reasons: list[ReasonJson] | None
    context: str | None
    reasoning: str | None


class _UsageColumns(TypedDict):
    """A turn's, in the first of its rows alone, so that a column's sum counts it once. None in every other row."""

    tokens: TokensJson | None
    cost: float | None
    usage: UsageDetailJson | None


_NO_USAGE: _UsageColumns = {"tokens": None, "cost": None, "usage": None}


class RowJson(_OriginColumns, _UsageColumns):
    commit: str
    author: str
    authored: str | None
    path: str
    generated: bool
    status: Status
    lines: int
    ranges: list[dict[str, int]]  # `start` and `end`
    commit_message: str | None  # for lines that no agent wrote


class _ConversationJson(TypedDict):
    """Agent Trace's word for the lines of one file that have one contributor."""

    url: NotRequired[str]
    contributor: dict[str, str]
    ranges: list[dict[str, int]]  # `start_line` and `end_line`


def rows(engine: Engine, revisions: str | None) -> Iterator[RowJson]:
    """One for each commit, file, tool call and status, oldest first. All have the same fields."""
    for commit_rows in _by_commit(engine, revisions):
        yield from commit_rows


def _by_commit(engine: Engine, revisions: str | None) -> Iterator[list[RowJson]]:
    """The rows of each commit that has any."""
    commits = changes.commit_range(engine.repo, *changes.ends(revisions))
    engine = shared(engine, commits.head)
    messages = commit_messages.of_commits(engine, [commit.id for commit in commits.commits])
    checked: set[str] = set()
    generated: set[str] = set()
    spending = _Spending(engine, commits)
    for added in changes.added(engine, commits.commits):
        generated |= changes.generated(engine.repo, added.origins.keys() - checked)
        checked.update(added.origins)
        if added.origins:
            yield list(_rows(engine, added, generated, messages[added.commit.id], spending))


class _Spending:
    """Gives each turn's tokens once, unless the range only moves or edits lines that it wrote before."""

    def __init__(self, engine: Engine, commits: changes.CommitRange) -> None:
        self._engine = engine
        self._commits = commits
        self._seen_calls: set[str] = set()
        self._counted_turns: set[str] = set()

    def columns(self, origin: Origin) -> _UsageColumns:
        if not origin.by_agent or origin.call in self._seen_calls:
            return _NO_USAGE
        self._seen_calls.add(origin.call)
        turn = self._engine.turn(origin.call)
        if turn.id in self._counted_turns or changes.older_calls(self._engine, self._commits, [origin.call]):
            return _NO_USAGE
        self._counted_turns.add(turn.id)
        return {**usage.total(self._engine, [turn])}


def _rows(
    engine: Engine, added: changes.AddedLines, generated: set[str], message: str, spending: _Spending
) -> Iterator[RowJson]:
    commit = added.commit.id
    texts = dict(texts_at(engine, commit, added.origins))
    for path, origins in sorted(added.origins.items()):
        for origin, numbers in _grouped(origins).items():
            described = engine.describe(origin, code_at(path, texts[path], numbers)) if origin.by_agent else None
            yield {
                "commit": commit,
                "author": added.commit.author,
                "authored": timestamp(added.commit.authored or 1),  # a commit dated 0 still needs a time
                "path": path,
                "generated": path in generated,
                "status": Status.of(origin),
                "lines": len(numbers),
                "ranges": [{"start": run[0], "end": run[-1]} for run in runs(numbers)],
                **_origin_columns(described),
                "commit_message": None if described else message,
                **spending.columns(origin),
            }


def _grouped(origins: dict[int, Origin]) -> dict[Origin, list[int]]:
    """A file's line numbers, by as much of their origin as a row shows."""
    groups: dict[Origin, list[int]] = {}
    for number, origin in sorted(origins.items()):
        groups.setdefault(origin._replace(reformatted=False, earlier=()), []).append(number)
    return groups


def _origin_columns(origin: OriginJson | None) -> _OriginColumns:
    described = dict(origin or {})
    return cast(_OriginColumns, {name: described.get(name) for name in _OriginColumns.__annotations__})


def traces(engine: Engine, revisions: str | None) -> Iterator[dict[str, object]]:
    """An Agent Trace record for each commit. A commit's id is always the same, so loading it twice does no harm."""
    tool = {"name": "prov", "version": version("git-prov")}
    for commit_rows in _by_commit(engine, revisions):
        commit = commit_rows[0]["commit"]
        by_path = groupby(commit_rows, lambda row: row["path"])
        yield {
            "version": _TRACE_VERSION,
            "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"urn:prov:commit:{commit}")),
            "timestamp": commit_rows[0]["authored"],
            "vcs": {"type": "git", "revision": commit},
            "tool": tool,
            "files": [{"path": path, "conversations": _conversations(file_rows)} for path, file_rows in by_path],
            "metadata": {"prov": {"turns": _turns(commit_rows)}},
        }


def _conversations(file_rows: Iterable[RowJson]) -> list[_ConversationJson]:
    """One for each turn, model and status."""
    found: dict[object, _ConversationJson] = {}
    for row in file_rows:
        ranges = found.setdefault((row["turn"], row["model"], row["status"]), _conversation(row))["ranges"]
        ranges += [{"start_line": each["start"], "end_line": each["end"]} for each in row["ranges"]]
        ranges.sort(key=lambda each: each["start_line"])
    return list(found.values())


def _conversation(row: RowJson) -> _ConversationJson:
    contributor = {"type": _CONTRIBUTORS[row["status"]]}
    if row["model"]:
        contributor["model_id"] = _model_id(row["model"])[:_MODEL_ID_LENGTH]
    if row["turn"]:
        return {"url": _url(row["turn"]), "contributor": contributor, "ranges": []}
    return {"contributor": contributor, "ranges": []}


def _model_id(model: str) -> str:
    """`provider/model`, where the name shows the provider."""
    for provider, start in _PROVIDERS.items():
        if re.match(start, model):
            return f"{provider}/{model}"
    return model


def _turns(commit_rows: list[RowJson]) -> dict[str, dict[str, object]]:
    """What each conversation's `url` stands for."""
    by_turn: dict[str, list[RowJson]] = {}
    for row in commit_rows:
        if row["turn"]:
            by_turn.setdefault(row["turn"], []).append(row)
    return {_url(turn): _turn(turn_rows) for turn, turn_rows in by_turn.items()}


def _turn(turn_rows: list[RowJson]) -> dict[str, object]:
    last = turn_rows[-1]
    counted = next((row for row in turn_rows if row["usage"]), last)
    return {
        "agent": last["agent"],
        "session": last["session"],
        "title": last["title"],
        "prompt": last["prompt"],
        "reasons": overall((row["reasons"] or [], row["lines"]) for row in turn_rows),
        "evidence": last["evidence"],
        "tokens": counted["tokens"],
        "cost": counted["cost"],
        "usage": counted["usage"],
    }


def _url(turn: str) -> str:
    return f"urn:prov:turn:{quote(turn, safe='')}"
