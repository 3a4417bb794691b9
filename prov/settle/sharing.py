"""The order of work for `prov fetch` and `prov push`: notes are settled after a fetch, and before a push."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from contextlib import suppress

from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.settle import settle
from prov.store import state
from prov.store.index import Index
from prov.sync import background, remotes, transfer

_LONGEST_PUSH = 3600  # seconds; after that, the id of git's process may be another's


def fetch(index: Index, name: str, attended: bool = False, everything: bool = False) -> list[str]:
    """Bring a remote's notes and conversations, as `transfer.fetch` does, then settle. Returns warnings."""
    warnings = transfer.fetch(index, name, attended=attended, everything=everything)
    return warnings + _settle_without_fetching(index)


def push(
    index: Index,
    name: str,
    attended: bool = False,
    dry_run: bool = False,
    replace: bool = False,
    drop: Collection[str] = (),
    code: set[str] | None = None,
    by_hand: bool = False,
) -> transfer.Pushed:
    """Settle, then send what may be shared, as `transfer.push` does."""
    if state.since(index.repo) is not None and index.writable:
        state.write(index.repo, "due", "")  # a transcript may have got its closing message after the last hook ran
    warnings = _settle_without_fetching(index)
    pushed = transfer.push(
        index, name, attended=attended, dry_run=dry_run, replace=replace, drop=drop, code=code, by_hand=by_hand
    )
    return pushed._replace(warnings=warnings + pushed.warnings)


def _settle_without_fetching(index: Index) -> list[str]:
    """This process speaks to the remote itself, so `settle` need neither start a fetch nor wait for one."""
    if index.repo.config("prov.remote"):
        background.caught_up(index.repo)
    state.remove(index.repo, "fetching")
    return settle(index)


def in_background(root: str, pushing: bool, after: int = 0, pushed: Collection[str] = ()) -> None:
    """What hooks start. Git runs pre-push before it knows the outcome, so this waits for git's process, `after`."""
    with suppress(OSError):
        os.setsid()  # without a terminal, ssh cannot ask for a passphrase
    repo = Repo.open(root)
    try:
        name = repo.config("prov.remote")
        if not name:
            state.remove(repo, "sharing")
        elif pushing:
            _wait_for(after)
            _follow_push(Index(repo), name, set(pushed))
        else:
            fetch(Index(repo), name)
    except Exception as error:
        state.log_error(repo, state.describe(error))
    finally:
        if not pushing:
            state.remove(repo, "fetching")


def _wait_for(process: int) -> None:
    deadline = time.monotonic() + _LONGEST_PUSH
    with suppress(OSError):  # the process has ended
        while process > 1 and time.monotonic() < deadline:
            os.kill(process, 0)
            time.sleep(0.05)


def _follow_push(index: Index, name: str, pushed: set[str]) -> None:
    """Send the notes, unless the remote has none of the commits that `git push` tried to send."""
    repo = index.repo
    # Git moves a tracking ref only if the push succeeded. By the next chance, the host may have deleted the branch.
    delivered = pushed & remotes.last_seen(repo, name)
    try:
        code = remotes.published_tips(repo, name)
        if not pushed or pushed & code or history.contained(repo, pushed, code):
            push(index, name, code=code)
    except ProvError as error:
        state.append(repo, "confirmed", "".join(f"{commit}\n" for commit in delivered))
        if isinstance(error, GitError):
            transfer.record_failure(repo, name, error)
        raise
