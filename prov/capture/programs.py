"""What a shell command's programs do to files, as far as their names and arguments say."""

from __future__ import annotations

import os

from prov.capture import checks, shell
from prov.capture.shell import Command

_FILE_WRITERS = ("tee", "rm", "truncate")  # they write the files that they name, and no others
_COPIERS = ("cp", "mv", "install")
_NO_TEXT = ("mkdir", "rmdir", "touch", "chmod", "chown", "export", "set", "wait", ":", "for", "unset", "tree", "nvm")
_SHELLS = ("sh", "bash", "zsh")
_DEEPEST = 2  # shells within shells
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--output-file", "--outfile", "--out-file")
_MOST_INPUTS = 10  # words of one simple command; a script comes early


def _operands(words: list[str]) -> list[str]:
    return [word for word in words[1:] if word and not word.startswith("-")]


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
        self._targets: set[str] = set()
        self._rewritten: set[str] = set()  # by a `sed -i` that reads no other file
        self._copies: list[tuple[str, str]] = []  # a source and its copy, each a file or a folder
        self._folder = cwd
        self._follow(command, depth=0)

    def writes(self, path: str) -> bool:
        """Whether it writes this file by its own syntax or arguments. Naming a file is not writing it."""
        return path in self._targets or path in self._rewritten or bool(self.sources_of(path))

    def only_rewrites(self, path: str) -> bool:
        """Whether each line that it writes in this file is in its own text, or takes another line's place."""
        is_written_otherwise = self.writes_elsewhere or path in self._targets or self.sources_of(path)
        return path in self._rewritten and not is_written_otherwise

    def targets(self) -> list[str]:
        return sorted(self._targets | self._rewritten)

    def writes_anything(self) -> bool:
        return self.writes_elsewhere or bool(self._targets or self._rewritten)

    def sources_of(self, path: str) -> list[str]:
        """The files that it copies to this one."""
        found = [source + path[len(copy) :] for source, copy in self._copies if (path + "/").startswith(copy + "/")]
        return list(filter(os.path.isfile, found))[:_MOST_INPUTS]

    def _follow(self, command: Command, depth: int) -> None:
        for written, outputs in command.steps:
            self._write(outputs)
            words = checks.program(written)
            if len(words) == 3 and words[0] in _SHELLS and words[1] in ("-c", "-lc") and depth < _DEEPEST:
                folder = self._folder
                self._follow(Command(words[2]), depth + 1)
                self._folder = folder
            elif words:
                self._run(words, written)
            if words[:1] == ["cat"]:
                sources = [path for word in _operands(words) for path in self._files(word)]
                self._copies += [(source, self._path(output)) for source in sources for output in outputs]

    def _run(self, words: list[str], written: list[str]) -> None:
        name = words[0]
        if name in ("cd", "pushd"):
            self._folder = self._path((_operands(words) or ["~"])[0])
        elif name in _FILE_WRITERS:
            self._write(_operands(words))
        elif name in _COPIERS:
            self._copy(words)
        elif name in ("sed", "gsed", "perl") and shell.edits_in_place(words):
            self._edit_in_place(words)
        elif not _writes_no_text(words):
            self._run_unknown(words)
            self.inputs += [path for word in written[:_MOST_INPUTS] for path in self._files(word)]

    def _edit_in_place(self, words: list[str]) -> None:
        files = [word for word in _operands(words) if self._files(word)]
        script = "\n".join(word for word in _operands(words) if word not in files)
        self.writes_elsewhere |= not files
        if words[0] == "perl" or not script or _may_bring_text(script):
            self._write(files)
        else:
            self._rewritten.update(path for word in files for path in self._files(word))

    def _run_unknown(self, words: list[str]) -> None:
        self.writes_elsewhere = True
        for word, following in zip(words, [*words[1:], ""], strict=True):
            option, equals, value = word.partition("=")
            if option in _OUTPUT_OPTIONS or (words[0] == "dd" and option == "of"):
                self._write([value if equals else following])

    def _copy(self, words: list[str]) -> None:
        *sources, destination = _operands(words) or [""]
        if not sources or "-t" in words or not all(map(_is_plain, (*sources, destination))):
            self.writes_elsewhere = True
            return
        destination = self._path(destination)
        self._targets.add(destination)
        for word in sources:
            for source in self._files(word) or [self._path(word)]:  # `mv` has taken its source away
                inside = os.path.join(destination, os.path.basename(source))
                self._targets.add(inside)
                self._copies += [(source, inside), (source, destination)]
                self.writes_elsewhere |= words[0] == "mv" and not any(map(os.path.isfile, (inside, destination)))
                if words[0] == "mv":
                    self._targets.add(source)

    def _write(self, words: list[str]) -> None:
        for word in words:
            self._targets.update(self._files(word) or [self._path(word)])
            self.writes_elsewhere |= not _is_plain(word)

    def _path(self, word: str) -> str:
        return os.path.realpath(os.path.join(self._folder, os.path.expanduser(word.replace("\0", ""))))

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
