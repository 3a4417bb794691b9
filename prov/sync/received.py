"""Which remote each commit's note first came from, so that it is not passed on to another.

The file `received` in `<git-common-dir>/prov/` has a line `SOURCE COMMIT` for each. The copies of the remotes' refs
cannot serve, since a redaction or an uninstall deletes them.
"""

from __future__ import annotations

from collections.abc import Iterable

from prov.git.repo import Repo
from prov.store import state
from prov.store.remote_refs import Copies
from prov.sync import remotes


def record(repo: Repo, copies: Copies, commits: Iterable[str]) -> None:
    """That the notes of these commits come from the remote with these `copies`."""
    source = _source(repo, copies)
    state.append(repo, "received", "".join(f"{source} {commit}\n" for commit in commits))


def from_others(repo: Repo, copies: Copies) -> set[str]:
    """The commits whose notes came from any remote but the one with these `copies`."""
    this_remote = _source(repo, copies)
    rows = (line.partition(" ") for line in state.read(repo, "received").splitlines())
    return {commit for source, _, commit in rows if source != this_remote}


def _source(repo: Repo, copies: Copies) -> str:
    """It stays the same when sharing starts or stops."""
    return copies.folder or remotes.unshared_copies(repo, repo.config("prov.remote")).folder
