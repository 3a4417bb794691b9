"""What a Claude Code call did to a file, worked out from its arguments and its result.

No result holds the text after an Edit. Replaying the replacement usually gives it, but the tool has habits of its own,
so a replay counts only if the result's hunks agree. Hunks alone will not do: they show a leading tab as two spaces.
"""

from __future__ import annotations

import os

from parsers.claude import mapping, mappings, string
from parsers.events import Edit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from parsers.events import Json


class Hunk:
    """`start` is the number of its first old line. `changed` has those of the old lines at which something differs."""

    def __init__(self, hunk: Json) -> None:
        start, lines = hunk.get("oldStart"), hunk.get("lines")
        self.start = max(start, 1) if isinstance(start, int) else 1
        self.old: list[str] = []
        self.new: list[str] = []
        self.changed: list[int] = []
        self.open_ended = ""  # the marks of the sides whose last line has no newline
        previous = " "
        for line in lines if isinstance(lines, list) else ():
            mark = line[:1] if isinstance(line, str) else ""
            if mark == "\\":
                self.open_ended += "-+" if previous == " " else previous
            elif mark in (" ", "-", "+"):
                if mark == "-" or (mark, previous) == ("+", " "):
                    self.changed.append(self.start + len(self.old))
                if mark != "+":
                    self.old.append(line[1:])
                if mark != "-":
                    self.new.append(line[1:])
                previous = mark

    def text(self, mark: str) -> str:
        text = "".join(line + "\n" for line in (self.old if mark == "-" else self.new))
        return text[:-1] if mark in self.open_ended else text


def of_tool(tool: str, arguments: Json, result: Json, cwd: str) -> Edit | None:
    """The change that a successful edit call made, if it wrote anything."""
    path = string(arguments, "file_path") or string(arguments, "notebook_path")
    if not path or result.get("staged"):
        return None
    edit = Edit(os.path.normpath(os.path.join(cwd, path)))
    if tool == "NotebookEdit":
        edit.before, edit.after = string(result, "original_file") or None, string(result, "updated_file") or None
        if edit.before is None or edit.after is None:
            edit.parts = [(0, string(result, "old_source"), string(arguments, "new_source"))]
        return None if result.get("error") else edit
    before = result.get("originalFile", result.get("originalFileContents"))
    edit.before = before if isinstance(before, str) else None
    if tool == "Write":
        edit.before = "" if result.get("type") == "create" else edit.before
        source = result if result.get("userModified") and "content" in result else arguments
        edit.after = string(source, "content")
        return edit
    steps = [
        (string(step, "old_string"), string(step, "new_string"), bool(step.get("replace_all")))
        for step in mappings(result, "edits") or mappings(arguments, "edits") or [arguments]
    ]
    if tool == "Edit" and "oldString" in result:  # as they were applied, which a person or curly quotes can change
        steps = [(string(result, "oldString"), string(result, "newString"), steps[0][2])]
    if edit.before is None and not steps[0][0]:
        edit.before = ""
    hunks = [Hunk(each) for each in mappings(result, "structuredPatch")]
    if edit.before is not None:
        edit.after = _replayed(edit.before, steps, hunks)
    if edit.after is None:
        edit.parts = [part for step in steps for part in _placed(*step, hunks if len(steps) == 1 else [])]
    return edit


def of_shell(result: Json, cwd: str) -> list[Edit]:
    """The changes that a shell call's result lists. These hunks keep their tabs, but some files have none."""
    report = mapping(result, "bashEditDiff")
    named = report.get("changedFiles")
    files: dict[str, Json] = {each: {} for each in named if isinstance(each, str)} if isinstance(named, list) else {}
    files |= {string(file, "filePath"): file for file in mappings(report, "files")}
    edits = []
    for path, file in files.items():
        parts = [(hunk.start, hunk.text("-"), hunk.text("+")) for hunk in map(Hunk, mappings(file, "hunks"))]
        edit = Edit(os.path.normpath(os.path.join(cwd, path)))
        if len(parts) == 1 and (file.get("created") or file.get("deleted")):
            _, edit.before, edit.after = parts[0]
        else:
            edit.parts = parts
        edits.append(edit)
    return edits


