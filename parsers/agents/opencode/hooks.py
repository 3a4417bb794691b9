"""What `plugin.js` sends from OpenCode, as events."""

from __future__ import annotations

import os

from parsers.log_files import home
from parsers.tools import Scene
from parsers.values import at, items, prose, required, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from parsers.events import Event, Json

# See `Scene.hooked_call`. The plugin has a copy, so that it starts no process for these.
UNWATCHED_TOOLS = frozenset(
    """
    read glob grep list lsp webfetch websearch codesearch
    question skill todoread todowrite plan_enter plan_exit invalid
    task
    """.split()
)


def data_folder() -> str:
    return os.path.join(home("XDG_DATA_HOME", "~/.local/share"), "opencode")


def current_database() -> str:
    return os.path.join(data_folder(), os.environ.get("OPENCODE_DB") or "opencode.db")


def events(payload: Json) -> list[Event]:
    scene = _scene(payload)
    name = required(payload, "event")
    match name:
        case "before" | "after" | "failed":
            tool = string(payload, "tool")
            call = scene.hooked_call(UNWATCHED_TOOLS, tool, payload.get("args"), string(payload, "call"))
            return scene.before(call) if name == "before" else scene.after(call, ok=name == "after")
        case "message" if scene.subagent:
            return [scene.event("spawn")]
        case "message":
            return scene.words("prompt", typed(items(payload, "parts")))
        case "created" if not scene.subagent:
            return [scene.event("start")]
        case "idle" if not scene.subagent:
            return [scene.event("stop")]
    return []


def _scene(payload: Json) -> Scene:
    session = required(payload, "session")
    subagent = string(payload, "subagent")
    return Scene(
        session,
        turn=string(payload, "turn"),
        subagent=subagent,
        model=string(payload, "model"),
        cwd=string(payload, "cwd"),
        transcript=f"{current_database()}#{subagent or session}",
    )


def typed(parts: list[Any]) -> str:
    """What the person wrote. Attached files and OpenCode's own messages are `synthetic` parts."""
    own = [part for part in parts if not at(part, "synthetic")]
    return _unquoted(prose([part if at(part, "type") == "text" else string(part, "prompt") for part in own]))


def _unquoted(text: str) -> str:
    """`opencode run` quotes an argument that has a space."""
    if " " not in text or not (text.startswith('"') and text.endswith('"')):
        return text
    inner = text[1:-1]
    has_bare_quote = '"' in inner.replace('\\"', "")
    return text if has_bare_quote else inner.replace('\\"', '"')
