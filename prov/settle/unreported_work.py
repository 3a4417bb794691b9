"""Finds the conversations that ran here with no hook firing, as under `claude --bare` or in an untrusted folder.

It goes by each transcript's name, its time and the folder that it names. No prompt or reply is looked at.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Mapping
from typing import NamedTuple

import parsers
from parsers import log_files
from parsers.agents import Agent
from prov.git.repo import Repo
from prov.store import staged_turns
from prov.store.staged_turns import HookedSession

_LAST_WORDS = 10  # seconds for which an agent may write on after a hook
_SHORT_ID = 8  # characters; a shorter id could be in a path by chance


class Unreported(NamedTuple):
    """A transcript that changed with no hook reporting it."""

    agent: str
    root: str  # empty if the worktree is not known
    time: float

    @property
    def problem(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.time))
        advice = "run `prov install`, then restart it and trust this folder"
        return f"{self.agent} ran here at {when} and no hook reported it; {advice}"


def find(
    worktrees: list[Repo], db: sqlite3.Connection, wired: Mapping[str, float], since: float
) -> dict[str, Unreported]:
    """By path, the transcripts that have changed since a time with no hook reporting.

    `wired` gives the agents that should report, and when the settings of each last changed.
    """
    sessions = staged_turns.hooked_sessions(db)
    session_ids = staged_turns.transcript_sessions(db)
    roots = [worktree.root for worktree in worktrees]

    found = {}
    for name, agent in parsers.all_agents().items():
        for path in agent.transcripts(roots, since):
            changed = agent.last_change(path)
            if changed < since or agent.is_subagents(path):
                continue
            session = _session_of(agent, path, session_ids, sessions)
            if session and _is_reported(session, changed, wired.get(name, 0)):
                continue
            root = _worktree_of(path, worktrees)
            if root is not None:
                found[path] = Unreported(name, root, changed)
    return found


def _session_of(
    agent: Agent, path: str, session_ids: dict[str, str], sessions: dict[str, HookedSession]
) -> HookedSession | None:
    """The one whose hook named this transcript, or else one whose id is in its name."""
    if session_ids.get(path) in sessions:
        return sessions[session_ids[path]]
    for session in sessions.values():
        if len(session.id) >= _SHORT_ID and agent.is_named_for(path, session.id):
            return session
    return None


def _is_reported(session: HookedSession, changed: float, settings_changed: float) -> bool:
    """An idle agent adds titles and summaries, so a later change counts only if the hooks may have stopped."""
    if changed <= session.seen + _LAST_WORDS:
        return True
    return not session.has_ended and settings_changed <= session.seen


def _worktree_of(transcript: str, worktrees: list[Repo]) -> str | None:
    """The root of the one that the agent ran in; empty if it does not say, and None for a nested repository."""
    folder = log_files.cwd_of(transcript)
    roots = [worktree.root for worktree in worktrees]
    if not folder or "\0" in folder or not log_files.within(folder, roots):
        return ""
    holder = Repo.holding(os.path.realpath(folder))
    return holder.root if holder and holder.common == worktrees[0].common else None
