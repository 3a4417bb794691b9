"""Commits, their ancestry, their diffs, and `git blame`, each in one process however many are asked for."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prov import encoding
from prov.git.output import blob_or_empty
from prov.git.output import unquote as unquote
from prov.git.repo import FILE_LIMIT as FILE_LIMIT
from prov.git.repo import Repo
from prov.git.run import as_lines, split

if TYPE_CHECKING:
    from prov.match.diff import Diff

# The project's history. Entire keeps transcripts and snapshots on branches of its own.
LIVE = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes", "--tags", "HEAD")
_MOST_PATHS = 500  # on one command line
_REV_LIST = ("rev-list", "--ignore-missing", "--missing=allow-any", "--stdin")
_COMMIT_FORMAT = "--format=%H%x00%P%x00%at%x00%ct%x00%aN%x00%ae%x00%ce%x00%s"
_PATCH_OPTIONS = ("-r", "-p", "-U3", "-M", "--full-index", "--no-ext-diff", "--no-textconv", "--ignore-submodules")
_DIFF_SETTINGS = (
    *("-c", "core.quotePath=false"),
    *("-c", f"core.bigFileThreshold={FILE_LIMIT}"),
    *("-c", "diff.indentHeuristic=true"),
)
# One entry of `git blame --incremental`: commit, line in it, line now, count, the commit's details, and its path.
_BLAME_ENTRY = rb"(?m)^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n((?:.*\n)*?)filename (.*)$"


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


class Touched(NamedTuple):
    """A `FileChange` without the parent."""

    commit: str
    time: int
    path: str
    old_blob: str
    new_blob: str


class Blamed(NamedTuple):
    """Consecutive lines that one commit added."""

    start: int
    size: int
    position: Position  # of the first
    time: int | None  # the commit's; None for lines that are older than the search went


# Commits


def log(repo: Repo, revisions: Iterable[str], *options: str) -> list[Commit]:
    """`git rev-list` over revisions such as `A` and `^B`. Missing ones are passed over, and never fetched."""
    output = repo.stream(*_REV_LIST, "--no-commit-header", _COMMIT_FORMAT, *options, stdin=as_lines(revisions))
    found = []
    for row in split(output):
        oid, parents, authored, committed, *texts = encoding.decode(row).split("\0", 7)
        found.append(Commit(oid, parents.split(), int(authored or 0), int(committed or 0), *texts))
    return found


def ids(repo: Repo, revisions: Iterable[str], *options: str) -> list[str]:
    """As `log`, for the commits' ids alone."""
    return repo.git(*_REV_LIST, *options, stdin=as_lines(revisions)).split()


def commits(repo: Repo, ids: Iterable[str]) -> dict[str, Commit]:
    """Those of the commits that are present."""
    wanted = list(ids)
    if not wanted:
        return {}
    return {commit.id: commit for commit in log(repo, wanted, "--no-walk=unsorted")}


def commits_starting(repo: Repo, prefix: str) -> list[Commit]:
    """Those whose id starts with these four or more hexadecimal digits."""
    found = commits(repo, repo.git("rev-parse", f"--disambiguate={prefix}").split())
    return [commit for commit in found.values() if commit.id.startswith(prefix.lower())]  # a tag leads to another


def tip_at(repo: Repo, branch: str, time: int) -> str:
    """The commit that a branch had reached by a time, going by its commits' dates. HEAD stands in for a missing one."""
    tips = [f"refs/heads/{branch}", "HEAD"] if branch else ["HEAD"]
    for tip in tips:
        found = log(repo, [tip], "-n1", "--first-parent", f"--min-age={time}")
        if found:
            return found[0].id
    return ""


def shallow(repo: Repo) -> set[str]:
    """The commits whose parents a shallow clone lacks."""
    try:
        with open(os.path.join(repo.common, "shallow")) as file:
            return set(file.read().split())
    except FileNotFoundError:
        return set()


# Ancestry


def is_ancestor(repo: Repo, ancestor: str, commit: str) -> bool:
    """Whether `commit` is `ancestor`, or descends from it."""
    return not repo.git("rev-list", "-1", ancestor, "^" + commit)


def merge_base(repo: Repo, *commits: str) -> str:
    """The best ancestor that all the commits share; empty if there is none."""
    return repo.git("merge-base", "--octopus", *commits, ok=(0, 1, 128))


