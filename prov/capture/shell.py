"""Reads a shell command just far enough to know what it cannot do, and what it names. Any doubt means "may write"."""

from __future__ import annotations

import os

from prov.capture.shell_syntax import Parser

_READERS = frozenset(
    """[ [[ ack ag basename cat cd cmp column comm cut date df diff dirname du echo egrep exit false fgrep file
    find grep head hexdump id jq ls md5sum nl od popd printenv printf ps pushd pwd readlink realpath rg sha256sum
    sleep stat strings tac tail test tr true type uname wc which whoami""".split()
)
# How the options start that make one of the readers write a file, or run a program.
_WRITING_OPTIONS = (
    "-exec",
    "-ok",
    "-delete",
    "-fprint",
    "-fls",
    "-{",
    "-O",
    "--out",
    "--pre",
    "--pager",
    "--op",
    "--comp",
)
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")
_GIT_READERS = frozenset(
    """blame branch cat-file config describe diff for-each-ref grep log ls-files ls-remote ls-tree merge-base reflog
    remote rev-list rev-parse shortlog show show-ref status tag""".split()
)
_GIT_KEEPS_TEXT = _GIT_READERS | {"add", "commit", "fetch", "init", "mv", "notes", "push", "rm"}
_NEW_BRANCH_OPTIONS = frozenset(("-b", "-B", "-c", "-C"))
_PROV_READERS = frozenset("blame conflicts context handoff log search sessions show status why".split())
_IN_PLACE = ("-i", "-Ei", "-ri", "-pi", "-0pi", "--in-place")
SHELLS = frozenset(("sh", "bash", "zsh"))
STREAM_EDITORS = frozenset(("sed", "gsed", "perl"))

_LONGEST = 50_000  # characters of a command that are parsed
_PROGRAM_WITHIN = 4  # words; `env`, `sudo` and the like may come before a program
_LONGEST_PATH = 500
_MOST_PATHS = 40  # each costs a search for its repository
_BEFORE_PATH = " \t\n'\"=<>(;"


