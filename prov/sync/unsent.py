"""What the remote lacks of the notes, for `prov status`."""

from typing import NamedTuple

from prov.git import refs
from prov.store import state
from prov.store.index import Index
from prov.store.remote_refs import Copies
from prov.sync import outgoing, remotes


class Unsent(NamedTuple):
    remote: str  # empty if notes are not shared
    ready: int = 0  # notes that the next push would send, or hold back
    waiting: int = 0  # notes of commits that are not pushed
    problem: str = ""  # why the last push failed, or held notes back


def unsent(index: Index) -> Unsent:
    """What the remote lacks, as far as is known without asking it."""
    repo = index.repo
    remote = repo.config("prov.remote")
    if not remote:
        return Unsent("")
    copies = Copies()
    plan = outgoing.of_notes(index, copies, refs.tip(repo, copies.notes), remotes.last_seen(repo, remote), by_hand=True)
    return Unsent(
        remote=remotes.shown(remote),
        ready=len(plan.sent),
        waiting=len(plan.waiting),
        problem=state.read(repo, "unsent").strip(),
    )