def ancestors(repo: Repo, ids: Iterable[str], tip: str, *refs: str) -> set[str]:
    """Those of the commits that `tip` contains, or any of the `refs`, such as `--branches`."""
    present = commits(repo, ids).keys()
    if not present:
        return set()
    return present - outside(repo, [*present, "^" + tip], *refs)


def reachable(repo: Repo, ids: Iterable[str]) -> set[str]:
    """Those of the commits that a branch, a tag or HEAD contains."""
    return ancestors(repo, ids, "HEAD", "--branches", "--remotes", "--tags")


def outside(repo: Repo, revisions: Iterable[str], *refs: str) -> set[str]:
    """These commits and their ancestors, less those that `refs` such as `--remotes` contain."""
    return set(ids(repo, revisions, "--not", *refs))


def contained(repo: Repo, ids: Iterable[str], tips: Collection[str]) -> set[str]:
    """Those of the commits that the tips really contain, whatever `git replace` says. It decides what is published."""
    if not tips:
        return set()
    present = commits(repo, ids).keys()
    if not present:
        return set()
    request = as_lines([*present, *("^" + tip for tip in tips)])
    not_contained = repo.git("--no-replace-objects", *_REV_LIST, stdin=request).split()
    return present - set(not_contained)


# The files that commits changed


def touched(repo: Repo, since: float, among: Sequence[str] = LIVE) -> Iterator[Touched]:
    """Each file that a live commit has changed since a time, newest commit first."""
    recent = ids(repo, [], "--date-order", f"--max-age={int(since)}", *among)
    for change in file_changes(repo, recent):
        yield Touched(change.commit, change.time, change.path, change.old_blob, change.new_blob)


