"""OpenCode: what prov's plugin (`prov/install/opencode.js`) sends. `opencode_sessions` reads its transcripts."""

from __future__ import annotations

import os

from parsers import unwatched
from parsers.tools import Scene
from parsers.values import at, files, home, items, prose, required, string, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Event, Json

NAME = "opencode"
RESUME = "opencode --session {session}"


def _data() -> str:
    return os.path.join(home("XDG_DATA_HOME", "~/.local/share"), "opencode")


def _database() -> str:
    return os.path.join(_data(), os.environ.get("OPENCODE_DB") or "opencode.db")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    session, subagent = required(payload, "session"), string(payload, "subagent")
    shared = {name: string(payload, name) for name in ("cwd", "turn", "model")}
    scene = Scene(session, subagent=subagent, transcript=f"{_database()}#{subagent or session}", **shared)
    match required(payload, "event"):
        case "before" | "after" | "failed" as name:
            tool = string(payload, "tool")
            call = scene.hooked_call(unwatched.OPENCODE, tool, payload.get("args"), string(payload, "call"))
            return scene.before(call) if name == "before" else scene.after(call, name == "after")
        case "message":
            return [scene.event("spawn")] if subagent else scene.words("prompt", typed(items(payload, "parts")))
        case "created" if not subagent:
            return [scene.event("start")]
        case "idle" if not subagent:
            return [scene.event("stop")]
    return []


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return context


def typed(parts: list[Any]) -> str:
    """What the person wrote. Attached files and OpenCode's own messages are `synthetic` parts."""
    own = [part for part in parts if not at(part, "synthetic")]
    text = prose([part if at(part, "type") == "text" else string(part, "prompt") for part in own])
    inner = text[1:-1]
    if " " in text and text[0] == text[-1] == '"' and '"' not in inner.replace('\\"', ""):
        return inner.replace('\\"', '"')  # `opencode run` quotes an argument that has a space
    return text


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    from parsers import opencode_sessions

    for database in sorted({_database(), *files(_data(), "opencode*.db")}):  # each release channel has its own
        sessions = opencode_sessions.in_database(database, since)
        yield from (name for name, folder in sessions.items() if within(folder, roots))


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    from parsers import opencode_sessions

    return opencode_sessions.read(transcript, cursor)
