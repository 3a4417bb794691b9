"""All that prov knows about each coding agent.

An agent is one module or package in this folder, whose `AGENT` is an `Agent`. Nothing lists them: its name here is its
name in `prov hook NAME` and `prov install --agent NAME`.

Each `prov log` loads every agent's top module, to learn whether an agent is reading. So that module only describes
the agent, and its adapter is imported when a method is called. `Packaged` does that for the usual kind of package.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any, Protocol

    from parsers.events import Event, Json
    from parsers.hook_settings import HookSettings
else:
    Protocol = object  # `typing` is too slow an import for hooks


class CommitSignature:
    """How an agent signs commits, as regular expressions. Case never matters."""

    def __init__(
        self, agent: str, *, product: str, addresses: str = "", accounts: str = "", is_given_name: bool = False
    ) -> None:
        self.agent = agent  # as answers name it
        self.product = product  # what it is called
        self.addresses = addresses
        self.accounts = accounts  # its logins on GitHub
        self.is_given_name = is_given_name  # whether a person may be called just that


class Agent(Protocol):
    """What prov asks of an agent. A subclass must give `NAME`, `SHELL_VARIABLES` and `hook`; the rest have defaults."""

    NAME: str  # as answers show it, such as "claude-code"
    # It sets one of these in the shell that it runs commands in; prov then shows no private prompt there.
    # There is no default on purpose: while an agent lacks this, mypy fails, and so does every query.
    SHELL_VARIABLES: tuple[str, ...]
    SESSION_VARIABLE: str = ""  # holds the session's id in that shell
    RESUME: str = ""  # the command that resumes a conversation, with {session} in it; see `resume_folder`
    SIGNATURE: CommitSignature | None = None
    TRANSCRIPT_SIGN: bytes = b""  # a regular expression that finds the start of its transcripts, and of no other's
    PLUGIN_DATA_VARIABLE: str = ""  # names the folder in which prov's plugin for it may keep files
    SHOWS_HOOK_ERRORS: bool = False  # whether `prov hook` prints why it could not read a payload

    # Hooks

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        """The events in one hook call. Raises ValueError if the payload is unreadable."""

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        """What the hook must print. `context` is text for the model at the start of a session, or empty."""
        return ""

    def settings(self) -> HookSettings | None:
        """How `prov install` sets up its hooks; None if it does not."""
        return None

    def project_folders(self, payload: Json) -> list[object]:
        """Where it may be working, likeliest first, going by a payload that `hook` could not read."""
        return [payload.get("cwd")]

    # Agents that run each other's hook files

    def sender(self, payload: Json) -> str:
        """The name of the other agent that has called this one's hook; empty if the payload is its own."""
        return ""

    def has_own_hooks(self, payload: Json) -> bool:
        """Having called another agent's hook, whether it reports the same event through its own too."""
        return False

    # Agents that turn git's hooks off, and so the guard on pushes

    def unguarded_command(self, payload: Json) -> tuple[str, str]:
        """The shell command that is about to run with git's hooks off, and its folder; both empty if there is none."""
        return "", ""

    def refuse(self, reason: str) -> str:
        """The reply that stops that command."""
        return ""

    # Transcripts

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        """The stored transcripts of conversations held in or below these folders, parents before subagents.

        Those that have not changed `since` a time are left out, unopened.
        """
        return iter(())

    def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
        """The events after `cursor`, which starts empty and is updated in place. It is saved, so holds no words."""
        return iter(())

    def is_named_for(self, transcript: str, session: str) -> bool:
        """Whether a transcript's path shows it to be of the session with this id."""
        return session in transcript

    def is_subagents(self, transcript: str) -> bool:
        """Whether a transcript's path shows it to be a subagent's, which its parent's speaks for."""
        return False

    def transcripts_in(self, database: str) -> list[str]:
        """The names of the transcripts in one of its databases, if it keeps them so."""
        return []

    def is_document(self, head: bytes) -> bool:
        """Whether one of its files, which starts with `head`, is one JSON object rather than JSON Lines."""
        return False

    def last_change(self, transcript: str) -> float:
        """When a transcript last changed; 0 if that cannot be told."""
        try:
            return os.path.getmtime(transcript)
        except OSError:
            return 0

    def resume_folder(self, session: str, likely: Sequence[str]) -> str | None:
        """The folder in which `RESUME` finds a conversation: empty if any will do, and None if none will.

        `likely` folders are for an agent that keeps only a hash of the one in which it was started.
        """
        return None


class Packaged(Agent):
    """An agent whose package has these three modules, each of which is imported when it is first needed.

    hooks.py        `events(payload)` and `reply(payload, context)`; each tool call loads it, so it imports nothing slow
    transcripts.py  `find(roots, since)` and `read(transcript, cursor)`
    settings.py     `SETTINGS`
    """

    def hook(self, payload: Json, args: Sequence[str]) -> list[Event]:
        events: list[Event] = self._module("hooks").events(payload)
        return events

    def reply(self, payload: Json, args: Sequence[str], context: str) -> str:
        reply: str = self._module("hooks").reply(payload, context)
        return reply

    def settings(self) -> HookSettings:
        settings: HookSettings = self._module("settings").SETTINGS
        return settings

    def transcripts(self, roots: Sequence[str], since: float = 0) -> Iterator[str]:
        found: Iterator[str] = self._module("transcripts").find(roots, since)
        return found

    def read(self, transcript: str, cursor: Json) -> Iterator[Event]:
        events: Iterator[Event] = self._module("transcripts").read(transcript, cursor)
        return events

    def _module(self, name: str) -> Any:
        return __import__(f"{self.__module__}.{name}", fromlist=["__name__"])  # `importlib` is too slow for hooks
