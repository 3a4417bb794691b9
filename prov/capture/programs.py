"""What a shell command's programs do to files, as far as their names and arguments say.

Hooks load this module, so `re` and `glob` are imported only for a command that needs them.
"""

from __future__ import annotations

import os

from prov.capture import checks, shell
from prov.capture.shell import Command

_FILE_WRITERS = ("tee", "rm", "truncate")  # they write the files that they name, and no others
_COPIERS = ("cp", "mv", "install")
_NO_TEXT = ("mkdir", "rmdir", "touch", "chmod", "chown", "export", "set", "wait", ":", "for", "unset", "tree", "nvm")
_DEEPEST = 2  # shells within shells
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--output-file", "--outfile", "--out-file")
_MOST_INPUTS = 10  # words of one simple command; a script comes early


def _operands(words: list[str]) -> list[str]:
    """A simple command's arguments, without its options."""
    return [word for word in words[1:] if word and not word.startswith("-")]


def _removed_words(words: list[str]) -> list[str]:
    if words[0] in ("rm", "unlink"):
        return _operands(words)
    leaves_the_tree = not {"--cached", "--dry-run", "-n"}.isdisjoint(words)
    return _operands(words[1:]) if words[:2] == ["git", "rm"] and not leaves_the_tree else []


def covers(pattern: str, path: str) -> bool:
    """Whether a word of `rm` means this file, or a folder above it. The file is gone, so `glob` cannot say."""
    if path == pattern or path.startswith(pattern + "/"):
        return True
    if not set("*?[") & set(pattern):
        return False
    from fnmatch import fnmatchcase

    wanted = pattern.split("/")
    steps = path.split("/")
    return len(steps) >= len(wanted) and all(map(fnmatchcase, steps, wanted))


def _is_shell_script(words: list[str]) -> bool:
    """As `bash -c SCRIPT` is."""
    return len(words) == 3 and words[0] in shell.SHELLS and words[1] in ("-c", "-lc")


def _writes_no_text(words: list[str]) -> bool:
    """Whether it leaves files' texts alone, apart from what its output is redirected to."""
    name = words[0]
    if name in ("source", "."):
        return os.path.basename(words[-1]) in ("activate", ".env", "env", "nvm.sh")
    if name in ("sed", "gsed"):
        return not shell.edits_in_place(words)
    if name == "awk":
        return not any(sign in word for word in words for sign in (">", "|", "system", "inplace"))
    return name == "git" or name in _NO_TEXT or shell.only_reads(words) or checks.is_check(words)


def _may_bring_text(script: str) -> bool:
    """Whether a sed script reads a file, as `3r part.py` does, or has the shell fill it in."""
    import re

    return bool(re.search(r"(?m)(?:^|[/\d$;{])\s*[rR]\s|\$[({A-Z_]|`", script))


