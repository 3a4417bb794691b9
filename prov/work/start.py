"""What an agent is told when a session starts: on a branch with an issue, its context; elsewhere, nothing."""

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

_SECONDS = 0.7  # from the hook's start; the rest of a second is for starting and ending the process
_BYTES = 1600  # about 400 tokens
_TWINS = 5  # seconds within which two hooks are taken to report the same start


def greeting(repo: Repo, event: Event, hook: str) -> str:
    """`hook` tells this hook from others that are set up for the same event."""
    issue = claim.issue_of(repo, working_tree.branch(repo))
    if not issue or not _first(repo, event, hook):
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


def _first(repo: Repo, event: Event, hook: str) -> bool:
    """With both the plugin and `prov install`, only the hook that signs in first speaks."""
    path = state.path(repo, "greeted")
    if os.path.exists(path) and time.time() - os.path.getmtime(path) > 60:
        state.remove(repo, "greeted")
    state.append(repo, "greeted", f"{event.time}\t{event.session!r}\t{hook}\n")
    rows = (row.split("\t") for row in state.read(repo, "greeted").splitlines())
    twins = (row[2] for row in rows if row[1:2] == [repr(event.session)] and event.time - float(row[0]) < _TWINS)
    return next(twins, hook) == hook


def _compose(repo: Repo, made: list[str]) -> None:
    try:
        if sys.flags.no_site:
            __import__("site").main()
        from prov.query.engine import Engine
        from prov.work import brief
        from prov.work.context import context

        repo.stay_offline()
        found = context(Engine(repo, shared=True), 4)
        for length in (400, 240, 140, 80, 40):
            lines = [f"prov: {brief.heading(found)}"]
            if found["turns"]:
                lines += [brief.CAUTION, *brief.turns(found, length, details=False), "`prov context` shows more."]
            if len(text := "\n".join([*lines, ""]).encode(errors="replace")) <= _BYTES:
                break
        made.append(text.decode())
    except Exception as error:
        state.log_error(repo, f"a session started without its context: {state.describe(error)}")
