"""For a line with no record, its commit's message is the best reason that there is."""

from __future__ import annotations

import re
from collections.abc import Collection

from prov.encoding import decode
from prov.query.engine import Engine

_CACHE_KIND = "message"
_LONGEST = 20_000  # characters
_TRAILER = re.compile(r"\w+(?:-\w+)+: \S|\(cherry picked from commit ")


def of_commits(engine: Engine, commits: Collection[str]) -> dict[str, str]:
    """By id, each one's subject and body, as far as the engine may show them."""
    return {commit: engine.redacted(message) for commit, message in _stored(engine, commits).items()}


def subject(message: str) -> str:
    first_paragraph, _, _ = message.partition("\n\n")
    return " ".join(first_paragraph.split())


def body(message: str) -> str:
    """Without the line breaks inside its sentences, since a screen has another width."""
    _, _, rest = message.partition("\n\n")
    return re.sub(r"(?<=[\w,])\n(?=[a-z])", " ", rest)


def explanation(message: str) -> str:
    """The body without the trailers at its end, such as `Signed-off-by`. Many messages have none."""
    paragraphs = body(message).split("\n\n")
    while paragraphs and all(_TRAILER.match(line) for line in paragraphs[-1].splitlines()):
        paragraphs.pop()
    return "\n\n".join(paragraphs)


def _stored(engine: Engine, commits: Collection[str]) -> dict[str, str]:
    """They are cached, which spares a warm query a git process."""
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
