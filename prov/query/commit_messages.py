"""For a line with no record, its commit's message is the best reason that there is."""

from __future__ import annotations

from collections.abc import Collection

from prov.encoding import decode
from prov.query.engine import Engine

_CACHE_KIND = "message"
_LONGEST = 20_000  # characters


def of_commits(engine: Engine, commits: Collection[str]) -> dict[str, str]:
    """By id, each one's subject and body. They are cached, which spares a warm query a git process."""
    cached = {commit: engine.index.cached(_CACHE_KIND, "", commit) for commit in commits}
    missing = [commit for commit, message in cached.items() if message is None]
    if not missing:
        return cached
    found = {}
    for commit, data in zip(missing, engine.repo.objects(missing), strict=True):
        _, _, message = (data or b"").partition(b"\n\n")
        found[commit] = decode(message).strip()[:_LONGEST]
    engine.index.cache([(_CACHE_KIND, "", commit, None, message) for commit, message in found.items()], None)
    return cached | found