def file_changes(repo: Repo, commits: Sequence[str], paths: Sequence[str] = ()) -> list[FileChange]:
    """What each commit did to these files, or to all. A merge counts only where it differs from every parent."""
    pathspecs = paths if len(paths) <= _MOST_PATHS else ()
    options = ("--stdin", "-r", "-c", "-z", "--root", "--raw", "--no-abbrev", "--no-renames", "--format=%H %ct %P")
    fields = split(repo.stream("diff-tree", *options, "--", *pathspecs, stdin=as_lines(commits)), b"\0")
    found = []
    header: list[str] = []
    for field in fields:
        words = field.decode().split()
        if not words:
            continue
        if not words[0].startswith(":"):
            header = words
            continue
        # `:MODE MODE BLOB BLOB STATUS`, and then the path. A merge has a colon, a mode and a blob for each parent.
        old_blob = blob_or_empty(words[len(words) // 2])
        new_blob = blob_or_empty(words[-2])
        path = os.fsdecode(next(fields))
        commit, time, *parents = header
        first_parent = parents[0] if parents else ""
        found.append(FileChange(commit, first_parent, int(time), path, old_blob, new_blob))
    return found


def paths(repo: Repo, batch: Sequence[Commit]) -> set[str]:
    """The files that these commits changed, merges aside."""
    if not batch:
        return set()
    options = ("--stdin", "-r", "-z", "--root", "--name-only", "--no-renames", "--no-commit-id")
    output = repo.stream("diff-tree", *options, stdin=as_lines(commit.id for commit in batch))
    return {os.fsdecode(path) for path in split(output, b"\0")}


def revisions(repo: Repo, commit: str, path: str, since: int) -> dict[tuple[str, str], int]:
    """(commit, the file's name in it) and its time, for the commits that changed a file since a time."""
    options = ("--follow", "--no-show-signature", "--name-only", "-z", "--format=%x01%H %ct", f"--max-age={since}")
    output = repo.git("log", *options, commit, "--", path)
    found = re.findall(r"\x01(\w+) (\d+)\0\n([^\0]+)\0", output)
    return {(oid, name): int(time) for oid, time, name in found}


def changing(repo: Repo, tip: str, path: str, since: int) -> list[str]:
    """The commits up to `tip` that have changed a file since a time, oldest first."""
    return repo.git("rev-list", "--topo-order", "--reverse", f"--max-age={since}", tip, "--", path).split()


def latest(repo: Repo, commit: str, path: str, most: int, since: float) -> list[str]:
    """The object names of a file's latest texts in a commit's first-parent history, newest first."""
    if not commit:
        return []
    found = repo.git("rev-list", "--first-parent", f"-n{most}", f"--max-age={int(since)}", commit, "--", path)
    return [f"{oid}:{path}" for oid in found.split()]


def stashed(repo: Repo, stashes: Sequence[str] = ()) -> dict[str, list[tuple[str, str]]]:
    """By path, the blob before and after each of these stashes, or of all."""
    which = ["--no-walk", *stashes] if stashes else ["-g", "refs/stash"]
    listed = repo.git("log", "--no-show-signature", "--format=%H %P", "--ignore-missing", *which, "--", ok=(0, 128))
    request = []
    for row in listed.splitlines():
        stash, head, *other_parents = row.split()
        request.append(f"{stash} {head}")
        request += other_parents[1:]  # the second parent holds the index, and a third the untracked files
    if not request:
        return {}
    options = ("--stdin", "-r", "-z", "--root", "--no-abbrev", "--no-renames", "--no-commit-id")
    fields = repo.git("diff-tree", *options, stdin=as_lines(request)).split("\0")
    found: dict[str, list[tuple[str, str]]] = {}
    for about, path in zip(fields[::2], fields[1::2], strict=False):
        _, _, old, new, _ = about.split()
        found.setdefault(path, []).append((old, new))
    return found


# Lines


def diffs(
    repo: Repo, batch: Sequence[Commit], keep: Callable[[str], bool], as_blame: bool = False
) -> Iterator[list[list["Diff"]]]:
    """For each commit, its diff against each parent. `keep` names the files that matter in a huge commit.

    `git blame` diffs without context, for which git first cuts off the texts' common end. That can put an insertion
    among repeated lines somewhere else. `as_blame` does the same, at the cost of reading the new texts.
    """
    if not batch:
        return
    from prov.git import patches  # a warm query reads no diff

    options = ["--stdin", "--always", "--root", "--format=%x00", *_PATCH_OPTIONS]
    if as_blame:
        options.append("-U0")
    request = as_lines(pair for commit in batch for pair in _with_each_parent(commit))
    rows = split(repo.stream(*_DIFF_SETTINGS, "diff-tree", *options, stdin=request))
    next(rows)  # the separator before the first patch
    for commit in batch:
        by_parent = [patches.read(repo, rows, keep) for _ in _with_each_parent(commit)]
        if as_blame:
            by_parent = [patches.add_context(repo, patch) for patch in by_parent]
        yield by_parent


def _with_each_parent(commit: Commit) -> list[str]:
    """The lines that ask `git diff-tree --stdin` for one patch each."""
    if not commit.parents:
        return [commit.id]
    return [f"{commit.id} {parent}".strip() for parent in commit.parents]


def worktree_diffs(repo: Repo, commit: str, keep: Callable[[str], bool]) -> list["Diff"]:
    """How the tracked files in the working tree differ from a commit."""
    from prov.git import patches  # a warm query reads no diff

    rows = split(repo.stream(*_DIFF_SETTINGS, "diff-index", *_PATCH_OPTIONS, commit, "--"))
    return patches.read(repo, rows, keep)


def blame(repo: Repo, commit: str, path: str, lines: Sequence[range] = (), since: str = "") -> Iterator[Blamed]:
    """`git blame` of some lines of a file, or of all. It looks no further back than the commit `since`."""
    options = ["--incremental", "--root", "--no-textconv", "--no-ignore-revs-file"]
    options += [f"-L{span.start},{span.stop - 1}" for span in lines]
    if since:
        options.append(f"^{since}")
    output = b"".join(repo.stream(*_DIFF_SETTINGS, "blame", *options, commit, "--", path))
    times: dict[bytes, int | None] = {}
    for oid, old_line, new_line, count, details, name in re.findall(_BLAME_ENTRY, output):
        if oid not in times:  # git gives a commit's details only once
            times[oid] = _commit_time(details)
        position = Position(oid.decode(), unquote(name), int(old_line))
        yield Blamed(int(new_line), int(count), position, times[oid])


def _commit_time(details: bytes) -> int | None:
    if b"\nboundary\n" in details:
        return None
    _, _, rest = details.partition(b"\ncommitter-time ")
    return int(rest.partition(b"\n")[0])
