"""What an agent is told when a session starts: on a branch with an issue, its context; elsewhere, nothing.

A hook comes here, so the engine is imported only for a branch that has an issue.
"""

from __future__ import annotations

import os
import sys
import time

from prov.git import working_tree
from prov.store import state
from prov.work import claim

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Event
    from prov.git.repo import Repo
    from prov.work.answers import ContextJson

_SECONDS = 0.7  # from the hook's start; the rest of a second is for starting and ending the process
_BYTES = 1600  # about 400 tokens
_TURNS = 4
_QUOTE_LENGTHS = (400, 240, 140, 80, 40)  # tried in this order, until the text fits
_SAME_START = 5  # seconds within which two hooks are taken to report the same start
_RECORD_SECONDS = 60  # for which the record of who has spoken is kept


def greeting(repo: Repo, event: Event, hook: str) -> str:
    """`hook` tells this hook from others that are set up for the same event."""
    issue = claim.issue_of(repo, working_tree.branch(repo))
    if not issue or not _is_first(repo, event, hook):
        return ""
    from threading import Thread

    made: list[str] = []
    worker = Thread(target=_compose, args=(repo, made), daemon=True)  # a signal would not end a wait for SQLite
    worker.start()
    worker.join(max(0, event.time + _SECONDS - time.time()))
    if made:
        return made[0]
    state.settle_later(repo)
    return (
        f"prov: this branch is for issue {issue[:80]}. Run `prov context` for what has been asked and decided on it.\n"
    )


def _is_first(repo: Repo, event: Event, hook: str) -> bool:
    """With both the plugin and `prov install`, only the hook that signs in first speaks."""
    path = state.path(repo, "greeted")
    if os.path.exists(path) and time.time() - os.path.getmtime(path) > _RECORD_SECONDS:
        state.remove(repo, "greeted")
    state.append(repo, "greeted", f"{event.time}\t{event.session!r}\t{hook}\n")
    for row in state.read(repo, "greeted").splitlines():
        signed_at, _, rest = row.partition("\t")
        session, _, other_hook = rest.partition("\t")
        if session == repr(event.session) and event.time - float(signed_at) < _SAME_START:
            return other_hook == hook
    return True


def _compose(repo: Repo, made: list[str]) -> None:
    """Add the text to `made`, unless that fails."""
    try:
        if sys.flags.no_site:  # hooks start without the installed packages, which the engine needs
            import site

            site.main()
        from prov.query.engine import Engine
        from prov.work.context import context

        repo.stay_offline()
        made.append(_fitted(context(Engine(repo, shared=True), _TURNS)))
    except Exception as error:
        state.log_error(repo, f"a session started without its context: {state.describe(error)}")


def _fitted(found: ContextJson) -> str:
    from prov.work import brief

    for length in _QUOTE_LENGTHS:
        lines = [f"prov: {brief.heading(found)}"]
        if found["turns"]:
            lines += [brief.CAUTION, *brief.turns(found, length, details=False), "`prov context` shows more."]
        data = "".join(line + "\n" for line in lines).encode(errors="replace")
        if len(data) <= _BYTES:
            break
    return data.decode()
