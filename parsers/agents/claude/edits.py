"""What a Claude Code call did to a file, worked out from its arguments and its result.

No result holds the text after an Edit. Replaying the replacement usually gives it, but the tool has habits of its own,
so a replay counts only if the result's hunks agree. Hunks alone will not do: they show a leading tab as two spaces.
"""

from __future__ import annotations

import os

from parsers.events import Edit
from parsers.values import first, items, mapping, mappings, string

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.events import Json, Part

_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"
_NEW_TEXT_KEYS = ("content", "new_string", "new_source")


class ResultHunk:
    """One hunk of the diff in a call's result."""

    def __init__(self, hunk: Json) -> None:
        start = hunk.get("oldStart")
        self.start = max(start, 1) if isinstance(start, int) else 1  # the number of its first old line
        self.old: list[str] = []
        self.new: list[str] = []
        self.changed: list[int] = []  # the numbers of the old lines at which something differs
        self.old_lacks_newline = False
        self.new_lacks_newline = False

        previous = " "
        for line in items(hunk, "lines"):
            mark = string(line)[:1]
            if mark == "\\":  # "No newline at end of file", said of the line before
                self.old_lacks_newline |= previous != "+"
                self.new_lacks_newline |= previous != "-"
            elif mark in (" ", "-", "+"):
                self._add(mark, line[1:], previous)
                previous = mark

    def _add(self, mark: str, line: str, previous: str) -> None:
        starts_insertion = mark == "+" and previous == " "
        if mark == "-" or starts_insertion:
            self.changed.append(self.start + len(self.old))
        if mark != "+":
            self.old.append(line)
        if mark != "-":
            self.new.append(line)

    def old_text(self) -> str:
        text = "".join(line + "\n" for line in self.old)
        return text[:-1] if self.old_lacks_newline else text

    def new_text(self) -> str:
        text = "".join(line + "\n" for line in self.new)
        return text[:-1] if self.new_lacks_newline else text


class EditStep:
    """One step of an Edit or a MultiEdit."""

    def __init__(self, old: str, new: str, *, everywhere: bool) -> None:
        self.old = old
        self.new = new
        self.everywhere = everywhere


def of_tool(tool: str, arguments: Json, result: Json, cwd: str) -> Edit | None:
    """The change that a successful edit call made, if it wrote anything."""
    name = string(arguments, "file_path") or string(arguments, "notebook_path")
    if not name or result.get("staged"):
        return None
    path = os.path.normpath(os.path.join(cwd, name))
    if tool == "NotebookEdit":
        return _notebook_edit(path, arguments, result)
    before = first(result, "originalFile" if "originalFile" in result else "originalFileContents")
    if tool == "Write":
        return _write(path, before, arguments, result)
    return _edit(path, before, _replacements(tool, arguments, result), result)


def _notebook_edit(path: str, arguments: Json, result: Json) -> Edit | None:
    if result.get("error"):
        return None
    edit = Edit(path, string(result, "original_file") or None, string(result, "updated_file") or None)
    if not edit.is_exact():
        edit.parts = [(0, string(result, "old_source"), string(arguments, "new_source"))]
    return edit


def _write(path: str, before: str | None, arguments: Json, result: Json) -> Edit:
    if result.get("type") == "create":
        before = ""
    is_amended = result.get("userModified") and "content" in result
    return Edit(path, before, string(result if is_amended else arguments, "content"))


def _replacements(tool: str, arguments: Json, result: Json) -> list[EditStep]:
    steps = [
        EditStep(string(step, "old_string"), string(step, "new_string"), everywhere=bool(step.get("replace_all")))
        for step in mappings(result, "edits") or mappings(arguments, "edits") or [arguments]
    ]
    if tool == "Edit" and "oldString" in result:  # as they were applied, which a person or curly quotes can change
        return [EditStep(string(result, "oldString"), string(result, "newString"), everywhere=steps[0].everywhere)]
    return steps


def _edit(path: str, before: str | None, steps: list[EditStep], result: Json) -> Edit:
    if before is None and not steps[0].old:  # replacing nothing creates the file
        before = ""
    hunks = [ResultHunk(each) for each in mappings(result, "structuredPatch")]
    after = None if before is None else _replayed(before, steps, hunks)
    if after is not None:
        return Edit(path, before, after)
    if len(steps) == 1:
        return Edit(path, before, parts=_placed(steps[0], hunks))
    return Edit(path, before, parts=[(0, step.old, step.new) for step in steps])


def of_shell(result: Json, cwd: str) -> list[Edit]:
    """The changes that a shell call's result lists. These hunks keep their tabs, but some files have none."""
    report = mapping(result, "bashEditDiff")
    files: dict[str, Json] = {name: {} for name in items(report, "changedFiles") if isinstance(name, str)}
    for file in mappings(report, "files"):
        files[string(file, "filePath")] = file
    return [_shell_edit(os.path.normpath(os.path.join(cwd, name)), file) for name, file in files.items()]


def _shell_edit(path: str, file: Json) -> Edit:
    hunks = [ResultHunk(each) for each in mappings(file, "hunks")]
    if len(hunks) == 1 and (file.get("created") or file.get("deleted")):
        return Edit(path, hunks[0].old_text(), hunks[0].new_text())
    return Edit(path, parts=[(hunk.start, hunk.old_text(), hunk.new_text()) for hunk in hunks])


