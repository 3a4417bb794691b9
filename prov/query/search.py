"""Full-text search over the prompts and reasoning in the notes."""

from __future__ import annotations

from collections.abc import Sequence

from prov.encoding import well_formed
from prov.errors import ProvError
from prov.git import history
from prov.query.answers import HitJson, timestamp
from prov.query.engine import Engine
from prov.reasons.titles import title
from prov.store import search as full_text
from prov.store.note import Turn

_MOST_WORDS = 50  # FTS5 slows with each


def search(
    engine: Engine, words: str, path: str = "", agent: str = "", since: float = 0, limit: int = 10
) -> list[HitJson]:
    """The best turns first. Every word must occur; punctuation is text, never query syntax."""
    terms = _terms(words)
    most = None if engine.shared else limit  # a shared engine passes over some matches
    hits = []
    for match in full_text.matches(engine.index, terms, path=path, agent=agent, since=since, limit=most):
        if hit := _hit(engine, terms, match):
            hits.append(hit)
        if len(hits) == limit:
            break
    _drop_rewritten(engine, hits)
    return hits


def _terms(words: str) -> list[str]:
    candidates = well_formed(words).replace("\0", " ").split()
    terms = [word for word in candidates if any(char.isalnum() for char in word)]
    if not 1 <= len(terms) <= _MOST_WORDS:
        raise ProvError(f"give 1 to {_MOST_WORDS} words to search for, with a letter or digit in them")
    return terms


def _hit(engine: Engine, terms: Sequence[str], match: full_text.Match) -> HitJson | None:
    """None if the terms are only in words that may not be shared. Even a bare hit would give those away."""
    calls = full_text.calls_of(engine.index, match.turn)
    if engine.shared:
        turn = engine.turn(calls[0])
        excerpt = _shareable_excerpt(engine, terms, turn, calls)
    else:
        stored = engine.index.turn(match.turn)
        assert stored is not None
        turn = stored
        excerpt = full_text.excerpt(engine.index, terms, match)
    if excerpt is None:
        return None
    places = full_text.places_of(engine.index, match.turn)
    return {
        "turn": turn.id,
        "agent": turn.agent,
        "session": turn.session,
        "timestamp": timestamp(turn.time),
        "title": title(turn) or None,
        "prompt": turn.prompt,
        "context": turn.context or None,
        "excerpt": excerpt,
        "speaker": "person" if excerpt.strip("…") in (turn.prompt or "") else "agent",
        "evidence": engine.call(calls[0]).evidence,
        "commits": places.commits,
        "files": places.files,
        "lines": [],
        "removed": [],
    }


def _shareable_excerpt(engine: Engine, terms: Sequence[str], turn: Turn, calls: Sequence[str]) -> str | None:
    prompt = "\n".join([turn.prompt or "", *turn.also])
    reasonings = dict.fromkeys(engine.call(call).reasoning for call in calls)
    return full_text.excerpt_of_texts(terms, prompt, turn.context, "\n".join(reasonings).strip())


def _drop_rewritten(engine: Engine, hits: Sequence[HitJson]) -> None:
    """Of a turn's commits, name only those on a branch, if any is. The others were amended or rebased away."""
    with_several = [hit for hit in hits if len(hit["commits"]) > 1]
    if not with_several:
        return
    reachable = history.reachable(engine.repo, {commit for hit in with_several for commit in hit["commits"]})
    for hit in with_several:
        hit["commits"] = [commit for commit in hit["commits"] if commit in reachable] or hit["commits"]
