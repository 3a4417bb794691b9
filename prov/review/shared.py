"""The engine for whatever is made to be published: a comment, an export, a site."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from prov.query.engine import Engine
from prov.store import index_queries


def shared(engine: Engine, head: str) -> Engine:
    """An engine that shows what a push of `head` would share, whichever branch is checked out."""
    published = copy(engine)
    published.share_only(engine.repo.commit(head))
    published.shareable().need_redactor()
    return published


def expect_calls(engine: Engine, calls: Iterable[str]) -> None:
    """Ask git once which work of these calls' conversations is pushed. Their words would ask for each conversation."""
    turns = {call.turn for call in map(engine.index.call, set(calls)) if call}
    sessions = {turn.session for turn in map(engine.index.turn, turns) if turn}
    engine.unpushed({use.commit for use in index_queries.uses_of_sessions(engine.index, sessions)})
