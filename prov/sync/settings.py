"""The choices of which remotes' notes are fetched and where notes are sent, and the refspecs that follow from them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from prov.git import guard, history, refs
from prov.git import remote as git_remote
from prov.git.repo import Repo
from prov.store import conversations, notes, remote_refs, state
from prov.store.remote_refs import Copies
from prov.sync import background, remotes, standing

_SHARING = ("prov.remote", "prov.shareConversations")
_FETCHING = ("prov.fetch", "prov.fetchFrom")


def choose(
    repo: Repo,
    remote: str | None = None,
    share_conversations: bool | None = None,
    fetch: bool | None = None,
    fetch_from: str | None = None,
) -> bool:
    """Subscribe, unless the user has opted out, and share with `remote`, or if that is empty with none.

    None keeps a choice. Returns whether anything changed.
    """
    before = _choices(repo)
    with _moving_copies(repo):
        _choose_sharing(repo, remote, share_conversations)
        _choose_fetching(repo, fetch, fetch_from)
    _set_refspecs(repo)
    standing.forget(repo, but=[remotes.shown(name) for name in remotes.for_fetch(repo)])
    return _choices(repo) != before


def disable(repo: Repo) -> None:
    """Neither fetch nor share, and forget what the remotes had. The notes and conversations from them stay."""
    for key in (*_SHARING, *_FETCHING):
        repo.configure(key, None)
    for name in ("sharing", "subscribed", "followed", "fetching", "pulled", "unsent", "confirmed"):
        state.remove(repo, name)
    _set_refspecs(repo)
    standing.forget(repo, but=[])
    remote_refs.keep_pulled_conversations(repo)
    refs.update(repo, dict.fromkeys([*remote_refs.notes_tips(repo), *remote_refs.pulled_tips(repo)]))


def is_enabled(repo: Repo) -> bool:
    """Whether `disable` has anything to do."""
    return background.follows(repo) or any(repo.config(key) for key in (*_SHARING, *_FETCHING))


def _choices(repo: Repo) -> object:
    settings = [repo.config(key) for key in (*_SHARING, *_FETCHING)]
    return settings, {name: git_remote.refspecs(repo, name) for name in git_remote.names(repo)}


def _choose_sharing(repo: Repo, remote: str | None, share_conversations: bool | None) -> None:
    if remote is not None and remote != repo.config("prov.remote"):
        repo.configure("prov.shareConversations", None)  # that consent was for the other remote
        repo.configure("prov.remote", remote or None)
        for name in ("sharing", "unsent", "confirmed"):
            state.remove(repo, name)
    if repo.config("prov.remote"):
        state.write(repo, "sharing", "")
    if share_conversations is not None:
        repo.configure("prov.shareConversations", "true" if share_conversations else None)


def _choose_fetching(repo: Repo, fetch: bool | None, fetch_from: str | None) -> None:
    if fetch_from:
        repo.configure("prov.fetchFrom", fetch_from)
        fetch = True
    if fetch is False:
        repo.configure("prov.fetch", "false")
        repo.configure("prov.fetchFrom", None)
    elif fetch:
        repo.configure("prov.fetch", None)
        if not repo.flag("prov.fetch", default=True):  # by the user's own settings, for every repository
            repo.configure("prov.fetch", "true")
    if repo.flag("prov.fetch", default=True):
        state.write(repo, "subscribed", "")
    else:
        state.remove(repo, "subscribed")


@contextmanager
def _moving_copies(repo: Repo) -> Iterator[None]:
    """A remote's copies have another place while notes are shared with it. They move with that choice."""
    old_remote = repo.config("prov.remote")
    yield
    new_remote = repo.config("prov.remote")
    if new_remote == old_remote:
        return
    if old_remote:
        _move(repo, Copies(), remotes.unshared_copies(repo, old_remote))
    if new_remote:
        _move(repo, remotes.unshared_copies(repo, new_remote), Copies())


def _move(repo: Repo, old: Copies, new: Copies) -> None:
    tips = remote_refs.tips(repo)
    moves = {new_ref: tips[old_ref] for old_ref, new_ref in zip(old.all, new.all, strict=True) if old_ref in tips}
    if moves:
        refs.update(repo, moves | dict.fromkeys(old.all))


def _set_refspecs(repo: Repo) -> None:
    """Have the user's own `git fetch` bring the notes of just the followed remotes, where it can."""
    followed = remotes.followed(repo)
    for name in git_remote.names(repo):
        present = git_remote.refspecs(repo, name)
        can_carry = name in followed and _can_carry_notes(repo, name, present)
        wanted = _refspecs(remotes.copies(repo, name)) if can_carry else []
        if wanted == [refspec for refspec in present if f":{remote_refs.PULLED}" in refspec]:
            continue
        git_remote.remove_refspecs(repo, name, f":{remote_refs.PULLED}")
        for refspec in wanted:
            guard.before_write(repo)
            git_remote.add_refspec(repo, name, refspec)


def _refspecs(copies: Copies) -> list[str]:
    """Patterns, because git fails a fetch that names a ref which nobody has pushed yet."""
    return [f"+{notes.SHARED}*:{copies.pulled_notes}*", f"+{conversations.SHARED}*:{copies.pulled_conversations}*"]


def _can_carry_notes(repo: Repo, name: str, refspecs: list[str]) -> bool:
    """Only a fetch of every branch, whole, can.

    A partial clone would get the notes without their content, and then ask for them one by one. `--depth` would cut
    their history. A remote with no refspec would no longer fetch its HEAD, and one with a single branch could not be
    widened with `git config`, which refuses to replace several values.
    """
    has_all_branches = any(refspec.removeprefix("+").startswith("refs/heads/*:") for refspec in refspecs)
    return has_all_branches and not repo.flag(f"remote.{name}.promisor") and not history.shallow(repo)