def proposal(arguments: Json) -> str:
    """The text that an edit call asks to write. Never empty, so that it differs from having no proposal."""
    steps = mappings(arguments, "edits") or [arguments]
    return (
        "\n".join(string(step, key) for step in steps for key in ("content", "new_string", "new_source") if key in step)
        or "\n"
    )


def _replayed(before: str, steps: list[tuple[str, str, bool]], hunks: list[Hunk]) -> str | None:
    for takes_newline in (True, False):
        after = _replaced(before, steps, takes_newline)
        if after is not None and _agrees(before, after, hunks):
            return after
    # The tool curls the new text's quotes where the old text's were curly, and only the hunks show that.
    curled = any(quote in old for old, _, _ in steps for quote in "\u2018\u2019\u201c\u201d")
    if not hunks or not curled or "\t" in before or any("\t" in new for _, new, _ in steps):
        return None
    lines = [line + "\n" for line in before.split("\n")]
    lines[-1] = lines[-1][:-1]
    for hunk in reversed(hunks):
        lines[hunk.start - 1 : hunk.start - 1 + len(hunk.old)] = [hunk.text("+")]
    return "".join(lines)


def _replaced(text: str, steps: list[tuple[str, str, bool]], takes_newline: bool) -> str | None:
    for old, new, everywhere in steps:
        if old not in text:
            return None
        if takes_newline and old and not new and not old.endswith("\n") and old + "\n" in text:
            old += "\n"
        text = text.replace(old, new, -1 if everywhere else 1) if old else new
    return text


def _agrees(before: str, after: str, hunks: list[Hunk]) -> bool:
    if not hunks:
        return True
    lines, grown = after.split("\n", hunks[-1].start + sum(len(hunk.new) for hunk in hunks)), 0
    for hunk in hunks:
        at = hunk.start - 1 + grown
        if list(map(str.strip, lines[at : at + len(hunk.new)])) != list(map(str.strip, hunk.new)):
            return False
        grown += len(hunk.new) - len(hunk.old)
    grown += ("-" in hunks[-1].open_ended) - ("+" in hunks[-1].open_ended)
    return after.count("\n") == before.count("\n") + grown


def _placed(old: str, new: str, everywhere: bool, hunks: list[Hunk]) -> Iterator[tuple[int, str, str]]:
    """The replacement, once for each place at which the hunks show it."""
    shown = {hunk.start + index: line.strip() for hunk in hunks for index, line in enumerate(hunk.old)}
    lines = [line.strip() for line in old.split("\n")]
    pairs = enumerate(zip(old.split("\n"), new.split("\n"), strict=False))
    quoted = next((index for index, (a, b) in pairs if a != b), min(old.count("\n"), new.count("\n")))
    last = len(lines) - 1

    def fits(start: int) -> bool:
        if last == 0:
            return start in shown and lines[0] in shown[start]
        return (
            shown.get(start, lines[0]).endswith(lines[0])
            and shown.get(start + last, lines[last]).startswith(lines[last])
            and all(shown.get(start + index, lines[index]) == lines[index] for index in range(1, last))
        )

    free = 1
    for number in (number for hunk in hunks for number in hunk.changed):
        # A diff may show a change a little away from where it was made, so the nearest place that fits is taken.
        near = sorted(range(max(number - last - 1, free), number + 1), key=lambda at: abs(at - number + quoted))
        if start := next(filter(fits, near), 0):
            times = shown[start].count(lines[0]) if everywhere and last == 0 and lines[0] else 1
            yield from [(start, old, new)] * times
            free = start + last + (0 if old.endswith("\n") else 1)
        if not everywhere:
            break
    if free == 1:
        yield 0, old, new
