"""A repository, and where prov keeps its files in it."""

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
        self.root, self.git_dir, self.common = root, git_dir, common
        self.state = os.path.join(common, "prov")
        self.worktree = "" if git_dir == common else os.path.basename(git_dir)  # survives moving the repository
        self.env: dict[str, str] = {}
        self._config: dict[str, str] | None = None

    @classmethod
    def open(cls, folder: str = ".") -> Repo:
        """The repository that git finds from `folder`."""
        try:
            flags = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
            return cls(*os.fsdecode(b"".join(run.stream(folder, "rev-parse", *flags))).split("\n")[:3])
        except run.GitError as error:
            if "not a git repository" in error.stderr or "work tree" in error.stderr:
                raise ProvError("not inside a git working tree; change to one, or run `git init`") from None
            raise

    @classmethod
    def holding(cls, path: str) -> Repo | None:
        """The innermost repository around a real path, which need not exist. It starts no process, for hooks' sake."""
        while True:
            git_dir = os.path.join(path, ".git")
            if os.path.isfile(git_dir):
                git_dir = os.path.realpath(os.path.join(path, _first_line(git_dir).removeprefix("gitdir: ")))
            if os.path.exists(os.path.join(git_dir, "HEAD")):
                link = os.path.join(git_dir, "commondir")
                common = os.path.realpath(os.path.join(git_dir, _first_line(link))) if os.path.exists(link) else git_dir
                return cls(path, git_dir, common)
            if (parent := os.path.dirname(path)) == path:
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

    def config(self, name: str, default: str = "") -> str:
        if self._config is None:
            entries = (entry.partition("\n") for entry in self.git("config", "-z", "--list").split("\0"))
            self._config = {key.lower(): value if newline else "true" for key, newline, value in entries}
        return self._config.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        return self.config(name, str(default)).lower() not in ("false", "no", "off", "0", "")

    def is_partial(self) -> bool:
        """Whether git fetches some objects only when they are asked for."""
        self.config("")
        return any(key.endswith((".promisor", ".partialclone")) for key in self._config or ())

    def configure(self, name: str, value: str | None) -> None:
        """Set a value in the repository's own configuration, or remove it."""
        self.git("config", "--local", *(("--unset-all", name) if value is None else (name, value)), ok=(0, 5))
        self.forget_config()

    def forget_config(self) -> None:
        self._config = None

    def resolve(self, revision: str) -> str | None:
        """The full id of the commit that `revision` names."""
        args = ("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}")
        return self.git(*args, ok=(0, 1, 128)) or None

    def commit(self, revision: str) -> str:
        found = self.resolve(revision)
        if not found or found.startswith("^"):
            raise ProvError(f"no commit named {revision!r}; see `git log` for the ones there are")
        return found

    def objects(self, names: Sequence[str], limit: int = 1 << 62, large: bytes | None = None) -> Iterator[bytes | None]:
        """The content of each named object, such as `HEAD:path`; None if it is missing, and `large` past `limit`."""
        if not names:
            return
        request = b"".join(os.fsencode(name) + b"\0" for name in names)
        chunks, held = self.stream("cat-file", "-z", "--buffer", "--batch=%(objectsize)", stdin=request), bytearray()
        for name in names:
            while b"\n" not in held:
                held += next(chunks)
            header = held[: held.index(b"\n")]
            if not header.isdigit():  # git repeats the name, which may itself hold newlines
                while held.count(b"\n") <= name.count("\n"):
                    held += next(chunks)
                del held[: held.index(b"\n", len(os.fsencode(name))) + 1]
                yield None
                continue
            del held[: len(header) + 1]
            size = left = int(header)
            while len(held) <= left:
                if size > limit:
                    left -= len(held)
                    held.clear()
                held += next(chunks)
            yield bytes(held[:size]) if size <= limit else large
            del held[: left + 1]

    def relative(self, path: str) -> str:
        """A path as typed in the current folder, as git names it."""
        folder, name = os.path.split(os.path.abspath(path))
        inside = os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root)
        if inside.split("/")[0] == "..":
            raise ProvError(f"{path} is outside the repository at {self.root}; run prov from its own repository")
        return inside


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline().rstrip(b"\r\n"))
