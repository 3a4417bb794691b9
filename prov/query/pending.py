"""What the next commit would be noted with."""

from __future__ import annotations

from collections import Counter
from typing import Any

from prov.git import working_tree
from prov.query.engine import Engine
from prov.query.worktree import Worktree


def pending(engine: Engine) -> list[dict[str, Any]]:
    """Each uncommitted file with agents' lines in it, and the prompts behind them."""
    texts, budget = {}, working_tree.READ_LIMIT
    for path in working_tree.dirty(engine.repo, seconds=None)[1][: working_tree.FILES_LIMIT]:
        if budget > 0 and (data := working_tree.read(engine.repo, path)):
            texts[path], budget = data, budget - len(data)
    if not texts:
        return []
    worktree = Worktree(engine.index, engine.head, texts)
    files = []
    for path in sorted(texts):
        added = worktree.change.followed[path].added
        found = engine.uncommitted_origins(worktree, path)
        origins = [origin for number, origin in found.items() if origin.by_agent and number in added]
        turns = Counter(engine.words(origin.call)[0].id for origin in origins)
        described = {engine.words(origin.call)[0].id: origin for origin in origins}
        prompts = [
            {"lines": count, "origin": engine.describe_briefly(described[turn])} for turn, count in turns.items()
        ]
        files += [{"path": path, "added": len(added), "agent": len(origins), "prompts": prompts}] if origins else []
    return files
