"""Opting in to sharing, and out of it."""

from __future__ import annotations

from prov.git import refs
from prov.git import remote as git_remote
from prov.git.repo import Repo
from prov.store import conversations, notes, state

# Patterns, because git fails a fetch that names a ref which nobody has pushed yet.
_REFSPECS = (f"+{notes.SHARED}*:{notes.PULLED}*", f"+{conversations.SHARED}*:{conversations.PULLED}*")


def choose(repo: Repo, remote: str | None, share_conversations: bool | None) -> bool:
    """Share with `remote`, or if it is empty with none. None keeps a choice. Returns whether anything changed."""
    old_remote = repo.config("prov.remote")
    shared_conversations = repo.flag("prov.shareConversations")
    if remote is not None and old_remote and old_remote != remote:
        disable(repo)  # consent to share conversations was for the other remote
    if remote:
        _enable(repo, remote)
    if share_conversations is not None:
        repo.configure("prov.shareConversations", "true" if share_conversations else None)
    return repo.config("prov.remote") != old_remote or repo.flag("prov.shareConversations") != shared_conversations


def _enable(repo: Repo, remote: str) -> None:
    _remove_refspecs(repo)
    repo.configure("prov.remote", remote)
    # A partial clone would fetch the notes without their content, and then ask for them one by one.
    if remote in git_remote.names(repo) and not repo.flag(f"remote.{remote}.promisor"):
        for refspec in _REFSPECS:
            git_remote.add_refspec(repo, remote, refspec)
    state.write(repo, "sharing", "")


def disable(repo: Repo) -> None:
    """Stop sharing, and forget what the remote had. The notes that came from it stay."""
    _remove_refspecs(repo)
    for key in ("prov.remote", "prov.shareConversations"):
        repo.configure(key, None)
    for name in ("sharing", "unsent", "confirmed"):
        state.remove(repo, name)
    refs.update(repo, {notes.REMOTE: None})


def _remove_refspecs(repo: Repo) -> None:
    for name in git_remote.names(repo):
        git_remote.remove_refspecs(repo, name, ":refs/prov/pulled/")
