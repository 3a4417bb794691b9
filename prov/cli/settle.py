"""`prov settle --background ROOT`, which hooks start detached, with nobody to read its errors."""

from __future__ import annotations

from prov.git.repo import Repo
from prov.settle import settle
from prov.store import state
from prov.store.index import Index
from prov.store.lock import queued


def run(root: str) -> None:
    repo = Repo.open(root)
    repo.env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # a partial clone must not fetch unasked
    try:
        with queued(repo) as first:
            try:
                if first:
                    settle(Index(repo), patient=True)
                    _keep_hooks(repo)
            except Exception as error:
                from prov.store.mend import mend

                if not mend(repo, error):
                    raise
                settle(Index(repo), patient=True)
    except Exception as error:
        state.log_error(repo, f"notes were not written, and will be tried again: {state.describe(error)}")


def _keep_hooks(repo: Repo) -> None:
    """A hook manager that is set up after prov points git at its own folder, which has no guard on pushes."""
    if repo.config("core.hooksPath") and state.since(repo) is not None:
        from prov.install import githooks

        if githooks.displaced(repo):
            githooks.install(repo)
