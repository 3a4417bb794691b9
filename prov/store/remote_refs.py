"""The refs that hold copies of remotes' notes and conversations.

Each of a remote's two refs has two copies. Under `refs/prov/pulled/` the user's own `git fetch` writes one, and under
`refs/prov/remote/` prov writes the other, so that neither can fail the other by moving a ref.
"""

from __future__ import annotations

from typing import NamedTuple

from prov.git import history, refs
from prov.git.repo import Repo

REMOTE = "refs/prov/remote/"
PULLED = "refs/prov/pulled/"
_NOTES = "prompts"
_CONVERSATIONS = "conversations"


class Copies(NamedTuple):
    """One remote's. `folder` is empty for the remote that notes are shared with, and otherwise ends in a slash."""

    folder: str = ""

    @property
    def notes(self) -> str:
        """As they were last merged."""
        return REMOTE + self.folder + _NOTES

    @property
    def conversations(self) -> str:
        return REMOTE + self.folder + _CONVERSATIONS

    @property
    def pulled_notes(self) -> str:
        return PULLED + self.folder + _NOTES

    @property
    def pulled_conversations(self) -> str:
        return PULLED + self.folder + _CONVERSATIONS

    @property
    def all(self) -> tuple[str, ...]:
        return self.notes, self.conversations, self.pulled_notes, self.pulled_conversations


def holding(ref: str) -> Copies:
    """Those that a ref is one of."""
    folder, slash, _ = ref.removeprefix(REMOTE).removeprefix(PULLED).rpartition("/")
    return Copies(folder + slash)


def is_pulled_notes(ref: str) -> bool:
    return ref == holding(ref).pulled_notes


def tips(repo: Repo) -> dict[str, str]:
    """Of every copy."""
    return refs.tips(repo, REMOTE, PULLED)


def pulled_tips(repo: Repo) -> dict[str, str]:
    return refs.tips(repo, PULLED)


def notes_tips(repo: Repo) -> dict[str, str]:
    """Of each remote's notes, as they were last merged."""
    return {ref: tip for ref, tip in tips(repo).items() if ref == holding(ref).notes}


def conversation_tips(repo: Repo) -> dict[str, str]:
    return {ref: tip for ref, tip in tips(repo).items() if ref.endswith("/" + _CONVERSATIONS)}


def keep_pulled_conversations(repo: Repo) -> None:
    """Make those that `git fetch` brought prov's own copies, unless it has later ones."""
    found = conversation_tips(repo)
    for copies in {holding(ref) for ref in found}:
        pulled = found.get(copies.pulled_conversations)
        known = found.get(copies.conversations)
        if pulled and not (known and history.is_ancestor(repo, pulled, known)):
            refs.update(repo, {copies.conversations: pulled})
