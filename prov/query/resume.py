"""The command that takes a conversation up again in its agent. Every screen and page asks here."""

from __future__ import annotations

import re

import parsers
from prov.query.engine import Engine

_SESSION_ID = r"\w[\w.-]{0,127}"  # it may come from a teammate's note, and goes into a path and a command


def resume_command(engine: Engine, agent: str, session: str, here: str = "") -> str | None:
    """None unless the agent's own store on this machine has the conversation. `here` is the reader's folder, if known.

    A shared engine gives none, since the agent's copy holds the private turns too.
    """
    names = [name for name in parsers.AGENTS if agent.startswith(name)]
    if engine.shared or not names or not re.fullmatch(_SESSION_ID, session, re.ASCII):
        return None
    adapter = parsers.agent(names[0])
    folder = adapter.resume_folder(session, [engine.repo.root, here or engine.repo.root])
    if folder is None or not folder.isprintable():
        return None
    command = adapter.RESUME.format(session=session)
    if folder in ("", here):
        return command
    import shlex  # seldom needed, and `prov log` should start fast

    return f"cd {shlex.quote(folder)} && {command}"
