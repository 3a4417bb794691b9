"""Opting in to sharing, and out of it."""

from __future__ import annotations

from prov.git import refs
from prov.git.repo import Repo
from prov.store import conversations, notes, state
from prov.sync import remotes

# Patterns, because git fails a fetch that names a ref which nobody has pushed yet.
_REFSPECS = (f"+{notes.SHARED}*:{notes.PULLED}*", f"+{conversations.SHARED}*:{conversations.PULLED}*")


def choose(repo: Repo, remote: str | None, talks: bool | None) -> bool:
    """Share with `remote`, or if it is empty with none. None keeps a choice. Returns whether anything changed."""
    before = repo.config("prov.remote"), repo.flag("prov.shareConversations")
    if remote is not None and before[0] not in ("", remote):
        disable(repo)  # consent to share conversations was for the other remote
    if remote:
        _enable(repo, remote)
    if talks is not None:
        repo.configure("prov.shareConversations", "true" if talks else None)
    return before != (repo.config("prov.remote"), repo.flag("prov.shareConversations"))


def _enable(repo: Repo, remote: str) -> None:
    _remove_refspecs(repo)
    repo.configure("prov.remote", remote)
    # A partial clone would fetch the notes without their content, and then ask for them one by one.
    if remote in remotes.names(repo) and not repo.flag(f"remote.{remote}.promisor"):
        for refspec in _REFSPECS:
            repo.git("config", "--local", "--add", f"remote.{remote}.fetch", refspec)
    state.write(repo, "sharing", "")


def disable(repo: Repo) -> None:
    _remove_refspecs(repo)
    for key in ("prov.remote", "prov.shareConversations"):
        repo.configure(key, None)
    for name in ("sharing", "unsent", "confirmed"):
        state.remove(repo, name)
    refs.update(repo, {notes.REMOTE: None})


def _remove_refspecs(repo: Repo) -> None:
    for name in remotes.names(repo):
        repo.git("config", "--local", "--unset-all", f"remote.{name}.fetch", ":refs/prov/pulled/", ok=(0, 5))
