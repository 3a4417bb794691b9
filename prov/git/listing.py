"""Lists files and their blobs: in a commit, in the index, or through history."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from prov.git import refs
from prov.git.repo import FILE_LIMIT, Repo
from prov.git.run import split

SYMLINK = "120000"
SUBMODULE = "160000"
_REGULAR = b"100"  # how the mode of an ordinary file starts


class FileVersion(NamedTuple):
    commit: str
    path: str
    blob: str


def modes(repo: Repo, commit: str | None) -> dict[str, str]:
    """The mode of each file in a commit or, with None, in the index."""
    rows = repo.git("ls-tree", "-rz", commit) if commit else repo.git("ls-files", "-sz")
    return {row.partition("\t")[2]: row[:6] for row in rows.split("\0") if row}


def is_tracked(repo: Repo, path: str) -> bool:
    return bool(repo.git("ls-files", "--", path))


def unmerged(repo: Repo, paths: Sequence[str]) -> dict[str, dict[int, str]]:
    """For each file in conflict, among these or all, its blob in each stage. A submodule's is empty."""
    stages: dict[str, dict[int, str]] = {}
    for row in filter(None, repo.git("ls-files", "-uz", "--", *paths).split("\0")):
        about, _, path = row.partition("\t")
        mode, blob, stage = about.split()
        stages.setdefault(path, {})[int(stage)] = "" if mode == SUBMODULE else blob
    return stages


def staged(repo: Repo, head: str | None, index_file: str | None) -> dict[str, str]:
    """The blob of each ordinary file that an index, by default the usual one, adds or changes."""
    options = ("--cached", "--raw", "-z", "--no-abbrev", "--diff-filter=AM")
    env = {"GIT_INDEX_FILE": os.path.abspath(index_file)} if index_file else None
    fields = split(repo.stream("diff-index", *options, head or refs.empty_tree(repo), "--", env=env), b"\0")
    blobs = {}
    for about, path in zip(fields, fields, strict=True):
        _old_mode, mode, _old_blob, blob, _status = about.split()
        if mode.startswith(_REGULAR):
            blobs[os.fsdecode(path)] = blob.decode()
    return blobs


def line_counts(repo: Repo, commit: str) -> dict[str, int]:
    """How many lines each text file of a commit has. Empty and very large files are left out."""
    options = ("-r", "-z", "--numstat", "--ignore-submodules")
    rows = repo.git("-c", f"core.bigFileThreshold={FILE_LIMIT}", "diff-tree", *options, refs.empty_tree(repo), commit)
    counts = {}
    for row in filter(None, rows.split("\0")):
        added, _removed, path = row.split("\t", 2)
        if added not in ("0", "-"):  # a binary file has "-"
            counts[path] = int(added)
    return counts


def count_changed(repo: Repo, revisions: str) -> int:
    """How many files `A..B` adds or changes."""
    return repo.git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", revisions).count("\0")


def first_commit_with(repo: Repo, blob: str) -> str:
    """The oldest commit that adds or removes a blob, on any branch but outside HEAD; empty if there is none."""
    options = ("--format=%H", "-s", "--reverse", f"--find-object={blob}", "--branches", "--remotes", "--not", "HEAD")
    return repo.git("log", *options, "--").partition("\n")[0]


def versions(repo: Repo, paths: Collection[str]) -> Iterator[FileVersion]:
    """Each version of these files in the project's refs and in FETCH_HEAD, newest first."""
    skipped = [f"--exclude=refs/{name}" for name in ("stash", "notes/*", "prov/*")]
    commits = repo.git("rev-list", "--ignore-missing", "--full-history", *skipped, "--all", "FETCH_HEAD", "--", *paths)
    options = ("--stdin", "--root", "-r", "-c", "--raw", "-z", "--no-abbrev")
    output = repo.stream("diff-tree", *options, "--", *paths, stdin=f"{commits}\n".encode())
    fields = map(os.fsdecode, split(output, b"\0"))
    commit = ""
    for field in fields:
        if field.startswith(":"):  # the modes, the blobs and a status; the path is the next field
            yield FileVersion(commit, next(fields), field.split()[-2])
        else:
            commit = field