class Command:
    """A command line. `steps` are its simple commands, and `parts` the words of those that have any."""

    def __init__(self, text: str) -> None:
        parsed = Parser(text[:_LONGEST])
        parsed.run()
        self.text = text
        self.steps = parsed.steps
        self.parts = [step.words for step in parsed.steps if step.words]
        self._is_opaque = parsed.is_opaque or len(text) > _LONGEST
        self._sets_variable = parsed.sets_variable  # which may name a program for a reader to run

    def read_only(self) -> bool:
        if self._is_opaque or self._sets_variable:
            return False
        return all(map(only_reads, self.parts))

    def git_commands(self, depth: int = 2) -> list[list[str]]:
        """The words from the subcommand on, wherever git is run, down to `depth` shells within shells."""
        found = []
        for part in self.parts:
            programs = [os.path.basename(word) for word in part[:_PROGRAM_WITHIN]]
            words = _git_subcommand(part[programs.index("git") + 1 :]) if "git" in programs else []
            if words:
                found.append(words)
            elif depth and not SHELLS.isdisjoint(programs):  # `bash -c SCRIPT`
                scripts = [word for word in part[2:] if " " in word]
                for script in scripts:
                    found += Command(script).git_commands(depth - 1)
        return found

    def runs_git(self, *subcommands: str) -> bool:
        return any(words[0] in subcommands for words in self.git_commands())

    def lets_git_write(self) -> bool:
        """Whether git may have put text in the tree. This only ever withholds credit."""
        return any(self._git_writes(name, args) for name, *args in self.git_commands())

    def _git_writes(self, subcommand: str, args: list[str]) -> bool:
        operands = [arg for arg in args if not arg.startswith("-")]
        if subcommand in ("checkout", "switch"):
            only_makes_branch = len(operands) == 1 and not _NEW_BRANCH_OPTIONS.isdisjoint(args)
            return not only_makes_branch
        if subcommand in ("show", "cat-file") and self._is_opaque and any(":" in operand for operand in operands):
            return True  # as in `git show main:a.py > a.py`
        if subcommand in ("diff", "show") and any(part[0] == "patch" for part in self.parts):
            return True
        return subcommand not in _GIT_KEEPS_TEXT

    def discards(self, path: str) -> bool:
        """Whether it has git throw away a file's uncommitted changes."""
        for name, *args in self.git_commands():
            is_named = "." in args or any(os.path.basename(arg) == os.path.basename(path) for arg in args)
            only_unstages = "--staged" in args and "--worktree" not in args
            if name in ("checkout", "restore") and is_named and not only_unstages:
                return True
            if name == "reset" and "--hard" in args:
                return True
        return False

    def substitutes(self) -> bool:
        """Whether it runs `sed -i` or `perl -i`, whose files often come from a glob or a pipe, and so go unnamed."""
        return any(not STREAM_EDITORS.isdisjoint(part) and edits_in_place(part) for part in self.parts)

    def paths(self) -> list[str]:
        """Words that may lead into another repository."""
        words = []
        for program, *args in self.parts:
            takes_folder = program in ("cd", "pushd", "git")
            words += [arg for arg in args if takes_folder or "/" in arg]
        for step in self.steps:
            words += [output for output in step.outputs if "/" in output]
        possible = [word for word in dict.fromkeys(words) if len(word) < _LONGEST_PATH and "\0" not in word]
        return [os.path.expanduser(word) for word in possible[:_MOST_PATHS]]

    def names(self, path: str) -> bool:
        """Whether the command's text has this file's name, with no other file's folder before it."""
        folder, name = os.path.split(path)
        start = self.text.find(name)
        while start >= 0:
            if self._is_path_at(start, start + len(name), folder):
                return True
            start = self.text.find(name, start + 1)
        return False

    def _is_path_at(self, start: int, end: int, folder: str) -> bool:
        """Whether this stretch of the text is a whole file name, and what leads up to it fits the folder."""
        following = self.text[end : end + 1]
        if following.isalnum() or following in ("_", "-", ".", "/"):
            return False
        before = self.text[max(start - _LONGEST_PATH, 0) : start]
        word_start = max(map(before.rfind, _BEFORE_PATH)) + 1
        prefix = before[word_start:]
        if prefix and not prefix.endswith("/"):
            return False
        literal_steps = [step + "/" for step in prefix.split("/") if step.strip(".~") and "$" not in step]
        return (folder + "/").endswith("".join(literal_steps))


def edits_in_place(words: list[str]) -> bool:
    """Whether these arguments make `sed` or `perl` rewrite their files."""
    return any(word.startswith(_IN_PLACE) for word in words)


def only_reads(words: list[str]) -> bool:
    """Whether a simple command is sure to write no file."""
    program, *args = words
    if any(arg.startswith(_WRITING_OPTIONS) for arg in args):
        return False
    if program == "git":
        return _git_only_reads(args)
    if program == "sed":
        return _sed_only_prints(args)
    if program in ("sort", "uniq"):  # both can name a file to write
        return all(arg.startswith("-") and arg.strip("-") and "o" not in arg for arg in args)
    if program == "file":
        return "-C" not in args  # which compiles a magic file
    if program == "prov":
        return bool(args) and args[0] in _PROV_READERS
    return program in _READERS


def _git_subcommand(args: list[str]) -> list[str]:
    """Git's arguments without its own leading options."""
    at = 0
    while at < len(args) and args[at].startswith("-"):
        at += 2 if args[at] in _GIT_OPTIONS_WITH_VALUE else 1
    return args[at:]


def _git_only_reads(args: list[str]) -> bool:
    words = _git_subcommand(args)
    if not words:
        return False
    own_options = args[: -len(words)]
    if any(option.startswith(("-c", "--config", "--exec")) for option in own_options):
        return False  # a setting may name a program
    subcommand, *rest = words
    if subcommand != "config":
        return subcommand in _GIT_READERS
    # `git config` can write any file, such as .gitmodules.
    if not rest:
        return False
    return len(rest) == 1 or rest[0] == "-l" or rest[0].startswith(("--get", "--list"))


def _sed_only_prints(args: list[str]) -> bool:
    """As `sed -n 10,20p FILE` does."""
    if len(args) < 2:
        return False
    option, script, *files = args
    prints_lines = option == "-n" and not script.strip("0123456789,$p;")
    return prints_lines and not any(file.startswith("-") for file in files)
