"""What a call of an MCP tool, or of any other that prov does not know, says that it writes."""

from __future__ import annotations

import os

from parsers.events import Edit
from parsers.values import absolute, at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PATH_NAMES = ("path", "file", "filename", "destination", "target", "uri")
_TEXT_NAMES = ("content", "contents", "text", "body", "code", "source", "newstring", "newstr", "replacement", "repl")
_PATH_LIMIT = 20  # files; a hook reads each one before the call
_LONGEST_PATH = 1024  # characters; a longer string is a text
_OUTPUT_STARTS = ("output", "outfile", "outpath", "dest", "saveas", "saveto", "savepath", "newpath", "topath")
_REMOTE_NAMES = ("owner", "repo", "repository", "projectid", "bucket", "host", "hostname", "container")
_WRITING_VERBS = """write save edit create replace insert append prepend update patch apply modify overwrite rewrite put
    delete remove rename move""".split()
_READING_VERBS = """read get list view show open search find grep query fetch describe check lint test run analyze
    preview diff upload""".split()


def targets(tool: str, arguments: Any, cwd: str) -> list[Edit]:
    """The files that a call says it writes. One that it merely names is not among them.

    mcp__fs__write_file {path}      ->  path
    mcp__fs__read_file {path}       ->  nothing
    convert {path, output_path}     ->  output_path
    """
    strings = list(_strings(arguments))
    if _is_dry_run(arguments) or _is_remote(strings):
        return []
    return _edits([_local(path, cwd) for path in _written_paths(tool, strings)])


def _written_paths(tool: str, strings: list[tuple[str, str]]) -> list[str]:
    outputs = [value for name, value in strings if _is_output(name)]
    if outputs:
        return outputs
    has_text = any(_is_new_text(name) for name, _ in strings)
    if not _writes(tool, has_text=has_text):
        return []
    return [value for name, value in strings if _names_own_file(name)]


def _edits(paths: list[str]) -> list[Edit]:
    """An edit for each distinct path that is not empty, up to the limit."""
    distinct = [path for path in dict.fromkeys(paths) if path]
    return [Edit(path) for path in distinct[:_PATH_LIMIT]]


def _is_remote(strings: list[tuple[str, str]]) -> bool:
    """Whether the arguments name another machine or repository, which their paths are then in."""
    return any(name in _REMOTE_NAMES and not os.path.isdir(value) for name, value in strings)


def text(arguments: Any) -> str:
    """All the strings in the arguments, one after another."""
    return "\n".join(value for _, value in _strings(arguments))


def _is_dry_run(arguments: Any) -> bool:
    return at(arguments, "dryRun") is True or at(arguments, "dry_run") is True


def _is_output(name: str) -> bool:
    """Not `output_format`, for one."""
    return name in _OUTPUT_STARTS or (name.startswith(_OUTPUT_STARTS) and name.endswith(_PATH_NAMES))


def _names_own_file(name: str) -> bool:
    return name.removesuffix("s").endswith(_PATH_NAMES) and not name.startswith(("source", "src", "input", "template"))


def _is_new_text(name: str) -> bool:
    return name.endswith(_TEXT_NAMES) and not name.startswith(("old", "search", "find", "expected"))


def _writes(tool: str, *, has_text: bool) -> bool:
    """Going by the verbs in its name; or, if there are none, by whether it is given a text."""
    own_name = tool.rpartition("__")[2]
    verbs = [word for word in _words(own_name) if word in _WRITING_VERBS or word in _READING_VERBS]
    if not verbs:
        return has_text
    return verbs[0] in _WRITING_VERBS or (has_text and verbs[-1] in _WRITING_VERBS)  # as in `find_and_replace`


def _words(name: str) -> list[str]:
    """The words of a name in snake case or camel case, in small letters."""
    spaced = ""
    for character in name:
        if character.isupper():
            spaced += " " + character
        elif character.isalpha():
            spaced += character
        else:
            spaced += " "
    return spaced.lower().split()


def _local(value: str, cwd: str) -> str:
    """The file on this machine that an argument names; empty if it names none."""
    path = value.removeprefix("file://")
    if len(path) > _LONGEST_PATH or not path.isprintable() or "://" in path:
        return ""
    return absolute(os.path.expanduser(path), cwd)


def written(arguments: Any, cwd: str) -> tuple[list[Edit], str]:
    """The files that the arguments name and the text that they give; nothing unless they hold both.

    Whether the tool did write is not known, so like a shell command it is credited only with lines of that text.
    """
    paths: list[str] = []
    texts: list[str] = []
    for name, value in _strings(arguments):
        if name.endswith(_PATH_NAMES):
            paths.append(absolute(value.removeprefix("file://"), cwd) if value.isprintable() else "")
        elif _is_new_text(name):
            texts.append(value)
    edits = _edits(paths)
    if not edits or not any(texts):
        return [], ""
    return edits, "\n".join(texts)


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
