"""Guesses which files a transcript's shell command wrote, since no snapshot shows it.

A wrong guess costs little: `replay` credits the command only with lines that its own text explains.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from parsers.events import Edit
from prov.capture.programs import Effects
from prov.capture.shell import Command

_MOST_FILES = 40
_NAME = r"""["']?([^\s"'<>;&|()$`*]+)["']?(?=[\s<;&|)]|$)"""
_TARGET = re.compile(rf"(?:(?<![-=<>\d])>>?|\btee(?: -a)? )[ \t]*{_NAME}")
_CAT_TO_FILE = re.compile(rf"\s*cat\s*>\s*{_NAME}\s*")
_HEREDOC = re.compile(
    r"""(?m)^(?P<before>[^\n]*?)<<(?P<strips_tabs>-?)[ \t]*(?P<quote>["'\\]?)(?P<word>\w+)["']?(?P<after>[^\n]*)\n"""
    r"(?P<body>(?s:.*?))^\t*(?P=word)$"
)
_SEPARATOR = re.compile(r"&&|;")
_EXPANDED = re.compile(r"[$`\\]")  # in a here-document whose word is not quoted
_REWRITES = re.compile(r"\b(?:g?sed|perl)\b[^|;&\n]* -\w*i|--in-place|\.write(?:_text|lines)?\(|writeFile")
_REMOVES = re.compile(r"\b(?:rm|unlink) ")
_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.\w+|(?<=[ '\"])\w+file\b")


def edits_of(text: str, cwd: str) -> list[Edit]:
    """The files that a command plainly writes text into; with the text, where `cat` copies a here-document."""
    targets = _TARGET.findall(_without_heredocs(text))
    names = _file_names(text, targets)
    if not names:
        return []
    command = Command(text)
    if command.lets_git_write() or command.read_only():
        return []
    folder = _working_folder(command, cwd)
    texts = _heredoc_texts(text)
    edits = []
    for name in names:
        path = os.path.normpath(os.path.join(folder, name))
        if "\0" in name or not os.path.isabs(path):
            continue
        is_written_once = targets.count(name) == 1
        edits.append(Edit(path, after=texts.get(name) if is_written_once else None))
    return edits


def removals_of(text: str, cwd: str, but: Iterable[Edit]) -> list[Edit]:
    """What a command gives to `rm` or `git rm`, and does not write as well. A path may be a folder or a pattern."""
    if not os.path.isabs(cwd) or not _REMOVES.search(text):
        return []
    command = Command(text)
    if command.lets_git_write():
        return []
    written = {os.path.realpath(edit.path) for edit in but}
    removed = dict.fromkeys(Effects(command, cwd).removed)
    return [Edit(path, after="") for path in removed if path not in written][:_MOST_FILES]


def _without_heredocs(text: str) -> str:
    if "<<" not in text:  # spares the search, which is slow on long lines
        return text
    return _HEREDOC.sub(r"\g<before> \g<after>", text)


def _file_names(text: str, targets: list[str]) -> list[str]:
    """The targets of redirections and, if the command rewrites files in place, every word that looks like a path."""
    names = list(targets)
    if _REWRITES.search(text):
        names += _PATH.findall(text)
    return [name for name in dict.fromkeys(names) if not name.startswith("/dev/")][:_MOST_FILES]


def _working_folder(command: Command, cwd: str) -> str:
    """Follows a `cd` that comes first."""
    first = command.parts[0] if command.parts else []
    if len(first) == 2 and first[0] == "cd":
        return os.path.join(cwd, first[1])
    return cwd


def _heredoc_texts(text: str) -> dict[str, str]:
    """By file name, the text that `cat > FILE <<WORD` writes, where the shell leaves it as it stands."""
    if "<<" not in text:
        return {}
    texts = {}
    for heredoc in _HEREDOC.finditer(text):
        is_expanded = not heredoc["quote"] and _EXPANDED.search(heredoc["body"])
        if heredoc["strips_tabs"] or is_expanded:
            continue
        before = _SEPARATOR.split(heredoc["before"])[-1]
        after = _SEPARATOR.split(heredoc["after"])[0]
        if cat := _CAT_TO_FILE.fullmatch(f"{before} {after}"):
            texts[cat[1]] = heredoc["body"]
    return texts
