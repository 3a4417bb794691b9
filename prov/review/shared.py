"""The engine for whatever is made to be published: a comment, an export, a site."""

from __future__ import annotations

from copy import copy

from prov.query.engine import Engine


def shared(engine: Engine, head: str) -> Engine:
    """An engine that shows what a push of `head` would share, whichever branch is checked out."""
    published = copy(engine)
    published.share_only(engine.repo.commit(head))
    published.shareable().need_redactor()
    return published
