"""Which lines of a change a watched call is credited with: those that a rule gives it, and no other call made.

There are three rules: its text explains the lines, it writes the file by its own syntax, or nobody else could have.
Any other line is left to other evidence, and is otherwise `unknown`.

Hooks load this module, so a slow import is made where it is needed.
"""

from __future__ import annotations

QUICK = 1.0  # seconds; nobody is likely to save a file in so short a run
QUICK_FOR_NEW_FILES = 5.0  # nor to create one in this
_DISTINCTIVE = 12  # characters; a shorter line may be in a call's text by chance
_SEARCH_LIMIT = 1 << 30  # lines times characters, past which a call's text is searched only for whole lines


class CallRun:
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
        self.modified = modified  # 0 if that is not known
        self.is_target = False  # the call writes it by its own syntax or arguments
        self.is_only_rewritten = False  # the call can add no line to it, save those that its text holds
        self.is_named = False  # the call's text names it, perhaps only to read it
        self.is_contested = False  # a call that overlapped may write it too
        self.is_filtered = False  # git holds another text for it, as with LFS, so `before` is not what it was
        self.was_changing = False  # something other than a call had changed it earlier in the turn
        self.others_lines: list[bytes] = []  # what other recorded calls added to it meanwhile


def credited_lines(file: ChangedFile, run: CallRun, text: str) -> list[int] | None:
    """The numbers of the lines of `file.after` that the call is credited with; None for all that differ.

    `text` is what the call says: its command or arguments, and the scripts and sources that it uses.
    """
    has_claim = _writes_by_its_own_syntax(file, run) or _nobody_else_could_have(file, run)
    if has_claim and run.undisturbed():
        return None
    if explained := _explained_by_its_text(file, text):
        return explained  # it ran long, waited or overlapped, so the rest may be someone else's
    if not has_claim:
        return []
    return _replacements(file) if file.is_only_rewritten else _not_by_other_calls(file)


def _explained_by_its_text(file: ChangedFile, text: str) -> list[int]:
    explained = explained_lines(file.before, file.after, text, named=file.is_named or file.is_target)
    if not explained or not file.others_lines:
        return explained
    lines = _split(file.after)
    may_be_own = set(added_lines(_split(file.before) + file.others_lines, lines))
    own = [number for number in explained if lines[number - 1] in may_be_own]
    if len(own) < len(explained) and all(len(lines[number - 1].strip()) < _DISTINCTIVE for number in own):
        return []  # these short lines counted only by standing beside the other call's
    return own


def _writes_by_its_own_syntax(file: ChangedFile, run: CallRun) -> bool:
    """It asks nothing of the clock, since a hook can start late on a busy machine."""
    return file.is_target and run.reported and not file.is_contested and not file.is_filtered


def _nobody_else_could_have(file: ChangedFile, run: CallRun) -> bool:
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
    return [number for number, line in enumerate(_split(file.after), 1) if line not in others]


def _split(data: bytes) -> list[bytes]:
    return data.replace(b"\r\n", b"\n").split(b"\n")


def added_lines(old: list[bytes], new: list[bytes]) -> list[bytes]:
    """The lines of which the new text has more, each as many times as it has more."""
    from collections import Counter

    return list((Counter(new) - Counter(old)).elements())


def explained_lines(before: bytes, after: bytes, call_text: str, *, named: bool) -> list[int]:
    """The numbers of the lines of `after` that a call's own text accounts for.

    A new line counts if the text holds it or, in a file that the call has `named`, holds all its new words. Common
    lines count only beside such a line.
    """
    import re

    find_words = re.compile(rb"[\w\x80-\xff]+").findall
    lines = after.split(b"\n")
    text = _CallText(call_text, len(lines))
    call_words = set(find_words(text.data.replace(b"\\n", b" ")))
    old_lines = set(before.replace(b"\r", b"").split(b"\n"))
    old_words = set(find_words(before))

    explained = set()
    for index, line in enumerate(lines):
        if line.rstrip(b"\r") in old_lines:
            continue
        words = set(find_words(line))
        new_words = words - old_words
        is_quoted = words and (named or len(_bare(line)) >= _DISTINCTIVE) and text.has_line(line)
        is_substituted = named and new_words and new_words <= call_words
        if is_quoted or is_substituted:
            explained.add(index)
    # The call's text may also repeat lines that the file has elsewhere.
    _extend_down(explained, lines, text)
    _extend_up(explained, lines, text)
    return [index + 1 for index in sorted(explained)]


def _bare(text: bytes) -> bytes:
    """Without the whitespace, quotes and backslashes that a shell or a script may add or remove."""
    return text.translate(None, b" \t\r\n\\\"'")


class _CallText:
    """A call's text, ready to be searched for so many lines."""

    def __init__(self, text: str, searches: int) -> None:
        self.data = text.encode(errors="replace")
        self._bare = _bare(self.data)
        self._bare_lines = set(map(_bare, self.data.split(b"\n")))
        self._is_searchable = searches * len(self._bare) < _SEARCH_LIMIT

    def has_line(self, line: bytes) -> bool:
        bare = _bare(line)
        return bare in self._bare_lines or (self._is_searchable and bare in self._bare)

    def has_together(self, line: bytes, following: bytes) -> bool:
        return _bare(line + following) in self._bare


def _extend_down(explained: set[int], lines: list[bytes], text: _CallText) -> None:
    """Add the indexes of the lines that follow an explained one, for as long as the text has them."""
    for start in sorted(explained):
        for index in range(start + 1, len(lines)):
            if index in explained or not text.has_line(lines[index]):
                break
            explained.add(index)


def _extend_up(explained: set[int], lines: list[bytes], text: _CallText) -> None:
    """Likewise for the lines above, each of which the text must have just before the next."""
    for start in sorted(explained, reverse=True):
        for index in reversed(range(start)):
            if index in explained or not text.has_line(lines[index]):
                break
            if not text.has_together(lines[index], lines[index + 1]):
                break
            explained.add(index)
