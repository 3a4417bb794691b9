"""The opt-in commit trailer, which names the agents behind a commit and counts their prompts. It quotes no prompt."""

from __future__ import annotations

import os
import re
from collections import Counter

from prov.git import history, refs, run
from prov.git.history import FILE_LIMIT, Commit
from prov.git.repo import Repo
from prov.query.engine import Engine
from prov.query.worktree import Worktree
from prov.review import changes

_OURS = rb"(?m)^Assisted-by: (?:[\w.-]+ \(\d+ prompts?\)(?:, )?)+\r?(?:\n|\Z)"
_SCISSORS = b" ------------------------ >8 ------------------------\n"


def write(engine: Engine, path: str, caller: str) -> None:
    """Bring the message in a file up to date. `caller` is the command line of the process that ran the hook.

    A message is published with its commit, so the engine must be a `shared` one.
    """
    repo = engine.repo
    with open(path, "rb") as file:
        old = file.read()
    message = re.sub(_OURS, b"", old)
    # Without an editor, git keeps lines that look like comments.
    literal = ("-c", "core.commentChar=\1") if os.environ.get("GIT_EDITOR") == ":" else ()
    words = repo.git(*literal, "stripspace", "--strip-comments", stdin=message.partition(_SCISSORS)[0])
    if re.sub(r"(?m)^Signed-off-by: .*", "", words).strip():  # an empty message must still abort the commit
        if not (counts := _prompts(engine, caller)):
            return
        names = ", ".join(f"{agent} ({count} prompt{'s' * (count != 1)})" for agent, count in sorted(counts.items()))
        args = ("interpret-trailers", "--no-divider", "--if-exists=add", "--trailer", f"Assisted-by: {names}")
        message = b"".join(repo.stream(*literal, *args, stdin=message.removesuffix(b"\n") + b"\n"))
    if message != old:
        with open(path, "wb") as file:
            file.write(message)


def _prompts(engine: Engine, caller: str) -> Counter[str]:
    repo, origins = engine.repo, set()
    if texts := _staged(repo, engine.head):
        tree = Worktree(engine.index, engine.head, texts)
        for path in texts.keys() & tree.change.line_maps.keys():
            found = engine.uncommitted_origins(tree, path)
            origins |= {origin for number, origin in found.items() if number in tree.change.line_maps[path].added}
    for head in history.commits(repo, filter(None, [engine.head])).values():
        if _amends(head, caller):
            [(_, lines, _)] = changes.added(engine, [head])
            origins |= {origin for file in lines.values() for origin in file.values()}
    turns = {turn.id: turn for origin in origins if origin.by_agent for turn in [engine.words(origin.call)[0]]}
    return Counter(re.sub(r"[^\w.-]+", "-", turn.agent, flags=re.ASCII) or "agent" for turn in turns.values())


def _staged(repo: Repo, head: str | None) -> dict[str, bytes]:
    """From the index that git is committing, which is a temporary one under `-a` or with paths."""
    index = os.environ.get("GIT_INDEX_FILE")
    args = (
        "diff-index",
        "--cached",
        "--raw",
        "-z",
        "--no-abbrev",
        "--diff-filter=AM",
        head or refs.empty_tree(repo),
        "--",
    )
    fields = run.split(repo.stream(*args, env={"GIT_INDEX_FILE": os.path.abspath(index)} if index else None), b"\0")
    rows = [(about.split(), os.fsdecode(path)) for about, path in zip(fields, fields, strict=True)]
    blobs = {path: about[3].decode() for about, path in rows if about[1].startswith(b"100")}
    found = zip(blobs, repo.objects(list(blobs.values()), FILE_LIMIT), strict=True)
    return {path: data for path, data in found if data and b"\0" not in data[:8000]}


def _amends(head: Commit, caller: str) -> bool:
    """Git does not tell its hooks. An amended commit keeps its date, but so does one made within the same second."""
    same_date = os.environ.get("GIT_AUTHOR_DATE", "").startswith(f"@{head.authored} ")
    if re.match(r"\S*git\b.* (?:commit|merge|pull)\b", caller):
        return bool(re.search(r" --am(?:e|en|end)?(?: |$)", caller)) and (
            same_date or bool(re.search(" --(reset-a|date)", caller))
        )
    return same_date
