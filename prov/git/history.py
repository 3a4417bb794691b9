"""Commits, their diffs, and `git blame`, each in one process however many are asked for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prov.git.repo import FILE_LIMIT as FILE_LIMIT
from prov.git.repo import Repo
from prov.git.run import split

if TYPE_CHECKING:
    from prov.match.diff import Diff

# The project's history. Entire keeps transcripts and snapshots on branches of its own.
LIVE = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes", "--tags", "HEAD")
_PATCH_LIMIT = 16 << 20  # past this much of one commit's patch, only the files asked for are kept
_ROWS_LIMIT = 130_000  # likewise, in lines; and no one file's diff that is longer is read at all
_MOST_REFLOG_ENTRIES = 500
_MOST_PATHS = 500  # on one command line
_FORMAT = "--format=%H%x00%P%x00%at%x00%ct%x00%an%x00%ae%x00%ce%x00%s"
_PATCH = ("-r", "-p", "-U3", "-M", "--full-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
_QUIET = ("-c", "core.quotePath=false", "-c", f"core.bigFileThreshold={FILE_LIMIT}", "-c", "diff.indentHeuristic=true")
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n((?:.*\n)*?)filename (.*)$", re.M)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    authored: int
    committed: int
    author: str
    author_email: str
    committer_email: str
    subject: str


class Position(NamedTuple):
    """A line as the commit that added it has it."""

    commit: str
    path: str
    line: int


class FileChange(NamedTuple):
    """What a commit did to one file. A blob is empty where there is no file."""

    commit: str
    parent: str  # the first
    time: int
    path: str
    old_blob: str
    new_blob: str


def log(repo: Repo, revisions: Iterable[str], *options: str) -> list[Commit]:
    """`git rev-list` over revisions such as `A` and `^B`. Missing ones are passed over, and never fetched."""
    args = ("rev-list", "--ignore-missing", "--missing=allow-any", "--no-commit-header", _FORMAT, "--stdin", *options)
    found = []
    for row in split(repo.stream(*args, stdin="".join(each + "\n" for each in revisions).encode())):
        oid, parents, authored, committed, *words = row.decode(errors="replace").split("\0", 7)
        found.append(Commit(oid, parents.split(), int(authored or 0), int(committed or 0), *words))
    return found


def ids(repo: Repo, revisions: Iterable[str], *options: str) -> list[str]:
    """As `log`, for the commits' ids alone."""
    request = "".join(each + "\n" for each in revisions).encode()
    return repo.git("rev-list", "--ignore-missing", "--missing=allow-any", "--stdin", *options, stdin=request).split()


def fetched(repo: Repo) -> set[str]:
    """The commits that a fetch or a pull has lately put on a local branch, or in FETCH_HEAD, just as they came."""
    found = {"FETCH_HEAD"}
    args = ("log", "-g", "--no-show-signature", f"-n{_MOST_REFLOG_ENTRIES}", "--format=%H %gs", "--ignore-missing")
    for entry in repo.git(*args, "--branches", "HEAD", "--", ok=(0, 128)).split("\n"):
        oid, _, action = entry.partition(" ")
        is_pulled = action.startswith("pull") and (action.endswith(": Fast-forward") or " (start): " in action)
        if is_pulled or action.startswith("fetch"):
            found.add(oid)
    return found


def commits(repo: Repo, ids: Iterable[str]) -> dict[str, Commit]:
    """Those of the commits that are present."""
    ids = list(ids)
    return {commit.id: commit for commit in log(repo, ids, "--no-walk=unsorted")} if ids else {}


def reachable(repo: Repo, ids: Iterable[str]) -> set[str]:
    """Those of the commits that a branch, a tag or HEAD contains."""
    return ancestors(repo, ids, "HEAD", "--branches", "--remotes", "--tags")


def ancestors(repo: Repo, ids: Iterable[str], tip: str, *refs: str) -> set[str]:
    """Those of the commits that `tip` contains, or any of the `refs`, such as `--branches`."""
    present = commits(repo, ids)
    outside = log(repo, [*present, "^" + tip], "--not", *refs) if present else []
    return present.keys() - {commit.id for commit in outside}


def contained(repo: Repo, ids: Iterable[str], tips: Collection[str]) -> set[str]:
    """Those of the commits that the tips really contain, whatever `git replace` says. It decides what is published."""
    if not tips or not (present := commits(repo, ids).keys()):
        return set()
    request = "".join([*(f"{oid}\n" for oid in present), *(f"^{tip}\n" for tip in tips)]).encode()
    args = ("--no-replace-objects", "rev-list", "--ignore-missing", "--missing=allow-any", "--stdin")
    return present - {row.decode() for row in split(repo.stream(*args, stdin=request))}


