"""The text that a query is about: a file in the working tree, in a commit, or in an editor."""

import os
from functools import lru_cache
from typing import NamedTuple

from prov.errors import NotFound, ProvError
from prov.git import local_changes
from prov.git.repo import FILE_LIMIT, Repo
from prov.git.working_tree import LINES_LIMIT
from prov.match.text import split

_BINARY_PROBE = 8000  # bytes in which git, too, looks for a NUL
_BLOBS_KEPT = 8
_LIMIT_MB = FILE_LIMIT >> 20


class Blob(NamedTuple):
    """A committed file. `lines` is empty if it has too many to trace."""

    data: bytes
    lines: list[bytes]


class Source(NamedTuple):
    """A file as a query sees it. `commit` is None unless that commit has exactly this text."""

    path: str
    data: bytes
    lines: list[bytes]
    commit: str | None


class SourceReader:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self.blob = lru_cache(maxsize=_BLOBS_KEPT)(self._read_blob)

    def read(self, path: str, commit: str | None, rev: str | None, buffer: bytes | None) -> Source:
        """The `buffer` if there is one, else the file in `rev`, else the file in the working tree.

        `commit` is the id of `rev`, or else of HEAD. Raises ProvError if there is no text to trace.
        """
        data = buffer
        if rev is None and buffer is None:
            data = self._read_file(path)
            path = self._link_target(path)
        blob = self.blob(commit, path)
        # A sparse checkout leaves files out, and `working-tree-encoding` makes text look binary.
        unusable = data is None or _is_binary(data)
        if blob and unusable and (rev or not local_changes.is_changed(self._repo, path)):
            data = blob.data
        if data is None:
            where = f"in {rev}, or it is over {_LIMIT_MB} MB" if rev else "here; check its name, or pass --rev"
            raise NotFound(f"there is no file {path} {where}")
        _check_traceable(path, data)
        if blob and _is_checkout_of(data, blob):
            return Source(path, blob.data, blob.lines, commit)
        return Source(path, data, split(data), None)

    def _read_blob(self, commit: str | None, path: str) -> Blob | None:
        if not commit:
            return None
        data = next(self._repo.objects([f"{commit}:{path}"], FILE_LIMIT))
        if data is None:
            return None
        return Blob(data, [] if _has_too_many_lines(data) else split(data))

    def _read_file(self, path: str) -> bytes | None:
        full = os.path.join(self._repo.root, path)
        if os.path.isdir(full):
            raise ProvError(f"{path} is a folder; name a file in it")
        if not os.path.isfile(full):
            return None
        check_size(path, os.path.getsize(full))
        with open(full, "rb") as file:
            return file.read()

    def _link_target(self, path: str) -> str:
        """The path with symbolic links resolved, since a link's own history is not that of its text."""
        full = os.path.join(self._repo.root, path)
        target = os.path.realpath(full)
        return path if target == full else self._repo.relative(target)


def check_size(path: str, size: int) -> None:
    if size > FILE_LIMIT:
        raise ProvError(f"{path} is over {_LIMIT_MB} MB, the most that prov traces")


def _check_traceable(path: str, data: bytes) -> None:
    if _is_binary(data):
        raise ProvError(f"{path} is not a text file, or is in an encoding such as UTF-16, so it has no lines to trace")
    if _has_too_many_lines(data):
        raise ProvError(f"{path} has over {LINES_LIMIT:,} lines, the most that prov traces")


def _is_binary(data: bytes) -> bool:
    return b"\0" in data[:_BINARY_PROBE]


def _has_too_many_lines(data: bytes) -> bool:
    return data.count(b"\n") > LINES_LIMIT


def _is_checkout_of(data: bytes, blob: Blob) -> bool:
    """Git may have converted the line endings."""
    return data == blob.data or data.replace(b"\r\n", b"\n") == blob.data
