"""Looks at a working tree, cheaply enough for hooks to do so around each shell command."""

from __future__ import annotations

import os
import stat

from prov import encoding
from prov.git.repo import FILE_LIMIT as FILE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from prov.git.repo import Repo

LINES_LIMIT = 250_000  # of one file
CHANGE_LIMIT = 60_000  # lines that one call adds or removes; tracing each takes some kilobytes
READ_LIMIT = 64 << 20  # bytes for each snapshot
FILES_LIMIT = 5000  # that one call changes
OVER_LIMITS = f"over {FILE_LIMIT >> 20} MB, or too many lines"

_MOST_PATHSPECS = 500  # on one command line
_BINARY_TEST_SIZE = 8000  # git calls a file binary if this many bytes at its start hold a NUL
_STATUS_OPTIONS = (
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "-uall",
    "--no-renames",
    "--ignore-submodules",
)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # in `git status`, for a changed, an unmerged and an untracked file

CLOCK_TICK = 0.02  # seconds by which a file's time may lag the clock
COARSE_TICK = 2  # the same, where a file system counts in whole seconds


class Signature(tuple[int, int, int]):
    """What changes whenever a file does. It is a tuple, so that it sorts by time and is stored as JSON."""

    __slots__ = ()

    @property
    def changed_ns(self) -> int:
        return self[0]

    @property
    def size(self) -> int:
        return self[1]


NO_FILE = Signature((0, 0, 0))


def file_at(repo: Repo, real_path: str) -> str:
    """Git's name for a real path in the worktree; empty for the root itself, and for anything in a `.git`."""
    relative = real_path[len(repo.root) + 1 :]
    return "" if ".git" in relative.split("/") else relative


def signature(repo: Repo, path: str) -> Signature:
    """A file's change time, size and inode; `NO_FILE` for anything but a regular file."""
    try:
        info = os.lstat(os.path.join(repo.root, path))
    except OSError:
        return NO_FILE
    if not stat.S_ISREG(info.st_mode):
        return NO_FILE
    return Signature((info.st_ctime_ns, info.st_size, info.st_ino))


def modified(repo: Repo, path: str) -> float:
    """When a file's text last changed; 0 if it is gone."""
    try:
        return os.lstat(os.path.join(repo.root, path)).st_mtime
    except OSError:
        return 0


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:_BINARY_TEST_SIZE]


def fits(data: bytes) -> bool:
    """Whether a text is small enough to be recorded."""
    return len(data) <= FILE_LIMIT and data.count(b"\n") <= LINES_LIMIT


def change_fits(before: bytes, after: bytes) -> bool:
    """Whether a change is small enough to be recorded."""
    if len(before) + len(after) <= CHANGE_LIMIT:
        return True
    return fits(before) and fits(after) and changed_lines(before, after) <= CHANGE_LIMIT


def changed_lines(before: bytes, after: bytes) -> int:
    """How many lines differ: roughly, and without a diff."""
    old = before.split(b"\n")
    new = after.split(b"\n")
    return max(abs(len(old) - len(new)), len(set(old).symmetric_difference(new)))


def read(repo: Repo, path: str) -> bytes | None:
    """A file's text: empty if it is absent or binary, None if it is too large."""
    found = signature(repo, path)
    if not found.changed_ns:
        return b""
    try:
        with open(os.path.join(repo.root, path), "rb") as file:
            start = file.read(_BINARY_TEST_SIZE)
            if not is_text(start):
                return b""
            if found.size > FILE_LIMIT:
                return None
            data = start + file.read()
    except OSError:
        return b""
    return data if fits(data) else None


def dirty(repo: Repo, seconds: float | None = 3) -> tuple[str, list[str]]:
    """HEAD, and the files that differ from it or are untracked and not ignored. Git gets so many `seconds`."""
    head = ""
    paths = []
    for entry in repo.git("status", *_STATUS_OPTIONS, timeout=seconds).split("\0"):
        kind = entry[:1]
        if entry.startswith("# branch.oid ") and "(" not in entry:  # it is "(initial)" before the first commit
            head = entry.split()[2]
        elif kind in _FIELDS_BEFORE_PATH and not entry.endswith("/"):  # a folder here is a nested repository
            paths.append(entry.split(" ", _FIELDS_BEFORE_PATH[kind])[-1])
    return head, paths


def is_inside(path: str) -> bool:
    """Whether a path is one that git could list. A teammate's note may name anything."""
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/"))


def tracked(repo: Repo) -> list[str]:
    """The files in the index."""
    return repo.git("ls-files", "-z").split("\0")[:-1]


def untracked(repo: Repo, among: list[str] | None = None) -> list[str]:
    """The files that are neither in the index nor ignored: all, or those `among` some."""
    pathspecs = among if among and len(among) <= _MOST_PATHSPECS else []
    found = repo.git("ls-files", "-z", "--others", "--exclude-standard", "--", *pathspecs).split("\0")[:-1]
    return found if among is None else sorted(set(found).intersection(among))


def ignored(repo: Repo, paths: list[str]) -> set[str]:
    """Those of the paths that git ignores."""
    # The index takes long to load in a large repository, so it is asked only about paths that match a pattern.
    return set(_check_ignore(repo, matching_ignore_patterns(repo, paths)))  # a tracked file is never ignored


def matching_ignore_patterns(repo: Repo, paths: list[str]) -> list[str]:
    """Those of the paths that git would ignore if they were not tracked."""
    return _check_ignore(repo, paths, "--no-index")


