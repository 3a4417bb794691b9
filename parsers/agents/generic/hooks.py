"""The payloads of `prov hook generic` as events. Someone wrote them by hand, so each mistake gets a message."""

from __future__ import annotations

import os

from parsers.events import Context, Edit, Event, Response, ToolCall, derived_id
from parsers.values import absolute, amount, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from parsers.events import Json, Kind

_KINDS: tuple[Kind, ...] = ("prompt", "think", "say", "begin", "end", "stop", "usage")
_TEXT_FIELDS = ("agent", "event", "session", "cwd", "turn", "model", "text", "call", "tool", "command")
_TOKEN_FIELDS = ("input", "cached", "output")


def events(payload: Json) -> list[Event]:
    fields = _texts(payload, _TEXT_FIELDS, "the event", also=("files", "tokens", "cost"))
    for name in ("agent", "session", "event"):
        if not fields[name]:
            raise ValueError(f'the event needs "{name}"')
    kind = _kind(fields["event"])
    if kind in ("prompt", "think", "say") and not fields["text"]:
        raise ValueError(f'a {kind} event needs "text"')
    cwd = os.path.abspath(fields["cwd"])
    context = Context(fields["session"], turn=fields["turn"], agent=fields["agent"], model=fields["model"], cwd=cwd)
    call = ToolCall(fields["call"], fields["tool"], command=fields["command"], edits=_edits(payload, cwd))
    if kind in ("begin", "end"):
        _check_call(kind, call)
        call.id = call.id or _derived_call_id(context.session, call)
    return [Event(kind, context, text=fields["text"], call=call, response=_response(kind, payload))]


def _response(kind: Kind, payload: Json) -> Response | None:
    tokens = payload.get("tokens")
    if tokens is None and kind != "usage" and payload.get("cost") is None:
        return None
    if not isinstance(tokens, dict) or not tokens or not tokens.keys() <= set(_TOKEN_FIELDS):
        raise ValueError(f'"tokens" must be an object, whose fields are {", ".join(_TOKEN_FIELDS)}')
    if any(count != number(tokens, name) for name, count in tokens.items()):
        raise ValueError('each count in "tokens" must be a whole number, 0 or more')
    cost = amount(payload, "cost")
    if payload.get("cost") not in (None, cost):
        raise ValueError('"cost" must be a number of dollars, 0 or more')
    return Response("", cost=cost, **{name: number(tokens, name) for name in tokens})


def _kind(name: str) -> Kind:
    for kind in _KINDS:
        if kind == name:
            return kind
    raise ValueError(f'"event" is {name!r}; it must be one of {", ".join(_KINDS)}')


def _check_call(kind: Kind, call: ToolCall) -> None:
    ends_named_call = kind == "end" and call.id
    if not (call.edits or call.command or ends_named_call):
        raise ValueError(f'a {kind} event needs "files" or "command"')


def _derived_call_id(session: str, call: ToolCall) -> str:
    files = [edit.path if edit.before is None else f"{edit.path}\0{edit.before}\0{edit.after}" for edit in call.edits]
    return derived_id(session, call.command, *files)


def _texts(value: Json, names: Sequence[str], what: str, also: Sequence[str] = ()) -> dict[str, str]:
    """The text under each name, empty if it is missing. Raises ValueError for any other field, save those in `also`."""
    for name, each in value.items():
        if name in also:
            continue
        if name not in names:
            raise ValueError(f"{what} has an unknown field {name!r}; the fields are {', '.join([*names, *also])}")
        if not isinstance(each, str | None):
            raise ValueError(f'"{name}" must be a string')
    return {name: value.get(name) or "" for name in names}


def _edits(payload: Json, cwd: str) -> list[Edit]:
    files = payload.get("files") or []
    if not isinstance(files, list):
        raise ValueError('"files" must be a list')
    return [_edit(file if isinstance(file, dict) else {"path": file}, cwd) for file in files]


def _edit(file: Json, cwd: str) -> Edit:
    fields = _texts(file, ("path", "before", "after"), "a file")
    path = absolute(fields["path"], cwd)
    if not path:
        raise ValueError('each of "files" needs a "path"')
    return Edit(path, file.get("before"), file.get("after"))
