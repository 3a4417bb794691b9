"""What the next commit would be noted with, for `prov status`."""

from __future__ import annotations

from collections.abc import Sequence

from prov.git import working_tree
from prov.git.repo import Repo
from prov.model import Origin
from prov.query.answers import PendingFileJson, PendingPromptJson
from prov.query.engine import Engine
from prov.query.worktree import Worktree


def pending(engine: Engine) -> list[PendingFileJson]:
    """Each uncommitted file with agents' lines in it, and the prompts behind them."""
    texts = _changed_texts(engine.repo)
    if not texts:
        return []
    worktree = Worktree(engine.index, engine.head, texts)
    files: list[PendingFileJson] = []
    for path in sorted(texts):
        added = worktree.change.line_maps[path].added
        origins = engine.uncommitted_origins(worktree, path)
        by_agents = [origin for number, origin in origins.items() if origin.by_agent and number in added]
        if by_agents:
            prompts = _prompts(engine, by_agents)
            files.append({"path": path, "added": len(added), "agent": len(by_agents), "prompts": prompts})
    return files


def _changed_texts(repo: Repo) -> dict[str, bytes]:
    """By path, within the limits that recording has."""
    _, paths = working_tree.dirty(repo, seconds=None)
    texts = {}
    bytes_left = working_tree.READ_LIMIT
    for path in paths[: working_tree.FILES_LIMIT]:
        if bytes_left <= 0:
            break
        if data := working_tree.read(repo, path):
            texts[path] = data
            bytes_left -= len(data)
    return texts


def _prompts(engine: Engine, origins: Sequence[Origin]) -> list[PendingPromptJson]:
    """One for each turn, given an origin for each line."""
    by_turn: dict[str, list[Origin]] = {}
    for origin in origins:
        by_turn.setdefault(engine.turn(origin.call).id, []).append(origin)
    return [{"lines": len(own), "origin": engine.describe_briefly(own[-1])} for own in by_turn.values()]
