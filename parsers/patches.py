"""The two ways in which agents write down a change: the patch text of `apply_patch` tools, and unified diffs."""

from __future__ import annotations

from parsers.events import Edit
from parsers.values import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from parsers.events import Part

BEGIN = "*** Begin Patch"
_END = "*** End Patch"
_ADD = "*** Add File"
_UPDATE = "*** Update File"
_DELETE = "*** Delete File"
_MOVE = "*** Move to"


class _Section:
    """What patch text says about one file."""

    def __init__(self, heading: str, path: str) -> None:
        self.heading = heading
        self.path = path
        self.moved_to = ""
        self.hunks: list[list[str]] = [[]]

    def edits(self) -> list[Edit]:
        parts = [_part(0, hunk) for hunk in self.hunks if hunk]
        if self.heading == _UPDATE:
            return update(self.path, self.moved_to, parts)
        if self.heading == _ADD:
            return [Edit(self.path, after="".join(new for _, _, new in parts))]
        return [Edit(self.path, after="")]


def added(patch: str) -> str:
    """The lines that patch text says it writes."""
    lines = patch.partition(BEGIN)[2].split("\n")
    return "".join(line[1:] + "\n" for line in lines if line.startswith("+"))


def edits(patch: str, cwd: str) -> list[Edit]:
    """What patch text asks for. Its hunks have no line numbers, and an Add may overwrite a file."""
    found = [edit for section in _sections(patch, cwd) for edit in section.edits()]
    return [edit for edit in found if edit.path]


def _sections(patch: str, cwd: str) -> list[_Section]:
    body = patch.partition(BEGIN)[2].replace("\r\n", "\n").removesuffix("\n")
    sections = []
    section = None
    for line in body.split("\n"):
        heading, _, path = line.partition(": ")
        if line.startswith(_END):
            section = None  # a shell command may go on, even with another patch
        elif heading in (_ADD, _UPDATE, _DELETE):
            section = _Section(heading, absolute(path.strip(), cwd))
            sections.append(section)
        elif section is None:
            continue
        elif heading == _MOVE:
            section.moved_to = absolute(path.strip(), cwd)
        elif line.startswith("@@"):
            section.hunks.append([])
        elif not line:  # a blank line of context that has lost its space
            section.hunks[-1].append(" \n")
        elif line[0] in " +-":
            section.hunks[-1].append(line + "\n")
    return sections


def update(path: str, moved_to: str, parts: list[Part]) -> list[Edit]:
    """The edits for a change to a file that may also move."""
    if moved_to in ("", path):
        return [Edit(path, parts=parts)]
    return [Edit(path, after=""), Edit(moved_to, parts=parts)]


def hunks(diff: str) -> list[Part]:
    """The parts of one file's unified diff, whatever header it has. No parts if it is damaged."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    first_hunk = ("\n" + diff).find("\n@@ ")
    try:
        files = PatchSet("--- a\n+++ b\n" + diff[first_hunk:])
    except UnidiffParseError:
        return []
    if not files:
        return []
    parts = []
    for hunk in files[0]:
        start = hunk.source_start
        if not hunk.source_length:  # a hunk with no old lines names the line before it
            start += 1
        parts.append(_part(start, (line.line_type + line.value for line in hunk)))
    return parts


def _part(start: int, lines: Iterable[str]) -> Part:
    """The old and the new text of a hunk, from its lines with their marks."""
    old: list[str] = []
    new: list[str] = []
    sides_by_mark = {" ": [old, new], "-": [old], "+": [new]}
    sides: list[list[str]] = []
    for line in lines:
        if line.startswith("\\"):  # "No newline at end of file", said of the line before
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
        sides = sides_by_mark.get(line[:1], [])
        for side in sides:
            side.append(line[1:])
    return start, "".join(old), "".join(new)
