"""The user's own patterns: all those in the versions of `.provignore` that count.

A pattern that cannot be read stops all sending. If it is in the user's own checkout, where it can be mended at once,
new words are withheld as well. A mistake on some other branch must not cost anyone their prompts.
"""

from __future__ import annotations

import os

from prov.errors import ProvError
from prov.privacy import committed
from prov.privacy.committed import PATTERN_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

    from prov.git.repo import Repo

# Where a comment may start. A regular expression's own sign right after the `#` shows that none does: `issue #\d+`.
_COMMENT = r"\s(?:#(?![\\\[(.?*+{])|//\s)"


class Patterns:
    """`problem` says why some pattern cannot be applied, and `withhold` whether no words may be stored until it can.

    With `download`, a partial clone may ask its remote for a version that it lacks. Hooks must not wait for that.
    """

    def __init__(self, repo: Repo, download: bool = False) -> None:
        self.problem: str | None = None
        self.withhold = False
        self._compiled: dict[str, re.Pattern[str]] = {}
        for folder in _checkouts(repo):
            self._add_file(os.path.join(folder, PATTERN_FILE))
        if self.problem:
            self.withhold = True
            self.problem += "; prompts are withheld until you fix it"
            return
        for folder in _worktrees_of_bare(repo):
            self._add_file(os.path.join(folder, PATTERN_FILE))
        self._add_committed(repo, download)
        if self.problem:
            self.problem += "; nothing is shared until that is fixed"

    def sources(self) -> list[str]:
        return sorted(self._compiled)

    def matches(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for pattern in self._compiled.values() for found in pattern.finditer(text)]

    def _add_file(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                problem = self._add(path, file.read())
        except (FileNotFoundError, NotADirectoryError):
            problem = f"{path} is a link to a file that is missing" if os.path.islink(path) else None
        except OSError as error:
            problem = f"{path} cannot be read ({error.strerror})"
        self.problem = self.problem or problem

    def _add_committed(self, repo: Repo, download: bool) -> None:
        try:
            versions = committed.versions(repo, download)
        except (ProvError, OSError) as error:
            self.problem = self.problem or f"a committed {PATTERN_FILE} cannot be read ({error})"
            return
        checked_out = os.path.exists(os.path.join(repo.root, PATTERN_FILE))
        for version in versions:
            problem = self._add(f"{version.branch}:{PATTERN_FILE}", version.content)
            is_replaced = version.standing == "outdated" or (version.standing == "head" and checked_out)
            if not is_replaced:
                self.problem = self.problem or problem

    def _add(self, name: str, content: bytes) -> str | None:
        """Add a file's patterns, and give its first problem."""
        import json

        encoding = json.detect_encoding(content)  # UTF-8, -16 or -32, with or without a byte order mark
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            number = content.count(b"\n", 0, error.start) + 1
            return f"{name}:{number}: not UTF-8 text (save the file as UTF-8)"
        # `>>` appends in its shell's encoding, whatever the file's is. Those lines would match nothing.
        if "\0" in text or (content.endswith(b"\n") and not text.endswith("\n")):
            return f"{name}: mixed encodings (save the file as UTF-8)"
        problem = None
        for number, line in enumerate(text.replace("\ufeff", "").splitlines(), 1):
            line = line.strip()
            if not line or line.startswith("#"):
                continue
            fault = self._add_line(line)
            if fault and not problem:
                problem = f"{name}:{number}: bad regular expression ({fault})"
        return problem

    def _add_line(self, line: str) -> str | None:
        """Add each way to read a line, since ` #` may start a comment or belong to the pattern. One has to be valid."""
        import re
        import unicodedata

        readings = [line[: comment.start()].rstrip() for comment in re.finditer(_COMMENT, line)] + [line]
        readings += [unicodedata.normalize("NFC", reading) for reading in readings]  # as keyboards give accents
        errors = [self._compile(reading) for reading in readings]
        return errors[0] if all(errors) else None

    def _compile(self, source: str) -> str | None:
        import re
        import warnings

        try:
            with warnings.catch_warnings(action="error"):  # `[[:digit:]]` only warns, and then matches other text
                self._compiled[source] = re.compile(source, re.MULTILINE)
        except (re.error, Warning, OverflowError, RecursionError) as error:
            return str(error)
        return None


def _checkouts(repo: Repo) -> list[str]:
    """This worktree and the main one, whose file may be untracked."""
    main, name = os.path.split(repo.common)
    if repo.worktree and name == ".git":
        return [repo.root, main]
    return [repo.root]


def _worktrees_of_bare(repo: Repo) -> list[str]:
    """A bare repository has no main worktree, so any of the linked ones may hold the untracked file."""
    if not repo.worktree or os.path.exists(os.path.join(repo.common, "index")):
        return []
    folders = []
    for entry in os.scandir(os.path.dirname(repo.git_dir)):
        try:
            with open(os.path.join(entry.path, "gitdir"), "rb") as file:
                link = os.fsdecode(file.read().rstrip(b"\r\n"))
        except OSError:
            continue  # git is adding or removing it
        folders.append(os.path.dirname(os.path.join(entry.path, link)))
    return folders
