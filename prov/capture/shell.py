"""Reads a shell command just far enough to know what it cannot do, and what it names. Any doubt means "may write"."""

from __future__ import annotations

import os

_READERS = frozenset(
    """[ [[ ack ag basename cat cd cmp column comm cut date df diff dirname du echo egrep exit false fgrep file
    find grep head hexdump id jq ls md5sum nl od popd printenv printf ps pushd pwd readlink realpath rg sha256sum
    sleep stat strings tac tail test tr true type uname wc which whoami""".split()  # noqa: SIM905
)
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
_HARMLESS = ("2>&1", "1>&2", ">&2", "&>/dev/null", "2>/dev/null", "2> /dev/null", ">/dev/null", "> /dev/null")
_BREAKS = " \t\n;|&()<>"
_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")
_GIT_READERS = frozenset(
    """blame branch cat-file config describe diff for-each-ref grep log ls-files ls-remote ls-tree merge-base reflog
    remote rev-list rev-parse shortlog show show-ref status tag""".split()  # noqa: SIM905
)
_GIT_KEEPS_TEXT = _GIT_READERS | {"add", "commit", "fetch", "init", "mv", "notes", "push", "rm"}
_PROV_READERS = frozenset(("blame", "conflicts", "context", "handoff", "log", "search", "sessions", "show", "status"))
_KEYWORDS = frozenset(("!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "time", "while"))
_IN_PLACE = ("-i", "-Ei", "-ri", "-pi", "-0pi", "--in-place")
_LONGEST = 50_000


class Command:
    """`parts` are the words of each simple command. `opaque` says that it also redirects to a file or substitutes.

    `sets` says that it sets a variable, which may name a program for a reader to run. `steps` pairs the words of each
    simple command with the files that it redirects its output to.
    """

    def __init__(self, text: str) -> None:
        self.text, self.opaque = text, len(text) > _LONGEST
        self.parts: list[list[str]] = [[]]
        self._outputs: dict[int, list[str]] = {}  # by the index of their part
        self._redirect = ""  # the sign that the next word follows
        self.sets, text = False, text[:_LONGEST]
        word, quoted, quote, at, heredocs = "", False, "", 0, []
        while at < len(text):
            char, at = text[at], at + 1
            if not quote and (char in "&>" or not word) and text.startswith(_HARMLESS, at - 1):
                end = at - 1 + next(len(each) for each in _HARMLESS if text.startswith(each, at - 1))
                char, at = (" ", end) if text[end : end + 1] in _BREAKS else (char, at)
            if char == "#" and not (quote or word or quoted):  # a quote in a comment opens nothing
                end = text.find("\n", at)
                at = end if end >= 0 else len(text)
                continue
            if quote != "'" and (char == "`" or text.startswith("$(" if quote else ("$(", "$'"), at - 1)):
                self.opaque = True
            if char == "\\" and quote != "'":
                word, at = word + text[at : at + 1].strip("\n"), at + 1
            elif char == quote or (not quote and char in "'\""):
                quote, quoted = "" if quote else char, True
            elif quote or char not in _BREAKS:
                word += char
            else:
                if quoted or (word and not (char in "<>" and word.isdigit())):  # `2>` names a stream
                    self._add(word)
                word, quoted = "", False
                if char in "<>(":
                    self._redirect = char.strip("(")
                if text.startswith("<<", at - 1) and (rest := text[at + 1 : at + 80].lstrip("-").split()):
                    heredocs.append(rest[0].rstrip(";)").strip("'\"\\"))
                    self.opaque, at = True, at + 1
                self.opaque |= char == ">"
                while char == "\n" and heredocs and at < len(text):  # the body is text, not commands
                    end = text.find("\n", at) + 1 or len(text)
                    heredocs, at = heredocs[text[at:end].strip() == heredocs[0] :], end
                if char in "\n;|&()":
                    self.parts.append([])
        if word or quoted:
            self._add(word)
        self.opaque |= bool(quote)
        for part in self.parts:
            while part and (part[0] in _KEYWORDS or ("=" in part[0] and part[0].partition("=")[0].isidentifier())):
                self.sets |= "=" in part[0] and not part[0].startswith(("LC_", "LANG=", "NO_COLOR="))
                del part[0]
        self.steps = [(part, self._outputs.get(number, [])) for number, part in enumerate(self.parts)]
        self.parts = [part for part in self.parts if part]

    def _add(self, word: str) -> None:
        if self._redirect == ">":
            self._outputs.setdefault(len(self.parts) - 1, []).append(word)
        elif not self._redirect:
            self.parts[-1].append(word)
        self._redirect = ""

    def read_only(self) -> bool:
        return not (self.opaque or self.sets) and all(map(only_reads, self.parts))

    def git_commands(self, depth: int = 2) -> list[list[str]]:
        """The words from the subcommand on, wherever git is run."""
        found = []
        for part in self.parts:
            names = [os.path.basename(word) for word in part[:4]]
            if "git" in names and (words := _subcommand(part[names.index("git") + 1 :])):
                found.append(words)
            elif {"bash", "sh", "zsh"} & set(names) and depth:  # `bash -c SCRIPT`
                found += [each for word in part[2:] if " " in word for each in Command(word).git_commands(depth - 1)]
        return found

    def lets_git_write(self) -> bool:
        """Whether git may have put text in the tree. This only ever withholds credit."""
        for name, *args in self.git_commands():
            operands = [arg for arg in args if not arg.startswith("-")]
            new_branch = name in ("checkout", "switch") and {"-b", "-B", "-c", "-C"} & set(args) and len(operands) == 1
            copies = name in ("show", "cat-file") and self.opaque and any(":" in operand for operand in operands)
            copies |= name in ("diff", "show") and any(part[0] == "patch" for part in self.parts)
            if copies or not (name in _GIT_KEEPS_TEXT or new_branch):
                return True
        return False

    def substitutes(self) -> bool:
        """Whether it runs `sed -i` or `perl -i`, whose files often come from a glob or a pipe, and so go unnamed."""
        return any({"sed", "gsed", "perl"} & set(part) and edits_in_place(part) for part in self.parts)

    def paths(self) -> list[str]:
        """Words that may lead into another repository."""
        words = [word for part in self.parts for word in part[1:] if "/" in word or part[0] in ("cd", "pushd", "git")]
        words += [word for _, outputs in self.steps for word in outputs if "/" in word]
        return [os.path.expanduser(word) for word in dict.fromkeys(words) if len(word) < 500 and "\0" not in word][:40]

    def names(self, path: str) -> bool:
        """Whether the command's text has this file's name, with no other file's folder before it."""
        folder, name = os.path.split(path)
        at = -1
        while (at := self.text.find(name, at + 1)) >= 0:
            before, after = self.text[max(at - 500, 0) : at], self.text[at + len(name) :][:1]
            prefix = before[max(map(before.rfind, " \t\n'\"=<>(;")) + 1 :]
            if not (after.isalnum() or after in ("_", "-", ".", "/")) and prefix[-1:] in ("", "/"):
                steps = [step for step in prefix.split("/") if step.strip(".~") and "$" not in step]
                if (folder + "/").endswith("".join(step + "/" for step in steps)):
                    return True
        return False


def edits_in_place(words: list[str]) -> bool:
    """Whether these arguments make `sed` or `perl` rewrite their files."""
    return any(word.startswith(_IN_PLACE) for word in words)


def _subcommand(words: list[str]) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_VALUED else 1
    return words[at:]


def only_reads(words: list[str]) -> bool:
    name, args = words[0], words[1:]
    if any(arg.startswith(_WRITING_OPTIONS) for arg in args):
        return False
    if name == "git":
        rest = _subcommand(args)
        if not rest or any(arg.startswith(("-c", "--config", "--exec")) for arg in args[: -len(rest)]):
            return False  # a setting may name a program
        if rest[0] == "config":  # it can write any file, such as .gitmodules
            return any(arg.startswith(("--get", "--list")) or arg == "-l" for arg in rest[1:2]) or len(rest) == 2
        return rest[0] in _GIT_READERS
    if name == "sed":
        prints = args[:1] == ["-n"] and len(args) > 1 and not args[1].strip("0123456789,$p;")
        return prints and not any(arg.startswith("-") for arg in args[2:])
    if name in ("sort", "uniq"):  # both can name a file to write
        return all(arg.startswith("-") and arg.strip("-") and "o" not in arg for arg in args)
    if name == "file" and "-C" in args:
        return False
    return name in _READERS or (name == "prov" and bool(args) and args[0] in _PROV_READERS)


def held_lines(before: bytes, after: bytes, said: str, named: bool) -> list[int]:
    """The lines of `after` that a call's own text accounts for.

    A new line counts if the text holds it or, in a file that the call names, holds all its new words. Common lines
    count only beside such a line.
    """
    import re

    def bare(text: bytes) -> bytes:
        return text.translate(None, b" \t\r\n\\\"'")

    text, lines, old = said.encode(errors="replace"), after.split(b"\n"), set(before.replace(b"\r", b"").split(b"\n"))
    whole, words = bare(text), re.compile(rb"[\w\x80-\xff]+").findall
    whole_lines = set(map(bare, text.split(b"\n")))
    said_words, old_words = set(words(text.replace(b"\\n", b" "))), set(words(before))

    def holds(line: bytes) -> bool:
        return bare(line) in whole_lines or (len(lines) * len(whole) < 1 << 30 and bare(line) in whole)

    held = set()
    for index, line in enumerate(lines):
        if line.rstrip(b"\r") not in old and (found := set(words(line))):
            fresh = found - old_words
            if ((named or len(bare(line)) >= 12) and holds(line)) or (named and fresh and fresh <= said_words):
                held.add(index)
    # The call's text may also repeat lines that the file has elsewhere.
    for step in (1, -1):
        for index in sorted(held)[::step]:
            while 0 <= (index := index + step) < len(lines) and index not in held and holds(lines[index]):
                if step < 0 and bare(lines[index] + lines[index + 1]) not in whole:
                    break
                held.add(index)
    return [index + 1 for index in sorted(held)]
