"""The order of work for `prov fetch` and `prov push`: notes are settled after a fetch, and before a push."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from prov.errors import ProvError
from prov.git import history
from prov.git.repo import Repo
from prov.git.run import GitError
from prov.settle import settle
from prov.store import state
from prov.store.index import Index
from prov.sync import background, remotes, standing, transfer
from prov.sync.standing import Standing

_LONGEST_PUSH = 3600  # seconds; after that, the id of git's process may be another's
_FIRST_FETCH = 4  # seconds for which `prov install` waits


def fetch(index: Index, name: str, attended: bool = False, everything: bool = False) -> list[str]:
    """Bring a remote's notes and conversations, as `transfer.fetch` does, then settle. Returns warnings."""
    warnings = transfer.fetch(index, name, attended=attended, everything=everything)
    return warnings + _settle_without_fetching(index, name)


def first_fetch(repo: Repo) -> list[Standing]:
    """Ask the followed remotes for their notes, and wait a little. Returns how each stands by then."""
    names = remotes.followed(repo)
    if not names:
        return []
    for name in names:
        standing.record(repo, Standing(remotes.shown(name), "unheard"))
    background.caught_up(repo)
    background.expect_notes(repo)
    background.start_fetch(repo, names)
    background.await_notes(repo, _FIRST_FETCH)
    return standing.known(repo)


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
    warnings = _settle_without_fetching(index, name)
    pushed = transfer.push(
        index, name, attended=attended, dry_run=dry_run, replace=replace, drop=drop, code=code, by_hand=by_hand
    )
    return pushed._replace(warnings=warnings + pushed.warnings)


def _settle_without_fetching(index: Index, name: str) -> list[str]:
    """This process speaks to the remote itself, so `settle` need neither start a fetch from it nor wait for one."""
    if remotes.followed(index.repo) == [name]:
        background.caught_up(index.repo)
        state.remove(index.repo, "fetching")
    return settle(index)


@contextmanager
def _detached(root: str) -> Iterator[Repo]:
    """Nobody reads this process's errors, so they are logged."""
    with suppress(OSError):
        os.setsid()  # without a terminal, ssh cannot ask for a passphrase
    repo = Repo.open(root)
    try:
        yield repo
    except Exception as error:
        state.log_error(repo, state.describe(error))


def fetch_in_background(root: str, names: Sequence[str]) -> None:
    """What `background.start_fetch` starts. The next read settles."""
    with _detached(root) as repo:
        try:
            index = Index(repo)
            for name in names:
                with suppress(transfer.FetchError):  # being offline is no fault, and the remote's standing tells of it
                    transfer.fetch(index, name)
        finally:
            state.remove(repo, "fetching")


def push_in_background(root: str, after: int, pushed: Collection[str]) -> None:
    """What hooks start. Git runs pre-push before it knows the outcome, so this waits for git's process, `after`."""
    with _detached(root) as repo:
        name = repo.config("prov.remote")
        if not name:
            state.remove(repo, "sharing")
            return
        _wait_for(after)
        _follow_push(Index(repo), name, set(pushed))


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
