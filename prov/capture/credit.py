"""Which lines of a change a watched call earns: those that one of three rules gives it, and no other call made.

Whatever it does not earn is left to other evidence, and is otherwise `unknown`.
"""

from __future__ import annotations

from prov.capture.shell import held_lines

QUICK = 1.0  # seconds; nobody is likely to save a file in so short a run
QUICK_FOR_NEW_FILES = 5.0  # nor to create one in this
_TELLING = 12  # characters; a shorter line is held only beside a longer one


class Run:
    """What is known of how a call ran."""

    def __init__(
        self, *, seconds: float, began: float, waited: bool, overlapped: bool, reported: bool, writes_anywhere: bool
    ) -> None:
        self.seconds = seconds  # without any wait for permission
        self.began = began  # the earliest that it can have
        self.waited = waited  # for permission, during which a person may have saved files
        self.overlapped = overlapped  # with another call in the same worktree
        self.reported = reported  # it is known to have run and ended, and git put no text in the tree meanwhile
        self.writes_anywhere = writes_anywhere  # it is no known check, and may write files that it does not name

    def undisturbed(self) -> bool:
        return self.seconds <= QUICK and not self.waited and not self.overlapped


class ChangedFile:
    """A file that differs after a call, and what ties it to that call or to others."""

    def __init__(self, path: str, before: bytes, after: bytes, modified: float) -> None:
        self.path = path
        self.before = before
        self.after = after
        self.modified = modified
        self.is_target = False  # the call writes it by its own syntax or arguments
        self.is_only_rewritten = False  # the call can add no line to it, save those that its text holds
        self.is_named = False  # the call's text names it, perhaps only to read it
        self.is_contested = False  # a call that overlapped may write it too
        self.is_filtered = False  # git holds another text for it, as with LFS, so `before` is not what it was
        self.was_changing = False  # something other than a call had changed it earlier in the turn
        self.others_lines: list[bytes] = []  # what other recorded calls added to it meanwhile


def earned(file: ChangedFile, run: Run, text: str) -> list[int] | None:
    """The numbers of the lines of `file.after` that the call earns; None for all that differ.

    `text` is what the call says: its command or arguments, and the scripts and sources that it uses.
    """
    has_claim = _writes_by_its_own_syntax(file, run) or _nobody_else_could_have(file, run)
    if has_claim and run.undisturbed():
        return None
    if held := _held_by_its_text(file, text):
        return held  # it ran long, waited or overlapped, so the rest may be someone else's
    if not has_claim:
        return []
    return _replacements(file) if file.is_only_rewritten else _not_by_other_calls(file)


def _held_by_its_text(file: ChangedFile, text: str) -> list[int]:
    held = held_lines(file.before, file.after, text, file.is_named or file.is_target)
    if not held or not file.others_lines:
        return held
    lines = split(file.after)
    may_be_own = set(added_lines(split(file.before) + file.others_lines, lines))
    own = [number for number in held if lines[number - 1] in may_be_own]
    if len(own) < len(held) and all(len(lines[number - 1].strip()) < _TELLING for number in own):
        return []  # these short lines counted only by standing beside the other call's
    return own


def _writes_by_its_own_syntax(file: ChangedFile, run: Run) -> bool:
    """It asks nothing of the clock, since a hook can start late on a busy machine."""
    return file.is_target and run.reported and not file.is_contested and not file.is_filtered


def _nobody_else_could_have(file: ChangedFile, run: Run) -> bool:
    if not (run.reported and run.writes_anywhere) or run.overlapped:
        return False
    if file.was_changing or file.is_filtered or 0 < file.modified < run.began:
        return False
    return run.seconds <= (QUICK if file.before else QUICK_FOR_NEW_FILES)


def _replacements(file: ChangedFile) -> list[int] | None:
    """The new lines that stand in the place of removed ones. If any does not, someone else has been at the file."""
    from prov.match import diff

    replacing = []
    has_insertion = False
    follows_removal = False
    for sign, _, number, text in diff.between(file.path, file.before, file.after).numbered():
        if sign != b"+":
            follows_removal = sign == b"-"
        elif not follows_removal:
            has_insertion = True
        elif text.rstrip(b"\r") not in file.others_lines:
            replacing.append(number)
    return replacing if has_insertion else _not_by_other_calls(file)


def _not_by_other_calls(file: ChangedFile) -> list[int] | None:
    if not file.others_lines:
        return None
    others = set(file.others_lines)
    return [number for number, line in enumerate(split(file.after), 1) if line not in others]


def split(data: bytes) -> list[bytes]:
    return data.replace(b"\r\n", b"\n").split(b"\n")


def added_lines(old: list[bytes], new: list[bytes]) -> list[bytes]:
    """The lines of which the new text has more, each as many times as it has more."""
    from collections import Counter

    return list((Counter(new) - Counter(old)).elements())
