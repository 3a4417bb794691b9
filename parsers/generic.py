"""The format in which any other agent reports to `prov hook generic`. `docs/agents.md` describes it."""

from __future__ import annotations

import os

from parsers.events import Edit, Event, derived_id, from_fields
from parsers.values import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from parsers.events import Json

NAME = "generic"
RESUME = ""

EVENTS = ("prompt", "think", "say", "begin", "end", "stop")
TEXTS = ("agent", "event", "session", "cwd", "turn", "model", "text", "call", "tool", "command")


def hook(payload: Json, args: Sequence[str]) -> list[Event]:
    fields = _texts(payload, TEXTS, "the event", also="files")
    for name in ("agent", "session", "event"):
        if not fields.get(name):
            raise ValueError(f'the event needs "{name}"')
    kind, session = fields.pop("event"), fields.pop("session")
    if kind not in EVENTS:
        raise ValueError(f'"event" is {kind!r}; it must be one of {", ".join(EVENTS)}')
    if kind in ("prompt", "think", "say") and not fields.get("text"):
        raise ValueError(f'a {kind} event needs "text"')
    cwd = fields["cwd"] = os.path.abspath(fields.get("cwd", "."))
    if not isinstance(payload.get("files") or [], list):
        raise ValueError('"files" must be a list')
    edits = [_edit(file, cwd) for file in payload.get("files") or []]
    if kind in ("begin", "end"):
        if not edits and not fields.get("command") and not (kind == "end" and fields.get("call")):
            raise ValueError(f'a {kind} event needs "files" or "command"')
        said = [f"{edit.path}\0{edit.before}\0{edit.after}" if edit.before is not None else edit.path for edit in edits]
        fields["call"] = fields.get("call") or derived_id(session, fields.get("command", ""), *said)
    return [from_fields(kind, session, edits=edits, **fields)]


def _texts(value: Json, names: Sequence[str], what: str, also: str = "") -> dict[str, Any]:
    for name, each in value.items():
        if name not in names and name != also:
            raise ValueError(f"{what} has an unknown field {name!r}; the fields are {', '.join(names)} {also}".strip())
        if name != also and not isinstance(each, str | None):
            raise ValueError(f'"{name}" must be a string')
    return {name: value[name] for name in names if value.get(name) is not None}


def _edit(file: Any, cwd: str) -> Edit:
    fields = _texts(file if isinstance(file, dict) else {"path": file}, ("path", "before", "after"), "a file")
    if not (path := absolute(fields.get("path", ""), cwd)):
        raise ValueError('each of "files" needs a "path"')
    return Edit(path, fields.get("before"), fields.get("after"))


def reply(payload: Json, args: Sequence[str], context: str) -> str:
    return ""


def transcripts(roots: Sequence[str], since: float = 0) -> Iterator[str]:
    return iter(())


def read(transcript: str, cursor: Json) -> Iterator[Event]:
    return iter(())
