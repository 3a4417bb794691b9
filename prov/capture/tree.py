"""Looks at a working tree, cheaply enough to do so around each shell command."""

from __future__ import annotations

import os
import stat

from prov.git.repo import FILE_LIMIT as FILE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from prov.git.repo import Repo

    Signature = tuple[int, int, int]  # when the file last changed, in nanoseconds; its size; its inode

LINES_LIMIT = 250_000
CHANGE_LIMIT = 60_000  # lines that one call adds or removes; tracing each takes some kilobytes
READ_LIMIT = 64 << 20  # per snapshot
FILES_LIMIT = 5000


def signature(repo: Repo, path: str) -> Signature:
    """All zeros for anything but a regular file."""
    try:
        info = os.lstat(os.path.join(repo.root, path))
    except OSError:
        return 0, 0, 0
    return (info.st_ctime_ns, info.st_size, info.st_ino) if stat.S_ISREG(info.st_mode) else (0, 0, 0)


def modified(repo: Repo, path: str) -> float:
    """When a file's text last changed; 0 if it is gone."""
    try:
        return os.lstat(os.path.join(repo.root, path)).st_mtime
    except OSError:
        return 0


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:8000]  # git's own test


def fits(data: bytes) -> bool:
    return len(data) <= FILE_LIMIT and data.count(b"\n") <= LINES_LIMIT


def changed_lines(before: bytes, after: bytes) -> int:
    """Roughly, and without a diff."""
    old, new = before.split(b"\n"), after.split(b"\n")
    return max(abs(len(old) - len(new)), len(set(old).symmetric_difference(new)))


def read(repo: Repo, path: str) -> bytes | None:
    """A file's text: empty if it is absent or binary, None if it is too large."""
    changed, size, _ = signature(repo, path)
    try:
        with open(os.path.join(repo.root, path) if changed else os.devnull, "rb") as file:
            start = file.read(8000)
            if not is_text(start):
                return b""
            return data if size <= FILE_LIMIT and fits(data := start + file.read()) else None
    except OSError:
        return b""


def dirty(repo: Repo, seconds: float | None = 3) -> tuple[str, list[str]]:
    """HEAD, and the files that differ from it or are untracked and not ignored."""
    options = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "-uall", "--no-renames", "--ignore-submodules")
    head, paths = "", []
    for entry in repo.git("status", *options, timeout=seconds).split("\0"):
        if entry.startswith("# branch.oid ") and "(" not in entry:
            head = entry.split()[2]
        elif entry[:1] in ("1", "u", "?") and not entry.endswith("/"):  # a folder here is a nested repository
            paths.append(entry.split(" ", {"1": 8, "u": 10, "?": 1}[entry[0]])[-1])
    return head, paths


def ignored(repo: Repo, paths: list[str]) -> set[str]:
    """Asks without the index first, since loading that takes long in a large repository."""
    for options in (("--no-index",), ()):  # a tracked file is never ignored
        if paths:
            names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
            env = {"GIT_LITERAL_PATHSPECS": "0"}
            found = repo.git("check-ignore", "-z", "--stdin", *options, stdin=names, env=env, ok=(0, 1))
            paths = [path[2:] for path in found.split("\0") if path]
    return set(paths)


def filtered(repo: Repo, paths: Collection[str]) -> set[str]:
    """The files that git runs through a filter, such as LFS or git-crypt, so that its text is not theirs."""
    if not paths:
        return set()
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = repo.git("check-attr", "-z", "--stdin", "filter", stdin=names).split("\0")
    filters = zip(fields[::3], fields[2::3], strict=False)
    return {path for path, name in filters if name not in ("unspecified", "unset")}


def submodules(repo: Repo) -> list[str]:
    """Their paths, as `.gitmodules` gives them. It starts no process, since hooks ask at each turn."""
    if not os.path.exists(os.path.join(repo.root, ".gitmodules")):
        return []
    paths = []
    for line in (read(repo, ".gitmodules") or b"").split(b"\n"):
        name, _, value = line.partition(b"=")
        path = os.path.normpath(os.fsdecode(value.strip().strip(b'"')))
        if name.strip().lower() == b"path" and not path.startswith(("/", "../")) and path not in (".", ".."):
            paths.append(path)
    return paths


def branch(repo: Repo) -> str:
    with open(os.path.join(repo.git_dir, "HEAD"), "rb") as file:
        name = file.read().decode(errors="replace").strip().partition("ref: refs/heads/")[2]
    return repo.git("branch", "--show-current") if name == ".invalid" else name  # as reftable has it


def git_traces(repo: Repo) -> list[Signature]:
    """Files that change when git merges, resets, rebases or stashes, whatever program ran it."""
    places = (os.path.join(repo.git_dir, "ORIG_HEAD"), os.path.join(repo.common, "logs", "refs", "stash"))
    return [signature(repo, path) for path in places]
