"""The two ways in which agents write down a change: Codex's patch text, and unified diffs."""

from __future__ import annotations

from parsers.events import Edit
from parsers.values import absolute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    Part = tuple[int, str, str]

BEGIN = "*** Begin Patch"


def added(patch: str) -> str:
    """The lines that patch text says it writes."""
    return "".join(line[1:] + "\n" for line in patch.partition(BEGIN)[2].split("\n") if line.startswith("+"))


def edits(patch: str, cwd: str) -> list[Edit]:
    """What patch text asks for. Its hunks have no line numbers, and an Add may overwrite a file."""
    sections: list[tuple[str, list[str], list[list[str]]]] = []  # action, the path and where it moves to, hunks
    for line in patch.partition(BEGIN)[2].replace("\r\n", "\n").removesuffix("\n").split("\n"):
        head, _, path = line.partition(": ")
        if line.startswith("*** End Patch"):
            sections.append(("", [""], [[]]))  # a shell command may go on, even with another patch
        elif head in ("*** Add File", "*** Update File", "*** Delete File"):
            sections.append((head.split()[1], [absolute(path.strip(), cwd)], [[]]))
        elif not sections:
            continue
        elif head == "*** Move to":
            sections[-1][1].append(absolute(path.strip(), cwd))
        elif line.startswith("@@"):
            sections[-1][2].append([])
        elif line[:1] in " +-":
            sections[-1][2][-1].append((line or " ") + "\n")
    found = []
    for action, paths, hunks in sections:
        parts = [_part(0, hunk) for hunk in hunks if hunk]
        if action == "Update":
            found += update(paths[0], paths[-1], parts)
        else:
            found.append(Edit(paths[0], after="".join(new for _, _, new in parts) if action == "Add" else ""))
    return [edit for edit in found if edit.path]


def update(path: str, moved_to: str, parts: list[Part]) -> list[Edit]:
    if moved_to in ("", path):
        return [Edit(path, parts=parts)]
    return [Edit(path, after=""), Edit(moved_to, parts=parts)]


def hunks(diff: str) -> list[Part]:
    """The parts of one file's unified diff, whatever header it has. No parts if it is damaged."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    body = diff[("\n" + diff).find("\n@@ ") :]
    try:
        patch = PatchSet("--- a\n+++ b\n" + body)
    except UnidiffParseError:
        return []
    return [
        # A hunk with no old lines names the line before it.
        _part(hunk.source_start + (not hunk.source_length), (line.line_type + line.value for line in hunk))
        for file in patch[:1]
        for hunk in file
    ]


def _part(start: int, lines: Iterable[str]) -> Part:
    old: list[str] = []
    new: list[str] = []
    sides = {" ": (old, new), "-": (old,), "+": (new,)}
    last: tuple[list[str], ...] = ()
    for line in lines:
        if line.startswith("\\"):  # No newline at end of file
            for side in last:
                side[-1] = side[-1].removesuffix("\n")
        last = sides.get(line[:1], ())
        for side in last:
            side.append(line[1:])
    return start, "".join(old), "".join(new)
