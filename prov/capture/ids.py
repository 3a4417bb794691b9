"""The ids by which notes know calls and turns. The index holds every teammate's, so no two may be alike."""

from __future__ import annotations

from parsers.events import digest
from parsers.ids import looks_random

_NAME_LIMIT = 80  # characters of an agent's own id that are kept, for people to know it by


def call_id(session: str, name: str, repeat: int = 0, turn: str = "") -> str:
    """The id of a call that a hook reports: the agent's own if that looks random, and else one made unique.

    `repeat` tells apart the calls of one session that share a name. Pass the `turn` too: `prov.db` forgets old calls,
    and a session's id may be no more unique than a call's.
    """
    if looks_random(name) and not repeat:
        return name
    scope = digest(f"{session}\0{turn}".encode(errors="replace"))
    unique = f"{name[:_NAME_LIMIT]}@{scope}"
    return f"{unique}.{repeat}" if repeat else unique
