"""Splits a shell command line into simple commands and their words.

`shlex` knows no redirections or here-documents, and is too slow an import for a hook.
"""

from __future__ import annotations

_BREAKS = " \t\n;|&()<>"  # each ends a word
_SEPARATORS = "\n;|&()"  # each also ends a simple command
_HARMLESS_REDIRECTS = (
    "2>&1",
    "1>&2",
    ">&2",
    "&>/dev/null",
    "2>/dev/null",
    "2> /dev/null",
    ">/dev/null",
    "> /dev/null",
)
_KEYWORDS = frozenset(("!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "time", "while"))
_HARMLESS_VARIABLES = ("LC_", "LANG=", "NO_COLOR=")
_DELIMITER_WITHIN = 80  # characters after `<<`


class Step:
    """A simple command, without the keywords and variables before it."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.outputs: list[str] = []  # the files that its output is redirected to


class Parser:
    """After `run`, `a "b c" > d; e` has the `steps` (["a", "b c"], ["d"]) and (["e"], [])."""

    def __init__(self, text: str) -> None:
        self.steps = [Step()]
        self.is_opaque = False  # it redirects to a file, substitutes a command, or cannot be parsed
        self.sets_variable = False
        self._text = text
        self._at = 0  # the next character to read
        self._word = ""
        self._has_quotes = False  # so that an empty word counts
        self._redirect = ""  # the sign that the word follows
        self._delimiters: list[str] = []  # of the here-documents that start on the next line

    def run(self) -> None:
        while self._at < len(self._text):
            if self._skip_harmless_redirect():
                self._end_word()
            else:
                self._read_unquoted()
        self._end_word()
        for step in self.steps:
            self._drop_prefixes(step.words)

    def _take(self) -> str:
        """The next character; empty at the end."""
        self._at += 1
        return self._text[self._at - 1 : self._at]

    def _skip_harmless_redirect(self) -> bool:
        text = self._text
        if self._word and text[self._at] not in "&>":
            return False
        if not text.startswith(_HARMLESS_REDIRECTS, self._at):
            return False
        redirect = next(each for each in _HARMLESS_REDIRECTS if text.startswith(each, self._at))
        end = self._at + len(redirect)
        if end < len(text) and text[end] not in _BREAKS:
            return False
        self._at = end
        return True

    def _read_unquoted(self) -> None:
        if self._text.startswith(("`", "$(", "$'"), self._at):
            self.is_opaque = True
        char = self._take()
        if char == "#" and not self._word and not self._has_quotes:
            self._at = self._line_end()  # a quote in a comment opens nothing
        elif char == "\\":
            self._read_escaped()
        elif char == "'":
            self._read_single_quoted()
        elif char == '"':
            self._read_double_quoted()
        elif char in _BREAKS:
            self._read_break(char)
        else:
            self._word += char

    def _read_escaped(self) -> None:
        char = self._take()
        if char != "\n":  # a backslash joins two lines
            self._word += char

    def _read_single_quoted(self) -> None:
        self._has_quotes = True
        end = self._text.find("'", self._at)
        if end < 0:
            self.is_opaque = True
            end = len(self._text)
        self._word += self._text[self._at : end]
        self._at = end + 1

    def _read_double_quoted(self) -> None:
        self._has_quotes = True
        while self._at < len(self._text):
            if self._text.startswith(("`", "$("), self._at):
                self.is_opaque = True
            char = self._take()
            if char == '"':
                return
            if char == "\\":
                self._read_escaped()
            else:
                self._word += char
        self.is_opaque = True

    def _read_break(self, char: str) -> None:
        names_stream = char in "<>" and self._word.isdigit() and not self._has_quotes  # as in `2>`
        if names_stream:
            self._word = ""
        self._end_word()
        if char == ">":
            self._redirect = char
            self.is_opaque = True
        elif char == "<":
            self._redirect = char
            self._read_heredoc_delimiter()
        elif char == "(":
            self._redirect = ""  # `<(` and `>(` run a command
        elif char == "\n":
            self._skip_heredocs()
        if char in _SEPARATORS:
            self.steps.append(Step())

    def _read_heredoc_delimiter(self) -> None:
        """After one `<`."""
        if not self._text.startswith("<", self._at):
            return
        following = self._text[self._at + 1 : self._at + _DELIMITER_WITHIN].lstrip("-").split()
        if following:
            self._delimiters.append(following[0].rstrip(";)").strip("'\"\\"))
            self.is_opaque = True
            self._at += 1

    def _skip_heredocs(self) -> None:
        """Their bodies are text, not commands."""
        while self._delimiters and self._at < len(self._text):
            end = self._line_end()
            if self._text[self._at : end].strip() == self._delimiters[0]:
                del self._delimiters[0]
            self._at = end + 1

    def _line_end(self) -> int:
        end = self._text.find("\n", self._at)
        return end if end >= 0 else len(self._text)

    def _end_word(self) -> None:
        if not self._word and not self._has_quotes:
            return
        if self._redirect == ">":
            self.steps[-1].outputs.append(self._word)
        elif not self._redirect:
            self.steps[-1].words.append(self._word)
        self._word = ""
        self._has_quotes = False
        self._redirect = ""

    def _drop_prefixes(self, words: list[str]) -> None:
        """Remove the keywords and assignments before a simple command's program."""
        while words:
            name, equals, _ = words[0].partition("=")
            is_assignment = bool(equals) and name.isidentifier()
            if not is_assignment and words[0] not in _KEYWORDS:
                return
            if is_assignment and not words[0].startswith(_HARMLESS_VARIABLES):
                self.sets_variable = True
            del words[0]
