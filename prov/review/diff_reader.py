"""Reads a unified diff as people hand it over: coloured, mailed, with CRLF endings, or as several commits."""

from __future__ import annotations

import io
import os
import re
from contextlib import suppress
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, Line, PatchedFile, PatchSet

from prov.errors import ProvError
from prov.git.output import unquote

LIMIT = 64 << 20  # bytes
_FILE_BREAK = "next file"  # stands in for git's headers
_GIT_HEADER = r"(?m)^(?:diff --git|new file mode|deleted file mode|GIT binary|Binary files) .*"
_COMMIT_HEADER = r"(?m)^(?:commit|From) ([0-9a-f]{7,64})\b.*\n"
_GIT_PREFIX = "[abciow12]/"  # `a/` and `b/`, or those of `diff.mnemonicPrefix`


class FilePatch(NamedTuple):
    paths: list[str]  # what its name may mean, likeliest first
    commit: str  # the one that the patch says it is, if any
    old_blob: str  # the start of the old side's id, if given
    blob: str  # likewise, of the new side
    renamed_from: str
    is_deleted: bool
    hunks: list[Hunk]
    rows: list[int]  # of the hunks' headers in the whole diff, from 0


class WholeDiff(NamedTuple):
    rows: list[str]
    files: list[FilePatch]  # those with hunks


def read(data: bytes, folder: str) -> WholeDiff:
    """Names may be relative to the repository's root or to `folder`. Raises ProvError if this is no usable diff."""
    whole = _plain_text(data)
    # The library misreads names in git's own headers, and `+++` repeats them.
    text, headers = re.subn(_GIT_HEADER, _FILE_BREAK, whole)
    first, *rest = re.split(_COMMIT_HEADER, text)
    files = []
    start = 0
    for commit, part in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
        files += [_file_patch(file, commit, folder, start) for file in _parse(part)]
        start += part.count("\n") + 1  # and the next commit's header
    if text.strip() and not (files or headers or rest):
        raise ProvError("the input is not a unified diff; try `git diff | prov annotate`")
    return WholeDiff(whole.removesuffix("\n").split("\n") if whole else [], [file for file in files if file.hunks])


def _plain_text(data: bytes) -> str:
    """With LF endings, and no colours."""
    if len(data) > LIMIT:
        raise ProvError(f"the diff is over {LIMIT >> 20} MB, the most that prov reads; give it fewer files")
    if b"\0" in data[:100]:
        raise ProvError("the input is binary or UTF-16; pipe the diff straight in, or save it as UTF-8")
    line_ending = r"\r+\n" if b"\n" in data else r"\r"
    text = re.sub(line_ending, "\n", os.fsdecode(data).removeprefix("\ufeff"))
    is_coloured = re.search(r"(?m)^\x1b\[[\d;]*m(?:@@|diff) ", text)
    if is_coloured:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if re.search(r"(?m)^@@@+ -", text):
        raise ProvError("this is a merge's combined diff; make it with --first-parent, or run `prov show COMMIT`")
    return text


def _parse(text: str) -> PatchSet:
    try:
        return PatchSet(io.StringIO(text))
    except UnidiffParseError as error:
        raise _damaged(str(error).strip()[:80]) from None


def _damaged(reason: str) -> ProvError:
    return ProvError(f"the diff is damaged ({reason}); make it again with `git diff`")


def _file_patch(file: PatchedFile, commit: str, folder: str, start: int) -> FilePatch:
    """`start` is the row at which the text that was parsed begins."""
    own_header = str(file.patch_info).rpartition(_FILE_BREAK)[2]
    blobs = re.search(r"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)", own_header)
    renamed = re.search(r"(?m)^rename from (.+)", own_header)
    is_deleted = file.target_file == "/dev/null"
    hunks = [hunk for hunk in file if own_lines(hunk)]
    return FilePatch(
        paths=_paths(_name(file.source_file if is_deleted else file.target_file), folder),
        commit=commit,
        old_blob=blobs[1] if blobs else "",
        blob=blobs[2] if blobs else "",
        renamed_from=_paths(f"a/{_name(renamed[1])}", ".")[0] if renamed else "",
        is_deleted=is_deleted,
        hunks=hunks,
        rows=[start + (hunk[0].diff_line_no or 0) - 2 for hunk in hunks],  # that counts from 1
    )


def own_lines(hunk: Hunk) -> list[Line]:
    """One for each row of a hunk. The library adds the blank rows and the "No newline" that follow its last."""
    return [line for line in hunk if line.diff_line_no]


def _name(quoted: str) -> str:
    with suppress(UnicodeError):
        name = unquote(os.fsencode(quoted).rstrip())
        if "\0" not in name:
            return name
    raise _damaged("no file can have such a name")


def _paths(name: str, folder: str) -> list[str]:
    """The paths in the repository that a name may mean, with and without its first part, likeliest first."""
    without_prefix = name.partition("/")[2] or name
    names = [without_prefix, name] if re.match(_GIT_PREFIX, name) else [name, without_prefix]
    paths = [os.path.normpath(os.path.join(base, each)) for base in (".", folder) for each in names]
    inside = [path for path in dict.fromkeys(paths) if path.split("/")[0] not in ("", "..", ".git", ".")]
    if not inside:
        raise ProvError(f"the diff names {name}, outside the repository; make it with `git diff`")
    return inside
