"""Builds an event in one call, for tests that hand events straight to `prov.capture`."""

from parsers.events import Context, Event, ToolCall

OWN_FIELDS = ("text", "detail", "task")
CALL_FIELDS = ("tool", "command", "edits", "unfamiliar", "background", "seconds", "began")


def from_fields(kind, session, call="", **fields):
    """An event from the fields of itself, its context and its call, side by side."""
    own = {name: fields.pop(name) for name in OWN_FIELDS if name in fields}
    of_call = {name: fields.pop(name) for name in CALL_FIELDS if name in fields}
    return Event(kind, Context(session, **fields), call=ToolCall(call, **of_call), **own)