class Effects:
    """What a command that starts in the folder `cwd` may do to files.

    In `/repo`, `cd src && cp ../a.py b.py && pytest c.py` writes `/repo/src/b.py`, from `/repo/a.py`, and nothing else.
    """

    def __init__(self, command: Command, cwd: str) -> None:
        self.writes_elsewhere = False  # whether it may write a file that its syntax does not name
        self.inputs: list[str] = []  # the files that it hands to programs of unknown effect, such as a script
        self.removed: list[str] = []  # the files, folders and patterns that it gives to `rm` or `git rm`
        self._targets: set[str] = set()
        self._rewritten: set[str] = set()  # by a `sed -i` that reads no other file
        self._copies: list[tuple[str, str]] = []  # a source and its copy, each a file or a folder
        self._folder = cwd
        self._follow(command, depth=0)

    def writes(self, path: str) -> bool:
        """Whether it writes this file by its own syntax or arguments. Naming a file is not writing it."""
        return path in self._targets or path in self._rewritten or bool(self.sources_of(path))

    def removes(self, path: str) -> bool:
        return any(covers(pattern, path) for pattern in self.removed)

    def only_rewrites(self, path: str) -> bool:
        """Whether each line that it writes in this file is in its own text, or takes another line's place."""
        is_written_otherwise = self.writes_elsewhere or path in self._targets or self.sources_of(path)
        return path in self._rewritten and not is_written_otherwise

    def targets(self) -> list[str]:
        """The files and folders that it writes by its own syntax or arguments."""
        return sorted(self._targets | self._rewritten)

    def writes_anything(self) -> bool:
        return self.writes_elsewhere or bool(self._targets or self._rewritten)

    def sources_of(self, path: str) -> list[str]:
        """The files that it copies to this one."""
        sources = []
        for source, copy in self._copies:
            if path == copy or path.startswith(copy + "/"):
                sources.append(source + path.removeprefix(copy))
        return list(filter(os.path.isfile, sources))[:_MOST_INPUTS]

    def _follow(self, command: Command, depth: int) -> None:
        for step in command.steps:
            self._write(step.outputs)
            words = checks.program(step.words)
            if not words:
                continue
            if _is_shell_script(words) and depth < _DEEPEST:
                folder = self._folder  # a `cd` ends with its shell
                self._follow(Command(words[2]), depth + 1)
                self._folder = folder
            else:
                self._run(words, step.words)
            if words[0] == "cat":
                for source in self._all_files(_operands(words)):
                    self._copies += [(source, self._path(output)) for output in step.outputs]

    def _run(self, words: list[str], written: list[str]) -> None:
        """Follow one program. `written` are its words with any that only run it, such as `uv run`."""
        name = words[0]
        self.removed += map(self._path, filter(_is_plain, _removed_words(words)))
        if name in ("cd", "pushd"):
            operands = _operands(words)
            self._folder = self._path(operands[0] if operands else "~")
        elif name in _FILE_WRITERS:
            self._write(_operands(words))
        elif name in _COPIERS:
            self._copy(words)
        elif name in shell.STREAM_EDITORS and shell.edits_in_place(words):
            self._edit_in_place(words)
        elif not _writes_no_text(words):
            self._run_unknown(words)
            self.inputs += self._all_files(written[:_MOST_INPUTS])

    def _edit_in_place(self, words: list[str]) -> None:
        files = [word for word in _operands(words) if self._files(word)]
        script = "\n".join(word for word in _operands(words) if word not in files)
        if not files:
            self.writes_elsewhere = True
        if words[0] == "perl" or not script or _may_bring_text(script):
            self._write(files)
        else:
            self._rewritten.update(self._all_files(files))

    def _run_unknown(self, words: list[str]) -> None:
        self.writes_elsewhere = True
        for word, following in zip(words, [*words[1:], ""], strict=True):
            option, equals, value = word.partition("=")
            if option in _OUTPUT_OPTIONS or (words[0] == "dd" and option == "of"):
                self._write([value if equals else following])

    def _copy(self, words: list[str]) -> None:
        operands = _operands(words)
        if len(operands) < 2 or "-t" in words or not all(map(_is_plain, operands)):
            self.writes_elsewhere = True
            return
        destination = self._path(operands[-1])
        self._targets.add(destination)
        for word in operands[:-1]:
            for source in self._files(word) or [self._path(word)]:  # `mv` has taken its source away
                self._copy_one(source, destination, moves=words[0] == "mv")

    def _copy_one(self, source: str, destination: str, *, moves: bool) -> None:
        """The destination may be the copy itself, or the folder that it goes into."""
        inside = os.path.join(destination, os.path.basename(source))
        self._targets.add(inside)
        self._copies += [(source, inside), (source, destination)]
        if moves:
            self._targets.add(source)
            if not os.path.isfile(inside) and not os.path.isfile(destination):
                self.writes_elsewhere = True  # it has moved a folder, whose files it does not name

    def _write(self, words: list[str]) -> None:
        for word in words:
            self._targets.update(self._files(word) or [self._path(word)])
            if not _is_plain(word):
                self.writes_elsewhere = True

    def _path(self, word: str) -> str:
        return os.path.realpath(os.path.join(self._folder, os.path.expanduser(word.replace("\0", ""))))

    def _all_files(self, words: list[str]) -> list[str]:
        return [path for word in words for path in self._files(word)]

    def _files(self, word: str) -> list[str]:
        """The files and folders that a word names now."""
        path = self._path(word)
        if os.path.exists(path):
            return [path]
        if not set("*?[") & set(word):
            return []
        from glob import glob

        return glob(path)


def _is_plain(word: str) -> bool:
    """Whether a word is a path as it stands, with no variable or braces for the shell to expand."""
    return not set("$`{") & set(word)
