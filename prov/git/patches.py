"""Reads the patches that git prints, within limits that keep a huge commit from taking all the memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from prov.git.output import blob_or_empty, unquote
from prov.git.repo import FILE_LIMIT, Repo
from prov.match.diff import Diff, Hunk, between, hunks, with_context
from prov.match.text import split

_BYTES_LIMIT = 16 << 20  # past this much of one commit's patch, only the files asked for are kept
_ROWS_LIMIT = 130_000  # likewise, in lines; and no one file's diff that is longer is read at all
_HEADER_ROWS = 8  # a file's names and blobs come within this many rows


def read(repo: Repo, rows: Iterator[bytes], keep: Callable[[str], bool]) -> list[Diff]:
    """Each file's diff, up to the row that separates commits. A file that is past the limits has no hunks."""
    found: dict[str, Diff] = {}
    total_bytes = 0
    total_rows = 0
    for file_rows in _by_file(rows):
        diff = _header(file_rows)
        total_bytes += sum(map(len, file_rows))
        total_rows += len(file_rows)
        has_room = total_bytes < _BYTES_LIMIT and total_rows < _ROWS_LIMIT
        if len(file_rows) <= _ROWS_LIMIT and (has_room or keep(diff.path)):
            diff.hunks.extend(hunks(file_rows))
            if not diff.hunks and file_rows[-1].startswith(b"Binary files") and keep(diff.path):
                diff.hunks.extend(_hunks_if_text(repo, diff.path, file_rows))
        found[diff.path] = diff
    return list(found.values())


def _by_file(rows: Iterator[bytes]) -> Iterator[list[bytes]]:
    """The rows of each file's diff. One that is too long is cut off just past the limit."""
    file_rows: list[bytes] = []
    for row in rows:
        if row == b"\0":
            break
        if row.startswith(b"diff --git "):
            if file_rows:
                yield file_rows
            file_rows = [row]
        elif 0 < len(file_rows) <= _ROWS_LIMIT:
            file_rows.append(row)
    if file_rows:
        yield file_rows


def _header(file_rows: list[bytes]) -> Diff:
    """A file's diff, without its hunks."""
    # `a/NAME b/NAME`. A name may hold spaces, but short of a rename the two are equally long.
    names = file_rows[0].removeprefix(b"diff --git ")
    second_name = names[len(names) // 2 + 1 :]
    path = unquote(second_name)[len("b/") :]
    old_path = path
    for row in file_rows[1:_HEADER_ROWS]:
        if row.startswith(b"rename from "):
            old_path = unquote(row.removeprefix(b"rename from "))
        elif row.startswith(b"rename to "):
            path = unquote(row.removeprefix(b"rename to "))
    _, blob = _blobs(file_rows)
    return Diff(old_path, path, [], blob)


def _blobs(file_rows: list[bytes]) -> tuple[str, str]:
    """The file's blob before and after; empty where there is no file, or its content did not change."""
    for row in file_rows[1:_HEADER_ROWS]:
        if row.startswith(b"index "):
            old, new = row.split()[1].decode().split("..")
            return blob_or_empty(old), blob_or_empty(new)
    return "", ""


def _hunks_if_text(repo: Repo, path: str, file_rows: list[bytes]) -> list[Hunk]:
    """Git also calls a text binary if it has the attribute `-diff`."""
    old_blob, new_blob = _blobs(file_rows)
    no_object = ":"
    old, new = repo.objects([old_blob or no_object, new_blob or no_object], FILE_LIMIT)
    if not new or b"\0" in new:
        return []
    if old_blob and old is None:
        return []  # the old version is missing, or too large
    return between(path, old or b"", new).hunks


def add_context(repo: Repo, diffs: list[Diff]) -> list[Diff]:
    """Diffs that git made with `-U0`, with the unchanged lines around each hunk put in."""
    bare = [diff for diff in diffs if _lacks_context(diff)]
    texts = repo.objects([diff.blob for diff in bare], FILE_LIMIT)
    widened = {}
    for diff, text in zip(bare, texts, strict=True):
        widened[diff.path] = with_context(diff, split(text or b""))
    return [widened.get(diff.path, diff) for diff in diffs]


def _lacks_context(diff: Diff) -> bool:
    if not (diff.blob and diff.hunks):
        return False
    return not any(row.startswith(b" ") for hunk in diff.hunks for row in hunk.rows)
