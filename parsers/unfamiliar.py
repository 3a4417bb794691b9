"""What a stored call of an MCP tool, or of any other that prov does not know, says that it writes."""

from __future__ import annotations

from parsers.events import Edit
from parsers.values import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PATH_NAMES = ("path", "file", "filename", "destination", "target", "uri")
_TEXT_NAMES = ("content", "contents", "text", "body", "code", "source", "newstring", "newstr", "replacement", "repl")
_PATH_LIMIT = 20


def written(arguments: Any, cwd: str) -> tuple[list[Edit], str]:
    """The files that the arguments name and the text that they give; nothing unless they hold both.

    Whether the tool did write is not known, so like a shell command it earns only lines of that text.
    """
    paths: list[str] = []
    texts: list[str] = []
    for name, value in _strings(arguments):
        if name.endswith(_PATH_NAMES):
            paths.append(absolute(value.removeprefix("file://"), cwd) if value.isprintable() else "")
        elif name.endswith(_TEXT_NAMES) and not name.startswith(("old", "search", "find", "expected")):
            texts.append(value)
    edits = [Edit(path) for path in dict.fromkeys(paths) if path]
    if not edits or not any(texts):
        return [], ""
    return edits[:_PATH_LIMIT], "\n".join(texts)


def _strings(arguments: Any) -> Iterator[tuple[str, str]]:
    """Each string in order, with the name that it stands under, in small letters and without `_`."""
    stack = [("", arguments)]
    while stack:
        name, value = stack.pop()
        if isinstance(value, str):
            yield name.lower().replace("_", ""), value
        elif isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += [(name, each) for each in reversed(value)]
