"""The ids by which notes know calls and turns. The index holds every teammate's, so no two may be alike."""

from __future__ import annotations

from parsers.events import digest
from parsers.ids import looks_random

_NAME_LIMIT = 80  # characters of an agent's own id that are kept, for people to know it by
_LONG_NAME = 20  # characters from which the first release took a turn's name to be unique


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


def transcript_call_id(name: str, time: float, content: str) -> str:
    """The id of a transcript's call whose own cannot stand alone. It leaves out the session, which a fork changes."""
    fingerprint = digest(f"{time!r} {content}".encode())
    return f"{name[:_NAME_LIMIT]}@t{fingerprint}"


def agents_name(call: str) -> str:
    """The agent's own id in one of these."""
    return call.rpartition("@")[0] or call


def turn_id(session: str, name: str) -> str:
    """Stable across hooks, transcripts and machines. A random name is unique by itself, and survives a fork."""
    unique = name if looks_random(name) else f"{session}\0{name}"
    return digest(unique.encode(errors="replace"))


def first_release_turn_id(session: str, name: str) -> str:
    """It took any long name to be unique. Markers may still have such an id."""
    unique = name if len(name) >= _LONG_NAME else f"{session}\0{name}"
    return digest(unique.encode(errors="replace"))