def is_ancestor(repo: Repo, ancestor: str, commit: str) -> bool:
    """Whether `commit` is `ancestor`, or descends from it."""
    return not repo.git("rev-list", "-1", ancestor, "^" + commit)


def merge_base(repo: Repo, *commits: str) -> str:
    """The best ancestor that all the commits share; empty if there is none."""
    return repo.git("merge-base", "--octopus", *commits, ok=(0, 1, 128))


def tip_at(repo: Repo, branch: str, time: int) -> str:
    """The commit that a branch had reached by a time, going by its commits' dates. HEAD stands in for a missing one."""
    tips = [f"refs/heads/{branch}", "HEAD"] if branch else ["HEAD"]
    found = (log(repo, [tip], "-n1", "--first-parent", f"--min-age={time}") for tip in tips)
    return next((commits[0].id for commits in found if commits), "")


def touched(repo: Repo, since: float, among: Sequence[str] = LIVE) -> Iterator[tuple[str, int, str, str, str]]:
    """(commit, its time, path, old blob, new blob) for each file that a live commit changed, newest commit first."""
    for each in file_changes(repo, ids(repo, [], "--date-order", f"--max-age={int(since)}", *among)):
        yield each.commit, each.time, each.path, each.old_blob, each.new_blob


def file_changes(repo: Repo, commits: Sequence[str], paths: Sequence[str] = ()) -> list[FileChange]:
    """What each commit did to these files, or to all. A merge counts only where it differs from every parent."""
    limit = paths if len(paths) <= _MOST_PATHS else ()
    args = ("--stdin", "-r", "-c", "-z", "--root", "--raw", "--no-abbrev", "--no-renames", "--format=%H %ct %P")
    request = "".join(commit + "\n" for commit in commits).encode()
    fields = split(repo.stream("diff-tree", *args, "--", *limit, stdin=request), b"\0")
    found = []
    header: list[str] = []
    for field in fields:
        words = field.decode().split()
        if words and words[0].startswith(":"):  # a merge has a colon, a mode and a blob for each parent
            old, new = (each if each.strip("0") else "" for each in (words[len(words) // 2], words[-2]))
            commit, time, parent, *_ = *header, ""
            found.append(FileChange(commit, parent, int(time), os.fsdecode(next(fields)), old, new))
        elif words:
            header = words
    return found


def paths(repo: Repo, batch: Sequence[Commit]) -> set[str]:
    """The files that these commits changed, merges aside."""
    args = ("--stdin", "-r", "-z", "--root", "--name-only", "--no-renames", "--no-commit-id")
    request = "".join(commit.id + "\n" for commit in batch).encode()
    return set(map(os.fsdecode, split(repo.stream("diff-tree", *args, stdin=request), b"\0"))) if batch else set()


def revisions(repo: Repo, commit: str, path: str, since: int) -> dict[tuple[str, str], int]:
    """(commit, the file's name in it) and its time, for the commits that changed a file since a time."""
    options = ("--follow", "--no-show-signature", "--name-only", "-z", "--format=%x01%H %ct", f"--max-age={since}")
    found = re.findall(r"\x01(\w+) (\d+)\0\n([^\0]+)\0", repo.git("log", *options, commit, "--", path))
    return {(oid, name): int(time) for oid, time, name in found}


def latest(repo: Repo, commit: str, path: str, most: int, since: float) -> list[str]:
    """The object names of a file's latest texts in a commit's first-parent history, newest first."""
    options = ("--first-parent", f"-n{most}", f"--max-age={int(since)}", commit, "--", path)
    return [f"{each}:{path}" for each in repo.git("rev-list", *options).split()] if commit else []


def stashed(repo: Repo, stashes: Sequence[str] = ()) -> dict[str, list[tuple[str, str]]]:
    """By path, the blob before and after each of these stashes, or of all. A third parent holds untracked files."""
    which = ["--no-walk", *stashes] if stashes else ["-g", "refs/stash"]
    listed = repo.git("log", "--no-show-signature", "--format=%H %P", "--ignore-missing", *which, "--", ok=(0, 128))
    request = "".join(
        f"{ids[0]} {ids[1]}\n" + "".join(f"{each}\n" for each in ids[3:]) for ids in map(str.split, listed.splitlines())
    )
    args = ("--stdin", "-r", "-z", "--root", "--no-abbrev", "--no-renames", "--no-commit-id")
    fields = repo.git("diff-tree", *args, stdin=request.encode()).split("\0") if request else []
    found: dict[str, list[tuple[str, str]]] = {}
    for about, path in zip(fields[::2], fields[1::2], strict=False):
        _, _, old, new, _ = about.split()
        found.setdefault(path, []).append((old, new))
    return found


def shallow(repo: Repo) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    try:
        with open(os.path.join(repo.common, "shallow")) as file:
            return set(file.read().split())
    except FileNotFoundError:
        return set()


def diffs(
    repo: Repo, batch: Sequence[Commit], keep: Callable[[str], bool], as_blame: bool = False
) -> Iterator[list[list[Diff]]]:
    """For each commit, its diff against each parent. `keep` names the files that matter in a huge commit.

    `git blame` diffs without context, for which git first cuts off the texts' common end. That can put an insertion
    among repeated lines somewhere else. `as_blame` does the same, at the cost of reading the new texts.
    """
    if not batch:
        return
    request = "".join(f"{each.id} {parent}".strip() + "\n" for each in batch for parent in each.parents or [""])
    args = (*_QUIET, "diff-tree", "--stdin", "--always", "--root", "--format=%x00", *_PATCH, *["-U0"] * as_blame)
    rows = split(repo.stream(*args, stdin=request.encode()))
    next(rows)
    for commit in batch:
        found = [_read_patch(repo, rows, keep) for _ in commit.parents or [""]]
        yield [_in_context(repo, each) for each in found] if as_blame else found


def _in_context(repo: Repo, found: list[Diff]) -> list[Diff]:
    from prov.match.diff import with_context
    from prov.match.text import split as lines_of

    rows = ((diff, (row for hunk in diff.hunks for row in hunk.rows)) for diff in found if diff.blob and diff.hunks)
    bare = [diff for diff, each in rows if not any(row.startswith(b" ") for row in each)]
    texts = repo.objects([diff.blob for diff in bare], FILE_LIMIT)
    wide = {diff.path: with_context(diff, lines_of(data or b"")) for diff, data in zip(bare, texts, strict=True)}
    return [wide.get(diff.path, diff) for diff in found]


def worktree_diffs(repo: Repo, commit: str, keep: Callable[[str], bool]) -> list[Diff]:
    return _read_patch(repo, split(repo.stream(*_QUIET, "diff-index", *_PATCH, commit, "--")), keep)


def _read_patch(repo: Repo, rows: Iterator[bytes], keep: Callable[[str], bool]) -> list[Diff]:
    """Read up to the next commit's separator."""
    from prov.match.diff import Diff, between, hunks  # a warm query reads no diff

    found: dict[str, Diff] = {}
    held: list[bytes] = []
    size = count = 0

    def finish() -> None:
        nonlocal size, count
        if not held:
            return
        names = held[0].removeprefix(b"diff --git ")
        old_path = path = unquote(names[len(names) // 2 + 1 :])[2:]
        old_blob = blob = ""
        for row in held[1:8]:
            if row.startswith(b"rename from "):
                old_path = unquote(row[12:])
            elif row.startswith(b"rename to "):
                path = unquote(row[10:])
            elif row.startswith(b"index "):
                old_blob, blob = (each if each.strip("0") else "" for each in row.split()[1].decode().split(".."))
        size += sum(map(len, held))
        count += len(held)
        changes = []
        if len(held) <= _ROWS_LIMIT and ((size < _PATCH_LIMIT and count < _ROWS_LIMIT) or keep(path)):
            changes = hunks(held)
            if not changes and held[-1].startswith(b"Binary files") and keep(path):  # or text with `-diff` set
                old, new = repo.objects([old_blob or ":", blob or ":"], FILE_LIMIT)
                if new and b"\0" not in new and (old is not None or not old_blob):
                    changes = between(path, old or b"", new).hunks
        found[path] = Diff(old_path, path, changes, blob)
        held.clear()

    for row in rows:
        if row == b"\0":
            break
        if row.startswith(b"diff --git "):
            finish()
            held.append(row)
        elif 0 < len(held) <= _ROWS_LIMIT:
            held.append(row)
    finish()
    return list(found.values())


def unquote(name: bytes) -> str:
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def blame(
    repo: Repo, commit: str, path: str, lines: Sequence[range] = (), since: str = ""
) -> Iterator[tuple[int, int, Position, int | None]]:
    """(first line, count, its position, its commit's time). The time is None for lines that `since` has already."""
    limits = [f"-L{each.start},{each.stop - 1}" for each in lines] + ([f"^{since}"] if since else [])
    args = ("blame", "--incremental", "--root", "--no-textconv", "--no-ignore-revs-file", *limits, commit, "--", path)
    times: dict[bytes, int | None] = {}
    for oid, old, new, count, about, name in _BLAMED.findall(b"".join(repo.stream(*_QUIET, *args))):
        if oid not in times:
            boundary = b"\nboundary\n" in about
            times[oid] = None if boundary else int(about.partition(b"\ncommitter-time ")[2].partition(b"\n")[0])
        yield int(new), int(count), Position(oid.decode(), unquote(name), int(old)), times[oid]
