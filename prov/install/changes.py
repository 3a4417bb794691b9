"""Edits to users' files, planned in full and then made all together or not at all."""

import contextlib
import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from prov.errors import ProvError
from prov.git import config
from prov.git.repo import Repo

BOM = "\ufeff"
EXECUTABLE = stat.S_IFREG | 0o755


class FileContent(NamedTuple):
    """A file's content, or a symbolic link's target. Bytes that are not UTF-8 survive as surrogates."""

    text: str
    mode: int = 0  # as in `stat`; 0 leaves it to the umask


class _Step(NamedTuple):
    do: Callable[[], object]
    undo: Callable[[], object]


def _load(path: str) -> FileContent | None:
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return FileContent(os.readlink(path), mode)
    if not stat.S_ISREG(mode):
        raise ProvError(f"{path} is not a file; move it away and try again")
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return FileContent(file.read(), mode)


def _store(path: str, entry: FileContent | None) -> None:
    if entry is None:
        os.unlink(path)
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        if stat.S_ISLNK(entry.mode):
            os.symlink(entry.text, draft)
        else:
            with open(draft, "x", encoding="utf-8", errors="surrogateescape", newline="") as file:
                if entry.mode:
                    os.chmod(draft, stat.S_IMODE(entry.mode))
                file.write(entry.text)
        os.replace(draft, path)
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)


def _prune(folder: str) -> None:
    """Remove the folders that have become empty, from this one upwards."""
    with contextlib.suppress(OSError):
        while folder != os.path.expanduser("~"):
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def _exclusion(repo: Repo, name: str) -> tuple[str, str]:
    """The file, and the lines in it, by which prov hides a file from `git status`."""
    return os.path.join(repo.common, "info", "exclude"), f"# added by prov install\n/{name}\n"


class Changes:
    """Reads see what has been planned so far. Nothing touches the disk before `apply`."""

    def __init__(self) -> None:
        self._before: dict[str, FileContent | None] = {}
        self._after: dict[str, FileContent | None] = {}
        self._folders: dict[str, str] = {}  # by real path: the folder as it was named, which may be a link
        self._steps: list[_Step] = []

    def get(self, path: str) -> FileContent | None:
        if path not in self._before:
            self._before[path] = _load(path)
        return self._after.get(path, self._before[path])

    def put(self, path: str, entry: FileContent | None) -> None:
        self.get(path)
        self._after[path] = entry

    def read(self, path: str) -> str | None:
        """A file's text, through any symbolic link."""
        entry = self.get(os.path.realpath(path))
        return entry.text if entry else None

    def write(self, path: str, text: str | None, mode: int = 0) -> None:
        """Change or delete a file, keeping its permissions and any link that leads to it."""
        real = os.path.realpath(path)
        old = self.get(real)
        self._folders[real] = os.path.dirname(path)
        if old:
            mode = old.mode
        self.put(real, None if text is None else FileContent(text, mode))

    def configure(self, repo: Repo, name: str, value: str | None) -> None:
        old = config.local_value(repo, name)
        if old != value:
            self.then(lambda: repo.configure(name, value), lambda: repo.configure(name, old))

    def is_excluded(self, repo: Repo, name: str) -> bool:
        path, lines = _exclusion(repo, name)
        return lines in (self.read(path) or "")

    def exclude(self, repo: Repo, name: str, hidden: bool) -> None:
        """Keep a file out of `git status`, or stop doing so. The lines go first, where no last newline matters."""
        path, lines = _exclusion(repo, name)
        text = self.read(path) or ""
        if hidden and lines not in text:
            bom = BOM if text.startswith(BOM) else ""
            self.write(path, bom + lines + text.removeprefix(BOM))
        elif not hidden and lines in text:
            self.write(path, text.replace(lines, "") or None)

    def then(self, do: Callable[[], object], undo: Callable[[], object]) -> None:
        """Add a step that is not a file's content. Steps run after the files are written."""
        self._steps.append(_Step(do, undo))

    def apply(self) -> bool:
        """Make the changes, and say whether there were any."""
        files = [path for path, entry in self._after.items() if entry != self._before[path]]
        written: list[str] = []
        done: list[_Step] = []
        writing = ""
        try:
            for writing in files:
                _store(writing, self._after[writing])
                written.append(writing)
            writing = ""
            for step in self._steps:
                step.do()
                done.append(step)
        except OSError as error:
            self._roll_back(written, done)
            cause = f"cannot write {writing or error.filename}: {error.strerror}"
            raise ProvError(f"{cause}; nothing was changed, so fix that and try again") from None
        except BaseException:
            self._roll_back(written, done)
            raise
        finally:
            for path in self._folders.keys() & files:
                _prune(self._folders[path])
        return bool(files or done)

    def _roll_back(self, written: list[str], done: list[_Step]) -> None:
        for step in reversed(done):
            step.undo()
        for path in reversed(written):
            _store(path, self._before[path])
