"""`prov settle --background ROOT`, which hooks start detached, with nobody to read its errors."""

from __future__ import annotations

from prov.git.repo import Repo
from prov.install import upkeep
from prov.settle import settle
from prov.store import state
from prov.store.index import Index
from prov.store.lock import queued
from prov.store.recovery import recover


def run(root: str) -> None:
    repo = Repo.open(root)
    repo.stay_offline()
    try:
        if state.since(repo) is not None:
            upkeep.keep(repo)
        with queued(repo) as first:
            if first:
                _settle(repo)
    except Exception as error:
        state.log_error(repo, f"notes were not written, and will be tried again: {state.describe(error)}")


def _settle(repo: Repo) -> None:
    """Once more if a damaged database stopped it."""
    try:
        settle(Index(repo), patient=True)
    except Exception as error:
        if not recover(repo, error):
            raise
        settle(Index(repo), patient=True)
