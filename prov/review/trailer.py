"""The opt-in commit trailer, which names the agents behind a commit and counts their prompts. It quotes no prompt."""

from __future__ import annotations

import os
import re
from collections import Counter
from pathlib import Path

from prov.git import history, listing, message, working_tree
from prov.git.history import Commit
from prov.git.repo import FILE_LIMIT, Repo
from prov.model import Origin
from prov.query.engine import Engine
from prov.query.worktree import Worktree
from prov.review import changes

_OURS = rb"(?m)^Assisted-by: (?:[\w.-]+ \(\d+ prompts?\)(?:, )?)+\r?(?:\n|\Z)"


def write(engine: Engine, path: str, caller: str) -> None:
    """Bring the message in a file up to date. `caller` is the command line of the process that ran the hook.

    A message is published with its commit, so the engine must be a `shared` one.
    """
    file = Path(path)
    old = file.read_bytes()
    new = re.sub(_OURS, b"", old)
    has_comments = os.environ.get("GIT_EDITOR") != ":"  # without an editor, git keeps lines that look like comments
    words = message.words(engine.repo, new, has_comments=has_comments)
    is_empty = not re.sub(r"(?m)^Signed-off-by: .*", "", words).strip()
    if not is_empty:  # an empty message must still abort the commit
        prompts = _prompts_by_agent(engine, caller)
        if not prompts:
            return
        new = message.with_trailer(engine.repo, new, _trailer(prompts), has_comments=has_comments)
    if new != old:
        file.write_bytes(new)


def _trailer(prompts: Counter[str]) -> str:
    agents = [f"{agent} ({count} {'prompt' if count == 1 else 'prompts'})" for agent, count in sorted(prompts.items())]
    return "Assisted-by: " + ", ".join(agents)


def _prompts_by_agent(engine: Engine, caller: str) -> Counter[str]:
    origins = _staged_origins(engine) | _amended_origins(engine, caller)
    turns = [engine.turn(origin.call) for origin in origins if origin.by_agent]
    agent_of_turn = {turn.id: turn.agent for turn in turns}
    return Counter(re.sub(r"[^\w.-]+", "-", agent, flags=re.ASCII) or "agent" for agent in agent_of_turn.values())


def _staged_origins(engine: Engine) -> set[Origin]:
    """Of the lines that the commit is about to add."""
    texts = _staged_texts(engine.repo, engine.head)
    if not texts:
        return set()
    tree = Worktree(engine.index, engine.head, texts)
    origins = set()
    for path in texts.keys() & tree.change.line_maps.keys():
        found = engine.uncommitted_origins(tree, path)
        origins |= {origin for number, origin in found.items() if number in tree.change.line_maps[path].added}
    return origins


def _staged_texts(repo: Repo, head: str | None) -> dict[str, bytes]:
    """From the index that git is committing, which is a temporary one under `-a` or with paths."""
    blobs = listing.staged(repo, head, os.environ.get("GIT_INDEX_FILE"))
    texts = zip(blobs, repo.objects(list(blobs.values()), FILE_LIMIT), strict=True)
    return {path: data for path, data in texts if data and working_tree.is_text(data)}


def _amended_origins(engine: Engine, caller: str) -> set[Origin]:
    """Of the lines that HEAD adds, if the commit is to take its place."""
    head = history.commits(engine.repo, [engine.head]).get(engine.head) if engine.head else None
    if not head or not _amends(head, caller):
        return set()
    return set(changes.every_origin(changes.added_by(engine, head)))


def _amends(head: Commit, caller: str) -> bool:
    """Git does not tell its hooks. An amended commit keeps its date, but so does one made within the same second."""
    same_date = os.environ.get("GIT_AUTHOR_DATE", "").startswith(f"@{head.authored} ")
    shows_options = re.match(r"\S*git\b.* (?:commit|merge|pull)\b", caller)
    if not shows_options:
        return same_date
    says_amend = bool(re.search(r" --am(?:e|en|end)?(?: |$)", caller))
    sets_date = bool(re.search(" --(reset-a|date)", caller))
    return says_amend and (same_date or sets_date)