def proposal(arguments: Json) -> str:
    """The text that an edit call asks to write. Never empty, so that it differs from having no proposal."""
    texts: list[str] = []
    for step in mappings(arguments, "edits") or [arguments]:
        texts += [string(step, key) for key in _NEW_TEXT_KEYS if key in step]
    return "\n".join(texts) or "\n"


def _replayed(before: str, steps: list[EditStep], hunks: list[ResultHunk]) -> str | None:
    """The text after the steps; None if no way to apply them agrees with the hunks."""
    for takes_newline in (True, False):
        after = _replaced(before, steps, takes_newline=takes_newline)
        if after is not None and _agrees(before, after, hunks):
            return after
    # The tool curls the new text's quotes where the old text's were curly, and only the hunks show that.
    is_curled = any(quote in step.old for step in steps for quote in _CURLY_QUOTES)
    if hunks and is_curled and not _has_tabs(before, steps):
        return _patched(before, hunks)
    return None


def _has_tabs(before: str, steps: list[EditStep]) -> bool:
    return "\t" in before or any("\t" in step.new for step in steps)


def _patched(before: str, hunks: list[ResultHunk]) -> str:
    lines = [line + "\n" for line in before.split("\n")]
    lines[-1] = lines[-1].removesuffix("\n")
    for hunk in reversed(hunks):
        index = hunk.start - 1
        lines[index : index + len(hunk.old)] = [hunk.new_text()]
    return "".join(lines)


def _replaced(text: str, steps: list[EditStep], *, takes_newline: bool) -> str | None:
    """The text after the steps. With `takes_newline`, a deletion also takes the line end after it, as the tool may."""
    for step in steps:
        old = step.old
        if old not in text:
            return None
        if not old:
            text = step.new
            continue
        if takes_newline and not step.new and not old.endswith("\n") and old + "\n" in text:
            old += "\n"
        text = text.replace(old, step.new, -1 if step.everywhere else 1)
    return text


def _agrees(before: str, after: str, hunks: list[ResultHunk]) -> bool:
    """Whether the hunks, indentation aside, lead from one text to the other."""
    if not hunks:
        return True
    last = hunks[-1]
    lines_needed = last.start + sum(len(hunk.new) for hunk in hunks)
    lines = after.split("\n", lines_needed)
    growth = 0
    for hunk in hunks:
        index = hunk.start - 1 + growth
        if _stripped(lines[index : index + len(hunk.new)]) != _stripped(hunk.new):
            return False
        growth += len(hunk.new) - len(hunk.old)
    if last.old_lacks_newline:
        growth += 1
    if last.new_lacks_newline:
        growth -= 1
    return after.count("\n") == before.count("\n") + growth


def _stripped(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines]


def _placed(step: EditStep, hunks: list[ResultHunk]) -> list[Part]:
    """The replacement, once for each place at which the hunks show it; or once, with no place, if they show none."""
    shown = _shown_lines(hunks)
    old_lines = _stripped(step.old.split("\n"))
    changed = [number for hunk in hunks for number in hunk.changed]
    if not step.everywhere:
        del changed[1:]

    parts: list[Part] = []
    quoted = _unchanged_lines(step)
    free = 1  # the first line that no earlier place has taken
    for number in changed:
        candidates = range(max(number - len(old_lines), free), number + 1)
        start = _nearest_fit(old_lines, shown, candidates, number - quoted)
        if not start:
            continue
        parts += [(start, step.old, step.new)] * _times_in_line(step, shown.get(start, ""))
        free = start + len(old_lines)
        if step.old.endswith("\n"):  # its last "line" is the empty start of the next one
            free -= 1
    return parts or [(0, step.old, step.new)]


def _shown_lines(hunks: list[ResultHunk]) -> dict[int, str]:
    """The old lines that the hunks show, stripped, by number."""
    return {hunk.start + index: line.strip() for hunk in hunks for index, line in enumerate(hunk.old)}


def _unchanged_lines(step: EditStep) -> int:
    """How many whole lines a replacement quotes before the first one that it changes."""
    pairs = zip(step.old.split("\n"), step.new.split("\n"), strict=False)
    for index, (old, new) in enumerate(pairs):
        if old != new:
            return index
    return min(step.old.count("\n"), step.new.count("\n"))


def _times_in_line(step: EditStep, line: str) -> int:
    old = step.old.strip()
    if step.everywhere and old and "\n" not in step.old:
        return line.count(old)
    return 1


def _nearest_fit(lines: list[str], shown: dict[int, str], candidates: range, expected: int) -> int:
    """Where `lines` start; 0 if they fit nowhere. A diff may show a change a little away from where it was made."""
    for start in sorted(candidates, key=lambda number: abs(number - expected)):
        if _fits(lines, shown, start):
            return start
    return 0


def _fits(lines: list[str], shown: dict[int, str], start: int) -> bool:
    """Whether a text may start in this line. Its first and last lines may be parts of lines; unshown ones agree."""
    last = len(lines) - 1
    if last == 0:
        return start in shown and lines[0] in shown[start]
    return (
        shown.get(start, lines[0]).endswith(lines[0])
        and shown.get(start + last, lines[last]).startswith(lines[last])
        and all(shown.get(start + index, lines[index]) == lines[index] for index in range(1, last))
    )
