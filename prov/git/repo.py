"""A repository, and where prov keeps its files in it. Agents' hooks load this module, so it imports little."""

from __future__ import annotations

import os

from prov.errors import ProvError
from prov.git import run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

FILE_LIMIT = 8 << 20  # bytes; a larger file is neither recorded nor traced


class Repo:
    """One worktree. `common` is the git directory that all worktrees share, and `state` is prov's folder in it."""

    def __init__(self, root: str, git_dir: str, common: str) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common = common
        self.state = os.path.join(common, "prov")
        self.worktree = "" if git_dir == common else os.path.basename(git_dir)  # survives moving the repository
        self.env: dict[str, str] = {}
        self._config: dict[str, str] | None = None

    @classmethod
    def open(cls, folder: str = ".") -> Repo:
        """The repository that git finds from `folder`."""
        flags = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            output = b"".join(run.stream(folder, "rev-parse", *flags))
        except run.GitError as error:
            if "not a git repository" in error.stderr or "work tree" in error.stderr:
                raise ProvError("not inside a git working tree; change to one, or run `git init`") from None
            raise
        root, git_dir, common = os.fsdecode(output).split("\n")[:3]
        return cls(root, git_dir, common)

    @classmethod
    def holding(cls, path: str) -> Repo | None:
        """The innermost repository around a real path, which need not exist. It starts no process, for hooks' sake."""
        while True:
            git_dir = _git_dir(path)
            if os.path.exists(os.path.join(git_dir, "HEAD")):
                return cls(path, git_dir, _common_dir(git_dir))
            parent = os.path.dirname(path)
            if parent == path:
                return None
            path = parent

    def worktree_roots(self) -> list[str]:
        """The folder of every worktree that git lists, deleted ones included."""
        fields = self.git("worktree", "list", "--porcelain", "-z").split("\0")
        return [field.removeprefix("worktree ") for field in fields if field.startswith("worktree ")]

    def worktrees(self) -> list[Repo]:
        """This worktree, then the repository's others that are still there."""
        found = [self]
        for root in self.worktree_roots():
            if root == self.root:
                continue
            other = Repo.holding(root)
            if other and other.root == root and other.common == self.common:
                found.append(other)
        return found

    def stay_offline(self) -> None:
        """From now on, fail rather than let a partial clone fetch an object that it lacks."""
        self.env |= run.OFFLINE

    def stream(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Sequence[int] = (0,),
        timeout: float | None = None,
    ) -> Iterator[bytes]:
        """Git's output, as it comes; see `run.stream`."""
        return run.stream(self.root, *args, stdin=stdin, env={**self.env, **(env or {})}, ok=ok, timeout=timeout)

    def git(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Sequence[int] = (0,),
        timeout: float | None = None,
    ) -> str:
        """Git's output without its last newline, decoded as paths are. Raises GitError for a status not in `ok`."""
        output = b"".join(self.stream(*args, stdin=stdin, env=env, ok=ok, timeout=timeout))
        return os.fsdecode(output).removesuffix("\n")

    def _settings(self) -> dict[str, str]:
        """All of git's configuration, by lower-case name. It is read once."""
        if self._config is None:
            settings = {}
            for entry in self.git("config", "-z", "--list").split("\0"):
                name, has_value, value = entry.partition("\n")
                settings[name.lower()] = value if has_value else "true"  # as git reads a bare name
            self._config = settings
        return self._config

    def config(self, name: str, default: str = "") -> str:
        return self._settings().get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        return self.config(name, str(default)).lower() not in ("false", "no", "off", "0", "")

    def is_partial(self) -> bool:
        """Whether git fetches some objects only when they are asked for."""
        return any(name.endswith((".promisor", ".partialclone")) for name in self._settings())

    def configure(self, name: str, value: str | None) -> None:
        """Set a value in the repository's own configuration, or remove it."""
        change = ("--unset-all", name) if value is None else (name, value)
        self.git("config", "--local", *change, ok=(0, 5))  # 5: there was nothing to remove
        self.forget_config()

    def forget_config(self) -> None:
        self._config = None

    def resolve(self, revision: str) -> str | None:
        """The full id of the commit that `revision` names."""
        args = ("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}")
        return self.git(*args, ok=(0, 1, 128)) or None

    def commit(self, revision: str) -> str:
        """As `resolve`, for a revision that the user typed. Raises ProvError if it names no commit."""
        found = self.resolve(revision)
        if not found or found.startswith("^"):
            raise ProvError(f"no commit named {revision!r}; see `git log` for the ones there are")
        return found

    def objects(self, names: Sequence[str], limit: int = 1 << 62, large: bytes | None = None) -> Iterator[bytes | None]:
        """The content of each named object, such as `HEAD:path`; None if it is missing, and `large` past `limit`."""
        if not names:
            return
        request = b"".join(os.fsencode(name) + b"\0" for name in names)
        output = _BatchOutput(self.stream("cat-file", "-z", "--buffer", "--batch=%(objectsize)", stdin=request))
        for name in names:
            size = output.read_header(name)
            if size is None:
                yield None
            elif size > limit:
                output.skip_content(size)
                yield large
            else:
                yield output.read_content(size)

    def relative(self, path: str) -> str:
        """A path as typed in the current folder, as git names it."""
        folder, name = os.path.split(os.path.abspath(path))
        inside = os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root)
        if inside.split("/")[0] == "..":
            raise ProvError(f"{path} is outside the repository at {self.root}; run prov from its own repository")
        return inside


class _BatchOutput:
    """What `git cat-file --batch` prints. For each object: a line with its size, its content, and a newline."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = bytearray()

    def read_header(self, name: str) -> int | None:
        """The size of the next object, which was asked for as `name`; None if it is missing."""
        while b"\n" not in self._buffer:
            self._buffer += next(self._chunks)
        header = self._buffer[: self._buffer.index(b"\n")]
        if header.isdigit():
            del self._buffer[: len(header) + 1]
            return int(header)
        # Git repeats the name, which may itself hold newlines.
        while self._buffer.count(b"\n") <= name.count("\n"):
            self._buffer += next(self._chunks)
        end = self._buffer.index(b"\n", len(os.fsencode(name)))
        del self._buffer[: end + 1]
        return None

    def read_content(self, size: int) -> bytes:
        while len(self._buffer) <= size:
            self._buffer += next(self._chunks)
        content = bytes(self._buffer[:size])
        del self._buffer[: size + 1]
        return content

    def skip_content(self, size: int) -> None:
        """Pass over an object without ever holding it whole."""
        while len(self._buffer) <= size:
            size -= len(self._buffer)
            self._buffer = bytearray(next(self._chunks))
        del self._buffer[: size + 1]


def _git_dir(root: str) -> str:
    """In a linked worktree or a submodule, `.git` is a file that names the directory."""
    dot_git = os.path.join(root, ".git")
    if not os.path.isfile(dot_git):
        return dot_git
    target = _first_line(dot_git).removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(root, target))


def _common_dir(git_dir: str) -> str:
    link = os.path.join(git_dir, "commondir")
    if not os.path.exists(link):
        return git_dir
    return os.path.realpath(os.path.join(git_dir, _first_line(link)))


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().rstrip(b"\r\n"))