def _check_ignore(repo: Repo, paths: list[str], *options: str) -> list[str]:
    paths = [path for path in paths if not _is_behind_link(repo, path)]  # git would refuse them all for one such
    if not paths:
        return []
    # `check-ignore` refuses literal pathspecs. After "./", a leading colon is no magic.
    names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    found = repo.git("check-ignore", "-z", "--stdin", *options, stdin=names, env=env, ok=(0, 1))
    return [path.removeprefix("./") for path in found.split("\0") if path]


def _is_behind_link(repo: Repo, path: str) -> bool:
    folder = os.path.dirname(os.path.join(repo.root, path))
    return os.path.realpath(folder) != folder


def attribute(repo: Repo, name: str, paths: Collection[str]) -> dict[str, str]:
    """Each file's value of a git attribute, or "set", "unset" or "unspecified"."""
    if not paths:
        return {}
    request = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = repo.git("check-attr", "-z", "--stdin", name, stdin=request).split("\0")
    return dict(zip(fields[::3], fields[2::3], strict=False))  # each file has a path, the attribute, and its value


def filtered(repo: Repo, paths: Collection[str]) -> set[str]:
    """The files that git runs through a filter, such as LFS or git-crypt, so that its text is not theirs."""
    filters = attribute(repo, "filter", paths)
    return {path for path, name in filters.items() if name not in ("unspecified", "unset")}


def submodules(repo: Repo) -> list[str]:
    """Their paths, as `.gitmodules` gives them. It starts no process, since hooks ask at each turn."""
    if not os.path.exists(os.path.join(repo.root, ".gitmodules")):
        return []
    settings = read(repo, ".gitmodules") or b""
    paths = []
    for line in settings.split(b"\n"):
        name, _, value = line.partition(b"=")
        if name.strip().lower() != b"path":
            continue
        path = os.path.normpath(os.fsdecode(value.strip().strip(b'"')))
        if is_inside(path):
            paths.append(path)
    return paths


def branch(repo: Repo) -> str:
    """The branch that is checked out; empty if HEAD is detached."""
    with open(os.path.join(repo.git_dir, "HEAD"), "rb") as file:
        head = encoding.decode(file.read()).strip()
    name = head.partition("ref: refs/heads/")[2]
    if name == ".invalid":  # with reftable, the file is only a placeholder
        return repo.git("branch", "--show-current")
    return name


def local_tips(repo: Repo) -> set[str]:
    """The commits at HEAD and at each local branch."""
    _, tips = head_and_local_tips(repo)
    return tips


def head_and_local_tips(repo: Repo) -> tuple[str | None, set[str]]:
    """HEAD's commit, if it has one yet, and `local_tips`, from one process."""
    output = repo.git("rev-parse", "--branches", "--revs-only", "--not", "HEAD")
    branches, _, head = output.partition("^")  # `--not` puts this sign before HEAD's commit
    return head or None, {*branches.split(), *head.split()}


def tips_committed_since(repo: Repo, time: float) -> list[str]:
    """The tips of local branches, and the latest stash, that were committed in that second or later. Newest first."""
    stash = "--glob=refs/stas[h]"  # as a pattern, it is no error if there is no stash
    fields = repo.git("rev-list", "--timestamp", "--no-walk", "--branches", stash).split()
    tips = zip(fields[::2], fields[1::2], strict=True)
    return [commit for committed, commit in tips if int(committed) >= int(time)]


def commits_between(repo: Repo, old: str, new: str, most: int) -> list[str]:
    """The last few commits that `new` has and `old` lacks, oldest first. `old` may be empty."""
    revisions = [new, "^" + old] if old else [new]
    return repo.git("rev-list", "--reverse", f"-n{most}", *revisions).split()


def latest_stashes(repo: Repo, count: int) -> list[str]:
    """Their ids, from the reflog, to spare each prompt a git process. A repository with reftable has no such file."""
    try:
        with open(_stash_log(repo), "rb") as file:
            entries = file.readlines()[-count:]
    except FileNotFoundError:
        return []
    stashes = []
    for entry in entries:
        fields = entry.split()  # the old id, the new id, and who made it
        if len(fields) > 1 and fields[1].isalnum():
            stashes.append(fields[1].decode())
    return stashes


def git_traces(repo: Repo) -> list[Signature]:
    """The signatures of files that change when git merges, resets, rebases or stashes, whatever program ran it."""
    return [signature(repo, os.path.join(repo.git_dir, "ORIG_HEAD")), signature(repo, _stash_log(repo))]


def commit_traces(repo: Repo) -> list[Signature]:
    """The signatures of files that change when git commits, even if HEAD comes back to where it was."""
    reflog = os.path.join(repo.git_dir, "logs", "HEAD")
    reftable = os.path.join(repo.git_dir, "reftable", "tables.list")
    return [signature(repo, reflog), signature(repo, reftable)]


def may_have_committed(repo: Repo, since: float) -> bool:
    """False only if HEAD's reflog shows that it has not moved since then. That spares a hook one git process."""
    logged = modified(repo, os.path.join(repo.git_dir, "logs", "HEAD"))
    return not 0 < logged < since - COARSE_TICK


def commit_written(repo: Repo, commit: str) -> float:
    """When git wrote a commit, which it dates only to the second; 0 once it is packed."""
    return modified(repo, os.path.join(repo.common, "objects", commit[:2], commit[2:]))


def _stash_log(repo: Repo) -> str:
    return os.path.join(repo.common, "logs", "refs", "stash")
